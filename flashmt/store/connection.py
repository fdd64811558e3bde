"""Plain SQLite connections, for code that runs without an open `Database`."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote_from_bytes


def get_sidecar_paths(database_path: Path) -> list[Path]:
    """Return the paths of the database's write-ahead log and shared-memory index."""
    return [Path(f"{database_path}-{suffix}") for suffix in ("wal", "shm")]


def build_database_uri(path: PurePath) -> str:
    """Return the SQLite URI that opens the absolute `path` for reading and writing, without creating it.

    SQLite rejects a host name as the authority, so a UNC path is written as `file:////host/share`.
    """
    posix_path = path.as_posix()
    if path.drive.startswith("\\\\?\\"):  # Windows recognizes an extended-length path only with backslashes.
        return f"file:{quote_from_bytes(os.fsencode(path))}?mode=rw"
    return f"file://{'/' * (posix_path[0] != '/')}{quote_from_bytes(os.fsencode(posix_path), '/:')}?mode=rw"


@contextmanager
def connect_existing_database(path: Path, timeout: float = 60) -> Iterator[sqlite3.Connection]:
    """Connect in autocommit mode to `path`, which must exist. `timeout` is the lock timeout in seconds."""
    uri = build_database_uri(path.absolute())
    with closing(sqlite3.connect(uri, timeout=timeout, isolation_level=None, uri=True)) as connection:
        try:
            yield connection
        except UnicodeDecodeError as error:  # SQLite's error message quotes the corrupt bytes.
            corruption_error = sqlite3.DatabaseError("malformed database schema")
            corruption_error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise corruption_error from error
