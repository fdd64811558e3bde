"""All database reads of planning, converted to planner inputs.

In a large collection, only the cards due soon and a sample of the others are read. The cost therefore grows
with the upcoming workload, not with the length of the history.
"""

from dataclasses import dataclass, replace

import numpy as np

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.kalman import LearnerPosterior
from flashmt.planner.allocation import Allocation
from flashmt.planner.cold_start import IntervalEvidence
from flashmt.planner.inputs import CardArrays, DeckGroup, NewCardArrays
from flashmt.planner.learner_model import LearnerModel, ReviewCostModel
from flashmt.rating import Rating
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import Goal
from flashmt.scheduler.goal_groups import CardArraysWithIds, GoalGroups
from flashmt.scheduler.new_card_order import NewCardOrder, load_new_card_order
from flashmt.scheduler.recall_deficit import RecallDeficit, load_recall_deficit
from flashmt.store.scheduling import (
    CardSampleSpec,
    count_new_cards,
    count_started_cards,
    filter_import_scheduled_card_ids,
    list_recent_answers,
    sample_new_cards,
    sample_started_cards,
)
lazy from flashmt.planner.exam import build_exam_policy

MAX_SAMPLED_CARDS_PER_GROUP = 6000
"""The approximate maximum size of one goal group's sample of started cards."""

_MAX_NEW_CARD_COUNT = 20_000
_RECENT_ANSWER_COUNT = 1500
_RECENT_WINDOW_DAYS = 30
_KNOWN_FRACTION_PRIOR_ANSWERS = 8  # the pseudo-count of unknown words
# Plans use the posterior predicted this many days ahead, when the learner's transient offset has decayed.
_TYPICAL_INTERVAL_DAYS = 30


@dataclass(frozen=True)
class PlanningSnapshot:
    """The inputs of planning. The lists and arrays are indexed by goal group."""

    goal_groups: GoalGroups
    posterior: LearnerPosterior
    """Today's posterior."""
    learner_model: LearnerModel
    """The long-term model, with review costs from recent answers."""
    deck_groups: list[DeckGroup]
    card_ids_by_group: list[IntArray]
    """The ids of each group's `started_cards`."""
    mean_daily_reviews: FloatArray
    """The mean over recent study days, or 0 if it is unknown."""
    recall_deficit: RecallDeficit

    def extend_exam_policy(self, allocation: Allocation, group_index: int, day_count: int) -> Allocation:
        """Return `allocation` with coarse exam tables for `day_count` days, if it has an exam.

        A stored plan has fine tables, but only for its first few days.
        """
        if allocation.exam_policy is None:
            return allocation
        exam_policy = build_exam_policy(
            self.learner_model,
            allocation.exam_policy.grid.build_coarse_grid(),
            self.deck_groups[group_index],
            self.goal_groups.weekly_budget,
            allocation.exam_policy.log_prices,
            day_count,
        )
        return replace(allocation, exam_policy=exam_policy)


def load_snapshot(
    context: LearnerContext,
    groups: GoalGroups,
    posterior: LearnerPosterior,
    exact_days: int = 0,
    *,
    rotate_sample: bool = False,
) -> PlanningSnapshot:
    """Read the inputs of planning in one transaction.

    Args:
        context: The learner.
        groups: The goal groups to read.
        posterior: Today's posterior.
        exact_days: Every card that is due within this many days is included, with weight 1.
        rotate_sample: Whether the sample changes each day, so that it eventually covers every card.
    """
    new_card_orders = {
        index: load_new_card_order(context, groups, index)
        for index in range(len(groups.members))
        if groups.is_weighted(index)
    }
    with context.db.transaction(write=False):
        cost_model, mean_daily_reviews, evidence, known_fractions = _load_recent_activity(context, groups)
        cards, card_ids, deck_ids = _load_started_cards(context, groups, exact_days, rotate_sample)
        new_cards_by_group = _load_new_cards(context, groups)
        deficit = load_recall_deficit(context)
    learner_model = build_learner_model(posterior, cost_model, groups.today)
    deck_groups = []
    card_ids_by_group = []
    for index, (group, spec) in enumerate(zip(groups.members, groups.goal_specs, strict=True)):
        is_in_group = cards.group_index == index
        deficit_card_days = deficit.get_deficit_card_days(group.deck_id, spec)
        deck_group = DeckGroup(
            spec,
            cards[is_in_group],
            new_cards_by_group[index],
            deficit_card_days,
            evidence[index],
            known_word_fraction=known_fractions[index],
        )
        if index in new_card_orders:
            deck_group = _add_weights(groups, deck_group, new_card_orders[index], deck_ids[is_in_group])
        deck_groups.append(deck_group)
        card_ids_by_group.append(card_ids[is_in_group])
    return PlanningSnapshot(
        groups, posterior, learner_model, deck_groups, card_ids_by_group, mean_daily_reviews, deficit
    )


def build_learner_model(posterior: LearnerPosterior, cost_model: ReviewCostModel, today: int) -> LearnerModel:
    """Return the long-term model that plans use, from the `posterior` of `today`."""
    parameters = posterior.predict_to_day(today + _TYPICAL_INTERVAL_DAYS).parameters
    return LearnerModel(parameters, cost_model, posterior.answer_count)


def _load_recent_activity(
    context: LearnerContext, groups: GoalGroups
) -> tuple[ReviewCostModel, FloatArray, list[IntervalEvidence], FloatArray]:
    """Return the learner's review costs, and each group's daily reviews, evidence and known fraction."""
    answers = list_recent_answers(context.db, context.learner_id, _RECENT_ANSWER_COUNT)
    deck_ids, days, ratings, durations_ms, first_days, previous_days = (
        np.array(answers, dtype=np.int64).reshape(-1, 6).T
    )
    is_first = previous_days == 0
    is_repeat = previous_days >= days
    # A card that was only shown costs as much as a failed one, because both are repeated that day.
    ratings = np.maximum(ratings, Rating.AGAIN.value)
    cost_model = ReviewCostModel.from_answers(
        ratings, durations_ms / 1000, is_first, is_repeat, days == first_days
    )

    group_indices = np.array([groups.index_by_deck_id.get(deck_id, -1) for deck_id in deck_ids.tolist()], int)
    is_review = ~is_first & ~is_repeat & (days != first_days)
    evidence = [
        IntervalEvidence.from_reviews((days - previous_days)[mask], (previous_days == first_days)[mask])
        for mask in (is_review & (group_indices == index) for index in range(len(groups.members)))
    ]

    first_counts, known_counts = (
        np.bincount(group_indices[mask & (group_indices >= 0)], minlength=len(evidence))
        for mask in (is_first, is_first & (ratings == Rating.EASY))
    )
    known_fractions = known_counts / (first_counts + _KNOWN_FRACTION_PRIOR_ANSWERS)

    # Only complete days count. Today is not over, and the row limit may have truncated the oldest day.
    truncated_day = days.min() if len(answers) == _RECENT_ANSWER_COUNT else 0
    last_excluded_day = max(groups.today - _RECENT_WINDOW_DAYS, truncated_day)
    is_counted = is_review & (last_excluded_day < days) & (days < groups.today)
    study_day_count = max(len(set(days[is_counted].tolist())), 1)
    review_counts = np.bincount(group_indices[is_counted & (group_indices >= 0)], minlength=len(evidence))
    return cost_model, review_counts / study_day_count, evidence, known_fractions


def _load_started_cards(
    context: LearnerContext, groups: GoalGroups, exact_days: int, rotate_sample: bool
) -> CardArraysWithIds:
    """Return the weighted sample of the started cards of all groups, and their ids."""
    today = groups.today
    strides = _compute_sampling_strides(context, groups)
    rows = []
    for stride in set(strides.tolist()):
        # Without the second term, a learner who studies every other day would miss half of the rotations.
        rotation = today + today // stride if rotate_sample else None
        sample = CardSampleSpec(
            stride, rotation, include_due_before=today + exact_days if exact_days else None
        )
        rows += sample_started_cards(
            context.db, context.learner_id, groups.build_scope(strides == stride), sample
        )
    cards, card_ids, deck_ids = groups.build_card_arrays(rows)
    weights = _compute_sample_weights(context, groups, cards, strides, exact_days)

    # Imported due days are kept until the learner sets a goal.
    has_no_goal = np.array([group.goal == Goal() for group in groups.members], bool)[cards.group_index]
    imported_ids = filter_import_scheduled_card_ids(
        context.db, context.learner_id, card_ids[has_no_goal].tolist()
    )
    cards = replace(cards, weight=weights, is_pinned=cards.is_pinned | np.isin(card_ids, imported_ids))
    return CardArraysWithIds(cards, card_ids, deck_ids)


def _add_weights(
    groups: GoalGroups, deck_group: DeckGroup, order: NewCardOrder, deck_ids: IntArray
) -> DeckGroup:
    """Return `deck_group` with the new cards of `order`. `deck_ids` are those of its started cards."""
    assert order.weights
    cards = deck_group.started_cards
    started_importance = groups.card_weights.compute_note_importance(deck_ids, cards.note_id) @ cards.weight
    total_importance = float(started_importance + order.weights.importance.sum())
    return replace(deck_group, new_cards=order.build_planner_input(), total_importance=total_importance)


def _compute_sampling_strides(context: LearnerContext, groups: GoalGroups) -> IntArray:
    """Return each group's inverse sampling rate: a power of four, because each distinct one takes a query."""
    deck_counts = count_started_cards(context.db, context.learner_id, groups.build_scope(), stride=64)
    min_strides = np.maximum(groups.sum_by_group(deck_counts) / MAX_SAMPLED_CARDS_PER_GROUP, 1)
    return np.asarray(4 ** np.ceil(np.log2(min_strides) / 2), np.int64)


def _compute_sample_weights(
    context: LearnerContext, groups: GoalGroups, cards: CardArrays, strides: IntArray, exact_days: int
) -> FloatArray:
    """Return the number of cards that each of `cards` represents."""
    weights = np.where((cards.due_day < exact_days) & (exact_days > 0), 1.0, strides[cards.group_index])
    for index, (group, spec) in enumerate(zip(groups.members, groups.goal_specs, strict=True)):
        if strides[index] > 1 and spec.days_until_exam:
            # An exam forecast is reported as a card count, so the weights must sum to the exact total.
            deck_counts = count_started_cards(context.db, context.learner_id, group.scope)
            is_in_group = cards.group_index == index
            is_sampled = is_in_group & (weights > 1)
            represented_count = groups.sum_by_group(deck_counts)[index] - (is_in_group & ~is_sampled).sum()
            weights[is_sampled] = represented_count / max(is_sampled.sum(), 1)
    return weights


def _load_new_cards(context: LearnerContext, groups: GoalGroups) -> list[NewCardArrays]:
    """Return each unweighted group's new cards. Above `_MAX_NEW_CARD_COUNT`, they come from a sample."""
    scope = groups.build_scope(not groups.is_weighted(index) for index in range(len(groups.members)))
    rows = sample_new_cards(context.db, context.learner_id, scope, _MAX_NEW_CARD_COUNT)
    table = np.array(rows, [("deck_id", "i8"), ("note_id", "i8"), ("difficulty", "f8")])
    group_indices = groups.get_group_indices(table["deck_id"])
    samples = [
        NewCardArrays(table["difficulty"][group_indices == index], table["note_id"][group_indices == index])
        for index in range(len(groups.members))
    ]
    if len(rows) < _MAX_NEW_CARD_COUNT:
        return samples
    counts = groups.sum_by_group(count_new_cards(context.db, context.learner_id, scope))
    return [samples[index].resample_cards(count, seed=index) for index, count in enumerate(counts.tolist())]
