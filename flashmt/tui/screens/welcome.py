"""The first-run screen, which lists the starter decks."""

from typing import NamedTuple, override

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widgets import Label, OptionList
from textual.widgets.option_list import Option

from flashmt import shipped
from flashmt.tui.base import show_user_errors
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.session import StudySession
lazy from flashmt.tui.dialogs.placement import notify_placement_offer


class StarterDeck(NamedTuple):
    """A bundled deck. `filename` is relative to `shipped.DECKS`."""

    name: str
    filename: str
    description: str


STARTER_DECKS = (
    StarterDeck("Spanish", "spanish.csv", "500 words, with examples"),
    StarterDeck("French", "french.csv", "300 words, with examples"),
    StarterDeck("German", "german.tsv", "300 words, with plurals"),
    StarterDeck("Japanese kana", "japanese-kana.txt", "hiragana and katakana"),
    StarterDeck("Japanese words", "japanese-words.csv", "300 words, with readings"),
)


class WelcomeScreen(BaseScreen):
    """A menu of the ways to get cards: a starter deck, frequent words, an import, or the add dialog."""

    ROUTE_NAME = "starters"

    @override
    def compose_body(self) -> ComposeResult:
        with Container(id="center-container"), Vertical(classes="panel centered-panel") as panel:
            panel.border_title = "flashmt"
            yield Label("What would you like to learn?", classes="headline")
            yield OptionList(
                *(_build_option(deck.name, deck.description) for deck in STARTER_DECKS),
                None,
                _build_option("Frequent words", "thousands, skipping those you know", route_name="generate"),
                _build_option("Words of a text", "from a book, subtitles or a Kindle", route_name="mine"),
                _build_option("Import a file", "from Anki, Quizlet or a spreadsheet", route_name="import"),
                _build_option("Write my own cards", "", route_name="add"),
                compact=True,
                classes="menu",
            )
            yield Label("The starter decks are model-written.", classes="hint")

    @override
    def reload_data(self) -> None:
        """Open the deck list if this is the root screen and a deck now exists."""
        if self.app.screen_stack[1] is self and self.collection.decks.names():
            self.app.open_route("decks")

    @show_user_errors
    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Open the option's route, or import and study its starter deck."""
        if event.option_id:
            self.app.open_route(event.option_id)
            return
        deck = STARTER_DECKS[event.option_index]
        self.collection.import_file(shipped.DECKS / deck.filename, deck.name, history_for=self.learner)
        self.app.open_route("study", StudySession(self.learner, deck.name))
        notify_placement_offer(self.app, deck.name)


def _build_option(title: str, description: str, route_name: str | None = None) -> Option:
    return Option(Content.assemble((f" {title:<20}", "bold"), (description, "dim")), route_name)
