"""The append-only event log, from which all study state is derived."""

from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from flashmt.bulk import build_records_from_rows
from flashmt.store.database import ID_LIST, Database, encode_json_array


class EventKind(IntEnum):
    """The type of an event. The values are stored. Kinds up to `PROBE` are reviews: the card was shown."""

    ANSWER = 1
    SHOWING = 2  # shown without a test; `rating` is 0
    PRACTICE = 3  # an answer outside the plan
    PROBE = 4  # an answer in a placement test
    RESET = 5
    INTERVAL = 6  # imported without a review log, with an interval of `value` days from `day`
    DUE = 7  # `due` was set manually or by an import
    SUSPEND = 8
    RESUME = 9
    BURY = 10  # hidden for the rest of `day`
    UNDO = 11  # cancels the event with the same card and device whose `sequence` is `value`
    CONFUSION = 12  # mistaken for the card `value`; it shares the `sequence` of its answer, if any
    FLAG = 13  # the flag becomes `value`; see `flashmt.flags`


ACTION_NAMES = frozendict(
    {
        EventKind.ANSWER: "answer",
        EventKind.SHOWING: "showing",
        EventKind.PRACTICE: "practice",
        EventKind.PROBE: "probe",
        EventKind.RESET: "reset",
        EventKind.INTERVAL: "interval",
        EventKind.DUE: "due",
        EventKind.SUSPEND: "suspend",
        EventKind.RESUME: "resume",
        EventKind.BURY: "bury",
        EventKind.UNDO: "undo",
        EventKind.CONFUSION: "confusion",
        EventKind.FLAG: "flag",
    }
)
"""The `action` strings that `Learner.history` and `Learner.undo` return."""


IMPORT_DEVICE_ID = 0
"""The `device` of imported events, so that a history imported on two devices merges without duplicates."""


class EventRow(NamedTuple):
    """The columns of `models.Event`, without `id`. The first five identify the event on every device."""

    learner_id: int
    card_id: int
    sequence: int  # orders a card's events: `time`, or just after the previous one if the clock went back
    device: int
    kind: int
    time: int
    zone_offset: int  # minutes east of UTC
    day: int
    rating: int | None = None
    duration: int | None = None  # milliseconds
    value: int | None = None
    forecast: float | None = None  # the probability of recall, for a card's first answer on a later day
    due: int | None = None  # the day chosen for the next review
    model: int | None = None  # the id of the model that produced `forecast` and `due`


EVENT_COLUMNS = (
    "learner_id",
    "card_id",
    "sequence",
    "device",
    "kind",
    "time",
    "zone_offset",
    "day",
    "rating",
    "duration",
    "value",
    "forecast",
    "due",
    "model",
)
"""The SQL columns, in the order of the fields of `EventRow`."""


_COLUMNS_SQL = ", ".join(EVENT_COLUMNS)
_INTO_CLAUSE_SQL = f"INTO event ({_COLUMNS_SQL}) VALUES ({', '.join('?' * len(EVENT_COLUMNS))})"

ACTIVE_EVENT_SQL = f"""event.kind != {EventKind.UNDO} AND NOT EXISTS (
    SELECT 1 FROM event AS undo INDEXED BY event_undo
    WHERE undo.kind = {EventKind.UNDO} AND (undo.learner_id, undo.card_id, undo.value, undo.device)
        = (event.learner_id, event.card_id, event.sequence, event.device))"""
"""An SQL condition on `event`: the event is not an undo and has not been undone."""


def append_event(db: Database, event: EventRow) -> int:
    """Insert `event` and return its id."""
    return db.execute(f"INSERT {_INTO_CLAUSE_SQL}", *event).lastrowid or 0


def append_missing_events(db: Database, events: Iterable[tuple[object, ...]]) -> int:
    """Insert those of `events` that the log does not contain, and return their count."""
    return db.execute_many(f"INSERT {_INTO_CLAUSE_SQL} ON CONFLICT DO NOTHING", events)


def iter_events_by_card(
    db: Database, learner_id: int, card_ids: Collection[int] | None = None
) -> Iterator[list[EventRow]]:
    """Yield each card's events in order, including undo events and undone events.

    `card_ids=None` selects all cards. Consume the iterator inside a transaction.
    """
    query = f"SELECT {_COLUMNS_SQL} FROM event WHERE learner_id = ?"
    order = "ORDER BY card_id, sequence, device, kind"
    if card_ids is None:
        rows = db.execute(f"{query} {order}", learner_id)
    else:
        rows = db.execute(
            f"{query} AND card_id IN {ID_LIST} {order}", learner_id, encode_json_array(card_ids)
        )
    get_card_id = itemgetter(EVENT_COLUMNS.index("card_id"))
    return (build_records_from_rows(EventRow, card_rows) for _, card_rows in groupby(rows, get_card_id))


def filter_active_events(events: list[EventRow]) -> list[EventRow]:
    """Return one card's `events` without undo events and undone events."""
    undo_kind = EventKind.UNDO.value
    if undone_keys := {(event.value, event.device) for event in events if event.kind == undo_kind}:
        return [
            event
            for event in events
            if event.kind != undo_kind and (event.sequence, event.device) not in undone_keys
        ]
    return events


def list_card_ids_since_day(db: Database, learner_id: int, first_day: int) -> list[int]:
    """Return the cards with an event on `first_day` or later."""
    rows = db.fetch_rows(
        "SELECT DISTINCT card_id FROM event INDEXED BY event_day WHERE learner_id = ? AND day >= ?",
        learner_id,
        first_day,
    )
    return [card_id for (card_id,) in rows]


def list_card_ids_after_event(db: Database, learner_id: int, event_id: int) -> list[int]:
    """Return the cards with an event that was inserted after `event_id`."""
    query = "SELECT DISTINCT card_id FROM event NOT INDEXED WHERE id > ? AND learner_id = ?"
    return [card_id for (card_id,) in db.fetch_rows(query, event_id, learner_id)]


def find_earliest_changed_day(db: Database, learner_id: int, event_id: int) -> int | None:
    """Return the earliest study day affected by the events inserted after `event_id`, or None.

    An undo affects the day of the event that it cancels.
    """
    day: int | None = db.fetch_value(
        f"""SELECT min(coalesce(undone.day, event.day)) FROM event NOT INDEXED
        LEFT JOIN event AS undone INDEXED BY event_identity ON event.kind = {EventKind.UNDO}
            AND (undone.learner_id, undone.card_id, undone.sequence, undone.device)
            = (event.learner_id, event.card_id, event.value, event.device)
        WHERE event.id > ? AND event.learner_id = ?""",
        event_id,
        learner_id,
    )
    return day


def get_last_event_time(db: Database) -> int | None:
    """Return the time of the last inserted event in epoch milliseconds, or None if the log is empty."""
    time: int | None = db.fetch_value("SELECT time FROM event ORDER BY id DESC LIMIT 1")
    return time


def get_last_event_id(db: Database) -> int:
    """Return the id of the last inserted event, or 0 if the log is empty."""
    return int(db.fetch_value("SELECT coalesce(max(id), 0) FROM event"))
