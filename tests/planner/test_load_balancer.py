from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flashmt.planner.grid import MAX_INTERVAL_DAYS
from flashmt.planner.inputs import UNSCHEDULED_DAY, CardArrays, WeeklyBudget
from flashmt.planner.load_balancer import (
    compute_fuzz_range,
    find_balanced_interval,
    find_fuzzed_interval,
    reschedule_after_exam,
    reschedule_due_days,
)


def build_cards(due_day, last_review_day, is_pinned=False):
    due_day, last_review_day, is_pinned = np.broadcast_arrays(due_day, last_review_day, is_pinned)
    count = len(due_day)
    return CardArrays(
        points=np.zeros((2, count)),
        last_review_day=last_review_day,
        due_day=due_day,
        is_pinned=is_pinned,
        group_index=np.zeros(count, int),
        note_id=np.arange(count),
        weight=np.ones(count),
        importance=np.ones(count),
    )


@pytest.mark.parametrize(
    ("ideal_days", "expected"), [(1, (1, 1)), (1.5, (1, 2)), (21, (18, 24)), (100, (96, 104))]
)
def test_fuzz_range_is_proportional_within_bounds(ideal_days, expected):
    assert compute_fuzz_range(float(ideal_days)) == expected
    assert compute_fuzz_range(np.array([ideal_days])) == expected


@given(st.floats(1, 3650), st.lists(st.sampled_from([0, 0.5, 1]), min_size=7, max_size=7).filter(any))
def test_balanced_interval_ends_on_nearby_study_day(ideal_days, weekday_weights):
    interval_days = find_balanced_interval(ideal_days, {}, np.array(weekday_weights))
    assert interval_days >= 1
    assert weekday_weights[interval_days % 7] > 0
    assert abs(interval_days - ideal_days) <= (7 if 0 in weekday_weights else max(0.15 * ideal_days, 0.6))


def test_balanced_intervals_follow_weekday_weights():
    due_counts = Counter()
    weekday_weights = np.array([0.5, 1, 1, 1, 1, 1, 1])
    for _ in range(650):
        due_counts[find_balanced_interval(21.0, due_counts, weekday_weights)] += 1
    assert sorted(due_counts) == [*range(18, 25)]
    assert max(due_counts.values()) < 115
    assert 40 < due_counts[21] < 60


@pytest.mark.parametrize(
    ("ideal_days", "uniform_draw", "expected"),
    [(200, 0.0, 170), (200, 0.999, 230), (3600, 0.999, MAX_INTERVAL_DAYS)],
)
def test_fuzzed_interval_follows_draw_up_to_max_interval(ideal_days, uniform_draw, expected):
    assert find_fuzzed_interval(ideal_days, uniform_draw, np.ones(7)) == pytest.approx(expected, abs=4)


def test_reschedule_advances_cards_only_into_spare_capacity():
    cards = build_cards(np.repeat(np.arange(100), 30), -60)
    due_day = reschedule_due_days(cards, np.full(len(cards), 20.0), WeeklyBudget(), mean_daily_reviews=30)
    assert (due_day <= cards.due_day).all()
    assert (due_day < cards.due_day).sum() > 200
    assert (due_day == 0).sum() == 30
    assert np.bincount(due_day).max() <= 36


def test_reschedule_distributes_unscheduled_cards():
    cards = build_cards([UNSCHEDULED_DAY] * 500, -50)
    due_day = reschedule_due_days(cards, np.full(len(cards), 10.0), WeeklyBudget(), mean_daily_reviews=50)
    assert np.bincount(due_day).max() <= 60


def test_reschedule_keeps_pinned_due_days():
    cards = build_cards([UNSCHEDULED_DAY, 3, 400], -50, [False, True, True])
    due_day = reschedule_due_days(cards, np.full(len(cards), 10.0), WeeklyBudget(), mean_daily_reviews=50)
    assert due_day[1:].tolist() == [3, 400]


def test_reschedule_after_exam_fits_skipped_cards_beside_scheduled_load():
    scheduled_days = np.repeat(np.arange(11, 111), 100)
    cards = build_cards(
        due_day=np.append(np.full(500, 10), scheduled_days),
        last_review_day=np.append(np.full(500, -95), scheduled_days - 111),
    )
    ideal_days = np.full(len(cards), 100.0)
    due_day = reschedule_after_exam(cards, ideal_days, WeeklyBudget(), day=10, mean_daily_reviews=20)
    assert due_day[:500].max() < 70
    assert np.bincount(due_day).max() <= 120
