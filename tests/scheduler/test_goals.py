import math
import random
from datetime import date, datetime, timedelta
from itertools import chain
from statistics import mean

import pytest

from flashmt.errors import FlashmtError
from flashmt.scheduler.deck_config import Goal


@pytest.mark.slow
def test_recall_goal_is_met_as_forecast(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 600)
    learner.set_goal("words", recall=0.94, new_per_day=8)
    simulated_learner.study_days(30)
    outlook = learner.schedule.outlook(30)
    sessions = []
    recalls = []
    for _ in range(30):
        recalls.append(simulated_learner.mean_recall)
        sessions += simulated_learner.study_days(1)
    assert {len(session.new_cards) for session in sessions} == {8}
    assert mean(recalls) == pytest.approx(0.94, abs=0.02)
    assert mean(day.recall.mean for day in outlook) == pytest.approx(mean(recalls), abs=0.02)
    assert sum(day.minutes.mean for day in outlook) == pytest.approx(
        sum(session.minutes for session in sessions), rel=0.2
    )
    assert all(day.minutes.low < day.minutes.mean < day.minutes.high for day in outlook)
    assert all(0.8 < day.recall.low < day.recall.mean < day.recall.high < 1 for day in outlook)


@pytest.mark.slow
@pytest.mark.parametrize("duration_factor", [0.6, 2])
def test_minutes_goal_is_met_by_adjusting_new_cards(
    create_word_deck, learner, simulated_learner, duration_factor
):
    create_word_deck("words", 1500)
    learner.set_goal("words", minutes=4 * duration_factor)
    simulated_learner.duration_factor = duration_factor
    sessions = simulated_learner.study_days(25)
    assert all(0.9 < session.minutes / (4 * duration_factor) < 1.2 for session in sessions)
    assert mean(session.minutes for session in sessions) == pytest.approx(4 * duration_factor, rel=0.1)
    assert 0 < mean(len(session.new_cards) for session in sessions[-10:]) < 0.8 * len(sessions[0].new_cards)


@pytest.mark.slow
def test_weekday_weights_scale_daily_minutes(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 400)
    learner.goals.weekdays = [1, 1, 1, 1, 1, 0.5, 0]
    learner.set_goal("words", minutes=4)
    assert learner.today.weekday() == 0
    sessions = simulated_learner.study_days(14)
    assert [session.minutes for session in sessions[7:]] == pytest.approx([4] * 5 + [2, 0], abs=0.6)
    assert all(card.due.weekday() != 6 for card in learner.cards() if card.due and card.due >= learner.today)


@pytest.mark.slow
def test_exam_goal_reaches_previewed_recall_and_expires(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 120)
    learner.set_goal("words", minutes=5, exam=learner.today + timedelta(15))
    sessions = simulated_learner.study_days(4)  # the prior alone cannot tell this learner from a beginner
    expected_recall = learner.goals.preview("words").recall
    sessions += simulated_learner.study_days(11)
    assert len(simulated_learner.memory_states) == 120
    assert all(session.minutes == pytest.approx(5, abs=0.8) for session in sessions)
    assert simulated_learner.mean_recall > 0.94
    assert simulated_learner.mean_recall == pytest.approx(expected_recall, abs=0.04)
    assert "exam" not in learner.goals.get_progress("words").goal_description
    assert mean(session.minutes for session in simulated_learner.study_days(5)) < 3


@pytest.mark.slow
def test_new_per_day_is_exact_with_exam(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 100)
    learner.set_goal("words", new_per_day=7, exam=learner.today + timedelta(30))
    assert [len(session.new_cards) for session in simulated_learner.study_days(4)] == [7] * 4


@pytest.mark.slow
@pytest.mark.parametrize("days_until_exam", [1, 2, 800])
def test_exam_goal_supports_extreme_horizons(create_word_deck, learner, simulated_learner, days_until_exam):
    create_word_deck("words", 30)
    learner.set_goal("words", minutes=2, exam=learner.today + timedelta(days_until_exam))
    assert 0 < learner.goals.what_if("words").marked.recall <= 1
    assert simulated_learner.study_session().new_cards
    assert len(learner.schedule.outlook(4)) == 4
    assert learner.schedule.explain(next(iter(simulated_learner.memory_states))).reason


def test_goal_is_inherited_unless_sub_deck_has_its_own(collection, learner):
    for name in ("top::a", "top::b"):
        for index in range(6):
            collection.notes.add(name, f"{name} {index}", "meaning")
    learner.set_goal("top", new_per_day=4)
    assert learner.work_left().new_count == 4
    learner.set_goal("top::b", new_per_day=1)
    assert learner.work_left("top::a").new_count == 3
    assert learner.work_left("top::b").new_count == 1


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"recall": 95}, "recall goal"),
        ({"recall": float("nan")}, "recall goal"),
        ({"recall": "high"}, "recall goal"),
        ({"new_per_day": -1}, "whole number"),
        ({"new_per_day": 2.5}, "whole number"),
        ({"minutes": 0}, "Minutes"),
        ({"minutes": float("inf")}, "Minutes"),
        ({"exam": date(2020, 1, 1)}, "tomorrow or later"),
        ({"exam": datetime(2040, 1, 1).astimezone()}, "must be a date"),
    ],
)
def test_set_goal_rejects_invalid_value_without_change(word_ids, learner, goal, message):
    learner.set_goal("words", recall=0.9)
    with pytest.raises(FlashmtError, match=message):
        learner.set_goal("words", **goal)
    assert learner.goals.get_goal("words") == Goal(recall=0.9)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
def test_random_goals_respect_budget_with_finite_forecasts(
    collection, create_word_deck, learner, simulated_learner, seed
):
    rng = random.Random(seed)
    deck_names = ["empty", "one", "many"]
    collection.decks.create("empty")
    create_word_deck("one", 1)
    create_word_deck("many", 40, reverse=True)
    for _ in range(3):
        budget = rng.choice([None, 0.5, 2])
        learner.goals.budget = budget
        learner.goals.weekdays = rng.choice([[1] * 7, [0] * 6 + [1], [0.5, 0, 1, 1, 0, 1, 1]])
        for name in deck_names:
            learner.set_goal(
                name,
                recall=rng.choice([None, 0.7, 0.99]),
                new_per_day=rng.choice([None, 0, 30]),
                minutes=rng.choice([None, 0.1, 3, 1440]),
                exam=rng.choice([None, learner.today + timedelta(rng.choice([1, 3, 10]))]),
            )
        tradeoff = learner.goals.what_if(rng.choice(deck_names))
        values = [tradeoff.marked.minutes, tradeoff.marked.remembered_count, *chain(*tradeoff.points)]
        values += [day.minutes.high for day in learner.schedule.outlook(5)]
        values += [day.minutes for day in learner.schedule.forecast_backlog(5)]
        assert all(0 <= value < 1e5 for value in values)
        assert simulated_learner.study_session().minutes <= (budget or math.inf) + 1
        assert all(
            learner.schedule.explain(card_id).reason for card_id in [*simulated_learner.memory_states][:2]
        )
        learner.more(1)
        simulated_learner.study_session()
        simulated_learner.advance_days(rng.choice([1, 2, 40]))


def test_get_progress_does_not_write(word_ids, learner):
    change_count = learner.context.db.connection.total_changes
    learner.goals.get_progress("words")
    assert learner.context.db.connection.total_changes == change_count
