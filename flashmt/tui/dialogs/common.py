"""General-purpose dialogs: a confirmation, a text prompt and a message."""

import re
from collections.abc import Callable, Iterable
from typing import override

from textual.app import ComposeResult
from textual.widgets import Label

from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.widgets.form import create_text_input

_URL_PASSWORD_PATTERN = re.compile(r"://[^/@]*:|password=")


class ConfirmDialog(BaseDialog):
    """Displays `text`, and calls `on_confirm` if the user confirms."""

    def __init__(self, heading: str, text: str, submit_label: str, on_confirm: Callable[[], object]) -> None:
        super().__init__(heading, submit_label)
        self._text = text
        self._confirm_callback = on_confirm

    @override
    def compose_body(self) -> ComposeResult:
        yield Label(self.app.bidi.render_label(self._text), classes="full-width")

    @override
    def apply_form(self) -> None:
        self._confirm_callback()


class PromptDialog(BaseDialog):
    """Displays `text` above an input, and passes the input's stripped value to `on_submit`."""

    def __init__(
        self,
        heading: str,
        text: str,
        on_submit: Callable[[str], object],
        initial_value: str = "",
        suggestions: Iterable[str] = (),
        submit_label: str = "Save",
    ) -> None:
        super().__init__(heading, submit_label)
        self._text = text
        self._submit_callback = on_submit
        self._text_input = create_text_input(initial_value, suggestions=suggestions)

    @override
    def compose_body(self) -> ComposeResult:
        yield Label(self.app.bidi.render_label(self._text), classes="paragraph")
        yield self._text_input

    def on_input_changed(self) -> None:
        """Mask the input if it contains a password."""
        self.clear_error()
        self._text_input.password = bool(_URL_PASSWORD_PATTERN.search(self._text_input.value))

    @override
    def apply_form(self) -> None:
        self._submit_callback(self._text_input.value.strip())


class MessageDialog(BaseDialog):
    """Displays text that is too long or too important for a notification."""

    AUTO_FOCUS = "#body"

    def __init__(self, heading: str, lines: Iterable[str]) -> None:
        super().__init__(heading, submit_label=None, close_label="Close")
        self._text = "\n".join(lines)

    @override
    def compose_body(self) -> ComposeResult:
        yield Label(self.app.bidi.render_label(self._text), classes="paragraph")
