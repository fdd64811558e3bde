"""A footer that is one line of text. Textual's `Footer` remounts a widget per key on each change of focus."""

from typing import override

from textual.content import Content
from textual.events import Click
from textual.screen import Screen
from textual.style import Style
from textual.widget import Widget

from flashmt.tui.base import ErrorBoundary


class KeyBar(ErrorBoundary, Widget):
    """Displays the screen's active key bindings. A click on one presses its key."""

    _entries: tuple[tuple[str, str, str], ...] = ()
    """The key, its display name and the description of each binding."""

    def on_mount(self) -> None:
        """Follow the screen's bindings."""
        self.screen.bindings_updated_signal.subscribe(self, self._update_entries)
        self._update_entries(self.screen)

    def _update_entries(self, screen: Screen[object]) -> None:
        entries_by_action: dict[str, tuple[str, str, str]] = {}
        for _, binding, _, _ in screen.active_bindings.values():
            if binding.show:
                entry = binding.key, self.app.get_key_display(binding), binding.description
                entries_by_action.setdefault(binding.action, entry)
        if (entries := tuple(entries_by_action.values())) != self._entries:
            self._entries = entries
            self.refresh()

    @override
    def render(self) -> Content:
        return Content("").join(
            Content.assemble((f" {name} ", "bold $footer-key-foreground"), f"{description} ").stylize(
                Style.from_meta({"key": key})
            )
            for key, name, description in self._entries
        )

    def on_click(self, event: Click) -> None:
        """Press the key under the pointer."""
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
