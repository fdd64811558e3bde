"""A forecast with its 90% interval, and its text."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.memory.parameters import Z_SCORE_90


class Estimate(NamedTuple):
    """An expected value and its 90% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def from_samples(cls, samples: FloatArray) -> Self:
        """Fit a normal distribution to non-negative `samples`, which can be too few for quantiles."""
        mean = float(samples.mean())
        margin = Z_SCORE_90 * float(samples.std(ddof=1))
        return cls(mean, max(mean - margin, 0.0), mean + margin)

    @classmethod
    def from_probabilities(cls, samples: FloatArray) -> Self:
        """Fit a normal distribution to the log odds of `samples`, so the interval stays within (0, 1)."""
        log_odds = np.log(samples / (1 - samples))
        margins = np.array([Z_SCORE_90, -Z_SCORE_90]) * log_odds.std(ddof=1)
        return cls.from_bounds(samples.mean(), 1 / (1 + np.exp(margins - log_odds.mean())))

    @classmethod
    def from_bounds(cls, mean: float, bounds: Iterable[float]) -> Self:
        """Build the smallest interval that contains `mean` and all of `bounds`."""
        values = [float(mean), *map(float, bounds)]
        return cls(values[0], min(values), max(values))

    def format_count(self) -> str:
        """Format as "12 (9–15)", without the interval if its bounds round to the same integer."""
        return self._format_scaled(1, "")

    def format_percent(self) -> str:
        """Format fractions as "85% (72–93)", without the interval if its bounds round to the same integer."""
        return self._format_scaled(100, "%")

    def format_percent_range(self) -> str:
        """Format the interval of fractions as "72–93%"."""
        return f"{100 * self.low:.0f}–{self.high:.0%}"

    def _format_scaled(self, scale: int, unit: str) -> str:
        mean, low, high = (round(scale * value) for value in self)
        return f"{mean:,}{unit} ({low:,}–{high:,})" if low != high else f"{mean:,}{unit}"
