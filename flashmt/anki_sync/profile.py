"""Locate, validate, lock and back up the collection of an Anki profile.

The `anki` package holds Anki's exclusive lock for the whole sync, and makes every write. Reads use `sqlite3`
in immutable mode, which ignores locks, and so must all precede the first write.
"""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import methodcaller
from pathlib import Path

from anki.buildinfo import version as package_version
from anki.collection import Collection
from anki.errors import AnkiException, DBError

from flashmt.errors import FlashmtError
from flashmt.files import atomic_write
from flashmt.formats.anki.collection_reader import compare_ignoring_case
from flashmt.formats.anki.history_reader import compute_creation_day
from flashmt.store.backups import get_backup_directory
from flashmt.store.connection import build_database_uri
from flashmt.store.database import Database
from flashmt.store.ids import derive_id

COLLECTION_FILENAME = "collection.anki2"

_SCHEMA_VERSION = 18
_SCHEDULER_VERSION = 2
_DEFAULT_ROLLOVER_HOUR = 4
_RECENT_BACKUP_COUNT = 3


@dataclass(frozen=True)
class AnkiProfile:
    """An open profile. Its database is also attached to the local connection, as the schema `anki`."""

    path: Path
    collection: Collection
    reader: sqlite3.Connection
    creation_day: int
    """The date ordinal from which due days count."""
    rollover_hour: int

    @property
    def media_directory(self) -> Path:
        return self.path.with_suffix(".media")


def resolve_collection_path(target: str | Path) -> Path:
    """Return the collection file of `target`, which is a profile directory or that file."""
    try:
        path = Path(target).expanduser().resolve()
    except (RuntimeError, ValueError) as error:
        raise FlashmtError(f"Cannot find the Anki profile {target}: {error}") from error
    collection_path = path / COLLECTION_FILENAME if path.is_dir() else path
    if not str(target).strip() or collection_path.suffix != ".anki2" or not collection_path.is_file():
        profile_names = sorted(f"“{file.parent.name}”" for file in path.glob(f"*/{COLLECTION_FILENAME}"))
        hint = f" The profiles in it are {', '.join(profile_names)}." if profile_names else ""
        raise FlashmtError(
            f"“{target}” is not an Anki profile. Give a directory with a {COLLECTION_FILENAME}, "
            f"or that file.{hint}"
        )
    return collection_path


@contextmanager
def open_profile(db: Database, path: Path) -> Iterator[AnkiProfile]:
    """Lock the collection at `path`. Raise `FlashmtError` if it is in use, or if opening would change it."""
    if not path.is_file():  # The package would create it.
        raise FlashmtError(f"The Anki collection {path} does not exist.")
    _validate_collection(path)
    if (supported_version := _get_package_schema_version(db)) != _SCHEMA_VERSION:
        raise FlashmtError(
            f"The anki package {package_version} would convert the collection from schema version "
            f"{_SCHEMA_VERSION} to {supported_version}. Nothing was changed. Upgrade flashmt."
        )
    try:
        collection = Collection(str(path))
    except DBError as error:
        raise FlashmtError(
            f"Anki has this profile open, or its database cannot be opened ({error}). Nothing was changed. "
            "Close Anki, and sync again."
        ) from error
    try:
        # Closing any descriptor of a file releases the process's POSIX locks, so the readers close last.
        with ExitStack() as stack, closing(collection):
            assert collection.db
            collection.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            reader = stack.enter_context(closing(_connect_immutable(path)))
            db.execute("ATTACH ? AS anki", _build_immutable_uri(path))
            stack.callback(db.execute, "DETACH anki")
            db.execute("PRAGMA anki.cache_size = -32000")
            creation_day = compute_creation_day(collection.crt, collection.get_config("creationOffset"))
            rollover_hour = collection.get_config("rollover", _DEFAULT_ROLLOVER_HOUR)
            yield AnkiProfile(path, collection, reader, creation_day, rollover_hour)
    except (AnkiException, sqlite3.Error) as error:
        raise FlashmtError(f"Cannot sync with the Anki collection {path}: {error}") from error


@contextmanager
def open_scratch_collection() -> Iterator[Collection]:
    """Create an empty collection, which is deleted after the block."""
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Collection(str(Path(directory, COLLECTION_FILENAME)))) as collection,
    ):
        yield collection


def back_up_profile(db: Database, profile: AnkiProfile) -> Path:
    """Copy the collection to the backup directory. Keep the first copy and the most recent ones."""
    directory = get_backup_directory(db.path) / "anki" / f"{derive_id(profile.path):x}"
    directory.mkdir(parents=True, exist_ok=True)
    for temporary_path in directory.glob(".*.part*"):  # left by a killed process
        temporary_path.unlink()
    previous_paths = sorted(directory.glob("[0-9]*.anki2"))
    number = int(previous_paths[-1].name.partition("-")[0]) + 1 if previous_paths else 1
    path = directory / f"{number:06}-{datetime.now(UTC).astimezone():%Y-%m-%d-%H%M}.anki2"
    with atomic_write(path) as temporary_path, closing(sqlite3.connect(temporary_path)) as target:
        target.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
        profile.reader.backup(target)
    for expired_path in [*previous_paths, path][1:-_RECENT_BACKUP_COUNT]:
        expired_path.unlink()
    return path


def _build_immutable_uri(path: Path) -> str:
    return build_database_uri(path).replace("?mode=rw", "?mode=ro&immutable=1")


def _connect_immutable(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(_build_immutable_uri(path), uri=True, isolation_level=None)
    connection.text_factory = methodcaller("decode", "utf-8", "replace")
    connection.create_collation("unicase", compare_ignoring_case)
    connection.executescript("PRAGMA temp_store = MEMORY")
    return connection


def _validate_collection(path: Path) -> None:
    """Raise `FlashmtError` unless the package would open the collection at `path` without converting it."""
    try:
        with ExitStack() as stack:
            wal_path = Path(f"{path}-wal")
            if wal_path.is_file() and wal_path.stat().st_size:  # Anki is open, or it crashed.
                copy_path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "collection")
                shutil.copyfile(path, copy_path)
                shutil.copyfile(wal_path, f"{copy_path}-wal")
                connection = sqlite3.connect(copy_path)
            else:
                connection = _connect_immutable(path)
            stack.enter_context(closing(connection))
            [(version,)] = connection.execute("SELECT ver FROM col")
            config = {}
            if version == _SCHEMA_VERSION:
                query = "SELECT key, val FROM config WHERE key IN ('schedVer', 'creationOffset')"
                config = {key: json.loads(value) for key, value in connection.execute(query)}
    except (sqlite3.Error, ValueError) as error:
        raise FlashmtError(f"{path} is damaged, or is not an Anki collection ({error}).") from error
    if version != _SCHEMA_VERSION:
        advice = "Upgrade flashmt." if version > _SCHEMA_VERSION else "Open it once in a current Anki."
        raise FlashmtError(
            f"The Anki collection has schema version {version}, and a sync needs version {_SCHEMA_VERSION}. "
            f"Nothing was changed. {advice}"
        )
    if config.get("schedVer") != _SCHEDULER_VERSION or config.get("creationOffset") is None:
        raise FlashmtError(
            "The Anki collection uses an old version of the scheduler or of time zone handling. "
            "Nothing was changed. Open it once in a current Anki, and accept the update."
        )


def _get_package_schema_version(db: Database) -> int:
    """Return the schema version to which the installed package converts a collection."""
    metadata_name = f"schema of anki {package_version}"
    if (version := db.get_metadata(metadata_name)) is None:
        with open_scratch_collection() as collection:
            assert collection.db
            version = collection.db.scalar("SELECT ver FROM col")
        db.set_metadata(metadata_name, version)
    return int(version)
