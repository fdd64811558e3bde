import pytest

from flashmt.errors import FlashmtError


@pytest.fixture
def delete_deck(collection, clock):
    """A function that deletes a deck at a time of its own."""

    def delete_deck(name):
        clock.advance_time(seconds=1)
        collection.decks.delete(name)
        clock.advance_time(seconds=1)

    return delete_deck


def get_decks_by_front(learner):
    return {card.front: card.deck for card in learner.cards()}


def test_deck_restore_keeps_history_and_options_after_rebuild(collection, learner, word_ids, delete_deck):
    learner.set_goal("words", new_per_day=3)
    learner.answer(learner.card(word_ids[0]), 3)
    expected_card = learner.card(word_ids[0])
    delete_deck("words")
    collection.check()
    collection.decks.restore("WORDS")
    assert learner.card(word_ids[0]) == expected_card
    assert learner.choices.get_deck_config("words").goal.new_per_day == 3
    assert learner.next_card() is not None
    assert collection.decks.list_deleted() == []


def test_deck_restore_omits_items_deleted_earlier(collection, learner, word_ids, delete_deck):
    collection.notes.move(word_ids[:2], "words::kept")
    collection.notes.move(word_ids[2:5], "words::dropped")
    collection.notes.delete(word_ids[5:6])
    delete_deck("words::dropped")
    delete_deck("words")
    decks = collection.decks.list_deleted()
    assert [(deck.name, deck.card_count) for deck in decks] == [("words", 8), ("words::dropped", 3)]
    assert [card.front for card in collection.notes.list_deleted()] == ["word5"]
    collection.decks.restore(decks[0].id)
    assert collection.decks.names() == ["words", "words::kept"]
    assert len(learner.find()) == 8


def test_deck_restore_renames_subtree_when_name_is_in_use(collection, learner, delete_deck):
    for front in ("first", "second"):
        collection.notes.add("es::verbs", front, "x")
        delete_deck("es")
    collection.notes.add("ES::verbs", "third", "x")
    restored_decks = [*collection.decks.restore("es"), *collection.decks.restore("es")]
    assert [deck.name for deck in restored_decks] == ["es (2)", "es (3)"]
    assert get_decks_by_front(learner) == {
        "first": "es (3)::verbs",
        "second": "es (2)::verbs",
        "third": "ES::verbs",
    }


def test_subdeck_restore_inherits_options_of_deleted_parent(collection, learner, word_ids, delete_deck):
    collection.notes.move(word_ids[:2], "words::verbs")
    learner.set_goal("words", new_per_day=3)
    delete_deck("words")
    collection.decks.restore("words::verbs")
    assert learner.find() == word_ids[:2]
    assert learner.choices.get_deck_config("words::verbs").goal.new_per_day == 3
    assert len(collection.notes.list_deleted()) == 10


def test_card_restore_moves_card_to_newer_deck_of_same_name(collection, learner, word_ids, delete_deck):
    delete_deck("words")
    collection.decks.create("Words")
    collection.notes.restore(word_ids[:1])
    assert get_decks_by_front(learner) == {"word0": "Words"}
    assert [deck.card_count for deck in collection.decks.list_deleted()] == [11]


def test_deck_restore_changes_nothing_when_one_deck_is_unknown(collection, word_ids, delete_deck):
    delete_deck("words")
    with pytest.raises(FlashmtError, match="“other”"):
        collection.decks.restore("words", "other")
    assert collection.decks.names() == []


def test_list_deleted_filters_cards_by_words_and_deck(collection, delete_deck):
    collection.notes.add("es::nouns", "Canción 100%", "song")
    collection.notes.add("es", "cantar", "sing")
    delete_deck("es")
    by_words = collection.notes.list_deleted("cancion %", include_decks=True)
    by_deck = collection.notes.list_deleted(deck="ES::nouns", include_decks=True)
    assert [card.back for card in by_words] == ["song"]
    assert by_deck == by_words


def test_list_deleted_omits_cloze_card_removed_by_edit(collection):
    note = collection.notes.add("es", "{{c1::uno}} {{c2::dos}} {{c3::tres}}")
    collection.notes.edit(note.id, {note.fields[0].name: "{{c1::uno}} {{c2::dos}} tres"})
    collection.notes.delete(note.card_ids[:1])
    assert [card.id for card in collection.notes.list_deleted()] == [note.card_ids[0]]


def test_list_deleted_omits_deck_that_was_imported_again(collection, tmp_path, delete_deck):
    (path := tmp_path / "es.csv").write_text("perro,dog\ngato,cat\n")
    collection.import_file(path)
    delete_deck("es")
    collection.import_file(path)
    assert collection.decks.list_deleted() == []
