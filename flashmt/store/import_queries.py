"""Lookups and bulk writes for imports."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from flashmt.bulk import insert_columns, select_integer_columns
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.events import ACTIVE_EVENT_SQL, IMPORT_DEVICE_ID, EventKind, get_last_event_id
from flashmt.store.notes import CARD_COLUMNS, NOTE_COLUMNS, CardRow, NoteRow, set_cards_deleted

DISCARDED_DIGEST = 0
"""The `imported` column of a note that `discard_cards` deleted. An import that matches it overwrites it."""

_MIN_ROW_COUNT_TO_DEFER_INDEXES = 5000
_SELECT_DEFERRABLE_INDEXES_SQL = """SELECT name, sql FROM sqlite_master
    WHERE tbl_name = ? AND sql LIKE 'CREATE INDEX%' AND sql NOT LIKE '% WHERE %'"""


class CandidateNote(NamedTuple):
    """A stored note that may match a note of the imported file."""

    note: NoteRow
    is_deleted: bool
    deck_id: int
    """The deck of the note's first card."""

    @property
    def is_discarded(self) -> bool:
        """Whether `discard_cards` deleted the note, and it was not undeleted since."""
        return self.is_deleted and self.note.imported == DISCARDED_DIGEST


class StoredCard(NamedTuple):
    """A card row with its deletion flag."""

    card: CardRow
    is_deleted: bool


class EventTimeColumns(NamedTuple):
    """Integer arrays with one element for each event."""

    card_id: np.ndarray
    time: np.ndarray
    is_imported: np.ndarray


class CardStatusFlags(NamedTuple):
    """A card's status for one learner. The defaults describe a card without events."""

    is_started: bool = False
    is_suspended: bool = False


def has_notes(db: Database) -> bool:
    """Return whether the collection has any note, deleted or not."""
    return bool(db.fetch_rows("SELECT 1 FROM note LIMIT 1"))


def find_candidate_notes(
    db: Database,
    source_prefixes: tuple[str, str],
    deck_ids: Collection[int],
    guids: Collection[str],
    note_ids: Collection[int],
) -> list[CandidateNote]:
    """Return the notes that satisfy any one of the four criteria, by position, with deleted notes last."""
    rows = db.execute(
        f"""SELECT {", ".join(f"note.{name}" for name in NOTE_COLUMNS)}, note.deleted, deck_id, min(position)
        FROM note JOIN card ON note_id = note.id
        WHERE substr(source, 1, length(?1)) = ?1 OR substr(source, 1, length(?2)) = ?2
            OR deck_id IN {ID_LIST} OR guid IN {ID_LIST} OR note.id IN {ID_LIST}
        GROUP BY note.id ORDER BY note.deleted, min(position)""",
        *source_prefixes,
        *map(encode_json_array, (deck_ids, guids, note_ids)),
    )
    return [
        CandidateNote(NoteRow._make(values), is_deleted, deck_id) for *values, is_deleted, deck_id, _ in rows
    ]


def has_note_type(db: Database, note_type_id: int) -> bool:
    """Return whether the note type `note_type_id` is stored."""
    return bool(db.fetch_rows("SELECT 1 FROM note_type WHERE id = ?", note_type_id))


def list_previous_note_values(db: Database, note_id: int, column: str) -> list[Any]:
    """Return the value history of a column of the note `note_id`, newest first."""
    query = """SELECT value FROM former WHERE table_name = 'note' AND row_id = ? AND column_name = ?
        ORDER BY id DESC"""
    return [value for (value,) in db.fetch_rows(query, note_id, column)]


def list_ids_modified_after(db: Database, table: str, change_id: int) -> set[int]:
    """Return the ids of the rows of the synced `table` that were written after the change `change_id`."""
    return {row_id for (row_id,) in db.execute(f"SELECT id FROM {table} WHERE change_id > ?", change_id)}


def list_deck_ids_with_cards(db: Database) -> set[int]:
    """Return the decks that directly contain an undeleted card."""
    return {deck_id for (deck_id,) in db.execute("SELECT DISTINCT deck_id FROM card WHERE NOT deleted")}


def read_active_card_ids(db: Database) -> np.ndarray:
    """Return the ids of the undeleted cards, in no particular order."""
    return select_integer_columns(db.connection, ["id"], "card WHERE NOT deleted")[0]


def update_notes(db: Database, notes: Collection[NoteRow]) -> None:
    """Overwrite the existing `notes`. Unlike `upsert_notes`, this does not undelete them."""
    assignments = ", ".join(f"{name} = ?" for name in NOTE_COLUMNS[1:])
    with db.transaction():
        db.execute_many(
            f"UPDATE note SET {assignments}, change_id = {db.ensure_change_id()} WHERE id = ?",
            ((*note[1:], note.id) for note in notes),
        )


def discard_cards(db: Database, card_ids: Collection[int]) -> None:
    """Delete `card_ids` as if they had never been added.

    A reverse card gets a negative position, so that `insert_reverse_cards` can generate it again.
    """
    if not card_ids:
        return
    with db.transaction():
        set_cards_deleted(db, card_ids, True)
        encoded_ids = encode_json_array(card_ids)
        db.execute(
            f"UPDATE card SET position = -abs(position) WHERE reverse AND id IN {ID_LIST}", encoded_ids
        )
        db.execute(
            f"""UPDATE note SET imported = {DISCARDED_DIGEST}, change_id = ?
            WHERE deleted AND id IN (SELECT note_id FROM card WHERE id IN {ID_LIST})""",
            db.ensure_change_id(),
            encoded_ids,
        )


def undiscard_cards(db: Database, card_ids: Collection[int]) -> None:
    """Revert `discard_cards`."""
    with db.transaction():
        set_cards_deleted(db, card_ids, False)
        encoded_ids = encode_json_array(card_ids)
        db.execute(f"UPDATE card SET position = abs(position) WHERE id IN {ID_LIST}", encoded_ids)
        db.execute(
            f"""UPDATE note SET change_id = ?, imported = (
                SELECT value FROM former
                WHERE table_name = 'note' AND row_id = note.id AND column_name = 'imported'
                ORDER BY former.id DESC LIMIT 1)
            WHERE imported = {DISCARDED_DIGEST} AND id IN (SELECT note_id FROM card WHERE id IN {ID_LIST})""",
            db.ensure_change_id(),
            encoded_ids,
        )


def list_note_type_ids_from_anki(db: Database, anki_ids: Collection[int]) -> list[int]:
    """Return the ids of the note types that were imported from Anki's types `anki_ids`."""
    query = f"SELECT id FROM note_type WHERE definition ->> 'anki_id' IN {ID_LIST}"
    return [type_id for (type_id,) in db.fetch_rows(query, encode_json_array(anki_ids))] if anki_ids else []


def get_all_note_ids(db: Database) -> set[int]:
    """Return the ids of all notes, including deleted ones."""
    return {note_id for (note_id,) in db.execute("SELECT id FROM note")}


def find_decks_by_search_text(db: Database, search_texts: Collection[str]) -> dict[str, str]:
    """Map each of `search_texts` that an undeleted note has to the name of that note's deck."""
    return dict(
        db.fetch_rows(
            f"""SELECT search, (SELECT name FROM card JOIN deck ON deck.id = deck_id WHERE note_id = note.id)
            FROM note WHERE NOT deleted AND search IN {ID_LIST}""",
            encode_json_array(search_texts),
        )
    )


def get_cards_including_deleted(db: Database, note_ids: Collection[int]) -> dict[int, StoredCard]:
    """Return the cards of `note_ids`, by card id."""
    query = f"SELECT {', '.join(CARD_COLUMNS)}, deleted FROM card WHERE note_id IN {ID_LIST}"
    rows = db.execute(query, encode_json_array(note_ids))
    cards = (StoredCard(CardRow._make(values), is_deleted) for *values, is_deleted in rows)
    return {stored.card.id: stored for stored in cards}


def count_active_cards(db: Database) -> int:
    """Count the undeleted cards."""
    return int(db.fetch_value("SELECT count(*) FROM card WHERE NOT deleted"))


def read_event_times(db: Database, learner_id: int, *, skip_cancelled_imports: bool) -> EventTimeColumns:
    """Read the learner's reviews, resets and intervals, in no particular order."""
    expressions = "card_id", "time", f"device = {IMPORT_DEVICE_ID}"
    source = f"event NOT INDEXED WHERE learner_id = ? AND kind <= {EventKind.INTERVAL}"
    if skip_cancelled_imports:
        source += f" AND (device != {IMPORT_DEVICE_ID} OR {ACTIVE_EVENT_SQL})"
    return EventTimeColumns(*select_integer_columns(db.connection, expressions, source, learner_id))


def get_card_status_flags(
    db: Database, learner_id: int, card_ids: Collection[int]
) -> dict[int, CardStatusFlags]:
    """Return the status of each of `card_ids` that has a progress row, by card id."""
    query = f"""SELECT card_id, first_day NOTNULL, suspended FROM progress
        WHERE learner_id = ? AND card_id IN {ID_LIST}"""
    rows = db.execute(query, learner_id, encode_json_array(card_ids))
    return {card_id: CardStatusFlags(*flags) for card_id, *flags in rows}


def upsert_card_columns(db: Database, columns: Mapping[str, Any]) -> None:
    """Insert or update cards in bulk. `columns` is as for `Database.upsert_columns`."""
    with (
        db.transaction(),
        _defer_indexes(db, "card", len(columns["id"]), db.fetch_value("SELECT count(*) FROM card")),
    ):
        db.upsert_columns("card", columns)


def append_imported_answers(
    db: Database, learner_id: int, answers: Mapping[str, np.ndarray], report: Callable[[float], None]
) -> None:
    """Insert answer events in bulk, skipping those that the log contains.

    `answers` maps columns of `event` to arrays, with `card_id` first. A `duration` or `due` of 0 is stored
    as NULL. `report` receives the completed fraction.
    """
    constant_columns = {"learner_id": learner_id, "device": IMPORT_DEVICE_ID, "kind": EventKind.ANSWER.value}
    with db.transaction(), _defer_indexes(db, "event", len(answers["time"]), get_last_event_id(db)):
        insert_columns(
            db.connection,
            "event",
            {**answers, **constant_columns},
            on_conflict="DO NOTHING",
            null_if_zero=("duration", "due"),
            report=report,
        )


@contextmanager
def _defer_indexes(db: Database, table: str, new_row_count: int, existing_row_count: int) -> Iterator[None]:
    """Drop the table's plain indexes during a bulk insert if rebuilding is cheaper than updating them."""
    indexes = (
        db.fetch_rows(_SELECT_DEFERRABLE_INDEXES_SQL, table)
        if new_row_count > max(_MIN_ROW_COUNT_TO_DEFER_INDEXES, existing_row_count)
        else []
    )
    for name, _ in indexes:
        db.execute(f"DROP INDEX {name}")
    yield
    for _, definition in indexes:
        db.execute(definition)
