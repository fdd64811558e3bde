"""The top line of every screen: tabs for the main routes, and the active learner's name."""

from typing import override

from textual.content import Content
from textual.events import Click
from textual.style import Style
from textual.widget import Widget

from flashmt.tui.base import ErrorBoundary, show_user_errors
from flashmt.tui.routes import NAVIGATION_BAR_ROUTES, ROUTES


class NavigationBar(ErrorBoundary, Widget):
    """A row of clickable tabs, in which the tab of `active_route` is highlighted."""

    def __init__(self, active_route: str) -> None:
        super().__init__()
        self._active_route = active_route
        self._learner_name = self.app.learner.name

    @override
    def render(self) -> Content:
        tabs = Content("").join(self._render_tab(route_name) for route_name in NAVIGATION_BAR_ROUTES)
        free_width = max(self.size.width - tabs.cell_length, 0)
        learner_name = self.app.bidi.render_cell(self._learner_name, max(free_width - 1, 1)).plain
        learner_link = _link_to_route(Content.styled(learner_name, "$foreground-muted"), "learners")
        return tabs + learner_link.pad_left(max(free_width - learner_link.cell_length - 1, 0))

    def _render_tab(self, route_name: str) -> Content:
        route = ROUTES[route_name]
        if route_name == self._active_route:
            return Content.styled(f" {route.key} {route.title} ", "bold reverse $primary")
        tab = Content.assemble((f" {route.key} ", "bold $primary"), (f"{route.title} ", "$foreground-muted"))
        return _link_to_route(tab, route_name)

    @show_user_errors
    def on_click(self, event: Click) -> None:
        """Open the route under the pointer."""
        if route_name := event.style.meta.get("route"):
            self.app.open_route(route_name)


def _link_to_route(label: Content, route_name: str) -> Content:
    return label.stylize(Style.from_meta({"route": route_name}))
