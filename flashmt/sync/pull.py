"""Download a personal target's new changesets and merge them."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from flashmt.progress import ProgressCallback
from flashmt.scheduler.pending_rebuild import run_pending_rebuild
from flashmt.scheduler.scheduler import Scheduler
from flashmt.sync.apply import apply_changesets
from flashmt.sync.changeset import RowBatch, decode_changeset, has_valid_checksum
from flashmt.sync.id_collisions import separate_colliding_notes
from flashmt.sync.note_forks import fork_colliding_notes
from flashmt.sync.object_store import CHANGESET_NAMESPACE, ObjectStore
from flashmt.sync.receipts import get_synced_changeset_names
from flashmt.sync.results import MergeResult


class PullResult(NamedTuple):
    """The result of `pull_changesets`."""

    merge_result: MergeResult
    unreadable_names: set[str]
    """Changesets that were corrupt or had disappeared. The store no longer lists them."""


def pull_changesets(
    scheduler: Scheduler, store: ObjectStore, remote_names: Set[str], report: ProgressCallback
) -> PullResult:
    """Download and merge, oldest first, the changesets of `remote_names` that have no receipt."""
    context = scheduler.context
    new_names = sorted(remote_names - get_synced_changeset_names(context.db, context.learner_id))
    data_by_name = {}
    batches_by_name = {}
    unreadable_names = set()
    for index, name in enumerate(new_names):
        report("Fetching", index / len(new_names))
        data = store.get_object(CHANGESET_NAMESPACE, name)
        if data is not None and has_valid_checksum(name, data):
            data_by_name[name] = data
            batches_by_name[name] = _decode_with_progress(data, report, index, len(new_names))
            continue
        unreadable_names.add(name)
        if data is not None:
            store.discard_object(CHANGESET_NAMESPACE, name)
    synced_names = remote_names - set(new_names)
    separate_colliding_notes(context.db, data_by_name.values(), _iter_valid_changesets(store, synced_names))
    fork_colliding_notes(context.db, data_by_name.values())
    run_pending_rebuild(scheduler)
    return PullResult(apply_changesets(scheduler, batches_by_name, report), unreadable_names)


def _iter_valid_changesets(store: ObjectStore, names: Set[str]) -> Iterator[bytes]:
    for name in names:
        data = store.get_object(CHANGESET_NAMESPACE, name)
        if data is not None and has_valid_checksum(name, data):
            yield data


def _decode_with_progress(
    data: bytes, report: ProgressCallback, changeset_index: int, changeset_count: int
) -> Iterator[RowBatch]:
    for batch, fraction in decode_changeset(data):
        report("Merging", (changeset_index + fraction) / changeset_count)
        yield batch
