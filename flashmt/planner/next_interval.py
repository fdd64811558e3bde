"""The interval that a card gets after a successful review."""

from collections.abc import Callable, Mapping

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.planner.grid import MAX_INTERVAL_DAYS
from flashmt.planner.inputs import WeeklyBudget
from flashmt.planner.load_balancer import find_balanced_interval, find_fuzzed_interval, skip_days_off
from flashmt.planner.selection import DayPlanner

LOAD_BALANCING_DAYS = 60
"""The number of days for which the caller of `compute_next_interval` provides due counts."""

_MAX_BALANCED_INTERVAL_DAYS = LOAD_BALANCING_DAYS - 5  # leaves a margin for the fuzz range
_FALLBACK_INTERVAL_DAYS = np.geomspace(1, MAX_INTERVAL_DAYS, 60)
_FALLBACK_TARGET_RECALL = 0.88


def compute_next_interval(
    planner: DayPlanner,
    point: FloatArray,
    group_index: int | None,
    *,
    max_days: float,
    weekday_weights: FloatArray,
    load_due_counts: Callable[[], Mapping[int, int]],
    fuzz_seed: int,
    importance: float = 1.0,
) -> int:
    """Return the number of days until the next review of a card that was passed today.

    Args:
        planner: Today's policies.
        point: The card's memory state after the review, followed by its difficulty.
        group_index: The card's deck group, or None if its deck is not studied.
        max_days: The bound of `cold_start` on the interval, before fuzz.
        weekday_weights: Shape (7,), starting today.
        load_due_counts: Returns the number of cards due at each day offset. Called only if needed.
        fuzz_seed: Selects the fuzz of an interval that is too long for load balancing.
        importance: The card's importance after the review.
    """
    if planner.policy is None or group_index is None:
        # The first plan that covers the card corrects its due day.
        recalls = planner.learner_model.predict_recall(point, _FALLBACK_INTERVAL_DAYS)
        ideal_days = _FALLBACK_INTERVAL_DAYS[np.abs(recalls - _FALLBACK_TARGET_RECALL).argmin()]
    else:
        ideal_days = planner.policy.compute_intervals(point, group_index, importance)
    exam_days = np.inf
    if group_index in planner.exam_policies:
        exam_policy = planner.exam_policies[group_index]
        [exam_days] = exam_policy.compute_review_days(point[:, None], np.zeros(1), 1, importance)
        if planner.allocations[group_index].has_timed_exam:
            # The exam policy alone decides on reviews before the exam.
            interval_days = min(exam_days, max(round(float(ideal_days)), exam_policy.days_until_exam))
            if interval_days <= max_days:
                return int(interval_days)
            return int(skip_days_off(np.array(int(max_days)), WeeklyBudget(weekday_weights=weekday_weights)))
    long_term_days = min(float(ideal_days), max_days)
    if long_term_days < _MAX_BALANCED_INTERVAL_DAYS:
        interval_days = find_balanced_interval(long_term_days, load_due_counts(), weekday_weights)
    else:
        interval_days = find_fuzzed_interval(long_term_days, fuzz_seed % 1000 / 1000, weekday_weights)
    return int(min(interval_days, exam_days))
