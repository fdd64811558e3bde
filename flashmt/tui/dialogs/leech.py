"""The dialog that opens when the learner fails a leech, a card with a disproportionate study cost."""

from collections.abc import Callable
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Label

from flashmt.study.cards import Card
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.dialogs.edit_note import EditNoteDialog
from flashmt.tui.widgets.form import create_button

_LEECH_ADVICE = "It takes far more of your time than it returns. An example or a mnemonic often helps."


class LeechDialog(BaseDialog):
    """Offers to edit, suspend or keep `card`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "edit_note", show=False),
        Binding("at", "suspend_card", show=False),
    ]

    def __init__(self, card: Card, on_suspend: Callable[[Card], None]) -> None:
        super().__init__("This card is a leech", submit_label=None, close_label="Keep it")
        self._card = card
        self._suspend_callback = on_suspend

    @override
    def compose_body(self) -> ComposeResult:
        card_summary = f"{self._card.front[:100]} – {self._card.rendered_card.answer[:100]}"
        yield Label(self.app.bidi.render_label(card_summary), classes="paragraph heading")
        yield Label(_LEECH_ADVICE, classes="full-width")

    @override
    def compose_buttons(self) -> ComposeResult:
        yield create_button("e  Edit it", "screen.edit_note")
        yield create_button("@  Suspend it", "screen.suspend_card")
        yield from super().compose_buttons()

    def action_edit_note(self) -> None:
        """Replace this dialog with the note editor."""
        self.app.switch_screen(EditNoteDialog(self._card.note_id))

    def action_suspend_card(self) -> None:
        """Suspend the card and close the dialog."""
        self._suspend_callback(self._card)
        self.action_close_dialog()
