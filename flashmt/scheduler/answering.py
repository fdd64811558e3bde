"""Recording answers and card actions as events, and undoing them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.memory.model import MemoryState
from flashmt.rating import Rating
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.memory_cache import pack_state
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.cards import LearnerCardRow, get_learner_card, get_learner_cards
from flashmt.store.database import Database
from flashmt.store.events import (
    ACTION_NAMES,
    EventKind,
    EventRow,
    append_event,
    append_missing_events,
    get_last_event_id,
    list_card_ids_after_event,
)
from flashmt.store.progress import ProgressRow, get_progress_row, save_progress_row, save_progress_rows
from flashmt.timing import StudyTimestamp

NO_RATING = 0
"""The rating of a card that was shown without a test."""


class IntervalPreview(NamedTuple):
    """The intervals shown on the rating buttons, valid until the card's next event or the next day."""

    card_id: int
    sequence: int
    """The sequence number of the card's last event."""
    day: int
    days_by_rating: dict[int, int]
    """0 means later today."""

    def is_valid_for(self, card: LearnerCardRow, day: int) -> bool:
        """Return whether the preview was computed for `card` in its current state on `day`."""
        return self.card_id == card.id and self.sequence == card.progress.sequence and self.day == day


class UndoEntry(NamedTuple):
    """What `undo_action` needs to revert one answer or card action."""

    events: list[EventRow]
    previous_progress: list[ProgressRow]
    """The progress of each event's card before the event."""
    last_event_id: int
    """The row id of the last of `events`."""


class UndoResult(NamedTuple):
    """The action that was undone, and its cards."""

    action: str
    """For example "answer", "bury" or "suspend"."""
    card_ids: list[int]


def preview_intervals(scheduler: Scheduler, card_id: int, seconds: float | None) -> IntervalPreview:
    """Compute the interval that each rating would give a card that is answered in `seconds`."""
    context = scheduler.context
    today = context.get_timestamp().day
    day_state = scheduler.start_day(today)
    card = get_learner_card(context.db, context.learner_id, card_id)
    days_by_rating = _compute_intervals(scheduler, day_state, card, Rating, seconds)
    return IntervalPreview(card.id, card.progress.sequence, today, days_by_rating)


def answer_card(
    scheduler: Scheduler,
    card_id: int,
    kind: EventKind,
    rating: int,
    seconds: float | None,
    preview: IntervalPreview | None = None,
    other_card_id: int | None = None,
) -> UndoEntry:
    """Compute a card's next state and interval, commit its event and progress, and update today's queue.

    Args:
        scheduler: The learner's scheduler.
        card_id: The card that was reviewed.
        kind: `ANSWER`, `PRACTICE`, `SHOWING` or `PROBE`.
        rating: A `Rating` value, or `NO_RATING`.
        seconds: The duration of the answer, if known.
        preview: If it is still valid, its interval is used, whatever `seconds` is.
        other_card_id: The card that it was mistaken for, if any.
    """
    context = scheduler.context
    db = context.db
    # The queue is built before the commit, or it would count this answer twice. A placement probe changes the
    # order of the new cards, so it discards the queue instead.
    queue = None if kind is EventKind.PROBE else scheduler.ensure_queue(context.get_timestamp().day)
    with db.transaction():
        now = context.get_timestamp()
        day_state = scheduler.ensure_day_state(now.day)  # can rewrite the card's stored state, so it is first
        card = get_learner_card(db, context.learner_id, card_id)
        progress = card.progress
        state = _compute_state_after_review(scheduler, day_state, card, rating, seconds)
        if rating == NO_RATING or (rating == Rating.AGAIN and kind is not EventKind.ANSWER):
            interval_days = int(kind is EventKind.PROBE)  # a failed probe is not repeated today
        elif preview is not None and preview.is_valid_for(card, now.day):
            interval_days = preview.days_by_rating[rating]
        else:
            interval_days = _compute_intervals(scheduler, day_state, card, [rating], seconds)[rating]
        forecast = None
        if rating != NO_RATING and progress.last_day != now.day:
            forecast = scheduler.memory_cache.predict_card_recall(
                day_state.posterior.parameters, progress, card.difficulty, now.day
            )
        event = EventRow(
            *_build_event_header(db, progress, kind, now),
            rating=rating,
            duration=None if seconds is None else round(seconds * 1000),
            forecast=forecast,
            due=now.day + interval_days,
            model=scheduler.memory_cache.model_id,
        )
        if other_card_id is not None:
            # With the answer's sequence number, the answer's undo event cancels it too.
            append_event(db, _build_confusion_event(db, card, other_card_id, now))
        event_id = append_event(db, event)
        next_progress = progress.copy_with_event(event)
        next_progress.state = pack_state(state)
        save_progress_row(db, next_progress)
    if queue is None:
        db.invalidate_cache()
    else:
        queue.apply_review(event, card.deck_id, progress)
    return UndoEntry([event], [progress], event_id)


def record_card_action(
    scheduler: Scheduler,
    card_ids: Collection[int],
    kind: EventKind,
    due_day: int | None = None,
    value: int | None = None,
) -> UndoEntry | None:
    """Commit one event of `kind`, such as `BURY`, for each card. Return None if none of the cards exists."""
    context = scheduler.context
    db = context.db
    with db.transaction():
        now = context.get_timestamp()
        cards = get_learner_cards(db, context.learner_id, dict.fromkeys(card_ids))
        progress_rows = [card.progress for card in cards]
        events = [
            EventRow(*_build_event_header(db, progress, kind, now), value=value, due=due_day)
            for progress in progress_rows
        ]
        _save_events(db, events, progress_rows)
        db.invalidate_cache()
        return UndoEntry(events, progress_rows, get_last_event_id(db)) if events else None


def record_confusion(scheduler: Scheduler, card_id: int, other_card_id: int) -> UndoEntry:
    """Commit the event that `card_id` was mistaken for `other_card_id`."""
    context = scheduler.context
    db = context.db
    with db.transaction():
        card = get_learner_card(db, context.learner_id, card_id)
        event = _build_confusion_event(db, card, other_card_id, context.get_timestamp())
        _save_events(db, [event], [card.progress])
        db.invalidate_cache()
        return UndoEntry([event], [card.progress], get_last_event_id(db))


def undo_action(scheduler: Scheduler, entry: UndoEntry) -> UndoResult:
    """Commit an `UNDO` event for each event of `entry`, and restore the cards' previous progress.

    Only the cards that have had other events since are replayed from the event log.
    """
    context = scheduler.context
    db = context.db
    card_ids = [event.card_id for event in entry.events]
    with db.transaction():
        now = context.get_timestamp()
        # While a queue stays cached, the answers that it has applied are the only new events.
        queue = scheduler.get_cached_queue(now.day)
        if queue is not None and queue.revert_review(entry.events[0]):
            changed_card_ids = set()
        else:
            later_card_ids = list_card_ids_after_event(db, context.learner_id, entry.last_event_id)
            changed_card_ids = set(card_ids) & set(later_card_ids)
            db.invalidate_cache()
        undo_events = []
        for event in entry.events:
            progress = get_progress_row(db, context.learner_id, event.card_id)
            header = _build_event_header(db, progress, EventKind.UNDO, now)
            undo_events.append(EventRow(*header, value=event.sequence))
        _save_events(db, undo_events, entry.previous_progress)
        if changed_card_ids:
            scheduler.memory_cache.refresh_cards(changed_card_ids)
    return UndoResult(ACTION_NAMES[EventKind(entry.events[0].kind)], card_ids)


def _compute_intervals(
    scheduler: Scheduler,
    day_state: DayState,
    card: LearnerCardRow,
    ratings: Iterable[int],
    seconds: float | None,
) -> dict[int, int]:
    return day_state.compute_intervals(
        card,
        ratings,
        lambda rating: _compute_state_after_review(scheduler, day_state, card, rating, seconds),
        seconds,
    )


def _compute_state_after_review(
    scheduler: Scheduler, day_state: DayState, card: LearnerCardRow, rating: int, seconds: float | None
) -> MemoryState:
    return scheduler.memory_cache.compute_state_after_review(
        day_state.posterior.parameters,
        card.progress,
        card.difficulty,
        day_state.today,
        rating,
        seconds or 0.0,
    )


def _save_events(db: Database, events: list[EventRow], progress_rows: list[ProgressRow]) -> None:
    """Append `events`, and save each of `progress_rows` with its event applied."""
    append_missing_events(db, events)
    save_progress_rows(db, map(ProgressRow.copy_with_event, progress_rows, events, strict=True))


def _build_confusion_event(
    db: Database, card: LearnerCardRow, other_card_id: int, now: StudyTimestamp
) -> EventRow:
    other = get_learner_card(db, card.progress.learner_id, int(other_card_id))
    if other.note_id == card.note_id:
        raise FlashmtError(f"A confusion needs two notes, but cards {card.id} and {other.id} have the same.")
    return EventRow(*_build_event_header(db, card.progress, EventKind.CONFUSION, now), value=other.id)


def _build_event_header(
    db: Database, progress: ProgressRow, kind: EventKind, now: StudyTimestamp
) -> tuple[int, int, int, int, int, int, int, int]:
    """Return the required fields of the card's next `EventRow`, from `learner_id` to `day`."""
    sequence = max(now.time, progress.sequence + 1)
    return progress.learner_id, progress.card_id, sequence, db.device_id, int(kind), *now
