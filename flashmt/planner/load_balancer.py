"""Interval fuzz, load balancing and rescheduling: the choice of due days that keeps the daily load even."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.planner.grid import MAX_INTERVAL_DAYS
from flashmt.planner.inputs import UNSCHEDULED_DAY, CardArrays, WeeklyBudget

FUZZ_FRACTION = 0.15
"""The fraction of its interval by which a review can be early or late at negligible cost."""

# Bounds on the fuzz to either side of the ideal interval.
_MIN_FUZZ_DAYS = 0.6
_MAX_FUZZ_DAYS = 4
# A due day is kept unless its interval differs from the ideal one by more than this factor.
_RESCHEDULE_THRESHOLD_RATIO = 1.35
_MIN_BASELINE_DAILY_REVIEWS = 20
# Rescheduling fills a day up to this multiple of the baseline load.
_MAX_DAILY_LOAD_RATIO = 1.2


def compute_fuzz_range(ideal_days: Array) -> tuple[Array, Array]:
    """Return the shortest and longest acceptable interval, in whole days, for a scalar or an array."""
    fuzz_days = _compute_fuzz_days(ideal_days)
    if isinstance(ideal_days, float):  # every answer takes this path, and NumPy is slow on scalars
        return max(math.ceil(ideal_days - fuzz_days), 1), math.floor(ideal_days + fuzz_days)
    return np.maximum(np.ceil(ideal_days - fuzz_days), 1), np.floor(ideal_days + fuzz_days)


def find_balanced_interval(
    ideal_days: float, due_counts: Mapping[int, int], weekday_weights: FloatArray
) -> int:
    """Return the interval in the fuzz range that ends on the study day with the lowest relative load.

    The range is widened until it contains a study day.

    Args:
        ideal_days: The unrounded optimal interval.
        due_counts: The number of cards due at each day offset.
        weekday_weights: Shape (7,), starting today. At least one must be positive.
    """
    min_days, max_days = map(int, compute_fuzz_range(ideal_days))
    while not (
        intervals := [days for days in range(min_days, max_days + 1) if weekday_weights[days % 7] > 0]
    ):
        min_days = max(min_days - 1, 1)
        max_days += 1

    def compute_penalty(days: int) -> float:
        # The square root corrects for later days, whose counts are lower only because they are incomplete.
        load = (due_counts.get(days, 0) + 1) * math.sqrt(days) / weekday_weights[days % 7]
        return float(load * (1 + 4 * math.log(days / ideal_days) ** 2))

    return min(intervals, key=compute_penalty)


def find_fuzzed_interval(ideal_days: float, uniform_draw: float, weekday_weights: FloatArray) -> int:
    """Return an interval that ends on a study day, for days whose due counts are not known.

    `uniform_draw`, in [0, 1), selects an offset of up to `FUZZ_FRACTION` of `ideal_days` to either side.
    """
    fuzzed_days = min(ideal_days * (1 + FUZZ_FRACTION * (2 * uniform_draw - 1)), MAX_INTERVAL_DAYS)
    return find_balanced_interval(fuzzed_days, {}, weekday_weights)


def sample_fuzzed_due_days(
    ideal_days: FloatArray, today: int, budget: WeeklyBudget, rng: np.random.Generator
) -> IntArray:
    """Approximate `find_balanced_interval` for many cards, with random draws in place of due counts."""
    min_days, max_days = compute_fuzz_range(ideal_days)
    uniform_draws = rng.random((3, len(ideal_days)))
    intervals = (min_days + uniform_draws[:2] * (max_days + 1 - min_days)).astype(np.int64)
    first_choice, second_choice = today + intervals
    is_first_accepted = uniform_draws[2] < budget.get_weekday_weight(first_choice)
    return skip_days_off(np.where(is_first_accepted, first_choice, second_choice), budget)


def reschedule_due_days(
    cards: CardArrays,
    ideal_days: FloatArray,
    budget: WeeklyBudget,
    mean_daily_reviews: float,
    first_sampled_day: int | None = None,
) -> IntArray:
    """Return the due days of `cards` after a change of policy.

    Cards are postponed without limit. They are advanced only to days with spare capacity, and never to
    today. An unscheduled card gets the first day with capacity on or after its ideal day.

    Args:
        cards: The cards with their current due days.
        ideal_days: Each card's optimal interval under the new policy.
        budget: The weekday weights.
        mean_daily_reviews: The recent daily load, or 0 if it is unknown.
        first_sampled_day: The first day whose cards are a sample. From that day on, a card consumes
            capacity equal to its weight. The default is the earliest due day of a card of weight above 1.
    """
    ideal_due_day = cards.last_review_day + np.round(ideal_days).astype(np.int64)
    planned_days = np.maximum(cards.due_day - cards.last_review_day, 1)
    is_unscheduled = cards.due_day == UNSCHEDULED_DAY
    exceeds_threshold = np.abs(np.log(planned_days / ideal_days)) > np.log(_RESCHEDULE_THRESHOLD_RATIO)
    is_movable = (
        exceeds_threshold
        & (np.abs(ideal_due_day - cards.due_day) > 1)
        & ~cards.is_pinned
        & (cards.last_review_day < 0)
    )

    # Cards that were learned together have the same ideal day, so each is fuzzed by a hash of its note id.
    uniform_draws = cards.note_id % 997 / 997
    fuzzed_days = np.round(ideal_days + _compute_fuzz_days(ideal_days) * (2 * uniform_draws - 1))
    fuzzed_due_day = np.maximum(cards.last_review_day + fuzzed_days.astype(np.int64), 1)
    is_postponed = is_movable & (ideal_due_day > cards.due_day) & (ideal_due_day > 0)
    due_day = np.where(is_postponed, fuzzed_due_day, cards.due_day)

    is_advanced = is_movable & (ideal_due_day < cards.due_day) & (cards.due_day > 1)
    rows = np.flatnonzero(is_unscheduled | is_advanced)
    if len(rows):
        earliest_day = np.maximum(ideal_due_day, np.where(is_unscheduled, 0, 1))
        latest_day = np.where(is_unscheduled, MAX_INTERVAL_DAYS, due_day)
        rows = rows[np.lexsort((ideal_days[rows], earliest_day[rows]))]
        # Unscheduled cards need capacity on top of the scheduled load, even if that exceeds the recent mean.
        scheduled_load = (cards.weight / planned_days)[~is_unscheduled].sum() if is_unscheduled.any() else 0
        baseline_load = max(
            mean_daily_reviews or (cards.weight / ideal_days).sum(),
            scheduled_load,
            _MIN_BASELINE_DAILY_REVIEWS,
        )
        capacity = _compute_daily_capacity(cards, due_day, budget, baseline_load)
        if first_sampled_day is None:
            first_sampled_day = int(cards.due_day[cards.weight > 1].min(initial=MAX_INTERVAL_DAYS))
        due_day[rows] = _find_first_available_days(
            cards.weight[rows], earliest_day[rows], latest_day[rows], capacity, first_sampled_day
        )
    return move_to_study_days(replace(cards, due_day=due_day), budget)


def move_to_study_days(cards: CardArrays, budget: WeeklyBudget) -> IntArray:
    """Return the due days, with each upcoming, unpinned one on a day off moved to the next study day."""
    is_movable = ~cards.is_pinned & (cards.due_day > np.maximum(cards.last_review_day, -1))
    return np.where(is_movable, skip_days_off(cards.due_day, budget), cards.due_day)


def reschedule_after_exam(
    cards: CardArrays, ideal_days: FloatArray, budget: WeeklyBudget, day: int, mean_daily_reviews: float
) -> IntArray:
    """Return the due days for long-term study that resumes at day offset `day`.

    An exam policy skips the cards that will be recalled at the exam anyway, and they would all be overdue
    at once. So every card that is due by `day` is rescheduled, subject to the daily capacity.
    """
    is_skipped = ~cards.is_pinned & (cards.due_day <= day) & (cards.last_review_day < day)
    shifted_cards = replace(
        cards,
        last_review_day=cards.last_review_day - day,
        due_day=np.where(is_skipped, UNSCHEDULED_DAY, cards.due_day - day),
    )
    # `mean_daily_reviews` reflects the exam period. The long-term load can be much lower.
    baseline_load = min(mean_daily_reviews or np.inf, (cards.weight / ideal_days).sum())
    return day + reschedule_due_days(shifted_cards, ideal_days, budget.shift_to_day(day), baseline_load)


def _compute_fuzz_days(ideal_days: Array) -> Array:
    fuzz_days = FUZZ_FRACTION * ideal_days
    if isinstance(fuzz_days, float):
        return min(max(fuzz_days, _MIN_FUZZ_DAYS), _MAX_FUZZ_DAYS)
    return np.clip(fuzz_days, _MIN_FUZZ_DAYS, _MAX_FUZZ_DAYS)


def _compute_daily_capacity(
    cards: CardArrays, due_day: IntArray, budget: WeeklyBudget, baseline_load: float
) -> FloatArray:
    """Return the number of additional reviews that each day offset up to `MAX_INTERVAL_DAYS` can take."""
    days = np.arange(MAX_INTERVAL_DAYS + 1)
    scheduled_load = np.bincount(due_day.clip(0, MAX_INTERVAL_DAYS), cards.weight * (due_day >= 0), len(days))
    # Reserve capacity for repeat reviews of the cards whose interval is shorter than the day's offset.
    is_scheduled = cards.due_day != UNSCHEDULED_DAY
    planned_days = (cards.due_day - cards.last_review_day).clip(1, MAX_INTERVAL_DAYS)
    reserved_load = np.bincount(planned_days, is_scheduled * cards.weight / planned_days, len(days)).cumsum()
    full_day_capacity = _MAX_DAILY_LOAD_RATIO * baseline_load - np.minimum(reserved_load, baseline_load)
    return np.asarray(full_day_capacity * budget.get_weekday_weight(days) - scheduled_load)


def _find_first_available_days(
    weights: FloatArray,
    earliest_days: IntArray,
    latest_days: IntArray,
    capacity: FloatArray,
    first_sampled_day: int,
) -> list[int]:
    """Return, for each card in order, the first day in its range with capacity left, or else its latest day.

    `earliest_days` must be sorted, so that a day that has been skipped is never needed again.
    """
    remaining_capacity = capacity.tolist()
    due_days = []
    day = 0
    for earliest_day, latest_day, weight in zip(
        earliest_days.tolist(), latest_days.tolist(), weights.tolist(), strict=True
    ):
        day = max(day, earliest_day)
        end_day = min(latest_day, MAX_INTERVAL_DAYS)
        while day < end_day and remaining_capacity[day] < 1:
            day += 1
        if day < end_day:
            remaining_capacity[day] -= 1 if day < first_sampled_day else weight
        due_days.append(day if day < end_day else latest_day)
    return due_days


def skip_days_off(days: Array, budget: WeeklyBudget) -> IntArray:
    """Return the first study day on or after each of the day offsets `days`."""
    weekdays = np.arange(7)
    days_to_study_day = (budget.get_weekday_weight(np.add.outer(weekdays, weekdays)) > 0).argmax(axis=1)
    return np.asarray(days + days_to_study_day[days % 7])
