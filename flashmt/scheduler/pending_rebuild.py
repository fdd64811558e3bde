"""The rebuild of a learner's memory cache, which an import or a sync defers until after its commit."""

from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.activity import ACTIVITY_CACHE_KEY
from flashmt.store.cache import clear_cache_entries, get_cache_entry, set_cache_entry
from flashmt.store.database import Database
from flashmt.store.import_events import list_learner_ids_with_events

# `MemoryCache.rebuild_from_log` deletes this entry together with the other cache entries.
_PENDING_REBUILD_CACHE_KEY = "pending rebuild"


def mark_memory_caches_stale(db: Database, *, after_event_id: int) -> None:
    """Record, in the open transaction, that progress does not reflect the events after `after_event_id`.

    The learners' stored posteriors are deleted, so their next use replays the log even after a crash.
    """
    for learner_id in list_learner_ids_with_events(db, after_event_id=after_event_id):
        clear_cache_entries(db, learner_id, except_name=ACTIVITY_CACHE_KEY)
        set_cache_entry(db, learner_id, _PENDING_REBUILD_CACHE_KEY, b"")
    db.invalidate_cache()


def run_pending_rebuild(scheduler: Scheduler) -> None:
    """Rebuild the memory cache if it is marked stale. Otherwise this costs one indexed read."""
    context = scheduler.context
    if get_cache_entry(context.db, context.learner_id, _PENDING_REBUILD_CACHE_KEY) is not None:
        scheduler.memory_cache.rebuild_from_log()
