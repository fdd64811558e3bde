"""The media stage of an import: copies a file's media into the collection's flat media directory."""

import hashlib
import io
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Literal, NamedTuple, cast

from flashmt.files import atomic_write, flush_directory, flush_files
from flashmt.formats.bundle import ImportNotice, NoteBundle, truncate_excerpt
from flashmt.formats.media import (
    disambiguate_media_name,
    find_media_references,
    is_media_url,
    rename_media_references,
    sanitize_media_name,
)
from flashmt.progress import ProgressCallback
from flashmt.store.database import Database
from flashmt.store.media import LocalMediaFile, MediaRow, back_up_media, load_media_rows, upsert_media_rows
from flashmt.store.media_fingerprint import MediaContent, diagnose_damage, is_truncated_copy

_BUFFER_BYTES = 2**20
_NAME_DIGEST_LENGTH = 12


class MediaCopyResult(NamedTuple):
    """The result of `MediaImporter.copy_files`."""

    bundle: NoteBundle
    """The input bundle, or a copy whose notes refer to the renamed files."""
    added_count: int
    notices: list[ImportNotice]


class MediaImporter:
    """Copies media files, and deletes the copies if the import fails. With `dry_run`, it writes nothing."""

    def __init__(self, db: Database, media_directory: Path, *, dry_run: bool) -> None:
        self._db = db
        self._media_directory = media_directory
        self._dry_run = dry_run
        self._written_paths: list[Path] = []
        self._unrecorded_files: dict[str, LocalMediaFile] = {}

    def copy_files(self, bundle: NoteBundle, report: ProgressCallback) -> MediaCopyResult:
        """Copy the media of `bundle`. A file whose name is used by different content gets a new name."""
        rows = load_media_rows(self._db) if bundle.media_openers else {}
        # Names that differ only in case collide on macOS and Windows, to which a sync may copy them.
        existing_paths = self._media_directory.glob("*") if bundle.media_openers else ()
        paths_by_key = {path.name.casefold(): path for path in existing_paths}

        existing_names = {path.name for path in paths_by_key.values()}

        def resolve_path(name: str) -> Path:
            return paths_by_key.setdefault(name.casefold(), self._media_directory / name)

        added_count = 0
        new_names = {}
        for index, (name, open_source) in enumerate(bundle.media_openers.items()):
            report("Copying media", index / len(bundle.media_openers))
            path = resolve_path(sanitize_media_name(name))
            is_damaged = False
            is_missing = path.name not in existing_names
            if path.name in rows or not is_missing:
                digest = _compute_digest(open_source)
                state = _compare_with_source(path, rows.get(path.name), open_source, digest)
                if state == "different":
                    path = resolve_path(disambiguate_media_name(path.name, digest[:_NAME_DIGEST_LENGTH]))
                    state = _compare_with_source(path, rows.get(path.name), open_source, digest)
                is_damaged = state == "damaged"
                is_missing = not path.exists()
            if is_damaged or is_missing:
                added_count += 1
                if not self._dry_run:
                    file = self._write_file(open_source, path, is_repair=is_damaged)
                    existing_names.add(path.name)
                    if path.name not in rows:
                        self._unrecorded_files[path.name] = file
            elif not self._dry_run and path.name not in rows:
                self._unrecorded_files[path.name] = LocalMediaFile.from_path(path)
            if path.name != name:
                new_names[name] = path.name
        notices = self._build_missing_media_notices(bundle)
        if new_names:
            notes = [
                note._replace(fields=rename_media_references(note.fields, new_names)) for note in bundle.notes
            ]
            bundle = replace(bundle, notes=notes)
        return MediaCopyResult(bundle, added_count, notices)

    def flush_copied_files(self) -> None:
        """Flush the files to permanent storage. Call this before the transaction that refers to them."""
        # A file without a row may be the unflushed copy of an interrupted import.
        other_names = self._unrecorded_files.keys() - {path.name for path in self._written_paths}
        if paths := [*self._written_paths, *(self._media_directory / name for name in other_names)]:
            flush_files(paths)
            flush_directory(self._media_directory.parent)

    def record_files(self) -> None:
        """Store the digests of the new files. Call this in the import's transaction."""
        upsert_media_rows(self._db, self._unrecorded_files.values())

    def delete_copied_files(self) -> None:
        """Delete every file that `copy_files` has added."""
        for path in self._written_paths:
            with suppress(OSError):
                path.unlink()

    def _build_missing_media_notices(self, bundle: NoteBundle) -> list[ImportNotice]:
        referenced_names = {name for note in bundle.notes for name in find_media_references(note.fields)}
        missing_names = [
            name
            for name in referenced_names - bundle.media_openers.keys()
            if not is_media_url(name) and not (self._media_directory / sanitize_media_name(name)).exists()
        ]
        if not missing_names:
            return []
        reason = f"sounds or pictures are missing ({len(missing_names):,}), such as"
        return [ImportNotice(None, reason, truncate_excerpt(min(missing_names)))]

    def _write_file(
        self, open_source: Callable[[], IO[bytes]], path: Path, *, is_repair: bool
    ) -> LocalMediaFile:
        if not self._written_paths:
            self._media_directory.mkdir(exist_ok=True)
        if is_repair:
            back_up_media(self._db, path.name, path.read_bytes())
        with (
            atomic_write(path, fsync=is_repair) as temp_path,
            open_source() as source,
            temp_path.open("wb") as target,
        ):
            target.write(head := source.read(_BUFFER_BYTES))
            if len(head) == _BUFFER_BYTES:  # A buffered read is short only at the end of the file.
                shutil.copyfileobj(source, target, _BUFFER_BYTES)
        if not is_repair:
            self._written_paths.append(path)
        if (status := path.stat()).st_size == len(head):  # Most files fit, and need not be read again.
            return LocalMediaFile.from_content(path.name, MediaContent.from_bytes(head), status)
        return LocalMediaFile.from_path(path)


def _compare_with_source(
    path: Path, row: MediaRow | None, open_source: Callable[[], IO[bytes]], source_digest: str
) -> Literal["equal", "damaged", "different"]:
    """Compare the file at `path` with the source. A missing file is compared by its `row`."""
    is_recorded_source = row is not None and source_digest.startswith(row.digest)
    if not path.exists():
        return "equal" if is_recorded_source else "different"
    if source_digest == _compute_digest(partial(io.FileIO, path)):
        return "equal"
    if row and not is_recorded_source:
        return "different"
    if row and not row.local_digest:  # A scan has found the damage.
        return "damaged"
    with open_source() as source:
        source_data = source.read()
    data = path.read_bytes()
    if is_recorded_source:
        fingerprint = MediaContent.from_bytes(source_data).fingerprint
        is_damaged = diagnose_damage(path.name, data, fingerprint, strict=True) is not None
    else:  # A power failure during an earlier import leaves a truncated file without a row.
        is_damaged = is_truncated_copy(data, source_data)
    return "damaged" if is_damaged else "different"


def _compute_digest(open_file: Callable[[], IO[bytes]]) -> str:
    with open_file() as file:
        return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()
