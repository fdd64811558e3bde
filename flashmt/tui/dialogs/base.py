"""The base class of modal dialogs."""

from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Label

from flashmt.errors import FlashmtError
from flashmt.tui.base import AppView, show_user_errors
from flashmt.tui.widgets.form import create_button


class BaseDialog(ModalScreen[None], AppView):
    """A framed form with an error line and buttons. A `submit_label` of None omits the submit button.

    A dialog applies its changes before it closes, so after an error it stays open with its input intact.
    """

    AUTO_FOCUS = "#body *"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close_dialog", show=False),
        Binding("enter", "submit_form", show=False),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def __init__(self, heading: str, submit_label: str | None = "Save", close_label: str = "Cancel") -> None:
        super().__init__()
        self._heading = heading
        self._submit_label = submit_label
        self._close_label = close_label
        self._error_label = Label(id="error-message")

    @override
    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title = self.app.bidi.render_label(self._heading)
            with VerticalScroll(id="body", can_focus=self.AUTO_FOCUS == "#body"):
                yield from self.compose_body()
            yield self._error_label
            with Horizontal(id="buttons"):
                yield from self.compose_buttons()

    def compose_body(self) -> ComposeResult:
        """Yield the widgets of the scrollable body."""
        raise NotImplementedError

    def compose_buttons(self) -> ComposeResult:
        """Yield the buttons of the bottom row."""
        yield create_button(f"esc  {self._close_label}", "screen.close_dialog")
        if self._submit_label:
            yield create_button(f"enter  {self._submit_label}", "screen.submit_form", classes="primary")

    def apply_form(self) -> None:
        """Apply the form's values. Raise `FlashmtError` to keep the dialog open."""

    @show_user_errors
    def on_input_submitted(self) -> None:
        """Submit the form on Enter in a text input."""
        self.action_submit_form()

    def action_submit_form(self) -> None:
        """Call `apply_form`, then close the dialog."""
        if self.is_active:  # A second Enter can arrive before the first has closed the dialog.
            self.apply_form()
            self.action_close_dialog()

    def action_close_dialog(self) -> None:
        """Close the dialog without applying the form."""
        if self.is_active:
            self.dismiss()

    @override
    def show_error(self, error: FlashmtError) -> None:
        self._error_label.update(self.app.bidi.render_label(f"✗ {error}"))
        self._error_label.display = True

    def clear_error(self) -> None:
        """Hide the error line."""
        self._error_label.display = False
