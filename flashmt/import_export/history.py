"""The `write_reviews` stage of an import: converts a file's reviews and schedules to one learner's events."""

from collections.abc import Iterator
from datetime import date, datetime
from functools import partial

import numpy as np

from flashmt.formats.bundle import INTERVAL_PSEUDO_RATING, RESET_PSEUDO_RATING, NoteBundle
from flashmt.progress import ProgressCallback
from flashmt.scheduler.context import LearnerContext
from flashmt.store.events import IMPORT_DEVICE_ID, EventKind, EventRow, append_missing_events
from flashmt.store.import_events import count_cancelled_imports
from flashmt.store.import_queries import (
    CardStatusFlags,
    EventTimeColumns,
    append_imported_answers,
    get_card_status_flags,
    read_event_times,
)
from flashmt.timing import HOUR_MS, MINUTE_MS, compute_study_timestamp, to_epoch_milliseconds

# Zone offsets and study days change only at multiples of 15 minutes.
_TIME_BUCKET_MS = 15 * MINUTE_MS
# Anki requires a unique millisecond for each review, so an exported review may come back slightly later.
_DUPLICATE_TOLERANCE_MS = 10_000
_MIN_DAY = date(1971, 1, 1).toordinal()


def write_reviews(
    context: LearnerContext,
    bundle: NoteBundle,
    card_ids: list[int],
    report: ProgressCallback,
    *,
    dry_run: bool,
) -> int:
    """Append the history in `bundle`, whose cards have `card_ids`, to the learner's log.

    Each card keeps its due day, so the import does not change the workload. Return the number of answers that
    the log did not contain. A `dry_run` only counts them.
    """
    log = bundle.review_log
    row_card_ids = np.array(card_ids, np.int64)[log["card"]]
    cancelled_counts = count_cancelled_imports(context.db, context.learner_id)
    stored_times = read_event_times(
        context.db, context.learner_id, skip_cancelled_imports=bool(cancelled_counts)
    )
    is_new = ~_find_duplicate_rows(row_card_ids, log["time"], stored_times)
    if not dry_run:
        append_history(context, bundle, card_ids, is_new, report)
    return int((is_new & (log["rating"] > RESET_PSEUDO_RATING)).sum())


def append_history(
    context: LearnerContext,
    bundle: NoteBundle,
    card_ids: list[int],
    is_new: np.ndarray,
    report: ProgressCallback,
) -> None:
    """Append the schedules of `bundle`, and the rows of its review log that the mask `is_new` selects."""
    log = bundle.review_log
    row_card_ids = np.array(card_ids, np.int64)[log["card"]]
    cancelled_counts = count_cancelled_imports(context.db, context.learner_id)
    answer_indices = np.flatnonzero(is_new & (log["rating"] > RESET_PSEUDO_RATING))
    is_last_for_card = np.diff(log["card"], append=-1) != 0
    due_days = np.zeros(len(card_ids), np.int64)
    scheduled_indices = [schedule.card_index for schedule in bundle.schedules]
    due_days[scheduled_indices] = [schedule.due_day for schedule in bundle.schedules]
    times = log["time"][answer_indices]
    zone_offsets, days = _compute_study_days(times, context.learner_row.day_starts)
    # The events of an undone import keep their identity, so those that replace them need other sequences.
    sequence_offsets = np.array([cancelled_counts.get(card_id, 0) for card_id in card_ids], np.int64)
    answers = {
        "card_id": row_card_ids[answer_indices],
        "sequence": times + sequence_offsets[log["card"][answer_indices]],
        "time": times,
        "zone_offset": zone_offsets,
        "day": days,
        "rating": log["rating"][answer_indices],
        "duration": log["duration"][answer_indices],
        "due": (due_days[log["card"]] * is_last_for_card)[answer_indices],
    }
    scheduling_events = [
        event._replace(sequence=event.sequence + cancelled_counts.get(event.card_id, 0))
        for event in _iter_scheduling_events(context, bundle, card_ids, is_new, is_last_for_card)
    ]
    append_imported_answers(context.db, context.learner_id, answers, partial(report, "Adding the history"))
    append_missing_events(context.db, scheduling_events)


def _compute_study_days(times: np.ndarray, rollover_hour: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the zone offset in minutes and the study day for each of `times`, in epoch milliseconds."""
    buckets, bucket_indices = np.unique(times // _TIME_BUCKET_MS, return_inverse=True)
    timestamps = [
        compute_study_timestamp(bucket * _TIME_BUCKET_MS, rollover_hour) for bucket in buckets.tolist()
    ]
    _, zone_offsets, days = np.array(timestamps, np.int64).reshape(-1, 3).T
    return zone_offsets[bucket_indices], days[bucket_indices]


def _iter_scheduling_events(
    context: LearnerContext,
    bundle: NoteBundle,
    card_ids: list[int],
    is_new: np.ndarray,
    is_last_for_card: np.ndarray,
) -> Iterator[EventRow]:
    """Yield the events other than answers. The two masks have one element for each row of the review log."""
    rollover_hour = context.learner_row.day_starts
    flags_by_card_id = get_card_status_flags(context.db, context.learner_id, card_ids)
    default_flags = CardStatusFlags()

    def get_flags(card_index: int) -> CardStatusFlags:
        return flags_by_card_id.get(card_ids[card_index], default_flags)

    def build_event(
        card_index: int, kind: EventKind, time: int, value: int | None = None, due: int | None = None
    ) -> EventRow:
        identity = context.learner_id, card_ids[card_index], time, IMPORT_DEVICE_ID, kind.value
        return EventRow(*identity, *compute_study_timestamp(time, rollover_hour), value=value, due=due)

    log = bundle.review_log
    for card_index, time, rating, interval_days in log[
        is_new & (log["rating"] <= RESET_PSEUDO_RATING)
    ].tolist():
        if rating == INTERVAL_PSEUDO_RATING:
            yield build_event(card_index, EventKind.INTERVAL, time, interval_days)
        else:
            yield build_event(card_index, EventKind.RESET, time)

    last_rows = log[is_last_for_card]
    ends_in_reset = last_rows["rating"] == RESET_PSEUDO_RATING
    started_indices = set(last_rows["card"][~ends_in_reset].tolist())
    reset_times = dict(last_rows[ends_in_reset][["card", "time"]].tolist())
    today = context.get_timestamp().day
    for card_index, due_day, interval_days, rescheduled_at_ms in bundle.schedules:
        if card_index not in started_indices and not get_flags(card_index).is_started:
            # The card has a schedule but no log, so its last review is inferred from its interval.
            time = _compute_inferred_review_time(min(due_day - interval_days, today), rollover_hour)
            event = build_event(card_index, EventKind.INTERVAL, time, max(interval_days, 1), due_day)
            yield event._replace(sequence=max(time, reset_times.get(card_index, 0) + 1))
        if rescheduled_at_ms:
            yield build_event(card_index, EventKind.DUE, rescheduled_at_ms, due=due_day)

    for card_index, time in bundle.suspension_times.items():
        if not get_flags(card_index).is_suspended:
            yield build_event(card_index, EventKind.SUSPEND, time)


def _compute_inferred_review_time(day: int, rollover_hour: int) -> int:
    """Return the time one hour into the study day `day`, or into `_MIN_DAY` if that is later."""
    midnight = datetime.fromordinal(max(day, _MIN_DAY))
    return to_epoch_milliseconds(midnight.astimezone()) + rollover_hour * HOUR_MS + HOUR_MS


def _find_duplicate_rows(card_ids: np.ndarray, times: np.ndarray, stored: EventTimeColumns) -> np.ndarray:
    """Return a mask of the incoming rows, given by `card_ids` and `times`, that `stored` contains.

    The time must equal that of an imported event, or follow that of any other within the tolerance.
    """
    is_duplicate = np.zeros(len(card_ids), bool)
    stored_count = len(stored.card_id)
    if not stored_count or not len(card_ids):
        return is_duplicate
    # The sort is stable, so a stored row precedes its duplicate.
    order = np.lexsort((np.concatenate([stored.time, times]), np.concatenate([stored.card_id, card_ids])))
    is_stored = order < stored_count
    last_stored_ranks = np.maximum.accumulate(np.where(is_stored, np.arange(len(order)), 0))
    preceding_indices = order[last_stored_ranks][~is_stored].clip(max=stored_count - 1)
    incoming_indices = order[~is_stored] - stored_count
    delays_ms = times[incoming_indices] - stored.time[preceding_indices]
    tolerances_ms = np.where(stored.is_imported[preceding_indices], 0, _DUPLICATE_TOLERANCE_MS)
    is_same_card = stored.card_id[preceding_indices] == card_ids[incoming_indices]
    is_duplicate[incoming_indices] = is_same_card & (delays_ms >= 0) & (delays_ms <= tolerances_ms)
    return is_duplicate
