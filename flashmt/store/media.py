"""The `medium` table, which records the media directory, and the copies of overwritten media files.

`digest` is the synced digest. `held` is the digest of the local file, or NULL if it is missing or damaged.
`stamp` holds the size, modification time and fingerprint of the last intact local file.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from flashmt.config import MEDIA_DIRECTORY_NAME
from flashmt.files import flush_directory, write_atomically
from flashmt.store.backups import get_backup_directory
from flashmt.store.database import Database
from flashmt.store.ids import derive_id
from flashmt.store.media_fingerprint import Fingerprint, MediaContent

SAFE_MEDIA_NAME_PATTERN = re.compile(r"(?![.]|[A-Za-z]:)[^/\\\x00-\x1f\ud800-\udfff]+")


class MediaRow(NamedTuple):
    """An undeleted row of `medium`."""

    digest: str
    local_digest: str | None
    stamp: str

    @property
    def signature(self) -> str:
        """The `format_file_signature` of the last intact local file."""
        return " ".join(self.stamp.split()[:2])

    @property
    def fingerprint(self) -> Fingerprint | None:
        """The fingerprint of the last intact local file. None if there was none, or in an older row."""
        return Fingerprint.parse_text(self.stamp.rpartition(" ")[2])


class LocalMediaFile(NamedTuple):
    """An intact file in the media directory."""

    name: str
    digest: str
    stamp: str

    @classmethod
    def from_content(cls, name: str, content: MediaContent, status: os.stat_result) -> Self:
        """Describe the file `name`, which has `content` and `status`."""
        return cls(
            name, content.digest, f"{format_file_signature(status)} {content.fingerprint.format_text()}"
        )

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Read and describe the file at `path`."""
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            return cls.from_content(path.name, MediaContent.from_file(file, status.st_size), status)


def derive_media_id(name: str) -> int:
    """Return the id of the `medium` row for the file `name`, which is the same on every device."""
    return derive_id("medium", name)


def get_media_directory(db: Database) -> Path:
    """Return the directory of the collection's media files."""
    return db.path.with_name(MEDIA_DIRECTORY_NAME)


def get_media_backup_directory(db: Database) -> Path:
    """Return the directory that `back_up_media` writes to."""
    return get_backup_directory(db.path) / MEDIA_DIRECTORY_NAME


def is_safe_media_row(row_id: int, name: str) -> bool:
    """Return whether a received row names a file inside the media directory, and has that name's id."""
    return bool(SAFE_MEDIA_NAME_PATTERN.fullmatch(name)) and row_id == derive_media_id(name)


def format_file_signature(status: os.stat_result) -> str:
    """Return the size and modification time in `status`."""
    return f"{status.st_size} {status.st_mtime_ns}"


def append_digest_to_name(name: str, digest: str) -> str:
    """Return `name`, shortened, with the start of `digest` before its suffix."""
    path = Path(name)
    return f"{path.stem[:60]}-{digest[:8]}{path.suffix}"


def load_media_rows(db: Database) -> dict[str, MediaRow]:
    """Return the rows by file name, without deleted rows that have no local file."""
    rows = db.fetch_rows(
        "SELECT name, digest, held, coalesce(stamp, '') FROM medium WHERE NOT deleted OR held NOT NULL"
    )
    return {name: MediaRow(*values) for name, *values in rows}


def iter_note_fields(db: Database) -> Iterator[str]:
    """Yield the fields of every undeleted note, in which to find media references."""
    return (fields for (fields,) in db.execute("SELECT fields FROM note WHERE NOT deleted"))


def upsert_media_rows(db: Database, files: Iterable[LocalMediaFile]) -> None:
    """Record intact local files. A new stamp with the same digest is not a change to sync."""
    if rows := [(derive_media_id(file.name), *file) for file in files]:
        with db.transaction():
            db.execute_many(
                f"""INSERT INTO medium (id, name, digest, held, stamp, change_id, deleted)
                VALUES (?1, ?2, ?3, ?3, ?4, {db.ensure_change_id()}, FALSE)
                ON CONFLICT (id) DO UPDATE SET held = ?3, stamp = ?4, digest = iif(held IS ?3, digest, ?3),
                    change_id = iif(held IS ?3 OR digest = ?3, change_id, excluded.change_id)""",
                rows,
            )


def mark_media_for_download(db: Database, names: Iterable[str]) -> None:
    """Record that the files `names` are missing or damaged."""
    if rows := [(derive_media_id(name),) for name in names]:
        db.execute_many("UPDATE medium SET held = NULL WHERE id = ?", rows)


def back_up_media(db: Database, name: str, data: bytes) -> None:
    """Durably store `data`, a version of the file `name` that is being replaced, unless it is empty."""
    if not data:
        return
    directory = get_media_backup_directory(db)
    if not directory.exists():
        directory.mkdir(parents=True, exist_ok=True)
        flush_directory(directory.parent)
    write_atomically(directory / append_digest_to_name(name, MediaContent.from_bytes(data).digest), data)
