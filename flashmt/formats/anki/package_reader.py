"""Reader for .apkg and .colpkg packages of every version, and for the database of an Anki profile."""

import io
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, override

from flashmt.errors import FlashmtError
from flashmt.formats.anki.collection_reader import read_anki_collection
from flashmt.formats.anki.media_references import convert_references_from_anki
from flashmt.formats.anki.protobuf import MediaEntriesMessage, PackageMetadataMessage, parse_protobuf_message
from flashmt.formats.anki.schema_retention import extract_embedded_columns
from flashmt.formats.bundle import ImportNotice, NoteBundle
from flashmt.formats.limits import (
    BYTES_PER_MB,
    MAX_ANKI_DATABASE_BYTES,
    MAX_DECOMPRESSED_BYTES,
    MAX_TEXT_BYTES,
    check_decompression_limits,
    check_size_limit,
)
from flashmt.formats.media import sanitize_media_name

# Newest first: newer packages also have a placeholder `collection.anki2` that asks old clients to update.
ANKI_DATABASE_NAME_BY_VERSION = frozendict(
    {3: "collection.anki21b", 2: "collection.anki21", 1: "collection.anki2"}
)

_ZSTD_PACKAGE_VERSION = 3
_COPY_BUFFER_BYTES = 1 << 20
_CORRUPT_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
    EOFError,
    NotImplementedError,
    RuntimeError,
    ValueError,
    AttributeError,
    OverflowError,
)


class _MediaEntry(NamedTuple):
    name: str
    declared_bytes: int | None


def read_anki_package(archive: zipfile.ZipFile, *, is_whole_collection: bool = False) -> NoteBundle:
    """Read a package. The bundle's media openers are valid while `archive` is open."""
    member_names = set(archive.namelist())
    version = _detect_package_version(archive, member_names)
    open_member = partial(_open_member, archive, is_zstd=version == _ZSTD_PACKAGE_VERSION)
    with tempfile.TemporaryDirectory() as directory:
        database_path = Path(directory, "collection")
        with (
            open_member(ANKI_DATABASE_NAME_BY_VERSION[version], MAX_ANKI_DATABASE_BYTES) as source,
            database_path.open("wb") as target,
        ):
            shutil.copyfileobj(source, target, _COPY_BUFFER_BYTES)
        bundle = read_anki_collection(database_path, is_whole_collection=is_whole_collection)
    bundle.format_name = "Anki package"
    extract_embedded_columns(bundle)
    if "media" not in member_names:
        return bundle

    with open_member("media", MAX_TEXT_BYTES) as file, _translate_archive_errors("the media manifest"):
        manifest = _parse_media_manifest(file.read(), version)
    check_decompression_limits(
        sum(member.compress_size for member in archive.infolist()),
        sum(entry.declared_bytes or 0 for entry in manifest.values()),
        MAX_DECOMPRESSED_BYTES,
    )
    for member_name, entry in manifest.items():
        if member_name in member_names:
            bundle.media_openers[entry.name] = partial(
                open_member, member_name, MAX_DECOMPRESSED_BYTES, entry.declared_bytes
            )
        else:
            bundle.notices.append(
                ImportNotice(None, "a media file is listed but missing", sanitize_media_name(entry.name))
            )
    _encode_media_references(bundle)
    return bundle


def read_anki_profile(path: Path) -> NoteBundle:
    """Read a profile's `collection.anki2` and the media directory beside it.

    Anki may have the database open, so it is copied together with its write-ahead log.
    """
    check_size_limit("The Anki database", path.stat().st_size, MAX_ANKI_DATABASE_BYTES)
    with tempfile.TemporaryDirectory() as directory:
        database_path = Path(directory, "collection")
        shutil.copyfile(path, database_path)
        wal_path = path.with_name(path.name + "-wal")
        if wal_path.is_file():
            shutil.copyfile(wal_path, Path(directory, "collection-wal"))
        bundle = read_anki_collection(database_path)
    bundle.format_name = "Anki collection"
    media_paths = sorted(path.with_suffix(".media").glob("[!.]*"))
    bundle.media_openers = {
        media_path.name: partial(io.FileIO, media_path) for media_path in media_paths if media_path.is_file()
    }
    extract_embedded_columns(bundle)
    _encode_media_references(bundle)
    return bundle


def _encode_media_references(bundle: NoteBundle) -> None:
    if any("%" in name for name in bundle.media_openers):
        bundle.notes = [
            note._replace(fields=convert_references_from_anki(note.fields, bundle.media_openers))
            if "%" in note.fields
            else note
            for note in bundle.notes
        ]


def _detect_package_version(archive: zipfile.ZipFile, member_names: set[str]) -> int:
    latest_version = max(ANKI_DATABASE_NAME_BY_VERSION)
    version = next(
        (number for number, name in ANKI_DATABASE_NAME_BY_VERSION.items() if name in member_names),
        latest_version,
    )
    if "meta" in member_names:
        with _open_member(archive, "meta", BYTES_PER_MB) as file, _translate_archive_errors("the version"):
            version = parse_protobuf_message(PackageMetadataMessage, file.read()).version or version
    if version not in ANKI_DATABASE_NAME_BY_VERSION:
        raise FlashmtError(
            f"The package is from a newer Anki: its version is {version}, and flashmt reads up to "
            f"{latest_version}. Export it again with “Support older Anki versions” ticked."
        )
    if ANKI_DATABASE_NAME_BY_VERSION[version] not in member_names:
        raise FlashmtError(
            f"The package is damaged: {ANKI_DATABASE_NAME_BY_VERSION[version]} is missing from it."
        )
    return version


def _parse_media_manifest(data: bytes, version: int) -> dict[str, _MediaEntry]:
    """Return the media entries by archive member name."""
    if version == _ZSTD_PACKAGE_VERSION:
        entries = parse_protobuf_message(MediaEntriesMessage, data).entries
        return {str(index): _MediaEntry(entry.name, entry.size) for index, entry in enumerate(entries)}
    return {
        member_name: _MediaEntry(str(name), None) for member_name, name in json.loads(data or b"{}").items()
    }


@contextmanager
def _translate_archive_errors(subject: str) -> Iterator[None]:
    try:
        yield
    except _CORRUPT_ARCHIVE_ERRORS as error:
        raise FlashmtError(f"The package is damaged: {subject} cannot be read ({error}).") from error


def _open_member(
    archive: zipfile.ZipFile,
    name: str,
    max_bytes: int,
    declared_bytes: int | None = None,
    *,
    is_zstd: bool = False,
) -> IO[bytes]:
    """Open a member as a stream that raises `FlashmtError` past `max_bytes` or `declared_bytes`."""
    with _translate_archive_errors(f"the member “{name}”"):
        stream = archive.open(name)
    reader = _SizeLimitedReader(
        zstd.ZstdFile(stream) if is_zstd else stream, archive.getinfo(name), max_bytes, declared_bytes
    )
    return io.BufferedReader(reader)


class _SizeLimitedReader(io.RawIOBase):
    """Checks the size limits after each read, since a zstd stream need not declare its size."""

    def __init__(
        self, stream: Any, member: zipfile.ZipInfo, max_bytes: int, declared_bytes: int | None
    ) -> None:
        self._stream = stream
        self._member = member
        self._max_bytes = max_bytes
        self._declared_bytes = declared_bytes
        self._total_bytes = 0

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Any) -> int:
        subject = f"the member “{self._member.filename}”"
        with _translate_archive_errors(subject):
            byte_count: int = self._stream.readinto(buffer)
        self._total_bytes += byte_count
        check_decompression_limits(self._member.compress_size, self._total_bytes, self._max_bytes)
        if self._declared_bytes is not None and self._total_bytes > self._declared_bytes:
            raise FlashmtError(
                f"The package is damaged: {subject} exceeds its declared {self._declared_bytes:,} bytes."
            )
        return byte_count
