"""The statistics screen."""

from datetime import date
from functools import partial
from typing import NamedTuple, override

from textual.app import ComposeResult
from textual.containers import Grid, VerticalScroll
from textual.content import Content
from textual.widgets import Label

from flashmt.study.cards import Card
from flashmt.study.confusions import ConfusedPair
from flashmt.study.statistics import CalibrationBin, DayStatistics, LearnerStatistics
from flashmt.tui.formatting import format_duration_minutes
from flashmt.tui.plots import plot_calibration, plot_daily_minutes, plot_remembered_cards
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.chart import Chart
from flashmt.tui.widgets.confusion_table import ConfusionTable
from flashmt.tui.widgets.heatmap import ActivityHeatmap
from flashmt.tui.widgets.table import Table, TableColumn, TableRow
from flashmt.tui.widgets.vocabulary_panel import VocabularyPanel
lazy from flashmt.tui.screens.card_info import CardInfoScreen

_NO_REVIEWS_MESSAGE = "After your first reviews"
_MIN_ANSWERS_PER_BIN = 10


class _ActivityStatistics(NamedTuple):
    days: list[DayStatistics]
    streak_days: int
    calibration_bins: list[CalibrationBin]


class _MemoryStatistics(NamedTuple):
    started_count: int
    remembered_by_day: list[tuple[date, float]]


class StatisticsScreen(BaseScreen):
    """Displays the learner's activity, calibration, hardest cards, remembered cards and vocabulary.

    These load sequentially, cheapest first, since concurrent threads would contend for the GIL.
    """

    AUTO_FOCUS = "VerticalScroll"
    ROUTE_NAME = "stats"

    def __init__(self) -> None:
        super().__init__()
        self._totals_label = Label(id="totals")
        self._heatmap = ActivityHeatmap()
        self._vocabulary_panel = VocabularyPanel()
        self._remembered_chart = Chart("Words remembered")
        self._minutes_chart = Chart("Minutes each day")
        self._calibration_chart = Chart("Forecast (→) and your result (↑)")
        self._calibration_chart.border_subtitle = "above the line: you did better"
        self._hardest_table = Table(
            TableColumn("Front"),
            TableColumn("Back"),
            TableColumn("Forgot", 6, align_right=True),
            empty_message=_NO_REVIEWS_MESSAGE,
        )
        self._hardest_table.border_title = "Hardest words"
        self._hardest_cards: list[Card] = []
        self._confusion_table = ConfusionTable()
        self._confusion_table.border_subtitle = "X compares and drills them"
        self._confusion_table.can_focus = self._confusion_table.display = False

    @override
    def compose_body(self) -> ComposeResult:
        yield self._totals_label
        with VerticalScroll():
            yield self._heatmap
            yield self._confusion_table
            yield self._vocabulary_panel
            yield Grid(
                self._remembered_chart, self._minutes_chart, self._calibration_chart, self._hardest_table
            )

    @override
    def reload_data(self) -> None:
        statistics = self.learner.stats()
        self.load_in_background(lambda: statistics.confusions, self._show_confusions)
        self.load_in_background(
            lambda: _ActivityStatistics(statistics.days, statistics.streak, statistics.calibration),
            partial(self._show_activity, statistics),
        )

    def _show_activity(self, statistics: LearnerStatistics, activity: _ActivityStatistics) -> None:
        days = activity.days
        today = self.learner.today
        self._totals_label.update(_format_totals(activity))
        self._heatmap.show_days(days, today)
        self._minutes_chart.show_plot(
            partial(plot_daily_minutes, days, today) if days else _NO_REVIEWS_MESSAGE
        )
        bins = [
            calibration_bin
            for calibration_bin in activity.calibration_bins
            if calibration_bin.answer_count >= _MIN_ANSWERS_PER_BIN
        ]
        self._calibration_chart.show_plot(
            partial(plot_calibration, bins) if bins else "After some more reviews"
        )
        self.load_in_background(lambda: statistics.hardest, partial(self._show_hardest_cards, statistics))

    def _show_confusions(self, pairs: list[ConfusedPair]) -> None:
        self._confusion_table.display = bool(pairs)
        self._confusion_table.show_pairs(pairs)

    def _show_hardest_cards(self, statistics: LearnerStatistics, cards: list[Card]) -> None:
        self._hardest_cards = cards
        self._hardest_table.show_rows(
            [TableRow([card.front, card.rendered_card.answer, str(card.lapses)]) for card in cards]
        )
        self.load_in_background(
            lambda: _MemoryStatistics(statistics.begun, statistics.remembered_history),
            self._show_memory_statistics,
        )

    def _show_memory_statistics(self, memory: _MemoryStatistics) -> None:
        points = memory.remembered_by_day
        self._remembered_chart.show_plot(
            partial(plot_remembered_cards, points) if len(points) > 1 else "After your second day"
        )
        _, remembered_today = points[-1]
        self._remembered_chart.border_subtitle = f"{remembered_today:,.0f} of {memory.started_count:,} begun"
        self.load_in_background(
            partial(self.learner.stats().estimate_vocabulary, self.app.worker_pool.check_shutdown),
            self._vocabulary_panel.show_sizes,
        )

    def on_table_row_selected(self) -> None:
        """Open the details of the selected card."""
        self.app.push_screen(CardInfoScreen(self._hardest_cards[self._hardest_table.cursor_index].id))


def _format_totals(activity: _ActivityStatistics) -> Content:
    day_count = len(activity.days)
    answer_count = sum(day.answer_count for day in activity.days)
    totals = [
        (f"{activity.streak_days:,}", "-day streak"),
        (f"{day_count:,}", " day studied" if day_count == 1 else " days studied"),
        (f"{answer_count:,}", " answer" if answer_count == 1 else " answers"),
        (format_duration_minutes(sum(day.minutes for day in activity.days)), " in all"),
    ]
    return Content("   ").join(
        Content.assemble((value, "bold"), (label, "$foreground-muted")) for value, label in totals
    )
