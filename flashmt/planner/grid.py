"""A regular grid over card points (see `learner_model`), with multilinear interpolation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.planner.learner_model import RATINGS, LearnerModel, draw_ratings

MAX_INTERVAL_DAYS = 3650

# Nodes for each field of `MemoryState`. The first field has the largest effect on the policy.
_STATE_NODE_COUNTS = (18, 5, 4)
_DIFFICULTY_STEP = 0.7
_MAX_DIFFICULTY_NODES = 3
_COARSE_STATE_NODE_COUNTS = (16, 3, 2)
_MAX_COARSE_DIFFICULTY_NODES = 2
# The size of the simulation that finds the reachable states.
_SAMPLE_CARD_COUNT = 200
_SAMPLE_REVIEW_COUNT = 14


class _Axis(NamedTuple):
    field_index: int
    low: float
    nodes_per_unit: float
    max_coordinate: float
    """Slightly below the last node's index, so that truncation gives a valid cell."""
    stride: int


@dataclass(frozen=True)
class StateGrid:
    """The bounds and node count of each dimension. Nodes are indexed in C order."""

    low: FloatArray
    high: FloatArray
    shape: IntArray

    @classmethod
    def from_points(cls, learner_model: LearnerModel, points: FloatArray, difficulties: FloatArray) -> Self:
        """Build a grid that covers `points` and the states reachable by cards of these `difficulties`."""
        min_difficulty, max_difficulty = np.quantile(difficulties, (0.01, 0.99))
        if max_difficulty - min_difficulty < _DIFFICULTY_STEP / 4:
            min_difficulty = max_difficulty = difficulties.mean()
        reachable_points = _sample_reachable_points(learner_model, min_difficulty, max_difficulty)
        low, high = np.quantile(reachable_points, (0.002, 0.998), axis=1)
        if points.size:
            observed_low, observed_high = np.quantile(points, (0.005, 0.995), axis=1)
            low = np.minimum(low, observed_low)
            high = np.maximum(high, observed_high)
        low[-1] = min_difficulty
        high[-1] = max_difficulty
        difficulty_step_count = np.ceil((max_difficulty - min_difficulty) / _DIFFICULTY_STEP)
        difficulty_node_count = min(1 + difficulty_step_count, _MAX_DIFFICULTY_NODES)
        shape = np.array([*_STATE_NODE_COUNTS, difficulty_node_count], dtype=np.int64)
        return cls(low, high, np.where(high - low > 1e-6, shape, 1))

    @cached_property
    def node_count(self) -> int:
        return int(self.shape.prod())

    @cached_property
    def points(self) -> FloatArray:
        """The coordinates of the nodes, shape (dimensions, nodes)."""
        axes = map(np.linspace, self.low, self.high, self.shape, strict=True)
        return np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(self.shape), -1)

    def build_coarse_grid(self) -> Self:
        """Return a grid with the same bounds and fewer nodes, sufficient to solve for exam prices."""
        max_shape = (*_COARSE_STATE_NODE_COUNTS[: len(self.shape) - 1], _MAX_COARSE_DIFFICULTY_NODES)
        return replace(self, shape=np.minimum(self.shape, max_shape))

    def append_index_axis(self, node_count: int) -> Self:
        """Return the grid with a last dimension whose nodes are at 0 to `node_count - 1`."""
        return type(self)(
            np.append(self.low, 0), np.append(self.high, node_count - 1), np.append(self.shape, node_count)
        )

    def covers_points(self, points: FloatArray) -> bool:
        """Return whether 98% of `points` are within the bounds plus a 5% margin, ignoring difficulty."""
        margin = (self.high - self.low) / 20 + 1e-6
        is_outside = (self.low - margin > points.T) | (self.high + margin < points.T)
        return bool(is_outside[:, :-1].any(axis=1).sum() <= points.shape[1] / 50)

    def compute_corner_weights(self, points: Array) -> tuple[IntArray, FloatArray]:
        """Return the node indices and interpolation weights of the corners of each point's cell.

        Both have shape (corners, *points.shape[1:]). Points outside the grid are clamped to its bounds.
        """
        base_node, axis_weights = self._locate_cells(points)
        weights = np.ones((1, *points.shape[1:]))
        for axis_weight in axis_weights:
            weights = np.concatenate([weights * (1 - axis_weight), weights * axis_weight])
        return np.add.outer(self._corner_offsets, base_node), weights

    def interpolate_table(self, table: FloatArray, points: Array, rows: Array = 0) -> FloatArray:
        """Interpolate `table`, of shape (rows, nodes) or (nodes,), at each point in its element of `rows`.

        Points outside the grid are clamped to its bounds.
        """
        base_node, axis_weights = self._locate_cells(points)
        values = table.take(np.add.outer(self._corner_offsets, base_node + rows * self.node_count))
        for axis_weight in reversed(axis_weights):  # each axis halves the number of corners
            lower = values[: len(values) // 2]
            upper = values[len(values) // 2 :]
            values = lower + axis_weight * (upper - lower)
        return np.asarray(values[0])

    def _locate_cells(self, points: Array) -> tuple[IntArray, list[FloatArray]]:
        """Return the lowest node of each point's cell, and its fractional position along each axis."""
        base_node = np.zeros(points.shape[1:], np.int64)
        axis_weights = []
        for axis in self._axes:
            coordinate = (points[axis.field_index] - axis.low) * axis.nodes_per_unit
            coordinate = np.minimum(np.maximum(coordinate, 0), axis.max_coordinate)
            cell_index = coordinate.astype(np.int64)
            base_node = base_node + cell_index * axis.stride
            axis_weights.append(coordinate - cell_index)
        return base_node, axis_weights

    @cached_property
    def _axes(self) -> list[_Axis]:
        """The axes that have more than one node."""
        return [
            _Axis(
                field_index=index,
                low=low,
                nodes_per_unit=(node_count - 1) / (high - low),
                max_coordinate=node_count - 1 - 1e-9,
                stride=int(self.shape[index + 1 :].prod()),
            )
            for index, (low, high, node_count) in enumerate(zip(self.low, self.high, self.shape, strict=True))
            if node_count > 1
        ]

    @cached_property
    def _corner_offsets(self) -> IntArray:
        offsets = np.zeros(1, np.int64)
        for axis in self._axes:
            offsets = np.append(offsets, offsets + axis.stride)
        return offsets


def _sample_reachable_points(
    learner_model: LearnerModel, min_difficulty: float, max_difficulty: float
) -> FloatArray:
    """Return the points visited by simulated cards that are reviewed at a range of target recalls."""
    rng = np.random.default_rng(0)
    candidate_days = np.geomspace(1, MAX_INTERVAL_DAYS, 20).round()
    target_recall = rng.uniform(0.6, 0.97, _SAMPLE_CARD_COUNT)
    difficulty = rng.uniform(min_difficulty, max_difficulty, _SAMPLE_CARD_COUNT)
    points = learner_model.compute_initial_points(difficulty, rng.choice(RATINGS, _SAMPLE_CARD_COUNT))
    visited_points = [points]
    total_days = np.zeros(_SAMPLE_CARD_COUNT)
    for _ in range(_SAMPLE_REVIEW_COUNT):
        meets_target = learner_model.predict_recall(points, candidate_days[:, None]) > target_recall
        interval_days = candidate_days[np.maximum(meets_target.sum(axis=0) - 1, 0)]
        recall = learner_model.predict_recall(points, interval_days)
        probabilities = learner_model.cost_model.compute_rating_probabilities(recall)
        ratings = draw_ratings(probabilities, rng.random(_SAMPLE_CARD_COUNT))
        points = learner_model.compute_next_points(points, interval_days, ratings)
        total_days += interval_days
        visited_points.append(points[:, total_days < MAX_INTERVAL_DAYS])
    return np.hstack(visited_points)


def find_bracket(query_values: Array, knots: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the index of the knot below each query value, and the interpolation weight of the next knot.

    `knots` must be increasing, with at least two elements. Values outside its range are clamped.
    """
    position = np.interp(query_values, knots, np.arange(len(knots)))
    lower_index = np.minimum(position.astype(np.int64), len(knots) - 2)
    return lower_index, position - lower_index


def interpolate_rows(query_values: Array, knots: FloatArray, table: FloatArray) -> FloatArray:
    """Linearly interpolate `table`, which has a row for each knot, to a row for each query value."""
    row, weight = find_bracket(query_values, knots)
    return np.asarray(table[row] + weight[:, None] * (table[row + 1] - table[row]))
