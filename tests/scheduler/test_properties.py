"""Invariants of the schedule, checked on seeded random goals and histories."""

import math
import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta

import pytest

import flashmt
from flashmt import Goal
from tests.support.clock import FakeClock

DECK_NAMES = ("top", "top::a", "top::a::inner", "top::b")
MAX_ANSWER_SECONDS = 20


@dataclass
class StudyDay:
    """The observations of one day. The counters are by deck name, and include sub-decks."""

    goals: dict
    budget_minutes: float | None
    intervals: list = field(default_factory=list)
    days_until_due: list = field(default_factory=list)
    interval_errors: list = field(default_factory=list)
    seconds: Counter = field(default_factory=Counter)
    new_card_counts: Counter = field(default_factory=Counter)


def draw_goal(rng, today):
    return Goal(
        recall=rng.choice([None, 0.8, 0.97]),
        new_per_day=rng.choice([None, 2, 6]),
        minutes=rng.choice([None, 1, 2]),
        exam=rng.choice([None, None, today + timedelta(rng.choice([2, 9]))]),
    )


def study_day(learner, clock, rng, day):
    """Answer today's cards at random, but always fail the first word of each deck. Record into `day`."""
    while card := learner.next_card():
        intervals = learner.waits(card)
        rating = 1 if card.front.endswith(" 0") else rng.choice([1, 2, 3, 3, 4])
        seconds = rng.uniform(5, MAX_ANSWER_SECONDS)
        learner.answer(card, rating, seconds)
        clock.advance_time(seconds=seconds)
        day.intervals.append(list(intervals.values()))
        day.days_until_due.append(((card.due or learner.today) - learner.today).days)
        day.interval_errors.append((learner.card(card.id).due - learner.today).days - intervals[rating])
        for name in DECK_NAMES:
            if f"{card.deck}::".startswith(f"{name}::"):
                day.seconds[name] += seconds
                day.new_card_counts[name] += card.new


@pytest.fixture(scope="module", params=range(3))
def study_days(request, tmp_path_factory):
    rng = random.Random(request.param)
    clock = FakeClock()
    directory = tmp_path_factory.mktemp("properties")
    rows = [f"{name} {index},meaning,{name}\n" for name in DECK_NAMES for index in range(8)]
    (directory / "words.csv").write_text("front,back,deck\n" + "".join(rows))
    days = []
    with flashmt.open(directory / "data", clock=clock) as collection:
        collection.import_file(directory / "words.csv", reverse=rng.random() < 0.5)
        learner = collection.learner()
        learner.goals.budget = rng.choice([None, None, 3])
        goals = {name: draw_goal(rng, learner.today) for name in DECK_NAMES[: rng.choice([2, 3])]}
        for name, goal in goals.items():
            learner.goals.set_goal(name, goal)
        for _ in range(5):
            days.append(StudyDay(goals, learner.goals.budget))
            study_day(learner, clock, rng, days[-1])
            clock.advance_time(days=rng.choice([1, 1, 4]))
    return days


@pytest.mark.slow
def test_intervals_never_decrease_from_hard_to_easy(study_days):
    rows = [intervals for day in study_days for intervals in day.intervals]
    assert len(rows) > 10
    assert rows == [sorted(intervals) for intervals in rows]


def test_day_ends_within_its_minutes_and_one_answer(study_days):
    for day in study_days:
        assert day.seconds["top"] <= 60 * (day.budget_minutes or math.inf) + MAX_ANSWER_SECONDS
        for name, goal in day.goals.items():
            assert day.seconds[name] <= 60 * (goal.minutes or math.inf) + MAX_ANSWER_SECONDS


def test_new_card_limit_bounds_sub_decks(study_days):
    for day in study_days:
        for name, goal in day.goals.items():
            assert day.new_card_counts[name] <= (goal.new_per_day or math.inf)


def test_card_never_comes_before_its_due_date(study_days):
    assert max(days for day in study_days for days in day.days_until_due) <= 0


def test_due_date_matches_previewed_interval(study_days):
    assert {error for day in study_days for error in day.interval_errors} == {0}
