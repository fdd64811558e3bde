import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flashmt.errors import FlashmtError


def test_text_is_stored_as_written_and_found_in_composed_form(collection, learner):
    note = collection.notes.add("es", "an\u0303o", "year")
    collection.notes.edit(note.id, {"Back": "\ufa46"})
    [card] = learner.cards("a\u00f1o \u6e1a")
    assert (card.front, card.back) == ("an\u0303o", "\ufa46")


def test_edit_keeps_card_progress(collection, learner):
    note = collection.notes.add("es", "gato", "cta")
    learner.answer(learner.next_card(), 3)
    original_card = learner.card(note.card_ids[0])
    collection.notes.edit(note.id, {"Back": "cat"}, tags=["pet"])
    [card] = learner.cards("cat")
    assert card.back == "cat"
    assert card.tags == ("pet",)
    assert card.id == original_card.id
    assert card.reviews == 1
    assert card.due == original_card.due


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.text("a<>&[]/ñ語'\"%_\\", min_size=1))
def test_add_preserves_markup_characters_as_text(collection, learner, text):
    note = collection.notes.add("odd", text, "<b>[bold]x")
    card = learner.card(note.card_ids[0])
    assert card.front == text
    assert card.back == "<b>[bold]x"
    assert note.fields[0].text == text
    assert note.id in [duplicate.id for duplicate in collection.notes.find_duplicates(text.upper())]


def test_cloze_deletions_determine_cards(collection, learner):
    note = collection.notes.add("de", "{{c1::Ich}} habe {{c2::Hunger}}.")
    assert [card.front for card in learner.cards()] == ["[...] habe Hunger.", "Ich habe [...]."]
    collection.notes.edit(note.id, {"Text": "{{c1::Ich}} {{c3::habe}} Hunger."})
    assert [card.front for card in learner.cards()] == ["[...] habe Hunger.", "Ich [...] Hunger."]
    with pytest.raises(FlashmtError, match="without a card"):
        collection.notes.edit(note.id, {"Text": "Ich habe Hunger."})


def test_find_duplicates_distinguishes_diacritics(collection):
    collection.notes.add("es", "el papá", "dad")
    assert collection.notes.find_duplicates("el papa") == []
    assert len(collection.notes.find_duplicates(" El  Papá")) == 1


def test_add_creates_no_deck_when_back_is_blank(collection):
    with pytest.raises(FlashmtError, match="front and a back"):
        collection.notes.add("es", "gato", " ")
    assert collection.decks.names() == []


def test_restore_recovers_history_when_deck_was_deleted(collection, learner, word_ids):
    learner.answer(learner.next_card(), 3)
    collection.notes.delete(word_ids[:2])
    assert learner.find() == word_ids[2:]
    collection.decks.delete("words")
    collection.notes.restore(word_ids[:2])
    assert [(card.deck, card.reviews) for card in learner.cards()] == [("words", 1), ("words", 0)]


def test_tag_and_untag_ignore_case(collection, learner, word_ids):
    collection.notes.tag(word_ids[:3], ["Hard", "hard verb"])
    collection.notes.untag(word_ids[:1], ["HARD"])
    assert [card.tags for card in learner.cards(word_ids[:2])] == [("verb",), ("Hard", "verb")]


def test_move_creates_missing_deck(collection, learner, word_ids):
    collection.notes.move(word_ids[2:4], "words::later")
    assert learner.find("deck:words::later") == word_ids[2:4]


def test_lone_surrogates_are_rejected(collection, learner):
    for call_api in (
        lambda: collection.notes.add("words", "caf\udce9", "coffee"),
        lambda: collection.decks.create("caf\udce9"),
        lambda: learner.find("caf\udce9"),
    ):
        with pytest.raises(FlashmtError, match="not UTF-8"):
            call_api()
    assert collection.decks.names() == []
