"""The steps of planning a day: `load_planning_snapshot`, the pure `build_plan`, and `save_plan`.

This module is slow to import and to run, so it is not on the path to the first card.
"""

from dataclasses import dataclass, replace

import numpy as np

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.planner.allocation import Allocation
from flashmt.planner.due_days import add_exam_reviews, compute_long_term_due_days, compute_timed_exam_due_days
from flashmt.planner.inputs import UNSCHEDULED_DAY, CardArrays
from flashmt.planner.learner_model import LearnerModel
from flashmt.planner.load_balancer import reschedule_after_exam
from flashmt.planner.pricing import compute_allocations, drop_unreachable_prices
from flashmt.planner.solution import PolicySolution
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.goal_groups import GoalGroup, GoalGroups
from flashmt.scheduler.plan import PLAN_CACHE_KEY, GroupPlan, Plan, build_day_planner
from flashmt.scheduler.recall_deficit import RecallDeficit, save_recall_deficit
from flashmt.scheduler.snapshot import PlanningSnapshot, load_snapshot
from flashmt.store.cache import set_cache_entry
from flashmt.store.scheduling import update_due_days

_PRICE_VALIDITY_DAYS = 3  # prices are reused for this long, unless there is an exam
_PRICE_SMOOTHING_DAYS = 10  # the time constant of a price, so that it does not follow weekly noise
_EXACT_HORIZON_DAYS = 30  # in a large collection, cards due later are rescheduled in a rotating sample


@dataclass(frozen=True)
class PlanUpdate:
    """The result of `build_plan`: everything that `save_plan` writes."""

    plan: Plan
    due_day_changes: list[tuple[int, int, int]]
    """The card id, last review day and new due day of each rescheduled card."""
    recall_deficit: RecallDeficit


def load_planning_snapshot(day_state: DayState) -> PlanningSnapshot:
    """Load the input of `build_plan`, with today's part of the rotating sample."""
    return load_snapshot(
        day_state.context, day_state.goal_groups, day_state.posterior, _EXACT_HORIZON_DAYS, rotate_sample=True
    )


def build_plan(snapshot: PlanningSnapshot, previous_plan: Plan | None) -> PlanUpdate:
    """Compute today's plan and the cards' due days, without database access.

    The policy and prices of `previous_plan` are reused where they are still valid.
    """
    groups = snapshot.goal_groups
    today = groups.today
    previous_planner = build_day_planner(groups, snapshot.posterior, previous_plan)
    if previous_plan and _can_reuse_prices(previous_plan, groups):
        plan = previous_plan
    else:
        plan = _build_priced_plan(snapshot, previous_plan, previous_planner.allocations)

    group_plans = {}
    due_day_changes = []
    deficit = snapshot.recall_deficit
    for index, (group, deck_group) in enumerate(zip(groups.members, snapshot.deck_groups, strict=True)):
        cards = deck_group.started_cards
        mean_recall = _compute_mean_recall(previous_planner.learner_model, cards)
        group_plan = plan.group_plans[group.deck_id]
        allocation = replace(group_plan.allocation, evidence=deck_group.evidence)
        group_plans[group.deck_id] = replace(group_plan, allocation=allocation, mean_recall=mean_recall)
        if mean_recall is not None:
            deficit = deficit.accumulate_day(group.deck_id, deck_group, today, mean_recall)
        policy = plan.policy.interpolate_at_prices([allocation.price])
        ideal_days = policy.compute_intervals(cards.points, 0, cards.importance)
        due_days = _compute_due_days(snapshot, index, ideal_days, allocation, previous_plan)
        rows = np.column_stack(
            [snapshot.card_ids_by_group[index], cards.last_review_day + today, due_days + today]
        )
        due_day_changes += rows[due_days != cards.due_day].tolist()
    plan = replace(plan, day=today, review_costs=snapshot.learner_model.cost_model, group_plans=group_plans)
    return PlanUpdate(plan, due_day_changes, deficit)


def save_plan(context: LearnerContext, update: PlanUpdate) -> None:
    """Commit the plan, the due days and the recall deficit together, and invalidate the thread caches."""
    with context.db.transaction():
        update_due_days(context.db, context.learner_id, update.due_day_changes)
        set_cache_entry(context.db, context.learner_id, PLAN_CACHE_KEY, update.plan.to_bytes())
        save_recall_deficit(context, update.recall_deficit)
    context.db.invalidate_cache()


def _can_reuse_prices(plan: Plan, groups: GoalGroups) -> bool:
    is_steady_state = all(
        group_plan.allocation.exam_policy is None and group_plan.mean_recall is not None
        for group_plan in plan.group_plans.values()
    )
    return (
        is_steady_state
        and plan.config_fingerprint == groups.config_fingerprint
        and 0 <= groups.today - plan.pricing_day < _PRICE_VALIDITY_DAYS
    )


def _build_priced_plan(
    snapshot: PlanningSnapshot, previous_plan: Plan | None, warm_starts: list[Allocation]
) -> Plan:
    """Solve for the policy and the allocations. Each `mean_recall` is left as None."""
    groups = snapshot.goal_groups
    learner_model = snapshot.learner_model
    previous_solution = previous_plan.solution if previous_plan else None
    solution = PolicySolution.solve_or_reuse(learner_model, snapshot.deck_groups, previous_solution)
    policy = solution.policy
    if previous_plan and previous_plan.config_fingerprint == groups.config_fingerprint and warm_starts:
        policy = drop_unreachable_prices(learner_model, policy, warm_starts)
    results = compute_allocations(
        learner_model, policy, snapshot.deck_groups, groups.weekly_budget, warm_starts
    )
    group_plans = {}
    for group, result in zip(groups.members, results, strict=True):
        allocation = result.allocation
        if previous_plan and previous_plan.config_fingerprint == groups.config_fingerprint:
            elapsed_days = abs(groups.today - previous_plan.pricing_day)
            price = _smooth_price(allocation.price, previous_plan.group_plans[group.deck_id], elapsed_days)
            allocation = replace(allocation, price=price)
        group_plans[group.deck_id] = GroupPlan(group.goal, allocation, None, result.exam_recall)
    return Plan(
        groups.today, groups.today, groups.config_fingerprint, learner_model.cost_model, solution, group_plans
    )


def _smooth_price(price: float, previous: GroupPlan, elapsed_days: int) -> float:
    """Return the weighted geometric mean of `price` and the price of `elapsed_days` ago."""
    is_comparable = previous.mean_recall and not previous.allocation.has_timed_exam
    previous_weight = np.exp(-elapsed_days / _PRICE_SMOOTHING_DAYS) if is_comparable else 0
    return float(price * (previous.allocation.price / price) ** previous_weight)


def _compute_mean_recall(learner_model: LearnerModel, cards: CardArrays) -> float | None:
    """Return the weighted mean recall of `cards` this morning, or None if there are none."""
    recalls = learner_model.predict_recall(cards.points, np.maximum(-cards.last_review_day, 1) - 0.5)
    return float(np.average(recalls, weights=cards.weight * cards.importance)) if len(cards) else None


def _compute_due_days(
    snapshot: PlanningSnapshot,
    group_index: int,
    ideal_days: FloatArray,
    allocation: Allocation,
    previous_plan: Plan | None,
) -> IntArray:
    """Return the due day offsets of one group's cards, given their optimal long-term intervals."""
    groups = snapshot.goal_groups
    budget = groups.weekly_budget
    deck_group = snapshot.deck_groups[group_index]
    cards = deck_group.started_cards
    mean_daily_reviews = snapshot.mean_daily_reviews[group_index]
    if allocation.has_timed_exam:
        return compute_timed_exam_due_days(snapshot.learner_model, deck_group, ideal_days, budget, allocation)
    if _has_exam_due_days(groups.members[group_index], cards, previous_plan, groups.today):
        return reschedule_after_exam(cards, ideal_days, budget, 0, mean_daily_reviews)
    bounded_days = allocation.evidence.limit_postponement(ideal_days, cards.due_day - cards.last_review_day)
    due_days = compute_long_term_due_days(
        cards,
        np.where(cards.due_day == UNSCHEDULED_DAY, ideal_days, bounded_days),
        budget,
        mean_daily_reviews,
        review_count=snapshot.learner_model.review_count,
        has_previous_plan=previous_plan is not None,
    )
    return add_exam_reviews(cards, due_days, allocation.exam_policy) if allocation.exam_policy else due_days


def _has_exam_due_days(group: GoalGroup, cards: CardArrays, previous_plan: Plan | None, today: int) -> bool:
    """Return whether the due days of a group that has no timed exam were assigned for one."""
    if previous_plan and group.deck_id in previous_plan.group_plans:
        return previous_plan.group_plans[group.deck_id].allocation.has_timed_exam
    # A fit discards the previous plan, but the goal still has the exam date.
    if group.goal.exam is None:
        return False
    exam_day_offset = group.goal.exam.toordinal() - today
    return exam_day_offset <= 0 and bool((cards.due_day <= exam_day_offset).any())
