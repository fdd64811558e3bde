"""Conversion of a bundle's review log and schedules to the columns of Anki's `cards` and `revlog` tables."""

from datetime import date
from typing import NamedTuple

import numpy as np

from flashmt.formats.anki.constants import (
    ANKI_CARD_TYPE_NEW,
    ANKI_CARD_TYPE_REVIEW,
    ANKI_QUEUE_SUSPENDED,
    ANKI_REVLOG_LEARNING,
    ANKI_REVLOG_MANUAL,
    ANKI_REVLOG_RELEARNING,
    ANKI_REVLOG_REVIEW,
)
from flashmt.formats.bundle import INTERVAL_PSEUDO_RATING, RESET_PSEUDO_RATING, NoteBundle
from flashmt.rating import Rating

_UNIX_EPOCH_DAY = date(1970, 1, 1).toordinal()
_COLLECTION_CREATION_DAY = date(2006, 1, 1).toordinal()
_MS_PER_DAY = 86_400_000
_DEFAULT_EASE_PERMILLE = 2500
_SAME_DAY_INTERVAL = -600  # Anki stores an interval of less than a day as negative seconds.


class AnkiTiming(NamedTuple):
    """The time of an export, and the learner's day boundary."""

    now_ms: int
    """Epoch milliseconds."""
    utc_offset_minutes: int
    """Minutes east of UTC."""
    rollover_hour: int

    @property
    def creation_time_seconds(self) -> int:
        """Local noon, in epoch seconds, of the day from which Anki counts due days."""
        utc_noon_seconds = (_COLLECTION_CREATION_DAY - _UNIX_EPOCH_DAY) * 86_400 + 12 * 3600
        return utc_noon_seconds - self.utc_offset_minutes * 60

    def compute_study_days(self, times_ms: np.ndarray) -> np.ndarray:
        """Convert epoch milliseconds to study days, as date ordinals."""
        offset_ms = (self.utc_offset_minutes - 60 * self.rollover_hour) * 60_000
        return np.asarray((times_ms + offset_ms) // _MS_PER_DAY + _UNIX_EPOCH_DAY)


class RevlogClassification(NamedTuple):
    """Derived columns of a review log, each of shape (row_count,)."""

    revlog_types: np.ndarray
    elapsed_days: np.ndarray
    """Days since the card's previous row."""
    is_segment_start: np.ndarray
    """Whether the row is the card's first, or its first after a reset."""


def classify_revlog_rows(
    card_indices: np.ndarray, days: np.ndarray, is_reset: np.ndarray
) -> RevlogClassification:
    """Classify the rows of a log that is sorted by card and time. The arrays have shape (row_count,)."""
    is_segment_start = (np.diff(card_indices, prepend=-1) != 0) | np.roll(is_reset, 1)
    segment_start_indices = np.maximum.accumulate(np.where(is_segment_start, np.arange(len(days)), 0))
    elapsed_days = np.where(is_segment_start, 0, days - np.roll(days, 1)).clip(min=0)
    revlog_types = np.select(
        [is_reset, days <= days[segment_start_indices], elapsed_days == 0],
        [ANKI_REVLOG_MANUAL, ANKI_REVLOG_LEARNING, ANKI_REVLOG_RELEARNING],
        ANKI_REVLOG_REVIEW,
    )
    return RevlogClassification(revlog_types, elapsed_days, is_segment_start)


class AnkiHistoryConverter:
    """Builds the scheduling columns of Anki's tables from a bundle."""

    def __init__(self, bundle: NoteBundle, timing: AnkiTiming) -> None:
        log = bundle.review_log
        self._review_log = log
        self._card_count = len(bundle.cards)
        self._suspended_card_indices = list(bundle.suspension_times)
        self._revlog_types, self._elapsed_days, _ = classify_revlog_rows(
            log["card"], timing.compute_study_days(log["time"]), log["rating"] == RESET_PSEUDO_RATING
        )
        # By card index. Zero for a card without the value.
        self._due_days = np.zeros(self._card_count, np.int64)
        self._interval_days = np.zeros(self._card_count, np.int64)
        self._reschedule_times_ms = np.zeros(self._card_count, np.int64)
        if bundle.schedules:
            card_indices, due_days, interval_days, reschedule_times_ms = map(
                list, zip(*bundle.schedules, strict=True)
            )
            self._due_days[card_indices] = due_days
            self._interval_days[card_indices] = interval_days
            self._reschedule_times_ms[card_indices] = [time_ms or 0 for time_ms in reschedule_times_ms]

    def build_card_columns(self) -> dict[str, np.ndarray]:
        """Return the scheduling columns of the `cards` table, each of shape (card_count,)."""
        card_indices = self._review_log["card"]
        ratings = self._review_log["rating"]
        is_lapse = (ratings == Rating.AGAIN) & (self._revlog_types == ANKI_REVLOG_REVIEW)
        is_started = self._due_days != 0
        card_types = np.where(is_started, ANKI_CARD_TYPE_REVIEW, ANKI_CARD_TYPE_NEW)
        queues = card_types.copy()
        queues[self._suspended_card_indices] = ANKI_QUEUE_SUSPENDED
        queue_positions = np.arange(self._card_count) + 1
        return {
            "type": card_types,
            "queue": queues,
            "due": np.where(is_started, self._due_days - _COLLECTION_CREATION_DAY, queue_positions),
            "ivl": is_started * self._interval_days.clip(min=1),
            "factor": is_started * _DEFAULT_EASE_PERMILLE,
            "reps": np.bincount(card_indices[ratings > RESET_PSEUDO_RATING], minlength=self._card_count),
            "lapses": np.bincount(card_indices[is_lapse], minlength=self._card_count),
        }

    def build_revlog_columns(self, card_ids: np.ndarray) -> dict[str, np.ndarray]:
        """Return the columns of the `revlog` table. `card_ids` has each card's Anki id, by card index."""
        log = self._review_log
        rescheduled_indices = np.flatnonzero(self._reschedule_times_ms)
        rescheduled_interval_days = self._interval_days[rescheduled_indices]
        is_reset = log["rating"] == RESET_PSEUDO_RATING
        # A row's interval is the time until the card's next row, or for its last row the current interval.
        is_last = np.diff(log["card"], append=-1) != 0
        interval_days = np.where(is_last, self._interval_days[log["card"]], np.roll(self._elapsed_days, -1))
        intervals = ~is_reset * np.where(interval_days > 0, interval_days, _SAME_DAY_INTERVAL)
        # Each column has the values for the log rows, and then those for the manual reschedules.
        column_parts: dict[str, tuple[np.ndarray, np.ndarray | int]] = {
            "id": (log["time"], self._reschedule_times_ms[rescheduled_indices]),
            "cid": (card_ids[log["card"]], card_ids[rescheduled_indices]),
            "ease": (log["rating"], 0),
            "ivl": (intervals, rescheduled_interval_days),
            "lastIvl": (self._elapsed_days, rescheduled_interval_days),
            "factor": (~is_reset * _DEFAULT_EASE_PERMILLE, _DEFAULT_EASE_PERMILLE),
            "time": (log["duration"], 0),
            "type": (self._revlog_types, ANKI_REVLOG_MANUAL),
        }
        is_exported = log["rating"] != INTERVAL_PSEUDO_RATING
        columns = {
            name: np.concatenate(
                [log_values[is_exported], np.broadcast_to(manual_values, len(rescheduled_indices))]
            )
            for name, (log_values, manual_values) in column_parts.items()
        }
        order = np.argsort(columns["id"], kind="stable")
        columns = {name: column[order] for name, column in columns.items()}
        # The time is the primary key, so equal times are advanced until they strictly increase.
        row_indices = np.arange(len(order))
        return columns | {"id": np.maximum.accumulate(columns["id"] - row_indices) + row_indices}
