"""The dialog in which the learner says which word a missed card was mistaken for."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Self, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Label

from flashmt.errors import FlashmtError
from flashmt.rating import Rating
from flashmt.study.cards import Card
from flashmt.tui.base import show_user_errors
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.session import StudySession
from flashmt.tui.widgets.card_pair import CardPairView
from flashmt.tui.widgets.table import Table, TableColumn, TableRow
from flashmt.tui.widgets.text_input import TextInput
from flashmt.tui.workers import WorkerQueue

_MAX_SUMMARY_SIDE_LENGTH = 100


class CardPairDialog(BaseDialog):
    """Displays the missed `card` beside the `other` one that it was mistaken for."""

    def __init__(self, card: Card, other: Card) -> None:
        super().__init__("Confused words", submit_label=None, close_label="Close")
        self._cards = card, other

    @override
    def compose_body(self) -> ComposeResult:
        yield CardPairView()

    def on_mount(self) -> None:
        """Display the cards."""
        self.query_one(CardPairView).show_cards(self._cards, ("You missed", "You thought of"))


class ConfusionDialog(BaseDialog):
    """Searches the cards that are related to `card`, and passes the selected one to `on_select`."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move_cursor(1)", show=False),
        Binding("up", "move_cursor(-1)", show=False),
    ]

    def __init__(self, card: Card, on_select: Callable[[Card], None]) -> None:
        super().__init__("I thought it was…", submit_label="This one")
        self._card = card
        self._select_callback = on_select
        self._input = TextInput(placeholder="The other word, or its meaning", compact=True)
        self._table = Table(TableColumn("Front"), TableColumn("Back"), classes="persistent-cursor")
        self._table.can_focus = False
        self._candidates: list[Card] = []
        self._searched_text = ""

    @classmethod
    def from_last_miss(cls, session: StudySession) -> Self:
        """Create the dialog for the last answer of `session`. Raise `FlashmtError` unless it was a miss."""
        if not session.answers or session.answers[-1].rating != Rating.AGAIN:
            raise FlashmtError("Show the answer first. Then w says which word you thought it was.")
        card = session.learner.card(session.answers[-1].card_id)

        def record_confusion(other: Card) -> None:
            session.learner.confusions.record(card, other.id)
            dialog.app.push_screen_later(CardPairDialog(card, other))

        dialog = cls(card, record_confusion)
        return dialog

    @override
    def compose_body(self) -> ComposeResult:
        sides = self._card.front, self._card.rendered_card.answer
        summary = " – ".join(text[:_MAX_SUMMARY_SIDE_LENGTH] for text in sides)
        yield Label(self.app.bidi.render_label(summary), classes="paragraph heading")
        yield self._input
        yield self._table

    def on_input_changed(self, event: Input.Changed) -> None:
        """Search for the new text."""
        self.clear_error()
        self.load_in_background(
            partial(self.learner.confusions.find_candidates, self._card, event.value),
            partial(self._show_candidates, event.value),
            WorkerQueue.SEARCH,
        )

    def _show_candidates(self, text: str, cards: list[Card]) -> None:
        self._searched_text = text
        self._candidates = cards
        self._table.empty_message = "No other card has this text" if text.strip() else ""
        rendered_cards = (card.render_without_gap() for card in cards)
        self._table.show_rows([TableRow([card.front.text, card.answer]) for card in rendered_cards])
        self._table.move_cursor(0)

    def action_move_cursor(self, row_offset: int) -> None:
        """Move the selection down by `row_offset` rows."""
        self._table.action_move_by_rows(row_offset)

    @show_user_errors
    def on_table_row_selected(self) -> None:
        """Select the double-clicked card."""
        self.action_submit_form()

    @override
    def apply_form(self) -> None:
        if (text := self._input.value) != self._searched_text:  # Enter can arrive before the search result.
            self._show_candidates(text, self.learner.confusions.find_candidates(self._card, text))
        if not self._candidates:
            raise FlashmtError("Type part of a word that is on another card.")
        self._select_callback(self._candidates[self._table.cursor_index])
