"""The training data of a fit: the reviews of many learners, and the item and deck of each card."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from flashmt.memory.arrays import BoolArray, FloatArray, IntArray
from flashmt.memory.decks import compute_novelty, count_first_sights
from flashmt.memory.review_log import ReviewLog, compute_group_offsets

_MAX_UNSHARED_ROWS_PER_LEARNER = 100_000


@dataclass(frozen=True)
class ReviewDataset:
    """The reviews of several learners.

    A card is one learner's copy of an item. Cards, learners, items and decks have zero-based indices.
    """

    reviews: ReviewLog
    """The rows of all learners. The rows of each card must be in time order."""
    learner_index: IntArray
    """The learner of each card."""
    item_index: IntArray
    """The item of each card."""
    deck_index: IntArray
    """The deck of each item."""
    item_features: FloatArray | None = None
    """Shape (items, `DIFFICULTY_FEATURE_SPECS`), centred within each deck. None if no item is a word."""

    @classmethod
    def from_learners(
        cls, learners: Sequence[tuple[ReviewLog, IntArray]], deck_index: IntArray
    ) -> ReviewDataset:
        """Concatenate the logs of several learners, keeping the order of learners and cards.

        Args:
            learners: For each learner, their reviews and the item index of each of their cards.
            deck_index: The deck of each item.
        """
        logs, item_indices = zip(*learners, strict=True)
        card_counts = np.array([len(item_index) for item_index in item_indices])
        columns = {
            field.name: np.concatenate([getattr(log, field.name) for log in logs])
            for field in fields(ReviewLog)
        }
        columns["card"] += np.repeat(compute_group_offsets(card_counts), [len(log) for log in logs])
        learner_index = np.repeat(np.arange(len(learners)), card_counts)
        return cls(ReviewLog(**columns), learner_index, np.concatenate(item_indices), deck_index)

    def with_item_features(self, features: FloatArray) -> ReviewDataset:
        """Return a copy with the uncentred `features`, whose rows are NaN for items that are not words."""
        is_word = ~np.isnan(features).any(axis=1, keepdims=True)
        if not is_word.any():
            return self
        sums = np.zeros((self.deck_count, features.shape[1]))
        np.add.at(sums, self.deck_index, np.where(is_word, features, 0))
        word_counts = np.bincount(self.deck_index, is_word[:, 0]).clip(1)
        deck_means = sums / word_counts[:, None]
        return replace(self, item_features=np.where(is_word, features - deck_means[self.deck_index], 0))

    def exclude_learners(self, is_excluded: BoolArray) -> ReviewDataset:
        """Return a copy without the rows of the learners in the mask `is_excluded`. No index changes."""
        return replace(self, reviews=self.reviews[~is_excluded[self.learner_index[self.reviews.card]]])

    def subsample_cards(self) -> ReviewDataset:
        """Subsample each learner's unshared cards to about `_MAX_UNSHARED_ROWS_PER_LEARNER` rows.

        Such cards inform only that learner and their decks, so further rows add little. The seed is fixed.
        """
        is_unshared = ~self.is_item_shared[self.item_index]
        card_row_counts = np.bincount(self.reviews.card, minlength=len(is_unshared))
        learner_row_counts = np.bincount(self.learner_index, is_unshared * card_row_counts)
        if learner_row_counts.max() <= _MAX_UNSHARED_ROWS_PER_LEARNER:
            return self
        uniform_draws = np.random.default_rng(0).random(len(is_unshared))
        scaled_draws = uniform_draws * is_unshared * learner_row_counts[self.learner_index]
        is_kept = scaled_draws < _MAX_UNSHARED_ROWS_PER_LEARNER
        return replace(self, reviews=self.reviews[is_kept[self.reviews.card]])

    @property
    def learner_count(self) -> int:
        """The number of learners, including any without rows."""
        return int(self.learner_index.max(initial=-1)) + 1

    @property
    def deck_count(self) -> int:
        """The number of decks."""
        return int(self.deck_index.max(initial=-1)) + 1

    @cached_property
    def card_novelty(self) -> FloatArray:
        """For each card, the novelty of its deck for its learner. See `flashmt.memory.decks`."""
        pair_keys = self.learner_index * self.deck_count + self.deck_index[self.item_index]
        pairs, pair_index = np.unique(pair_keys, return_inverse=True)
        rows = np.flatnonzero(self.reviews.is_first_sight)
        counts = count_first_sights(self.reviews, rows, pair_index[self.reviews.card[rows]], len(pairs))
        return compute_novelty(*counts)[pair_index]

    @cached_property
    def is_card_scored(self) -> BoolArray:
        """The mask of cards that have a scored row."""
        return np.bincount(self.reviews.card[self.reviews.is_scored], minlength=len(self.item_index)) > 0

    @cached_property
    def is_item_shared(self) -> BoolArray:
        """The mask of items with at least two scored cards. Only these have a difficulty in the likelihood.

        The evidence of a single card is already in that card's memory state, and must not count twice.
        """
        return np.bincount(self.item_index[self.is_card_scored], minlength=len(self.deck_index)) > 1


def group_indices(group_index: IntArray, group_count: int) -> list[IntArray]:
    """Return, for each value in `range(group_count)`, the ascending indices at which `group_index` has it."""
    group_ends = np.cumsum(np.bincount(group_index, minlength=group_count))
    return np.split(np.argsort(group_index, kind="stable"), group_ends[:-1])
