"""Run the stages of a sync under the collection's sync lock, and collect their results."""

from collections.abc import Iterator
from copy import replace

from filelock import FileLock, Timeout

from flashmt.bulk import disable_garbage_collection
from flashmt.errors import FlashmtError
from flashmt.store.database import Database
from flashmt.store.errors import DATABASE_LOCK_TIMEOUT_SECONDS
from flashmt.sync.results import StageResult, SyncResult
from flashmt.text import escape_control_characters

_LOCK_FILE_NAME = "sync.lock"


def run_sync_stages(db: Database, label: str, stages: Iterator[StageResult]) -> SyncResult:
    """Exhaust the generator `stages` while no other sync of the collection runs.

    A `FlashmtError` or `OSError` is returned as `SyncResult.error`, with the counts and notices of the stages
    before it. Those stages are committed, so a later sync would not report their conflicts again.
    """
    completed_stages = []
    error_message = None
    try:
        with (
            FileLock(db.path.with_name(_LOCK_FILE_NAME), timeout=DATABASE_LOCK_TIMEOUT_SECONDS),
            disable_garbage_collection(),
        ):
            for stage in stages:
                completed_stages.append(stage)
    except Timeout:
        error_message = "Another sync of this collection is still running."
    except FlashmtError as error:
        error_message = str(error)
    except OSError as error:
        error_message = f"Cannot use {error.filename or db.path.parent}: {error.strerror}."
    result = SyncResult.from_stages(label, completed_stages)
    # Notices and errors quote text from other devices.
    return replace(
        result,
        notices=[escape_control_characters(notice) for notice in result.notices],
        error=error_message and escape_control_characters(error_message),
    )
