"""A simulated learner whose forgetting curve is from a different family than flashmt's memory model."""

from dataclasses import dataclass

import numpy as np

from flashmt.memory.review_log import ReviewLog
from flashmt.rating import Rating

MILLISECONDS_PER_DAY = 86_400_000


@dataclass(frozen=True)
class ParametricCurveLearner:
    """A learner with one stability per card: the days until recall falls to 90%.

    A pass multiplies the stability, and a failure halves it.
    """

    curve: str
    """Either "exponential" or "power"."""
    initial_stability_days: float = 3.0
    spacing_exponent: float = 1.0
    """The exponent of the failure probability in the stability gain of a pass."""

    def compute_recall(self, stability_days, elapsed_days):
        """Compute the true probability of a pass."""
        relative_elapsed = elapsed_days / stability_days
        return 0.9**relative_elapsed if self.curve == "exponential" else (1 + relative_elapsed) ** -0.152

    def compute_next_stability(self, stability_days, elapsed_days, is_passed):
        """Compute the stability after an answer."""
        failure_probability = 1 - self.compute_recall(stability_days, elapsed_days)
        gain = 1.5 * (10 * failure_probability) ** self.spacing_exponent * (stability_days / 3) ** -0.2
        return np.where(is_passed, stability_days * (1 + gain), np.maximum(stability_days / 2, 0.5))

    def simulate_reviews(self, day_count, new_per_day, seed=0):
        """Simulate reviews at random intervals. Return the log, and the true recall of each row."""
        rng = np.random.default_rng(seed)
        card_count = day_count * new_per_day
        cards = np.arange(card_count)
        day = cards // new_per_day
        stability_days = np.full(card_count, self.initial_stability_days)
        interval_days = np.full(card_count, 3.0)
        steps = [(cards, day, np.full(card_count, Rating.GOOD), np.full(card_count, np.nan))]
        while (day < day_count).any():
            elapsed_days = np.ceil(interval_days * rng.lognormal(0, 0.8, card_count)).astype(int)
            day = day + elapsed_days
            recall = self.compute_recall(stability_days, elapsed_days)
            is_passed = rng.random(card_count) < recall
            steps.append((cards, day, np.where(is_passed, Rating.GOOD, Rating.AGAIN), recall))
            stability_days = self.compute_next_stability(stability_days, elapsed_days, is_passed)
            interval_days = np.where(is_passed, interval_days * 2, np.ceil(interval_days / 3))
            interval_days = np.minimum(interval_days, day_count)
        card, day, rating, recall = map(np.concatenate, zip(*steps, strict=True))
        rows = np.argsort(day, kind="stable")[: (day < day_count).sum()]
        return ReviewLog.from_columns(card, day * MILLISECONDS_PER_DAY, day, rating)[rows], recall[rows]
