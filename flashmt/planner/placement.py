"""The choice of the next probe in a placement test."""

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.memory.knowledge import KnowledgeItems, KnowledgePosterior

MIN_DEFERRAL_PROBABILITY = 0.3
"""A card that is known with at least this probability is deferred. It is still introduced later."""
MAX_PROBE_CANDIDATES = 300

_DRAW_COUNT = 400


def compute_information_gains(posterior: KnowledgePosterior, items: KnowledgeItems) -> FloatArray:
    """Return, for each of `items`, the mean information in nats that its probe gives about any of `items`.

    The mutual information of two outcomes is approximated by half their squared correlation. Unlike the
    information about the coefficients, it gives no weight to a feature that few cards have.
    """
    probabilities = posterior.sample_known_probabilities(items, _DRAW_COUNT, np.random.default_rng(0))
    mean = probabilities.mean(axis=0)
    deviations = (probabilities - mean) / np.sqrt(mean * (1 - mean))
    correlations = deviations.T @ deviations / _DRAW_COUNT
    return np.asarray((correlations**2).sum(axis=0) / (2 * max(len(mean), 1)))
