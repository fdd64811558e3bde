"""Replay of review histories through the memory model, vectorised over cards.

`difficulty` has shape (cards,), and the parameters broadcast against it. Parameters of shape (draws, 1) give
results of shape (draws, ...). Parameters of shape (cards,) give each card its own values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import SCALAR_NAMESPACE, FloatArray, IntArray
from flashmt.memory.model import (
    MemoryState,
    compute_hazard,
    compute_initial_state,
    compute_log_odds,
    compute_next_state,
    compute_state_from_interval,
    initialize_state,
)
from flashmt.memory.parameters import ModelParameters
from flashmt.memory.review_log import ReviewLog, ReviewRecord, compute_group_offsets

_FINITE_DIFFERENCE_STEP = 1e-5

# Two typical cards, each with three reviews on later days. The first starts with Good, the second with Again.
_DECAY_REFERENCE_REVIEWS = ReviewLog.from_columns(
    card=[0, 0, 0, 0, 1, 1, 1, 1, 1],
    time=0,
    day=[0, 3, 10, 30, 0, 0, 1, 4, 11],
    rating=[3, 3, 3, 3, 1, 3, 3, 3, 3],
)


class _ReplayStep(NamedTuple):
    """The rows with one review index, one per card, and the state transition that they cause."""

    row_indices: IntArray
    parameters: ModelParameters
    difficulty: FloatArray
    previous_state: MemoryState | None
    """None in the step of the cards' first rows."""
    next_state: MemoryState


def replay_final_states(
    parameters: ModelParameters, reviews: ReviewLog, difficulty: FloatArray
) -> MemoryState:
    """Compute each card's state after its last row, with shape (..., cards). NaN for a card without rows."""
    states = np.full((len(MemoryState._fields), *_get_draw_shape(parameters), len(difficulty)), np.nan)
    for step in _iter_replay_steps(parameters, reviews, difficulty):
        for field, step_values in zip(states, step.next_state, strict=True):
            field[..., reviews.card[step.row_indices]] = step_values
    return MemoryState(*states)


def replay_row_states(parameters: ModelParameters, reviews: ReviewLog, difficulty: FloatArray) -> MemoryState:
    """Compute the state of each row's card after that row, with shape (..., rows)."""
    states = np.empty((len(MemoryState._fields), *_get_draw_shape(parameters), len(reviews)))
    for step in _iter_replay_steps(parameters, reviews, difficulty):
        for field, step_values in zip(states, step.next_state, strict=True):
            field[..., step.row_indices] = step_values
    return MemoryState(*states)


def replay_log_odds(parameters: ModelParameters, reviews: ReviewLog, difficulty: FloatArray) -> FloatArray:
    """Compute each row's log odds of a pass from its card's earlier rows, with shape (..., rows).

    The result is NaN for a card's first row.
    """
    # Rows are the first axis while the array is filled, because they are written out of order.
    log_odds = np.full((len(reviews), *_get_draw_shape(parameters)[::-1]), np.nan)
    for step in _iter_replay_steps(parameters, reviews, difficulty):
        if step.previous_state is not None:
            log_odds[step.row_indices] = compute_log_odds(
                step.parameters, step.previous_state, step.difficulty, reviews.elapsed_days[step.row_indices]
            ).T
    return log_odds.T


def replay_single_card(
    parameters: ModelParameters, records: Sequence[ReviewRecord], difficulty: float
) -> MemoryState:
    """Compute one card's final state with Python scalars, avoiding NumPy's overhead per call.

    `records` must not be empty. The result equals that of `replay_final_states`.
    """
    first = records[0]
    if first.imported_interval_days > 0:
        interval_days = max(first.imported_interval_days, 1)
        state = compute_state_from_interval(parameters, difficulty, interval_days, SCALAR_NAMESPACE)
    else:
        state = compute_initial_state(parameters, difficulty, first.rating, first.seconds, SCALAR_NAMESPACE)
    for previous, record in pairwise(records):
        elapsed_days = record.day - previous.day
        state = compute_next_state(
            parameters, state, difficulty, elapsed_days, record.rating, record.seconds, SCALAR_NAMESPACE
        )
    return state


def linearize_log_hazard(
    parameter_vector: FloatArray, reviews: ReviewLog, difficulty: FloatArray, row_indices: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Linearise the log hazard of some rows in the model parameters, by forward differences.

    Args:
        parameter_vector: The linearisation point, with shape (parameters,).
        reviews: A log that holds the complete earlier history of the selected rows.
        difficulty: The difficulty of each card.
        row_indices: The selected rows. `reviews.is_tested` must hold for all of them.

    Returns:
        The log hazards, with shape (rows,), and their Jacobian, with shape (rows, parameters).
    """
    # Replay only the cards of the selected rows, and each only up to its last selected row.
    last_row_by_card = np.full(len(difficulty), -1)
    np.maximum.at(last_row_by_card, reviews.card[row_indices], row_indices)
    required_rows = np.flatnonzero(np.arange(len(reviews)) <= last_row_by_card[reviews.card])
    output_index = np.full(len(required_rows), -1)
    output_index[np.searchsorted(required_rows, row_indices)] = np.arange(len(row_indices))
    cards, compact_card_index = np.unique(reviews.card[required_rows], return_inverse=True)
    history = replace(reviews[required_rows], card=compact_card_index)

    # Column 0 is `parameter_vector`. Column i + 1 has parameter i increased by one step.
    parameter_count = len(parameter_vector)
    increments = _FINITE_DIFFERENCE_STEP * np.eye(parameter_count, parameter_count + 1, 1)
    parameters = ModelParameters.from_vector((parameter_vector[:, None] + increments)[..., None])
    log_hazard = np.empty((len(row_indices), parameter_count + 1))
    for step in _iter_replay_steps(parameters, history, difficulty[cards]):
        selected = np.flatnonzero(output_index[step.row_indices] >= 0)
        if step.previous_state is None or not len(selected):
            continue
        state = MemoryState(*(field[..., selected] for field in step.previous_state))
        rows = step.row_indices[selected]
        hazard = compute_hazard(parameters, state, step.difficulty[selected], history.elapsed_days[rows])
        log_hazard[output_index[rows]] = np.log(hazard).T
    return log_hazard[:, 0], (log_hazard[:, 1:] - log_hazard[:, :1]) / _FINITE_DIFFERENCE_STEP


def estimate_log_decay_rate(mean: FloatArray, covariance: FloatArray) -> tuple[float, float]:
    """Estimate the decay rate shown to users: the d for which typical cards have recall `(1 + days)^-d`.

    The parameter `decay` is unsuitable for display. A higher `decay` with a higher strength gives nearly the
    same forgetting curves, so answers identify the curves well and `decay` alone poorly.

    Args:
        mean: The mean of a Gaussian over the model parameters, such as a learner's posterior.
        covariance: The covariance of that Gaussian.

    Returns:
        The mean and the standard deviation of log d.
    """
    reviews = _DECAY_REFERENCE_REVIEWS
    scored_rows = np.flatnonzero(reviews.is_scored)
    log_hazard, jacobian = linearize_log_hazard(mean, reviews, np.zeros(2), scored_rows)
    log_decay_rates = log_hazard - np.log(np.log1p(reviews.elapsed_days[scored_rows]))
    gradient = jacobian.mean(axis=0)
    return float(log_decay_rates.mean()), float(np.sqrt(gradient @ covariance @ gradient))


def _get_draw_shape(parameters: ModelParameters) -> tuple[int, ...]:
    return np.broadcast_shapes(*map(np.shape, parameters))[:-1]


def _iter_replay_steps(
    parameters: ModelParameters, reviews: ReviewLog, difficulty: FloatArray
) -> Iterator[_ReplayStep]:
    """Yield one step for the first rows of all cards, then one for their second rows, and so on."""
    # Cards are sorted by descending history length, so the active cards of each step are a prefix.
    row_counts = np.bincount(reviews.card, minlength=len(difficulty))
    cards = np.argsort(-row_counts, kind="stable")
    card_offsets = compute_group_offsets(row_counts)[cards]
    is_per_card = any(np.shape(value)[-1:] == difficulty.shape != (1,) for value in parameters)
    card_parameters = parameters.to_vector()[..., cards] if is_per_card else None
    state = None
    for review_index, active_count in enumerate(np.bincount(reviews.review_index)):
        rows = reviews.row_indices_by_card[card_offsets[:active_count] + review_index]
        step_difficulty = difficulty[cards[:active_count]]
        rating = reviews.rating[rows]
        seconds = reviews.seconds[rows]
        if card_parameters is not None:
            parameters = ModelParameters(*card_parameters[..., :active_count])
        if state is None:
            previous_state = None
            interval_days = reviews.imported_interval_days[rows]
            state = initialize_state(parameters, step_difficulty, rating, seconds, interval_days)
        else:
            previous_state = MemoryState(*(field[..., :active_count] for field in state))
            state = compute_next_state(
                parameters, previous_state, step_difficulty, reviews.elapsed_days[rows], rating, seconds
            )
        yield _ReplayStep(rows, parameters, step_difficulty, previous_state, state)
