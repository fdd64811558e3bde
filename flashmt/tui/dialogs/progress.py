"""The dialog that runs a long job, displays its progress and can cancel it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import override

from textual.app import ComposeResult

from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.widgets.progress_line import ProgressLine
from flashmt.tui.workers import WorkerQueue

_REFRESH_INTERVAL_SECONDS = 0.1


class _JobCancelledError(Exception):
    """Raised from the progress callback to unwind a cancelled job."""


class ProgressDialog[Value](BaseDialog):
    """Runs `job` on a worker thread, and stays open until it has ended, so the next screen is up to date.

    Cancellation is cooperative: it takes effect when `job` next calls its progress callback.

    Args:
        heading: The dialog's title.
        job: Called with a progress callback.
        on_success: Called with the result of `job` after the dialog has closed.
        on_cancel: Called instead if `job` was cancelled. The default displays a notification.
        queue: The queue that runs `job`.
    """

    def __init__(
        self,
        heading: str,
        job: Callable[[ProgressCallback], Value],
        on_success: Callable[[Value], object],
        on_cancel: Callable[[], object] | None = None,
        queue: WorkerQueue = WorkerQueue.IO,
    ) -> None:
        super().__init__(heading, submit_label=None)
        self._job = job
        self._success_callback = on_success
        self._cancel_callback = on_cancel or partial(self.app.notify, "Stopped.")
        self._worker_pool = self.app.worker_pool
        self._worker_queue = queue
        self._progress_line = ProgressLine()
        self._progress = ("", 0.0)
        self._cancel_event = threading.Event()

    @override
    def compose_body(self) -> ComposeResult:
        yield self._progress_line

    def on_mount(self) -> None:
        """Start the job and the refresh timer."""
        self.set_interval(_REFRESH_INTERVAL_SECONDS, self._update_progress_line)
        self.run_worker(self._run_job)  # type: ignore[arg-type]

    def _update_progress_line(self) -> None:
        step, fraction = self._progress
        title = "Stopping…" if self._cancel_event.is_set() else step
        self._progress_line.show_progress(title, f"{fraction:.0%}", fraction)

    def _record_progress(self, step: str, fraction: float) -> None:
        """Store the progress, or raise if the job or the app was stopped. Runs on the worker thread."""
        self._worker_pool.check_shutdown(step, fraction)
        if self._cancel_event.is_set():
            raise _JobCancelledError
        self._progress = (step, fraction)

    async def _run_job(self) -> None:
        try:
            result = await self._worker_pool.run_job(
                partial(self._job, self._record_progress), self._worker_queue
            )
        except _JobCancelledError:
            self._close_and_call(self._cancel_callback)
        except FlashmtError as error:
            self._close_and_call(partial(self.app.show_error, error))
        else:
            self._close_and_call(partial(self._success_callback, result))

    def _close_and_call(self, callback: Callable[[], object]) -> None:
        while self in self.app.screen_stack:
            self.app.pop_screen()
        self.app.call_later(callback)

    @override
    def action_submit_form(self) -> None:
        """Ignore Enter."""

    @override
    def action_close_dialog(self) -> None:
        self.cancel_job()

    @override
    def cancel_job(self) -> bool:
        was_running = not self._cancel_event.is_set()
        self._cancel_event.set()
        return was_running
