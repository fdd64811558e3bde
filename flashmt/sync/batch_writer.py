"""Write received batches to the database, merging each row with its local version."""

import sqlite3
from collections.abc import Iterable, Sequence
from functools import cache

from flashmt.bulk import insert_columns
from flashmt.errors import FlashmtError
from flashmt.store.database import Database
from flashmt.store.events import get_last_event_id
from flashmt.store.own_decks import add_own_decks
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.changeset import ANSWER_COUNT_BATCH_KIND, EVENT_BATCH_KIND, SYNCED_EVENT_COLUMNS, RowBatch
from flashmt.sync.conflicts import undelete_class_reverse_cards
from flashmt.sync.media import rename_conflicting_media_file
from flashmt.sync.merge import CONFLICT_TAG, MergedRow, merge_row_versions
from flashmt.sync.results import CardAnswerCounts, MergeResult
from flashmt.sync.row_versions import RowVersion, get_row_versions, insert_row_versions, update_row_versions


def write_batches(db: Database, learner_id: int, batches: Iterable[RowBatch]) -> MergeResult:
    """Merge `batches` into the collection, within the caller's transaction.

    Raises:
        sqlite3.IntegrityError: A row refers to a missing row.
        FlashmtError: A row violates any other constraint.
    """
    writer = _BatchWriter(db, learner_id)
    for batch in batches:
        writer.write_batch(batch)
    return writer.result


def try_write_batches(db: Database, learner_id: int, batches: Iterable[RowBatch]) -> MergeResult | None:
    """Call `write_batches` in a savepoint. Roll back and return None if a row refers to a missing row."""
    db.execute("SAVEPOINT changeset")
    try:
        result = write_batches(db, learner_id, batches)
    except sqlite3.IntegrityError:
        db.execute("ROLLBACK TO changeset")
        result = None
    db.execute("RELEASE changeset")
    return result


class _BatchWriter:
    """Writes batches and accumulates their `result`."""

    def __init__(self, db: Database, learner_id: int) -> None:
        self._db = db
        self._learner_id = learner_id
        # A received row keeps its remote change time. Rows with the same time share one change id.
        self._get_change_id_for_time = cache(db.insert_change)
        self.result = MergeResult()

    def write_batch(self, batch: RowBatch) -> None:
        if not batch.rows:
            return
        try:
            if batch.kind == EVENT_BATCH_KIND:
                self._insert_events(batch.rows)
            elif batch.kind == ANSWER_COUNT_BATCH_KIND:
                self.result.remote_answer_counts += map(CardAnswerCounts._make, batch.rows)
            else:
                self._merge_rows(batch.kind, batch.to_versions())
        except sqlite3.IntegrityError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
                raise FlashmtError(f"A received {batch.kind} row is not valid ({error}).") from error
            raise

    def _insert_events(self, rows: Sequence[Sequence[object]]) -> None:
        last_event_id = get_last_event_id(self._db)
        columns = dict(zip(SYNCED_EVENT_COLUMNS, zip(*rows, strict=True), strict=True))
        insert_columns(
            self._db.connection, "event", columns | {"learner_id": self._learner_id}, on_conflict="DO NOTHING"
        )
        self.result.event_count += get_last_event_id(self._db) - last_event_id

    def _merge_rows(self, table_name: str, remote_versions: list[RowVersion]) -> None:
        db = self._db
        table = SYNCED_TABLES[table_name]
        local_by_id = get_row_versions(db, table, self._learner_id, [remote.id for remote in remote_versions])
        local_change_id = db.ensure_change_id()
        inserts = []
        updates = []
        for remote in remote_versions:
            local = local_by_id.get(remote.id)
            if local is None:
                inserts.append((remote, self._get_change_id_for_time(remote.time)))
            elif not local.is_equivalent_to(remote):
                merged = merge_row_versions(table, local, remote)
                self._record_merge_effects(table_name, local, remote, merged)
                if merged.version.is_equivalent_to(remote):
                    updates.append((remote, self._get_change_id_for_time(remote.time)))
                elif not merged.version.is_equivalent_to(local):
                    updates.append((merged.version, local_change_id))
        if inserts:
            insert_row_versions(db, table, self._learner_id, inserts)
            if table_name == "deck":
                add_own_decks(db, self._learner_id, (deck.id for deck, _ in inserts))
        update_row_versions(db, table, self._learner_id, updates)
        if table_name != "medium":
            self.result.row_count += len(inserts) + len(updates)

    def _record_merge_effects(
        self, table_name: str, local: RowVersion, remote: RowVersion, merged: MergedRow
    ) -> None:
        result = self.result
        values = merged.version.values
        if table_name == "card":
            if local.values["deleted"] != values["deleted"]:
                result.was_deleted_by_card_id[local.id] = local.values["deleted"]
            if "deleted" in merged.conflict_columns:
                result.undeleted_card_ids.add(local.id)
        elif table_name == "note":
            if values["fields"] not in (local.values["fields"], remote.values["fields"]):
                result.stale_note_ids.add(local.id)
            is_newly_tagged = (
                CONFLICT_TAG in values["tags"].split() and CONFLICT_TAG not in local.values["tags"].split()
            )
            if is_newly_tagged or "fields" in merged.conflict_columns:
                result.conflict_note_ids.add(local.id)
            if "deleted" in merged.conflict_columns:
                result.undeleted_note_ids.add(local.id)
            elif local.values["deleted"] and not values["deleted"]:
                undelete_class_reverse_cards(self._db, local.id)
        elif table_name == "medium" and merged.conflict_columns:
            rename_result = rename_conflicting_media_file(self._db, local.values["name"])
            result.stale_note_ids |= rename_result.stale_note_ids
            result.new_name_by_old_name |= rename_result.new_name_by_old_name
        elif table_name in ("learner", "subscription", "deck") and merged.conflict_columns - {"deleted"}:
            result.conflict_deck_ids.add(local.id)
