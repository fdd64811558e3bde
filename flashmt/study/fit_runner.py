"""Execution of a collection's fits, in this process or a worker, with a file lock and a stored status."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from flashmt.errors import FlashmtError
from flashmt.inference.backtest import MIN_REFIT_ANSWERS, is_refit_due
from flashmt.memory.model import MEMORY_MODEL_VERSION
from flashmt.progress import ProgressCallback, ignore_progress, scale_progress
from flashmt.scheduler.fit_integrity import is_population_damaged
from flashmt.store.database import Database
from flashmt.store.events import get_last_event_id
from flashmt.store.fits import COLLECTION_POPULATION_ID, delete_population, get_stored_population
from flashmt.study.fitting import CollectionFit, fit_collection
from flashmt.study.learner import Learner

_LOCK_FILENAME = "fit.lock"
_LOCK_TIMEOUT_SECONDS = 1.0
"""`FitRunner.status` holds the lock briefly, which must not be mistaken for a running fit."""
_STATUS_METADATA_KEY = "fit"
_MODEL_RETAINED_MESSAGE = "The last good model stays in use."


class FitStatus(NamedTuple):
    """Whether a fit is running, and the outcome of the last one."""

    is_running: bool
    end_time: int | None
    """When the last fit ended, in epoch milliseconds."""
    has_failed: bool
    message: str
    """A one-line description of the outcome. Empty if there was nothing to fit."""


class FitRunner:
    """Runs one fit of a collection at a time. Available as `Collection.fits`.

    The stored status has the keys `started` (None once the fit ends) and `ended`, in epoch milliseconds;
    `tried` and `fitted`, the last event id at the last attempt and the last success; `version`, the memory
    model version of that success; `failed`; and `message`.
    """

    def __init__(
        self, db: Database, data_directory: Path, list_learners: Callable[[], list[Learner]]
    ) -> None:
        """`list_learners` returns the learners whose caches and plans are rebuilt after a fit."""
        self._db = db
        self._data_directory = data_directory
        self._lock_path = data_directory / _LOCK_FILENAME
        self._list_learners = list_learners
        self._worker_monitor_thread: Thread | None = None

    def status(self) -> FitStatus:
        """Return the current status. The call is cheap enough to poll."""
        is_running = self._is_running()
        stored = self._load_status()
        # A fit may start or end between those two reads, so repeat both before reporting an interruption.
        if (
            stored.get("started")
            and not is_running
            and not self._is_running()
            and stored == self._load_status()
        ):
            message = f"The last fit was stopped before its end. {_MODEL_RETAINED_MESSAGE}"
            return FitStatus(is_running=False, end_time=stored["started"], has_failed=True, message=message)
        return FitStatus(
            is_running, stored.get("ended"), stored.get("failed", False), stored.get("message", "")
        )

    def is_damaged(self) -> bool:
        """Return whether the result of the last successful fit is invalid or missing."""
        if get_stored_population(self._db, COLLECTION_POPULATION_ID) is None:
            return bool(self._load_status().get("fitted"))
        return is_population_damaged(self._db, COLLECTION_POPULATION_ID)

    def is_due(self) -> bool:
        """Return whether the stored fit is damaged, or enough events were logged since the last fit.

        After a failed attempt, the next one waits for more events.
        """
        stored = self._load_status()
        last_event_id = get_last_event_id(self._db)
        if stored.get("version") != MEMORY_MODEL_VERSION:
            # A fit of another model version is replaced at once, and its attempts do not postpone a fit.
            return bool(stored.get("fitted")) or last_event_id >= MIN_REFIT_ANSWERS or self.is_damaged()
        fitted_event_id: int = stored.get("fitted", 0)
        attempted_event_id: int = stored.get("tried", 0)
        has_new_events = last_event_id - attempted_event_id >= MIN_REFIT_ANSWERS
        if self.is_damaged():
            return has_new_events or not stored.get("failed")
        return has_new_events and is_refit_due(fitted_event_id, last_event_id)

    def start_if_due(self) -> bool:
        """Start a fit in a detached process if one is due. Return, without waiting, whether it started."""
        if not self.is_due() or self._is_running():
            return False
        now_ms = self._db.get_time_ms()
        try:
            worker = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "flashmt.study.fit_worker",
                    str(self._data_directory),
                    str(now_ms),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )
        except OSError as error:
            message = f"The fit could not start: {error.strerror}. {_MODEL_RETAINED_MESSAGE}"
            self._update_status(ended=now_ms, failed=True, message=message)
            return False
        self._worker_monitor_thread = Thread(target=worker.wait, daemon=True)
        self._worker_monitor_thread.start()
        return True

    def run_fit(
        self, report: ProgressCallback = ignore_progress, nuts_seed: int | None = None
    ) -> CollectionFit:
        """Fit in this process, by NUTS if `nuts_seed` is given, and rebuild every learner's caches.

        Raises:
            FlashmtError: Another fit holds the lock, or the fit failed.
        """
        try:
            # The operating system releases the lock of a dead process, so a killed fit blocks nothing.
            with FileLock(self._lock_path, timeout=_LOCK_TIMEOUT_SECONDS), self._record_failures():
                return self._run_locked_fit(report, nuts_seed)
        except Timeout:
            raise FlashmtError(
                "Another fit of this collection is running. Its result will be used."
            ) from None

    def _run_locked_fit(self, report: ProgressCallback, nuts_seed: int | None) -> CollectionFit:
        last_event_id = get_last_event_id(self._db)
        if self._load_status().get("version") != MEMORY_MODEL_VERSION:
            self._update_status(fitted=0, version=MEMORY_MODEL_VERSION)
        self._update_status(started=self._db.get_time_ms(), tried=last_event_id)
        fit = fit_collection(self._db, scale_progress(report, 0, 0.9), nuts_seed)
        if not fit.answer_count and self.is_damaged():
            delete_population(self._db, COLLECTION_POPULATION_ID)
        if answer_count := fit.answer_count or fit.first_answer_count:
            self._rebuild_learner_caches(scale_progress(report, 0.9, 1))
        self._update_status(fitted=last_event_id if fit.answer_count else 0)
        self._record_completion(
            f"The model has learnt from {answer_count:,} answers." if answer_count else ""
        )
        return fit

    def _rebuild_learner_caches(self, report: ProgressCallback) -> None:
        learners = self._list_learners()
        for index, learner in enumerate(learners):
            report("Updating the schedules", index / len(learners))
            learner.scheduler.memory_cache.rebuild_from_log()
            learner.schedule.plan()

    @contextmanager
    def _record_failures(self) -> Iterator[None]:
        """Store an exception in the status and re-raise it, as `FlashmtError` unless it is a bug."""
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, FlashmtError) else f"The fit failed ({error!r})."
            message = f"{cause} {_MODEL_RETAINED_MESSAGE}"
            with suppress(FlashmtError):  # The cause may be a full disk.
                self._record_completion(message, has_failed=True)
            if isinstance(error, FlashmtError | MemoryError):
                raise FlashmtError(message) from error
            raise

    def _is_running(self) -> bool:
        if self._worker_monitor_thread and self._worker_monitor_thread.is_alive():
            return True
        try:
            with FileLock(self._lock_path, blocking=False):
                return False
        except Timeout:
            return True

    def _load_status(self) -> dict[str, Any]:
        stored = self._db.get_metadata(_STATUS_METADATA_KEY)
        return stored if isinstance(stored, dict) else {}

    def _update_status(self, **values: object) -> None:
        self._db.set_metadata(_STATUS_METADATA_KEY, self._load_status() | values)

    def _record_completion(self, message: str, *, has_failed: bool = False) -> None:
        self._update_status(started=None, ended=self._db.get_time_ms(), failed=has_failed, message=message)
