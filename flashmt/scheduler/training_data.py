"""Conversion of learners' card histories to a training set for the hierarchical fit."""

from collections.abc import Sequence

import numpy as np

from flashmt.inference.dataset import ReviewDataset
from flashmt.memory.arrays import IntArray
from flashmt.scheduler.history import CardHistories


def build_training_dataset(
    histories: Sequence[CardHistories], card_ids: IntArray, item_indices: IntArray, item_deck_ids: IntArray
) -> ReviewDataset:
    """Build a dataset whose learner indices follow the order of `histories`.

    Args:
        histories: One entry for each learner. Must not be empty.
        card_ids: Shape (cards,), in any order. Must contain every card in `histories`.
        item_indices: Shape (cards,). The item of each element of `card_ids`.
        item_deck_ids: Shape (items,). The deck id of each item.
    """
    sort_order = np.argsort(card_ids)
    learner_reviews = []
    for history in histories:
        card_indices = sort_order[np.searchsorted(card_ids, history.segment_card_ids, sorter=sort_order)]
        learner_reviews.append((history.reviews, item_indices[card_indices]))
    _, deck_indices = np.unique(item_deck_ids, return_inverse=True)
    return ReviewDataset.from_learners(learner_reviews, deck_indices)
