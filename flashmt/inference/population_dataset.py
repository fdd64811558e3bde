"""The training data of the bundled population, in which every source has the weight of one learner."""

from collections.abc import Sequence

import numpy as np

from flashmt.inference.dataset import ReviewDataset


def build_population_dataset(sources: Sequence[ReviewDataset]) -> ReviewDataset:
    """Concatenate `sources`, each as a single learner. No item or deck is shared between sources.

    The members of a cohort study the same material under one protocol, so they are not independent draws from
    the population. As separate learners, hundreds of them would determine its mean and its scales.
    """
    learners = []
    deck_indices = []
    item_offset = deck_offset = 0
    for source in sources:
        learners.append((source.reviews, source.item_index + item_offset))
        deck_indices.append(source.deck_index + deck_offset)
        item_offset += len(source.deck_index)
        deck_offset += source.deck_count
    return ReviewDataset.from_learners(learners, np.concatenate(deck_indices))
