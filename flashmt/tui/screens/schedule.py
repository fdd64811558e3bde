"""The workload forecast screen."""

from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Label

from flashmt.study.schedule import DayForecast
from flashmt.tui.formatting import format_relative_date
from flashmt.tui.plots import plot_forecast_minutes, plot_forecast_recall
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.chart import Chart
from flashmt.tui.widgets.exam_label import ExamLabel
from flashmt.tui.widgets.table import Table, TableColumn, TableRow
lazy from flashmt.scheduler.exam_forecast import CardRisk, ExamForecast
lazy from flashmt.tui.screens.card_info import CardInfoScreen

_HORIZON_OPTIONS_DAYS = (30, 90, 365)


class ScheduleScreen(BaseScreen):
    """Displays the forecast reviews, minutes and recall of each day, the exams, and the decay rate."""

    AUTO_FOCUS = "#forecast-days"
    ROUTE_NAME = "schedule"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "cycle_deck", "Deck", tooltip="Look at one deck, the next, or all"),
        Binding("r", "cycle_horizon", "Range", tooltip="Look 30, 90 or 365 days ahead"),
        Binding("tab", "switch_table", "Words at risk", tooltip="Switch between the days and the words"),
        Binding("w", "app.open_route('week')", "Your week"),
        Binding(
            "x", "app.open_route('browse', 'is:leech')", "Leeches", tooltip="The cards that cost the most"
        ),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._deck_name: str | None = None
        self._horizon_days = _HORIZON_OPTIONS_DAYS[0]
        self._minutes_chart = Chart("Minutes")
        self._minutes_chart.id = "minutes-chart"
        self._recall_chart = Chart("Expected recall")
        self._forecast_table = Table(
            TableColumn("Day", 18),
            TableColumn("Reviews", align_right=True),
            TableColumn("New", 5, align_right=True),
            TableColumn("Minutes", align_right=True),
            TableColumn("Recall", align_right=True),
            empty_message="…",
        )
        self._forecast_table.id = "forecast-days"
        self._forecast_table.border_subtitle = "recall of the cards begun · likely range in brackets"
        self._risk_table = Table(
            TableColumn("Word"),
            TableColumn("At the exam", 12, align_right=True),
            TableColumn("Next review", 14, min_table_width=50),
        )
        self._risk_table.id = "words-at-risk"
        self._risk_table.border_title = "Words at risk"
        self._risk_table.border_subtitle = "chance if not reviewed again"
        self._risks: list[CardRisk] = []
        self._exam_label = ExamLabel()
        self._decay_label = Label(id="decay")

    @override
    def compose_body(self) -> ComposeResult:
        yield self._exam_label
        with Container(id="forecast"):
            yield Container(self._minutes_chart, self._recall_chart, self._risk_table, id="charts")
            yield self._forecast_table
        yield self._decay_label

    @override
    def reload_data(self) -> None:
        schedule = self.learner.schedule
        title = f"{self._deck_name or 'All decks'}, next {self._horizon_days} days"
        self._forecast_table.border_title = self.app.bidi.render_label(title)
        self._decay_label.update(self.app.bidi.render_label(schedule.decay().summary))
        self.load_in_background(
            partial(schedule.outlook, self._horizon_days, self._deck_name), self._show_forecast
        )
        self.load_in_background(partial(schedule.forecast_exams, self._deck_name), self._show_exams)

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "switch_table" or bool(self._risks)

    def _show_exams(self, exams: list[ExamForecast]) -> None:
        self._exam_label.show_exams(exams)
        self._risks = [risk for exam in exams for risk in exam.at_risk]
        self._risk_table.show_lazy_rows(len(self._risks), self._build_risk_row)
        self.set_class(bool(self._risks), "-at-risk")
        if not self._risks:
            self._forecast_table.focus()
        self.refresh_bindings()

    def _build_risk_row(self, index: int) -> TableRow:
        risk = self._risks[index]
        due_text = format_relative_date(risk.due, self.learner.today) if risk.due else "after the exam"
        return TableRow([self.learner.card(risk.card_id).front, risk.recall.format_percent(), due_text])

    def on_table_row_selected(self) -> None:
        """Open the details of the selected card at risk."""
        if self._risk_table.has_focus:
            self.app.push_screen(CardInfoScreen(self._risks[self._risk_table.cursor_index].card_id))

    def action_switch_table(self) -> None:
        """Move the focus between the days and the cards at risk."""
        self.focus_next()

    def _show_forecast(self, days: list[DayForecast]) -> None:
        self._forecast_table.show_lazy_rows(len(days), lambda index: self._build_row(days[index]))
        self._recall_chart.border_subtitle = "◆ exam" if any(day.exam_decks for day in days) else None
        has_cards = any(day.recall for day in days)
        self._minutes_chart.show_plot(
            partial(plot_forecast_minutes, days) if has_cards else "Nothing to study"
        )
        self._recall_chart.show_plot(partial(plot_forecast_recall, days) if has_cards else "Nothing to study")

    def _build_row(self, forecast: DayForecast) -> TableRow:
        day_label = format_relative_date(forecast.day, self.learner.today)
        if day_label[0].isdigit() and forecast.day.year == self.learner.today.year:
            day_label = f"{forecast.day:%a} {day_label}"
        cells = [
            f"{day_label} ◆ exam" if forecast.exam_decks else day_label,
            forecast.reviews.format_count(),
            f"{forecast.new.mean:,.0f}",
            forecast.minutes.format_count(),
            forecast.recall.format_percent() if forecast.recall else "",
        ]
        return TableRow(cells, is_muted=not (forecast.minutes.mean or forecast.exam_decks))

    def action_cycle_deck(self) -> None:
        """Select the next studied deck that does not inherit its goal, or all decks after the last."""
        configs = map(self.learner.choices.get_deck_config, self.collection.decks.names())
        options: list[str | None] = [None]
        options += [
            config.deck_name
            for config in configs
            if config.is_studied and config.goal_deck_id == config.deck_id
        ]
        next_index = options.index(self._deck_name) + 1 if self._deck_name in options else 0
        self._deck_name = options[next_index % len(options)]
        self.reload_data()

    def action_cycle_horizon(self) -> None:
        """Select the next forecast horizon."""
        next_index = _HORIZON_OPTIONS_DAYS.index(self._horizon_days) + 1
        self._horizon_days = _HORIZON_OPTIONS_DAYS[next_index % len(_HORIZON_OPTIONS_DAYS)]
        self.reload_data()
