"""A learner's flags on cards."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.devices import sync_until_converged


def test_set_flag_changes_only_given_cards_of_learner(collection, learner, word_ids):
    learner.set_flag(word_ids[:2], 3)
    assert [card.flag for card in learner.cards(word_ids[:3])] == [3, 3, 0]
    assert learner.card(word_ids[0]).new
    assert collection.learner("other").card(word_ids[0]).flag == 0


def test_flag_persists_after_answer_and_reset(learner, word_ids):
    learner.set_flag(word_ids[:1], 7)
    learner.answer(learner.card(word_ids[0]), 3)
    learner.reset(word_ids[:1])
    assert learner.card(word_ids[0]).flag == 7


def test_undo_restores_previous_flag(learner, word_ids):
    learner.set_flag(word_ids[:1], 1)
    learner.set_flag(word_ids[:1], 0)
    assert learner.undo().action == "flag"
    assert learner.card(word_ids[0]).flag == 1


@pytest.mark.parametrize("flag", [-1, 8, 1.5, "red", None])
def test_set_flag_raises_for_invalid_flag(learner, word_ids, flag):
    with pytest.raises(FlashmtError, match="flag must be"):
        learner.set_flag(word_ids, flag)


def test_sync_keeps_latest_flag(create_device, tmp_path):
    laptop, desktop = create_device(), create_device()
    card_ids = laptop.collection.notes.add("words", "front", "back").card_ids
    laptop.run_sync(tmp_path / "target")
    desktop.run_sync(tmp_path / "target")
    laptop.learner.set_flag(card_ids, 2)
    desktop.clock.advance_time(seconds=5)
    desktop.learner.set_flag(card_ids, 4)
    sync_until_converged(laptop, desktop)
    assert laptop.learner.card(card_ids[0]).flag == 4
