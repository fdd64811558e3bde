"""Translation of SQLite errors into `FlashmtError`."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flashmt.config import DATABASE_FILENAME
from flashmt.errors import FlashmtError

# Longer than any import holds the write lock, so that a second process waits instead of failing.
DATABASE_LOCK_TIMEOUT_SECONDS = 300

SQLITE_ERROR_TYPES = sqlite3.Error, UnicodeEncodeError

_MIN_FREE_DISK_BYTES = 2**20


class CorruptDatabaseError(FlashmtError):
    """A database file is corrupt, or is not a flashmt database."""


def build_corruption_error(path: Path, cause: object) -> CorruptDatabaseError:
    """Return the error for the corrupt file `path`, with recovery advice if it is the main database."""
    advice = " `flashmt restore` brings back the newest backup." if path.name == DATABASE_FILENAME else ""
    return CorruptDatabaseError(f"{path} is damaged ({cause}).{advice}")


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Apply `translate_sqlite_error` to the SQLite errors that the block raises for the database `path`."""
    try:
        yield
    except Exception as error:
        if isinstance(cause := getattr(error, "orig", error), SQLITE_ERROR_TYPES):  # SQLAlchemy wraps them
            raise translate_sqlite_error(cause, path) from error
        raise


def translate_sqlite_error(error: Exception, path: Path) -> Exception:
    """Return a `FlashmtError` if the cause of `error` is external, or `error` itself if it is a bug."""
    if isinstance(error, UnicodeEncodeError):  # Python keeps an argument's undecodable bytes as surrogates
        return FlashmtError("The text contains bytes that are not UTF-8. Check the terminal's encoding.")
    if str(error).startswith("Could not decode to UTF-8"):  # raised by Python's module, without a code
        return build_corruption_error(path, "a text value is not valid UTF-8")
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    # SQLite also returns these codes when a full disk prevents it from creating the sidecar files.
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and _is_disk_full(path.parent):
        code = sqlite3.SQLITE_FULL
    match code:
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return build_corruption_error(path, error)
        case sqlite3.SQLITE_FULL:
            return FlashmtError(f"The disk that holds {path} is full. Free some space and try again.")
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return FlashmtError(f"Cannot write to {path}: it or its directory is read-only or inaccessible.")
        case sqlite3.SQLITE_IOERR:
            return FlashmtError(f"Cannot read or write {path}: the disk is full, failing or disconnected.")
        case sqlite3.SQLITE_BUSY:
            return FlashmtError(
                f"Timed out because another program keeps {path} locked. Close it and try again."
            )
    return error


def _is_disk_full(directory: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(directory).free < _MIN_FREE_DISK_BYTES
    return False
