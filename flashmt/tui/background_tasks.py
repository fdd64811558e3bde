"""Automatic background work: planning, the daily backup, and starting and monitoring model fits."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date

from textual.worker import Worker

from flashmt.errors import FlashmtError
from flashmt.tui.base import BaseApp
from flashmt.tui.interpreter_tuning import ImportFreezer
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.workers import WorkerQueue
lazy from flashmt.scheduler.exam_forecast import ExamForecast
lazy from flashmt.study.fit_runner import FitStatus

POLL_INTERVAL_SECONDS = 3.0


class BackgroundTasks:
    """Schedules the app's periodic tasks on its worker pool."""

    def __init__(self, app: BaseApp) -> None:
        self._app = app
        self._is_started = False
        self._poll_worker: Worker[None] | None = None
        self._fit_status: FitStatus | None = None
        self._import_freezer = ImportFreezer()
        self._reported_drop_keys: set[tuple[str, str, date]] = set()

    def handle_screen_ready(self) -> None:
        """Poll the plan and fit status, and start the timers on the first call.

        No task starts before the first screen is drawn, since it would compete for the GIL.
        """
        if not self._is_started:
            self._is_started = True
            self._app.set_interval(POLL_INTERVAL_SECONDS, self._run_periodic_tasks)
            self._app.set_timer(POLL_INTERVAL_SECONDS, self._run_maintenance)
            for warning in self._app.learner.iter_warnings():
                self._app.notify(warning, severity="warning", timeout=20)
        self._poll_status()

    def start_fit_if_due(self) -> None:
        """Start a background fit if one is due."""
        if self._is_started:
            self._submit_task(lambda: self._app.collection.fits.start_if_due())

    def handle_goal_change(self) -> None:
        """Rebuild the plan, and warn if the daily budget leaves a deck no time."""
        self._poll_status()  # Submitted first, so that this task builds the plan and updates the screen.
        goals = self._app.learner.goals
        if goals.budget:
            self._submit_task(lambda: goals.sharing().warning, self._show_warning)

    def _show_warning(self, warning: str) -> None:
        if warning:
            self._app.notify(warning, severity="warning", timeout=10)

    def run_exit_tasks(self) -> None:
        """Start a due fit after the app has closed. Errors are ignored, since the next launch retries."""
        with suppress(FlashmtError):
            self._app.collection.fits.start_if_due()

    def _run_maintenance(self) -> None:
        self._submit_task(self._app.collection.back_up_if_due, queue=WorkerQueue.IO)
        self.start_fit_if_due()
        self._check_exam_forecasts()

    def _check_exam_forecasts(self) -> None:
        schedule = self._app.learner.schedule
        self._submit_task(
            lambda: [] if schedule.stale else schedule.forecast_exams(), self._show_drop_notices
        )

    def _show_drop_notices(self, exams: list[ExamForecast]) -> None:
        """Notify of each dropped forecast, at most once a day for each learner and deck."""
        learner = self._app.learner
        notices = []
        for exam in exams:
            key = (learner.name, exam.deck, learner.today)
            if exam.drop and key not in self._reported_drop_keys:
                self._reported_drop_keys.add(key)
                notices.append(exam.drop.notice)
        if notices:
            self._app.add_notification("\n".join(notices), severity="warning", timeout=12)

    def _run_periodic_tasks(self) -> None:
        self._import_freezer.freeze_new_imports()
        if self._poll_worker and self._poll_worker.is_finished:
            self._poll_status()

    def _poll_status(self) -> None:
        """Detect a new study day, a change by another process, and the end of a fit."""
        schedule = self._app.learner.schedule
        collection = self._app.collection

        def refresh_plan_and_read_status() -> tuple[bool, FitStatus]:
            if was_stale := schedule.stale:
                schedule.plan()
            return was_stale, collection.fits.status()

        self._poll_worker = self._submit_task(
            refresh_plan_and_read_status, lambda result: self._handle_status(*result)
        )

    def _handle_status(self, was_replanned: bool, fit_status: FitStatus) -> None:
        self._fit_status = self._fit_status or fit_status
        has_fit_ended = fit_status.end_time != self._fit_status.end_time and not fit_status.is_running
        if has_fit_ended:
            self._fit_status = fit_status
            if fit_status.message:
                self._app.notify(
                    fit_status.message, severity="warning" if fit_status.has_failed else "information"
                )
        if (was_replanned or has_fit_ended) and isinstance(screen := self._app.screen, BaseScreen):
            screen.call_later(screen.handle_plan_update)
        if was_replanned:
            self._check_exam_forecasts()

    def _submit_task[Value](
        self,
        task: Callable[[], Value],
        on_success: Callable[[Value], None] | None = None,
        queue: WorkerQueue = WorkerQueue.COMPUTE,
    ) -> Worker[None]:
        async def run_task() -> None:
            try:
                result = await self._app.worker_pool.run_job(task, queue)
            except FlashmtError as error:
                self._app.warn_once(error)
            else:
                if on_success:
                    on_success(result)

        return self._app.run_worker(run_task, group="background_tasks")
