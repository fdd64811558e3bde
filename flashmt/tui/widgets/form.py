"""Factory functions for the widgets of a form."""

from collections.abc import Iterable

from textual.containers import Horizontal
from textual.content import Content
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Button, Input, Label

from flashmt.text import escape_control_characters
from flashmt.tui.widgets.text_input import TextInput


def create_form_row(label_text: str, *widgets: Widget) -> Horizontal:
    """Create a row with a fixed-width label followed by `widgets`."""
    label = Label(Content(escape_control_characters(label_text)), classes="form-label")
    return Horizontal(label, *widgets, classes="form-row")


def create_text_input(value: object = None, placeholder: str = "", suggestions: Iterable[str] = ()) -> Input:
    """Create a single-line input, in which the right arrow key accepts a completion from `suggestions`."""
    suggester = SuggestFromList(map(escape_control_characters, suggestions), case_sensitive=False)
    text = "" if value is None else escape_control_characters(str(value))
    return TextInput(text, placeholder, suggester=suggester, compact=True)


def create_hint_label(text: str = "") -> Label:
    """Create a muted label for help text."""
    return Label(Content(text), classes="hint")


def create_button(label: str, action: str, classes: str = "") -> Button:
    """Create a mouse-only button for the Textual `action`. `label` should name the equivalent key."""
    button = Button(label, action=action, classes=classes, compact=True)
    button.can_focus = False
    return button
