"""Reads the intact rows of a corrupt database. Python's `sqlite3` lacks SQLite's recovery extension."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from flashmt.store.connection import connect_existing_database

_MAX_ROWID = 2**63 - 1
_HEADER_PAGE_COUNT_SLICE = slice(28, 32)  # If it is 0, SQLite uses the file size.


class RecoveryReader:
    """A reader for a database that may be valid, corrupt or missing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.has_unreadable_rows = False
        """Whether any read so far has failed."""

    def iter_rows(
        self, table: str, columns: Sequence[str], condition: str = "TRUE", after_rowid: int = -1
    ) -> Iterator[Any]:
        """Yield `columns` of the rows after `after_rowid` that satisfy the SQL `condition`.

        Corrupt pages are skipped, and set `has_unreadable_rows`. A column that an older format lacks is NULL.
        """
        try:
            with connect_existing_database(self._path) as connection:
                names = {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}
                expressions = ", ".join(column if column in names else "NULL" for column in columns)
                query = f"SELECT rowid, {expressions} FROM {table} NOT INDEXED WHERE ({condition}) AND rowid"
                yield from (row[1:] for row in self._scan_rows(connection, query, after_rowid))
        except sqlite3.DatabaseError:
            self.has_unreadable_rows = True

    def _scan_rows(self, connection: sqlite3.Connection, query: str, last_rowid: int) -> Iterator[Any]:
        """Yield the readable rows of `query`, which selects the rowid first and ends in `AND rowid`."""

        def fetch_first_row(rowid_range: str, direction: str = "") -> list[Any] | None:
            """Return a list of at most one row, or None if the read fails."""
            with suppress(sqlite3.DatabaseError):
                return connection.execute(
                    f"{query} {rowid_range} ORDER BY rowid {direction} LIMIT 1"
                ).fetchall()
            return None

        while True:
            with suppress(sqlite3.DatabaseError):
                for row in connection.execute(f"{query} > {last_rowid} ORDER BY rowid"):
                    last_rowid = max(last_rowid, row[0])
                    yield row
                return
            self.has_unreadable_rows = True

            # Find a readable rowid after the corrupt range by exponential search.
            stride = 1
            while (next_rows := fetch_first_row(f">= {last_rowid + stride}")) is None:
                stride *= 2
                if last_rowid + stride > _MAX_ROWID:
                    return
            yield from next_rows

            # Read the rows that the search skipped, backwards until a read fails.
            end_rowid = last_rowid + stride
            while skipped_rows := fetch_first_row(f"BETWEEN {last_rowid + 1} AND {end_rowid - 1}", "DESC"):
                if skipped_rows[0][0] >= end_rowid:
                    break
                yield from skipped_rows
                end_rowid = skipped_rows[0][0]
            if not next_rows:
                return
            last_rowid = max(last_rowid + stride, next_rows[0][0])


def open_for_recovery(
    database_path: Path, reference_path: Path, tables: Sequence[str], temp_directory: Path
) -> RecoveryReader:
    """Return a reader for `database_path` or, if SQLite cannot open it, for a copy with a rebuilt first page.

    The rebuilt page bypasses a corrupt header or schema, and a truncated file. It declares `tables` with the
    root pages that they have in `reference_path`, since only a VACUUM moves root pages. The copy is written
    to `temp_directory`.
    """
    with suppress(sqlite3.DatabaseError), connect_existing_database(database_path) as connection:
        connection.execute("SELECT 1 FROM alembic_version")
        return RecoveryReader(database_path)
    copy_path = temp_directory / "recovery.sqlite"
    with suppress(FileNotFoundError):
        with shutil.copyfile(database_path, copy_path).open("r+b") as file:
            file.write(_build_first_page(reference_path, tables))
        shutil.copyfile(f"{database_path}-wal", f"{copy_path}-wal")
    return RecoveryReader(copy_path)


def _build_first_page(reference_path: Path, tables: Sequence[str]) -> bytearray:
    with (
        connect_existing_database(reference_path) as reference,
        closing(sqlite3.connect(":memory:", isolation_level=None)) as skeleton,
    ):
        [(page_size,)] = reference.execute("PRAGMA page_size")
        skeleton.executescript(f"PRAGMA page_size = {page_size}; PRAGMA writable_schema = ON")
        for table in tables:  # without types and constraints, so that all fit on the page
            names = (name for (name,) in reference.execute("SELECT name FROM pragma_table_info(?)", (table,)))
            columns = ("id INTEGER PRIMARY KEY" if name == "id" else f'"{name}"' for name in names)
            skeleton.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        skeleton.executemany(
            "UPDATE sqlite_master SET rootpage = ? WHERE name = ?",
            reference.execute("SELECT rootpage, name FROM sqlite_master WHERE type = 'table'"),
        )
        page = bytearray(skeleton.serialize()[:page_size])
    page[_HEADER_PAGE_COUNT_SLICE] = bytes(4)
    return page
