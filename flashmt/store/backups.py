"""Automatic backups of the database, and their retention policy."""

import sqlite3
from datetime import date
from pathlib import Path

from flashmt.files import atomic_write
from flashmt.store.connection import connect_existing_database
from flashmt.store.errors import translate_errors, translate_sqlite_error
from flashmt.store.integrity import check_database_integrity

# Maps the `strftime` format of a period (day, week, month) to the number of periods that keep one backup.
_RETENTION_COUNTS = frozendict({"%Y-%m-%d": 7, "%G-%V": 4, "%Y-%m": 6})
_DAILY_BACKUP_GLOB = "[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9].sqlite"


def get_backup_directory(database_path: Path) -> Path:
    """Return the directory that holds the backups of `database_path`."""
    return database_path.with_name("backups")


def list_backups(database_path: Path) -> list[Path]:
    """Return the backups of `database_path` by modification time, newest first."""
    return sorted(
        get_backup_directory(database_path).glob("*.sqlite"),
        key=lambda path: (path.stat().st_mtime, path),
        reverse=True,
    )


def copy_database(database_path: Path, target_path: Path) -> None:
    """Copy a database, which may be in use, to `target_path`.

    Raises:
        CorruptDatabaseError: The copy fails its integrity check. It then replaces no valid backup.
    """
    with (
        atomic_write(target_path) as temp_path,
        translate_errors(database_path),
        connect_existing_database(database_path) as source,
        connect_existing_database(temp_path) as target,
    ):
        # Once the source is known to be readable, an operational error is attributed to the target.
        source.execute("SELECT 1 FROM sqlite_master")
        try:
            source.backup(target)
            target.execute("PRAGMA journal_mode = DELETE")  # A backup needs no sidecar files.
        except sqlite3.OperationalError as error:
            raise translate_sqlite_error(error, target_path) from error
        check_database_integrity(target, database_path, quick_check=True)


def create_backup(database_path: Path, name: str) -> None:
    """Copy the database to `<name>.sqlite` in the backup directory."""
    get_backup_directory(database_path).mkdir(exist_ok=True)
    copy_database(database_path, get_backup_directory(database_path) / f"{name}.sqlite")


def create_daily_backup(database_path: Path, today: date) -> None:
    """Create the backup for `today` and delete expired ones. Do nothing if that backup exists."""
    backup_directory = get_backup_directory(database_path)
    if (backup_directory / f"{today}.sqlite").exists():
        return
    # Delete the temporary files of killed processes, except those that may be in use now.
    for temp_path in backup_directory.glob("*.part*"):
        if not temp_path.name.startswith((f".{today}", ".format")):
            temp_path.unlink(missing_ok=True)
    create_backup(database_path, str(today))
    _delete_expired_backups(backup_directory, today)


def _delete_expired_backups(backup_directory: Path, today: date) -> None:
    # Backups dated after `today` are neither deleted nor counted, since either clock may be the wrong one.
    paths = sorted(path for path in backup_directory.glob(_DAILY_BACKUP_GLOB) if path.stem <= str(today))
    retained_paths: set[Path] = set()
    for period_format, period_count in _RETENTION_COUNTS.items():
        newest_by_period = {date.fromisoformat(path.stem).strftime(period_format): path for path in paths}
        retained_paths.update(list(newest_by_period.values())[-period_count:])
    for path in set(paths) - retained_paths:
        path.unlink(missing_ok=True)
