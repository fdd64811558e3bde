"""Card importance from occurrence counts, and the value of starting a new card.

A card's importance multiplies the cost of forgetting it. It is 1 for an average card of its deck group, and
for every card of a group without counts. At price λ, a card of importance w has the policy of price λ / w.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray
from flashmt.planner.learner_model import ReviewCostModel
from flashmt.rating import Rating

MAX_IMPORTANCE = 16.0
"""The upper bound for a started card, so that a few very frequent words do not take all the time."""
KNOWN_WORD_IMPORTANCE_FACTOR = 0.1
"""The factor for a word that the learner knew at first sight and has not failed since.

Study did not teach it, and the occurrences that weight it also maintain it.
"""
MAX_KNOWN_WORD_SECONDS = 4.0
"""A first answer shows that the word was known if it is Easy, or Good within this time."""

# Positive, so that a price divided by an importance is finite.
_MIN_IMPORTANCE = 1e-3
# Counts above this multiple of the median count do not raise the scale any further.
_MAX_COUNT_TO_MEDIAN_RATIO = 100
# The study time of a new word that is already known, relative to all the time that an unknown one takes.
_KNOWN_WORD_RELATIVE_SECONDS = 0.05


@dataclass(frozen=True)
class NewCardWeights:
    """What is known about the value of new cards, as arrays of shape (cards,)."""

    importance: FloatArray
    """Not clipped, unlike that of a started card."""
    known_probability: FloatArray
    """The probability of a pass at first sight."""

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.importance[rows], self.known_probability[rows])

    @property
    def unknown_importance(self) -> FloatArray:
        """The expected importance that starting each card can gain."""
        return self.importance * (1 - self.known_probability)

    @property
    def expected_started_importance(self) -> FloatArray:
        """The expected importance of each card once it is started."""
        known_importance = self.compute_started_importance(Rating.EASY)
        unknown_importance = self.compute_started_importance(Rating.AGAIN)
        return unknown_importance + self.known_probability * (known_importance - unknown_importance)

    def compute_started_importance(self, ratings: Array) -> FloatArray:
        """Return the importance of each card after a first answer with its element of `ratings`.

        Forecasts take every pass for a known word, because that is what `known_probability` predicts.
        """
        return compute_started_importance(self.importance, ratings > Rating.AGAIN)

    def compute_scores(self, *, is_time_limited: bool = True) -> FloatArray:
        """Return each card's expected gain per unit of the scarce resource, by which new cards are ordered.

        The resource is time if `is_time_limited`, and a known word takes little of it. Otherwise it is the
        daily number of new cards, of which every card takes one.
        """
        if not is_time_limited:
            return self.unknown_importance
        return self.unknown_importance / (1 - self.known_probability * (1 - _KNOWN_WORD_RELATIVE_SECONDS))

    def compute_rating_probabilities(self, cost_model: ReviewCostModel) -> FloatArray:
        """Return the probability of each first rating, shape (4, cards)."""
        pass_probabilities = np.array(cost_model.first_rating_probabilities)
        pass_probabilities[Rating.AGAIN - 1] = 0
        probabilities = np.outer(pass_probabilities / pass_probabilities.sum(), self.known_probability)
        probabilities[Rating.AGAIN - 1] = 1 - self.known_probability
        return probabilities

    def compute_expected_seconds(self, cost_model: ReviewCostModel) -> FloatArray:
        """Return the expected study time of each card on its first day."""
        return cost_model.new_card_seconds_by_rating @ self.compute_rating_probabilities(cost_model)


def compute_occurrence_scale(counts: FloatArray) -> float:
    """Return the count that has importance 1: the winsorized mean of the positive `counts`, or 1."""
    positive_counts = counts[counts > 0]
    if not len(positive_counts):
        return 1.0
    return float(np.minimum(positive_counts, _MAX_COUNT_TO_MEDIAN_RATIO * np.median(positive_counts)).mean())


def compute_started_importance(importance: Array, is_known_word: Array) -> FloatArray:
    """Return the importance of started cards, given the unclipped `importance` of their notes."""
    importance = importance * np.where(is_known_word, KNOWN_WORD_IMPORTANCE_FACTOR, 1)
    return np.asarray(np.minimum(np.maximum(importance, _MIN_IMPORTANCE), MAX_IMPORTANCE))
