"""`Database`: per-thread connections, transactions, change records and the in-memory cache."""

import json
import operator
import socket
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from flashmt.bulk import insert_columns
from flashmt.errors import FlashmtError
from flashmt.store.errors import DATABASE_LOCK_TIMEOUT_SECONDS, SQLITE_ERROR_TYPES, translate_sqlite_error
from flashmt.store.ids import derive_id
from flashmt.store.integrity import check_database_integrity
from flashmt.store.metadata import HIGH_WATER_MARKS_SQL
from flashmt.store.schema import prepare_database
from flashmt.store.wal import CommitLog, CommitRecord

_CONNECTION_PRAGMAS = """
    PRAGMA synchronous = FULL; -- in WAL mode, only FULL makes a commit survive a power failure
    PRAGMA fullfsync = ON; -- for commits and checkpoints: fsync on macOS reaches only the drive's cache
    PRAGMA foreign_keys = ON;
    PRAGMA cache_size = -32000;
    PRAGMA temp_store = MEMORY;
"""
_DATA_LOSS_METADATA_KEY = "data_loss"

ID_LIST = "(SELECT value FROM json_each(?))"
"""The right operand of SQL's `IN`, for one parameter from `encode_json_array`."""


def encode_json_array(values: Iterable[object]) -> str:
    """Encode `values`, which may include NumPy integers, as one parameter for SQL's `json_each`."""
    return json.dumps([*values], default=operator.index)


class HighWaterMarks(NamedTuple):
    """The highest ids in the `event` and `change` tables, or 0 for an empty table."""

    last_event_id: int
    last_change_id: int


class DataLoss(NamedTuple):
    """Commits that were lost with the write-ahead log. The times are in epoch milliseconds."""

    first_time: int
    last_time: int
    answer_count: int
    other_count: int
    """The number of lost commits without an answer, such as edits and imports."""


class _ThreadState(threading.local):
    connection: sqlite3.Connection | None = None
    change_id: int | None = None
    data_version: int | None = None
    cache_version: tuple[int, int] | None = None
    cache: dict[Hashable, Any]


class Database:
    """An open collection database, created or migrated if necessary.

    Each thread has its own connection, which SQLModel sessions and prepared statements share. SQLite errors
    with an external cause are raised as `FlashmtError`.
    """

    def __init__(self, path: Path, get_time_ms: Callable[[], int]) -> None:
        self.path = path
        self.get_time_ms = get_time_ms
        self._thread_state = _ThreadState()
        self._connections: dict[int, sqlite3.Connection] = {}
        self._cache_generation = 0
        self._is_closed = False
        self._commit_log = CommitLog(path)
        prepare_database(path)
        try:
            self._record_data_loss()
        except BaseException:
            self._close_connections()
            raise

    def close(self) -> None:
        """Close the connections of all threads."""
        self._close_connections()
        self._commit_log.close()

    def _close_connections(self) -> None:
        self._is_closed = True
        while self._connections:
            self._connections.popitem()[1].close()
        self._thread_state = _ThreadState()

    @property
    def connection(self) -> sqlite3.Connection:
        """The calling thread's connection, opened on first use."""
        return self._thread_state.connection or self._open_connection()

    def _open_connection(self) -> sqlite3.Connection:
        if self._is_closed:
            raise FlashmtError("The collection is closed.")
        try:
            connection = sqlite3.connect(
                self.path,
                timeout=DATABASE_LOCK_TIMEOUT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,  # for ATTACH
            )
            connection.executescript(_CONNECTION_PRAGMAS)
        except sqlite3.Error as error:
            raise translate_sqlite_error(error, self.path) from error
        self._thread_state.connection = self._connections[threading.get_ident()] = connection
        return connection

    def shrink_page_cache(self) -> None:
        """Reduce this thread's page cache to 2 MB. Only bulk writes need more: the OS caches reads."""
        self.execute("PRAGMA cache_size = -2000")

    def execute(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        """Execute `statement` and return its cursor."""
        try:
            return self.connection.execute(statement, parameters)
        except SQLITE_ERROR_TYPES as error:
            raise translate_sqlite_error(error, self.path) from error

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        """Execute `statement` for each of `rows` in one transaction, and return the modified row count."""
        with self.transaction():
            return self.connection.executemany(statement, rows).rowcount

    def fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        """Return all result rows of `query`."""
        try:
            return self.connection.execute(query, parameters).fetchall()
        except SQLITE_ERROR_TYPES as error:
            raise translate_sqlite_error(error, self.path) from error

    def fetch_value(self, query: str, *parameters: object) -> Any:
        """Return the first column of the first result row, or None if there is no row."""
        rows = self.fetch_rows(query, *parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, write: bool = True, rollback: bool = False) -> Iterator[None]:
        """Run the block atomically, and commit it durably. A nested transaction joins the outer one.

        Args:
            write: If false, read from a consistent snapshot without blocking writers.
            rollback: If true, discard the block's writes, as for a dry run. Not valid when nested.
        """
        connection = self.connection
        if connection.in_transaction:
            if rollback:
                raise ValueError("rollback=True is not valid in a nested transaction.")
            yield
            return
        try:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self._thread_state.data_version = self._read_data_version()
            initial_marks = self.get_high_water_marks() if write else None
            yield
            if rollback:
                self._roll_back(connection)
            else:
                record = self._build_commit_record(initial_marks) if initial_marks else None
                connection.commit()
                if record:
                    self._commit_log.append_record(record)
        except BaseException as error:
            self._roll_back(connection)
            if isinstance(error, SQLITE_ERROR_TYPES):
                raise translate_sqlite_error(error, self.path) from error
            raise
        finally:
            self._thread_state.change_id = self._thread_state.data_version = None

    def _build_commit_record(self, initial_marks: HighWaterMarks) -> CommitRecord | None:
        """Describe the open transaction, or return None if it has added no event and no change."""
        marks = self.get_high_water_marks()
        if marks == initial_marks:
            return None
        query = "SELECT count(*) FROM event WHERE id > ? AND rating > 0"
        answer_count = self.fetch_value(query, initial_marks.last_event_id)
        return CommitRecord(self._database_id, *marks, answer_count, self.get_time_ms())

    @cached_property
    def _database_id(self) -> int:
        return derive_id(self.get_metadata("device"))

    def _record_data_loss(self) -> None:
        """Store the logged commits that the database lacks, before new commits reuse their ids."""
        if not self._find_lost_commits():
            return
        with self.transaction():
            if not (records := self._find_lost_commits()):  # Another process has recorded them.
                return
            loss = DataLoss(
                first_time=min(record.time for record in records),
                last_time=max(record.time for record in records),
                answer_count=sum(record.answer_count for record in records),
                other_count=sum(not record.answer_count for record in records),
            )
            self.set_metadata(_DATA_LOSS_METADATA_KEY, sorted({*self.list_data_losses(), loss}))
        self._commit_log.delete_records()
        self._commit_log.schedule_checkpoint()

    def _find_lost_commits(self) -> list[CommitRecord]:
        # The log is read first, so that the marks include every concurrent commit that it lists.
        if not (records := self._commit_log.read_records()):
            return []
        marks = self.get_high_water_marks()
        return [
            record
            for record in records
            if record.database_id == self._database_id
            and (record.last_event_id > marks.last_event_id or record.last_change_id > marks.last_change_id)
        ]

    def list_data_losses(self) -> list[DataLoss]:
        """Return the losses that were detected since `clear_data_losses`, oldest first."""
        return [*map(DataLoss._make, self.get_metadata(_DATA_LOSS_METADATA_KEY) or ())]

    def clear_data_losses(self) -> None:
        """Stop reporting the detected losses."""
        self.execute("DELETE FROM local WHERE name = ?", _DATA_LOSS_METADATA_KEY)

    def _roll_back(self, connection: sqlite3.Connection) -> None:
        connection.rollback()
        self.invalidate_cache()

    @contextmanager
    def pin_data_version(self) -> Iterator[None]:
        """Make the cache check for other connections' commits only once, at the start of a short block."""
        self._thread_state.data_version = self._read_data_version()
        try:
            yield
        finally:
            self._thread_state.data_version = None

    def _read_data_version(self) -> int:
        return int(self.fetch_rows("PRAGMA data_version")[0][0])

    def upsert_rows(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Insert or update `rows` of a synced table as part of the current change, undeleting them."""
        if column_values := [*zip(*rows, strict=True)]:
            self.upsert_columns(table, dict(zip(columns, column_values, strict=True)))

    def upsert_columns(self, table: str, columns: Mapping[str, object]) -> None:
        """Do as `upsert_rows`, with `columns` in the format of `insert_columns`. The first must be `id`."""
        with self.transaction():
            columns = {**columns, "change_id": self.ensure_change_id(), "deleted": 0}
            updates = ", ".join(f"{name} = excluded.{name}" for name in columns if name != "id")
            insert_columns(self.connection, table, columns, on_conflict=f"(id) DO UPDATE SET {updates}")

    def ensure_change_id(self) -> int:
        """Return the open transaction's change id, inserting the change if needed, and invalidate the cache.

        Every write to a synced table stores this id in the row's `change_id`.
        """
        if self._thread_state.change_id is None:
            assert self.connection.in_transaction
            self._thread_state.change_id = self.insert_change(self.get_time_ms())
        self.invalidate_cache()
        return int(self._thread_state.change_id)

    def insert_change(self, time: int) -> int:
        """Insert a change with `time` in epoch milliseconds, and return its id."""
        return int(self.fetch_value("INSERT INTO change (time) VALUES (?) RETURNING id", time))

    def memoize[T, *Arguments](self, load: Callable[[Database, *Arguments], T], *arguments: *Arguments) -> T:
        """Return `load(self, *arguments)`, cached for this thread under `load` and the hashable `arguments`.

        `load` must be a function or class that outlives the call, not a closure. The cache is cleared by
        `invalidate_cache`, by a content change, and by a commit of another thread or process.
        """
        cache = self._get_thread_cache()
        key = (load, arguments)
        if key not in cache:
            cache[key] = load(self, *arguments)
        value: T = cache[key]
        return value

    def _get_thread_cache(self) -> dict[Hashable, Any]:
        state = self._thread_state
        version = self._cache_generation, state.data_version or self._read_data_version()
        if state.cache_version != version:
            state.cache_version = version
            state.cache = {}
        return state.cache

    def invalidate_cache(self) -> None:
        """Clear the in-memory cache of every thread."""
        self._cache_generation += 1

    @cached_property
    def device_id(self) -> int:
        """This device's id. It depends on the file's location, so a copied file is another device."""
        return derive_id(
            self.get_metadata("device"), socket.gethostname(), self.path, self.path.stat().st_ino
        )

    def get_high_water_marks(self) -> HighWaterMarks:
        """Return the latest event id and change id. They increase with every event or change."""
        return HighWaterMarks._make(self.fetch_rows(HIGH_WATER_MARKS_SQL)[0])

    def check_integrity(self) -> dict[str, int]:
        """Return the counts of events and undeleted content rows, or raise `CorruptDatabaseError`."""
        check_database_integrity(self.connection, self.path)
        content_tables = ("learner", "deck", "note", "card")
        counts = {
            f"{table}s": self.fetch_value(f"SELECT count(*) FROM {table} WHERE NOT deleted")
            for table in content_tables
        }
        return counts | {"events": self.fetch_value("SELECT count(*) FROM event")}

    def get_metadata(self, name: str) -> Any:
        """Return the device-local JSON value `name`, or None if it is missing or cannot be parsed."""
        with suppress(TypeError, ValueError):
            return json.loads(self.fetch_value("SELECT CAST(value AS BLOB) FROM local WHERE name = ?", name))
        return None

    def set_metadata(self, name: str, value: object) -> None:
        """Store `value` as JSON under `name`. Metadata is not synced."""
        self.execute("INSERT OR REPLACE INTO local VALUES (?, ?)", name, json.dumps(value))
