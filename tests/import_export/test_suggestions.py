"""Rows that may be corrections, and applying them during or after their import."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.imports import WORD_LIST, get_card, get_card_sides, get_note_counts

CORRECTED_LIST = WORD_LIST.replace("perro", "el can").replace("luz", "la lumbre")


def test_reimport_suggests_correction_when_front_is_replaced(import_text):
    import_text(WORD_LIST)
    assert import_text(CORRECTED_LIST).suggestions == [
        (1, 1, "perro | dog", "el can | dog"),
        (8, 8, "luz | light", "la lumbre | light"),
    ]
    assert import_text(CORRECTED_LIST).suggestions == []


def test_reimport_suggests_nothing_when_back_is_shared(import_text):
    import_text("Katze,die\nHund,der\nTür,die\n")
    assert import_text("Maus,die\nHund,der\nTür,die\n").suggestions == []


@pytest.mark.parametrize("is_added_first", [False, True])
def test_apply_corrections_keeps_card_and_leaves_no_duplicate(import_text, learner, is_added_first):
    import_text(WORD_LIST)
    card_ids = get_card_sides(learner).keys()
    learner.answer(card := get_card(learner, "perro"), 3)
    if is_added_first:
        import_text(CORRECTED_LIST)
    assert get_note_counts(import_text(CORRECTED_LIST, apply_corrections=True)) == (0, 2, 6)
    assert get_note_counts(import_text(CORRECTED_LIST)) == (0, 0, 8)
    assert get_card_sides(learner).keys() == card_ids
    assert (learner.card(card.id).front, learner.card(card.id).reviews) == ("el can", 1)


def test_apply_corrections_moves_answers_and_edits_of_duplicate(import_text, collection, learner, clock):
    import_text(WORD_LIST)
    learner.answer(card := get_card(learner, "perro"), 3)
    import_text(CORRECTED_LIST)
    clock.advance_time(days=1)
    other_learner = collection.learner("other")
    for each_learner in learner, other_learner:
        each_learner.answer(duplicate := get_card(each_learner, "el can"), 3)
    collection.notes.edit(duplicate.note_id, {"Column 2": "hound"}, ["mine"])
    import_text(CORRECTED_LIST, apply_corrections=True)
    assert (learner.card(card.id).reviews, other_learner.card(card.id).reviews) == (2, 1)
    assert learner.card(card.id).back == "hound"
    collection.undo_import()
    assert [get_card(learner, front).reviews for front in ("perro", "el can")] == [1, 1]
    import_text(CORRECTED_LIST, apply_corrections=True)
    assert learner.card(card.id).reviews == 2


def test_apply_corrections_selects_by_number(import_text, learner):
    import_text(WORD_LIST)
    with pytest.raises(FlashmtError, match="no possible correction with the number 2"):
        import_text(CORRECTED_LIST, apply_corrections=[2])
    assert get_note_counts(import_text(CORRECTED_LIST, apply_corrections=[8])) == (1, 1, 6)
    assert {card.front for card in learner.cards()} & {"perro", "luz"} == {"perro"}


def test_apply_corrections_skips_earlier_suggestions_when_there_are_new_ones(import_text, learner):
    import_text(WORD_LIST)
    import_text(WORD_LIST.replace("perro", "el can"))
    import_text(CORRECTED_LIST, apply_corrections=True)
    assert {card.front for card in learner.cards()} & {"perro", "luz"} == {"perro"}
