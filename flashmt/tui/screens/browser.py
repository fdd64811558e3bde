"""The card browser screen."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.worker import Worker, WorkerError

from flashmt.errors import FlashmtError
from flashmt.flags import FLAG_NAMES
from flashmt.text import pluralize
from flashmt.tui.base import show_user_errors
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.screens.bulk_edit import BulkEditor
from flashmt.tui.session import DrillSession
from flashmt.tui.widgets.card_table import CardTable
from flashmt.tui.widgets.card_view import CardView
from flashmt.tui.widgets.table import Table
from flashmt.tui.widgets.text_input import TextInput
from flashmt.tui.workers import WorkerQueue
lazy from flashmt.tui.dialogs.edit_note import EditNoteDialog
lazy from flashmt.tui.screens.card_info import CardInfoScreen

_SEARCH_PLACEHOLDER = "Search: text, a or b, deck:, tag:, Field:, is:due, flag:1, prop:ivl>30"
_SEARCH_HINT = "↓ to the list, / back here"
# The keys that a terminal sends for Anki's ctrl+digit. For ctrl+1 it sends 1, and for ctrl+3 escape.
_LEGACY_FLAG_KEYS = frozendict(
    {
        2: "ctrl+@",
        4: "ctrl+backslash",
        5: "ctrl+right_square_bracket",
        6: "ctrl+circumflex_accent",
        7: "ctrl+underscore",
    }
)


def _build_flag_binding(flag: int) -> Binding:
    keys = ",".join(filter(None, [str(flag), f"ctrl+{flag}", _LEGACY_FLAG_KEYS.get(flag)]))
    description = f"{FLAG_NAMES[flag].capitalize()} flag" if flag else "No flag"
    shortcut_hint = f". Also ctrl+{flag}" if flag in _LEGACY_FLAG_KEYS else ""
    tooltip = f"Set or remove it{shortcut_hint}" if flag else "Remove any flag"
    return Binding(keys, f"toggle_flag({flag})", description, show=False, tooltip=tooltip)


class BrowserScreen(BaseScreen):
    """An incremental card search, starting from `query`, with a preview and bulk edits."""

    AUTO_FOCUS = "Input"
    ROUTE_NAME = "browse"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "focus_table", show=False),
        Binding("slash", "focus_search", "Search", show=False, tooltip="Go to the search box"),
        Binding("space", "toggle_mark", "Mark", tooltip="Choose this card, to change several at once"),
        Binding(
            "asterisk", "toggle_all_marks", "Mark all", show=False, tooltip="Choose every card found, or none"
        ),
        Binding("e", "edit_note", "Edit", tooltip="Edit this card"),
        Binding("i", "show_card_info", "Info", show=False, tooltip="This card's history and curve"),
        Binding("o", "cycle_order", "Sort", tooltip="Sort by the next column"),
        Binding("O", "reverse_order", "Reverse", show=False, tooltip="Turn the order round"),
        Binding("g", "tag_cards", "Tag", tooltip="Add tags, or take -tags off"),
        Binding("m", "move_cards", "Move", tooltip="Move to another deck"),
        Binding("at", "toggle_suspension", "Suspend", show=False, tooltip="Suspend, or resume"),
        Binding("r", "reset_cards", "Reset", show=False, tooltip="Make new again"),
        Binding("w", "reschedule_cards", "Set due", show=False, tooltip="Choose when they come next"),
        Binding("x,delete", "delete_cards", "Delete", tooltip="Delete for every learner"),
        Binding(
            "u,ctrl+z",
            "undo_edit",
            "Undo",
            show=False,
            tooltip="Take back a deletion, suspension, flag or reset",
        ),
        Binding("p", "start_drill", "Drill", show=False, tooltip="Practise the marked cards, or all found"),
        *map(_build_flag_binding, range(len(FLAG_NAMES))),
    ]

    def __init__(self, query: str = "") -> None:
        super().__init__()
        self._search_input = TextInput(query, _SEARCH_PLACEHOLDER, classes="search")
        self._table = CardTable()
        self._preview = CardView(classes="panel")
        self._bulk_editor = BulkEditor(self)
        self._search_worker: Worker[None] | None = None

    @override
    def compose_body(self) -> ComposeResult:
        yield self._search_input
        with Container(id="results"):
            yield self._table
            yield self._preview

    @override
    def reload_data(self) -> None:
        self._start_search(keep_cursor=True)

    def on_input_changed(self) -> None:
        """Search for the new query."""
        self._start_search(keep_cursor=False)

    def _start_search(self, keep_cursor: bool) -> None:
        find_cards = partial(
            self.learner.find, self._search_input.value, self._table.card_order, self._table.is_descending
        )
        self._search_worker = self.load_in_background(
            partial(_search_or_get_error, find_cards),
            partial(self._show_results, keep_cursor),
            WorkerQueue.SEARCH,
        )

    def _show_results(self, keep_cursor: bool, result: list[int] | FlashmtError) -> None:
        if isinstance(result, FlashmtError):
            self._search_input.border_subtitle = self.app.bidi.render_label(str(result))
        else:
            self._search_input.border_subtitle = _SEARCH_HINT
            self._table.show_cards(result, keep_cursor)

    @show_user_errors
    def on_table_cursor_moved(self) -> None:
        """Update the card counts and the preview."""
        table = self._table
        marked_suffix = f" · {table.marked_count:,} marked" if table.marked_count else ""
        table.border_title = pluralize(table.row_count, "card") + marked_suffix
        if card := table.current_card:
            self._preview.show_card(card.render_without_gap(), card.deck_config.languages, show_hints=True)
            deck_and_tags = " ".join([card.deck, *(f"#{tag}" for tag in card.tags)])
            self._preview.border_title = self.app.bidi.render_label(deck_and_tags)
            flag_suffix = f" · {FLAG_NAMES[card.flag]} flag" if card.flag else ""
            self._preview.border_subtitle = self.app.bidi.render_label(
                f"{card.note_type} · {card.template}{flag_suffix}"
            )
        else:
            self._preview.show_text([])
            self._preview.border_title = self._preview.border_subtitle = None

    def on_input_submitted(self) -> None:
        """Focus the results."""
        self.action_focus_table()

    async def on_key(self) -> None:
        """Delay a key for the table until the pending search ends, or it would act on a stale result."""
        if self._search_worker and self.focused is self._table:
            with suppress(WorkerError):
                await self._search_worker.wait()

    @show_user_errors
    def on_table_row_selected(self) -> None:
        """Edit the selected card's note."""
        self.action_edit_note()

    def on_table_header_clicked(self, event: Table.HeaderClicked) -> None:
        """Sort by the clicked column."""
        self._table.sort_by_column(event.column_index)
        self._start_search(keep_cursor=False)

    def action_focus_table(self) -> None:
        """Focus the results."""
        self.set_focus(self._table)

    def action_focus_search(self) -> None:
        """Focus the search input."""
        self.set_focus(self._search_input)

    def action_toggle_mark(self) -> None:
        """Mark or unmark the card under the cursor."""
        self._table.toggle_mark()

    def action_toggle_all_marks(self) -> None:
        """Unmark all cards if any is marked, else mark all."""
        self._table.set_all_marked(not self._table.marked_count)

    def action_cycle_order(self) -> None:
        """Sort by the next column."""
        self._table.cycle_card_order()
        self._start_search(keep_cursor=False)

    def action_reverse_order(self) -> None:
        """Reverse the sort direction."""
        self._table.set_card_order(self._table.card_order, not self._table.is_descending)
        self._start_search(keep_cursor=False)

    def action_edit_note(self) -> None:
        """Edit the note of the card under the cursor."""
        if card := self._table.current_card:
            self.app.push_screen(EditNoteDialog(card.note_id))

    def action_show_card_info(self) -> None:
        """Open the details of the card under the cursor."""
        if card := self._table.current_card:
            self.app.push_screen(CardInfoScreen(card.id))

    def action_tag_cards(self) -> None:
        """Add or remove tags on the selected cards."""
        self._edit_selected_cards(self._bulk_editor.tag_cards)

    def action_move_cards(self) -> None:
        """Move the selected cards to another deck."""
        self._edit_selected_cards(self._bulk_editor.move_cards)

    def action_toggle_suspension(self) -> None:
        """Suspend or resume the selected cards."""
        self._edit_selected_cards(self._bulk_editor.toggle_suspension)

    def action_toggle_flag(self, flag: int) -> None:
        """Set `flag` on the selected cards, or remove it if all have it."""
        self._edit_selected_cards(partial(self._bulk_editor.toggle_flag, flag=flag))

    def action_reset_cards(self) -> None:
        """Reset the selected cards to new."""
        self._edit_selected_cards(self._bulk_editor.reset_cards)

    def action_reschedule_cards(self) -> None:
        """Set the due date of the selected cards."""
        self._edit_selected_cards(self._bulk_editor.reschedule_cards)

    def action_delete_cards(self) -> None:
        """Delete the selected cards."""
        self._edit_selected_cards(self._bulk_editor.delete_cards)

    def _edit_selected_cards(self, edit_cards: Callable[[list[int]], None]) -> None:
        if card_ids := self._table.selected_card_ids:
            edit_cards(card_ids)

    def action_undo_edit(self) -> None:
        """Undo the last bulk edit."""
        self._bulk_editor.undo_last_edit()

    def action_start_drill(self) -> None:
        """Drill the marked cards, or all results if none is marked, in the table's order."""
        card_ids = self._table.card_ids
        if self._table.marked_count:
            marked_ids = set(self._table.selected_card_ids)
            card_ids = [card_id for card_id in card_ids if card_id in marked_ids]
        if card_ids:
            drill_name = self._search_input.value or "all cards"
            self.app.open_route("study", DrillSession(self.learner, card_ids, drill_name))


def _search_or_get_error(find_cards: Callable[[], list[int]]) -> list[int] | FlashmtError:
    """Return the error instead of raising it. A partial query is often invalid, which needs only a hint."""
    try:
        return find_cards()
    except FlashmtError as error:
        return error
