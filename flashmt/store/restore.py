"""The steps of a restore: build a database from a backup, recover later rows, and swap it in."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlmodel import SQLModel

from flashmt.errors import FlashmtError
from flashmt.store.backups import copy_database, list_backups
from flashmt.store.connection import connect_existing_database, get_sidecar_paths
from flashmt.store.database import Database
from flashmt.store.errors import CorruptDatabaseError, translate_errors
from flashmt.store.events import EVENT_COLUMNS
from flashmt.store.ids import generate_random_id
from flashmt.store.integrity import check_database_integrity
from flashmt.store.metadata import HIGH_WATER_MARKS_SQL
from flashmt.store.recovery import RecoveryReader, open_for_recovery
from flashmt.store.restore_deletions import make_change_id_mapper
from flashmt.store.schema import SCHEMA_REVISION, migrate_database, read_schema_revision
from flashmt.store.value_history import SYNCED_TABLES, VALUE_HISTORY_COLUMNS

_CONTENT_TABLES = "learner", "deck", "subscription", "note_type", "note", "card"


def list_backups_newest_first(database_path: Path) -> list[Path]:
    """Return the automatic backups ordered by high-water marks, since file times are unreliable.

    A restore changes the device identity and makes ids incomparable, so backups with different identities are
    ordered by modification time.
    """
    paths = list_backups(database_path)
    identities = [_read_device_identity(RecoveryReader(path)) for path in paths]

    def get_sort_key(backup_path: Path) -> tuple[int, int, int]:
        last_event_id = last_change_id = 0
        with suppress(sqlite3.DatabaseError), connect_existing_database(backup_path) as connection:
            [(last_event_id, last_change_id)] = connection.execute(HIGH_WATER_MARKS_SQL)
        identity_rank = identities.index(identities[paths.index(backup_path)])
        return identity_rank, -last_event_id, -last_change_id

    return sorted(paths, key=get_sort_key)


def build_database_from_backup(backup_path: Path, restored_path: Path) -> None:
    """Copy `backup_path` to `restored_path`, verify it, migrate it and give it a new device identity."""
    with translate_errors(backup_path):
        revision = read_schema_revision(backup_path)
    copy_database(backup_path, restored_path)
    with translate_errors(restored_path):
        with connect_existing_database(restored_path) as connection:
            check_database_integrity(connection, backup_path)
        if revision != SCHEMA_REVISION:
            migrate_database(restored_path)
        with connect_existing_database(restored_path) as connection:
            # Other devices may hold later events with the old device id, which must not be reused.
            connection.execute(
                "UPDATE local SET value = ? WHERE name = 'device'", (json.dumps(generate_random_id()),)
            )
            connection.execute("PRAGMA journal_mode = WAL")


def open_replaced_database(database_path: Path, restored_path: Path) -> RecoveryReader:
    """Return a reader for `database_path`, with `restored_path` as the reference for its page layout."""
    return open_for_recovery(
        database_path,
        restored_path,
        (*_CONTENT_TABLES, "change", "former", "event", "link", "local"),
        restored_path.parent,
    )


def is_descendant_of_backup(old_reader: RecoveryReader, backup_path: Path) -> bool:
    """Return whether the old database descends from the backup. After a restore, ids are incomparable."""
    return _read_device_identity(old_reader) == _read_device_identity(RecoveryReader(backup_path))


def has_later_content_changes(old_reader: RecoveryReader, last_change_id: int) -> bool:
    """Return whether a deck, note or card of the old database was written after `last_change_id`."""
    return any(
        any(old_reader.iter_rows(table, ["id"], f"change_id > {last_change_id}"))
        for table in ("deck", "note", "card")
    )


def recover_rows(old_reader: RecoveryReader, db: Database, *, is_descendant: bool, apply_edits: bool) -> int:
    """Copy the readable rows that the restored database lacks, and return the recovered event count.

    Args:
        old_reader: The database that is being replaced.
        db: The restored database.
        is_descendant: Whether the old database descends from the backup from which `db` was built.
        apply_edits: Whether later edits and deletions are applied too. Otherwise an existing row is
            overwritten only if it is deleted in `db`.
    """
    backup_marks = db.get_high_water_marks()
    last_event_id, last_change_id = backup_marks if is_descendant else (0, 0)
    map_change_id = make_change_id_mapper(old_reader, db)
    with db.transaction():
        for table_name in _CONTENT_TABLES:
            table = SQLModel.metadata.tables[table_name]
            columns = [column.name for column in table.c if column.name != "change_id"]
            old_rows = old_reader.iter_rows(
                table_name, [*columns, "change_id"], f"change_id > {last_change_id}"
            )
            rows = ((*row, map_change_id(change_id)) for *row, change_id in old_rows)
            updates = ", ".join(
                f"{column.name} = excluded.{column.name}" for column in table.c if not column.primary_key
            )
            conflict_action = (
                f"UPDATE SET {updates} WHERE {apply_edits} OR deleted" if is_descendant else "NOTHING"
            )
            _insert_recovered_rows(db, table_name, [*columns, "change_id"], rows, conflict_action)
        _recover_value_history(old_reader, db, backup_marks.last_change_id)
        events = old_reader.iter_rows("event", EVENT_COLUMNS, after_rowid=last_event_id)
        event_count = _insert_recovered_rows(db, "event", EVENT_COLUMNS, events)
        if event_count:
            db.execute("DELETE FROM cache")  # Forces a replay of the log, even if the restore is interrupted.
        return event_count


class RevertedNote(NamedTuple):
    """The content of a note in the old database."""

    id: int
    fields: str
    tags: str


def list_reverted_notes(old_reader: RecoveryReader, db: Database) -> list[RevertedNote]:
    """Return the old database's notes that have other fields or tags in `db`, or are missing from it."""
    restored_notes = set(db.fetch_rows("SELECT id, fields, tags FROM note"))
    rows = old_reader.iter_rows(
        "note", RevertedNote._fields, "typeof(fields) = 'text' AND typeof(tags) = 'text'"
    )
    return [RevertedNote._make(row) for row in rows if row not in restored_notes]


def list_lost_remotes(old_reader: RecoveryReader, restored_path: Path) -> list[str]:
    """Return the labels of the remotes that the old database has and the restored one lacks."""
    columns = "learner_id", "address", "label"
    old_remotes = set(old_reader.iter_rows("link", columns))
    restored_remotes = set(RecoveryReader(restored_path).iter_rows("link", columns))
    return sorted({str(label) for *_, label in old_remotes - restored_remotes})


def _read_device_identity(reader: RecoveryReader) -> list[tuple[object, ...]]:
    return [*reader.iter_rows("local", ["value"], "name = 'device'")]


def _recover_value_history(old_reader: RecoveryReader, db: Database, last_backup_change_id: int) -> None:
    """Copy the recovered rows' value history, without which a sync reports older versions as conflicts."""
    recovered_keys = {
        (table.name, *key)
        for table in SYNCED_TABLES.values()
        for key in db.fetch_rows(
            f"SELECT {table.key_column}, {table.owner_column} FROM {table.name} WHERE change_id > ?",
            last_backup_change_id,
        )
    }
    rows = [row for row in old_reader.iter_rows("former", VALUE_HISTORY_COLUMNS) if row[:3] in recovered_keys]
    db.execute_many(
        "DELETE FROM former WHERE table_name = ? AND row_id = ? AND learner_id = ?", {row[:3] for row in rows}
    )
    _insert_recovered_rows(db, "former", VALUE_HISTORY_COLUMNS, rows)


def _insert_recovered_rows(
    db: Database,
    table: str,
    columns: Sequence[str],
    rows: Iterable[tuple[object, ...]],
    conflict_action: str = "NOTHING",
) -> int:
    """Insert `rows`, and return the modified row count. `conflict_action` is SQL for an existing row."""
    statement = f"""INSERT INTO {table} ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
        ON CONFLICT DO {conflict_action}"""
    row_count = 0
    for row in rows:
        with suppress(sqlite3.IntegrityError):  # The row's parent was not recovered.
            row_count += db.execute(statement, *row).rowcount
    return row_count


def detect_corruption(database_path: Path) -> CorruptDatabaseError | None:
    """Return the corruption error of `database_path`, or None if it is valid or cannot be checked."""
    try:
        with translate_errors(database_path), connect_existing_database(database_path) as connection:
            read_schema_revision(database_path)
            check_database_integrity(connection, database_path)
    except CorruptDatabaseError as error:
        return error
    except FlashmtError:  # missing, inaccessible or of a newer schema revision
        pass
    return None


def check_database_not_in_use(database_path: Path) -> None:
    """Raise `FlashmtError` if the database is open elsewhere, where writes would go to the replaced file."""
    try:
        with connect_existing_database(database_path, timeout=0) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise FlashmtError(f"{database_path} is open in another program. Close that first.") from error


def replace_database(restored_path: Path, database_path: Path, replaced_path: Path) -> None:
    """Move the database and its sidecar files to `replaced_path`, and `restored_path` to `database_path`."""
    source_paths = [*get_sidecar_paths(database_path), database_path]
    target_paths = [*get_sidecar_paths(replaced_path), replaced_path]
    for source_path, target_path in zip(source_paths, target_paths, strict=True):
        with suppress(FileNotFoundError):
            source_path.rename(target_path)
    restored_path.rename(database_path)
