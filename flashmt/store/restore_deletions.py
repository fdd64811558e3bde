"""Undoing deletions in a restore, so that a later sync does not repeat them.

A sync keeps the value whose history contains the other value. A row from a backup has not seen its deletion,
so the restore gives it the history of a row that was deleted and then undeleted.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.deletions import (
    find_obsolete_card_ids,
    restore_referenced_decks,
    undelete_cards,
    undelete_decks,
)
from flashmt.store.recovery import RecoveryReader
from flashmt.timing import DAY_MS

_TABLES = "deck", "note", "card"
_HISTORY_CONDITION = "column_name = 'deleted'"
_PENDING_RESTORE_PREFIX = "restore "


class UndeletedCounts(NamedTuple):
    """The numbers of decks and cards that a restore undeleted."""

    deck_count: int = 0
    card_count: int = 0


class DeletionState(NamedTuple):
    """The value history and the current value of the `deleted` column of decks, notes and cards."""

    histories: Mapping[tuple[str, int], list[bool]]
    """By table name and row id. Rows that were never deleted are omitted."""
    change_ids: Mapping[tuple[str, int], int]
    """The change id of each tombstone, by table name and row id."""

    def get_version(self, key: tuple[str, int]) -> tuple[int, bool]:
        """Return a value that increases with each deletion or undeletion of the row `key`."""
        return len(self.histories.get(key, ())), key in self.change_ids


def read_deletion_state(reader: RecoveryReader) -> DeletionState:
    """Read the deletion state of the database of `reader`."""
    histories = defaultdict(list)
    for table, row_id, value in reader.iter_rows(
        "former", ["table_name", "row_id", "value"], _HISTORY_CONDITION
    ):
        if table in _TABLES:
            histories[table, row_id].append(bool(value))
    change_ids = {
        (table, row_id): change_id
        for table in _TABLES
        for row_id, change_id in reader.iter_rows(table, ["id", "change_id"], "deleted")
    }
    return DeletionState(dict(histories), change_ids)


def make_change_id_mapper(old_reader: RecoveryReader, db: Database) -> Callable[[int], int]:
    """Return a function that maps a change id of the old database to a new change in `db` with its time."""
    times_by_id = dict(old_reader.iter_rows("change", ["id", "time"], "typeof(time) = 'integer'"))
    return cache(lambda change_id: db.insert_change(times_by_id.get(change_id, db.get_time_ms())))


def undo_later_deletions(
    old_reader: RecoveryReader,
    db: Database,
    backup_state: DeletionState,
    min_deletion_time: int,
    old_fields_by_note_id: Mapping[int, str],
    *,
    include_backup_tombstones: bool,
) -> UndeletedCounts:
    """Undelete the rows of `db` that the old database deleted after the backup.

    Args:
        old_reader: The database that is being replaced.
        db: The restored database.
        backup_state: The deletion state of the backup, before any rows were recovered into it.
        min_deletion_time: In epoch milliseconds. A recovered row that was deleted earlier stays deleted,
            since it is an old deletion that a sync delivered after the backup.
        old_fields_by_note_id: The old database's fields of the notes whose edits the restore reverts.
        include_backup_tombstones: Whether to undelete a row that is deleted in the backup too, if it was
            undeleted in between.
    """
    old_state = read_deletion_state(old_reader)
    ids_by_table: dict[str, set[int]] = {table: set() for table in _TABLES}
    for key in old_state.histories.keys() | old_state.change_ids.keys():
        if old_state.get_version(key) > backup_state.get_version(key) and (
            include_backup_tombstones or key not in backup_state.change_ids
        ):
            ids_by_table[key[0]].add(key[1])
    for table, row_ids in ids_by_table.items():
        row_ids -= _find_tombstone_ids(db, table, "<", min_deletion_time)
    # A card that an edit removed follows that edit, which a sync brings back if it was sent.
    ids_by_table["card"] -= find_obsolete_card_ids(db, ids_by_table["card"], old_fields_by_note_id)
    with db.transaction():
        for table, row_ids in ids_by_table.items():
            query = f"SELECT id FROM {table} WHERE id IN {ID_LIST}"
            row_ids &= {row_id for (row_id,) in db.fetch_rows(query, encode_json_array(sorted(row_ids)))}
        deck_ids, card_ids = (
            {row_id for row_id in ids_by_table[table] if (table, row_id) in old_state.change_ids}
            for table in ("deck", "card")
        )
        # Deleting the decks again makes `undelete_decks` rename the subtrees whose names are now in use.
        map_change_id = make_change_id_mapper(old_reader, db)
        db.execute_many(
            "UPDATE deck SET deleted = TRUE, change_id = ? WHERE id = ?",
            [(map_change_id(old_state.change_ids["deck", deck_id]), deck_id) for deck_id in deck_ids],
        )
        undelete_decks(db, ids_by_table["deck"])
        for table, row_ids in ids_by_table.items():
            _supersede_deletion_state(db, table, sorted(row_ids), old_state)
        restore_referenced_decks(db)
        return UndeletedCounts(len(deck_ids), len(card_ids))


def _supersede_deletion_state(db: Database, table: str, row_ids: list[int], state: DeletionState) -> None:
    """Undelete `row_ids`, with a value history that contains each row's history and deletion in `state`."""
    ids_json = encode_json_array(row_ids)
    db.execute(
        f"UPDATE {table} SET deleted = FALSE, change_id = ? WHERE id IN {ID_LIST}",
        db.ensure_change_id(),
        ids_json,
    )
    db.execute(
        f"DELETE FROM former WHERE table_name = ? AND {_HISTORY_CONDITION} AND row_id IN {ID_LIST}",
        table,
        ids_json,
    )
    db.execute_many(
        """INSERT INTO former (table_name, row_id, learner_id, column_name, value)
        VALUES (?, ?, 0, 'deleted', ?)""",
        (
            (table, row_id, value)
            for row_id in row_ids
            for value in state.histories.get((table, row_id), [])
            + [True] * ((table, row_id) in state.change_ids)
        ),
    )


def get_last_day_start_time(db: Database) -> int:
    """Return the time 24 hours before the last change or event of `db`, in epoch milliseconds."""
    last_time = db.fetch_value(
        """SELECT max(time) FROM (SELECT time FROM change WHERE id = (SELECT max(id) FROM change)
        UNION SELECT time FROM event WHERE id = (SELECT max(id) FROM event))"""
    )
    return int(last_time or 0) - DAY_MS


def undo_deletions_since(db: Database, time_ms: int) -> UndeletedCounts:
    """Undelete the decks and cards that were deleted after `time_ms`."""
    return _undelete_rows(db, *(_find_tombstone_ids(db, table, ">", time_ms) for table in ("deck", "card")))


def _find_tombstone_ids(db: Database, table: str, operator: str, time_ms: int) -> set[int]:
    """Return the deleted rows of `table` whose deletion time compares to `time_ms` by the SQL `operator`."""
    query = f"SELECT {table}.id FROM {table} JOIN change ON change.id = change_id WHERE deleted AND time"
    return {row_id for (row_id,) in db.fetch_rows(f"{query} {operator} ?", time_ms)}


def _undelete_rows(db: Database, deck_ids: Collection[int], card_ids: Collection[int]) -> UndeletedCounts:
    card_ids = sorted(set(card_ids) - find_obsolete_card_ids(db, card_ids))
    if deck_ids or card_ids:
        undelete_decks(db, deck_ids)
        undelete_cards(db, card_ids)
    return UndeletedCounts(len(deck_ids), len(card_ids))


def knows_synced_deletions(old_reader: RecoveryReader) -> bool:
    """Return whether the old database has a personal target, and no restore that awaits its first sync."""
    pending_condition = f"name GLOB '{_PENDING_RESTORE_PREFIX}*' AND value != 'null'"
    return bool([*old_reader.iter_rows("link", ["address"], "role = 'personal'")]) and not [
        *old_reader.iter_rows("local", ["name"], pending_condition)
    ]


def record_pending_restore(db: Database) -> None:
    """Make each learner's next personal sync undo the deletions that precede this moment."""
    for (learner_id,) in db.fetch_rows("SELECT id FROM learner"):
        db.set_metadata(f"{_PENDING_RESTORE_PREFIX}{learner_id}", {"time": db.get_time_ms()})


@contextmanager
def preserve_restored_rows(db: Database, learner_id: int) -> Iterator[None]:
    """Undelete the decks and cards that the block, a merge, deletes with a time before a pending restore.

    This covers a restore that could not read those deletions from the old database, as on a new computer.
    """
    name = f"{_PENDING_RESTORE_PREFIX}{learner_id}"
    if not (pending := db.get_metadata(name)):
        yield
        return
    if "card" not in pending:  # Stored, so that a sync that is interrupted after the merge can be repeated.
        for table in ("deck", "card"):
            pending[table] = [
                row_id for (row_id,) in db.fetch_rows(f"SELECT id FROM {table} WHERE NOT deleted")
            ]
        db.set_metadata(name, pending)
    yield
    with db.transaction():
        deck_ids, card_ids = (
            _find_tombstone_ids(db, table, "<=", pending["time"]).intersection(pending[table])
            for table in ("deck", "card")
        )
        _undelete_rows(db, deck_ids, card_ids)
        db.set_metadata(name, None)
