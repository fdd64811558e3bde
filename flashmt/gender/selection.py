"""Greedy selection of the examples from which a student best infers the articles of all nouns.

The student is a Bayesian linear regression from a noun's last letters to an indicator of each article,
written as a Gaussian process. Each step adds the example that most raises the student's expected accuracy.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flashmt.gender.rules import encode_endings

_MAX_ENDING_LENGTH = 4
_NOISE_VARIANCE = 2.0
"""Relative to a prior variance of 1 for the weight of each ending."""
_SOFTMAX_INVERSE_TEMPERATURE = 6.0
_MAX_COMPARED_NOUN_COUNT = 1000
_BLOCK_SIZE = 32  # Candidates whose temporary arrays fit in the processor's cache.


class ExampleSelector:
    """Selects examples among the lowercase `words`, given those that it selected before."""

    def __init__(self, words: Sequence[str], articles: Sequence[str]) -> None:
        self._ending_ids = encode_endings(words)[:_MAX_ENDING_LENGTH]
        names, labels = np.unique(articles, return_inverse=True)
        self._indicators = (np.arange(len(names))[:, None] == labels).astype(np.float32)
        self._means = np.full_like(self._indicators, 1 / len(names))
        # The posterior covariance is the prior's less `_factors.T @ _factors`.
        self._factors = np.zeros((0, len(words)), dtype=np.float32)
        self._is_example = np.zeros(len(words), dtype=bool)

    def select_examples(self, candidate_indices: Sequence[int], count: int) -> list[int]:
        """Teach and return at most `count` new examples of `candidate_indices`, the most instructive first.

        Of equally instructive nouns, the earliest in `candidate_indices` is selected.
        """
        selected_indices: list[int] = []
        candidates = np.array(candidate_indices, dtype=np.intp)
        targets = _sample_evenly(np.arange(len(self._is_example)))
        while len(selected_indices) < count and len(candidates := candidates[~self._is_example[candidates]]):
            batch = _sample_evenly(candidates)
            covariances = self._compute_covariances(batch, targets)
            blocks = [slice(start, start + _BLOCK_SIZE) for start in range(0, len(batch), _BLOCK_SIZE)]
            for _ in range(min(count - len(selected_indices), len(batch))):
                accuracies = np.concatenate(
                    [self._predict_accuracies(batch[block], targets, covariances[block]) for block in blocks]
                )
                index = int(batch[np.where(self._is_example[batch], -np.inf, accuracies).argmax()])
                factor = self._teach_example(index)
                covariances -= np.outer(factor[batch], factor[targets])
                selected_indices.append(index)
        return selected_indices

    def _teach_example(self, index: int) -> NDArray[np.float32]:
        """Condition the student on noun `index`, and return the new row of `_factors`."""
        [covariances] = self._compute_covariances(np.array([index]), np.arange(len(self._is_example)))
        standard_deviation = np.sqrt(covariances[index] + _NOISE_VARIANCE)
        factor: NDArray[np.float32] = covariances / standard_deviation
        residuals = self._indicators[:, index] - self._means[:, index]
        self._means += np.outer(residuals / standard_deviation, factor)
        self._factors = np.vstack([self._factors, factor])
        self._is_example[index] = True
        return factor

    def _compute_covariances(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.float32]:
        covariances = 1 - self._factors[:, rows].T @ self._factors[:, columns]
        for ids in self._ending_ids:
            covariances += ids[rows, None] == ids[columns]
        return covariances

    def _predict_accuracies(
        self, candidates: NDArray[np.intp], targets: NDArray[np.intp], covariances: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Return the expected number of correct articles among `targets` after each of `candidates`."""
        variances = 1 + _MAX_ENDING_LENGTH - np.square(self._factors[:, candidates]).sum(axis=0)
        steps = (self._indicators - self._means)[:, candidates] / (variances + _NOISE_VARIANCE)
        total_weights = np.zeros_like(covariances)
        correct_weights = np.zeros_like(covariances)
        for step, means, indicators in zip(steps, self._means, self._indicators, strict=True):
            weights = np.exp(_SOFTMAX_INVERSE_TEMPERATURE * (means[targets] + step[:, None] * covariances))
            total_weights += weights
            correct_weights += weights * indicators[targets]
        return np.asarray((correct_weights / total_weights).sum(axis=1))


def _sample_evenly(indices: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return at most `_MAX_COMPARED_NOUN_COUNT` evenly spaced `indices`, which bounds the cost of a step."""
    sample_size = min(len(indices), _MAX_COMPARED_NOUN_COUNT)
    return indices[np.arange(sample_size) * len(indices) // sample_size]
