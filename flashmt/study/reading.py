"""`learner.reading`: how much of a weighted deck's text the learner understands, now and later."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from flashmt.errors import FlashmtError
from flashmt.planner.allocation import MAX_EXAM_HORIZON_DAYS
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.estimate import Estimate
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.occurrences import list_decks_with_occurrences
from flashmt.text import format_day_count, pluralize
lazy from flashmt.scheduler.coverage import DeckText
lazy from flashmt.scheduler.understanding import predict_understanding

DEFAULT_FORECAST_DAYS = 56
TARGET_COVERAGES = (0.95, 0.98)
"""The usual thresholds for reading with some help, and without."""


class DayCoverage(NamedTuple):
    """The forecast text coverage at the start of a day."""

    day: date
    coverage: Estimate


class CoverageTarget(NamedTuple):
    """The study that reaches `coverage` on the last day of a forecast. None means that no time does."""

    coverage: float
    minutes_per_day: int | None
    """On a day of weekday weight 1. It is 0 if the coverage is reached today."""
    total_minutes: float | None


@dataclass(frozen=True)
class CoverageForecast:
    """The text coverage of one deck."""

    deck: str
    coverage: float
    """The expected fraction of the text's word occurrences that the learner understands today."""
    word_count: int
    occurrence_count: float
    days: list[DayCoverage]
    """From today on, if the learner follows the plan."""
    targets: list[CoverageTarget]
    is_tested: bool
    """If false, the learner has answered too few words, and the figures are close to a typical learner's."""

    @property
    def weeks(self) -> list[DayCoverage]:
        """Every seventh element of `days`, and the last."""
        return [*self.days[:-1:7], self.days[-1]]

    @property
    def summary(self) -> str:
        """Sentences on today's coverage and on each target, one on each line."""
        last_day, last_coverage = self.days[-1]
        day_text = f"{last_day.day} {last_day:%b}"
        lines = [
            f"You understand about {format_coverage(self.coverage)} of this text"
            f" ({pluralize(self.word_count, 'word')}, {self.occurrence_count:,.0f} occurrences).",
            f"Following the plan, expect {format_coverage(last_coverage.mean)} on {day_text},"
            f" in {format_day_count(len(self.days) - 1)}.",
        ]
        for coverage, minutes_per_day, total_minutes in self.targets:
            if minutes_per_day is None or total_minutes is None:
                lines.append(f"{coverage:.0%} is out of reach by {day_text}.")
            elif minutes_per_day:
                daily_text = pluralize(minutes_per_day, "minute")
                lines.append(
                    f"{coverage:.0%} by {day_text} would take about {daily_text} a day"
                    f" ({_format_total_minutes(total_minutes)} in all)."
                )
            else:
                lines.append(f"You have reached {coverage:.0%}.")
        if not self.is_tested:
            lines.append("These are guesses until you take the deck's placement test.")
        return "\n".join(lines)


class LearnerReading:
    """The object `learner.reading`."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context

    def list_weighted_decks(self) -> list[str]:
        """Return the names of the decks that have a text: a positive count, in them or in a sub-deck."""
        deck_ids = list_decks_with_occurrences(self._context.db)
        configs = self._context.deck_configs
        return [
            config.deck_name
            for config in (configs.by_id.values() if deck_ids else ())
            if any(member.deck_id in deck_ids for member in configs.get_subtree(config.deck_name))
        ]

    def predict_understanding(self, note_ids: Collection[int]) -> dict[int, float]:
        """Return the probability that the learner understands each note today. Unknown ids are omitted."""
        return predict_understanding(self._ensure_day_state(), note_ids)

    def get_coverage(self, deck: str) -> float | None:
        """Return the fraction of the text of `deck` that the learner understands, or None if it has none."""
        text = DeckText.from_deck(self._ensure_day_state(), deck)
        return text.coverage if text else None

    def forecast_coverage(self, deck: str, days: int | None = None) -> CoverageForecast:
        """Forecast the coverage of `deck` for `days` days: by default until its exam, or else for 8 weeks."""
        if days is not None and not (isinstance(days, int) and 1 <= days <= MAX_EXAM_HORIZON_DAYS):
            raise FlashmtError(f"days must be an integer from 1 to {MAX_EXAM_HORIZON_DAYS}, got {days!r}.")
        config = self._context.deck_configs.get_by_name(deck)
        today = self._context.get_today()
        text = DeckText.from_deck(self._scheduler.ensure_plan(today.toordinal()), deck)
        if text is None:
            raise FlashmtError(
                f"The deck “{config.deck_name}” has no occurrence counts. Make a deck of a text with"
                " `flashmt mine`, or import a word list with a column “occurrences”."
            )
        if days is None:
            exam_days = (config.goal.exam - today).days if config.goal.exam else 0
            days = exam_days if 1 <= exam_days <= MAX_EXAM_HORIZON_DAYS else DEFAULT_FORECAST_DAYS
        day_coverages = [
            DayCoverage(today + timedelta(offset), Estimate.from_probabilities(samples))
            for offset, samples in enumerate(text.simulate_coverage(days + 1))
        ]
        study_day_count = float(
            text.day_state.goal_groups.weekly_budget.get_weekday_weight(np.arange(days)).sum()
        )
        targets = [
            CoverageTarget(coverage, minutes, minutes and minutes * study_day_count)
            for coverage, minutes in text.find_required_minutes(TARGET_COVERAGES, days).items()
        ]
        return CoverageForecast(
            config.deck_name,
            text.coverage,
            len(text.counts),
            float(text.counts.sum()),
            day_coverages,
            targets,
            text.is_tested,
        )

    def _ensure_day_state(self) -> DayState:
        return self._scheduler.ensure_day_state(self._context.get_timestamp().day)


def format_coverage(coverage: float) -> str:
    """Format a fraction as "93.4%". An estimate is never shown as 100%."""
    return f"{min(coverage, 0.999):.1%}"


def format_coverage_range(coverage: Estimate) -> str:
    """Format the interval of `coverage` as "92.1–94.0%", or as "" if its bounds are equal when formatted."""
    low, high = format_coverage(coverage.low), format_coverage(coverage.high)
    return "" if low == high else f"{low.removesuffix('%')}–{high}"


def _format_total_minutes(minutes: float) -> str:
    return pluralize(max(round(minutes), 1), "minute") if minutes < 120 else f"{minutes / 60:,.0f} hours"
