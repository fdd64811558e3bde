"""Undoing the last import."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.devices import sync_until_converged
from tests.support.imports import WORD_LIST, get_card, get_card_sides, get_note_fields

CHANGED_LIST = WORD_LIST.replace("cta", "cat") + "pan,bread\nsal,salt\nvino,wine\nté,tea\n"


def test_undo_restores_cards_and_decks(import_text, collection, learner):
    import_text(WORD_LIST)
    initial_sides = get_card_sides(learner)
    import_text(CHANGED_LIST, reverse=True)
    import_text(CHANGED_LIST)  # Changes nothing, and so does not count as the last import.
    assert collection.undo_import(dry_run=True) == (["words.csv"], 16, 0, 1, 0)
    assert collection.undo_import() == (["words.csv"], 16, 0, 1, 0)
    assert get_card_sides(learner) == initial_sides
    with pytest.raises(FlashmtError, match="no import to undo"):
        collection.undo_import()
    summary = import_text(CHANGED_LIST, reverse=True)
    assert (summary.cards, summary.updated) == (16, 1)


def test_undo_forgets_deck_and_sides_of_import(import_text, collection, learner):
    import_text(WORD_LIST, deck="A::B", front="2")
    collection.undo_import()
    assert collection.decks.names() == []
    import_text(WORD_LIST)
    assert get_card(learner, "perro").deck == "words"


def test_reimport_keeps_edit_of_card_undeleted_after_undo(import_text, collection, learner):
    import_text(WORD_LIST)
    card = get_card(learner, "gato")
    collection.undo_import()
    collection.notes.restore([card.id])
    collection.notes.edit(card.note_id, {"Column 2": "tomcat"})
    import_text(WORD_LIST)
    assert learner.card(card.id).back == "tomcat"


def test_undo_keeps_cards_that_were_answered_edited_or_moved(import_text, collection, learner):
    import_text(WORD_LIST)
    import_text(CHANGED_LIST)
    learner.answer(get_card(learner, "gato"), 3)
    other_learner = collection.learner("other")
    other_learner.answer(get_card(other_learner, "pan"), 3)
    collection.notes.edit(get_card(learner, "sal").note_id, {"Column 2": "table salt"})
    collection.notes.move([get_card(learner, "vino").id], "Drinks")
    summary = collection.undo_import()
    assert (summary.removed_cards, summary.kept_cards) == (1, 3)
    assert (get_card(learner, "gato").back, get_card(learner, "gato").reviews) == ("cta", 1)
    assert [card.back for card in learner.cards()][8:] == ["bread", "table salt", "wine"]


def test_undo_keeps_later_edits_of_updated_note(import_text, collection, learner):
    import_text("front,back\ngato,cta\nsol,sun\nmar,sea\n")
    note_id = get_card(learner, "gato").note_id
    import_text("front,example,back\ngato,Un gato.,cat\nsol,El sol.,sun\nmar,El mar.,sea\n")
    collection.notes.edit(note_id, {"front": "el gato", "example": "Mine."})
    collection.undo_import()
    assert get_note_fields(collection, note_id) == {"front": "el gato", "back": "cta", "example": "Mine."}
    assert get_card(learner, "sol").back == "sun"


@pytest.mark.parametrize("has_cards", [False, True])
def test_undo_removes_imported_history_until_next_import(
    collection, learner, create_anki_collection, has_cards
):
    anki = create_anki_collection()
    (card_id,) = anki.add_note("uno", "one").card_ids()
    anki.add_revlog_rows(
        card_id, (10**12, 3, 0, 0, 0), (10**12 + 10**9, 3, 1, 2500, 3), type=2, queue=-1, ivl=9
    )
    path = anki.export_package()
    if has_cards:
        collection.import_file(path)
    for _ in range(2):
        assert collection.import_file(path, history_for=learner).reviews == 2
        assert collection.import_file(path, history_for=learner).reviews == 0
        assert [(card.reviews, card.suspended) for card in learner.cards()] == [(2, True)]
        assert collection.undo_import().removed_reviews == 2
    collection.import_file(path)
    assert [(card.reviews, card.suspended, card.due) for card in learner.cards()] == [(0, False, None)]


def test_undo_syncs_and_keeps_card_answered_on_other_device(create_device, tmp_path):
    first, second = create_device(), create_device()
    for text in WORD_LIST, CHANGED_LIST:
        (path := tmp_path / "words.csv").write_text(text)
        first.collection.import_file(path)
    for device in first, second, first:
        device.run_sync(tmp_path / "target")
    second.learner.answer(get_card(second.learner, "pan"), 3)
    first.collection.undo_import()
    sync_until_converged(first, second)
    for device in first, second:
        rows = [f"{card.front},{card.back}" for card in device.learner.cards()]
        assert rows == [*WORD_LIST.splitlines(), "pan,bread"]
