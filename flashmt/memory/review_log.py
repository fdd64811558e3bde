"""A review history in columnar form."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flashmt.memory.arrays import BoolArray, FloatArray, IntArray
from flashmt.rating import Rating


def compute_group_offsets(counts: IntArray) -> IntArray:
    """Return the start index of each group, for consecutive groups of sizes `counts`."""
    return np.cumsum(counts) - counts


class ReviewRecord(NamedTuple):
    """One row of a single card's history. The fields are those of `ReviewLog`."""

    day: int
    rating: int
    seconds: float
    imported_interval_days: float


@dataclass(frozen=True)
class ReviewLog:
    """One row for each time a card was seen, in time order. Construct it with `from_columns`."""

    card: IntArray
    """A zero-based card index. A card that was reset needs a new index, or its earlier rows removed."""
    time: IntArray
    """Epoch milliseconds."""
    day: IntArray
    """The study day number, from any fixed origin."""
    rating: IntArray
    """A `Rating`, or 0 if the card was shown but not tested."""
    seconds: FloatArray
    """The answer time, or 0 if unknown."""
    imported_interval_days: FloatArray
    """On the first row of a card that was imported with a schedule but no log, its interval. Otherwise 0."""

    @classmethod
    def from_columns(
        cls,
        card: ArrayLike,
        time: ArrayLike,
        day: ArrayLike,
        rating: ArrayLike,
        seconds: ArrayLike = 0.0,
        imported_interval_days: ArrayLike = 0.0,
    ) -> ReviewLog:
        """Build a log from columns that broadcast to one length. Unknown `seconds` may be 0, NaN or None."""
        integer_columns = [np.asarray(column, dtype=np.int64) for column in (card, time, day, rating)]
        float_columns = [
            np.nan_to_num(np.asarray(column, dtype=float)) for column in (seconds, imported_interval_days)
        ]
        return cls(*np.broadcast_arrays(*integer_columns, *float_columns))

    def __len__(self) -> int:
        return len(self.card)

    def __getitem__(self, rows: slice | IntArray | BoolArray) -> ReviewLog:
        columns = self.card, self.time, self.day, self.rating, self.seconds, self.imported_interval_days
        return ReviewLog.from_columns(*(column[rows] for column in columns))

    @cached_property
    def row_indices_by_card(self) -> IntArray:
        """The row indices, sorted by card and then by time."""
        return np.argsort(self.card, kind="stable")

    @cached_property
    def review_index(self) -> IntArray:
        """For each row, the number of earlier rows of the same card."""
        row_counts = np.bincount(self.card)
        card_offsets = np.repeat(compute_group_offsets(row_counts), row_counts)
        review_index = np.empty_like(self.card)
        review_index[self.row_indices_by_card] = np.arange(len(self)) - card_offsets
        return review_index

    @cached_property
    def elapsed_days(self) -> IntArray:
        """Study days since the card's previous row: 0 for its first row, and where the clock went back."""
        day_differences = np.empty_like(self.day)
        day_differences[self.row_indices_by_card] = np.diff(self.day[self.row_indices_by_card], prepend=0)
        return np.where(self.review_index > 0, np.maximum(day_differences, 0), 0)

    @cached_property
    def is_passed(self) -> BoolArray:
        """The mask of rows rated Hard, Good or Easy."""
        return self.rating > Rating.AGAIN

    @cached_property
    def is_first_sight(self) -> BoolArray:
        """The mask of each card's first row, unless the card was imported with a schedule."""
        return (self.review_index < 1) & (self.imported_interval_days <= 0)

    @cached_property
    def is_tested(self) -> BoolArray:
        """The mask of rows in the likelihood: every answer to a card that was seen before."""
        return (self.review_index > 0) & (self.rating > 0)

    @cached_property
    def is_scored(self) -> BoolArray:
        """The mask of rows that test long-term memory: a card's first answer on a later day."""
        return (self.elapsed_days > 0) & (self.rating > 0)
