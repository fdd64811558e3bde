"""What one learner's answers say about each of their decks.

A deck's *novelty* is the fraction of its cards that the learner did not pass at first sight, relative to a
typical deck. Material that is learned from scratch is forgotten faster, so novelty predicts difficulty before
any card has been reviewed on a later day.
"""

from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.review_log import ReviewLog

DECK_DIFFICULTY_SCALE = 0.3
"""The prior standard deviation of a deck's mean difficulty around the value that its novelty predicts."""

_TYPICAL_UNKNOWN_FRACTION = 0.25
_NOVELTY_PSEUDOCOUNT = 5
_WEIGHT_WINDOW_ROWS = 200  # the approximate window of the moving average


def compute_novelty(first_sight_count: FloatArray, unknown_count: FloatArray) -> FloatArray:
    """Compute the novelty of decks in which `unknown_count` of `first_sight_count` cards were not passed.

    The result is between -0.25 and 0.75, and is shrunk towards 0 for a deck with few started cards.
    """
    excess_count = unknown_count - _TYPICAL_UNKNOWN_FRACTION * first_sight_count
    return excess_count / (first_sight_count + _NOVELTY_PSEUDOCOUNT)


def count_first_sights(
    reviews: ReviewLog, rows: IntArray, group_index: IntArray, group_count: int
) -> tuple[FloatArray, FloatArray]:
    """Count the first sights among `rows`, and those that were not passed, by each row's `group_index`."""
    is_first_sight = reviews.is_first_sight[rows]
    is_unknown = is_first_sight & ~reviews.is_passed[rows]
    return (
        np.bincount(group_index, is_first_sight, group_count).astype(float),
        np.bincount(group_index, is_unknown, group_count).astype(float),
    )


class TrackedDecks(NamedTuple):
    """The decks that have an offset in a learner's filter state. Every field has shape (decks,)."""

    ids: IntArray
    first_sight_counts: FloatArray
    unknown_counts: FloatArray
    """The number of first sights that were not passed."""
    recent_row_counts: FloatArray
    """The exponentially weighted number of each deck's rows."""

    @classmethod
    def from_ids(cls, ids: IntArray) -> TrackedDecks:
        """Build the decks `ids`, with no rows."""
        return cls(ids, *np.zeros((3, len(ids))))

    @property
    def novelty(self) -> FloatArray:
        """The result of `compute_novelty` for each deck."""
        return compute_novelty(self.first_sight_counts, self.unknown_counts)

    @property
    def weights(self) -> FloatArray:
        """Each deck's fraction of the recent rows."""
        return self.recent_row_counts / (self.recent_row_counts.sum() or 1)

    def add_ids(self, ids: IntArray) -> TrackedDecks:
        """Return these decks followed by the decks `ids`."""
        return TrackedDecks._make(map(np.append, self, TrackedDecks.from_ids(ids), strict=True))

    def add_rows(self, reviews: ReviewLog, rows: IntArray, row_deck_ids: IntArray) -> TrackedDecks:
        """Return the counts after one day's `rows`. Rows of other decks are ignored."""
        row_indices, deck_indices = np.nonzero(row_deck_ids[:, None] == self.ids)
        deck_count = len(self.ids)
        first_sights, unknowns = count_first_sights(reviews, rows[row_indices], deck_indices, deck_count)
        retention = _WEIGHT_WINDOW_ROWS / (_WEIGHT_WINDOW_ROWS + len(row_indices))
        return TrackedDecks(
            self.ids,
            self.first_sight_counts + first_sights,
            self.unknown_counts + unknowns,
            retention * (self.recent_row_counts + np.bincount(deck_indices, minlength=deck_count)),
        )

    def build_design_matrix(self, deck_ids: IntArray) -> FloatArray:
        """Build the matrix that maps these decks' offsets to those of `deck_ids`.

        A deck that is not tracked has the mean offset, weighted by `weights`.
        """
        is_match = deck_ids[:, None] == self.ids
        return np.where(is_match.any(axis=1, keepdims=True), is_match, self.weights)
