"""Selection of the items that a class studies together in a lesson."""

import numpy as np

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.model import MemoryState, compute_initial_state, compute_next_state, predict_recall
from flashmt.memory.parameters import ModelParameters
from flashmt.rating import Rating

# In items: learners within about this distance of the minimum contribute to the soft minimum.
_SOFTMIN_TEMPERATURE = 0.5


def predict_recall_after_review(
    parameters: ModelParameters,
    state: MemoryState,
    difficulty: FloatArray,
    elapsed_days: FloatArray,
    horizon_days: FloatArray,
) -> FloatArray:
    """Return the recall of a started card `horizon_days` after a lesson that reviews it.

    The lesson is `elapsed_days` after the card's last review. A failed card is repeated until it is passed.
    """
    pass_probability = predict_recall(parameters, state, difficulty, elapsed_days)
    passed_state = compute_next_state(parameters, state, difficulty, elapsed_days, Rating.GOOD, 0.0)
    failed_state = compute_next_state(parameters, state, difficulty, elapsed_days, Rating.AGAIN, 0.0)
    recall_if_passed = predict_recall(parameters, passed_state, difficulty, horizon_days)
    recall_if_failed = _predict_recall_after_repeat(parameters, failed_state, difficulty, horizon_days)
    return np.asarray(pass_probability * recall_if_passed + (1 - pass_probability) * recall_if_failed)


def predict_recall_after_teaching(
    parameters: ModelParameters, difficulty: FloatArray, horizon_days: FloatArray
) -> FloatArray:
    """Return the recall of a new card `horizon_days` after a lesson in which it is failed, then passed."""
    failed_state = compute_initial_state(parameters, difficulty, Rating.AGAIN, 0.0)
    return _predict_recall_after_repeat(parameters, failed_state, difficulty, horizon_days)


def _predict_recall_after_repeat(
    parameters: ModelParameters, state: MemoryState, difficulty: FloatArray, horizon_days: FloatArray
) -> FloatArray:
    repeated_state = compute_next_state(parameters, state, difficulty, 0, Rating.GOOD, 0.0)
    return np.asarray(predict_recall(parameters, repeated_state, difficulty, horizon_days))


def select_items_maximizing_mean(gains: FloatArray, count: int) -> IntArray:
    """Return the indices of the `count` items with the highest total gain in recall.

    `gains` has shape (learners, items). Gains are additive, so the result is optimal.
    """
    return np.argsort(-gains.sum(axis=0), kind="stable")[:count]


def select_items_maximizing_minimum(known_counts: FloatArray, gains: FloatArray, count: int) -> IntArray:
    """Greedily select `count` item indices to raise the soft minimum of the learners' known item counts.

    `known_counts` has shape (learners,), and `gains` has shape (learners, items).
    """
    loss_factors = np.exp(-gains / _SOFTMIN_TEMPERATURE)
    selected_indices: list[int] = []
    for _ in range(min(count, gains.shape[1])):
        losses = np.exp((known_counts.min() - known_counts) / _SOFTMIN_TEMPERATURE) @ loss_factors
        losses[selected_indices] = np.inf
        selected_indices.append(int(losses.argmin()))
        known_counts = known_counts + gains[:, selected_indices[-1]]
    return np.array(selected_indices, dtype=np.int64)
