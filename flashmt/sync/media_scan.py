"""Compare the media directory with the `medium` rows, and record new, replaced and damaged files."""

import os
from functools import cached_property
from typing import NamedTuple

from flashmt.progress import ProgressCallback
from flashmt.store.database import Database
from flashmt.store.media import (
    SAFE_MEDIA_NAME_PATTERN,
    LocalMediaFile,
    MediaRow,
    back_up_media,
    format_file_signature,
    get_media_backup_directory,
    get_media_directory,
    load_media_rows,
    mark_media_for_download,
    upsert_media_rows,
)
from flashmt.store.media_fingerprint import Fingerprint, MediaContent, diagnose_damage
from flashmt.sync.changeset import compute_content_digest
from flashmt.sync.object_store import MEDIA_NAMESPACE, ObjectStore


class MediaScanResult(NamedTuple):
    """The result of `scan_media_directory`."""

    damage_by_name: dict[str, str]
    """How each damaged file is damaged, such as "truncated"."""
    replaced_names: list[str]
    notices: list[str]


def scan_media_directory(
    db: Database,
    report: ProgressCallback,
    store: ObjectStore | None = None,
    *,
    read_all: bool = False,
    strict: bool = False,
) -> MediaScanResult:
    """Update the `medium` rows. A missing or damaged file keeps its digest, and is marked for download.

    Args:
        db: The collection.
        report: The progress callback.
        store: The source of the previous versions of changed files.
        read_all: Whether to also read the files whose size and modification time are unchanged.
        strict: See `diagnose_damage`.
    """
    directory = get_media_directory(db)
    directory.mkdir(exist_ok=True)
    rows = load_media_rows(db)  # Read first, because an import writes its files before their rows.
    with os.scandir(directory) as entries:
        signatures = {
            entry.name: format_file_signature(entry.stat())
            for entry in entries
            if SAFE_MEDIA_NAME_PATTERN.fullmatch(entry.name) and entry.is_file()
        }
    names = [name for name in signatures if read_all or not _is_recorded(rows.get(name), signatures[name])]
    scanner = _MediaScanner(db, store, strict=strict)
    for index, name in enumerate(names):
        report("Reading media", index / len(names))
        scanner.scan_file(name, rows.get(name))
    upsert_media_rows(db, scanner.changed_files)
    mark_media_for_download(
        db,
        (
            name
            for name, row in rows.items()
            if row.local_digest and (name not in signatures or name in scanner.result.damage_by_name)
        ),
    )
    return scanner.result


def _is_recorded(row: MediaRow | None, signature: str) -> bool:
    return bool(row and row.local_digest and row.fingerprint and row.signature == signature)


class _MediaScanner:
    """Classifies files, and accumulates `changed_files` and `result`."""

    def __init__(self, db: Database, store: ObjectStore | None, *, strict: bool) -> None:
        self._db = db
        self._store = store
        self._strict = strict
        self.changed_files: list[LocalMediaFile] = []
        self.result = MediaScanResult({}, [], [])

    def scan_file(self, name: str, row: MediaRow | None) -> None:
        path = get_media_directory(self._db) / name
        file = LocalMediaFile.from_path(path)
        if row is None:
            if path.stat().st_size:
                self.changed_files.append(file)
            else:
                self.result.damage_by_name[name] = "empty"
        elif file.digest in (row.digest, row.local_digest):
            if (file.digest, file.stamp) != (row.local_digest, row.stamp):
                self.changed_files.append(file)
        else:
            self._scan_changed_file(name, row)

    def _scan_changed_file(self, name: str, row: MediaRow) -> None:
        path = get_media_directory(self._db) / name
        status = path.stat()
        data = path.read_bytes()
        previous_data = self._fetch_content(row.local_digest or row.digest)
        if format_file_signature(status) == row.signature:
            damage: str | None = "changed without a new modification time"
        else:
            original = row.fingerprint or MediaContent.from_bytes(previous_data).fingerprint
            damage = diagnose_damage(name, data, original, strict=self._strict)
            damage = damage or self._diagnose_without_original(row, data, original)
        if damage is None:
            back_up_media(self._db, name, previous_data)
            self.changed_files.append(
                LocalMediaFile.from_content(name, MediaContent.from_bytes(data), status)
            )
            self.result.replaced_names.append(name)
            return
        self.result.damage_by_name[name] = damage
        description = f"The media file “{name}” is damaged ({damage}), and was not sent."
        if row.digest in self._remote_digests:
            backup_text = f" The damaged one goes to {get_media_backup_directory(self._db)}." if data else ""
            self.result.notices.append(f"{description} The intact copy replaces it.{backup_text}")
        elif row.local_digest:
            self.result.notices.append(f"{description} It is repaired when a sync finds an intact copy.")

    def _diagnose_without_original(self, row: MediaRow, data: bytes, original: Fingerprint) -> str | None:
        """Classify a file whose row has only a size. It is undecided until a store has the original."""
        recorded_size = row.stamp.partition(" ")[0]
        if original.size or row.fingerprint or not recorded_size.isdecimal():
            return None
        return "different from its digest" if len(data) <= int(recorded_size) else None

    @cached_property
    def _remote_digests(self) -> set[str]:
        return self._store.list_names(MEDIA_NAMESPACE) if self._store else set()

    def _fetch_content(self, digest: str) -> bytes:
        """Return the contents with `digest`, or no bytes if the store has no intact copy."""
        if self._store is None or digest not in self._remote_digests:
            return b""
        data = self._store.get_object(MEDIA_NAMESPACE, digest) or b""
        return data if compute_content_digest(data) == digest else b""
