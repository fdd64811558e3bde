"""Protection against a lost write-ahead log: idle checkpoints, and a log of the commits since the last one.

SQLite silently ignores a missing WAL, and every frame after a damaged one. The commit log is written after
each commit and is not flushed, so it can lag behind the database but is never ahead of an intact one.
"""

import re
import sqlite3
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flashmt.store.connection import connect_existing_database

IDLE_CHECKPOINT_SECONDS = 2.0
"""A checkpoint runs after this long without a commit."""
CHECKPOINT_INTERVAL_SECONDS = 15.0
"""The minimum time between checkpoints, and the maximum time from a commit to the next attempt."""

_RECORD_PATTERN = re.compile(rb"^(-?\d+) (\d+) (\d+) (\d+) (-?\d+)\n", re.MULTILINE)


class CommitRecord(NamedTuple):
    """One commit that added events or changes."""

    database_id: int
    """The random id of the database file, which a restore replaces."""
    last_event_id: int
    last_change_id: int
    answer_count: int
    time: int
    """In epoch milliseconds."""


class CommitLog:
    """The commits of all processes that may exist only in the WAL of `database_path`."""

    def __init__(self, database_path: Path) -> None:
        self._database_path = database_path
        self._path = database_path.with_name(f"{database_path.name}-commits")
        self._condition = threading.Condition()
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self._first_commit_time: float | None = None
        self._last_commit_time = self._last_checkpoint_time = float("-inf")

    def read_records(self) -> list[CommitRecord]:
        """Return the readable records."""
        with suppress(OSError):
            matches = _RECORD_PATTERN.findall(self._path.read_bytes())
            return [CommitRecord._make(map(int, values)) for values in matches]
        return []

    def append_record(self, record: CommitRecord) -> None:
        """Append `record` and schedule a checkpoint. The commit has succeeded, so errors are ignored."""
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            file.write(b"%d %d %d %d %d\n" % record)
        self.schedule_checkpoint()

    def delete_records(self) -> None:
        """Delete the log."""
        self._path.unlink(missing_ok=True)

    def schedule_checkpoint(self) -> None:
        """Run a checkpoint in a background thread, once this process is idle."""
        with self._condition:
            self._last_commit_time = time.monotonic()
            if self._first_commit_time is None:
                self._first_commit_time = self._last_commit_time
            if self._thread is None and not self._is_closed:
                self._thread = threading.Thread(target=self._run_checkpoints, name="checkpoint", daemon=True)
                self._thread.start()

    def close(self) -> None:
        """Stop the background thread, and run a last checkpoint if the log has records."""
        with self._condition:
            was_closed, self._is_closed = self._is_closed, True
            thread = self._thread
            self._condition.notify()
        if thread:
            thread.join()
        if not was_closed and self._read_size():
            self._run_checkpoint()

    def _run_checkpoints(self) -> None:
        while self._wait_until_due():
            if not self._run_checkpoint():
                self.schedule_checkpoint()

    def _wait_until_due(self) -> bool:
        """Wait until a checkpoint is due. Return False, to end the thread, if none is pending."""
        with self._condition:
            while self._first_commit_time is not None and not self._is_closed:
                idle_time = self._last_commit_time + IDLE_CHECKPOINT_SECONDS
                due_time = max(
                    min(idle_time, self._first_commit_time + CHECKPOINT_INTERVAL_SECONDS),
                    self._last_checkpoint_time + CHECKPOINT_INTERVAL_SECONDS,
                )
                if (now := time.monotonic()) >= due_time:
                    self._first_commit_time = None
                    self._last_checkpoint_time = now
                    return True
                self._condition.wait(due_time - now)
            self._thread = None
            return False

    def _run_checkpoint(self) -> bool:
        """Move the WAL into the database without waiting. Return False if another connection prevents it."""
        log_size = self._read_size()
        # On an error the commits stay in the WAL, and the next foreground write reports the cause.
        with (
            suppress(sqlite3.Error, OSError),
            connect_existing_database(self._database_path, 0) as connection,
        ):
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            # After a passive checkpoint, recovery from a damaged WAL would reapply its outdated first frames.
            [(is_busy, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if is_busy:
                return False
            if self._read_size() == log_size:
                self.delete_records()
            if not self._is_closed:
                # The first commit to an empty WAL also flushes its header. This spares an answer that flush.
                connection.execute("PRAGMA user_version = 0")
        return True

    def _read_size(self) -> int:
        with suppress(OSError):
            return self._path.stat().st_size
        return 0
