"""Queries for the model of prior knowledge: cards in order, first answers, and stored fits."""

import json
import zlib
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from flashmt.bulk import select_integer_columns
from flashmt.memory.arrays import IntArray
from flashmt.store.cards import ITEM_DIFFICULTY_SQL
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.events import ACTIVE_EVENT_SQL, EventKind

COLLECTION_FIT_SOURCE = "collection"
"""The source of the collection's own fit. Any other source is a class hub."""
NO_DIRECTION = -1
DIFFICULTY_SCALE_FACTOR = 1e6

_FIT_CHECKSUMS_METADATA_NAME = "knowledge fits"


class CardColumns(NamedTuple):
    """Cards in new-card order."""

    card_ids: IntArray
    deck_ids: IntArray
    note_ids: IntArray
    note_change_ids: IntArray
    ordinals: IntArray
    directions: IntArray
    """`card.reverse`, or `NO_DIRECTION` for a card that is not from a word list."""
    scaled_difficulties: IntArray
    """The item difficulties, multiplied by `DIFFICULTY_SCALE_FACTOR`."""


class ProgressColumns(NamedTuple):
    """A learner's cards that are started or suspended, in any order. A missing value is 0."""

    card_ids: IntArray
    first_days: IntArray
    last_ratings: IntArray


class FirstAnswers(NamedTuple):
    """The first event that started each of some cards, in any order."""

    card_ids: IntArray
    times: IntArray
    ratings: IntArray
    """0 for a card that was shown without a test, or imported with an interval."""


def read_card_columns(db: Database, deck_ids: Collection[int]) -> CardColumns:
    """Read the undeleted cards that are directly in `deck_ids`."""
    expressions = (
        "position",
        "card.id",
        "deck_id",
        "note_id",
        "note.change_id",
        "ordinal",
        f"coalesce(reverse, {NO_DIRECTION})",
        f"CAST({DIFFICULTY_SCALE_FACTOR} * {ITEM_DIFFICULTY_SQL} AS INT)",
    )
    source = f"card CROSS JOIN note ON note.id = note_id WHERE NOT card.deleted AND deck_id IN {ID_LIST}"
    with db.transaction(write=False):
        positions, *columns = select_integer_columns(
            db.connection, expressions, source, encode_json_array(deck_ids)
        )
    order = np.argsort(positions, kind="stable")
    return CardColumns._make(column[order] for column in columns)


def read_progress_columns(db: Database, learner_id: int) -> ProgressColumns:
    """Read the learner's progress on the cards that are not available as new cards."""
    expressions = "card_id", "coalesce(first_day, 0)", "coalesce(last_rating, 0)"
    source = "progress WHERE learner_id = ? AND (first_day IS NOT NULL OR suspended)"
    with db.transaction(write=False):
        return ProgressColumns(*select_integer_columns(db.connection, expressions, source, learner_id))


def read_first_answers(db: Database, learner_id: int, card_ids: Collection[int]) -> FirstAnswers:
    """Read the earliest review or imported interval of each of `card_ids`, ignoring undone events."""
    source = f"""json_each(?2) AS selected CROSS JOIN event AS earliest ON earliest.id = (
        SELECT id FROM event INDEXED BY event_identity
        WHERE learner_id = ?1 AND card_id = selected.value
            AND (kind <= {EventKind.PROBE} OR kind = {EventKind.INTERVAL}) AND {ACTIVE_EVENT_SQL}
        ORDER BY sequence LIMIT 1)"""
    expressions = "card_id", "time", "coalesce(rating, 0)"
    with db.transaction(write=False):
        return FirstAnswers(
            *select_integer_columns(
                db.connection, expressions, source, learner_id, encode_json_array(card_ids)
            )
        )


def list_started_deck_ids(db: Database, learner_id: int) -> set[int]:
    """Return the decks in which the learner has started a card."""
    query = """SELECT DISTINCT deck_id FROM progress CROSS JOIN card ON card.id = card_id
        WHERE learner_id = ? AND first_day IS NOT NULL AND NOT deleted"""
    return {deck_id for (deck_id,) in db.fetch_rows(query, learner_id)}


def get_card_deck_id(db: Database, card_id: int) -> int | None:
    """Return the deck of `card_id`, or None if the card is deleted or does not exist."""
    deck_id: int | None = db.fetch_value("SELECT deck_id FROM card WHERE id = ? AND NOT deleted", card_id)
    return deck_id


def get_content_version(db: Database) -> tuple[object, ...]:
    """Return a value that differs after a change of content, or after a fit, but not after an answer."""
    last_change = db.fetch_rows("SELECT id, time FROM change ORDER BY id DESC LIMIT 1")
    difficulty_checksum = db.fetch_value("SELECT total(difficulty * difficulty) FROM item")
    return last_change, difficulty_checksum, _get_fit_checksums(db)


def save_knowledge_fits(db: Database, source: str, data: object) -> None:
    """Store the JSON value `data`, replacing the earlier one of `source`."""
    with db.transaction():
        db.set_metadata(f"{_FIT_CHECKSUMS_METADATA_NAME} {source}", data)
        checksums = _get_fit_checksums(db) | {source: zlib.crc32(json.dumps(data).encode())}
        db.set_metadata(_FIT_CHECKSUMS_METADATA_NAME, checksums)
    db.invalidate_cache()


def list_knowledge_fits(db: Database) -> list[Any]:
    """Return the values of `save_knowledge_fits`: those of classes first, then the collection's."""
    sources = sorted(_get_fit_checksums(db), key=lambda source: source == COLLECTION_FIT_SOURCE)
    return [db.get_metadata(f"{_FIT_CHECKSUMS_METADATA_NAME} {source}") for source in sources]


def _get_fit_checksums(db: Database) -> dict[str, int]:
    checksums = db.get_metadata(_FIT_CHECKSUMS_METADATA_NAME)
    return checksums if isinstance(checksums, dict) else {}
