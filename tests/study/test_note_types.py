from dataclasses import replace

import pytest

from flashmt.errors import FlashmtError
from tests.support.note_types import VOCABULARY_TYPE, add_vocabulary_note


@pytest.fixture(autouse=True)
def vocabulary_deck(collection):
    add_vocabulary_note(collection, "vocab::one")


def test_add_note_generates_cards_of_usual_type(collection, learner):
    fields = {"word": "a <b>", "Meaning": "cat", "Reverse": "y"}
    note = collection.note_types.add_note("vocab", fields)
    cards = learner.cards(note.card_ids)
    assert [(card.note_type, card.template, card.front) for card in cards] == [
        ("Vocab", "Recognition", "a <b>"),
        ("Vocab", "Recall", "cat"),
    ]


@pytest.mark.parametrize(
    ("deck", "front", "expected_name"),
    [
        ("VOCAB", None, "Vocab"),
        ("vocab::one", "uno", "Vocab"),
        ("vocab", "{{c1::uno}}", "Fill the gap"),
        ("missing", None, "Front and back"),
    ],
)
def test_get_default_returns_usual_type_if_it_accepts_front(collection, deck, front, expected_name):
    assert collection.note_types.get_default(deck, front).name == expected_name


def test_get_default_returns_type_of_most_notes(collection):
    for front in ("uno", "dos"):
        collection.notes.add("vocab::one", front, "number")
    assert collection.note_types.get_default("vocab::one").name == "Front and back"


def test_list_all_numbers_repeated_names(collection):
    add_vocabulary_note(collection, note_type=replace(VOCABULARY_TYPE, anki_id=2))
    names = [note_type.name for note_type in collection.note_types.list_all()]
    assert names == ["Vocab", "Vocab (2)", "Front and back", "Fill the gap"]


@pytest.mark.parametrize(
    ("note_type", "fields", "message"),
    [
        ("Vocabb", {}, "There are: Vocab"),
        ("Vocab", {"Wrod": "a"}, "It has: Id, Word"),
        ("Vocab", {"Word": "a", "word": "b"}, "given twice"),
        ("Vocab", {"Word": "a"}, "“Meaning” is empty"),
        ("Vocab", {"Id": "2", "Meaning": "a"}, "make no card"),
        ("Vocab", {"Word": "{{c1::a}}", "Meaning": "b"}, "has no gaps"),
        ("Fill the gap", {"Text": "a", "Extra": "{{c1::b}}"}, "needs a"),
    ],
)
def test_add_note_raises_and_adds_no_deck_for_invalid_fields(collection, note_type, fields, message):
    with pytest.raises(FlashmtError, match=message):
        collection.note_types.add_note("new", fields, note_type=note_type)
    assert "new" not in collection.decks.names()
