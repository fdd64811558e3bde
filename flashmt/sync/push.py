"""Upload what a personal target lacks of one learner's content, settings and events."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from flashmt.progress import ProgressCallback
from flashmt.store.database import Database
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.changeset import (
    ANSWER_COUNT_BATCH_KIND,
    ANSWER_COUNT_COLUMNS,
    EVENT_BATCH_KIND,
    SYNCED_EVENT_COLUMNS,
    RowBatch,
    encode_changeset,
    make_changeset_name,
    split_sync_batches,
)
from flashmt.sync.conflicts import count_card_answers
from flashmt.sync.object_store import CHANGESET_NAMESPACE, ObjectStore
from flashmt.sync.receipts import CHANGE_RANGES_CONDITION, IdRange, add_receipt, find_unsent_ranges
from flashmt.sync.results import TransferCounts
from flashmt.sync.row_versions import select_row_versions
from flashmt.sync.scope import UploadScope, build_upload_scope
from flashmt.sync.withheld_rows import WithheldRows

_EVENT_RANGE_QUERY = f"""SELECT {", ".join(SYNCED_EVENT_COLUMNS)} FROM event
    WHERE id > ? AND id <= ? AND +learner_id = ?"""


def push_changeset(
    db: Database,
    learner_id: int,
    scope: UploadScope,
    store: ObjectStore,
    remote_names: Collection[str],
    report: ProgressCallback,
) -> TransferCounts:
    """Upload one changeset with the events and the rows of `scope` that `remote_names` do not cover."""
    with db.transaction(write=False):
        unsent_ranges = find_unsent_ranges(db, learner_id, remote_names)
        if scope.marks != db.get_high_water_marks():  # A new event may need a card outside `scope`.
            scope = build_upload_scope(db, learner_id)
        withheld_rows = WithheldRows(db, learner_id, scope, unsent_ranges.change)
        sent_ranges = unsent_ranges._replace(change=withheld_rows.get_uploaded_ranges())
        row_batches = _iter_row_batches(db, learner_id, scope, sent_ranges.change, report)
        event_batches = _iter_event_batches(db, learner_id, unsent_ranges.event, report)
        data, row_count_by_kind = encode_changeset(chain(row_batches, event_batches))
    if row_count_by_kind:
        name = make_changeset_name(data, remote_names)
        store.put_object(CHANGESET_NAMESPACE, name, data)
        with db.transaction():
            withheld_rows.detach_from_uploaded_changes()
            add_receipt(db, learner_id, name, sent_ranges)
    return TransferCounts(
        events=row_count_by_kind[EVENT_BATCH_KIND],
        rows=sum(row_count_by_kind[table_name] for table_name in SYNCED_TABLES if table_name != "medium"),
    )


def _iter_row_batches(
    db: Database,
    learner_id: int,
    scope: UploadScope,
    change_ranges: Sequence[IdRange],
    report: ProgressCallback,
) -> Iterator[RowBatch]:
    if not change_ranges:
        return
    for table_index, table in enumerate(SYNCED_TABLES.values()):
        unsent_versions = select_row_versions(
            db, table, learner_id, CHANGE_RANGES_CONDITION, json.dumps(change_ranges)
        )
        if (scope_ids := scope.row_ids_by_table.get(table.name)) is not None:
            unsent_versions = (version for version in unsent_versions if version.id in scope_ids)
        for versions in split_sync_batches(unsent_versions):
            report("Packing cards", table_index / len(SYNCED_TABLES))
            yield RowBatch.from_versions(table.name, versions)
            if table.name != "card":
                continue
            if deleted_card_ids := [card.id for card in versions if card.values["deleted"]]:
                answer_counts = count_card_answers(db, learner_id, deleted_card_ids)
                yield RowBatch(ANSWER_COUNT_BATCH_KIND, ANSWER_COUNT_COLUMNS, [*map(tuple, answer_counts)])


def _iter_event_batches(
    db: Database, learner_id: int, event_ranges: Sequence[IdRange], report: ProgressCallback
) -> Iterator[RowBatch]:
    total_count = sum(until - after for after, until in event_ranges)
    encoded_count = 0
    for after, until in event_ranges:
        for events in split_sync_batches(db.execute(_EVENT_RANGE_QUERY, after, until, learner_id)):
            report("Packing answers", encoded_count / total_count)
            encoded_count += len(events)
            yield RowBatch(EVENT_BATCH_KIND, SYNCED_EVENT_COLUMNS, events)
