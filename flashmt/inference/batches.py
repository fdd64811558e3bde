"""Review histories packed without padding, so that the recurrence runs on whole columns of cards."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flashmt.inference.dataset import ReviewDataset
from flashmt.memory.arrays import Array, BoolArray, IntArray
from flashmt.memory.review_log import compute_group_offsets

_MAX_CARDS_PER_BATCH = 8192
"""Large enough to amortise Python's overhead, and small enough for the columns to stay in the CPU cache."""
_MAX_ROWS_PER_CARD = 100
"""Later rows are dropped: each would add a step to the recurrence and little information."""


class BatchStep(NamedTuple):
    """The `ReviewLog` columns of the rows with one review index. Their cards are a prefix of the batch."""

    elapsed_days: Array
    rating: Array
    seconds: Array
    imported_interval_days: Array
    novelty: Array
    """The `ReviewDataset.card_novelty` of each row's card."""


@dataclass(frozen=True)
class HistoryBatch:
    """The histories of some cards, sorted by descending length.

    The rows of a batch are those of `steps[1:]`, concatenated. A card's first row has no prediction.
    """

    card_slice: slice
    """The range of these cards within the cards of all batches."""
    learner_index: IntArray
    """The learner of each card."""
    item_index: IntArray
    """The item of each card."""
    steps: list[BatchStep]
    card_index: IntArray
    """The card of each row, as an index into this batch."""
    is_tested: BoolArray
    """The mask of rows that are answers, as opposed to untested showings."""
    is_passed: BoolArray


def build_history_batches(dataset: ReviewDataset) -> list[HistoryBatch]:
    """Pack each card's history up to its last answer. Later showings do not affect the likelihood."""
    reviews = dataset.reviews
    is_tested = reviews.is_tested & (reviews.review_index < _MAX_ROWS_PER_CARD)
    is_passed = reviews.is_passed
    history_lengths = np.zeros_like(dataset.learner_index)
    np.maximum.at(history_lengths, reviews.card[is_tested], reviews.review_index[is_tested] + 1)
    card_offsets = compute_group_offsets(np.bincount(reviews.card, minlength=len(history_lengths)))
    columns = BatchStep(
        reviews.elapsed_days,
        reviews.rating,
        reviews.seconds,
        reviews.imported_interval_days,
        dataset.card_novelty[reviews.card],
    )
    sorted_cards = np.argsort(-history_lengths, kind="stable")[: np.count_nonzero(history_lengths)]

    def build_batch(card_slice: slice) -> HistoryBatch:
        cards = sorted_cards[card_slice]
        lengths = history_lengths[cards]
        active_by_step = [np.flatnonzero(lengths > review_index) for review_index in range(lengths[0])]
        rows_by_step = [
            reviews.row_indices_by_card[card_offsets[cards[active]] + review_index]
            for review_index, active in enumerate(active_by_step)
        ]
        predicted_rows = np.concatenate(rows_by_step[1:])
        return HistoryBatch(
            card_slice=card_slice,
            learner_index=dataset.learner_index[cards],
            item_index=dataset.item_index[cards],
            steps=[BatchStep(*(column[rows].astype(float) for column in columns)) for rows in rows_by_step],
            card_index=np.concatenate(active_by_step[1:]),
            is_tested=is_tested[predicted_rows],
            is_passed=is_passed[predicted_rows],
        )

    return [
        build_batch(slice(start, start + _MAX_CARDS_PER_BATCH))
        for start in range(0, len(sorted_cards), _MAX_CARDS_PER_BATCH)
    ]
