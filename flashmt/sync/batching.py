"""Split a large sync into short transactions, so that it does not block answers.

Only inserts that keep the collection consistent are committed early, so a sync that stops after any chunk
needs no repair. Edits and deletions depend on each other, and stay together for the last transaction.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import Any, NamedTuple

from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.decks import DECK_SEPARATOR, get_deck_key, list_decks, split_deck_name
from flashmt.store.events import EventKind
from flashmt.sync.changeset import EVENT_BATCH_KIND, SYNCED_EVENT_COLUMNS, RowBatch
from flashmt.sync.row_versions import get_content_versions

MAX_EVENTS_PER_CHUNK = 25_000
"""The size at which a chunk is closed, chosen so that its transaction takes about 0.1 s."""

_ROW_COST_IN_EVENTS = 4
_EVENT_CARD_ID_INDEX = SYNCED_EVENT_COLUMNS.index("card_id")
_EVENT_KIND_INDEX = SYNCED_EVENT_COLUMNS.index("kind")
# These cancel earlier events of a card, so its stored progress cannot wait for the replay at the end.
_REVERTING_EVENT_KINDS = frozenset({EventKind.RESET.value, EventKind.UNDO.value})
_PARENT_TABLES = frozendict(medium=(), deck=(), note_type=(), note=("note_type",), card=("note", "deck"))
_WRITER_RETRY_SECONDS = 0.1  # SQLite does not queue writers: a blocked one only retries at this interval.
_CACHE_SIZE_KIB = 64_000

_get_row_id = itemgetter(0)


class NamedBatch(NamedTuple):
    """A batch and the name of the changeset that contains it."""

    changeset_name: str
    batch: RowBatch


type ChangesetChunk = list[NamedBatch]


def split_changeset_chunks(
    changesets: Iterable[tuple[str, Iterable[RowBatch]]],
) -> Iterator[tuple[ChangesetChunk, bool]]:
    """Group the batches of `(name, batches)` pairs into chunks.

    Yields:
        `(chunk, is_large)`. `is_large` is true for every chunk if there are several.
    """
    chunk: ChangesetChunk = []
    chunk_cost = 0
    is_large = False
    for name, batches in changesets:
        for batch in batches:
            if chunk_cost >= MAX_EVENTS_PER_CHUNK:
                is_large = True
                yield chunk, is_large
                chunk = []
                chunk_cost = 0
            chunk.append(NamedBatch(name, batch))
            chunk_cost += len(batch.rows) * (1 if batch.kind == EVENT_BATCH_KIND else _ROW_COST_IN_EVENTS)
    yield chunk, is_large


@contextmanager
def configure_bulk_writes(db: Database) -> Iterator[Callable[[], None]]:
    """Enlarge the page cache, since each chunk writes to pages throughout the event log's indexes.

    Yields:
        A function to call after each chunk. Once another connection has committed, it sleeps long enough for
        a blocked writer to acquire the lock.
    """
    initial_data_version = db.fetch_value("PRAGMA data_version")

    def yield_write_lock() -> None:
        if db.fetch_value("PRAGMA data_version") != initial_data_version:
            time.sleep(_WRITER_RETRY_SECONDS)

    previous_cache_size = db.fetch_value("PRAGMA cache_size")
    try:
        db.execute(f"PRAGMA cache_size = -{_CACHE_SIZE_KIB}")
        yield yield_write_lock
    finally:
        db.execute(f"PRAGMA cache_size = {previous_cache_size}")


def partition_insertable_rows(db: Database, batch: RowBatch) -> tuple[RowBatch, RowBatch]:
    """Split `batch` into the rows that can be committed now and those for the last transaction.

    A content row that is equivalent to its local version is in neither part.
    """
    empty_batch = batch.with_rows([])
    if batch.kind == EVENT_BATCH_KIND:
        return _partition_events(db, batch)
    if batch.kind not in _PARENT_TABLES:
        return empty_batch, batch
    if batch.kind == "medium":
        # A local file must be renamed before the notes arrive that refer to the remote file of that name.
        return batch, empty_batch
    local_by_id = get_content_versions(db, batch.kind, [*map(_get_row_id, batch.rows)])
    new_batch, existing_batch = _partition_batch(batch, lambda row: _get_row_id(row) not in local_by_id)
    postponed_rows = [
        row
        for row, remote in zip(existing_batch.rows, existing_batch.to_versions(), strict=True)
        if not remote.is_equivalent_to(local_by_id[remote.id])
    ]
    for parent_table in _PARENT_TABLES[batch.kind]:
        new_batch, orphan_batch = _partition_by_parent(db, new_batch, parent_table)
        postponed_rows += orphan_batch.rows
    if batch.kind == "deck" and not _can_insert_decks(db, new_batch):
        return empty_batch, batch
    return new_batch, batch.with_rows(postponed_rows)


def _partition_events(db: Database, batch: RowBatch) -> tuple[RowBatch, RowBatch]:
    card_ids = set(map(itemgetter(_EVENT_CARD_ID_INDEX), batch.rows))
    active_ids = _filter_row_ids(db, "card", card_ids, "NOT deleted")
    return _partition_batch(
        batch,
        lambda event: (
            event[_EVENT_CARD_ID_INDEX] in active_ids
            and event[_EVENT_KIND_INDEX] not in _REVERTING_EVENT_KINDS
        ),
    )


def _partition_by_parent(db: Database, batch: RowBatch, parent_table: str) -> tuple[RowBatch, RowBatch]:
    """Split off the rows whose parent is missing, or is deleted while the row is not."""
    get_parent_id = batch.make_column_getter(f"{parent_table}_id")
    is_deleted = batch.make_column_getter("deleted")
    parent_ids = set(map(get_parent_id, batch.rows))
    active_ids = _filter_row_ids(db, parent_table, parent_ids, "NOT deleted")
    deleted_ids = _filter_row_ids(db, parent_table, parent_ids - active_ids, "deleted")
    return _partition_batch(
        batch,
        lambda row: (
            get_parent_id(row) in active_ids or (is_deleted(row) and get_parent_id(row) in deleted_ids)
        ),
    )


def _can_insert_decks(db: Database, batch: RowBatch) -> bool:
    """Return whether the new decks' names are normalised and unique, and all their parent decks exist."""
    names = [deck.values["name"] for deck in batch.to_versions() if not deck.values["deleted"]]
    if not names:
        return True
    keys = [get_deck_key(name) for name in (*names, *(deck.name for deck in list_decks(db)))]
    return (
        all(name == DECK_SEPARATOR.join(split_deck_name(name)) for name in names)
        and len(set(keys)) == len(keys)
        and {key[:-1] for key in keys} <= {(), *keys}
    )


def _filter_row_ids(db: Database, table_name: str, row_ids: Collection[int], condition: str) -> set[int]:
    query = f"SELECT id FROM {table_name} WHERE {condition} AND id IN {ID_LIST}"
    return {row_id for (row_id,) in db.fetch_rows(query, encode_json_array(row_ids))}


def _partition_batch(
    batch: RowBatch, predicate: Callable[[Sequence[Any]], bool]
) -> tuple[RowBatch, RowBatch]:
    matching_rows = list(filter(predicate, batch.rows))
    has_other_rows = len(matching_rows) < len(batch.rows)
    other_rows = [row for row in batch.rows if not predicate(row)] if has_other_rows else []
    return batch.with_rows(matching_rows), batch.with_rows(other_rows)
