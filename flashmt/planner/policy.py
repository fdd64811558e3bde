"""Lookup in the solved long-term policy: the optimal interval and the value of each state at each price."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray
from flashmt.planner.grid import StateGrid, find_bracket, interpolate_rows
from flashmt.planner.learner_model import RATINGS, LearnerModel

MIN_PLANNED_RECALL = 0.5
"""No interval of more than two weeks is planned to end below this recall, at any price."""


@dataclass(frozen=True)
class ReviewPolicy:
    """Policy tables of shape (prices, nodes).

    A price is the Lagrange multiplier of study time, in card-days of memory per second. In the methods,
    `row` is the index of each card's price, and `elapsed_days` counts from its last review. A card's
    `importance` divides its price.
    """

    grid: StateGrid
    discount: float
    """The discount factor per day."""
    prices: FloatArray
    log_intervals: FloatArray
    values: FloatArray
    """The discounted cost-to-go just after a review: days forgotten plus price times seconds."""
    source: ReviewPolicy | None = None
    """The solved policy, if this one was interpolated from it."""

    def interpolate_at_prices(self, prices: Array) -> Self:
        """Return the policy with a row for each of `prices`, which must lie within the solved range."""
        return replace(
            self,
            prices=np.asarray(prices, dtype=float),
            log_intervals=interpolate_rows(np.log(prices), np.log(self.prices), self.log_intervals),
            values=interpolate_rows(prices, self.prices, self.values),
            source=self.source or self,
        )

    def drop_prices_below(self, min_price: float) -> Self:
        """Return the policy with only the rows that are needed to interpolate from `min_price` upward."""
        first_row, _ = find_bracket(min_price, self.prices)
        return self.interpolate_at_prices(self.prices[first_row:])

    def compute_intervals(self, points: Array, row: Array, importance: Array = 1.0) -> FloatArray:
        """Return the optimal days from each card's last review to its next, unrounded."""
        return np.exp(self._compute_log_intervals(points, row, importance))

    def compute_log_overdue_ratio(
        self, points: FloatArray, row: Array, elapsed_days: Array, importance: Array = 1.0
    ) -> FloatArray:
        """Return the log of the elapsed time over the optimal interval, which is the review priority.

        Optimal intervals grow approximately as a power of the price, so this ranks cards by the highest
        price at which they are due. That is the correct order in a backlog, where the effective price
        exceeds the planned one.
        """
        return np.asarray(np.log(elapsed_days + 0.5) - self._compute_log_intervals(points, row, importance))

    def select_card_policy(self, row: int, importance: float) -> ReviewPolicy:
        """Return the policy whose only row applies to a card of `importance` at the price of `row`."""
        solved = self.source or self
        price = np.clip(self.prices[row] / importance, solved.prices[0], solved.prices[-1])
        return solved.interpolate_at_prices([price])

    def compute_future_seconds(self, points: Array, price: float) -> FloatArray:
        """Return each card's discounted future study time: the derivative of its value in the price."""
        row = int(np.clip(np.searchsorted(self.prices, price), 1, len(self.prices) - 1))
        value_difference = self.grid.interpolate_table(self.values[row] - self.values[row - 1], points)
        return np.asarray(value_difference / (self.prices[row] - self.prices[row - 1]))

    def compute_review_action_cost(
        self, learner_model: LearnerModel, points: Array, row: Array, elapsed_days: Array
    ) -> FloatArray:
        """Return each card's expected cost-to-go if it is reviewed after `elapsed_days`."""
        cost_model = learner_model.cost_model
        recall = learner_model.predict_recall(points, elapsed_days)
        ratings = RATINGS.reshape(-1, *[1] * recall.ndim)
        next_points = learner_model.compute_next_points(points, elapsed_days, ratings)
        next_values = self.grid.interpolate_table(self.values, next_points, row)
        expected_value = (cost_model.compute_rating_probabilities(recall) * next_values).sum(axis=0)
        return np.asarray(self.prices[row] * cost_model.compute_expected_seconds(recall) + expected_value)

    def _compute_log_intervals(self, points: Array, row: Array, importance: Array) -> FloatArray:
        """Interpolate the log intervals at the price of `row` divided by `importance`."""
        if importance == 1 if isinstance(importance, float) else (importance == 1).all():
            return self.grid.interpolate_table(self.log_intervals, points, row)
        solved = self.source or self
        lower_row, weight = find_bracket(np.log(self.prices[row] / importance), np.log(solved.prices))
        rows = np.array([lower_row, lower_row + 1])
        lower, upper = self.grid.interpolate_table(solved.log_intervals, points[:, None], rows)
        return np.asarray(lower + weight * (upper - lower))
