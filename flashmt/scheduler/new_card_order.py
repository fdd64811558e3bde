"""The order in which a goal group's new cards are started.

Cards with occurrence counts are ordered by their expected gain. The others keep the author's order, unless
their deck has the option `useful_first`, or a placement test shows that they are probably known.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.planner.inputs import NewCardArrays
from flashmt.planner.placement import MIN_DEFERRAL_PROBABILITY
from flashmt.planner.weights import NewCardWeights
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.goal_groups import GoalGroups
from flashmt.scheduler.knowledge import (
    get_placed_mask,
    get_zipf_frequencies,
    list_probed_domains,
    predict_known_probabilities,
)
from flashmt.store.occurrences import NewCardColumns, read_new_card_columns
from flashmt.store.scheduling import NewCardRow


class OrderingRule(IntEnum):
    """What determines the position of a new card."""

    AUTHOR = 0
    OCCURRENCES = 1
    FREQUENCY = 2  # in the language, under `useful_first`
    PROBABLY_KNOWN = 3
    MANUAL_DUE_DAY = 4


@dataclass(frozen=True)
class NewCardOrder:
    """All new, unsuspended cards of a goal group, in the order in which they are started."""

    cards: NewCardColumns
    rules: IntArray
    """The `OrderingRule` of each card."""
    weights: NewCardWeights | None
    """None in a group without occurrence counts."""

    def __getitem__(self, rows: Array) -> Self:
        cards = NewCardColumns._make(column[rows] for column in self.cards)
        return type(self)(cards, self.rules[rows], self.weights[rows] if self.weights else None)

    def build_planner_input(self) -> NewCardArrays:
        """Return the cards as the planner's arrays."""
        return NewCardArrays(self.cards.difficulties, self.cards.note_ids, self.weights)

    def select_available_cards(self, day: int, reviewed_ids: Collection[int]) -> Self:
        """Return the order without `reviewed_ids`, and the cards that are buried on `day` or due after it."""
        cards = self.cards
        is_reviewed = np.isin(cards.card_ids, list(reviewed_ids))
        return self[(cards.buried_days != day) & (cards.due_days <= day) & ~is_reviewed]

    def iter_cards(self) -> Iterator[NewCardRow]:
        """Yield the cards in order."""
        columns = self.cards.card_ids, self.cards.deck_ids, self.cards.note_ids
        return map(NewCardRow, *(map(int, column) for column in columns), strict=True)


def load_reordered_groups(context: LearnerContext, groups: GoalGroups) -> dict[int, NewCardOrder]:
    """Return the order of each group that can differ from the author's, by group index.

    This can store word features, so it must not run in a read-only transaction.
    """
    placed_deck_ids = {deck_id for domain in list_probed_domains(context) for deck_id in domain.deck_ids}
    return {
        index: load_new_card_order(context, groups, index)
        for index, group in enumerate(groups.members)
        if groups.is_weighted(index)
        or any(config.useful_first or config.deck_id in placed_deck_ids for config in group.deck_configs)
    }


def load_new_card_order(context: LearnerContext, groups: GoalGroups, group_index: int) -> NewCardOrder:
    """Load and order the new cards of one group."""
    group = groups.members[group_index]
    cards = read_new_card_columns(context.db, context.learner_id, group.scope)
    card_count = len(cards.card_ids)
    is_time_limited = groups.goal_specs[group_index].are_new_cards_time_limited
    card_weights = groups.card_weights if groups.is_weighted(group_index) else None

    rules = np.full(card_count, OrderingRule.AUTHOR.value)
    zipf_frequencies = np.full(card_count, np.nan)
    is_useful_first = np.isin(
        cards.deck_ids, [config.deck_id for config in group.deck_configs if config.useful_first]
    )
    if is_useful_first.any():
        zipf_frequencies[is_useful_first] = get_zipf_frequencies(context, cards.card_ids[is_useful_first])
        rules[~np.isnan(zipf_frequencies)] = OrderingRule.FREQUENCY
    if card_weights:
        rules[~np.isnan(card_weights.get_occurrence_counts(cards.note_ids))] = OrderingRule.OCCURRENCES

    is_placed = get_placed_mask(context, cards.card_ids)
    is_predicted = is_placed | (rules != OrderingRule.AUTHOR) | bool(card_weights)
    known_probability = np.zeros(card_count)
    known_probability[is_predicted] = predict_known_probabilities(context, cards.card_ids[is_predicted])
    is_deferred = is_placed & (rules == OrderingRule.AUTHOR) & (known_probability >= MIN_DEFERRAL_PROBABILITY)
    rules[is_deferred] = OrderingRule.PROBABLY_KNOWN

    # The cards of `useful_first` decks are sorted among the positions that they hold.
    order = np.arange(card_count)
    rows = np.flatnonzero(rules == OrderingRule.FREQUENCY)
    usefulness = NewCardWeights(10 ** zipf_frequencies[rows], known_probability[rows])
    order[rows] = _sort_stably(rows, -usefulness.compute_scores(is_time_limited=is_time_limited))
    order = _sort_stably(order, (is_deferred * known_probability)[order])
    weights = None
    if card_weights:
        importance = card_weights.compute_note_importance(cards.deck_ids, cards.note_ids)
        weights = NewCardWeights(importance, known_probability)
        order = _sort_stably(order, -_compute_merge_scores(weights, rules, is_time_limited)[order])
    rules[cards.due_days > 0] = OrderingRule.MANUAL_DUE_DAY
    order = _sort_stably(order, cards.due_days[order] == 0)
    return NewCardOrder(cards, rules, weights)[order]


def _compute_merge_scores(weights: NewCardWeights, rules: IntArray, is_time_limited: bool) -> FloatArray:
    """Return the sort key of a weighted group. Cards without a count tie, and so keep their order."""
    scores = weights.compute_scores(is_time_limited=is_time_limited)
    is_deferred = rules == OrderingRule.PROBABLY_KNOWN
    is_tied = ~is_deferred & (rules != OrderingRule.OCCURRENCES)
    if is_tied.any():
        scores[is_tied] = tied_score = scores[is_tied].mean()
        scores[is_deferred] = np.minimum(scores[is_deferred], tied_score)
    return scores


def _sort_stably(rows: IntArray, keys: Array) -> IntArray:
    return np.asarray(rows[np.argsort(keys, kind="stable")])
