"""Verification of the media files, and their repair from the learners' sync targets and classes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.formats.media import find_media_references, is_media_url
from flashmt.progress import ProgressCallback
from flashmt.store.database import Database
from flashmt.store.learners import list_learners
from flashmt.store.media import (
    get_media_backup_directory,
    get_media_directory,
    iter_note_fields,
    load_media_rows,
)
from flashmt.store.models import Link
from flashmt.sync.client import open_personal_store
from flashmt.sync.media import download_media, resolve_media_name_collisions
from flashmt.sync.media_scan import scan_media_directory
from flashmt.sync.notices import summarize_merge
from flashmt.sync.object_store import ObjectStore
from flashmt.sync.remotes import PERSONAL_ROLE, list_remotes
from flashmt.sync.results import StageResult
from flashmt.sync.session import run_sync_stages
from flashmt.text import pluralize
lazy from flashmt.classroom.client import connect_class_remote

_MAX_EXAMPLE_COUNT = 10


class MediaCheckResult(NamedTuple):
    """The messages of `check_media`."""

    problems: list[str]
    notices: list[str]


def check_media(db: Database, report: ProgressCallback) -> MediaCheckResult:
    """Verify every file against its digest. Contact the remotes only if a file is missing or damaged."""
    checker = _MediaChecker(db, report)
    scan_result = run_sync_stages(db, "", checker.iter_scan_stages())
    if scan_result.error:
        raise FlashmtError(scan_result.error)
    notices = [*scan_result.notices]
    for learner in list_learners(db):
        for remote in list_remotes(db, learner.id):
            if checker.damage_by_name:
                result = run_sync_stages(db, remote.label, checker.iter_repair_stages(remote))
                notices += result.notices
                if result.error:
                    notices.append(f"Cannot repair from {remote.label}. {result.error}")

    directory = get_media_directory(db)
    referenced_names = _find_referenced_names(db)
    rows = load_media_rows(db)
    problems = [
        f"The media file “{name}” is {damage}, and no sync target has an intact copy. Import its deck again, "
        f"or put the file in {directory}."
        for name, damage in sorted(checker.damage_by_name.items())
        if name in referenced_names or (name in rows and damage != "missing")
    ]
    file_names = {path.name for path in directory.iterdir()}
    # These files were never in the collection, as after the import of a deck without its media.
    if absent_names := sorted(referenced_names - rows.keys() - file_names):
        examples = ", ".join(f"“{name}”" for name in absent_names[:_MAX_EXAMPLE_COUNT])
        notices.append(
            f"Notes refer to {pluralize(len(absent_names), 'missing media file')} with no recorded digest: "
            f"{examples}{' and more' if len(absent_names) > _MAX_EXAMPLE_COUNT else ''}."
        )
    return MediaCheckResult(problems, notices)


class _MediaChecker:
    """The stages of a check. Each generator runs under the sync lock, and updates `damage_by_name`."""

    def __init__(self, db: Database, report: ProgressCallback) -> None:
        self._db = db
        self._report = report
        self.damage_by_name: dict[str, str] = {}

    def iter_scan_stages(self, store: ObjectStore | None = None) -> Iterator[StageResult]:
        scan = scan_media_directory(self._db, self._report, store, read_all=store is None, strict=True)
        missing_names = (name for name, row in load_media_rows(self._db).items() if not row.local_digest)
        self.damage_by_name = dict.fromkeys(missing_names, "missing") | {
            name: f"damaged ({damage})" for name, damage in scan.damage_by_name.items()
        }
        yield StageResult(
            notices=[
                f"The media file “{name}” was replaced. Its new digest is recorded."
                for name in scan.replaced_names
            ]
        )

    def iter_repair_stages(self, remote: Link) -> Iterator[StageResult]:
        db = self._db
        with _open_remote_store(db, remote) as store:
            yield from self.iter_scan_stages(store)
            yield summarize_merge(db, resolve_media_name_collisions(db))
            download_media(db, store, self._report)
        notices = []
        for name, row in load_media_rows(db).items():
            if row.local_digest and (damage := self.damage_by_name.pop(name, None)):
                notices.append(f"The media file “{name}” was {damage}, and is repaired from {remote.label}.")
        if notices and (backup_directory := get_media_backup_directory(db)).exists():
            notices.append(f"Overwritten media files are kept in {backup_directory}.")
        yield StageResult(notices=notices)


@contextmanager
def _open_remote_store(db: Database, remote: Link) -> Iterator[ObjectStore]:
    if remote.role == PERSONAL_ROLE:
        with open_personal_store(db, remote) as store:
            yield store
    else:
        with connect_class_remote(db, remote) as hub:
            yield hub.object_store


def _find_referenced_names(db: Database) -> set[str]:
    return {
        name
        for fields in iter_note_fields(db)
        for name in find_media_references(fields)
        if not is_media_url(name)
    }
