"""The error boundary, and the base classes of the app and of its screens and dialogs."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, Protocol, override

from textual.app import App
from textual.events import Event
from textual.message_pump import MessagePump
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.worker import Worker

from flashmt.errors import FlashmtError
from flashmt.study.collection import Collection
from flashmt.study.learner import Learner
from flashmt.tui.bidi_text import BidiRenderer
from flashmt.tui.media_player import MediaPlayer
from flashmt.tui.settings import Settings
from flashmt.tui.workers import WorkerPool, WorkerQueue


class ErrorBoundary(MessagePump):
    """A mixin that displays a `FlashmtError`, where Textual would terminate the app.

    Events, actions and `call_later` callbacks are covered automatically. Message handlers require the
    `show_user_errors` decorator, and timers and workers require `catch_user_errors`.
    """

    app: BaseApp

    @override
    async def on_event(self, event: Event) -> None:
        with self.catch_user_errors():
            await super().on_event(event)

    @contextmanager
    def catch_user_errors(self) -> Iterator[None]:
        """Pass a `FlashmtError` raised in the block to `show_error`."""
        try:
            yield
        except FlashmtError as error:
            self.show_error(error)

    def show_error(self, error: FlashmtError) -> None:
        """Display `error` as a notification."""
        self.app.notify(str(error), severity="error", timeout=10)


def show_user_errors[Node: ErrorBoundary, **Parameters](
    handler: Callable[Concatenate[Node, Parameters], None],
) -> Callable[Concatenate[Node, Parameters], None]:
    """Decorate a synchronous `on_*` handler so that a `FlashmtError` is passed to `show_error`.

    Every handler that calls the flashmt API needs this. Textual has no public hook around message
    dispatch, and an exception in an event handler would skip the handlers of the base classes.
    """

    @wraps(handler)
    def call_handler(node: Node, /, *arguments: Parameters.args, **options: Parameters.kwargs) -> None:
        with node.catch_user_errors():
            handler(node, *arguments, **options)

    return call_handler


class BackgroundTaskTriggers(Protocol):
    """The methods of `BackgroundTasks` that screens and dialogs call."""

    def handle_screen_ready(self) -> None: ...

    def handle_goal_change(self) -> None: ...

    def start_fit_if_due(self) -> None: ...


class BaseApp(ErrorBoundary, App[None]):
    """The state and services that screens and widgets access as `self.app`.

    `FlashmtApp` implements navigation, so this module imports no screen.
    """

    background_tasks: BackgroundTaskTriggers

    def __init__(self, collection: Collection, learner: Learner) -> None:
        # With `ansi_color`, NO_COLOR disables colour entirely. Without it, Textual renders greyscale.
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)
        self.collection = collection
        self.learner = learner
        self.settings = Settings.from_directory(collection.folder)
        self.bidi = BidiRenderer(self.settings.right_to_left)
        self.media_player = MediaPlayer(collection.media_directory)
        self.worker_pool = WorkerPool(collection)
        self.current_deck: str | None = None
        """The most recently viewed deck: the deck list's initial selection and the default for new notes."""
        self._reported_errors: set[str] = set()

    def open_route(self, route_name: str, *arguments: object) -> None:
        """Open the screen or dialog of `ROUTES[route_name]`, passing `arguments` to its constructor."""
        raise NotImplementedError

    def action_go_back(self) -> None:
        """Close the top screen, or open the deck list if it is the root screen."""
        raise NotImplementedError

    def switch_learner(self, name: str) -> None:
        """Make `name` the active and default learner, creating it if needed, and open the deck list."""
        raise NotImplementedError

    def push_screen_later(self, screen: Screen[Any]) -> None:
        """Push `screen` after the calling dialog has closed."""
        self.call_later(self.push_screen, screen)

    def update_settings(self, **changes: Any) -> None:
        """Save and apply `changes`, which are keyed by `Settings` field name."""
        self.settings = self.settings.save_changes(self.collection.folder, **changes)
        self.bidi = BidiRenderer(self.settings.right_to_left)
        self.theme = changes.get("theme", self.theme)

    @override
    async def run_action(self, *arguments: Any, **options: Any) -> bool:
        """Run the action of any key or button inside the error boundary."""
        with self.catch_user_errors():
            return await super().run_action(*arguments, **options)
        return True

    @override
    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Replace the current notification. `markup` is ignored, since `message` may quote user text."""
        self.clear_notifications()
        self.add_notification(message, title=title, severity=severity, timeout=timeout)

    def add_notification(
        self, message: str, *, title: str = "", severity: SeverityLevel, timeout: float | None
    ) -> None:
        """Display `message` as plain text for `timeout` seconds, beside any current notification."""
        plain_text = self.bidi.render_label(message).plain
        super().notify(plain_text, title=title, severity=severity, timeout=timeout, markup=False)

    def warn_once(self, error: FlashmtError) -> None:
        """Display `error` only on its first occurrence. For automatic operations that can fail repeatedly."""
        if (message := str(error)) not in self._reported_errors:
            self._reported_errors.add(message)
            self.notify(message, severity="warning", timeout=8)

    @override
    def show_error(self, error: FlashmtError) -> None:
        if isinstance(self.screen, AppView):
            self.screen.show_error(error)
        else:
            super().show_error(error)


class AppView(ErrorBoundary, Screen[None]):
    """The common base class of screens and dialogs."""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012

    @property
    def collection(self) -> Collection:
        """The open collection."""
        return self.app.collection

    @property
    def learner(self) -> Learner:
        """The active learner."""
        return self.app.learner

    def cancel_job(self) -> bool:
        """Request cancellation of this view's job, and return whether one was running."""
        return False

    def load_in_background[Value](
        self,
        load_value: Callable[[], Value],
        show_value: Callable[[Value], object],
        queue: WorkerQueue = WorkerQueue.COMPUTE,
    ) -> Worker[None]:
        """Call `load_value` on the thread of `queue`, then pass its result to `show_value` on the UI thread.

        The request cancels any pending one with the same `show_value` method, ignoring `partial` arguments.
        """

        async def load_and_show() -> None:
            with self.catch_user_errors():
                show_value(await self.app.worker_pool.run_job(load_value, queue))

        group_name = getattr(show_value, "func", show_value).__name__
        return self.run_worker(load_and_show, group=group_name, exclusive=True)
