"""A memory model with three discrete states, small enough to check the solvers by exhaustive search."""

from dataclasses import dataclass
from typing import NamedTuple, override

import numpy as np

from flashmt.planner.grid import StateGrid
from flashmt.planner.learner_model import LearnerModel, ReviewCostModel
from flashmt.rating import Rating

STATE_COUNT = 3
THREE_STATE_GRID = StateGrid(np.zeros(2), np.array([STATE_COUNT - 1.0, 0.0]), np.array([STATE_COUNT, 1]))


class ReviewOutcome(NamedTuple):
    probability: float
    seconds: float
    next_state: int


@dataclass(frozen=True)
class ThreeStateModel(LearnerModel):
    """A pass after at least two days increments the state, and a lapse resets it to 0."""

    half_lives: tuple = ()
    """In days, for each state."""

    @classmethod
    def from_seed(cls, seed):
        """Build a model with random half-lives and review costs."""
        rng = np.random.default_rng(seed)
        cost_model = ReviewCostModel(
            review_answer_seconds=tuple(rng.uniform(4, 20, 4)), repeat_seconds=rng.uniform(0, 20)
        )
        return cls(None, cost_model, half_lives=tuple(np.cumprod(rng.uniform(2, 4, STATE_COUNT))))

    @property
    @override
    def pessimistic_hazard_factor(self):
        return 1.0

    @override
    def predict_recall(self, points, elapsed_days):
        return 0.5 ** (elapsed_days / np.take(self.half_lives, np.round(points[0]).astype(int)))

    @override
    def compute_initial_points(self, difficulty, rating):
        return np.array(np.broadcast_arrays(1.0 * (rating == Rating.EASY), difficulty))

    @override
    def compute_next_points(self, points, elapsed_days, rating):
        passed_state = np.minimum(points[0] + (elapsed_days >= 2), STATE_COUNT - 1)
        state = np.where(rating == Rating.AGAIN, 0, passed_state)
        return np.array([state, np.zeros_like(state)])

    def enumerate_outcomes(self, state, elapsed_days):
        """Yield the outcome of each rating, computed independently of the planner's vectorized methods."""
        cost_model = self.cost_model
        recall = 0.5 ** (elapsed_days / self.half_lives[state])
        yield ReviewOutcome(1 - recall, cost_model.review_answer_seconds[0] + cost_model.repeat_seconds, 0)
        passed_state = min(state + (elapsed_days >= 2), STATE_COUNT - 1)
        for probability, seconds in zip(
            cost_model.pass_rating_probabilities[1:], cost_model.review_answer_seconds[1:], strict=True
        ):
            yield ReviewOutcome(recall * probability, seconds, passed_state)

    def compute_lapse_probability(self, state, elapsed_days):
        """Return the probability of failing a review in `state`."""
        return 1 - 0.5 ** (elapsed_days / self.half_lives[state])
