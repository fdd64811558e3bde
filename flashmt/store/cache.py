"""The `cache` table: values that are computed for a learner and persist between runs."""

from collections.abc import Mapping

from flashmt.store.database import Database

_DECK_OFFSET_PREFIX = "deck offset "
# The uncorrelated EXISTS runs once, and avoids a look-up for each card if the learner has no offsets.
DECK_OFFSET_SQL = f"""coalesce(iif(
    EXISTS (SELECT 1 FROM cache WHERE cache.learner_id = ?1 AND cache.name GLOB '{_DECK_OFFSET_PREFIX}*'),
    (SELECT CAST(value AS REAL) FROM cache
        WHERE cache.learner_id = ?1 AND cache.name = '{_DECK_OFFSET_PREFIX}' || card.deck_id),
    NULL), 0.0)"""
"""An SQL expression on `card`: its deck's value from `save_deck_offsets`. Parameter 1 is the learner id."""


def get_cache_entry(db: Database, learner_id: int, name: str) -> bytes | None:
    """Return the learner's cache entry `name`, or None if there is none."""
    value: bytes | None = db.fetch_value(
        "SELECT value FROM cache WHERE learner_id = ? AND name = ?", learner_id, name
    )
    return value


def set_cache_entry(db: Database, learner_id: int, name: str, value: bytes) -> None:
    """Insert or replace the learner's cache entry `name`."""
    db.execute(
        "INSERT OR REPLACE INTO cache (learner_id, name, value) VALUES (?, ?, ?)", learner_id, name, value
    )


def clear_cache_entries(db: Database, learner_id: int, except_name: str = "") -> None:
    """Delete all of the learner's cache entries but `except_name`."""
    db.execute("DELETE FROM cache WHERE learner_id = ? AND name != ?", learner_id, except_name)


def save_deck_offsets(db: Database, learner_id: int, offsets: Mapping[int, float]) -> None:
    """Replace the learner's difficulty offsets with `offsets`, which is keyed by deck id."""
    with db.transaction():
        query = "DELETE FROM cache WHERE learner_id = ? AND name GLOB ?"
        db.execute(query, learner_id, f"{_DECK_OFFSET_PREFIX}*")
        for deck_id, offset in offsets.items():
            if offset:
                set_cache_entry(db, learner_id, f"{_DECK_OFFSET_PREFIX}{deck_id}", repr(offset).encode())
