"""Notes as a front, a back and named extras, for export formats that have no templates."""

import html
from collections.abc import Iterator
from typing import NamedTuple

from flashmt.formats.bundle import NoteBundle
from flashmt.formats.media import encode_src_attribute
from flashmt.progress import ProgressCallback
from flashmt.rendering.fields import convert_text_to_html, split_fields
from flashmt.rendering.notetype import REVERSE_ORDINAL, NoteType
from flashmt.rendering.rendered_card import RenderedSide
from flashmt.rendering.renderer import render_card

_PROGRESS_INTERVAL_CARDS = 2000


class FlatNote(NamedTuple):
    """A note without a note type. `front`, `back` and the values of `extras` are HTML."""

    front: str
    back: str
    extras: dict[str, str]
    tags: str
    deck_name: str
    is_bidirectional: bool = False
    side_column_names: tuple[str, str] | None = None
    """The names of the front field and the back field."""
    occurrences: float | None = None


class _FlatLayout(NamedTuple):
    """The fields of a built-in note type that make up each part of a `FlatNote`."""

    front_names: tuple[str, ...]
    back_names: tuple[str, ...]
    extra_names: list[str]
    side_column_names: tuple[str, str] | None
    is_reversible: bool


def flatten_notes(bundle: NoteBundle, report: ProgressCallback) -> Iterator[FlatNote]:
    """Yield each note of a built-in type with its fields, and each card of an Anki type as rendered."""
    layouts = [_build_flat_layout(note_type) for note_type in bundle.note_types]
    bidirectional_indices = {card.note for card in bundle.cards if card.ordinal == REVERSE_ORDINAL}
    previous_note_index = None
    for card_index, card in enumerate(sorted(bundle.cards, key=lambda card: card.note)):
        if card_index % _PROGRESS_INTERVAL_CARDS == 0:
            report("Writing", card_index / len(bundle.cards))
        note = bundle.notes[card.note]
        note_type = bundle.note_types[note.note_type_index]
        fields = split_fields(note.fields)
        layout = layouts[note.note_type_index]
        if layout is None:
            rendered_card = render_card(
                note_type, fields, card.ordinal, tags=note.tags.split(), deck=card.deck_name
            )
            front = _convert_side_to_html(rendered_card.front)
            back = _convert_side_to_html(rendered_card.back)
            yield FlatNote(front, back, {}, note.tags, card.deck_name, occurrences=note.occurrences)
        elif card.note != previous_note_index:
            values = dict(zip(note_type.fields, fields, strict=False))
            front = "<br>".join(filter(None, map(values.get, layout.front_names)))
            back = "<br>".join(filter(None, map(values.get, layout.back_names)))
            extras = {name: values.get(name, "") for name in layout.extra_names}
            is_bidirectional = layout.is_reversible and card.note in bidirectional_indices
            yield FlatNote(
                front,
                back,
                extras,
                note.tags,
                card.deck_name,
                is_bidirectional,
                layout.side_column_names,
                note.occurrences,
            )
        previous_note_index = card.note


def _build_flat_layout(note_type: NoteType) -> _FlatLayout | None:
    """Return the layout of a built-in note type, or None for a type with Anki templates."""
    if note_type.anki_id is not None or not (mapping := note_type.templates[0].sides):
        return None
    back_names = mapping.back or mapping.extras[:1]
    return _FlatLayout(
        front_names=mapping.front,
        back_names=back_names,
        extra_names=[name for name in mapping.extras if name not in back_names],
        side_column_names=(mapping.front[0], back_names[0]) if back_names else None,
        is_reversible=note_type.is_table,
    )


def _convert_side_to_html(side: RenderedSide) -> str:
    if not (side.images or side.sounds or side.speech):
        return convert_text_to_html(side.text) or "&nbsp;"
    field = convert_text_to_html(side.text) if side.lines else ""
    field += "".join(f'<img src="{encode_src_attribute(name)}">' for name in side.images)
    field += "".join(f"[sound:{html.escape(name, quote=False)}]" for name in side.sounds)
    for text, language in side.speech:
        field += f"[anki:tts lang={html.escape(language)}]{convert_text_to_html(text)}[/anki:tts]"
    return field
