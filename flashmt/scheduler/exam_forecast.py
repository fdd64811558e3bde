"""Each upcoming exam's forecast, its cards at risk, and the notice of a drop."""

from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import IntArray
from flashmt.planner.allocation import MAX_EXAM_HORIZON_DAYS
from flashmt.planner.inputs import UNSCHEDULED_DAY
from flashmt.scheduler.daily_usage import DailyUsage
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.estimate import Estimate
from flashmt.scheduler.exam_estimator import ExamEstimator
from flashmt.scheduler.exam_peaks import ExamPeak, load_exam_peaks
from flashmt.scheduler.snapshot import load_snapshot
from flashmt.text import format_day_count, pluralize

_MIN_REPORTED_DROP = 0.05
_MAX_AT_RISK_RECALL = 0.8
_MAX_AT_RISK_COUNT = 50


class CardRisk(NamedTuple):
    """A started card that is likely to be missed at the exam unless it is reviewed."""

    card_id: int
    recall: Estimate
    """On the morning of the exam, without further reviews."""
    due: date | None
    """The next review, or None if none is planned before the exam."""


@dataclass(frozen=True)
class ForecastDrop:
    """A fall of an exam's forecast since its goal was set, and two alternative ways to restore it."""

    previous_recall: float
    previous_day: date
    required_minutes: int | None
    """The daily minutes that restore `previous_recall`, or None if more time cannot."""
    excess_card_count: int | None
    """The cards to suspend so that the others reach `previous_recall`, or None if no number does."""
    notice: str


@dataclass(frozen=True)
class ExamForecast:
    """The forecast of one exam, assuming that the learner follows the plan."""

    deck: str
    """The name of the deck that the goal is set on."""
    day: date
    days_left: int
    recall: Estimate
    """The fraction of all cards, started or not, that is recalled on the morning of the exam."""
    card_count: int
    is_weighted: bool
    """Whether `recall` counts each word as often as it occurs."""
    new_count: int
    """The cards that are not started yet."""
    at_risk: list[CardRisk]
    """Weakest first, at most `_MAX_AT_RISK_COUNT`."""
    drop: ForecastDrop | None

    @property
    def summary(self) -> str:
        """The forecast as a sentence."""
        weighting = ", weighted by frequency" if self.is_weighted else ""
        return (
            f"“{self.deck}”: at the exam in {format_day_count(self.days_left)},"
            f" expect to know {self.recall.mean:.0%} (likely {self.recall.format_percent_range()})"
            f" of {pluralize(self.card_count, 'card')}{weighting}."
        )

    @property
    def status_text(self) -> str:
        """The forecast for a table cell, such as "85% (72–93) in 21 days"."""
        return f"{self.recall.format_percent()} in {format_day_count(self.days_left)}"


def forecast_exams(day_state: DayState, goal_deck_ids: Container[int]) -> list[ExamForecast]:
    """Forecast the planned exams that are set on `goal_deck_ids` and have cards, nearest first."""
    groups = day_state.goal_groups
    planner = day_state.day_planner
    group_indices = [
        index for index in planner.exam_policies if groups.members[index].deck_id in goal_deck_ids
    ]
    if not group_indices:
        return []
    exam_groups = replace(groups, members=[groups.members[index] for index in group_indices])
    snapshot = load_snapshot(day_state.context, exam_groups, day_state.posterior, MAX_EXAM_HORIZON_DAYS)
    spent_seconds = DailyUsage(day_state).spent_seconds
    peaks = load_exam_peaks(day_state.context)
    forecasts = []
    for index, deck_group, card_ids in zip(
        group_indices, snapshot.deck_groups, snapshot.card_ids_by_group, strict=True
    ):
        allocation = planner.allocations[index]
        estimator = ExamEstimator.from_allocation(
            snapshot.learner_model,
            day_state.posterior,
            deck_group,
            groups.weekly_budget,
            allocation,
            spent_seconds[index],
        )
        if not estimator.problem.card_count:
            continue
        deck_id = groups.members[index].deck_id
        days_left = planner.exam_policies[index].days_until_exam
        recall = estimator.estimate_recall(allocation.exam_seconds_per_day)
        forecast = ExamForecast(
            deck=day_state.context.deck_configs.by_id[deck_id].deck_name,
            day=date.fromordinal(groups.today + days_left),
            days_left=days_left,
            recall=recall,
            card_count=estimator.problem.card_count,
            is_weighted=estimator.is_weighted,
            new_count=len(deck_group.new_cards),
            at_risk=_list_cards_at_risk(estimator, card_ids, groups.today, days_left),
            drop=None,
        )
        if (peak := peaks.get(deck_id)) and recall.mean <= peak.recall - _MIN_REPORTED_DROP:
            drop = _build_drop(forecast, peak, estimator, allocation.exam_seconds_per_day)
            forecast = replace(forecast, drop=drop)
        forecasts.append(forecast)
    return sorted(forecasts, key=lambda forecast: forecast.day)


def _list_cards_at_risk(
    estimator: ExamEstimator, card_ids: IntArray, today: int, days_left: int
) -> list[CardRisk]:
    recalls = estimator.predict_unreviewed_recalls()
    risks = []
    for row in np.argsort(recalls[0], kind="stable")[:_MAX_AT_RISK_COUNT]:
        mean, *bounds = recalls[:, row]
        if mean < _MAX_AT_RISK_RECALL:
            due_day = int(estimator.deck_group.started_cards.due_day[row])
            is_planned = due_day != UNSCHEDULED_DAY and due_day < days_left
            due = date.fromordinal(today + max(due_day, 0)) if is_planned else None
            risks.append(CardRisk(int(card_ids[row]), Estimate.from_bounds(mean, bounds), due))
    return risks


def _build_drop(
    forecast: ExamForecast, peak: ExamPeak, estimator: ExamEstimator, seconds_per_day: float
) -> ForecastDrop:
    required_minutes = estimator.find_required_minutes(seconds_per_day, peak.recall)
    excess_count = estimator.find_excess_card_count(seconds_per_day, peak.recall)
    remedies = []
    if required_minutes:
        remedy = f"study {pluralize(required_minutes, 'minute')} a day instead of {seconds_per_day / 60:.3g}"
        if 60 * required_minutes > estimator.weekly_budget.seconds_per_day:
            remedy += " (above your daily budget)"
        remedies.append(remedy)
    elif estimator.is_limited_by_new_cards:
        remedies.append("allow more new cards a day")
    if excess_count and excess_count <= forecast.new_count:
        remedies.append(f"suspend {excess_count:,} of the cards not yet begun")
    elif excess_count:
        new_card_text = "every card not yet begun and " if forecast.new_count else ""
        remedies.append(f"suspend {new_card_text}the {excess_count - forecast.new_count:,} weakest")
    notice = (
        f"The exam forecast for “{forecast.deck}” has dropped from {peak.recall:.0%} to"
        f" {forecast.recall.mean:.0%} (likely {forecast.recall.format_percent_range()}). "
    )
    notice += (
        f"To restore it, {', or '.join(remedies)}." if remedies else "Too few days remain to restore it."
    )
    return ForecastDrop(peak.recall, date.fromordinal(peak.day), required_minutes, excess_count, notice)
