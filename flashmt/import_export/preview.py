"""Renders a sample of a file's cards, for display and to detect unsupported templates."""

from collections import Counter
from operator import itemgetter
from typing import NamedTuple

from flashmt.formats.bundle import NoteBundle
from flashmt.import_export.types import PreviewCard, TemplateFallback
from flashmt.rendering.fallback import infer_field_mapping
from flashmt.rendering.fields import split_fields
from flashmt.rendering.renderer import render_card
from flashmt.text import escape_control_characters

_MAX_PREVIEW_CARD_COUNT = 12
_MIN_RENDER_COUNT_PER_TEMPLATE = 3


class ImportPreview(NamedTuple):
    """The result of `build_preview`."""

    cards: list[PreviewCard]
    """The first card of each template, then the second of each, and so on."""
    fallbacks: list[TemplateFallback]


def build_preview(bundle: NoteBundle, deck_names: dict[str, str]) -> ImportPreview:
    """Render the first cards of each template. `deck_names` maps the file's decks to the collection's."""
    counts_by_template: Counter[tuple[int, int]] = Counter()
    ranked_cards: list[tuple[int, PreviewCard]] = []
    fallbacks = {}
    for card in bundle.cards:
        note = bundle.notes[card.note]
        rank = counts_by_template[note.note_type_index, card.ordinal]
        if rank >= _MIN_RENDER_COUNT_PER_TEMPLATE and len(ranked_cards) >= _MAX_PREVIEW_CARD_COUNT:
            continue
        counts_by_template[note.note_type_index, card.ordinal] += 1
        note_type = bundle.note_types[note.note_type_index]
        fields = split_fields(note.fields)
        deck_name = deck_names[card.deck_name]
        rendered_card = render_card(note_type, fields, card.ordinal, tags=note.tags.split(), deck=deck_name)
        ranked_cards.append((rank, PreviewCard(escape_control_characters(deck_name), rendered_card)))
        if rendered_card.fallback_reason and note_type.name not in fallbacks:
            mapping = infer_field_mapping(note_type, fields, card.ordinal)
            fallbacks[note_type.name] = TemplateFallback(
                note_type=escape_control_characters(note_type.name),
                reason=rendered_card.fallback_reason,
                fields=tuple(map(escape_control_characters, note_type.fields)),
                front=tuple(map(escape_control_characters, mapping.front)),
                back=tuple(map(escape_control_characters, mapping.back)),
            )
    ranked_cards.sort(key=itemgetter(0))
    cards = [preview_card for _, preview_card in ranked_cards[:_MAX_PREVIEW_CARD_COUNT]]
    return ImportPreview(cards, list(fallbacks.values()))
