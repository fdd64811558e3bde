"""Modified policy iteration for the long-term review policy, at several prices at once.

    V(s) = min over intervals a of  sum(γ^t (1 − P(s, t − ½)) for t in 1..a)  +  γ^a E[λ seconds + V(s')]

P is the recall probability, γ the daily discount factor and λ the price of time. This module imports SciPy.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.planner.grid import MAX_INTERVAL_DAYS, StateGrid
from flashmt.planner.learner_model import RATINGS, LearnerModel
from flashmt.planner.policy import MIN_PLANNED_RECALL, ReviewPolicy

CANDIDATE_INTERVAL_DAYS = np.unique(np.geomspace(1, MAX_INTERVAL_DAYS, 29).round())
"""The actions that the solver evaluates. Intervals between them are interpolated."""
DISCOUNT_HORIZON_DAYS = 365
"""The time constant of the discount: a cost this many days ahead has weight 1/e."""

# In card-days of memory per review.
_REVIEW_PRICES = np.geomspace(0.04, 80, 11)
# Without this exception to the minimum recall, a card that stays weak would be due daily at any price.
_MAX_LOW_RECALL_INTERVAL_DAYS = 14
_INITIAL_POLICY_RECALL = 0.85
_EVALUATION_SWEEP_COUNT = 15
_MAX_POLICY_ITERATIONS = 60
_CONVERGENCE_TOLERANCE = 2e-3


@dataclass(frozen=True)
class TransitionTables:
    """The outcome of a review after each interval, from each grid node."""

    grid: StateGrid
    interval_days: FloatArray
    recall: FloatArray
    """Shape (intervals, nodes)."""
    review_seconds: FloatArray
    """Shape (intervals, nodes)."""
    transitions: sparse.csr_array
    """The probability of each next node, shape (intervals * nodes, nodes)."""

    @classmethod
    def from_learner_model(
        cls, learner_model: LearnerModel, grid: StateGrid, interval_days: FloatArray = CANDIDATE_INTERVAL_DAYS
    ) -> Self:
        """Discretize `learner_model` on `grid`."""
        recall = learner_model.predict_recall(grid.points, interval_days[:, None])
        # Batching bounds the memory of the dense corner weights, before the zeros are dropped.
        batches = np.array_split(np.arange(len(interval_days)), grid.node_count // 200 + 1)
        blocks = [
            _build_transition_matrix(learner_model, grid, interval_days[rows], recall[rows])
            for rows in batches
            if len(rows)
        ]
        review_seconds = learner_model.cost_model.compute_expected_seconds(recall)
        return cls(grid, interval_days, recall, review_seconds, sparse.csr_array(sparse.vstack(blocks)))


def solve_policy(
    learner_model: LearnerModel,
    tables: TransitionTables,
    horizon_days: float = DISCOUNT_HORIZON_DAYS,
    min_recall: float = MIN_PLANNED_RECALL,
) -> ReviewPolicy:
    """Solve for the optimal interval at each grid node and each price.

    Args:
        learner_model: The model from which `tables` were built.
        tables: The discretized transitions and review costs.
        horizon_days: The time constant of the discount.
        min_recall: Intervals that end below this recall are excluded, unless they are at most
            `_MAX_LOW_RECALL_INTERVAL_DAYS`.
    """
    discount = float(np.exp(-1 / horizon_days))
    prices = _REVIEW_PRICES / learner_model.cost_model.mean_review_seconds
    discount_factors = discount ** tables.interval_days[:, None]
    forgetting_costs = _compute_forgetting_costs(learner_model, tables, discount)
    is_long = tables.interval_days[:, None] > _MAX_LOW_RECALL_INTERVAL_DAYS
    forgetting_costs[is_long & (tables.recall < min_recall)] = np.inf
    # Shape (prices, intervals, nodes).
    costs = forgetting_costs + prices[:, None, None] * discount_factors * tables.review_seconds

    # At every price, start from the longest interval that keeps recall above `_INITIAL_POLICY_RECALL`.
    initial_actions = np.maximum((tables.recall > _INITIAL_POLICY_RECALL).sum(axis=0) - 1, 0)
    actions = np.tile(initial_actions, (len(prices), 1))
    values = np.zeros((len(prices), tables.grid.node_count))
    for _ in range(_MAX_POLICY_ITERATIONS):
        values = _evaluate_policy(actions, costs, discount_factors, tables.transitions, values)
        action_values = costs + discount_factors * (tables.transitions @ values.T).T.reshape(costs.shape)
        actions = action_values.argmin(axis=1)
        best_values = action_values.min(axis=1)
        tolerance = _CONVERGENCE_TOLERANCE / _EVALUATION_SWEEP_COUNT * best_values
        if (np.abs(best_values - values) <= tolerance).all():
            break
    log_intervals = _refine_log_intervals(action_values, actions, tables.interval_days)
    return ReviewPolicy(tables.grid, discount, prices, log_intervals, best_values)


def _build_transition_matrix(
    learner_model: LearnerModel, grid: StateGrid, interval_days: FloatArray, recall: FloatArray
) -> sparse.csr_array:
    next_points = learner_model.compute_next_points(
        grid.points, interval_days[:, None], RATINGS[:, None, None]
    )
    nodes, weights = grid.compute_corner_weights(next_points)
    probabilities = weights * learner_model.cost_model.compute_rating_probabilities(recall)
    # Every row has an entry for each rating and corner, so the CSR arrays need no sorting.
    entries = probabilities.reshape(-1, recall.size).T
    columns = nodes.reshape(-1, recall.size).T.astype(np.int32, order="C")
    row_offsets = np.arange(recall.size + 1, dtype=np.int32) * np.int32(entries.shape[1])
    matrix = sparse.csr_array(
        (np.where(entries > 1e-8, entries, 0).ravel(), columns.ravel(), row_offsets),
        shape=(recall.size, grid.node_count),
    )
    matrix.eliminate_zeros()
    return matrix


def _compute_forgetting_costs(
    learner_model: LearnerModel, tables: TransitionTables, discount: float
) -> FloatArray:
    """Return the discounted days forgotten during each interval, shape (intervals, nodes)."""
    end_days = tables.interval_days[:, None]
    start_days = np.vstack([[0], end_days[:-1]])
    discounted_days: FloatArray = discount * (discount**start_days - discount**end_days) / (1 - discount)
    midpoint_recall = learner_model.predict_recall(tables.grid.points, (start_days + end_days) / 2)
    return np.cumsum(discounted_days * (1 - midpoint_recall), axis=0)


def _evaluate_policy(
    actions: IntArray,
    costs: FloatArray,
    discount_factors: FloatArray,
    transitions: sparse.csr_array,
    values: FloatArray,
) -> FloatArray:
    """Return `values` after Jacobi sweeps toward the values of `actions`. Both have shape (prices, nodes)."""
    price_count, node_count = actions.shape
    selected = transitions[(actions * node_count + np.arange(node_count)).ravel()]
    # One block-diagonal matrix evaluates all prices in a single product.
    column_offsets = np.repeat(np.arange(price_count) * node_count, np.diff(selected.indptr[::node_count]))
    matrix = sparse.csr_array(
        (selected.data, selected.indices + column_offsets, selected.indptr),
        shape=(actions.size, actions.size),
    )
    action_costs = np.take_along_axis(costs, actions[:, None], axis=1).ravel()
    discounts = discount_factors[actions].ravel()
    # Self-transitions are solved exactly. Otherwise nearly absorbing states would converge very slowly.
    diagonal = discounts * matrix.diagonal()
    flat_values = values.ravel()
    for _ in range(_EVALUATION_SWEEP_COUNT):
        future_costs = discounts * (matrix @ flat_values)
        flat_values = (action_costs + future_costs - diagonal * flat_values) / (1 - diagonal)
    return flat_values.reshape(actions.shape)


def _refine_log_intervals(
    action_values: FloatArray, actions: IntArray, interval_days: FloatArray
) -> FloatArray:
    """Return the optimal log intervals, by parabolic interpolation through each action and its neighbors."""
    log_intervals = np.log(interval_days)
    center = np.clip(actions, 1, len(interval_days) - 2)
    neighbor_values = [
        np.take_along_axis(action_values, center[:, None] + offset, axis=1)[:, 0] for offset in (-1, 0, 1)
    ]
    is_interior = (center == actions) & np.isfinite(neighbor_values[-1])
    left_value, center_value, right_value = (np.where(is_interior, value, 0) for value in neighbor_values)
    left_step = log_intervals[center] - log_intervals[center - 1]
    right_step = log_intervals[center + 1] - log_intervals[center]
    left_slope = (left_value - center_value) / left_step
    right_slope = (right_value - center_value) / right_step
    log_shift = (left_slope * right_step - right_slope * left_step) / (2 * (left_slope + right_slope) + 1e-12)
    # The neighbors are known to be worse, so the result must not round to either of them.
    refined_days = np.clip(
        interval_days[center] * np.exp(log_shift),
        interval_days[center - 1] + 0.51,
        interval_days[center + 1] - 0.51,
    )
    return np.asarray(np.log(np.where(is_interior, refined_days, interval_days[actions])))
