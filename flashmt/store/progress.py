"""Each learner's progress on each card, derived by applying the card's events in order."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import NamedTuple

from flashmt.store.database import Database
from flashmt.store.events import EventKind, EventRow

_MAX_REVIEW_KIND = EventKind.PROBE.value


class LearningCardRow(NamedTuple):
    """A card that must be repeated on the same day."""

    last_time: int
    card_id: int
    deck_id: int


@dataclass(slots=True)
class ProgressRow:
    """The columns of `models.Progress`. The defaults describe a card without events."""

    learner_id: int
    card_id: int
    sequence: int = 0  # of the card's last event
    reviews: int = 0
    lapses: int = 0  # failed answers on a later day than the previous review
    first_day: int | None = None  # None: new, or reset
    last_day: int | None = None
    last_time: int | None = None
    last_rating: int | None = None
    due: int | None = None  # None for a started card that the planner has not scheduled yet
    pinned: bool = False  # `due` was not the planner's choice
    suspended: bool = False
    buried: int | None = None  # the day on which it is hidden
    state: bytes | None = None  # the packed `MemoryState`
    flag: int = 0  # see `flashmt.flags`

    def apply_event(self, event: EventRow) -> None:
        """Update all fields for `event`. The caller computes the new memory `state`."""
        self.sequence = event.sequence
        if event.kind <= _MAX_REVIEW_KIND:
            self.reviews += event.rating != 0
            self.lapses += event.rating == 1 and self.last_day not in (None, event.day)
            self._record_review(event)
            return
        match event.kind:
            case EventKind.INTERVAL if self.first_day is None:
                self._record_review(event)
            case EventKind.RESET:
                self.first_day = self.last_day = self.last_time = self.last_rating = None
                self.due = self.state = None
                self.pinned = False
            case EventKind.DUE:
                self.due = event.due
                self.pinned = True
            case EventKind.SUSPEND | EventKind.RESUME:
                self.suspended = event.kind == EventKind.SUSPEND
            case EventKind.BURY:
                self.buried = event.day
            case EventKind.FLAG:
                self.flag = event.value or 0

    def copy_with_event(self, event: EventRow) -> ProgressRow:
        """Return a copy to which `event` has been applied."""
        updated = ProgressRow(*_get_column_values(self))
        updated.apply_event(event)
        return updated

    def _record_review(self, event: EventRow) -> None:
        self.first_day = self.first_day or event.day
        self.last_day = event.day
        self.last_time = event.time
        self.last_rating = event.rating
        self.due = event.due
        self.pinned = False


PROGRESS_COLUMNS = (
    "learner_id",
    "card_id",
    "sequence",
    "reviews",
    "lapses",
    "first_day",
    "last_day",
    "last_time",
    "last_rating",
    "due",
    "pinned",
    "suspended",
    "buried",
    "state",
    "flag",
)
"""The SQL columns, in the order of the fields of `ProgressRow`."""
PROGRESS_COLUMNS_SQL = ", ".join(f"progress.{name}" for name in PROGRESS_COLUMNS)
_INTO_CLAUSE_SQL = (
    f"INTO progress ({', '.join(PROGRESS_COLUMNS)}) VALUES ({', '.join('?' * len(PROGRESS_COLUMNS))})"
)
_REPLACE_SQL = f"INSERT OR REPLACE {_INTO_CLAUSE_SQL}"
_UPSERT_REPLAYED_SQL = f"""INSERT {_INTO_CLAUSE_SQL} ON CONFLICT DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in PROGRESS_COLUMNS[2:] if name != "due")},
        due = iif(last_time = excluded.last_time AND due > last_day AND NOT (pinned OR excluded.pinned),
            due, excluded.due)"""
_get_column_values = attrgetter(*(field.name for field in fields(ProgressRow)))


def get_progress_row(db: Database, learner_id: int, card_id: int) -> ProgressRow:
    """Return the learner's progress on `card_id`, or the defaults if the card has no events."""
    rows = db.fetch_rows(
        f"SELECT {PROGRESS_COLUMNS_SQL} FROM progress WHERE learner_id = ? AND card_id = ?",
        learner_id,
        card_id,
    )
    return ProgressRow(*rows[0]) if rows else ProgressRow(learner_id, card_id)


def save_progress_row(db: Database, progress: ProgressRow) -> None:
    """Insert or replace one progress row."""
    db.execute(_REPLACE_SQL, *_get_column_values(progress))


def save_progress_rows(db: Database, rows: Iterable[ProgressRow]) -> None:
    """Insert or replace `rows`."""
    db.execute_many(_REPLACE_SQL, map(_get_column_values, rows))


def save_replayed_progress_rows(db: Database, rows: Iterable[ProgressRow]) -> None:
    """Save `rows` that were replayed from the log.

    The log does not record rescheduling by the planner, so a stored due day is kept if the card's last
    review is unchanged and neither row is pinned.
    """
    db.execute_many(_UPSERT_REPLAYED_SQL, map(_get_column_values, rows))


def save_memory_states(db: Database, rows: Iterable[ProgressRow]) -> None:
    """Save only the `state` of `rows`, skipping each card that has had an event since its row was read."""
    db.execute_many(
        "UPDATE progress SET state = ? WHERE learner_id = ? AND card_id = ? AND sequence = ?",
        ((row.state, row.learner_id, row.card_id, row.sequence) for row in rows),
    )


def list_started_card_ids_after(db: Database, learner_id: int, card_id: int, limit: int) -> list[int]:
    """Return the lowest `limit` ids above `card_id` among the cards that have a memory state."""
    query = """SELECT card_id FROM progress WHERE learner_id = ? AND card_id > ? AND state IS NOT NULL
        ORDER BY card_id LIMIT ?"""
    return [card_id for (card_id,) in db.fetch_rows(query, learner_id, card_id, limit)]


def list_learning_cards(db: Database, learner_id: int, day: int) -> list[LearningCardRow]:
    """Return the available cards whose last review on `day` failed or was a showing, oldest first."""
    rows = db.fetch_rows(
        """SELECT last_time, card_id, deck_id FROM progress JOIN card ON card.id = card_id
        WHERE learner_id = ?1 AND card_id IN
                (SELECT card_id FROM event INDEXED BY event_day WHERE learner_id = ?1 AND day = ?2)
            AND last_day = ?2 AND last_rating <= 1 AND buried IS NOT ?2
            AND NOT (suspended OR deleted) AND (due IS NULL OR due <= ?2)
        ORDER BY last_time""",
        learner_id,
        day,
    )
    return list(map(LearningCardRow._make, rows))
