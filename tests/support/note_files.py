"""Reading of deck files in tests, without a collection."""

import io

from flashmt.formats.bundle import ReadOptions
from flashmt.formats.reader import open_note_bundle
from flashmt.rendering.fields import split_fields
from flashmt.rendering.renderer import render_card


def read_test_bundle(source, **options):
    """Read `source`: a path, or text or bytes as if from stdin. `options` are fields of `ReadOptions`."""
    if isinstance(source, str):
        source = source.encode()
    if isinstance(source, bytes):
        source = io.BytesIO(source)
    with open_note_bundle(source, "words", ReadOptions(**options)) as bundle:
        return bundle


def render_bundle_cards(bundle):
    """Render every card of `bundle`, in order."""
    rendered_cards = []
    for card in bundle.cards:
        note = bundle.notes[card.note]
        note_type = bundle.note_types[note.note_type_index]
        rendered_cards.append(render_card(note_type, split_fields(note.fields), card.ordinal))
    return rendered_cards


def read_front_answer_pairs(source, **options):
    """Read `source`, and return each card's front text and its answer without extras."""
    return [
        (card.front.text, card.answer) for card in render_bundle_cards(read_test_bundle(source, **options))
    ]
