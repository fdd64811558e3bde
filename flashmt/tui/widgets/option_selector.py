"""A single-line control that cycles through a few values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, override

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.events import Click
from textual.message import Message
from textual.widget import Widget

from flashmt.tui.base import ErrorBoundary

BOOLEAN_LABELS = frozendict({False: "no", True: "yes"})


class OptionSelector[Value](ErrorBoundary, Widget, can_focus=True):
    """Selects one key of `labels`: initially `value`, or the first key if `labels` lacks `value`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "cycle_option(-1)", show=False),
        Binding("right,space", "cycle_option(1)", show=False),
    ]

    @dataclass
    class Changed(Message):
        """Posted when the user changes the value."""

        selector: Widget

    def __init__(self, labels: Mapping[Value, str], value: Value) -> None:
        super().__init__()
        self._labels = labels
        self.value = value if value in labels else next(iter(labels))

    @override
    def render(self) -> Content:
        label = self.app.bidi.render_cell(self._labels[self.value], max(self.size.width - 4, 1)).plain
        return Content.assemble(("‹ ", "dim"), label, (" ›", "dim"))

    def action_cycle_option(self, step: int) -> None:
        """Move the selection by `step` options, wrapping at both ends."""
        values = [*self._labels]
        self.value = values[(values.index(self.value) + step) % len(values)]
        self.refresh()
        self.post_message(self.Changed(self))

    def on_click(self, event: Click) -> None:
        """Select the previous option on a click on the left arrow, else the next option."""
        self.action_cycle_option(-1 if event.x < 3 else 1)
