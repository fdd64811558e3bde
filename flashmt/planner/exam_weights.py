"""Weights in an exam: the importance levels at which it is solved, and its new cards in batches."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.planner.grid import StateGrid, interpolate_rows
from flashmt.planner.inputs import DeckGroup
from flashmt.planner.learner_model import RATINGS, LearnerModel, ReviewCostModel
from flashmt.planner.weights import MAX_IMPORTANCE
from flashmt.rating import Rating

_MIN_IMPORTANCE_LEVEL = 1 / MAX_IMPORTANCE
_MAX_LEVEL_RATIO = 4.0
_MAX_BATCH_COUNT = 40
_NEXT_NEW_CARD_COUNT = 500  # the new cards that count toward the mean difficulty


@dataclass(frozen=True)
class NewCardBatches:
    """Consecutive runs of a group's new cards. A group without weights has one.

    Arrays have shape (batches,), and hold the mean for one card, unless stated otherwise.
    """

    card_counts: FloatArray
    """The size of each batch."""
    scores: FloatArray
    """See `NewCardWeights.compute_scores`."""
    unstarted_cost: FloatArray
    """The importance forgotten at the exam if the card is never started."""
    seconds: FloatArray
    """The study time on the first day."""
    level_probabilities: FloatArray
    """The probability of needing reviews at each importance level, shape (batches, levels)."""
    level_cost_factors: FloatArray
    """`level_probabilities`, scaled up for an importance above the highest level."""
    rating_probabilities: FloatArray
    """The first rating of a card that needs reviews, shape (4,)."""

    @classmethod
    def from_group(cls, learner_model: LearnerModel, group: DeckGroup, levels: FloatArray) -> Self:
        """Summarize the new cards of `group`, for an exam that is solved at the importance `levels`."""
        cost_model = learner_model.cost_model
        weights = group.new_cards.weights
        card_count = len(group.new_cards)
        if weights is None or not card_count:
            return cls._build_single_batch(cost_model, group, levels)
        # The first cards differ most in value, so their batches are the smallest.
        bounds = np.unique(np.geomspace(1, card_count + 1, _MAX_BATCH_COUNT + 1).round().astype(int)) - 1
        card_counts = np.diff(bounds).astype(float)

        def compute_means(values: FloatArray) -> FloatArray:
            return np.asarray(np.add.reduceat(values, bounds[:-1]) / card_counts)

        unknown_probability = compute_means(1 - weights.known_probability)
        unstarted_cost = compute_means(weights.unknown_importance)
        importance = unstarted_cost / np.maximum(unknown_probability, 1e-9)
        # A word that turns out to be known needs no reviews.
        level_probabilities = unknown_probability[:, None] * compute_level_shares(importance, levels)
        return cls(
            card_counts=card_counts,
            scores=np.minimum.accumulate(compute_means(weights.compute_scores())),
            unstarted_cost=unstarted_cost,
            seconds=compute_means(weights.compute_expected_seconds(cost_model)),
            level_probabilities=level_probabilities,
            level_cost_factors=level_probabilities * np.maximum(importance / levels[-1], 1)[:, None],
            rating_probabilities=1.0 * (RATINGS == Rating.AGAIN),
        )

    @classmethod
    def _build_single_batch(cls, cost_model: ReviewCostModel, group: DeckGroup, levels: FloatArray) -> Self:
        # A word that is already known is recalled at the exam whether or not it is started.
        unknown_probability = 1 - group.known_word_fraction
        level_shares = unknown_probability * compute_level_shares(np.ones(1), levels)
        rating_probabilities = np.array(cost_model.first_rating_probabilities)
        rating_probabilities[-1] = max(rating_probabilities[-1] - group.known_word_fraction, 0)
        return cls(
            card_counts=np.array([float(len(group.new_cards))]),
            scores=np.ones(1),
            unstarted_cost=np.array([unknown_probability]),
            seconds=np.array([cost_model.mean_new_card_seconds]),
            level_probabilities=level_shares,
            level_cost_factors=level_shares,
            rating_probabilities=rating_probabilities / rating_probabilities.sum(),
        )

    def split_arrivals(self, cumulative_counts: FloatArray) -> FloatArray:
        """Return each batch's arrivals, shape (days, batches), given the totals before each day and after."""
        offsets = self.card_counts.cumsum() - self.card_counts
        return np.diff(np.clip(cumulative_counts[:, None] - offsets, 0, self.card_counts), axis=0)


def build_pricing_grid(grid: StateGrid, group: DeckGroup) -> StateGrid:
    """Return the grid on which the prices and the forecast of the group's exam are solved.

    With weights, the importance levels replace the difficulty axis, which keeps the problem small.
    """
    grid = grid.build_coarse_grid()
    difficulties = np.append(
        group.started_cards.points[-1], group.new_cards.difficulty[:_NEXT_NEW_CARD_COUNT]
    )
    if group.total_importance is None or not len(difficulties):
        return grid
    low, high = (np.append(bounds[:-1], difficulties.mean()) for bounds in (grid.low, grid.high))
    return StateGrid(low, high, np.append(grid.shape[:-1], 1))


def select_importance_levels(group: DeckGroup) -> FloatArray:
    """Return ascending, geometrically spaced levels that span the importance of the group's cards."""
    weights = group.new_cards.weights
    new_importance = np.ones(min(len(group.new_cards), 1)) if weights is None else weights.importance
    importance = np.append(group.started_cards.importance, new_importance)
    if not len(importance):
        return np.ones(1)
    low, high = np.clip([importance.min(), importance.max()], _MIN_IMPORTANCE_LEVEL, MAX_IMPORTANCE)
    return np.geomspace(low, high, 1 + int(np.ceil(np.log(high / low) / np.log(_MAX_LEVEL_RATIO) - 1e-9)))


def compute_level_shares(importance: FloatArray, levels: FloatArray) -> FloatArray:
    """Return the linear interpolation weights of each `importance` on `levels`, shape (cards, levels)."""
    if len(levels) == 1:
        return np.ones((len(importance), 1))
    return interpolate_rows(importance, levels, np.eye(len(levels)))
