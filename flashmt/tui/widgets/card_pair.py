"""Two revealed cards, side by side."""

from typing import override

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Label

from flashmt.study.cards import Card
from flashmt.tui.base import ErrorBoundary
from flashmt.tui.widgets.card_view import CardView


class CardPairView(ErrorBoundary, Horizontal):
    """Displays two confused cards with their examples, each in a titled frame."""

    def __init__(self) -> None:
        super().__init__()
        self._views = CardView(classes="panel"), CardView(classes="panel")

    @override
    def compose(self) -> ComposeResult:
        yield from self._views

    def show_cards(self, cards: tuple[Card, Card], titles: tuple[str, str] = ("", "")) -> None:
        """Display both sides of each of `cards`, under its title."""
        for view, card, title in zip(self._views, cards, titles, strict=True):
            view.border_title = self.app.bidi.render_label(title)
            view.show_card(card.render_without_gap(), card.deck_config.languages)

    def scroll_cards(self, line_count: int) -> None:
        """Scroll both cards down by `line_count` lines."""
        for view in self._views:
            view.scroll_relative(y=line_count, animate=False)


class ConfusionPanel(ErrorBoundary, Vertical):
    """Replaces the study screen's card with a verdict, above the card and the one it was mistaken for."""

    def __init__(self) -> None:
        super().__init__()
        self.pair_view = CardPairView()
        self._verdict_label = Label()

    @override
    def compose(self) -> ComposeResult:
        yield self._verdict_label
        yield self.pair_view

    def show_confusion(self, card: Card, other: Card, feedback: Text | None) -> None:
        """Display `card` beside `other`. `feedback` is None unless the answer of `other` was typed."""
        lines = [*feedback.split("\n")] if feedback else []
        self._verdict_label.display = bool(lines)
        self._verdict_label.update(Text("\n").join(self.app.bidi.reorder_line(line, "L") for line in lines))
        self.pair_view.show_cards((card, other), ("This card", "You typed" if feedback else "You thought of"))
