import random
from dataclasses import astuple
from datetime import date, timedelta

import numpy as np
import pytest

import flashmt
from flashmt.errors import FlashmtError
from flashmt.store.scheduling import update_due_days


def study_until_done(learner, clock, rating=3):
    """Answer every card in today's queue with `rating`, and return their fronts in order."""
    fronts = []
    while (card := learner.next_card()) is not None:
        fronts.append(card.front)
        clock.advance_time(seconds=5)
        learner.answer(card, rating, seconds=5)
    return fronts


@pytest.mark.slow
def test_next_card_returns_new_cards_in_order_up_to_limit(learner, word_ids, clock):
    learner.set_goal("words", new_per_day=3)
    assert study_until_done(learner, clock) == ["word0", "word1", "word2"]
    clock.advance_time(days=1)
    assert {"word3", "word4", "word5"} <= set(study_until_done(learner, clock))
    assert len(learner.find("is:new")) == 6


def test_answer_sets_due_day_from_previewed_interval(learner, word_ids, clock):
    learner.set_goal("words", new_per_day=1)
    card = learner.next_card()
    intervals = learner.waits(card, seconds=5)
    learner.answer(card, 3, seconds=5)
    assert intervals[1] == 0
    assert 1 <= intervals[2] <= intervals[3] <= intervals[4]
    assert learner.card(card.id).due == learner.today + timedelta(days=intervals[3])


def test_failed_card_repeats_after_delay_or_last(learner, word_ids, clock):
    learner.set_goal("words", new_per_day=3)
    learner.answer(learner.next_card(), 1)
    assert learner.next_card().front == "word1"
    clock.advance_time(minutes=11)
    assert learner.next_card().front == "word0"
    learner.answer(learner.next_card(), 1)
    assert study_until_done(learner, clock) == ["word1", "word2", "word0"]


def test_shown_card_repeats_on_same_day(learner, word_ids, clock):
    learner.set_goal("words", new_per_day=1)
    learner.show(learner.next_card(), seconds=3)
    assert learner.card(word_ids[0]).reviews == 0
    assert study_until_done(learner, clock) == ["word0"]


def test_answer_is_visible_to_other_connection(learner, word_ids, data_directory, clock):
    learner.set_goal("words", new_per_day=2)
    with flashmt.open(data_directory, clock=clock) as other_collection:
        other_learner = other_collection.learner()
        assert other_learner.next_card().front == "word0"
        learner.answer(learner.next_card(), 3)
        learner.answer(learner.next_card(), 1)
        assert study_until_done(other_learner, clock) == ["word1"]
    assert learner.next_card() is None
    assert [card.reviews for card in learner.cards(word_ids[:3])] == [1, 2, 0]


def test_undo_reverts_multiple_actions_with_frozen_clock(learner, word_ids):
    card = learner.next_card()
    learner.answer(card, 1)
    learner.answer(card, 3)
    learner.suspend(word_ids[1:3])
    assert learner.undo() == ("suspend", word_ids[1:3])
    assert learner.undo() == ("answer", [card.id])
    assert [entry.rating for entry in learner.history(card.id)] == [1]
    learner.undo()
    assert learner.undo() is None
    assert learner.next_card() == card
    learner.answer(card, 4)
    assert [entry.rating for entry in learner.history(card.id)] == [4]


def test_bury_lasts_one_day(learner, word_ids, clock):
    learner.set_goal("words", new_per_day=20)
    learner.bury(word_ids[:1])
    assert "word0" not in study_until_done(learner, clock)
    clock.advance_time(days=1)
    assert "word0" in study_until_done(learner, clock)


def test_suspend_lasts_until_resume(learner, word_ids, clock):
    learner.set_goal("words", new_per_day=20)
    learner.suspend(word_ids[1:2])
    assert "word1" not in study_until_done(learner, clock)
    clock.advance_time(days=1)
    assert "word1" not in study_until_done(learner, clock)
    learner.resume(word_ids[1:2])
    assert study_until_done(learner, clock) == ["word1"]


def test_reset_makes_card_new_with_history_kept(learner, word_ids):
    learner.answer(learner.next_card(), 4)
    learner.reset(word_ids[:1])
    card = learner.card(word_ids[0])
    assert (card.new, card.due, card.recall, card.reviews) == (True, None, None, 1)
    assert [entry.action for entry in learner.history(card.id)] == ["answer", "reset"]


def test_set_due_pins_due_day(learner, word_ids, clock):
    learner.set_goal("words", new_per_day=1)
    study_until_done(learner, clock)
    learner.set_goal("words", new_per_day=0)
    learner.set_due(word_ids[:1], date(2026, 4, 1))
    clock.advance_time(days=85)
    assert study_until_done(learner, clock) == []
    clock.advance_time(days=1)
    assert study_until_done(learner, clock) == ["word0"]


def test_progress_is_separate_for_each_learner(collection, learner, word_ids):
    learner.answer(learner.next_card(), 3)
    assert collection.learner("other").next_card().front == "word0"


def test_learner_lookup_ignores_case_and_whitespace(collection, learner):
    assert collection.learner(" LEARNER ") is learner


@pytest.mark.parametrize(
    ("rating", "seconds"), [(0, 1), (5, 1), ("3", 1), (3, -1), (3, float("nan")), (3, 1e300)]
)
def test_answer_rejects_invalid_arguments_without_event(learner, word_ids, rating, seconds):
    with pytest.raises(FlashmtError):
        learner.answer(learner.next_card(), rating, seconds)
    assert learner.history(word_ids[0]) == []


def test_remove_learner_accepts_only_learner_without_events(collection, learner, word_ids):
    learner.answer(collection.learner("typo").next_card(), 3)
    collection.remove_learner("typo")
    with pytest.raises(FlashmtError, match="has studied"):
        collection.remove_learner("learner")
    with pytest.raises(FlashmtError, match="no learner"):
        collection.remove_learner("nobody")
    assert collection.learners() == ["learner"]


@pytest.mark.slow
@pytest.mark.parametrize("goal", [{"new_per_day": 5}, {"minutes": 1.5}])
@pytest.mark.parametrize("seed", range(3))
def test_queue_matches_rebuilt_queue_after_random_answers_and_undos(
    learner, word_ids, data_directory, clock, goal, seed
):
    rng = random.Random(seed)
    learner.set_goal("words", **goal)
    for _ in range(3):
        for _ in range(12):
            clock.advance_time(seconds=5)
            if rng.random() < 0.35:
                learner.undo()
            elif card := learner.next_card():
                learner.answer(card, rng.choice([1, 3]), seconds=rng.uniform(2, 9))
            with flashmt.open(data_directory, clock=clock) as other_collection:
                other_learner = other_collection.learner()
                assert other_learner.next_card() == learner.next_card()
                [rebuilt] = other_learner.decks()
                [incremental] = learner.decks()
                assert astuple(rebuilt.remaining_work) == pytest.approx(astuple(incremental.remaining_work))
                assert rebuilt.started_count == incremental.started_count
                assert incremental.started_count == len(learner.find("is:begun"))
        clock.advance_time(days=4)
    expected = [(card.new, card.reviews, card.lapses) for card in learner.cards()]
    with flashmt.open(data_directory, clock=clock) as other_collection:
        other_collection.check()
    assert [(card.new, card.reviews, card.lapses) for card in learner.cards()] == expected


@pytest.mark.parametrize("action", ["answer", "bury"])
def test_rescheduled_due_day_survives_undo_and_rebuild(collection, learner, word_ids, clock, action):
    learner.answer(card := learner.next_card(), 4)
    day = learner.today.toordinal()
    clock.advance_time(days=1)
    learner.schedule.plan()
    update_due_days(learner.context.db, learner.context.learner_id, [(card.id, day, day + 99)])
    if action == "answer":
        learner.practise(card, 3)
    else:
        learner.bury([card.id])
    learner.undo()
    assert learner.card(card.id).due == date.fromordinal(day + 99)
    collection.check()
    assert learner.card(card.id).due == date.fromordinal(day + 99)


def test_learner_accepts_numpy_scalars(learner, word_ids, clock):
    learner.set_goal("words", new_per_day=np.int64(2), recall=np.float32(0.9))
    learner.rollover_hour = np.int64(5)
    learner.suspend(card_ids := np.array(word_ids[:1]))
    assert learner.card(card_ids[0]).suspended
    assert study_until_done(learner, clock, np.int64(3)) == ["word1", "word2"]


def test_undo_keeps_later_event_from_other_connection(learner, word_ids, data_directory, clock):
    learner.suspend(word_ids[:2])
    with flashmt.open(data_directory, clock=clock) as other_collection:
        other_collection.learner().practise(other_collection.learner().card(word_ids[0]), 3)
    learner.undo()
    assert [(card.suspended, card.reviews) for card in learner.cards(word_ids[:2])] == [
        (False, 1),
        (False, 0),
    ]
