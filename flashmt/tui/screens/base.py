"""The base class of full-size screens."""

from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Footer

from flashmt.tui.base import AppView, show_user_errors
from flashmt.tui.routes import ROUTES
from flashmt.tui.widgets.navigation_bar import NavigationBar


class BaseScreen(AppView):
    """A screen with the navigation bar, the footer and a key binding for each route."""

    ROUTE_NAME: ClassVar[str] = ""
    """The screen's key in `ROUTES`, which selects the highlighted tab."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(route.key, f"app.open_route('{name}')", route.title, show=False)
            for name, route in ROUTES.items()
        ),
        Binding("escape", "app.go_back", "Back"),
        Binding("question_mark", "app.open_route('help')", "Help"),
        Binding("q", "app.quit", "Quit", show=False),
    ]

    @override
    def compose(self) -> ComposeResult:
        yield NavigationBar(self.ROUTE_NAME)
        yield from self.compose_body()
        yield self.create_footer()

    def create_footer(self) -> Widget:
        """Return the widget that displays the key bindings."""
        return Footer(show_command_palette=False)

    def compose_body(self) -> ComposeResult:
        """Yield the widgets between the navigation bar and the footer."""
        raise NotImplementedError

    @show_user_errors
    def on_screen_resume(self) -> None:
        """Reload the data, and poll the background tasks after the screen is drawn."""
        if self.is_active:
            self.reload_data()
            self.call_after_refresh(self.app.background_tasks.handle_screen_ready)

    def reload_data(self) -> None:
        """Display the collection's current state. Called each time the screen becomes active."""

    def handle_plan_update(self) -> None:
        """Respond to a new plan or fit. Called on the active screen only."""
