"""The planner's result for one deck group: its price of time, daily limits and exam policy.

This module is on the path to the first card, so it must not import SciPy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray
from flashmt.planner.cold_start import IntervalEvidence
from flashmt.planner.grid import StateGrid, find_bracket
from flashmt.planner.inputs import GoalSpec, SubtreeLimit, WeeklyBudget

DEFAULT_TARGET_RECALL = 0.93
DEFAULT_NEW_CARDS_PER_DAY = 10
DEFAULT_EXAM_RECALL = 0.95
"""The target recall of an exam whose goal gives neither a time budget nor a recall."""
STORED_EXAM_POLICY_DAYS = 3
"""The days of exam tables that a plan stores, so that study can start before the next plan is built."""
MAX_EXAM_HORIZON_DAYS = 365
"""A group whose exam is further away than this is planned for the long term."""


@dataclass(frozen=True)
class ExamPolicy:
    """The finite-horizon policy of an exam.

    The first axis of each table is the day offset. Days beyond a table's last row use that row. The nodes
    of a table are those of `grid` times the `importance_levels`, which vary fastest.
    """

    grid: StateGrid
    elapsed_days: FloatArray
    """The days since the last review at which the tables are evaluated, shape (elapsed,)."""
    review_priority: FloatArray
    """The cards saved from forgetting per second of review, shape (days, elapsed, nodes)."""
    new_card_priority: FloatArray
    """The cards saved from forgetting per second spent on a new card, shape (days, batches)."""
    delay_days: FloatArray
    """The days until the next review, shape (days, elapsed, nodes). Beyond the exam if none precedes it."""
    log_prices: FloatArray
    """The log price of time in cards forgotten per second, for every day before the exam."""
    end_of_day_costs: FloatArray
    """The cost-to-go of a card at the end of a day on which it was studied, shape (days, nodes)."""
    importance_levels: FloatArray = field(default_factory=lambda: np.ones(1))
    new_card_scores: FloatArray = field(default_factory=lambda: np.ones(1))
    """The descending `NewCardWeights.compute_scores` of the batches of new cards."""

    @property
    def days_until_exam(self) -> int:
        return len(self.log_prices)

    @cached_property
    def _level_grid(self) -> StateGrid:
        return self.grid.append_index_axis(len(self.importance_levels))

    def slice_days(self, start_day: int, day_count: int) -> Self:
        """Return the policy with `start_day` as day 0, keeping at most `day_count` rows of each table."""
        rows = slice(min(start_day, len(self.review_priority) - 1), start_day + day_count)
        return replace(
            self,
            review_priority=self.review_priority[rows],
            new_card_priority=self.new_card_priority[rows],
            delay_days=self.delay_days[rows],
            log_prices=self.log_prices[start_day:],
            end_of_day_costs=self.end_of_day_costs[rows],
        )

    def interpolate_table(
        self, table: FloatArray, points: FloatArray, elapsed_days: Array, day: int, importance: Array = 1.0
    ) -> FloatArray:
        """Interpolate one of this policy's tables for each card.

        Args:
            table: Shape (days, elapsed, nodes).
            points: Shape (dimensions, cards).
            elapsed_days: Each card's days since its last review, as of `day`.
            day: The day offset.
            importance: Each card's importance. It is clamped to the range of `importance_levels`.
        """
        row, weight = find_bracket(elapsed_days, self.elapsed_days)
        day_table = table[min(day, len(table) - 1)]
        lower, upper = self._interpolate_rows(day_table, points, np.array([row, row + 1]), importance)
        return np.asarray(lower + weight * (upper - lower))

    def compute_end_of_day_cost(self, points: FloatArray, importance: float = 1.0) -> FloatArray:
        """Return the cost-to-go of cards that have been studied today, and end the day at `points`."""
        levels = self.importance_levels
        [costs] = self._interpolate_rows(self.end_of_day_costs, points, np.zeros((1, 1), int), importance)
        return np.asarray(costs * importance / np.clip(importance, levels[0], levels[-1]))

    def _interpolate_rows(
        self, table: FloatArray, points: FloatArray, rows: Array, importance: Array
    ) -> FloatArray:
        """Interpolate `table` for each card in each of its `rows`, which has shape (results, cards)."""
        grid = self.grid
        if (level_count := len(self.importance_levels)) > 1:
            grid = self._level_grid
            level = np.interp(importance, self.importance_levels, np.arange(level_count))
            points = np.vstack([points, np.broadcast_to(level, points.shape[1:])])
        return grid.interpolate_table(table, points[:, None], rows)

    def compute_review_priority(
        self, points: FloatArray, elapsed_days: Array, day: int, importance: Array = 1.0
    ) -> FloatArray:
        """Return the importance saved from forgetting per second of reviewing each card on `day`."""
        levels = self.importance_levels
        priority = self.interpolate_table(self.review_priority, points, elapsed_days, day, importance)
        return np.asarray(priority * importance / np.clip(importance, levels[0], levels[-1]))

    def compute_new_card_priority(self, scores: FloatArray, day: int) -> FloatArray:
        """Return the nonincreasing priority on `day` of new cards that are in order and have `scores`."""
        batch_priority = self.new_card_priority[min(day, len(self.new_card_priority) - 1)]
        priority = np.interp(scores[::-1], self.new_card_scores[::-1], batch_priority[::-1])
        return np.asarray(np.maximum.accumulate(priority)[::-1])

    def compute_review_days(
        self, points: FloatArray, last_review_day: Array, first_day: int, importance: Array = 1.0
    ) -> FloatArray:
        """Return the day offset of each card's next review from `first_day` on.

        It is infinite for a card that needs no review before the exam.
        """
        delay = self.interpolate_table(
            self.delay_days, points, first_day - last_review_day, first_day, importance
        )
        review_day = first_day + np.round(delay)
        return np.where(review_day < self.days_until_exam, review_day, np.inf)


@dataclass(frozen=True)
class Allocation:
    """A group's price of time, and its limits on a day of weekday weight 1."""

    price: float
    """The long-term price of time, in card-days of memory per second."""
    new_card_limit: float
    seconds_per_day: float = np.inf
    """The time limit. If it is infinite, a day ends when no card is due."""
    exam_policy: ExamPolicy | None = None
    estimated_exam_seconds: float | None = None
    """For an exam without a time budget, the seconds per day for which `exam_policy` was solved."""
    evidence: IntervalEvidence = field(default_factory=IntervalEvidence)
    is_time_scarce: bool = False
    """Whether the goal's own minutes run out before its cards do, so that each answer displaces another."""

    @property
    def has_timed_exam(self) -> bool:
        """Whether an exam fills `seconds_per_day`. Any other exam adds reviews to the long-term schedule."""
        return self.exam_policy is not None and self.estimated_exam_seconds is None

    @property
    def exam_seconds_per_day(self) -> float:
        """The seconds per day for which `exam_policy` was solved."""
        return self.estimated_exam_seconds or self.seconds_per_day

    @classmethod
    def from_goal(cls, goal: GoalSpec, price: float) -> Self:
        """Build the allocation with the limits that `goal` states, and defaults for the others."""
        default_limit = DEFAULT_NEW_CARDS_PER_DAY if goal.seconds_per_day is None else np.inf
        new_card_limit = default_limit if goal.new_per_day is None else goal.new_per_day
        return cls(price, min(new_card_limit, goal.max_new_per_day), goal.time_limit_seconds)

    def get_for_day(self, day: int) -> Allocation:
        """Return the allocation in effect at day offset `day`: the long-term one once an exam is over."""
        if self.exam_policy is None or day < self.exam_policy.days_until_exam:
            return self
        new_card_limit = DEFAULT_NEW_CARDS_PER_DAY if np.isinf(self.new_card_limit) else self.new_card_limit
        return Allocation(self.price, new_card_limit, self.seconds_per_day, evidence=self.evidence)

    def compute_new_card_capacity(self, budget: WeeklyBudget, new_card_seconds: float) -> float:
        """Return the maximum number of new cards on any day, if each takes `new_card_seconds`."""
        available_seconds = min(self.seconds_per_day, budget.seconds_per_day)
        return float(np.ceil(min(self.new_card_limit, available_seconds / new_card_seconds)))


class DailyLimits(NamedTuple):
    """The limits of one day. An absent limit is infinite."""

    new_card_counts: FloatArray
    """Whole numbers, shape (groups,)."""
    group_seconds: FloatArray
    """Shape (groups,)."""
    total_seconds: float
    """The limit over all groups."""
    subtree_limits: tuple[SubtreeLimit, ...] = ()

    def subtract_usage(self, new_card_counts: FloatArray, seconds: FloatArray) -> DailyLimits:
        """Return the limits that remain after each group has used `new_card_counts` and `seconds`."""
        return DailyLimits(
            self.new_card_counts - new_card_counts,
            self.group_seconds - seconds,
            self.total_seconds - seconds.sum(),
            tuple(
                limit._replace(
                    new_card_count=limit.new_card_count - new_card_counts[limit.is_member].sum(),
                    seconds=limit.seconds - seconds[limit.is_member].sum(),
                )
                for limit in self.subtree_limits
            ),
        )

    def compute_available_seconds(self) -> FloatArray:
        """Return the lowest of the time limits that apply to each group, shape (groups,)."""
        seconds = np.minimum(self.group_seconds, self.total_seconds)
        for limit in self.subtree_limits:
            seconds[limit.is_member] = np.minimum(seconds[limit.is_member], limit.seconds)
        return seconds


def compute_daily_limits(allocations: Sequence[Allocation], budget: WeeklyBudget, day: int) -> DailyLimits:
    """Scale the limits in effect at day offset `day` by its weekday weight. All are 0 on a day off."""
    weekday_weight = float(budget.get_weekday_weight(day))
    if not weekday_weight:  # an infinite limit times 0 would be NaN
        return DailyLimits(np.zeros(len(allocations)), np.zeros(len(allocations)), 0.0)
    day_allocations = [allocation.get_for_day(day) for allocation in allocations]
    new_card_limits = np.array([allocation.new_card_limit for allocation in day_allocations], dtype=float)
    group_seconds = np.array([allocation.seconds_per_day for allocation in day_allocations], dtype=float)
    return DailyLimits(
        (new_card_limits * weekday_weight).round(),
        group_seconds * weekday_weight,
        budget.seconds_per_day * weekday_weight,
        tuple(
            limit._replace(
                new_card_count=np.round(limit.new_card_count * weekday_weight),
                seconds=limit.seconds * weekday_weight,
            )
            for limit in budget.subtree_limits
        ),
    )
