"""Conversion of a learner's events to progress rows and review arrays, in one pass.

A *segment* is the part of a card's history between two resets.
"""

from array import array
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from flashmt.bulk import disable_garbage_collection
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.review_log import ReviewLog, ReviewRecord
from flashmt.store.cards import get_forecast_difficulties
from flashmt.store.database import Database
from flashmt.store.events import EventKind, EventRow, filter_active_events, iter_events_by_card
from flashmt.store.progress import ProgressRow

# Plain integers, because they are compared with every event.
_LAST_REVIEW_KIND = EventKind.PROBE.value
_INTERVAL_KIND = EventKind.INTERVAL.value


@dataclass(frozen=True)
class CardHistories:
    """The histories of several cards. `reviews.card` holds segment indices, not card indices."""

    card_progress: list[ProgressRow]
    """One row for each card with an event, without its memory state."""
    active_segment_indices: list[int | None]
    """The current segment of each of `card_progress`, or None if the card is new."""
    reviews: ReviewLog
    segment_card_ids: IntArray
    """Shape (segments,)."""
    segment_difficulties: FloatArray
    """Shape (segments,)."""


def load_card_histories(
    db: Database, learner_id: int, card_ids: Collection[int] | None = None
) -> CardHistories:
    """Load the histories of `card_ids`, by default of all cards."""
    with db.transaction(write=False):
        histories = build_card_histories(iter_events_by_card(db, learner_id, card_ids))
        segment_card_ids = histories.segment_card_ids.tolist()
        difficulty_by_card_id = get_forecast_difficulties(db, learner_id, segment_card_ids)
    difficulties = np.array([difficulty_by_card_id.get(card_id, 0.0) for card_id in segment_card_ids])
    return replace(histories, segment_difficulties=difficulties)


@disable_garbage_collection()
def build_card_histories(events_by_card: Iterable[list[EventRow]]) -> CardHistories:
    """Build histories from one ordered list of events for each card. Every difficulty is 0."""
    progress_rows: list[ProgressRow] = []
    active_segment_indices: list[int | None] = []
    segment_card_ids: list[int] = []
    review_values = array("q")
    for events in events_by_card:
        progress = ProgressRow(events[0].learner_id, events[0].card_id)
        active_events = filter_active_events(events)
        for event in active_events:
            progress.apply_event(event)
        for segment in filter(None, _split_segments(active_events)):
            for event in segment:
                review_values.extend(
                    (len(segment_card_ids), event.time, event.day, *_get_review_values(event))
                )
            segment_card_ids.append(progress.card_id)
        progress.sequence = events[-1].sequence  # the sequence number of an undone event is not reused
        progress_rows.append(progress)
        active_segment_indices.append(None if progress.first_day is None else len(segment_card_ids) - 1)
    return CardHistories(
        progress_rows,
        active_segment_indices,
        _build_sorted_reviews(np.frombuffer(review_values, np.int64).reshape(-1, 6)),
        np.array(segment_card_ids, dtype=np.int64),
        np.zeros(len(segment_card_ids)),
    )


def load_active_segment(db: Database, learner_id: int, card_id: int) -> list[ReviewRecord]:
    """Load one card's current segment, with the values of `load_card_histories` but without arrays."""
    with db.transaction(write=False):
        events = next(iter_events_by_card(db, learner_id, [card_id]), [])
    segment = _split_segments(filter_active_events(events))[-1]
    # The scalar form of `_clamp_to_nondecreasing`.
    days = reversed(list(accumulate((event.day for event in reversed(segment)), min)))
    return [
        ReviewRecord(day, rating, duration_ms / 1000, interval_days)
        for day, (rating, duration_ms, interval_days) in zip(
            days, map(_get_review_values, segment), strict=True
        )
    ]


def _split_segments(active_events: list[EventRow]) -> list[list[EventRow]]:
    """Return the events that affect the memory state, split at each reset."""
    segments: list[list[EventRow]] = [[]]
    for event in active_events:
        if event.kind <= _LAST_REVIEW_KIND or (event.kind == _INTERVAL_KIND and not segments[-1]):
            segments[-1].append(event)
        elif event.kind == EventKind.RESET:
            segments.append([])
    return segments


def _get_review_values(event: EventRow) -> tuple[int, int, int]:
    """Return the rating, the duration in milliseconds and the imported interval in days, or 0 for each."""
    return event.rating or 0, event.duration or 0, (event.value or 0) if event.kind == _INTERVAL_KIND else 0


def _build_sorted_reviews(rows: IntArray) -> ReviewLog:
    """Build the log from `rows` of shape (reviews, 6), sorted by day and then by time."""
    segment_index, time, day, rating, duration_ms, interval_days = rows.T
    time = _clamp_to_nondecreasing(time, segment_index)
    day = _clamp_to_nondecreasing(day, segment_index)
    # Two stable sorts replace `np.lexsort`, because the input of the second is almost sorted.
    time_order = np.argsort(time, kind="stable")
    order = time_order[np.argsort(day[time_order], kind="stable")]
    return ReviewLog.from_columns(segment_index, time, day, rating, duration_ms / 1000, interval_days)[order]


def _clamp_to_nondecreasing(values: IntArray, segment_index: IntArray) -> IntArray:
    """Lower each value to the minimum of the later ones in its segment.

    If the clock was set back, the later reading is assumed to be the correct one.
    """
    if not ((np.diff(values) < 0) & (np.diff(segment_index) == 0)).any():
        return values
    unique_values, ranks = np.unique(values, return_inverse=True)
    offsets = segment_index * len(unique_values)  # keeps the running minimum within each segment
    clamped: IntArray = unique_values[np.minimum.accumulate((ranks + offsets)[::-1])[::-1] - offsets]
    return clamped
