"""Conversion of goals to allocations. Cards are coupled only through the price of time, which a goal sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.planner.allocation import DEFAULT_TARGET_RECALL, MAX_EXAM_HORIZON_DAYS, Allocation
from flashmt.planner.inputs import DeckGroup, WeeklyBudget
from flashmt.planner.learner_model import LearnerModel
from flashmt.planner.policy import ReviewPolicy
from flashmt.planner.tradeoff import PROJECTION_WINDOW_DAYS, TradeoffCurve, WorkloadProjection
lazy from flashmt.planner.exam_pricing import compute_exam_allocation

# A time budget is spent on new cards only while the started cards keep this recall.
_MIN_RECALL_FOR_NEW_CARDS = 0.9
# In card-days of memory per review. Without an explicit recall goal, the price is clipped to this range.
# That prevents daily reviews if the default recall is unreachable, and intervals of years if it is exceeded.
_MIN_REVIEW_PRICE = 0.7
_DEFAULT_REVIEW_PRICE = 2.0
_MAX_REVIEW_PRICE = 8.0
# The largest correction of a recall goal for a past deficit or surplus, as a fraction of `1 - recall`.
_MAX_DEFICIT_CORRECTION_FRACTION = 0.2
# A deficit against a recall floor is made up within this period, and any other within the projection window.
_RECALL_FLOOR_CORRECTION_DAYS = 40
_MAX_PRICE_DECREASE_FACTOR = 2.3  # between two consecutive plans of the same goals
# A projection may exceed its budget by this factor: a day's last card can overrun, and a backlog can carry.
_BUDGET_TOLERANCE_FACTOR = 1.02
# Time is scarce if new cards are left, and the projection uses more than this fraction of a goal's minutes.
_MIN_SCARCE_TIME_FRACTION = 0.95


@dataclass(frozen=True)
class PricingResult:
    """A group's allocation and its projected outcome."""

    allocation: Allocation
    available_seconds: float
    """The time available on a day of weekday weight 1, under the group's goal and the shared budget."""
    tradeoff_curve: TradeoffCurve
    projection: WorkloadProjection
    exam_recall: float | None = None

    def interpolate_at_price(self, values: FloatArray) -> float:
        """Interpolate `values`, given for each of `tradeoff_curve.prices`, at the allocation's price."""
        return float(np.interp(np.log(self.allocation.price), np.log(self.tradeoff_curve.prices), values))


def compute_allocations(
    learner_model: LearnerModel,
    policy: ReviewPolicy,
    groups: list[DeckGroup],
    budget: WeeklyBudget,
    previous_allocations: Sequence[Allocation | None],
) -> list[PricingResult]:
    """Return the result that meets each group's goal as far as `budget` allows.

    Exams take their time first, in order of date, and the other groups share the remainder.
    `previous_allocations` has an element for each group, and provides the warm start of an exam.
    """
    curves = TradeoffCurve.build_for_groups(learner_model, policy, groups)
    exam_days_by_index = {
        index: group.goal.days_until_exam
        for index, group in enumerate(groups)
        if group.goal.days_until_exam and group.goal.days_until_exam <= MAX_EXAM_HORIZON_DAYS
    }
    # An exam's time budget enters its long-term price only once the exam is over.
    long_term_groups = [
        replace(group, goal=replace(group.goal, seconds_per_day=None).build_post_exam_goal())
        if index in exam_days_by_index
        else group
        for index, group in enumerate(groups)
    ]
    results = [
        _price_long_term_goal(learner_model, group, curve, budget)
        for group, curve in zip(long_term_groups, curves, strict=True)
    ]

    for index in sorted(exam_days_by_index, key=exam_days_by_index.__getitem__):
        long_term_price = results[index].allocation.price
        allocation, exam_recall = compute_exam_allocation(
            learner_model, policy.grid, groups[index], budget, long_term_price, previous_allocations[index]
        )
        result = replace(results[index], allocation=allocation, exam_recall=exam_recall)
        seconds = allocation.exam_seconds_per_day
        if not allocation.has_timed_exam:
            # The long-term schedule continues, and can take more time than the exam alone would.
            mean_weekday_weight = float(budget.weekday_weights.mean())
            projection = curves[index].project_workload(allocation.new_card_limit * mean_weekday_weight)
            long_term_seconds = result.interpolate_at_price(projection.seconds_per_day) / mean_weekday_weight
            seconds = min(max(seconds, long_term_seconds), result.available_seconds)
        results[index] = replace(result, available_seconds=seconds)
        budget = replace(budget, seconds_per_day=max(budget.seconds_per_day - seconds, 0))

    long_term_indices = [index for index in range(len(groups)) if index not in exam_days_by_index]
    if np.isfinite(budget.seconds_per_day) and long_term_indices:
        shared_results = _apply_shared_budget([results[index] for index in long_term_indices], budget)
        for index, result in zip(long_term_indices, shared_results, strict=True):
            results[index] = result
    return results


def drop_unreachable_prices(
    learner_model: LearnerModel, policy: ReviewPolicy, previous_allocations: Sequence[Allocation]
) -> ReviewPolicy:
    """Return `policy` without the prices far below those of the previous plan for the same goals.

    Low prices mean many reviews, so they take most of the time of a projection. Moderate ones are always
    kept: recall is nearly constant over the high prices, so a goal would appear out of reach without them.
    """
    default_price = _DEFAULT_REVIEW_PRICE / learner_model.cost_model.mean_review_seconds
    min_price = min(default_price, *(allocation.price for allocation in previous_allocations))
    return policy.drop_prices_below(min_price / _MAX_PRICE_DECREASE_FACTOR)


def _price_long_term_goal(
    learner_model: LearnerModel, group: DeckGroup, curve: TradeoffCurve, budget: WeeklyBudget
) -> PricingResult:
    """Price the group's goal as if it had all of `budget`."""
    goal = group.goal
    allocation = Allocation.from_goal(goal, price=0.0)
    mean_weekday_weight = float(budget.weekday_weights.mean())
    available_seconds = min(allocation.seconds_per_day, budget.seconds_per_day)
    projection = curve.project_workload(
        allocation.new_card_limit * mean_weekday_weight, available_seconds * mean_weekday_weight
    )
    max_seconds = _BUDGET_TOLERANCE_FACTOR * available_seconds * mean_weekday_weight
    is_affordable = np.append(projection.seconds_per_day[:-1] <= max_seconds, True)
    min_price, default_price, max_price = (
        np.array([_MIN_REVIEW_PRICE, _DEFAULT_REVIEW_PRICE, _MAX_REVIEW_PRICE])
        / learner_model.cost_model.mean_review_seconds
    )
    if goal.seconds_per_day is not None and goal.recall is None:
        has_min_recall = (curve.prices <= max_price) & (projection.recall >= _MIN_RECALL_FOR_NEW_CARDS)
        is_allowed = is_affordable & (has_min_recall | (curve.prices <= default_price))
        remembered_counts = np.where(is_allowed, projection.recall * projection.started_importance, 0)
        price = float(curve.prices[remembered_counts.argmax()])
    else:
        target_recall = goal.recall or DEFAULT_TARGET_RECALL
        price = _find_price_for_recall(curve, projection, target_recall, group)
        if not goal.recall:
            price = float(np.clip(price, min_price, max_price))
    price = max(price, float(curve.prices[is_affordable.argmax()]))
    projected_seconds = np.interp(np.log(price), np.log(curve.prices), projection.seconds_per_day)
    is_time_scarce = projected_seconds > _MIN_SCARCE_TIME_FRACTION * mean_weekday_weight * (
        goal.seconds_per_day or np.inf
    )
    allocation = replace(
        allocation, price=price, is_time_scarce=bool(is_time_scarce and len(group.new_cards))
    )
    return PricingResult(allocation, available_seconds, curve, projection)


def _find_price_for_recall(
    curve: TradeoffCurve, projection: WorkloadProjection, target_recall: float, group: DeckGroup
) -> float:
    """Return the highest price that meets `target_recall`, corrected for the deficit of `group`."""
    max_correction = _MAX_DEFICIT_CORRECTION_FRACTION * (1 - target_recall)
    window_days = _RECALL_FLOOR_CORRECTION_DAYS if group.goal.is_recall_floor else PROJECTION_WINDOW_DAYS
    window_card_days = window_days * np.maximum(projection.started_card_count, 1)
    targets = target_recall + np.clip(
        group.deficit_card_days / window_card_days, -max_correction, max_correction
    )
    # Cap an unreachable target below the maximum recall, where the marginal cost is unbounded.
    targets = np.minimum(targets, 1 - 1.1 * (1 - projection.recall.max()))
    # Recall falls with the price except for sampling noise, and interpolation needs a monotonic sequence.
    monotonic_recall = np.maximum.accumulate(projection.recall[::-1])[::-1]
    recall_gaps = np.maximum.accumulate(targets - monotonic_recall)
    return float(np.exp(np.interp(0, recall_gaps, np.log(curve.prices))))


def _apply_shared_budget(results: list[PricingResult], budget: WeeklyBudget) -> list[PricingResult]:
    """Raise prices until all groups' reviews fit `budget`, and divide the remainder for new cards."""
    prices = results[0].tradeoff_curve.prices
    mean_weekday_weight = float(budget.weekday_weights.mean())
    total_seconds = budget.seconds_per_day * mean_weekday_weight
    review_seconds = np.array([_compute_review_seconds_by_min_price(result) for result in results])
    min_price_index = np.append(review_seconds.sum(axis=0)[:-1] <= total_seconds, True).argmax()
    results = [_apply_min_price(result, float(prices[min_price_index])) for result in results]

    reserved_seconds = review_seconds[:, min_price_index]
    reserved_seconds = reserved_seconds * min(total_seconds / max(reserved_seconds.sum(), 1e-9), 1)
    projected_seconds = [result.interpolate_at_price(result.projection.seconds_per_day) for result in results]
    requested_seconds = np.maximum(projected_seconds - reserved_seconds, 0)
    spare_seconds = total_seconds - reserved_seconds.sum()
    equal_share = spare_seconds / max(np.count_nonzero(requested_seconds), 1)

    shared_results = []
    for result, reserved, requested in zip(results, reserved_seconds, requested_seconds, strict=True):
        # A group gets an equal share of the spare time, or all that the other groups do not request.
        extra_seconds = max(equal_share, spare_seconds - (requested_seconds.sum() - requested))
        seconds = min(result.allocation.seconds_per_day * mean_weekday_weight, reserved + extra_seconds)
        new_card_limit = result.allocation.new_card_limit * mean_weekday_weight
        projection = result.tradeoff_curve.project_workload(new_card_limit, seconds)
        shared_results.append(
            replace(result, available_seconds=seconds / mean_weekday_weight, projection=projection)
        )
    return shared_results


def _compute_review_seconds_by_min_price(result: PricingResult) -> FloatArray:
    """Return the mean daily review time if each price of the curve is a lower bound on the group's price."""
    seconds_by_price = result.tradeoff_curve.review_seconds.mean(axis=1)
    return np.asarray(np.minimum(seconds_by_price, result.interpolate_at_price(seconds_by_price)))


def _apply_min_price(result: PricingResult, min_price: float) -> PricingResult:
    price = max(result.allocation.price, min_price)
    return replace(result, allocation=replace(result.allocation, price=price))
