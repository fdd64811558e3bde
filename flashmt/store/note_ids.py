"""Change the id of a note that no other device has, in every table that refers to it or to its cards."""

from flashmt.store.database import Database
from flashmt.store.events import EventKind
from flashmt.store.ids import derive_card_id

_EVENT_UPDATE_TRIGGER = "event_no_update"


def change_note_id(db: Database, old_id: int, new_id: int) -> None:
    """Move the note `old_id` to the unused `new_id`, with its cards and every learner's events on them."""
    with db.transaction():
        db.execute("PRAGMA defer_foreign_keys = ON")  # SQLite resets it when the transaction ends.
        # The trigger is absent only within this transaction, so no other connection can update an event.
        trigger_sql = db.fetch_value("SELECT sql FROM sqlite_master WHERE name = ?", _EVENT_UPDATE_TRIGGER)
        db.execute(f"DROP TRIGGER {_EVENT_UPDATE_TRIGGER}")
        for old_card_id, ordinal in db.fetch_rows("SELECT id, ordinal FROM card WHERE note_id = ?", old_id):
            _change_card_id(db, old_card_id, derive_card_id(new_id, ordinal))
        db.execute(trigger_sql)
        # The history trigger records this update. The old id is not a value that other devices have seen.
        db.execute("UPDATE card SET note_id = ? WHERE note_id = ?", new_id, old_id)
        db.execute(
            """DELETE FROM former WHERE table_name = 'card' AND column_name = 'note_id'
            AND row_id IN (SELECT id FROM card WHERE note_id = ?)""",
            new_id,
        )
        _change_row_id(db, "note", old_id, new_id)
        db.ensure_change_id()  # Invalidates the caches, which contain card ids.


def _change_card_id(db: Database, old_id: int, new_id: int) -> None:
    _change_row_id(db, "card", old_id, new_id)
    for table_name in ("event", "progress"):
        db.execute(
            f"""UPDATE {table_name} SET card_id = ?
            WHERE learner_id IN (SELECT id FROM learner) AND card_id = ?""",
            new_id,
            old_id,
        )
    db.execute(
        f"""UPDATE event SET value = ?
        WHERE learner_id IN (SELECT id FROM learner) AND kind = {EventKind.CONFUSION} AND value = ?""",
        new_id,
        old_id,
    )
    db.execute("UPDATE item SET card_id = ? WHERE card_id = ?", new_id, old_id)


def _change_row_id(db: Database, table_name: str, old_id: int, new_id: int) -> None:
    db.execute(f"UPDATE {table_name} SET id = ? WHERE id = ?", new_id, old_id)
    db.execute("UPDATE former SET row_id = ? WHERE table_name = ? AND row_id = ?", new_id, table_name, old_id)
