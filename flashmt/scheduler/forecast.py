"""The simulated workload under the stored plan, and each deck's share of the time budget."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flashmt.planner.inputs import DeckGroup
from flashmt.planner.load_balancer import reschedule_due_days
from flashmt.planner.policy import ReviewPolicy
from flashmt.planner.simulator import DayObserver, GroupUsage, SimulationResult, simulate_workload
from flashmt.scheduler.daily_usage import DailyUsage
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.snapshot import PlanningSnapshot, load_snapshot

_DAYS_PER_WEEK = 7
_MAX_LISTED_DECK_COUNT = 4
_MAX_EXACT_HORIZON_DAYS = 90  # in a large collection, a sample represents the cards that are due later


class DeckBudgetShare(NamedTuple):
    """The daily means of one goal group over the next 7 days."""

    deck: str
    """The name of the deck that the goal is set on."""
    minutes: float
    new_per_day: float


@dataclass(frozen=True)
class BudgetSharing:
    """The division of the next 7 days' study time among the goal groups."""

    shares: list[DeckBudgetShare]
    warning: str
    """Names the decks that get no time, or no time for new cards. Empty if there are none."""


def forecast_workload(
    day_state: DayState, day_count: int, on_day_start: DayObserver | None = None
) -> SimulationResult:
    """Simulate `day_count` days of study, starting with the rest of today."""
    return _simulate_plan(day_state, _load_forecast_snapshot(day_state, day_count), day_count, on_day_start)


def compute_budget_sharing(day_state: DayState) -> BudgetSharing:
    """Simulate the next 7 days, and return the share of each goal group that has cards."""
    snapshot = _load_forecast_snapshot(day_state, _DAYS_PER_WEEK)
    result = _simulate_plan(day_state, snapshot, _DAYS_PER_WEEK)
    review_counts = result.review_count.mean(axis=1).sum(axis=0)
    new_card_counts = result.new_card_count.mean(axis=1).sum(axis=0)
    seconds = result.seconds.mean(axis=1).sum(axis=0)
    shares = []
    decks_without_time = []
    decks_without_new_cards = []
    for index, deck_group in enumerate(snapshot.deck_groups):
        if not len(deck_group.started_cards) and not len(deck_group.new_cards):
            continue
        deck_id = day_state.goal_groups.members[index].deck_id
        deck_name = day_state.context.deck_configs.by_id[deck_id].deck_name
        daily_minutes = float(seconds[index]) / 60 / _DAYS_PER_WEEK
        shares.append(
            DeckBudgetShare(deck_name, daily_minutes, float(new_card_counts[index]) / _DAYS_PER_WEEK)
        )
        needs_new_cards = len(deck_group.new_cards) > 0 and deck_group.goal.new_per_day != 0
        needs_reviews = (deck_group.started_cards.due_day < _DAYS_PER_WEEK).any()
        if review_counts[index] + new_card_counts[index] < 0.5 and (needs_new_cards or needs_reviews):
            decks_without_time.append(deck_name)
        elif needs_new_cards and new_card_counts[index] < 0.5:
            decks_without_new_cards.append(deck_name)
    return BudgetSharing(shares, _format_warning(decks_without_time, decks_without_new_cards))


def _format_warning(decks_without_time: list[str], decks_without_new_cards: list[str]) -> str:
    clauses = []
    if decks_without_time:
        clauses.append(f"no time for {_format_deck_names(decks_without_time)}")
    if decks_without_new_cards:
        clauses.append(f"no time for new cards in {_format_deck_names(decks_without_new_cards)}")
    return f"In the coming week there is {', and '.join(clauses)}." if clauses else ""


def _format_deck_names(deck_names: list[str]) -> str:
    items = [f"“{name}”" for name in deck_names]
    if len(items) > _MAX_LISTED_DECK_COUNT + 1:
        items = [*items[:_MAX_LISTED_DECK_COUNT], f"{len(items) - _MAX_LISTED_DECK_COUNT} more"]
    *leading_items, last_item = items
    return f"{', '.join(leading_items)} or {last_item}" if leading_items else last_item


def _load_forecast_snapshot(day_state: DayState, day_count: int) -> PlanningSnapshot:
    exact_days = min(day_count, _MAX_EXACT_HORIZON_DAYS)
    return load_snapshot(day_state.context, day_state.goal_groups, day_state.posterior, exact_days)


def _simulate_plan(
    day_state: DayState, snapshot: PlanningSnapshot, day_count: int, on_day_start: DayObserver | None = None
) -> SimulationResult:
    planner = day_state.day_planner
    if not day_state.goal_groups.members or planner.policy is None:
        return SimulationResult(*np.zeros((len(SimulationResult._fields), day_count, 2, 0)))
    allocations = [
        snapshot.extend_exam_policy(allocation, index, day_count)
        for index, allocation in enumerate(planner.allocations)
    ]
    exam_policies = {
        index: allocation.exam_policy
        for index, allocation in enumerate(allocations)
        if allocation.exam_policy
    }
    deck_groups = [
        deck_group if index in exam_policies else _reschedule_sampled_cards(snapshot, planner.policy, index)
        for index, deck_group in enumerate(snapshot.deck_groups)
    ]
    usage = DailyUsage(day_state)
    log_hazard_sd = planner.learner_model.parameters.log_hazard_variance**0.5
    return simulate_workload(
        replace(
            planner,
            learner_model=snapshot.learner_model,
            allocations=allocations,
            exam_policies=exam_policies,
        ),
        log_hazard_sd,
        deck_groups,
        day_state.goal_groups.weekly_budget,
        GroupUsage(usage.new_card_counts, usage.spent_seconds),
        day_count,
        on_day_start,
    )


def _reschedule_sampled_cards(
    snapshot: PlanningSnapshot, policy: ReviewPolicy, group_index: int
) -> DeckGroup:
    """Return the group with its sampled cards on the due days that later plans will assign to them."""
    deck_group = snapshot.deck_groups[group_index]
    cards = deck_group.started_cards
    due_days = reschedule_due_days(
        replace(cards, is_pinned=cards.is_pinned | (cards.weight == 1)),
        policy.compute_intervals(cards.points, group_index, cards.importance),
        snapshot.goal_groups.weekly_budget,
        snapshot.mean_daily_reviews[group_index],
        first_sampled_day=0,
    )
    return replace(deck_group, started_cards=replace(cards, due_day=due_days))
