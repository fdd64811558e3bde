"""The application class: startup, shutdown, navigation and the command palette."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, override

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.events import Event
from textual.screen import ModalScreen, Screen
from textual.theme import Theme
from textual.worker import WorkerFailed

from flashmt.config import SETTINGS_FILENAME, update_config_file
from flashmt.study.collection import Collection
from flashmt.study.learner import Learner
from flashmt.tui.background_tasks import BackgroundTasks
from flashmt.tui.base import AppView, BaseApp, show_user_errors
from flashmt.tui.interpreter_tuning import tune_interpreter
from flashmt.tui.key_buffer import KeyBuffer
from flashmt.tui.routes import ROOT_ROUTES, ROUTES
from flashmt.tui.screen_factory import create_screen
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.session import StudySession
from flashmt.tui.themes import DARK_THEME, LIGHT_THEME
lazy from flashmt.tui.dialogs.command_palette import AppCommandPalette


class FlashmtApp(BaseApp):
    """The flashmt terminal application.

    Above Textual's default screen, the screen stack holds a root screen (the deck list or the study
    screen), then at most one other routed screen, then dialogs.

    Args:
        collection: The open collection.
        learner: The initially active learner.
        session: A session to start on the study screen, or None to start on the deck list.
    """

    TITLE = "flashmt"
    ALLOW_SELECT = False
    CSS_PATH: ClassVar = sorted((Path(__file__).parent / "styles").glob("*.tcss"))
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    background_tasks: BackgroundTasks

    def __init__(self, collection: Collection, learner: Learner, session: StudySession | None = None) -> None:
        super().__init__(collection, learner)
        collection.reduce_memory_usage()
        learner.schedule.defer_planning()
        self.background_tasks = BackgroundTasks(self)
        self._key_buffer = KeyBuffer(self)
        self._initial_session = session
        self.register_theme(DARK_THEME)
        self.register_theme(LIGHT_THEME)
        self.theme = self.settings.theme if self.settings.theme in self.available_themes else DARK_THEME.name

    def run_until_exit(self) -> int:
        """Run the app and return its exit status.

        An unhandled exception is re-raised after the terminal is restored.
        """
        tune_interpreter()
        self.run()
        if (error := self._exception) is not None:
            raise error.error if isinstance(error, WorkerFailed) else error
        self.background_tasks.run_exit_tasks()
        return self.return_code or 0

    @override
    def _print_error_renderables(self) -> None:
        """Suppress Textual's traceback, which includes local variables. There is no public hook for it."""
        if self._exception is None:
            super()._print_error_renderables()

    @show_user_errors
    def on_mount(self) -> None:
        """Open the first screen."""
        if not self.collection.decks.names():
            self.open_route("starters")
        elif self._initial_session:
            self.open_route("study", self._initial_session)
        else:
            self.open_route("decks")
        self.theme_changed_signal.subscribe(self, self._save_theme)

    def on_unmount(self) -> None:
        """Stop audio playback and the worker threads."""
        self.media_player.stop_playback()
        self.worker_pool.stop_workers()

    @override
    async def on_event(self, event: Event) -> None:
        if not self._key_buffer.defer_event(event):
            await super().on_event(event)

    @override
    async def action_quit(self) -> None:
        """Quit, unless a job is showing progress: cancel that instead, so that its partial result shows."""
        if not (isinstance(self.screen, AppView) and self.screen.cancel_job()):
            await super().action_quit()

    @override
    def open_route(self, route_name: str, *arguments: object) -> None:
        root_screen = self.screen_stack[1] if len(self.screen_stack) > 1 else None
        if not arguments and isinstance(root_screen, BaseScreen) and route_name == root_screen.ROUTE_NAME:
            self._pop_to_depth(1)
            return
        screen = create_screen(self, route_name, *arguments)
        if not isinstance(screen, ModalScreen):
            self._pop_to_depth(0 if route_name in ROOT_ROUTES else 1)
        self.push_screen(screen)

    def action_open_route(self, route_name: str, *arguments: object) -> None:
        """Call `open_route` from a key binding or button."""
        self.open_route(route_name, *arguments)

    @override
    def action_go_back(self) -> None:
        if len(self.screen_stack) > 2:
            self.pop_screen()
        else:
            self.open_route("decks")

    def _pop_to_depth(self, depth: int) -> None:
        """Pop screens until `depth` remain above Textual's default screen."""
        while len(self.screen_stack) > depth + 1:
            self.pop_screen()

    @override
    def switch_learner(self, name: str) -> None:
        learner = self.collection.learner(name)
        update_config_file(self.collection.folder / SETTINGS_FILENAME, {"learner": learner.name})
        self._pop_to_depth(0)
        self.learner = learner
        learner.schedule.defer_planning()
        self.open_route("decks")

    def _save_theme(self, theme: Theme) -> None:
        if theme.name != self.settings.theme:
            self.update_settings(theme=theme.name)

    @override
    def action_command_palette(self) -> None:
        if not isinstance(self.screen, AppCommandPalette):
            self.push_screen(AppCommandPalette())

    @override
    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Yield a palette command for each route, and for each binding of `screen` that has a tooltip."""
        for route_name, route in ROUTES.items():
            yield SystemCommand(route.title, route.description, partial(self.open_route, route_name))
        for binding in screen.BINDINGS:
            if isinstance(binding, Binding) and binding.tooltip:
                callback = partial(self.run_action, binding.action, screen)
                yield SystemCommand(binding.description, binding.tooltip, callback)
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)
        yield SystemCommand("Quit", "Every answer is already saved", self.action_quit)
