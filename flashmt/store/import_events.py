"""Cancels and moves events for imports. The log is append-only, so both append `UNDO` events."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.events import (
    ACTIVE_EVENT_SQL,
    EVENT_COLUMNS,
    IMPORT_DEVICE_ID,
    EventKind,
    EventRow,
    append_event,
)


class EventMove(NamedTuple):
    """A review that was cancelled on one card and appended to another."""

    event_id: int
    """The id of the copy."""
    source_card_id: int


def list_reviewed_card_ids(db: Database, *, after_event_id: int) -> set[int]:
    """Return the cards with a review by any learner that was inserted after `after_event_id`."""
    query = f"""SELECT DISTINCT card_id FROM event NOT INDEXED
        WHERE id > ? AND kind <= {EventKind.PROBE} AND {ACTIVE_EVENT_SQL}"""
    return {card_id for (card_id,) in db.execute(query, after_event_id)}


def list_learner_ids_with_events(db: Database, *, after_event_id: int) -> list[int]:
    """Return the learners with an event that was inserted after `after_event_id`."""
    query = """SELECT id FROM learner WHERE EXISTS
        (SELECT 1 FROM event NOT INDEXED WHERE event.id > ? AND learner_id = learner.id)"""
    return [learner_id for (learner_id,) in db.fetch_rows(query, after_event_id)]


def count_cancelled_imports(db: Database, learner_id: int) -> dict[int, int]:
    """Count the learner's imported events that were cancelled, by card id."""
    query = f"""SELECT card_id, count(*) FROM event INDEXED BY event_undo
        WHERE kind = {EventKind.UNDO} AND learner_id = ? AND device = {IMPORT_DEVICE_ID} GROUP BY card_id"""
    return dict(db.fetch_rows(query, learner_id))


def list_flag_events(db: Database, learner_id: int) -> list[EventRow]:
    """Return the learner's active flag events, in the order in which they apply."""
    query = f"""SELECT {", ".join(EVENT_COLUMNS)} FROM event NOT INDEXED
        WHERE learner_id = ? AND kind = {EventKind.FLAG} AND {ACTIVE_EVENT_SQL} ORDER BY sequence, device"""
    return list(map(EventRow._make, db.fetch_rows(query, learner_id)))


def cancel_imported_events(db: Database, start_id: int, end_id: int, kept_card_ids: Collection[int]) -> int:
    """Cancel the imported events with an id in (`start_id`, `end_id`], and return the number of answers."""
    condition = f"id > ? AND id <= ? AND device = {IMPORT_DEVICE_ID} AND card_id NOT IN {ID_LIST}"
    parameters = start_id, end_id, encode_json_array(kept_card_ids)
    answer_count = db.fetch_value(
        f"SELECT count(*) FROM event WHERE {condition} AND kind = {EventKind.ANSWER} AND {ACTIVE_EVENT_SQL}",
        *parameters,
    )
    _cancel_events(db, condition, *parameters)
    return int(answer_count)


def move_card_reviews(db: Database, source_card_id: int, target_card_id: int) -> list[EventMove]:
    """Move every learner's reviews of `source_card_id` to `target_card_id`."""
    condition = f"learner_id IN (SELECT id FROM learner) AND card_id = ? AND kind <= {EventKind.PROBE}"
    event_ids = _move_events(db, target_card_id, condition, source_card_id)
    return [EventMove(event_id, source_card_id) for event_id in event_ids]


def revert_event_moves(db: Database, moves: Iterable[EventMove]) -> None:
    """Move each review back to its source card."""
    for move in moves:
        _move_events(db, move.source_card_id, "id = ?", move.event_id)


def _move_events(db: Database, target_card_id: int, condition: str, *parameters: object) -> list[int]:
    """Cancel the active events that satisfy the SQL `condition`, and return the ids of their copies."""
    query = f"SELECT {', '.join(EVENT_COLUMNS)} FROM event WHERE {condition} AND {ACTIVE_EVENT_SQL}"
    events = list(map(EventRow._make, db.fetch_rows(f"{query} ORDER BY sequence", *parameters)))
    _cancel_events(db, condition, *parameters)
    event_ids = []
    for event in events:
        copy = event._replace(card_id=target_card_id)
        while _is_sequence_used(db, copy):
            copy = copy._replace(sequence=copy.sequence + 1)
        event_ids.append(append_event(db, copy))
    return event_ids


def _is_sequence_used(db: Database, event: EventRow) -> bool:
    query = "SELECT 1 FROM event WHERE (learner_id, card_id, sequence, device) = (?, ?, ?, ?)"
    return bool(db.fetch_rows(query, event.learner_id, event.card_id, event.sequence, event.device))


def _cancel_events(db: Database, condition: str, *parameters: object) -> None:
    """Append an `UNDO` event for each active event that satisfies the SQL `condition`."""
    copied_columns = "learner_id, card_id, sequence, device, time, zone_offset, day"
    db.execute(
        f"""INSERT INTO event ({copied_columns}, kind, value)
        SELECT {copied_columns}, {EventKind.UNDO}, sequence FROM event
        WHERE {condition} AND {ACTIVE_EVENT_SQL} ON CONFLICT DO NOTHING""",
        *parameters,
    )
