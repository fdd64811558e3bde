"""Inputs of the model of prior knowledge, for tests that use no collection."""

import numpy as np

from flashmt.memory.knowledge import KnowledgeItems, build_feature_matrix

ITEM_SCALE = 1.8


def build_items(zipf, difficulty=0.0):
    """Build one section of cards with the frequencies `zipf`, which are NaN for cards without a word."""
    zeros = np.zeros(len(zipf))
    features = build_feature_matrix(zipf, zipf, zeros, zeros, False)
    position = np.linspace(-0.5, 0.5, len(zipf))
    return KnowledgeItems(
        features, zeros, zeros + ITEM_SCALE**2, zeros.astype(int), position, zeros + difficulty
    )
