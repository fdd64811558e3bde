"""Exploration: a bound on how far an interval extrapolates beyond those at which the learner was tested.

A model that overestimates a learner would schedule every card weeks ahead, and so never observe its error.
An interval is therefore at most a small multiple of the tested ones. The reviews at that bound raise it, so
it grows geometrically, and binds only in a deck's first weeks.
"""

from typing import NamedTuple, Self

import numpy as np

from flashmt.memory.arrays import Array, IntArray
from flashmt.rating import Rating

COLD_START_REVIEW_COUNT = 300
"""Until the learner has this many reviews, forecasts are marked as rough and no due day is postponed."""

MAX_EXTRAPOLATION_FACTORS = {
    Rating.AGAIN.value: 1,
    Rating.HARD.value: 2,
    Rating.GOOD.value: 3,
    Rating.EASY.value: 4,
}
"""The largest ratio of an interval to the tested one, by the rating of the answer."""
MAX_EXTRAPOLATION_FACTOR = MAX_EXTRAPOLATION_FACTORS[Rating.GOOD]
"""The factor that applies where the rating is not known."""

# An interval counts as tested after this many reviews at it or at a longer one. Their pass rate then has a
# standard error of at most 0.1.
_MIN_REVIEW_COUNT = 25


class IntervalEvidence(NamedTuple):
    """The longest intervals, in days, at which a deck group has recently been tested."""

    first_interval_days: int = 1
    """Between a card's first day and its first review."""
    interval_days: int = 1
    """Between any two consecutive reviews."""

    @classmethod
    def from_reviews(cls, elapsed_days: IntArray, is_first_interval: Array) -> Self:
        """Summarize reviews, given the days since each one's previous review. Shape (reviews,)."""
        first_interval_days = _find_tested_days(elapsed_days[is_first_interval])
        return cls(first_interval_days, max(_find_tested_days(elapsed_days), first_interval_days))

    @property
    def max_interval_days(self) -> int:
        return MAX_EXTRAPOLATION_FACTOR * self.interval_days

    def limit_postponement(self, ideal_days: Array, planned_days: Array) -> Array:
        """Return `ideal_days`, reduced where it exceeds both `planned_days` and the bound.

        A planned interval within the bound on first intervals may be a first interval, and keeps that bound.
        """
        max_first_days = MAX_EXTRAPOLATION_FACTOR * self.first_interval_days
        may_be_first = planned_days <= MAX_EXTRAPOLATION_FACTORS[Rating.EASY] * self.first_interval_days
        max_days = np.where(may_be_first, max_first_days, self.max_interval_days)
        return np.minimum(ideal_days, np.maximum(max_days, planned_days))


def _find_tested_days(elapsed_days: IntArray) -> int:
    return int(np.sort(elapsed_days)[-_MIN_REVIEW_COUNT:][0]) if len(elapsed_days) else 1
