"""Restoring a collection from a backup, and diagnosing database corruption."""

import csv
import filecmp
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flashmt.config import DATABASE_FILENAME
from flashmt.errors import FlashmtError
from flashmt.files import flush_directory, flush_files
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.rendering.fields import split_fields
from flashmt.store.archive import ARCHIVE_SUFFIX, extract_archive, list_settings_and_media_files
from flashmt.store.database import Database
from flashmt.store.deletions import list_card_tombstones
from flashmt.store.errors import CorruptDatabaseError
from flashmt.store.recovery import RecoveryReader
from flashmt.store.repair import resolve_deck_name_collisions, undelete_cards_and_parents
from flashmt.store.restore import (
    RevertedNote,
    build_database_from_backup,
    check_database_not_in_use,
    detect_corruption,
    has_later_content_changes,
    is_descendant_of_backup,
    list_backups_newest_first,
    list_lost_remotes,
    list_reverted_notes,
    open_replaced_database,
    recover_rows,
    replace_database,
)
from flashmt.store.restore_deletions import (
    UndeletedCounts,
    get_last_day_start_time,
    knows_synced_deletions,
    read_deletion_state,
    record_pending_restore,
    undo_deletions_since,
    undo_later_deletions,
)
from flashmt.store.schema import create_database
from flashmt.study.collection import Collection
from flashmt.timing import Clock, read_system_clock, to_epoch_milliseconds

_REVERTED_NOTES_FILENAME = "reverted-notes.tsv"
_NO_BACKUP_MESSAGE = "There is no valid backup to restore. Name a file to restore from."


@dataclass(frozen=True)
class RestoreResult:
    """The outcome of `restore_collection`."""

    backup_path: Path | None
    """None if no backup was valid, so that all data was recovered from the corrupt database."""
    replaced_path: Path | None
    """The new location of the replaced database. None if there was no database."""
    recovered_event_count: int
    """The number of events newer than the backup that were recovered from the replaced database."""
    lost_remote_labels: list[str]
    """The sync targets and classes that the replaced database had and the backup lacks."""
    has_unreadable_rows: bool
    """Whether part of the replaced database was unreadable, so that work since the backup may be lost."""
    undeleted_counts: UndeletedCounts
    """The decks and cards that were deleted in the replaced database and are not deleted now."""
    has_deleted_cards: bool
    """Whether the restored collection has deleted cards."""
    reverted_notes_path: Path | None
    """A text file with the replaced database's version of each note that differs now. None if none does."""


def restore_collection(
    data_directory: Path,
    backup_path: Path | None = None,
    clock: Clock = read_system_clock,
    report: ProgressCallback = ignore_progress,
) -> RestoreResult:
    """Replace the collection in `data_directory`, which must not be open, with a backup.

    Later deletions are undone, also for sync. A `.flashmt` archive is otherwise restored exactly.
    A `.sqlite` backup is merged with the later rows that can be
    recovered from the current database. `backup_path` defaults to the newest valid automatic backup.
    """
    if backup_path and not backup_path.is_file():
        raise FlashmtError(f"There is no file {backup_path}.")
    if backup_path and backup_path.suffix.lower() not in (ARCHIVE_SUFFIX, ".sqlite"):
        raise FlashmtError(
            f"{backup_path} is not a backup: the suffix must be {ARCHIVE_SUFFIX} or .sqlite. "
            "For a deck, use `flashmt import`."
        )
    try:
        data_directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        check_database_not_in_use(data_directory / DATABASE_FILENAME)
        with tempfile.TemporaryDirectory(prefix=".restoring-", dir=data_directory) as temp_directory:
            result = _build_and_replace_database(
                data_directory, backup_path, Path(temp_directory), clock, report
            )
    except OSError as error:
        raise FlashmtError(f"Cannot restore into {data_directory}: {error.strerror}.") from error
    if result.recovered_event_count:
        with Collection(data_directory, clock) as collection:
            collection.check(report)
    return result


def diagnose_collection(data_directory: Path) -> FlashmtError | None:
    """Return an error that describes the database's corruption, or None if none is found.

    Call it after an unexpected exception, since corrupt bytes can cause an exception of any type.
    """
    return detect_corruption(data_directory / DATABASE_FILENAME)


def _build_and_replace_database(
    data_directory: Path,
    backup_path: Path | None,
    temp_directory: Path,
    clock: Clock,
    report: ProgressCallback,
) -> RestoreResult:
    """Build the restored database in `temp_directory`, then swap it with the current one."""
    database_path = data_directory / DATABASE_FILENAME
    temp_path = temp_directory / "restored.sqlite"
    is_corrupt = diagnose_collection(data_directory) is not None
    is_default_backup = backup_path is None
    report("Reading the backup", 0)
    if backup_path and _is_archive(backup_path):
        extract_archive(backup_path, temp_directory)
        build_database_from_backup(temp_directory / DATABASE_FILENAME, temp_path)
    elif backup_path:
        build_database_from_backup(backup_path, temp_path)
    elif not (backup_path := _build_from_newest_valid_backup(database_path, temp_path)):
        if not is_corrupt:
            raise FlashmtError(_NO_BACKUP_MESSAGE)
        create_database(temp_path)
    report("Saving later work", 0.5)
    reader = open_replaced_database(database_path, temp_path)
    with closing(Database(temp_path, lambda: to_epoch_milliseconds(clock()))) as db:
        merged = _merge_old_database(
            reader, db, backup_path, is_corrupt=is_corrupt, is_default_backup=is_default_backup
        )
        if not (backup_path or db.check_integrity()["cards"]):
            raise FlashmtError(_NO_BACKUP_MESSAGE)
        has_deleted_cards = bool(list_card_tombstones(db, "", include_deck_deletions=True))
    lost_remote_labels = list_lost_remotes(reader, temp_path)
    replaced_path = reverted_notes_path = None
    if database_path.exists():
        prefix = f"replaced-{clock().astimezone():%Y-%m-%d}-"
        replaced_path = Path(tempfile.mkdtemp(prefix=prefix, dir=data_directory), DATABASE_FILENAME)
        if merged.reverted_notes:
            reverted_notes_path = replaced_path.with_name(_REVERTED_NOTES_FILENAME)
            _write_reverted_notes(reverted_notes_path, merged.reverted_notes)
    _install_extracted_files(temp_directory, data_directory, replaced_path and replaced_path.parent)
    replace_database(temp_path, database_path, replaced_path or temp_directory / "none")
    flush_directory(data_directory)
    return RestoreResult(
        backup_path=backup_path,
        replaced_path=replaced_path,
        recovered_event_count=merged.event_count,
        lost_remote_labels=lost_remote_labels,
        has_unreadable_rows=merged.has_unreadable_rows,
        undeleted_counts=merged.undeleted_counts,
        has_deleted_cards=has_deleted_cards,
        reverted_notes_path=reverted_notes_path,
    )


def _is_archive(backup_path: Path) -> bool:
    return backup_path.suffix.lower() == ARCHIVE_SUFFIX


class _MergeResult(NamedTuple):
    event_count: int
    has_unreadable_rows: bool
    undeleted_counts: UndeletedCounts
    reverted_notes: list[RevertedNote]


def _merge_old_database(
    old_reader: RecoveryReader,
    db: Database,
    backup_path: Path | None,
    *,
    is_corrupt: bool,
    is_default_backup: bool,
) -> _MergeResult:
    """Recover later work from the old database into `db`, built from `backup_path`, and undo deletions."""
    is_archive = backup_path is not None and _is_archive(backup_path)
    is_descendant = (
        backup_path is not None and not is_archive and is_descendant_of_backup(old_reader, backup_path)
    )
    # The purpose of replacing a valid database is to revert changes. That of a corrupt one is to keep them.
    keeps_changes = is_corrupt and (is_descendant or backup_path is None)
    backup_state = read_deletion_state(RecoveryReader(db.path))
    last_day_start_time = get_last_day_start_time(db)
    undeleted_counts = UndeletedCounts()
    with db.transaction():
        last_change_id = db.get_high_water_marks().last_change_id
        # A command that deletes and then makes the day's backup leaves the deletion in that backup.
        is_backup_current = (
            is_default_backup
            and is_descendant
            and not is_corrupt
            and not has_later_content_changes(old_reader, last_change_id)
        )
        if is_backup_current:
            undeleted_counts = undo_deletions_since(db, last_day_start_time)
        event_count = 0
        if not is_archive:
            event_count = recover_rows(old_reader, db, is_descendant=is_descendant, apply_edits=keeps_changes)
        has_unreadable_rows = old_reader.has_unreadable_rows
        reverted_notes = list_reverted_notes(old_reader, db)
        if not (keeps_changes or is_backup_current):
            old_fields = {note.id: note.fields for note in reverted_notes}
            undeleted_counts = undo_later_deletions(
                old_reader,
                db,
                backup_state,
                last_day_start_time,
                old_fields,
                include_backup_tombstones=not is_archive,
            )
            if is_corrupt or not knows_synced_deletions(old_reader):
                record_pending_restore(db)
        undelete_cards_and_parents(db, ())
        resolve_deck_name_collisions(db)
    return _MergeResult(event_count, has_unreadable_rows, undeleted_counts, reverted_notes)


def _write_reverted_notes(path: Path, notes: list[RevertedNote]) -> None:
    """Write one tab-separated row for each of `notes`: its HTML fields, then its tags."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, csv.excel_tab).writerows([*split_fields(note.fields), note.tags] for note in notes)


def _install_extracted_files(
    source_directory: Path, data_directory: Path, replaced_directory: Path | None
) -> None:
    """Move the media and settings files from `source_directory` to `data_directory`.

    An existing file with the same name and different content is moved to `replaced_directory`.
    """
    sources = list_settings_and_media_files(source_directory)
    flush_files(sources)
    for source in sources:
        relative_path = source.relative_to(source_directory)
        destination = data_directory / relative_path
        if (
            replaced_directory
            and destination.is_file()
            and not filecmp.cmp(source, destination, shallow=False)
        ):
            _move_file(destination, replaced_directory / relative_path)
        _move_file(source, destination)
    for relative_directory in {source.parent.relative_to(source_directory) for source in sources}:
        flush_directory(data_directory / relative_directory)


def _move_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(exist_ok=True)
    source.replace(destination)


def _build_from_newest_valid_backup(database_path: Path, output_path: Path) -> Path | None:
    """Build `output_path` from the newest valid backup. Return that backup's path, or None."""
    for backup_path in list_backups_newest_first(database_path):
        # Only corruption justifies an older backup. Other errors, such as a full disk, propagate.
        with suppress(CorruptDatabaseError):
            build_database_from_backup(backup_path, output_path)
            return backup_path
    return None
