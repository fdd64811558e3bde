"""Configure a learner's personal target, and run the stages of a sync with it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import replace
from pathlib import Path

from flashmt.config import DATABASE_FILENAME, resolve_learner_name
from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.database import Database
from flashmt.store.models import Link
from flashmt.store.restore_deletions import preserve_restored_rows
from flashmt.sync.media import (
    download_media,
    reject_truncated_media,
    resolve_media_name_collisions,
    upload_media,
)
from flashmt.sync.media_scan import scan_media_directory
from flashmt.sync.notices import (
    format_other_learners_notice,
    format_unowned_decks_notice,
    format_unreadable_changesets_notice,
    summarize_merge,
)
from flashmt.sync.object_store import CHANGESET_NAMESPACE, DirectoryStore, PersonalStore
from flashmt.sync.pull import pull_changesets
from flashmt.sync.push import push_changeset
from flashmt.sync.remotes import PERSONAL_ROLE, get_remote_secrets, list_remotes, remove_remote, save_remote
from flashmt.sync.results import StageResult, SyncResult, TransferCounts
from flashmt.sync.scope import build_upload_scope, list_unowned_deck_names, update_own_decks
from flashmt.sync.session import run_sync_stages
lazy from flashmt.sync.postgres import PostgresEndpoint
lazy from flashmt.sync.postgres_store import open_personal_postgres_store

# A mistyped URL must not become a directory with a password in its name.
_URL_LIKE_PATTERN = re.compile(r"(?![/~.])(\W*(postgres(ql)?:|[a-z+]{2,}:/)|.*(password=|:[^/\\]+@))", re.I)


def sync_personal_remote(scheduler: Scheduler, remote: Link, report: ProgressCallback) -> SyncResult:
    """Sync with the personal target `remote`. A failure is returned as `SyncResult.error`."""
    stages = _iter_sync_stages(scheduler, remote, report)
    return run_sync_stages(scheduler.context.db, remote.label, stages)


def _iter_sync_stages(scheduler: Scheduler, remote: Link, report: ProgressCallback) -> Iterator[StageResult]:
    db = scheduler.context.db
    with open_personal_store(db, remote) as store:
        remote_names = store.list_names(CHANGESET_NAMESPACE)
        if not remote_names:
            other_learner_names = [name for name in store.list_learner_names() if name != remote.name]
            if other_learner_names:
                yield StageResult(notices=[format_other_learners_notice(other_learner_names)])

        yield StageResult(notices=scan_media_directory(db, report, store).notices)
        with preserve_restored_rows(db, scheduler.context.learner_id):
            merge_result, unreadable_names = pull_changesets(scheduler, store, remote_names, report)
        yield summarize_merge(db, merge_result)
        if unreadable_names:
            yield StageResult(notices=[format_unreadable_changesets_notice(len(unreadable_names))])
        yield summarize_merge(db, resolve_media_name_collisions(db))
        yield StageResult(notices=reject_truncated_media(db, store))

        learner_id = scheduler.context.learner_id
        update_own_decks(db, learner_id)
        if not remote_names and (deck_names := list_unowned_deck_names(db)):
            yield StageResult(notices=[format_unowned_decks_notice(deck_names)])
        scope = build_upload_scope(db, learner_id)
        uploaded_count = upload_media(db, store, report, scope.media_names)
        sent = push_changeset(db, learner_id, scope, store, remote_names - unreadable_names, report)
        yield StageResult(sent=replace(sent, media=uploaded_count))
        yield StageResult(received=TransferCounts(media=download_media(db, store, report)))


@contextmanager
def open_personal_store(db: Database, remote: Link) -> Iterator[PersonalStore]:
    """Open the personal target `remote`."""
    path = Path(remote.address)
    if path.is_absolute():
        # Recreating the directory could put it on the local disk, at the mount point of an absent drive.
        if not path.is_dir():
            raise FlashmtError(
                f"The directory {remote.address} does not exist. Connect its drive, or give it as the target "
                "again to create it."
            )
        yield DirectoryStore(path, remote.name)
        return
    endpoint = PostgresEndpoint(remote.address, get_remote_secrets(db, remote.address))
    with endpoint.open_connection() as connection:
        yield open_personal_postgres_store(connection, remote.name)


def set_personal_remote(context: LearnerContext, target: str, learner_name: str | None) -> None:
    """Check that `target` is usable, and save it in place of the learner's previous personal target.

    Args:
        context: The learner.
        target: A directory, which is created if missing, or a PostgreSQL URL.
        learner_name: The learner's name on the target. None keeps the name already saved for this target, or
            else uses the local name.
    """
    db = context.db
    secrets = {}
    if _URL_LIKE_PATTERN.match(target):
        endpoint = _validate_postgres_target(db, target)
        address = endpoint.address
        label = endpoint.label
        secrets = endpoint.secrets
    else:
        address = label = str(_create_target_directory(target, context.data_directory))
    old_remotes = [remote for remote in list_remotes(db, context.learner_id) if remote.role == PERSONAL_ROLE]
    if learner_name is None:
        saved_names = (remote.name for remote in old_remotes if remote.address == address)
        learner_name = next(saved_names, context.learner_row.name)
    name = resolve_learner_name(context.data_directory, learner_name).casefold()
    with db.transaction():
        remote = Link(
            learner_id=context.learner_id, address=address, role=PERSONAL_ROLE, name=name, label=label
        )
        save_remote(db, remote, secrets)
        for old_remote in old_remotes:
            if old_remote.address != address:
                remove_remote(db, old_remote)


def _validate_postgres_target(db: Database, url: str) -> PostgresEndpoint:
    if "postgres" not in url.lower():
        # The message omits `url`, which may contain a password.
        raise FlashmtError(
            "The target must be a directory or a postgresql:// URL, not another kind of address."
        )
    endpoint = PostgresEndpoint.from_url(url)
    secrets = endpoint.secrets or get_remote_secrets(db, endpoint.address)
    with PostgresEndpoint(endpoint.address, secrets).open_connection() as connection:
        open_personal_postgres_store(connection, "")
    return endpoint


def _create_target_directory(target: str, data_directory: Path) -> Path:
    if not target.strip():
        raise FlashmtError("The target is empty. Give a directory or a postgresql:// URL to sync with.")
    try:
        directory = Path(target).expanduser().resolve()
    except RuntimeError as error:  # an unknown ~user, or a symlink loop
        raise FlashmtError(f"Cannot find the directory {target}: {error}") from error
    if directory.is_relative_to(data_directory.resolve()) or (directory / DATABASE_FILENAME).exists():
        raise FlashmtError(
            f"{directory} is a flashmt data directory, or is inside one. "
            "Give a directory that both computers can access."
        )
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise FlashmtError(
            f"{directory} is a file. The target must be a directory or a postgresql:// URL."
        ) from None
    except OSError as error:
        raise FlashmtError(f"Cannot create the directory {directory}: {error.strerror}.") from error
    return directory
