"""The screen that lists and restores deleted decks and cards."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from flashmt.study.deletions import DeletedCard, DeletedDeck
from flashmt.text import pluralize
from flashmt.tui.base import show_user_errors
from flashmt.tui.dialogs.common import ConfirmDialog
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.table import Table, TableColumn, TableRow
from flashmt.tui.workers import WorkerQueue

type _DeletedItem = DeletedDeck | DeletedCard


class DeletedItemsScreen(BaseScreen):
    """The deleted decks, followed by the deleted cards, each newest first."""

    AUTO_FOCUS = "Table"
    ROUTE_NAME = "deleted"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "restore_item", "Restore", tooltip="Restore this deck or card, with its history"),
        Binding("R", "restore_all_cards", "Restore all cards", tooltip="Restore every card in the list"),
        Binding("slash", "focus_search", "Search", tooltip="Find cards, also in deleted decks"),
        Binding("down", "focus_table", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._search_input = Input(placeholder="/ to search, also in deleted decks", classes="search")
        self._table = Table(
            TableColumn("Deck"),
            TableColumn("Card"),
            TableColumn("Answer", min_table_width=70),
            TableColumn("Deleted", 16),
        )
        self._items: list[_DeletedItem] = []

    @override
    def compose_body(self) -> ComposeResult:
        yield self._search_input
        yield self._table

    @override
    def reload_data(self) -> None:
        load_items = partial(self._load_items, self._search_input.value.strip())
        self.load_in_background(load_items, self._show_items, WorkerQueue.SEARCH)

    def _load_items(self, query: str) -> list[_DeletedItem]:
        decks = [
            deck for deck in self.collection.decks.list_deleted() if query.casefold() in deck.name.casefold()
        ]
        return [*decks, *self.collection.notes.list_deleted(query, include_decks=bool(query))]

    def _show_items(self, items: list[_DeletedItem]) -> None:
        self._items = items
        self._table.border_title = pluralize(len(items), "deleted item")
        self._table.empty_message = "Nothing matches." if self._search_input.value else "Nothing is deleted."
        self._table.show_lazy_rows(len(items), lambda index: _format_row(items[index]))

    def on_input_changed(self) -> None:
        """Search for the new query."""
        self._table.move_cursor(0)
        self.reload_data()

    def on_input_submitted(self) -> None:
        """Focus the list."""
        self.action_focus_table()

    @show_user_errors
    def on_table_row_selected(self) -> None:
        """Restore the selected item."""
        self.action_restore_item()

    def action_focus_table(self) -> None:
        """Focus the list."""
        self.set_focus(self._table)

    def action_focus_search(self) -> None:
        """Focus the search input."""
        self.set_focus(self._search_input)

    def action_restore_item(self) -> None:
        """Restore the deck or card under the cursor."""
        if not self._items:
            return
        item = self._items[self._table.cursor_index]
        if isinstance(item, DeletedDeck):
            self._run_restore(lambda: self.collection.decks.restore(item.id)[0].summary)
        else:
            self._run_restore(partial(self._restore_cards, [item.id]))

    def action_restore_all_cards(self) -> None:
        """Restore all listed cards, after confirmation."""
        if card_ids := [item.id for item in self._items if isinstance(item, DeletedCard)]:
            heading = f"Restore {pluralize(len(card_ids), 'card')}?"
            on_confirm = partial(self.call_later, self._run_restore, partial(self._restore_cards, card_ids))
            self.app.push_screen(ConfirmDialog(heading, "They return to their decks.", "Restore", on_confirm))

    def _restore_cards(self, card_ids: list[int]) -> str:
        self.collection.notes.restore(card_ids)
        return f"Restored {pluralize(len(card_ids), 'card')}."

    def _run_restore(self, restore: Callable[[], str]) -> None:
        """Call `restore` on a worker thread, and display the message that it returns."""
        self.app.push_screen(
            ProgressDialog("Restoring", lambda report: restore(), self.app.notify, queue=WorkerQueue.COMPUTE)
        )


def _format_row(item: _DeletedItem) -> TableRow:
    time_text = f"{item.deleted_at.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(item, DeletedDeck):
        return TableRow((item.name, f"deck, {pluralize(item.card_count, 'card')}", "", time_text))
    return TableRow((item.deck, item.front, item.rendered_card.answer, time_text))
