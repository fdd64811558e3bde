"""Stored fit results: population distributions, and item and deck difficulties."""

from collections.abc import Iterable
from typing import NamedTuple

from flashmt.store.database import Database
lazy from flashmt.store.models import Population
lazy from flashmt.store.orm import open_orm_session

COLLECTION_POPULATION_ID = 0
"""The `learner_id` under which the collection's own fit is stored."""


class ItemRow(NamedTuple):
    """The columns of `models.Item`, without `pooled`."""

    card_id: int
    difficulty: float
    spread: float
    witness: int | None = None
    deck_mean: float | None = None


def list_stored_populations(db: Database, learner_id: int) -> list[str]:
    """Return the JSON of the learner's class population and then of the collection's, where they exist."""
    population_ids = dict.fromkeys((learner_id, COLLECTION_POPULATION_ID))
    populations = (get_stored_population(db, population_id) for population_id in population_ids)
    return [data for data in populations if data is not None]


def get_stored_population(db: Database, learner_id: int) -> str | None:
    """Return the JSON stored for `learner_id`, or None. Bytes that are not UTF-8 are replaced."""
    data = db.fetch_value("SELECT CAST(data AS BLOB) FROM population WHERE learner_id = ?", learner_id)
    return None if data is None else str(data, errors="replace")


def save_population(db: Database, learner_id: int, data: str) -> None:
    """Store the JSON text `data` for `learner_id`, which may be `COLLECTION_POPULATION_ID`."""
    with db.transaction(), open_orm_session(db) as session:
        delete_population(db, learner_id)  # A merge would read the old row, which may be damaged.
        session.add(Population(learner_id=learner_id, data=data))
        session.flush()
    db.invalidate_cache()


def delete_population(db: Database, learner_id: int) -> None:
    """Delete the population stored for `learner_id`, if there is one."""
    db.execute("DELETE FROM population WHERE learner_id = ?", learner_id)
    db.invalidate_cache()


def upsert_item_rows(db: Database, rows: Iterable[ItemRow], *, pooled: bool) -> None:
    """Store item difficulties and recompute the deck means.

    `pooled` marks the results of a class's pooled fit, which only other pooled results replace.
    """
    db.execute_many(
        f"""INSERT INTO item (card_id, difficulty, spread, witness, deck_mean, pooled)
        VALUES (?, ?, ?, ?, ?, {pooled:d}) ON CONFLICT DO UPDATE
        SET (difficulty, spread, witness, deck_mean, pooled) = (?2, ?3, ?4, ?5, excluded.pooled)
        WHERE excluded.pooled >= item.pooled""",
        rows,
    )
    db.execute(
        """INSERT OR REPLACE INTO deck_difficulty SELECT deck_id, avg(coalesce(deck_mean, difficulty))
        FROM item JOIN card ON card.id = card_id GROUP BY deck_id"""
    )
    db.invalidate_cache()


def list_card_item_keys(db: Database) -> list[tuple[int, int, int, int]]:
    """Return `(card_id, note_key, ordinal, deck_id)` for every card, for conversion to an array.

    The note key and the ordinal identify an item. Deleted cards are last; they are included because their
    answers are still evidence about the learners.
    """
    return db.fetch_rows(
        """SELECT card.id, key, ordinal, deck_id FROM card JOIN note ON note.id = note_id
        ORDER BY card.deleted, card.id"""
    )
