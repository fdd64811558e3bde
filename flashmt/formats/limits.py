"""Size limits for input files, as documented in docs/importing.md."""

from typing import Protocol

from flashmt.errors import FlashmtError

BYTES_PER_MB = 10**6
BYTES_PER_GB = 10**9

MAX_TEXT_BYTES = 200 * BYTES_PER_MB
MAX_DECOMPRESSED_BYTES = 50 * BYTES_PER_GB
MAX_ANKI_DATABASE_BYTES = 10 * BYTES_PER_GB
MAX_SPREADSHEET_BYTES = 500 * BYTES_PER_MB
"""After decompression."""
MAX_SPREADSHEET_MEMORY_BYTES = 1 * BYTES_PER_GB
MAX_TABLE_ROW_COUNT = 2_000_000
MAX_TABLE_CELL_COUNT = 20_000_000
MAX_TABLE_COLUMN_COUNT = 1000
MAX_NOTE_BYTES = 20 * BYTES_PER_MB

# Databases compress about 5 to 1, and media hardly at all.
_MAX_COMPRESSION_RATIO = 200
# Below this decompressed size, any ratio is harmless.
_MIN_RATIO_CHECK_BYTES = 200 * BYTES_PER_MB


class _BinaryReader(Protocol):
    def read(self, size: int, /) -> bytes: ...


def format_byte_count(byte_count: int) -> str:
    """Format `byte_count` in whole GB, or in whole MB below 1 GB."""
    if byte_count >= BYTES_PER_GB:
        return f"{byte_count // BYTES_PER_GB} GB"
    return f"{byte_count // BYTES_PER_MB} MB"


def check_size_limit(subject: str, byte_count: int, max_bytes: int) -> None:
    """Raise `FlashmtError` if `byte_count` exceeds `max_bytes`. `subject` starts the message."""
    if byte_count > max_bytes:
        raise FlashmtError(
            f"{subject} is larger than the limit of {format_byte_count(max_bytes)}: "
            f"it has at least {byte_count:,} bytes."
        )


def read_limited_bytes(file: _BinaryReader, subject: str, max_bytes: int) -> bytes:
    """Read the rest of `file`, or raise `FlashmtError` about `subject` if that exceeds `max_bytes`."""
    data = file.read(max_bytes + 1)
    check_size_limit(subject, len(data), max_bytes)
    return data


def check_table_limits(column_count: int = 0, row_count: int = 0, cell_count: int = 0) -> None:
    """Raise `FlashmtError` if any of the counts exceeds its limit."""
    for count, limit, unit in (
        (column_count, MAX_TABLE_COLUMN_COUNT, "columns"),
        (row_count, MAX_TABLE_ROW_COUNT, "rows"),
        (cell_count, MAX_TABLE_CELL_COUNT, "cells"),
    ):
        if count > limit:
            raise FlashmtError(f"The file has {count:,} {unit}, and the limit is {limit:,}.")


def check_decompression_limits(compressed_bytes: int, decompressed_bytes: int, max_bytes: int) -> None:
    """Raise `FlashmtError` if `decompressed_bytes` exceeds `max_bytes` or the compression ratio limit."""
    check_size_limit("The decompressed data", decompressed_bytes, max_bytes)
    if decompressed_bytes > max(_MIN_RATIO_CHECK_BYTES, _MAX_COMPRESSION_RATIO * compressed_bytes):
        raise FlashmtError(
            f"The archive expands from {compressed_bytes:,} to at least {decompressed_bytes:,} bytes, "
            f"and the limit is {_MAX_COMPRESSION_RATIO} times the compressed size."
        )
