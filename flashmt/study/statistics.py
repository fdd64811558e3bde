"""`learner.stats()`: daily activity, calibration and the expected number of remembered cards."""

import json
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flashmt.inference.metrics import CalibrationBin
from flashmt.memory.arrays import FloatArray
from flashmt.memory.model import MemoryState, predict_recall
from flashmt.memory.replay import replay_row_states
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.history import load_card_histories
from flashmt.scheduler.memory_cache import MemoryCache
from flashmt.store.activity import ACTIVITY_FORECAST_BIN_COUNT, load_daily_activity
from flashmt.store.cache import get_cache_entry, set_cache_entry
from flashmt.store.cards import list_most_lapsed_card_ids
from flashmt.study.browser import CardBrowser
from flashmt.study.cards import Card
lazy from flashmt.inference.backtest import backtest_learner
lazy from flashmt.inference.distributions import load_bundled_prior
lazy from flashmt.study.confusions import ConfusedPair, list_confused_pairs
lazy from flashmt.study.vocabulary import VocabularySize, estimate_vocabulary_sizes

__all__ = ["CalibrationBin", "DayStatistics", "LearnerStatistics"]

_BACKTEST_CACHE_KEY = "calibration backtest"
_HISTORY_CACHE_KEY = "remembered"
_HISTORY_POINT_COUNT = 40
_MAX_REPLAYED_CARD_COUNT = 3000
"""At this sample size the standard error is under 1% of the started cards, below a plot's resolution."""
_CONFUSED_PAIR_COUNT = 10
_HARDEST_CARD_COUNT = 10


class DayStatistics(NamedTuple):
    """The totals of one study day."""

    date: date
    answer_count: int
    pass_count: int
    minutes: float


class _HistoryPoint(NamedTuple):
    day: int
    remembered_count: float


@dataclass(frozen=True)
class LearnerStatistics:
    """A learner's statistics. Each is computed on first access."""

    _context: LearnerContext
    _memory_cache: MemoryCache
    _browser: CardBrowser

    @cached_property
    def days(self) -> list[DayStatistics]:
        """The days with any study, oldest first."""
        days, totals = self._sum_by_key("day", "answers", "passed", "seconds")
        return [
            DayStatistics(date.fromordinal(day), round(answer_count), round(pass_count), seconds / 60)
            for day, (answer_count, pass_count, seconds) in zip(days, totals, strict=True)
        ]

    @cached_property
    def streak(self) -> int:
        """The number of consecutive study days. Neither a day off nor the unfinished current day ends it."""
        studied_days = {day.date.toordinal() for day in self.days}
        weekday_weights = self._context.learner_row.weekdays
        today = self._context.get_timestamp().day
        day_count = 0
        for day in range(today, min(studied_days, default=today) - 1, -1):
            if day in studied_days:
                day_count += 1
            elif day < today and weekday_weights[date.fromordinal(day).weekday()]:
                break
        return day_count

    @cached_property
    def calibration(self) -> list[CalibrationBin]:
        """The predictions for past answers, binned, with the observed pass rates.

        Imported answers have no stored prediction, so theirs come from a walk-forward backtest.
        """
        stored = self._daily_aggregates[self._daily_aggregates["band"] >= 0]
        totals = np.array(
            [
                np.bincount(stored["band"], stored[column], ACTIVITY_FORECAST_BIN_COUNT)
                for column in ("answers", "passed", "forecast")
            ]
        )
        return [
            CalibrationBin(forecast_sum / answer_count, pass_count / answer_count, round(answer_count))
            for answer_count, pass_count, forecast_sum in (totals + self._load_backtest_totals()).T.tolist()
            if answer_count
        ]

    @cached_property
    def hardest(self) -> list[Card]:
        """The cards with the most lapses."""
        card_ids = list_most_lapsed_card_ids(self._context.db, self._context.learner_id, _HARDEST_CARD_COUNT)
        return list(self._browser.iter_cards(card_ids))

    @cached_property
    def confusions(self) -> list[ConfusedPair]:
        """The pairs of words that were confused most often."""
        return list_confused_pairs(self._context, self._browser, _CONFUSED_PAIR_COUNT)

    @property
    def begun(self) -> int:
        """The number of cards that have a memory state."""
        return len(self._browser.ensure_recalls().card_ids)

    @property
    def remembered_now(self) -> float:
        """The expected number of cards that the learner would recall today."""
        return float(self._browser.ensure_recalls().probabilities.sum())

    @cached_property
    def remembered_history(self) -> list[tuple[date, float]]:
        """The expected number of remembered cards, from the first study day to today.

        In a large collection, past values are estimated from a sample of the cards.
        """
        db = self._context.db
        learner_id = self._context.learner_id
        today = self._context.get_timestamp().day
        current_point = _HistoryPoint(today, self.remembered_now)
        cached_points = json.loads(get_cache_entry(db, learner_id, _HISTORY_CACHE_KEY) or "[]")
        points = [_HistoryPoint(day, count) for day, count in cached_points if day < today]
        # Replay the history only when the last cached point is over twice the point spacing old.
        if not points or today - points[-1].day > max(1, 2 * (today - points[0].day) / _HISTORY_POINT_COUNT):
            points = self._compute_remembered_history(today)
            set_cache_entry(db, learner_id, _HISTORY_CACHE_KEY, json.dumps(points).encode())
        return [(date.fromordinal(day), count) for day, count in [*points, current_point]]

    def estimate_vocabulary(self, report: ProgressCallback = ignore_progress) -> list[VocabularySize]:
        """Estimate the vocabulary size in each studied language that has frequency data."""
        return estimate_vocabulary_sizes(self._context, self._browser.ensure_recalls(), report)

    def _load_backtest_totals(self) -> FloatArray:
        """Return the answer count, pass count and sum of predictions in each bin, shape (3, bins).

        They cover the days without any stored prediction. A large collection is sampled.
        """
        db = self._context.db
        learner_id = self._context.learner_id
        aggregates = self._daily_aggregates
        days = np.setdiff1d(aggregates["day"], aggregates["day"][aggregates["band"] >= 0])
        if len(days) < 2:  # the first study day never has predictions
            return np.zeros((3, ACTIVITY_FORECAST_BIN_COUNT))
        answer_count = int(aggregates["answers"][np.isin(aggregates["day"], days)].sum())
        cached = json.loads(get_cache_entry(db, learner_id, _BACKTEST_CACHE_KEY) or "{}")
        if cached.get("answer_count") == answer_count:
            return np.array(cached["totals"])
        sampled_ids = self._browser.ensure_recalls().card_ids[:_MAX_REPLAYED_CARD_COUNT].tolist()
        reviews = load_card_histories(db, learner_id, sampled_ids).reviews
        reviews = reviews[reviews.day <= days[-1]]
        is_included = reviews.is_scored & np.isin(reviews.day, days)
        recall = backtest_learner(reviews, load_bundled_prior().population)[is_included]
        bin_indices = np.minimum(recall * ACTIVITY_FORECAST_BIN_COUNT, ACTIVITY_FORECAST_BIN_COUNT - 1)
        totals: FloatArray = np.array(
            [
                np.bincount(bin_indices.astype(int), weights, ACTIVITY_FORECAST_BIN_COUNT)
                for weights in (None, reviews.is_passed[is_included], recall)
            ]
        )
        entry = {"answer_count": answer_count, "totals": totals.tolist()}
        set_cache_entry(db, learner_id, _BACKTEST_CACHE_KEY, json.dumps(entry).encode())
        return totals

    def _compute_remembered_history(self, today: int) -> list[_HistoryPoint]:
        """Replay a sample of the started cards, and return evenly spaced points before `today`."""
        started_ids = self._browser.ensure_recalls().card_ids
        sampled_ids = started_ids[:_MAX_REPLAYED_CARD_COUNT].tolist()  # Their order is effectively random.
        histories = load_card_histories(self._context.db, self._context.learner_id, sampled_ids)
        active_segments = [index for index in histories.active_segment_indices if index is not None]
        is_active = np.isin(histories.reviews.card, active_segments)
        reviews = histories.reviews[is_active & (histories.reviews.day < today)]
        if not len(reviews):
            return []
        parameters = self._memory_cache.ensure_posterior(today).parameters
        states = replay_row_states(parameters, reviews, histories.segment_difficulties)

        # A row's state is valid until the day of the same card's next row.
        end_days = np.full(len(reviews), today)
        sorted_rows = reviews.row_indices_by_card
        has_next_row = reviews.review_index[sorted_rows[1:]] > 0
        end_days[sorted_rows[:-1][has_next_row]] = reviews.day[sorted_rows[1:][has_next_row]]

        point_days = np.unique(
            np.linspace(reviews.day[0], today - 1, _HISTORY_POINT_COUNT).round().astype(int)
        )
        points = []
        for day in point_days.tolist():
            row_indices = np.flatnonzero((reviews.day <= day) & (day < end_days))
            state = MemoryState(*(component[row_indices] for component in states))
            difficulties = histories.segment_difficulties[reviews.card[row_indices]]
            recall = predict_recall(parameters, state, difficulties, day - reviews.day[row_indices])
            points.append(_HistoryPoint(day, float(recall.sum()) * len(started_ids) / len(sampled_ids)))
        return points

    @cached_property
    def _daily_aggregates(self) -> NDArray[np.void]:
        return load_daily_activity(self._context.db, self._context.learner_id)

    def _sum_by_key(self, key_column: str, *columns: str) -> tuple[list[int], list[list[float]]]:
        """Return the distinct values of `key_column`, ascending, and the sums of `columns` for each."""
        keys, group_indices = np.unique(self._daily_aggregates[key_column], return_inverse=True)
        sums = [np.bincount(group_indices, self._daily_aggregates[column]) for column in columns]
        return keys.tolist(), np.column_stack(sums).tolist()
