"""The browser's card list, which loads only the cards near the visible rows."""

from collections.abc import Mapping

from flashmt.flags import FLAG_NAMES
from flashmt.study.browser import CardSortOrder
from flashmt.study.cards import Card
from flashmt.text import describe_difficulty
from flashmt.tui.formatting import format_due_status, format_optional_percent
from flashmt.tui.widgets.table import Table, TableColumn, TableRow

_SORT_ORDER_BY_COLUMN: Mapping[TableColumn, CardSortOrder] = {
    TableColumn("Front"): "front",
    TableColumn("Back"): "position",
    TableColumn("Deck", 14, min_table_width=90): "deck",
    TableColumn("Type", 12, min_table_width=100): "type",
    TableColumn("Recall", 7, align_right=True): "recall",
    TableColumn("Difficulty", 11, align_right=True): "difficulty",
    TableColumn("Due", 11): "due",
    TableColumn("Flag", 6): "flag",
}


class CardTable(Table):
    """A table of cards, with multiple selection. It holds the sort order, and its owner does the sorting."""

    def __init__(self) -> None:
        super().__init__(
            *_SORT_ORDER_BY_COLUMN, empty_message="No card matches", classes="panel persistent-cursor"
        )
        self.card_ids: list[int] = []
        self.card_order: CardSortOrder = "position"
        self.is_descending = False
        self._marked_ids: set[int] = set()
        self._card_cache: dict[int, Card | None] = {}

    @property
    def current_card(self) -> Card | None:
        """The card under the cursor."""
        return self._get_card(self.cursor_index) if self.card_ids else None

    @property
    def selected_card_ids(self) -> list[int]:
        """The ids of the marked cards, or else of the card under the cursor."""
        return [*self._marked_ids] or self.card_ids[self.cursor_index : self.cursor_index + 1]

    @property
    def marked_count(self) -> int:
        """The number of marked cards."""
        return len(self._marked_ids)

    def show_cards(self, card_ids: list[int], keep_cursor: bool) -> None:
        """Display `card_ids`, and unmark all other cards."""
        self.card_ids = card_ids
        self._card_cache = {}
        if self._marked_ids:
            self._marked_ids.intersection_update(card_ids)
        self.show_lazy_rows(len(card_ids), self._build_row, None if keep_cursor else 0)

    def toggle_mark(self) -> None:
        """Toggle the mark of the card under the cursor, and move to the next row."""
        self._marked_ids ^= set(self.card_ids[self.cursor_index : self.cursor_index + 1])
        self.move_cursor(self.cursor_index + 1)

    def set_all_marked(self, is_marked: bool) -> None:
        """Mark or unmark every card."""
        self._marked_ids = set(self.card_ids if is_marked else ())
        self.move_cursor(self.cursor_index)

    def sort_by_column(self, column_index: int) -> None:
        """Select the order of the column at `column_index`, or reverse it if it is already selected."""
        order = [*_SORT_ORDER_BY_COLUMN.values()][column_index]
        self.set_card_order(order, is_descending=order == self.card_order and not self.is_descending)

    def cycle_card_order(self) -> None:
        """Select the ascending order of the next visible column."""
        orders: list[CardSortOrder] = ["position"]
        orders += [
            order
            for column, order in _SORT_ORDER_BY_COLUMN.items()
            if order != "position" and self.size.width >= column.min_table_width
        ]
        next_index = (orders.index(self.card_order) + 1) % len(orders) if self.card_order in orders else 0
        self.set_card_order(orders[next_index], is_descending=False)

    def set_card_order(self, order: CardSortOrder, is_descending: bool) -> None:
        """Select `order`, and add a direction arrow to its column's title."""
        self.card_order = order
        self.is_descending = is_descending
        arrow = "↓" if is_descending else "↑"
        self.columns = tuple(
            column._replace(title=column.title + arrow) if order == column_order != "position" else column
            for column, column_order in _SORT_ORDER_BY_COLUMN.items()
        )

    def _get_card(self, index: int) -> Card | None:
        """Return the card of row `index`, or None if deleted. A cache miss loads a page on each side."""
        if self.card_ids[index] not in self._card_cache:
            nearby_ids = self.card_ids[max(index - self.size.height, 0) : index + self.size.height + 1]
            missing_ids = [card_id for card_id in nearby_ids if card_id not in self._card_cache]
            cards = self._card_cache | {card.id: card for card in self.app.learner.cards(missing_ids)}
            self._card_cache = {card_id: cards.get(card_id) for card_id in nearby_ids}
        return self._card_cache[self.card_ids[index]]

    def _build_row(self, index: int) -> TableRow:
        if (card := self._get_card(index)) is None:
            return TableRow(["deleted", *[""] * (len(self.columns) - 1)], is_muted=True)
        rendered_card = card.render_without_gap()
        cells = [
            rendered_card.front.text,
            rendered_card.answer or rendered_card.back.text,
            card.deck.rpartition("::")[2],
            card.note_type,
            format_optional_percent(card.recall),
            describe_difficulty(card.difficulty),
            format_due_status(card, self.app.learner.today),
            FLAG_NAMES[card.flag] if card.flag else "",
        ]
        return TableRow(cells, is_muted=card.suspended, is_marked=card.id in self._marked_ids)
