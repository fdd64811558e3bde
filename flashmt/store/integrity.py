"""The database integrity check."""

import sqlite3
from collections import deque
from pathlib import Path

from flashmt.store.errors import build_corruption_error, translate_errors


def check_database_integrity(
    connection: sqlite3.Connection, path: Path, *, quick_check: bool = False
) -> None:
    """Raise `CorruptDatabaseError`, naming `path`, if the database of `connection` is corrupt.

    `quick_check` is faster, and does not verify that the indexes match the tables.
    """
    with translate_errors(path):
        [(result,)] = connection.execute(f"PRAGMA {'quick' if quick_check else 'integrity'}_check(1)")
        if result != "ok":
            raise build_corruption_error(path, result.splitlines()[-1])
        for table, _, parent_table, _ in connection.execute("PRAGMA foreign_key_check"):
            raise build_corruption_error(path, f"a row of {table} refers to a missing {parent_table}")
        # SQLite has no checksums and does not validate text, but Python fails to read invalid UTF-8.
        deque(connection.execute("SELECT fields || tags || search FROM note"), maxlen=0)
