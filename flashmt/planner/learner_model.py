"""The learner as a Markov decision process: state transitions, rating probabilities and review costs.

The planner represents cards as *points*: an array whose first axis holds the fields of `MemoryState`,
followed by the item's difficulty. It therefore does not depend on what the fields mean.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.memory.model import (
    MemoryState,
    compute_hazard,
    compute_initial_state,
    compute_next_state,
    predict_recall,
)
from flashmt.memory.parameters import Z_SCORE_90, ModelParameters
from flashmt.rating import Rating

RATINGS = np.arange(Rating.AGAIN, Rating.EASY + 1)

# The pseudo-count of the default costs and probabilities.
_PRIOR_WEIGHT_ANSWERS = 8
# The effect of failed repeats is extrapolated linearly from that of one, up to this number.
_MAX_FAILED_REPEATS = 2.0
# The weight of the default speed, so that a few fast first answers do not dominate the estimate.
_SPEED_PRIOR_WEIGHT_SECONDS = 150.0
# The interval in days and the rating of each review in the history that `compute_signature` evaluates.
_SIGNATURE_REVIEWS = (
    (2, Rating.GOOD),
    (8, Rating.GOOD),
    (30, Rating.AGAIN),
    (3, Rating.GOOD),
    (12, Rating.GOOD),
)


@dataclass(frozen=True)
class ReviewCostModel:
    """A learner's rating probabilities and answer durations. Each tuple has an element for each rating."""

    first_rating_probabilities: tuple[float, ...] = (0.35, 0.1, 0.45, 0.1)
    first_answer_seconds: tuple[float, ...] = (14.0, 14.0, 10.0, 7.0)
    pass_rating_probabilities: tuple[float, ...] = (0.0, 0.13, 0.8, 0.07)
    """Conditional on a passed review."""
    review_answer_seconds: tuple[float, ...] = (14.0, 13.0, 8.0, 6.0)
    repeat_seconds: float = 10.0
    """The total duration of the same-day repeats that follow a failed review."""
    first_repeat_seconds: float = 10.0
    """The total duration of the same-day repeats that follow a failed first answer."""
    repeat_counts: tuple[float, ...] = (0.0, 1.0)
    """The mean numbers of failed and of passed same-day repeats that follow a failed review."""
    first_repeat_counts: tuple[float, ...] = (0.0, 1.0)
    """Like `repeat_counts`, for a failed first answer."""

    @classmethod
    def from_answers(
        cls, rating: IntArray, seconds: FloatArray, is_first: Array, is_repeat: Array, is_first_day: Array
    ) -> Self:
        """Estimate the model from recent answers, with shrinkage toward the defaults.

        Args:
            rating: Shape (answers,), like the other arguments.
            seconds: The duration, or 0 if it is unknown.
            is_first: Whether the answer is its card's first.
            is_repeat: Whether the card had already been answered that day.
            is_first_day: Whether the card was started that day.
        """
        defaults = cls()
        is_timed = seconds > 0
        is_review = ~is_first & ~is_repeat
        # One factor scales all default durations, including those of ratings that have not been observed.
        duration_factor = _compute_smoothed_mean(
            seconds[is_timed].sum(),
            np.take(defaults.review_answer_seconds, rating[is_timed] - 1).sum(),
            prior_mean=1.0,
            prior_weight=_SPEED_PRIOR_WEIGHT_SECONDS,
        )

        def estimate_probabilities(mask: Array, prior: tuple[float, ...]) -> tuple[float, ...]:
            counts = np.bincount(rating[mask] - 1, minlength=len(RATINGS))
            return tuple(_compute_smoothed_mean(counts, mask.sum(), np.array(prior)).tolist())

        def estimate_durations(mask: Array, prior: tuple[float, ...]) -> tuple[float, ...]:
            mask = mask & is_timed
            counts = np.bincount(rating[mask] - 1, minlength=len(RATINGS))
            totals = np.bincount(rating[mask] - 1, seconds[mask], minlength=len(RATINGS))
            return tuple(_compute_smoothed_mean(totals, counts, duration_factor * np.array(prior)).tolist())

        is_failed = rating == Rating.AGAIN

        def estimate_repeat_total(values: Array, mask: Array, prior: float) -> float:
            failure_count = (mask & ~is_repeat & is_failed).sum()
            return float(_compute_smoothed_mean(values[mask & is_repeat].sum(), failure_count, prior))

        def estimate_repeat_counts(mask: Array) -> tuple[float, ...]:
            failed_prior, passed_prior = defaults.repeat_counts
            # Further passes are those of a drill.
            passed_count = min(estimate_repeat_total(~is_failed, mask, passed_prior), 1)
            return min(
                estimate_repeat_total(is_failed, mask, failed_prior), _MAX_FAILED_REPEATS
            ), passed_count

        # The estimate over all failures is the prior mean of those for new cards and for reviews.
        repeat_seconds = estimate_repeat_total(seconds, is_timed, duration_factor * defaults.repeat_seconds)
        is_pass = is_review & (rating > Rating.AGAIN)
        return cls(
            first_rating_probabilities=estimate_probabilities(is_first, defaults.first_rating_probabilities),
            first_answer_seconds=estimate_durations(is_first, defaults.first_answer_seconds),
            pass_rating_probabilities=estimate_probabilities(is_pass, defaults.pass_rating_probabilities),
            review_answer_seconds=estimate_durations(is_review, defaults.review_answer_seconds),
            repeat_seconds=estimate_repeat_total(seconds, is_timed & ~is_first_day, repeat_seconds),
            first_repeat_seconds=estimate_repeat_total(seconds, is_timed & is_first_day, repeat_seconds),
            repeat_counts=estimate_repeat_counts(~is_first_day),
            first_repeat_counts=estimate_repeat_counts(is_first_day),
        )

    @cached_property
    def review_seconds_by_rating(self) -> FloatArray:
        """The duration of a review with each rating, including its repeats."""
        return np.add(self.review_answer_seconds, (self.repeat_seconds, 0, 0, 0))

    @cached_property
    def new_card_seconds_by_rating(self) -> FloatArray:
        """The duration of a first answer with each rating, including its repeats."""
        return np.add(self.first_answer_seconds, (self.first_repeat_seconds, 0, 0, 0))

    @cached_property
    def mean_new_card_seconds(self) -> float:
        """The expected study time of a new card on its first day."""
        return float(self.new_card_seconds_by_rating @ self.first_rating_probabilities)

    @cached_property
    def mean_review_seconds(self) -> float:
        """The expected duration of a review at a recall of 0.9."""
        return float(self.compute_expected_seconds(np.array(0.9)))

    def compute_rating_probabilities(self, recall: FloatArray) -> FloatArray:
        """Return the probability of each rating, shape (4, *recall.shape)."""
        probabilities: FloatArray = np.multiply.outer(self.pass_rating_probabilities, recall)
        probabilities[0] = 1 - recall
        return probabilities

    def compute_expected_seconds(self, recall: FloatArray) -> FloatArray:
        """Return the expected duration of a review at each `recall`, including its repeats."""
        failure_seconds = self.review_seconds_by_rating[0]
        pass_seconds = self.review_seconds_by_rating @ self.pass_rating_probabilities
        return np.asarray(failure_seconds + recall * (pass_seconds - failure_seconds))


@dataclass(frozen=True)
class LearnerModel:
    """The memory model and the review costs of one learner. Method arguments broadcast."""

    parameters: ModelParameters
    cost_model: ReviewCostModel
    review_count: int = 0
    """The number of reviews from which `parameters` were estimated."""

    @property
    def pessimistic_hazard_factor(self) -> float:
        """The upper end of the 90% posterior interval of the learner's hazard, divided by its median."""
        return float(np.exp(Z_SCORE_90 * self.parameters.log_hazard_variance**0.5))

    def predict_recall(self, points: Array, elapsed_days: Array) -> FloatArray:
        """Return the recall probability `elapsed_days` after the last review."""
        return np.asarray(
            predict_recall(self.parameters, MemoryState(*points[:-1]), points[-1], elapsed_days)
        )

    def predict_repeat_recall(self, points: Array) -> FloatArray:
        """Return the probability of passing a repeat on the day of the last review."""
        return np.asarray(np.exp(-compute_hazard(self.parameters, MemoryState(*points[:-1]), points[-1], 0)))

    def compute_initial_points(self, difficulty: Array, rating: Array) -> FloatArray:
        """Return the points of new cards at the end of their first day, given the first `rating`."""
        seconds = np.take(self.cost_model.first_answer_seconds, rating - 1)
        state = compute_initial_state(self.parameters, difficulty, rating, seconds)
        return self._apply_same_day_repeats(state, difficulty, rating, self.cost_model.first_repeat_counts)

    def compute_next_points(self, points: Array, elapsed_days: Array, rating: Array) -> FloatArray:
        """Return the points of cards at the end of the day of a review."""
        seconds = np.take(self.cost_model.review_answer_seconds, rating - 1)
        state = compute_next_state(
            self.parameters, MemoryState(*points[:-1]), points[-1], elapsed_days, rating, seconds
        )
        return self._apply_same_day_repeats(state, points[-1], rating, self.cost_model.repeat_counts)

    def compute_signature(self) -> FloatArray:
        """Return the log odds of recall along fixed review histories.

        Models with similar signatures have similar policies.
        """
        points = self.compute_initial_points(0.0, RATINGS)
        log_odds = []
        for interval_days, rating in _SIGNATURE_REVIEWS:
            recall = self.predict_recall(points, np.array([[interval_days], [4 * interval_days]]))
            log_odds.append(np.log(recall / (1 - recall)))
            points = self.compute_next_points(points, interval_days, np.array(rating))
        return np.array(log_odds)

    def _apply_same_day_repeats(
        self, state: MemoryState, difficulty: Array, rating: Array, repeat_counts: tuple[float, ...]
    ) -> FloatArray:
        """Stack the arguments into points, with the mean effect of `repeat_counts` on each failed card."""
        points = np.array(np.broadcast_arrays(*state, difficulty, rating)[:-1], dtype=float)
        is_failed = np.broadcast_to(rating == Rating.AGAIN, points.shape[1:])
        failed_points = points[:, is_failed]
        failed_states, failed_difficulty = failed_points[:-1], failed_points[-1]
        seconds = self.cost_model.review_answer_seconds[Rating.GOOD - 1]
        for repeat_rating, count in zip((Rating.AGAIN, Rating.GOOD), repeat_counts, strict=True):
            repeated_states = compute_next_state(
                self.parameters,
                MemoryState(*failed_states),
                failed_difficulty,
                0,
                repeat_rating.value,
                seconds,
            )
            failed_states += count * (np.array(repeated_states) - failed_states)
        points[:-1, is_failed] = failed_states
        return points


def draw_ratings(probabilities: FloatArray, uniform_draws: FloatArray) -> IntArray:
    """Convert `uniform_draws` to ratings by inverse CDF. The first axis of `probabilities` is the rating."""
    thresholds = np.cumsum(probabilities, axis=0)[:-1]
    return np.asarray(1 + sum(uniform_draws > threshold for threshold in thresholds))


def _compute_smoothed_mean(
    total: Array, count: Array, prior_mean: Array, prior_weight: float = _PRIOR_WEIGHT_ANSWERS
) -> Array:
    return (total + prior_weight * prior_mean) / (count + prior_weight)
