"""The owner of a learner's plan, day state and queue."""

import threading
from dataclasses import dataclass

from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.goal_groups import GoalGroups
from flashmt.scheduler.memory_cache import MemoryCache
from flashmt.scheduler.plan import load_plan
from flashmt.scheduler.queue import DayQueue
from flashmt.scheduler.queue_builder import QueuedCard
from flashmt.store.database import Database
from flashmt.store.scheduling import correct_future_review_days
lazy from flashmt.scheduler.exam_peaks import update_exam_peaks
lazy from flashmt.scheduler.planning import build_plan, load_planning_snapshot, save_plan
lazy from flashmt.store.language_assignment import refresh_detected_languages


@dataclass(slots=True)
class _DayCache:
    """One thread's values for one learner and day. `Database.memoize` discards it after any change."""

    state: DayState | None = None
    queue: DayQueue | None = None


class Scheduler:
    """Updates the posterior and the plan, and builds the queue.

    `start_day` and the `ensure_*` methods can write to the database. They write nothing once the day's
    posterior and plan are up to date.
    """

    def __init__(self, context: LearnerContext) -> None:
        self.context = context
        self.memory_cache = MemoryCache(context)
        self.is_planning_deferred = False
        """If true, `start_day` accepts a stale plan, and only `ensure_plan` builds a new one."""
        self._planning_lock = threading.Lock()
        # Cards that were requested beyond the plan. They are kept here because they outlive a queue.
        self._extra_cards_by_day: dict[int, list[QueuedCard]] = {}

    def start_day(self, today: int) -> DayState:
        """Update the posterior to `today`, and rebuild a stale plan unless planning is deferred."""
        day_state = self.ensure_day_state(today)
        if day_state.is_stale and not self.is_planning_deferred:
            return self.ensure_plan(today)
        return day_state

    def ensure_day_state(self, today: int) -> DayState:
        """Update the posterior to `today`, and return it with the stored plan, even if that is stale."""
        cache = self._get_day_cache(today)
        if cache.state is None:
            posterior = self.memory_cache.ensure_posterior(today)
            plan = load_plan(self.context)
            cache.state = DayState(
                self.context, GoalGroups.from_context(self.context, today), posterior, plan
            )
        return cache.state

    def ensure_plan(self, today: int) -> DayState:
        """Build and save a plan, unless the stored one is for `today` and the current goals."""
        with self._planning_lock:
            day_state = self.ensure_day_state(today)
            if not day_state.is_stale:
                return day_state
            correct_future_review_days(self.context.db, self.context.learner_id, today)
            refresh_detected_languages(self.context.db)
            snapshot = load_planning_snapshot(day_state)
            update = build_plan(snapshot, day_state.plan)
            update_exam_peaks(self.context, update.plan)
            save_plan(self.context, update)
            return self.ensure_day_state(today)

    def ensure_queue(self, today: int) -> DayQueue:
        """Return this thread's queue. If there is none, start the day and build it."""
        if (queue := self.get_cached_queue(today)) is not None:
            return queue
        day_state = self.start_day(today)
        cache = self._get_day_cache(today)  # after `start_day`, because saving a plan discards the cache
        queue = DayQueue(day_state, self._extra_cards_by_day.setdefault(today, []))
        if cache.state is day_state:  # otherwise the database has changed since `day_state` was read
            cache.queue = queue
        return queue

    def get_cached_queue(self, today: int) -> DayQueue | None:
        """Return this thread's queue, or None if it has not been built since the last change."""
        return self._get_day_cache(today).queue

    def _get_day_cache(self, today: int) -> _DayCache:
        return self.context.db.memoize(_create_day_cache, self.context.learner_id, today)


def _create_day_cache(db: Database, learner_id: int, today: int) -> _DayCache:
    """Return an empty cache. The parameters serve only as its key in `Database.memoize`."""
    return _DayCache()
