"""The card details screen."""

from datetime import timedelta
from functools import partial
from typing import override

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label

from flashmt.rating import Rating
from flashmt.study.browser import HistoryEntry
from flashmt.study.cards import Card
from flashmt.text import pluralize
from flashmt.tui.formatting import (
    RATING_LABELS,
    format_occurrence_count,
    format_optional_percent,
    format_relative_date,
)
from flashmt.tui.plots import plot_forgetting_curve, plot_interval_costs
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.chart import Chart
from flashmt.tui.widgets.table import Table, TableColumn, TableRow
lazy from flashmt.scheduler.explain import CardExplanation

_MAX_FRONT_WIDTH = 70


class CardInfoScreen(BaseScreen):
    """Displays a card's history, forgetting curve and scheduling rationale.

    The answer is omitted, since the screen can be opened before the answer is revealed.
    """

    def __init__(self, card_id: int) -> None:
        super().__init__()
        self._card_id = card_id
        self._details_label = Label(id="card-details")
        self._curve_chart = Chart("Chance of recall, and its likely range")
        self._curve_chart.border_subtitle = "○ seen  ● remembered  ✗ forgot  ◆ due"
        self._cost_chart = Chart("Best day to review: the lowest")
        self._cost_chart.border_subtitle = "seconds of extra study  ◆ due"
        self._history_table = Table(
            TableColumn("When"),
            TableColumn("Answer", 8),
            TableColumn("Forecast", 8, align_right=True),
            TableColumn("Time", 5, align_right=True, min_table_width=50),
            empty_message="Not studied yet",
        )
        self._history_table.border_title = "History"

    @override
    def compose_body(self) -> ComposeResult:
        yield self._details_label
        yield self._curve_chart
        yield Horizontal(self._cost_chart, self._history_table, id="charts")

    @override
    def reload_data(self) -> None:
        if (card := next(self.learner.cards([self._card_id]), None)) is None:
            self.app.action_go_back()
            return
        history = self.learner.history(card.id)
        self._show_details(card, history, "")
        self._history_table.show_rows([self._build_history_row(entry) for entry in reversed(history)])
        self.load_in_background(
            partial(self.learner.schedule.explain, card.id), partial(self._show_explanation, card, history)
        )

    def _show_explanation(
        self, card: Card, history: list[HistoryEntry], explanation: CardExplanation
    ) -> None:
        sentences = [explanation.reason, *_describe_difficulty(explanation)]
        self._show_details(card, history, " ".join(filter(None, sentences)))
        plot_curve = partial(plot_forgetting_curve, explanation, self.learner.today)
        self._curve_chart.show_plot(plot_curve if explanation.curve else "After its first answer")
        plot_costs = partial(plot_interval_costs, explanation)
        if len(explanation.options) > 1:
            self._cost_chart.show_plot(plot_costs)
        elif explanation.options:
            self._cost_chart.show_plot("The last day before the exam")
        else:
            self._cost_chart.show_plot(
                "No review is planned" if explanation.curve else "After its first answer"
            )

    def _show_details(self, card: Card, history: list[HistoryEntry], rationale: str) -> None:
        ratings = [entry.rating for entry in history if entry.rating]
        details = [card.deck, pluralize(len(ratings), "answer")]
        if miss_count := ratings.count(Rating.AGAIN):
            details.append(f"missed {format_occurrence_count(miss_count)}")
        elif ratings:
            details.append("never missed")
        if card.recall is not None:
            details.append(f"{card.recall:.0%} recall now")
        front_text = self.app.bidi.render_cell(card.front, _MAX_FRONT_WIDTH).plain
        details_text = self.app.bidi.render_label(" · ".join(details)).plain
        self._details_label.update(
            Content.assemble((front_text, "bold"), "\n", (details_text, "$foreground-muted"), "\n", rationale)
        )

    def _build_history_row(self, entry: HistoryEntry) -> TableRow:
        study_day = (entry.time - timedelta(hours=self.learner.rollover_hour)).date()
        cells = [
            format_relative_date(study_day, self.learner.today),
            RATING_LABELS.get(entry.rating or 0, entry.action),
            format_optional_percent(entry.forecast),
            f"{entry.seconds:.0f} s" if entry.seconds else "",
        ]
        return TableRow(cells)


def _describe_difficulty(explanation: CardExplanation) -> list[str]:
    sentences = []
    if (quantile := explanation.difficulty_quantile) is not None:
        comparison = "harder" if quantile >= 0.5 else "easier"
        deck_fraction = min(max(quantile, 1 - quantile), 0.99)
        sentences.append(f"It is {comparison} than {deck_fraction:.0%} of its deck.")
    if explanation.is_leech:
        sentences.append(
            f"It is a leech: keeping it takes {explanation.leech_score:.1f} times as long as a new card."
        )
    return sentences
