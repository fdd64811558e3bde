"""`learner.schedule`: planning control, workload forecasts, card explanations and the decay estimate."""

from dataclasses import dataclass
from datetime import date
from numbers import Integral
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from flashmt.errors import FlashmtError
from flashmt.memory.parameters import Z_SCORE_90
from flashmt.memory.replay import estimate_log_decay_rate
from flashmt.scheduler.estimate import Estimate
from flashmt.scheduler.leeches import find_leeches, is_leech
from flashmt.scheduler.scheduler import Scheduler
from flashmt.scheduler.word_catalog import (
    compute_pending_features,
    defer_feature_computation,
    has_pending_features,
)
from flashmt.store.cards import LearnerCardRow, get_learner_card
from flashmt.store.scheduling import count_due_cards, count_new_cards, count_started_cards
from flashmt.study.cards import Card
from flashmt.text import pluralize
lazy from flashmt.scheduler.exam_forecast import ExamForecast, forecast_exams
lazy from flashmt.scheduler.explain import CardExplanation, explain_card
lazy from flashmt.scheduler.forecast import forecast_workload

MAX_OUTLOOK_DAYS = 365
_MAX_TYPICAL_DECAY_RATIO = 1.5


@dataclass(frozen=True)
class DayForecast:
    """The simulated workload of one day. For today, it covers only the remaining work."""

    day: date
    reviews: Estimate
    new: Estimate
    minutes: Estimate
    recall: Estimate | None
    """The mean over the started cards at the start of the day."""
    exam_decks: tuple[str, ...] = ()
    """The names of the decks whose exam is on this day."""


class DayBacklog(NamedTuple):
    """The workload of one day if nothing is studied before it."""

    day: date
    card_count: int
    minutes: float


@dataclass(frozen=True)
class DecayEstimate:
    """A learner's rate of forgetting, relative to the population."""

    ratio: Estimate
    """The learner's decay rate divided by the typical learner's. Above 1 means faster forgetting."""
    population_quantile: float
    """The fraction of learners with a lower decay rate."""
    answer_count: int
    summary: str


class Schedule:
    """The object `learner.schedule`."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context
        self._memory_cache = scheduler.memory_cache

    def defer_planning(self) -> None:
        """Let study continue on a stale plan. The caller runs `plan` in another thread whenever `stale`."""
        self._scheduler.is_planning_deferred = True
        defer_feature_computation(self._context.db)

    @property
    def stale(self) -> bool:
        """Whether the day, a goal or the model has changed since the last plan, or features are missing."""
        return self._scheduler.ensure_day_state(self._today).is_stale or has_pending_features(
            self._context.db
        )

    def plan(self) -> None:
        """Build a new plan if the stored one is stale."""
        compute_pending_features(self._context.db)
        self._scheduler.ensure_plan(self._today)

    def outlook(self, days: int = 30, deck: str | None = None) -> list[DayForecast]:
        """Simulate `days` days from today, assuming that the learner follows the plan.

        With `deck`, the result covers that deck, its sub-decks and all decks that share their goals.
        """
        if not (isinstance(days, Integral) and 1 <= days <= MAX_OUTLOOK_DAYS):
            raise FlashmtError(f"days must be an integer from 1 to {MAX_OUTLOOK_DAYS}, got {days!r}.")
        goal_deck_ids = self._get_goal_deck_ids(deck)
        day_state = self._scheduler.ensure_plan(self._today)
        is_included = np.array(
            [group.deck_id in goal_deck_ids for group in day_state.goal_groups.members], bool
        )
        exam_configs = [
            config
            for config in self._context.deck_configs.studied_decks
            if config.deck_id in goal_deck_ids and config.goal.exam
        ]
        # Each total has shape (days, simulation runs).
        totals = [values[..., is_included].sum(axis=-1) for values in forecast_workload(day_state, days)]
        forecasts = []
        for day_offset, day_totals in enumerate(zip(*totals, strict=True)):
            review_counts, new_card_counts, seconds, remembered_counts, started_counts = day_totals
            recall = (
                Estimate.from_probabilities(remembered_counts / started_counts)
                if started_counts.all()
                else None
            )
            day = date.fromordinal(day_state.today + day_offset)
            forecasts.append(
                DayForecast(
                    day,
                    Estimate.from_samples(review_counts),
                    Estimate.from_samples(new_card_counts),
                    Estimate.from_samples(seconds / 60),
                    recall,
                    tuple(config.deck_name for config in exam_configs if config.goal.exam == day),
                )
            )
        return forecasts

    def forecast_exams(self, deck: str | None = None) -> list[ExamForecast]:
        """Forecast each exam within a year, nearest first. `deck` restricts the result as in `outlook`."""
        goal_deck_ids = self._get_goal_deck_ids(deck)
        day_state = self._scheduler.ensure_plan(self._today)
        return forecast_exams(day_state, goal_deck_ids) if day_state.day_planner.exam_policies else []

    def forecast_backlog(self, days: int = 30) -> list[DayBacklog]:
        """Return the backlog on each of `days` days from tomorrow, without replanning."""
        db = self._context.db
        learner_id = self._context.learner_id
        today = self._today
        day_state = self._scheduler.ensure_day_state(today)
        groups = day_state.goal_groups
        planner = day_state.day_planner
        due_counts = np.zeros((days + 1, len(groups.members)))
        for deck_id, due_day, count in count_due_cards(db, learner_id, groups.build_scope(), today + days):
            due_counts[max(due_day - today, 0), groups.index_by_deck_id[deck_id]] += count
        new_card_counts = groups.sum_by_group(count_new_cards(db, learner_id, groups.build_scope()))
        # Only an exam fills a day with cards that are not due, so only its started cards are counted.
        exam_scope = groups.build_scope(
            index in planner.exam_policies for index in range(len(groups.members))
        )
        started_counts = groups.sum_by_group(
            count_started_cards(db, learner_id, exam_scope) if planner.exam_policies else []
        )
        backlogs = []
        for day_offset, review_counts in enumerate(due_counts.cumsum(axis=0)[1:], 1):
            card_count, seconds = planner.estimate_workload(
                review_counts, started_counts, new_card_counts, groups.weekly_budget, day_offset
            )
            backlogs.append(DayBacklog(date.fromordinal(today + day_offset), round(card_count), seconds / 60))
        return backlogs

    def explain(self, card_id: int) -> CardExplanation:
        """Return the card's forgetting curve, its review options and the reason for its due day."""
        self._load_card_row(card_id)  # rejects an unknown `card_id` before planning
        day_state = self._scheduler.ensure_plan(self._today)
        card = self._load_card_row(card_id)  # planning can change its due day
        return explain_card(day_state, card, self._memory_cache.population)

    def decay(self) -> DecayEstimate:
        """Estimate the learner's decay rate relative to the population."""
        posterior = self._memory_cache.ensure_posterior(self._today)
        population = self._memory_cache.population
        learner_log_rate, learner_sd = estimate_log_decay_rate(posterior.mean, posterior.covariance)
        population_log_rate, population_sd = estimate_log_decay_rate(population.mean, population.covariance)
        log_ratio = learner_log_rate - population_log_rate
        ratio = Estimate(*np.exp(log_ratio + np.array([0, -Z_SCORE_90, Z_SCORE_90]) * learner_sd).tolist())
        quantile = NormalDist().cdf(log_ratio / population_sd)
        summary = _format_decay_summary(ratio, quantile, posterior.answer_count)
        return DecayEstimate(ratio, quantile, posterior.answer_count, summary)

    def leeches(self) -> list[int]:
        """Return the ids of the cards whose study time is far above their benefit, worst first."""
        return find_leeches(self._scheduler.start_day(self._today))

    def is_leech(self, card: Card) -> bool:
        """Return whether `card`, in its current state, is a leech. Fast enough to call after each answer."""
        row = self._load_card_row(card.id)
        return row.progress.state is not None and is_leech(self._scheduler.start_day(self._today), row)

    @property
    def _today(self) -> int:
        return self._context.get_timestamp().day

    def _get_goal_deck_ids(self, deck: str | None) -> set[int]:
        deck_configs = self._context.deck_configs
        configs = deck_configs.get_subtree(deck) if deck else deck_configs.studied_decks
        return {config.goal_deck_id for config in configs}

    def _load_card_row(self, card_id: int) -> LearnerCardRow:
        return get_learner_card(self._context.db, self._context.learner_id, card_id)


def _format_decay_summary(ratio: Estimate, quantile: float, answer_count: int) -> str:
    """Describe `ratio`. A learner counts as typical only if its whole interval is near 1."""
    if not answer_count:
        return "Until your first reviews, forecasts assume that you forget as fast as a typical learner."
    review_text = pluralize(answer_count, "review")
    rate_text = f"likely {ratio.low:.2g} to {ratio.high:.2g} times as fast as a typical one"
    if ratio.low > 1:
        comparison = f"faster than about {min(quantile, 0.99):.0%} of learners ({rate_text})"
    elif ratio.high < 1:
        comparison = f"more slowly than about {min(1 - quantile, 0.99):.0%} of learners ({rate_text})"
    elif max(ratio.high, 1 / ratio.low) <= _MAX_TYPICAL_DECAY_RATIO:
        comparison = "about as fast as a typical learner"
    else:
        return f"After {review_text}, it is not yet clear whether you forget faster or slower than others."
    return f"Going by {review_text}, you forget {comparison}."
