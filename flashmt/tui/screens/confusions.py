"""The screen of confused words."""

from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from flashmt.tui.base import show_user_errors
from flashmt.tui.confusion_drill import ConfusionDrillSession
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.card_pair import CardPairView
from flashmt.tui.widgets.confusion_table import ConfusionTable


class ConfusionsScreen(BaseScreen):
    """Lists the confused pairs, displays the selected one side by side, and starts their drill."""

    ROUTE_NAME = "confusions"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("x", "start_drill", "Drill", tooltip="Drill up to five pairs, mixed together")
    ]

    def __init__(self) -> None:
        super().__init__()
        self._table = ConfusionTable()
        self._pair_view = CardPairView()

    @override
    def compose_body(self) -> ComposeResult:
        yield self._table
        yield self._pair_view

    @override
    def reload_data(self) -> None:
        self.load_in_background(self.learner.confusions.list_pairs, self._table.show_pairs)

    @show_user_errors
    def on_table_cursor_moved(self) -> None:
        """Display the selected pair."""
        self._pair_view.display = bool(self._table.pairs)
        if self._table.pairs:
            pair = self._table.pairs[self._table.cursor_index]
            self._pair_view.show_cards((pair.card, pair.other))

    @show_user_errors
    def on_table_row_selected(self) -> None:
        """Start the drill."""
        self.action_start_drill()

    def action_start_drill(self) -> None:
        """Open the study screen on a drill of confused pairs."""
        self.app.open_route("study", ConfusionDrillSession(self.learner))
