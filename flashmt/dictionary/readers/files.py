"""Size-limited access to dictionary files, which may be compressed or archived."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

from flashmt.formats.limits import BYTES_PER_GB, BYTES_PER_MB, check_decompression_limits, check_size_limit
from flashmt.progress import ProgressCallback

MAX_DICTIONARY_BYTES = 2 * BYTES_PER_GB
"""For each file, after decompression."""
MAX_ENTRY_BYTES = 20 * BYTES_PER_MB

_CHUNK_BYTES = 2**20
_OPENER_BY_SUFFIX = frozendict({".gz": gzip.open, ".dz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open})
COMPRESSION_SUFFIXES = tuple(_OPENER_BY_SUFFIX)


class _LimitedReader(io.RawIOBase):
    """Reads `stream`, which decompresses `file`, and reports progress and checks the limits on each read."""

    def __init__(self, stream: IO[bytes], file: IO[bytes], max_bytes: int, report: ProgressCallback) -> None:
        self._stream = stream
        self._file = file
        self._file_bytes = Path(file.name).stat().st_size
        self._max_bytes = max_bytes
        self._report = report
        self._byte_count = 0
        check_size_limit("The file", self._file_bytes, max_bytes)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._stream.read(min(len(buffer), _CHUNK_BYTES))
        buffer[: len(data)] = data
        self._byte_count += len(data)
        check_decompression_limits(self._file.tell(), self._byte_count, self._max_bytes)
        self._report("Reading", self._file.tell() / max(self._file_bytes, 1))
        return len(data)


@contextmanager
def open_decompressed(
    path: Path, report: ProgressCallback, max_bytes: int = MAX_DICTIONARY_BYTES
) -> Iterator[IO[bytes]]:
    """Open `path`, decompressing it if its suffix says so. Reading past `max_bytes` raises `FlashmtError`."""
    with path.open("rb") as file:
        opener = _OPENER_BY_SUFFIX.get(path.suffix.lower())
        stream = cast(IO[bytes], opener(file)) if opener else file  # type: ignore[operator]
        with (
            stream,
            io.BufferedReader(_LimitedReader(stream, file, max_bytes, report), _CHUNK_BYTES) as reader,
        ):
            yield reader


def copy_decompressed(path: Path, output_path: Path, report: ProgressCallback) -> None:
    """Write the decompressed content of `path` to `output_path`."""
    with open_decompressed(path, report) as file, output_path.open("wb") as output_file:
        shutil.copyfileobj(file, output_file, _CHUNK_BYTES)


def iterate_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the lines of `file`, or raise `FlashmtError` at one that exceeds `MAX_ENTRY_BYTES`."""
    while line := file.readline(MAX_ENTRY_BYTES + 1):
        check_size_limit("A line", len(line), MAX_ENTRY_BYTES)
        yield line


def remove_compression_suffix(path: Path) -> Path:
    """Return `path` without a suffix such as ".gz"."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def find_companion_file(path: Path, suffix: str) -> Path | None:
    """Return the file beside `path` with the same stem and `suffix`, compressed or not, or None."""
    stem = remove_compression_suffix(path).stem
    candidates = (path.with_name(stem + suffix + extra) for extra in ("", *COMPRESSION_SUFFIXES))
    return next(filter(Path.is_file, candidates), None)


def extract_files(
    path: Path, output_directory: Path, suffixes: tuple[str, ...], report: ProgressCallback
) -> None:
    """Copy the regular files with one of `suffixes` from the zip or tar archive `path`, flattened."""

    def get_output_path(member_name: str) -> Path | None:
        name = PurePosixPath(member_name.replace("\\", "/").replace(":", "/")).name
        is_selected = not name.startswith(".") and remove_compression_suffix(Path(name)).suffix in suffixes
        return output_directory / name if is_selected else None

    if zipfile.is_zipfile(path):
        with open_zip_archive(path) as zip_archive:
            for index, name in enumerate(names := zip_archive.namelist()):
                if output_path := get_output_path(name):
                    report("Extracting", index / len(names))
                    with zip_archive.open(name) as source, output_path.open("wb") as output_file:
                        shutil.copyfileobj(source, output_file)
        return
    with open_decompressed(path, report) as file, tarfile.open(fileobj=file, mode="r|*") as tar_archive:
        total_bytes = 0
        for member in tar_archive:
            total_bytes += member.size
            check_decompression_limits(path.stat().st_size, total_bytes, MAX_DICTIONARY_BYTES)
            if member.isfile() and (output_path := get_output_path(member.name)):
                with output_path.open("wb") as output_file:
                    shutil.copyfileobj(cast(IO[bytes], tar_archive.extractfile(member)), output_file)


@contextmanager
def open_zip_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open the zip archive `path`, after checking the declared sizes, which `zipfile` enforces."""
    with zipfile.ZipFile(path) as archive:
        total_bytes = sum(member.file_size for member in archive.infolist())
        check_decompression_limits(path.stat().st_size, total_bytes, MAX_DICTIONARY_BYTES)
        yield archive
