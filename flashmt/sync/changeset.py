"""The wire format. A changeset holds everything that one sync uploads.

It is gzipped JSON lines: a header, then one batch of rows a line. It is immutable, and its name contains its
sequence number, checksum and size.
"""

import gzip
import hashlib
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import batched
from operator import itemgetter
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from flashmt.errors import FlashmtError
from flashmt.store.events import EVENT_COLUMNS
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.row_versions import MAX_SYNC_BATCH_ROWS, RowVersion

CHANGESET_FORMAT_VERSION = 2
"""Format 2 adds nullable columns and event kinds to format 1, which is still read."""
MAX_ROW_BATCH_BYTES = 2**30

CHANGESET_NAME_PATTERN = re.compile(r"(?P<number>\d{8})-(?P<checksum>[0-9a-f]{32})-(?P<size>\d+)\.gz")

EVENT_BATCH_KIND = "event"
SYNCED_EVENT_COLUMNS = EVENT_COLUMNS[1:]
"""All event columns except `learner_id`."""

ANSWER_COUNT_BATCH_KIND = "answers"
"""The kind of batch that says how many answers to each deleted card the sender had."""
ANSWER_COUNT_COLUMNS = ("card_id", "own", "others")

_MAX_HEADER_BYTES = 1000
_ROW_PREFIX_LENGTH = 3  # id, time and value history


class RowBatch(NamedTuple):
    """Rows of one table. A row of a synced table is `[id, time, value_history, *values of columns]`."""

    kind: str
    """A key of `SYNCED_TABLES`, `EVENT_BATCH_KIND` or `ANSWER_COUNT_BATCH_KIND`."""
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def from_versions(cls, table_name: str, versions: Iterable[RowVersion]) -> RowBatch:
        """Build a batch from row versions of the synced table `table_name`."""
        columns = SYNCED_TABLES[table_name].synced_columns
        rows = [
            (version.id, version.time, version.value_history, *map(version.values.get, columns))
            for version in versions
        ]
        return cls(table_name, columns, rows)

    def to_versions(self) -> list[RowVersion]:
        """Convert the rows of a synced table to row versions."""
        defaults = dict.fromkeys(SYNCED_TABLES[self.kind].synced_columns)  # for columns of later formats
        return [
            RowVersion(row_id, defaults | dict(zip(self.columns, values, strict=True)), value_history, time)
            for row_id, time, value_history, *values in self.rows
        ]

    def with_rows(self, rows: Sequence[Sequence[Any]]) -> RowBatch:
        """Return a batch with the same kind and columns, and with `rows`."""
        return RowBatch(self.kind, self.columns, rows)

    def make_column_getter(self, column: str) -> Callable[[Sequence[Any]], Any]:
        """Return a function that reads `column` from a row of a synced table."""
        return itemgetter(_ROW_PREFIX_LENGTH + self.columns.index(column))

    def validate_schema(self) -> None:
        """Raise `FlashmtError` if this version of flashmt does not know the kind or the columns."""
        if self.kind in SYNCED_TABLES:
            is_known = set(self.columns) <= set(SYNCED_TABLES[self.kind].synced_columns)
        elif self.kind == EVENT_BATCH_KIND:
            is_known = tuple(self.columns) == SYNCED_EVENT_COLUMNS
        else:
            is_known = self.kind == ANSWER_COUNT_BATCH_KIND
        if not is_known:
            raise _make_newer_format_error(f"unknown table or columns in a batch of kind {self.kind!r}")


class EncodedChangeset(NamedTuple):
    """The result of `encode_changeset`."""

    data: bytes
    row_count_by_kind: Counter[str]
    """Empty if there was no batch."""


def split_sync_batches[T](rows: Iterable[T]) -> Iterator[tuple[T, ...]]:
    """Split `rows` into batches of at most `MAX_SYNC_BATCH_ROWS`."""
    return batched(rows, MAX_SYNC_BATCH_ROWS, strict=False)


def compute_content_digest(data: bytes) -> str:
    """Return the first 32 hexadecimal digits of the SHA-256 of `data`."""
    return hashlib.sha256(data).hexdigest()[:32]


def make_changeset_name(data: bytes, existing_names: Collection[str]) -> str:
    """Return a name for the changeset `data` that sorts after `existing_names`."""
    sequence_number = int(max(existing_names, default="0")[:8]) + 1
    return f"{sequence_number:08}-{compute_content_digest(data)}-{len(data)}.gz"


def has_valid_checksum(name: str, data: bytes) -> bool:
    """Return whether `data` matches the checksum in `name`."""
    match = CHANGESET_NAME_PATTERN.fullmatch(name)
    return match is not None and match["checksum"] == compute_content_digest(data)


def encode_changeset(batches: Iterable[RowBatch]) -> EncodedChangeset:
    """Serialise and compress `batches`, and count their rows."""
    buffer = io.BytesIO()
    row_count_by_kind = Counter[str]()
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=1, mtime=0) as file:
        file.write(to_json({"flashmt": CHANGESET_FORMAT_VERSION}) + b"\n")
        for batch in batches:
            file.write(to_json(tuple(batch)) + b"\n")
            row_count_by_kind[batch.kind] += len(batch.rows)
    return EncodedChangeset(buffer.getvalue(), row_count_by_kind)


def decode_changeset(data: bytes, only_kind: str | None = None) -> Iterator[tuple[RowBatch, float]]:
    """Yield each batch of a changeset, with the fraction of `data` read so far.

    With `only_kind`, the batches of other kinds are skipped without being parsed.

    Raises:
        FlashmtError: The changeset has a newer format, or a batch exceeds `MAX_ROW_BATCH_BYTES`.
    """
    buffer = io.BytesIO(data)
    line_prefix = b"[" + to_json(only_kind) if only_kind else b""
    with gzip.GzipFile(fileobj=buffer) as file:
        format_version = from_json(file.readline(_MAX_HEADER_BYTES))["flashmt"]
        if format_version > CHANGESET_FORMAT_VERSION:
            raise _make_newer_format_error(
                f"changeset format {format_version}; this version reads format {CHANGESET_FORMAT_VERSION}"
            )
        while line := file.readline(MAX_ROW_BATCH_BYTES):
            if not line.endswith(b"\n"):
                raise FlashmtError(
                    f"A batch of up to {MAX_SYNC_BATCH_ROWS} rows in a changeset exceeds the 1 GB limit."
                )
            if not line.startswith(line_prefix):
                continue
            batch = RowBatch(*from_json(line))
            batch.validate_schema()
            yield batch, buffer.tell() / len(data)


def _make_newer_format_error(detail: str) -> FlashmtError:
    return FlashmtError(
        f"A newer flashmt has synced with this target ({detail}). Upgrade flashmt on this computer."
    )
