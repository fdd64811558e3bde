"""Connect to a saved class remote, and sync with it as its teacher or as a member."""

from collections.abc import Iterator
from contextlib import contextmanager

from flashmt.classroom.hub import Hub, connect_hub
from flashmt.classroom.member_sync import iter_member_sync_stages
from flashmt.classroom.publishing import derive_publisher_id, get_last_publication, publish_decks
from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.database import Database
from flashmt.store.models import Link
from flashmt.sync.media import download_media, resolve_media_name_collisions
from flashmt.sync.media_scan import scan_media_directory
from flashmt.sync.notices import summarize_merge
from flashmt.sync.postgres import AuthenticationError, PostgresEndpoint
from flashmt.sync.remotes import TEACHER_ROLE, get_remote_secrets
from flashmt.sync.results import StageResult, SyncResult, TransferCounts
from flashmt.sync.session import run_sync_stages

HUB_ID_KEY = "hub"
"""The key of the hub's id in a class remote's sync state, `Link.adopted`."""


def get_remote_endpoint(db: Database, remote: Link) -> PostgresEndpoint:
    """Return the address of `remote` with its stored secrets."""
    return PostgresEndpoint(remote.address, get_remote_secrets(db, remote.address))


@contextmanager
def connect_class_remote(db: Database, remote: Link) -> Iterator[Hub]:
    """Connect to the hub of `remote`. Raise `FlashmtError` if the database now holds a different hub."""
    with connect_hub(get_remote_endpoint(db, remote)) as hub:
        if hub.id != remote.adopted[HUB_ID_KEY]:
            raise FlashmtError(f"The database of “{remote.name}” now holds another class, “{hub.name}”.")
        yield hub


def sync_class_remote(scheduler: Scheduler, remote: Link, report: ProgressCallback) -> SyncResult:
    """Sync with the class hub `remote`. A failure is returned as `SyncResult.error`."""
    if remote.role == TEACHER_ROLE:
        stages = _iter_teacher_stages(scheduler.context, remote, report)
    else:
        stages = _iter_member_stages(scheduler, remote, report)
    return run_sync_stages(scheduler.context.db, remote.label, stages)


def iter_publish_stages(
    context: LearnerContext, hub: Hub, report: ProgressCallback, *, overwrite: bool = False
) -> Iterator[StageResult]:
    """Scan the teacher's media and publish the decks. See `publish_decks` for `overwrite`."""
    yield from _iter_media_stages(context.db, hub, report)
    yield StageResult(sent=publish_decks(context, hub, report, overwrite=overwrite))


def _iter_media_stages(db: Database, hub: Hub, report: ProgressCallback) -> Iterator[StageResult]:
    """Scan the teacher's media, and repair the missing and damaged files from `hub`."""
    yield StageResult(notices=scan_media_directory(db, report, hub.object_store).notices)
    yield summarize_merge(db, resolve_media_name_collisions(db))
    yield StageResult(received=TransferCounts(media=download_media(db, hub.object_store, report)))


def _iter_member_stages(
    scheduler: Scheduler, remote: Link, report: ProgressCallback
) -> Iterator[StageResult]:
    try:
        with connect_class_remote(scheduler.context.db, remote) as hub:
            yield from iter_member_sync_stages(scheduler, remote, hub, report)
    except AuthenticationError as error:
        raise AuthenticationError(
            f"{error} Your cards and progress stay here. If you were removed from the class, "
            "`flashmt class leave` stops the syncing; if not, ask for a new invitation."
        ) from None


def _iter_teacher_stages(
    context: LearnerContext, remote: Link, report: ProgressCallback
) -> Iterator[StageResult]:
    """Publish corrections, but only from the collection that published last: another may be stale."""
    db = context.db
    with connect_class_remote(db, remote) as hub:
        publication = get_last_publication(hub)
        if publication.publisher_id == derive_publisher_id(db):
            yield from _iter_media_stages(db, hub, report)
            _, last_change_id = db.get_high_water_marks()
            if publication.change_id != last_change_id:
                yield from iter_publish_stages(context, hub, report)
        elif decks := hub.list_decks():
            notice = (
                "Corrections are sent from the computer that published last. To send them from this one, "
                f"publish “{decks[0].name}” again here."
            )
            yield StageResult(notices=[notice])
