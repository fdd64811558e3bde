from datetime import timedelta

import pytest

from flashmt.planner import repeats
from flashmt.rating import Rating


@pytest.fixture
def fail_first_card(create_word_deck, learner, monkeypatch):
    """Return a function that sets a goal and fails a card, for a learner to whom repeats are of no value."""
    monkeypatch.setattr(repeats, "_MIN_REVIEW_COUNT", 0)
    monkeypatch.setattr("flashmt.scheduler.day_state.should_repeat_card", lambda *_, **__: False)

    def fail_card(card_count, **goal):
        create_word_deck("words", card_count)
        learner.set_goal("words", **goal)
        card = learner.next_card()
        intervals = learner.waits(card)
        learner.answer(card, Rating.AGAIN, 8)
        return learner.card(card.id), intervals

    return fail_card


def test_omitted_repeat_is_due_on_previewed_day(fail_first_card, learner):
    card, intervals = fail_first_card(300, minutes=1)
    assert 1 <= intervals[Rating.AGAIN] <= intervals[Rating.HARD]
    assert card.due == learner.today + timedelta(intervals[Rating.AGAIN])
    assert learner.work_left().repeat_count == 0


@pytest.mark.parametrize("goal", [{"minutes": 10}, {"recall": 0.9}])
def test_failed_card_is_repeated_if_time_is_ample(fail_first_card, learner, goal):
    fail_first_card(5, **goal)
    assert learner.work_left().repeat_count == 1


def test_drill_failure_stays_due_today_if_time_is_scarce(fail_first_card, learner):
    card, _ = fail_first_card(300, minutes=1)
    learner.practise(card, Rating.AGAIN, 8)
    assert learner.card(card.id).due == learner.today
