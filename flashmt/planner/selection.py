"""Selection of one day's cards: build the candidates, rank them, and cut the ranking at the daily limits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.planner.allocation import Allocation, ExamPolicy, compute_daily_limits
from flashmt.planner.inputs import CardArrays, SubtreeLimit, WeeklyBudget
from flashmt.planner.learner_model import LearnerModel
from flashmt.planner.policy import MIN_PLANNED_RECALL, ReviewPolicy
from flashmt.planner.weights import NewCardWeights

MIN_EARLY_REVIEW_FRACTION = 0.6
"""The fraction of its interval after which a card is preferred to a new card for extra study."""

# In the last days before an exam, cards of the same note may be studied on the same day.
_EXAM_SIBLING_WINDOW_DAYS = 3
# The recall at review time that `estimate_workload` assumes.
_ASSUMED_REVIEW_RECALL = 0.88


class PriorityClass(IntEnum):
    """The primary sort key of candidates. Lower values are selected first."""

    EXAM = 0
    LOW_RECALL = 1
    DUE = 2
    NEW = 3
    EXTRA = 4  # selected only when the learner requests extra study


@dataclass(frozen=True)
class Candidates:
    """Cards that could be studied, as arrays of shape (candidates,)."""

    card_key: IntArray
    """The caller's identifier for the card."""
    group_index: IntArray
    is_new: Array
    priority_class: IntArray
    priority_score: FloatArray
    """The sort key within a priority class. Higher values are selected first."""
    expected_seconds: FloatArray

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def merge_and_rank(self, other: Self) -> Self:
        """Return these candidates and `other`, in order of decreasing priority."""
        names = [column.name for column in fields(self)]
        merged = type(self)(*(np.append(getattr(self, name), getattr(other, name)) for name in names))
        return merged[np.lexsort((-merged.priority_score, merged.priority_class))]

    def select_within_limits(
        self,
        new_card_limits: FloatArray,
        group_seconds: FloatArray,
        total_seconds: FloatArray,
        budget_index_by_group: IntArray,
        is_eligible: Array = True,
        subtree_limits: Iterable[SubtreeLimit] = (),
    ) -> Array:
        """Return a mask of the candidates, which must be ranked, that start before a limit is reached.

        Args:
            new_card_limits: The maximum number of new cards, shape (groups,).
            group_seconds: The time limit of each group, shape (groups,).
            total_seconds: Time limits that groups share, shape (budgets,). A simulation has one per run.
            budget_index_by_group: Each group's index in `total_seconds`.
            is_eligible: A mask of the candidates to consider.
            subtree_limits: Limits that apply once for each element of `total_seconds`.
        """
        is_selected = is_eligible & (self.priority_class < PriorityClass.EXTRA.value)
        is_selected &= ~self.is_new | _starts_within_limit(
            self.group_index, is_selected & self.is_new, new_card_limits
        )
        is_selected &= _starts_within_limit(
            self.group_index, is_selected * self.expected_seconds, group_seconds
        )
        budget_index = budget_index_by_group[self.group_index]
        for limit in subtree_limits:
            group_index = self.group_index % len(limit.is_member)  # a simulation repeats the groups
            is_member = limit.is_member[group_index]
            is_selected &= ~(self.is_new & limit.is_new_card_limited[group_index]) | _starts_within_limit(
                budget_index,
                is_selected & is_member & self.is_new,
                np.full(len(total_seconds), limit.new_card_count),
            )
            is_selected &= ~is_member | _starts_within_limit(
                budget_index,
                (is_selected & is_member) * self.expected_seconds,
                np.full(len(total_seconds), limit.seconds),
            )
        return is_selected & _starts_within_limit(
            budget_index, is_selected * self.expected_seconds, total_seconds
        )


@dataclass(frozen=True)
class DayPlanner:
    """The rules that build and prioritize the candidates of the day at `day_offset`."""

    learner_model: LearnerModel
    policy: ReviewPolicy | None
    """Has a row for each allocation. If it is None, the cards with the lowest recall come first."""
    allocations: list[Allocation]
    exam_policies: dict[int, ExamPolicy]
    """The policies of upcoming exams, by group index."""
    day_offset: int = 0

    def compute_eligibility_mask(self, cards: CardArrays) -> Array:
        """Return which cards are due, or can be made due by that day's plan for a timed exam."""
        day = self.day_offset
        has_timed_exam = np.array([allocation.has_timed_exam for allocation in self.allocations], bool)
        can_review_early = ~cards.is_pinned & has_timed_exam[cards.group_index]
        return (cards.last_review_day < day) & ((cards.due_day <= day) | can_review_early)

    def build_review_candidates(self, cards: CardArrays, card_keys: IntArray) -> Candidates:
        """Build an unranked candidate for each of `cards`. Ineligible cards get the class `EXTRA`."""
        elapsed_days = self.day_offset - cards.last_review_day
        recall = self.learner_model.predict_recall(cards.points, elapsed_days)
        has_exam = np.isin(cards.group_index, [*self.exam_policies])

        # A card of low importance is planned to reach a low recall, which is no reason to prefer it.
        has_low_recall = (recall < MIN_PLANNED_RECALL) & (cards.importance >= 1)
        priority_class = np.where(has_low_recall, PriorityClass.LOW_RECALL, PriorityClass.DUE)
        priority_class[has_exam] = PriorityClass.EXAM
        priority_class[~self.compute_eligibility_mask(cards)] = PriorityClass.EXTRA

        if self.policy:
            scores = self.policy.compute_log_overdue_ratio(
                cards.points, cards.group_index, elapsed_days, cards.importance
            )
        else:
            scores = (1 - recall) * cards.importance
        for group_index, exam_policy in self.exam_policies.items():
            rows = cards.group_index == group_index
            scores[rows] = exam_policy.compute_review_priority(
                cards.points[:, rows], elapsed_days[rows], self.day_offset, cards.importance[rows]
            )
        # A pinned due day overrides the exam policy.
        scores[has_exam & cards.is_pinned & (cards.due_day == self.day_offset)] = np.inf
        return Candidates(
            card_key=card_keys,
            group_index=cards.group_index,
            is_new=np.zeros(len(cards), bool),
            priority_class=priority_class,
            priority_score=scores,
            expected_seconds=self.learner_model.cost_model.compute_expected_seconds(recall),
        )

    def build_new_card_candidates(
        self,
        group_indices: IntArray,
        card_keys: IntArray,
        positions: IntArray,
        weights_by_group: Mapping[int, NewCardWeights | None] = frozendict(),
    ) -> Candidates:
        """Build an unranked candidate for each new card.

        Each group's cards must be in order, with `positions` counting them. Ranking by position
        interleaves the groups round-robin. `weights_by_group` covers the cards of each weighted group.
        """
        card_count = len(group_indices)
        priority_class = np.full(card_count, PriorityClass.NEW)
        scores = -positions.astype(float)
        cost_model = self.learner_model.cost_model
        expected_seconds = np.full(card_count, cost_model.mean_new_card_seconds)
        value_scores = np.ones(card_count)
        for group_index, weights in weights_by_group.items():
            if weights is not None:
                rows = group_indices == group_index
                expected_seconds[rows] = weights.compute_expected_seconds(cost_model)
                value_scores[rows] = weights.compute_scores()
        for group_index, exam_policy in self.exam_policies.items():
            rows = group_indices == group_index
            priority_class[rows] = PriorityClass.EXAM
            scores[rows] = exam_policy.compute_new_card_priority(value_scores[rows], self.day_offset)
        return Candidates(
            card_key=card_keys,
            group_index=group_indices,
            is_new=np.ones(card_count, bool),
            priority_class=priority_class,
            priority_score=scores,
            expected_seconds=expected_seconds,
        )

    def filter_siblings(self, candidates: Candidates, note_ids: IntArray, seen_note_ids: Array) -> Candidates:
        """Keep the first of the ranked `candidates` of each note that is not in `seen_note_ids`.

        An exam's candidates are also kept if their score exceeds twice the day's price, or if the exam is
        at most `_EXAM_SIBLING_WINDOW_DAYS` away.
        """
        is_kept = np.zeros(len(note_ids), bool)
        is_kept[np.unique(note_ids, return_index=True)[1]] = True
        is_kept &= ~np.isin(note_ids, seen_note_ids)
        for group_index, exam_policy in self.exam_policies.items():
            is_high_priority = candidates.priority_score > 2 * np.exp(exam_policy.log_prices[self.day_offset])
            is_exam_near = exam_policy.days_until_exam - self.day_offset <= _EXAM_SIBLING_WINDOW_DAYS
            is_kept |= (candidates.group_index == group_index) & (is_high_priority | is_exam_near)
        return candidates[is_kept]

    def estimate_workload(
        self,
        due_counts: FloatArray,
        started_counts: IntArray,
        new_counts: IntArray,
        budget: WeeklyBudget,
        day: int,
    ) -> tuple[float, float]:
        """Estimate the card count and the seconds of day offset `day` from counts of shape (groups,)."""
        if not budget.get_weekday_weight(day) or not self.allocations:
            return 0.0, 0.0
        limits = compute_daily_limits(self.allocations, budget, day)
        cost_model = self.learner_model.cost_model
        seconds_per_review = cost_model.compute_expected_seconds(np.array(_ASSUMED_REVIEW_RECALL))
        seconds_per_new_card = cost_model.mean_new_card_seconds

        review_seconds = np.minimum(due_counts * seconds_per_review, limits.group_seconds)
        intake = np.minimum(new_counts, limits.new_card_counts)
        for limit in limits.subtree_limits:
            excess_count = intake[limit.is_member].sum() - limit.new_card_count
            intake[limit.is_new_card_limited] *= np.clip(
                1 - excess_count / max(intake[limit.is_new_card_limited].sum(), 1), 0, 1
            )
        new_card_seconds = np.minimum(intake * seconds_per_new_card, limits.group_seconds - review_seconds)
        # A timed exam fills its budget with any started cards, whether or not they are due.
        has_exam = [allocation.get_for_day(day).has_timed_exam for allocation in self.allocations]
        exam_seconds = np.minimum(
            limits.group_seconds - new_card_seconds, started_counts * seconds_per_review
        )
        review_seconds = np.where(has_exam, exam_seconds, review_seconds)

        total_review_seconds = min(review_seconds.sum(), limits.total_seconds)
        total_new_card_seconds = min(new_card_seconds.sum(), limits.total_seconds - total_review_seconds)
        card_count = total_review_seconds / seconds_per_review + total_new_card_seconds / seconds_per_new_card
        return float(card_count), float(total_review_seconds + total_new_card_seconds)


def _starts_within_limit(keys: IntArray, amounts: Array, limits: FloatArray) -> Array:
    """Return, for each row, whether the earlier rows with its key sum to less than `limits[key]`."""
    if limits.min(initial=np.inf) == np.inf:
        return True
    if len(limits) == 1:
        return amounts.cumsum() - amounts < limits[keys]
    return _compute_grouped_prefix_sums(keys, amounts) < limits[keys]


def _compute_grouped_prefix_sums(keys: IntArray, amounts: Array) -> FloatArray:
    """Return, for each row, the sum of `amounts` over the earlier rows with the same key."""
    order = np.argsort(keys, kind="stable")
    sorted_sums = np.cumsum(amounts[order], dtype=float) - amounts[order]
    prefix_sums = np.empty(len(keys))
    prefix_sums[order] = sorted_sums - sorted_sums[np.searchsorted(keys[order], keys[order])]
    return prefix_sums
