"""Reader for the review log, the due dates and the suspensions in an Anki database."""

import sqlite3
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple

import numpy as np

from flashmt.bulk import argsort_by_keys, build_records_from_rows, find_indices, select_integer_columns
from flashmt.formats.anki.constants import (
    ANKI_CARD_TYPE_NEW,
    ANKI_QUEUE_SUSPENDED,
    ANKI_REVLOG_FILTERED,
    ANKI_REVLOG_LEARNING,
    ANKI_REVLOG_MANUAL,
    ANKI_REVLOG_RELEARNING,
    ANKI_REVLOG_REVIEW,
)
from flashmt.formats.bundle import (
    INTERVAL_PSEUDO_RATING,
    RESET_PSEUDO_RATING,
    BundleSchedule,
    ImportNotice,
    NoteBundle,
    build_bundle_review_log,
)
from flashmt.rating import Rating
from flashmt.text import pluralize

# A `due` above this is a timestamp (a card in a learning step). Otherwise it is a day number.
_MIN_DUE_TIMESTAMP_SECONDS = 10**9
_MAX_INTERVAL_DAYS = 36_500
_MIN_TIMESTAMP_MS = 10**11  # 1973
_MAX_TIMESTAMP_MS = 10**13  # 2286
_MS_PER_DAY = 86_400_000
_DEFAULT_ROLLOVER_HOUR = 4


class _Revlog(NamedTuple):
    """Columns of Anki's `revlog` table, each of shape (row_count,), sorted by card and then by time."""

    card_indices: np.ndarray
    times_ms: np.ndarray
    eases: np.ndarray
    types: np.ndarray
    has_factor: np.ndarray
    durations_ms: np.ndarray
    last_interval_days: np.ndarray


def add_anki_history(
    db: sqlite3.Connection,
    card_index_by_id: dict[int, int],
    creation_seconds: int,
    config: dict[str, Any],
    bundle: NoteBundle,
) -> None:
    """Set the review log, the schedules and the suspensions of `bundle`.

    Args:
        db: The Anki database.
        card_index_by_id: Each card's index in `bundle.cards`, by Anki id.
        creation_seconds: The collection's creation time in epoch seconds, from which due days count.
        config: The collection's `schedVer`, `creationOffset` and `rollover`, where present.
        bundle: The bundle to modify.
    """
    reschedule_times_ms = _add_review_log(db, card_index_by_id, config.get("schedVer", 1) == 1, bundle)
    creation_day = compute_creation_day(creation_seconds, config.get("creationOffset"))
    rollover = timedelta(hours=config.get("rollover", _DEFAULT_ROLLOVER_HOUR))
    schedule_rows = []
    for card_id, card_type, queue, due, interval_days, modified_seconds in db.execute(
        f"""SELECT id, type, queue, CAST(iif(odid AND odue, odue, due) AS INTEGER),
        max(0, min(CAST(ivl AS INTEGER), {_MAX_INTERVAL_DAYS})), CAST(mod AS INTEGER)
        FROM cards WHERE type != {ANKI_CARD_TYPE_NEW} OR queue = {ANKI_QUEUE_SUSPENDED}"""
    ):
        card_index = card_index_by_id.get(card_id)
        if card_index is None:
            continue
        if queue == ANKI_QUEUE_SUSPENDED:
            bundle.suspension_times[card_index] = clip_modification_time(modified_seconds)
        if card_type == ANKI_CARD_TYPE_NEW:
            continue
        if due > _MIN_DUE_TIMESTAMP_SECONDS:
            due_day = (_convert_timestamp(due).astimezone() - rollover).toordinal()
        else:
            due_day = creation_day + max(-_MAX_INTERVAL_DAYS, min(due, 2 * _MAX_INTERVAL_DAYS))
        schedule_rows.append((card_index, due_day, interval_days, reschedule_times_ms.get(card_index)))
    bundle.schedules = build_records_from_rows(BundleSchedule, schedule_rows)
    bundle.review_log = _insert_missing_resets(bundle.review_log, [row[0] for row in schedule_rows])


def clip_modification_time(epoch_seconds: int | None) -> int:
    """Convert a card's `mod` to a plausible time in epoch milliseconds."""
    return max(_MIN_TIMESTAMP_MS, min((epoch_seconds or 0) * 1000, _MAX_TIMESTAMP_MS))


def compute_creation_day(creation_seconds: int, minutes_west: int | None) -> int:
    """Return the date ordinal from which due days count. `minutes_west` is Anki's `creationOffset`."""
    creation_zone = None if minutes_west is None else timezone(timedelta(minutes=-minutes_west))
    return _convert_timestamp(creation_seconds).astimezone(creation_zone).toordinal()


def _convert_timestamp(epoch_seconds: int) -> datetime:
    return datetime.fromtimestamp(max(0, min(epoch_seconds, _MAX_TIMESTAMP_MS // 1000)), UTC)


def _read_revlog(db: sqlite3.Connection, card_index_by_id: dict[int, int]) -> tuple[_Revlog, int] | None:
    """Return the rows with a known card and a valid time, and the number of other rows. None if no log."""
    expressions = ("id", "cid", "ease", "type", "factor != 0", "time", "lastIvl")
    times_ms, card_ids, *other_columns = select_integer_columns(
        db, [f"coalesce(CAST({expression} AS INTEGER), 0)" for expression in expressions], "revlog"
    )
    if not len(times_ms) or not card_index_by_id:
        return None
    key_indices = find_indices(np.fromiter(card_index_by_id, np.int64), card_ids)
    card_indices = np.fromiter(card_index_by_id.values(), np.int64)[key_indices]
    is_valid = (key_indices >= 0) & (times_ms > _MIN_TIMESTAMP_MS) & (times_ms < _MAX_TIMESTAMP_MS)
    row_indices = np.flatnonzero(is_valid)
    row_indices = row_indices[argsort_by_keys(card_indices[row_indices], times_ms[row_indices])]
    revlog = _Revlog(*(column[row_indices] for column in (card_indices, times_ms, *other_columns)))
    return revlog, len(times_ms) - len(row_indices)


def _add_review_log(
    db: sqlite3.Connection, card_index_by_id: dict[int, int], is_v1_scheduler: bool, bundle: NoteBundle
) -> dict[int, int]:
    """Set `bundle.review_log`.

    Returns:
        The time in epoch milliseconds, by card index, for each card whose last row is a manual reschedule.
    """
    result = _read_revlog(db, card_index_by_id)
    if result is None:
        return {}
    revlog, invalid_row_count = result
    is_cram = (revlog.types == ANKI_REVLOG_FILTERED) & (revlog.has_factor == 0)
    has_rating = (revlog.eases >= Rating.AGAIN) & (revlog.eases <= Rating.EASY)
    is_answer = (revlog.types < ANKI_REVLOG_MANUAL) & ~is_cram & has_rating
    is_reset = (revlog.types == ANKI_REVLOG_MANUAL) & (revlog.has_factor == 0)
    is_reschedule = (revlog.types == ANKI_REVLOG_MANUAL) & ~is_reset
    is_imported = is_answer | is_reset

    ratings = revlog.eases
    if is_v1_scheduler:  # Its learning steps had no Hard button, so 2 was Good and 3 was Easy.
        is_learning = np.isin(revlog.types, (ANKI_REVLOG_LEARNING, ANKI_REVLOG_RELEARNING))
        ratings = ratings + (is_learning & np.isin(ratings, (2, 3)))
    review_log = build_bundle_review_log(
        revlog.card_indices[is_imported],
        revlog.times_ms[is_imported],
        np.where(is_reset, RESET_PSEUDO_RATING, ratings)[is_imported],
        revlog.durations_ms.clip(0, _MS_PER_DAY)[is_imported],
    )
    review_interval_days = np.where(revlog.types == ANKI_REVLOG_REVIEW, revlog.last_interval_days, 0)
    bundle.review_log = _insert_interval_rows(review_log, review_interval_days[is_imported])

    for row_count, reason in (invalid_row_count, "of deleted cards"), (int(is_cram.sum()), "from cramming"):
        if row_count:
            bundle.notices.append(
                ImportNotice(None, f"the history leaves out {pluralize(row_count, 'answer')} {reason}")
            )

    row_indices = np.flatnonzero(is_imported | is_reschedule)
    last_row_indices = row_indices[np.diff(revlog.card_indices[row_indices], append=-1) != 0]
    reschedule_indices = last_row_indices[is_reschedule[last_row_indices]]
    return dict(
        zip(
            revlog.card_indices[reschedule_indices].tolist(),
            revlog.times_ms[reschedule_indices].tolist(),
            strict=True,
        )
    )


def _insert_missing_resets(review_log: np.ndarray, started_indices: list[int]) -> np.ndarray:
    """Append a reset to the history of each card that is not in `started_indices` and does not end in one.

    Older versions of Anki, and some add-ons, made a card new without logging it.
    """
    last_indices = np.flatnonzero(np.diff(review_log["card"], append=-1) != 0)
    last_rows = review_log[last_indices]
    is_missing = (last_rows["rating"] != RESET_PSEUDO_RATING) & ~np.isin(last_rows["card"], started_indices)
    if not is_missing.any():
        return review_log
    reset_rows = last_rows[is_missing]
    reset_rows["time"] += 1
    reset_rows["rating"] = RESET_PSEUDO_RATING
    reset_rows["duration"] = 0
    return np.insert(review_log, last_indices[is_missing] + 1, reset_rows)


def _insert_interval_rows(review_log: np.ndarray, previous_interval_days: np.ndarray) -> np.ndarray:
    """Insert an `INTERVAL_PSEUDO_RATING` row before each card history whose start is missing.

    A start is missing if the card's first row has a positive `previous_interval_days`.
    """
    is_truncated = (np.diff(review_log["card"], prepend=-1) != 0) & (previous_interval_days > 0)
    if not is_truncated.any():
        return review_log
    interval_days = previous_interval_days[is_truncated].clip(max=_MAX_INTERVAL_DAYS)
    interval_rows = review_log[is_truncated]
    interval_rows["time"] = (interval_rows["time"] - interval_days * _MS_PER_DAY).clip(min=_MIN_TIMESTAMP_MS)
    interval_rows["rating"] = INTERVAL_PSEUDO_RATING
    interval_rows["duration"] = interval_days
    return np.insert(review_log, np.flatnonzero(is_truncated), interval_rows)
