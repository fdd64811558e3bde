"""Queries for confusion events."""

from typing import NamedTuple

from flashmt.store.database import Database
from flashmt.store.events import ACTIVE_EVENT_SQL, EventKind


class ConfusionRow(NamedTuple):
    """One confusion of the card that was asked with another card."""

    card_id: int
    note_id: int
    other_card_id: int
    other_note_id: int
    time: int
    day: int


def list_confusions(db: Database, learner_id: int) -> list[ConfusionRow]:
    """Return the confusions between undeleted cards that have not been undone, oldest first.

    The other card is replaced by its sibling with the asked card's ordinal, if it has one.
    """
    rows = db.fetch_rows(
        f"""SELECT card.id, card.note_id, coalesce(sibling.id, other.id), other.note_id, time, day
        FROM event CROSS JOIN card ON card.id = card_id CROSS JOIN card AS other ON other.id = event.value
            LEFT JOIN card AS sibling ON (sibling.note_id, sibling.ordinal) = (other.note_id, card.ordinal)
                AND other.reverse IS NOT NULL AND NOT sibling.deleted
        WHERE learner_id = ? AND kind = {EventKind.CONFUSION} AND {ACTIVE_EVENT_SQL}
            AND NOT (card.deleted OR other.deleted)
        ORDER BY +time""",
        learner_id,
    )
    return [*map(ConfusionRow._make, rows)]


def count_practice_passes(db: Database, learner_id: int, card_id: int, start_time: int) -> int:
    """Count the passed practice answers to `card_id` since `start_time`, in epoch milliseconds."""
    query = f"""SELECT count(*) FROM event INDEXED BY event_identity WHERE learner_id = ? AND card_id = ?
        AND kind = {EventKind.PRACTICE} AND rating > 1 AND time >= ? AND {ACTIVE_EVENT_SQL}"""
    return int(db.fetch_value(query, learner_id, card_id, start_time))
