"""SQLModel sessions on the connections of a `Database`.

Importing SQLModel is slow, so modules on the path to the first card must use `lazy import` for this one.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import sqlalchemy
from sqlmodel import Session

from flashmt.store.database import Database
from flashmt.store.errors import translate_errors
from flashmt.store.models import SyncedModel


@contextmanager
def open_orm_session(db: Database) -> Iterator[Session]:
    """Open a session on the calling thread's connection. Loaded rows stay usable after it closes.

    The session cannot commit: to write, call `flush` inside `db.transaction()`.
    """
    with translate_errors(db.path), Session(_get_engine(db)) as session:
        yield session


def upsert_orm_row(
    db: Database, model: type[SyncedModel], primary_key: dict[str, int], values: dict[str, object]
) -> None:
    """Set the columns `values` of one row as part of the current change.

    A missing row is inserted. A deleted row is undeleted, unless `values` sets `deleted`.
    """
    with db.transaction(), open_orm_session(db) as session:
        stored_row = session.get(model, primary_key)
        stored_values = stored_row.model_dump() if stored_row else primary_key
        sync_values = {"deleted": False, "change_id": db.ensure_change_id()}
        # Validation converts NumPy scalars, which SQLite would store as blobs, to Python numbers.
        session.merge(model.model_validate(stored_values | sync_values | values))
        session.flush()


@lru_cache(maxsize=4)
def _get_engine(db: Database) -> sqlalchemy.Engine:
    return sqlalchemy.create_engine(
        "sqlite://", creator=lambda: _BorrowedConnection(db.connection), poolclass=sqlalchemy.NullPool
    )


class _BorrowedConnection:
    """A connection wrapper with which SQLAlchemy can execute statements, but cannot commit or close."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.cursor = connection.cursor

    def _ignore_call(self, *args: object, **kwargs: object) -> None: ...

    commit = rollback = close = create_function = _ignore_call
