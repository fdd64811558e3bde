"""The transactions that merge changesets into the collection, for personal targets and class hubs alike."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import attrgetter

from flashmt.progress import ProgressCallback
from flashmt.scheduler.deck_config import add_required_reverse_cards
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.database import Database
from flashmt.store.events import get_last_event_id
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.batch_writer import try_write_batches, write_batches
from flashmt.sync.batching import (
    ChangesetChunk,
    NamedBatch,
    configure_bulk_writes,
    partition_insertable_rows,
    split_changeset_chunks,
)
from flashmt.sync.changeset import ANSWER_COUNT_BATCH_KIND, EVENT_BATCH_KIND, RowBatch
from flashmt.sync.conflicts import resolve_cross_row_conflicts
from flashmt.sync.receipts import PARTIAL_RECEIPT_SUFFIX, LogRanges, add_receipt
from flashmt.sync.results import MergeResult
from flashmt.sync.row_versions import refresh_derived_note_columns

_BATCH_KINDS_IN_DEPENDENCY_ORDER = (*SYNCED_TABLES, ANSWER_COUNT_BATCH_KIND, EVENT_BATCH_KIND)


def apply_changesets(
    scheduler: Scheduler, batches_by_name: Mapping[str, Iterable[RowBatch]], report: ProgressCallback
) -> MergeResult:
    """Merge changesets, given by name and oldest first, and update the learner's memory cache.

    A small sync is one transaction. A large one first commits its inserts chunk by chunk, then its edits and
    deletions together, and replays the event log at the end.
    """
    context = scheduler.context
    db = context.db
    memory_cache = scheduler.memory_cache
    chunk_results = []
    remaining_batches: ChangesetChunk = []
    is_large = False
    with configure_bulk_writes(db) as yield_write_lock:
        for chunk, is_large in split_changeset_chunks(batches_by_name.items()):
            if chunk:
                # Otherwise the posterior would be computed under the write lock, from all received events.
                memory_cache.ensure_posterior(context.get_timestamp().day)
            if not is_large:
                remaining_batches += chunk
                continue
            with db.transaction():
                chunk_result, postponed_batches = _apply_insert_batches(db, context.learner_id, chunk)
                memory_cache.mark_history_incomplete()
            chunk_results.append(chunk_result)
            remaining_batches += postponed_batches
            yield_write_lock()
    result = MergeResult.from_parts(chunk_results)
    if remaining_batches:
        result = _commit_remaining_batches(scheduler, remaining_batches, result, is_large=is_large)
    if memory_cache.is_history_incomplete:
        report("Replaying the log", 0)
        memory_cache.rebuild_from_log()
    return result


def _apply_insert_batches(
    db: Database, learner_id: int, chunk: ChangesetChunk
) -> tuple[MergeResult, ChangesetChunk]:
    """Write the insert-only rows of `chunk`. Return the result and the batches for the last transaction."""
    postponed_batches = []

    def iter_insertable_batches(named_batches: Iterable[NamedBatch]) -> Iterable[RowBatch]:
        # A generator, because the rows that a batch can insert depend on the batches written before it.
        for changeset_name, batch in named_batches:
            insertable_batch, postponed_batch = partition_insertable_rows(db, batch)
            postponed_batches.append(NamedBatch(changeset_name, postponed_batch))
            yield insertable_batch

    db.ensure_change_id()  # Allocated first, so that no receipt covers what the merge itself writes.
    results = []
    for name, named_batches in groupby(chunk, attrgetter("changeset_name")):
        start_marks = db.get_high_water_marks()
        results.append(write_batches(db, learner_id, iter_insertable_batches(named_batches)))
        written_ranges = LogRanges.from_high_water_marks(start_marks, db.get_high_water_marks())
        add_receipt(db, learner_id, name + PARTIAL_RECEIPT_SUFFIX, written_ranges)
    result = MergeResult.from_parts(results)
    refresh_derived_note_columns(db, result.stale_note_ids)
    return result, postponed_batches


def _commit_remaining_batches(
    scheduler: Scheduler, batches: ChangesetChunk, insert_result: MergeResult, *, is_large: bool
) -> MergeResult:
    """Run the last transaction of a merge, and return its result combined with `insert_result`."""
    db = scheduler.context.db
    learner_id = scheduler.context.learner_id
    with db.transaction():
        db.ensure_change_id()  # Allocated first, so that no receipt covers what the merge itself writes.
        last_event_id = get_last_event_id(db)
        remaining_result = _apply_remaining_batches(db, learner_id, batches)
        new_event_rows = db.fetch_rows("SELECT card_id FROM event WHERE id > ?", last_event_id)
        studied_card_ids = {card_id for (card_id,) in new_event_rows}
        result = MergeResult.from_parts([insert_result, remaining_result])
        result = resolve_cross_row_conflicts(db, learner_id, result, studied_card_ids, last_event_id)
        db.invalidate_cache()
        refresh_derived_note_columns(db, remaining_result.stale_note_ids)
        if result.row_count or is_large:  # An interrupted large sync may have inserted the rows already.
            add_required_reverse_cards(db)
        if studied_card_ids:
            scheduler.memory_cache.refresh_cards(studied_card_ids)
    return result


def _apply_remaining_batches(db: Database, learner_id: int, chunk: ChangesetChunk) -> MergeResult:
    """Write each changeset of `chunk` atomically. Defer those that refer to rows of a missing changeset."""
    results = []
    deferred_batches_by_name: dict[str, list[RowBatch]] = {}
    for name, named_batches in groupby(chunk, attrgetter("changeset_name")):
        start_marks = db.get_high_water_marks()
        batches = [named_batch.batch for named_batch in named_batches]
        result = try_write_batches(db, learner_id, batches)
        if result is None:
            deferred_batches_by_name[name] = batches
            continue
        results.append(result)
        written_ranges = LogRanges.from_high_water_marks(start_marks, db.get_high_water_marks())
        add_receipt(db, learner_id, name, written_ranges)
    results.append(_retry_deferred_changesets(db, learner_id, deferred_batches_by_name))
    return MergeResult.from_parts(results)


def _retry_deferred_changesets(
    db: Database, learner_id: int, batches_by_name: Mapping[str, list[RowBatch]]
) -> MergeResult:
    """Write the changesets together, table by table.

    After a lost changeset was sent again, two changesets may each refer to rows of the other.
    """
    ordered_batches = (
        batch
        for kind in _BATCH_KINDS_IN_DEPENDENCY_ORDER
        for batches in batches_by_name.values()
        for batch in batches
        if batch.kind == kind
    )
    result = try_write_batches(db, learner_id, ordered_batches)
    if result is None:
        return MergeResult(deferred_changeset_count=len(batches_by_name))
    # No single changeset holds all the written rows, so the receipts are empty and the rows count as unsent.
    empty_ranges = LogRanges.from_high_water_marks((0, 0), (0, 0))
    for name in batches_by_name:
        add_receipt(db, learner_id, name, empty_ranges)
    return result
