"""The help dialog."""

from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Label

from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.routes import ROUTES

_GRADE_SHORTCUTS = [
    ("space", "Show the answer, then grade it as marked"),
    ("1", "Again: you forgot. It is the only grade that counts as a miss"),
    ("2", "Hard: you remembered, with effort. Never press it for a miss"),
    ("3 4", "Good: you remembered. Easy: you knew it at once"),
]
_APP_SHORTCUTS = [("ctrl+p", "Search all commands"), ("esc", "Go back"), ("q", "Quit. All is saved")]


class HelpDialog(BaseDialog):
    """Lists the keys of the current screen, the ratings, and the global keys."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,q", "close_dialog", show=False),
        Binding("down,j", "scroll_body(1)", show=False),
        Binding("up,k", "scroll_body(-1)", show=False),
        Binding("pagedown,space", "scroll_body(10)", show=False),
        Binding("pageup", "scroll_body(-10)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__("Help", submit_label=None, close_label="Close")
        self._screen_shortcuts = [
            self._format_shortcut(binding.key, binding.description, binding.tooltip)
            for binding in self.app.screen.BINDINGS
            if isinstance(binding, Binding) and binding.tooltip
        ]

    @override
    def compose_body(self) -> ComposeResult:
        route_shortcuts = [
            self._format_shortcut(route.key, route.title, route.description) for route in ROUTES.values()
        ]
        sections = {
            "On this page": self._screen_shortcuts,
            "Grades": _GRADE_SHORTCUTS,
            "Anywhere": route_shortcuts + _APP_SHORTCUTS,
        }
        for heading, shortcuts in sections.items():
            if shortcuts:
                yield Label(heading, classes="heading")
                lines = (Content.assemble((f"{key:>6}  ", "bold $primary"), text) for key, text in shortcuts)
                yield Label(Content("\n").join(lines), classes="paragraph")

    def _format_shortcut(self, keys: str, title: str, description: str) -> tuple[str, str]:
        """Return the display name of the first of the comma-separated `keys`, and its help text."""
        if not description.startswith(f"{title} "):
            description = f"{title}: {description[0].lower()}{description[1:]}"
        return self.app.get_key_display(Binding(keys.split(",")[0], "")), description

    def action_scroll_body(self, line_count: int) -> None:
        """Scroll down by `line_count` lines."""
        self.query_one("#body").scroll_relative(y=line_count, animate=False)
