"""Queries for the notes that a new card is compared with before it is started."""

from flashmt.store.database import Database
from flashmt.store.events import EventKind


def list_notes_started_on_day(db: Database, learner_id: int, day: int, limit: int) -> list[tuple[int, int]]:
    """Return the note id and deck id of at most `limit` cards started on `day`, except by probes."""
    query = f"""SELECT DISTINCT note_id, deck_id
        FROM event INDEXED BY event_day CROSS JOIN progress USING (learner_id, card_id)
            CROSS JOIN card ON card.id = card_id
        WHERE learner_id = ?1 AND day = ?2 AND kind < {EventKind.PROBE} AND first_day = ?2 AND NOT deleted
        LIMIT ?3"""
    return db.fetch_rows(query, learner_id, day, limit)


def list_neighbouring_note_ids(db: Database, card_id: int, max_distance: int) -> list[int]:
    """Return the other notes of the card's deck within `max_distance` positions of it."""
    query = """SELECT DISTINCT other.note_id FROM card CROSS JOIN card AS other
        WHERE card.id = ?1 AND other.position BETWEEN card.position - ?2 AND card.position + ?2
            AND other.deck_id = card.deck_id AND other.note_id != card.note_id AND NOT other.deleted"""
    return [note_id for (note_id,) in db.fetch_rows(query, card_id, max_distance)]
