"""The text coverage screen."""

from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label

from flashmt.study.reading import CoverageForecast, format_coverage, format_coverage_range
from flashmt.tui.formatting import format_relative_date
from flashmt.tui.plots import plot_coverage
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.chart import Chart
from flashmt.tui.widgets.table import Table, TableColumn, TableRow
lazy from flashmt.tui.dialogs.goal import GoalDialog

_HORIZON_OPTIONS_DAYS = (None, 28, 91, 182, 365)
_NO_TEXT_MESSAGE = (
    "No deck has a text yet. Make a deck from a book or subtitles, or import a word list with a column"
    " “occurrences”."
)


class CoverageScreen(BaseScreen):
    """Displays how much of a weighted deck's text the learner understands, and its forecast."""

    ROUTE_NAME = "coverage"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "cycle_deck", "Deck", tooltip="Look at the next deck that has a text"),
        Binding("r", "cycle_horizon", "Range", tooltip="Look less far or further ahead"),
        Binding("g", "edit_goal", "Goal", tooltip="Change this deck's minutes a day or exam date"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._deck_names: list[str] = []
        self._deck_name = self.app.current_deck
        self._horizon_index = 0
        self._summary_label = Label(id="coverage-summary")
        self._chart = Chart("Text understood, and its likely range")
        self._week_table = Table(
            TableColumn("Day"),
            TableColumn("Text", 5, align_right=True),
            TableColumn("Likely", 11, align_right=True),
            empty_message="",
        )

    @override
    def compose_body(self) -> ComposeResult:
        yield self._summary_label
        yield Horizontal(self._chart, self._week_table, id="coverage-forecast")

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        min_deck_counts = {"cycle_deck": 2, "cycle_horizon": 1, "edit_goal": 1}
        return len(self._deck_names) >= min_deck_counts.get(action, 0)

    @override
    def reload_data(self) -> None:
        reading = self.learner.reading
        self._deck_names = reading.list_weighted_decks()
        self.refresh_bindings()
        self.query_one("#coverage-forecast").display = bool(self._deck_names)
        if not self._deck_names:
            self._summary_label.update(_NO_TEXT_MESSAGE)
            return
        if self._deck_name is None or self._deck_name not in self._deck_names:
            self._deck_name = self._deck_names[0]
        self._show_summary(self._deck_name, "…")
        self._chart.show_plot("…")
        self._week_table.show_rows([])
        self.load_in_background(partial(reading.get_coverage, self._deck_name), self._show_coverage)
        day_count = _HORIZON_OPTIONS_DAYS[self._horizon_index]
        self.load_in_background(
            partial(reading.forecast_coverage, self._deck_name, day_count), self._show_forecast
        )

    def _show_summary(self, deck_name: str, text: str) -> None:
        title = self.app.bidi.render_label(deck_name).plain
        self._summary_label.update(Content.assemble((title, "bold"), "\n", text))

    def _show_coverage(self, coverage: float | None) -> None:
        if self._deck_name and coverage is not None:
            self._show_summary(
                self._deck_name,
                f"You understand about {format_coverage(coverage)} of this text.\nForecasting…",
            )

    def _show_forecast(self, forecast: CoverageForecast) -> None:
        self._show_summary(forecast.deck, forecast.summary)
        self._chart.show_plot(partial(plot_coverage, forecast))
        today = self.learner.today
        self._week_table.show_rows(
            [
                TableRow(
                    [
                        format_relative_date(day, today),
                        format_coverage(coverage.mean),
                        format_coverage_range(coverage),
                    ]
                )
                for day, coverage in forecast.weeks
            ]
        )

    def action_cycle_deck(self) -> None:
        """Select the next deck that has a text."""
        index = self._deck_names.index(self._deck_name or "")
        self._deck_name = self._deck_names[(index + 1) % len(self._deck_names)]
        self.reload_data()

    def action_cycle_horizon(self) -> None:
        """Select the next forecast horizon."""
        self._horizon_index = (self._horizon_index + 1) % len(_HORIZON_OPTIONS_DAYS)
        self.reload_data()

    def action_edit_goal(self) -> None:
        """Open the goal dialog of the selected deck."""
        if self._deck_name:
            self.app.push_screen(GoalDialog(self._deck_name))
