"""Creation and migration of the database."""

import json
import sqlite3
import stat
from contextlib import suppress
from pathlib import Path

lazy import sqlalchemy
lazy from alembic import command
lazy from alembic.config import Config
lazy from filelock import FileLock

from flashmt.errors import FlashmtError
from flashmt.files import atomic_write
from flashmt.store.backups import create_backup, list_backups
from flashmt.store.connection import connect_existing_database, get_sidecar_paths
from flashmt.store.errors import DATABASE_LOCK_TIMEOUT_SECONDS, build_corruption_error, translate_errors
from flashmt.store.ids import generate_random_id
lazy from flashmt.store.value_history import create_history_triggers, drop_history_triggers

# The head revision, repeated here so that opening an up-to-date database does not import Alembic.
SCHEMA_REVISION = "0003"
MIGRATIONS_DIRECTORY = Path(__file__).with_name("migrations")
_MIN_SQLITE_VERSION = 3, 35  # for RETURNING, and upserts without a conflict target


def prepare_database(path: Path) -> None:
    """Create or migrate the database at `path` if necessary. On failure, the file is unchanged."""
    if sqlite3.sqlite_version_info < _MIN_SQLITE_VERSION:
        raise FlashmtError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and flashmt needs 3.35 or later. "
            "A Python from python.org, conda-forge or uv has it."
        )
    _make_sidecars_writable(path)
    with translate_errors(path):
        if path.exists() and read_schema_revision(path) == SCHEMA_REVISION:
            return
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                if list_backups(path):
                    raise FlashmtError(f"{path} is missing. `flashmt restore` brings back the newest backup.")
                create_database(path)
            elif (revision := read_schema_revision(path)) != SCHEMA_REVISION:
                create_backup(path, f"format-{revision}")
                migrate_database(path)


def _make_sidecars_writable(path: Path) -> None:
    """Restore write permission to sidecar files that were created while the database was read-only."""
    for sidecar_path in get_sidecar_paths(path):
        with suppress(OSError):
            if (mode := path.stat().st_mode) & ~sidecar_path.stat().st_mode & stat.S_IWUSR:
                sidecar_path.chmod(mode)


def read_schema_revision(path: Path) -> str:
    """Return the schema revision of `path`.

    Raises:
        CorruptDatabaseError: The file is not a flashmt database.
        FlashmtError: The revision is newer than `SCHEMA_REVISION`.
    """
    with connect_existing_database(path) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchall():
            raise build_corruption_error(path, "it holds no flashmt tables")
        [(revision,)] = connection.execute("SELECT max(version_num) FROM alembic_version")
    if not str(revision).isdecimal():
        raise build_corruption_error(path, f"its schema revision {revision!r} is invalid")
    if revision > SCHEMA_REVISION:
        raise FlashmtError(
            f"{path} was written by a newer flashmt (format {revision}). Upgrade flashmt to open it."
        )
    return str(revision)


def migrate_database(path: Path) -> None:
    """Run all pending migrations in one transaction."""
    url = sqlalchemy.URL.create("sqlite", database=str(path))
    engine = sqlalchemy.create_engine(
        url, poolclass=sqlalchemy.NullPool, connect_args={"timeout": DATABASE_LOCK_TIMEOUT_SECONDS}
    )
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 begins no transaction before DDL
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
        drop_history_triggers(connection)
        command.upgrade(config, "head")
        create_history_triggers(connection)


def create_database(path: Path) -> None:
    """Atomically create an empty database with a random device identity at `path`."""
    with atomic_write(path) as temp_path:
        migrate_database(temp_path)
        with connect_existing_database(temp_path) as connection:
            connection.execute("INSERT INTO local VALUES ('device', ?)", (json.dumps(generate_random_id()),))
            connection.execute("PRAGMA journal_mode = WAL")
