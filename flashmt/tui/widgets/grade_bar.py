"""The buttons under a card. One widget draws them all, so changing them requires no screen layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, override

from textual.content import Content
from textual.events import Click
from textual.message import Message
from textual.widget import Widget

from flashmt.tui.base import ErrorBoundary

_MAX_BUTTON_WIDTH = 22


class GradeButton(NamedTuple):
    """One button of a `GradeBar`. `action` is a Textual action string of the study screen."""

    key: str
    title: str
    action: str
    color: str = "$primary"
    interval_label: str = ""
    description: str = ""
    is_suggested: bool = False


class GradeBar(ErrorBoundary, Widget):
    """A centred row of buttons, each with its interval and description under it."""

    @dataclass
    class ButtonClicked(Message):
        """Posted on a mouse click on a button."""

        action: str

    buttons: Sequence[GradeButton] = ()

    def show_buttons(self, buttons: Sequence[GradeButton]) -> None:
        """Replace the displayed buttons."""
        self.buttons = buttons
        self.refresh()

    @property
    def _button_width(self) -> int:
        return min(self.size.width // max(len(self.buttons), 1), _MAX_BUTTON_WIDTH)

    @property
    def _left_margin(self) -> int:
        return (self.size.width - self._button_width * len(self.buttons)) // 2

    @override
    def render(self) -> Content:
        width = max(self._button_width, 3)
        label_row = interval_row = description_row = Content(" " * self._left_margin)
        for button in self.buttons:
            label = f"{button.key}  {button.title}"
            if button.is_suggested and len(self.buttons) > 1:
                label = f"▸ {label} ◂"
            style = (
                f"bold reverse {button.color}" if button.is_suggested else f"bold {button.color} on $surface"
            )
            label_row += Content.assemble(" ", (_center_text(label, width - 2), style), " ")
            interval_row += Content(_center_text(button.interval_label, width))
            description_row += Content.styled(_center_text(button.description, width), "$foreground-muted")
        return Content("\n").join([label_row, interval_row, description_row])

    def on_click(self, event: Click) -> None:
        """Post `ButtonClicked` for the button under the pointer."""
        index = (event.x - self._left_margin) // max(self._button_width, 1)
        if 0 <= index < len(self.buttons):
            self.post_message(self.ButtonClicked(self.buttons[index].action))


def _center_text(text: str, width: int) -> str:
    return text.center(width)[:width]
