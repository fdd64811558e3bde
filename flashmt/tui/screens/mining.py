"""The mining workflow: choosing a file, a preview in which words are deselected, and adding them."""

from functools import partial
from pathlib import Path
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Label

from flashmt.dictionary.library import MissingDictionaryError
from flashmt.language.tags import LANGUAGE_NAMES, get_language_name, normalize_language_tag
from flashmt.mining.types import MinedWord, MiningPreview, MiningSummary, UnknownLanguageError
from flashmt.progress import ProgressCallback
from flashmt.rendering.notetype import BASIC_NOTE_TYPE
from flashmt.rendering.renderer import render_card
from flashmt.text import pluralize
from flashmt.tui.base import BaseApp
from flashmt.tui.dialogs.common import PromptDialog
from flashmt.tui.dialogs.dictionaries import offer_dictionary
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.screens.file_picker import FilePickerScreen, FilePurpose
from flashmt.tui.widgets.card_view import CardView
from flashmt.tui.widgets.table import Table, TableColumn, TableRow

type _PreviewResult = MiningPreview | MissingDictionaryError | UnknownLanguageError


def create_text_picker(app: BaseApp) -> FilePickerScreen:
    """Create the screen for choosing a file to mine."""
    description = "Text, HTML, EPUB, subtitles, Kindle or KOReader look-ups"
    return FilePickerScreen(
        FilePurpose("Mine", description, app.collection.mining.SUPPORTED_SUFFIXES, open_mining_preview)
    )


def open_mining_preview(app: BaseApp, path: Path, language: str | None = None) -> None:
    """Analyze `path`, and open a `MiningScreen`. First ask for a missing language or dictionary."""

    def build_preview(report: ProgressCallback) -> _PreviewResult:
        try:
            return app.collection.mining.preview_file(
                path, learner=app.learner, report=report, language=language
            )
        except (MissingDictionaryError, UnknownLanguageError) as error:
            return error

    def show_result(result: _PreviewResult) -> None:
        if isinstance(result, UnknownLanguageError):
            _prompt_for_language(app, path)
        elif isinstance(result, MissingDictionaryError):
            offer_dictionary(app, result.language, partial(open_mining_preview, app, path, result.language))
        else:
            if isinstance(app.screen, MiningScreen):
                app.pop_screen()
            app.push_screen(MiningScreen(path, result))

    app.push_screen(ProgressDialog("Reading", build_preview, show_result))


def _prompt_for_language(app: BaseApp, path: Path) -> None:
    def retry_preview(text: str) -> None:
        app.call_later(open_mining_preview, app, path, normalize_language_tag(text))

    prompt = "The language of the text: a name, or a code such as de."
    app.push_screen(PromptDialog("Language", prompt, retry_preview, "", LANGUAGE_NAMES.values(), "Read"))


class MiningScreen(BaseScreen):
    """Lists the new words of `preview`, which is the analysis of `path`. All are selected at first."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "add_words", "Add", priority=True, tooltip="Make a card for each selected word"),
        Binding("space", "toggle_word", "Select", tooltip="Select or deselect this word"),
        Binding("asterisk", "toggle_all_words", "All", tooltip="Select every word, or none"),
        Binding("1", "toggle_rare_words", "Rare", tooltip="Select or deselect the words that occur once"),
        Binding("r", "choose_deck", "Deck", tooltip="Choose the deck for these words"),
        Binding("g", "choose_language", "Language", tooltip="Read the file in another language"),
    ]

    def __init__(self, path: Path, preview: MiningPreview) -> None:
        super().__init__()
        self._path = path
        self._preview = preview
        self._words = preview.new_words
        self._deck_name = preview.deck
        self._excluded_lemmas: set[str] = set()
        self._summary_label = Label(id="mining-summary")
        self._example_view = CardView(classes="panel")
        self._table = Table(
            TableColumn("Word", 22),
            TableColumn("Meaning"),
            TableColumn("Times", 5, align_right=True),
            TableColumn("Known", 5, align_right=True),
            empty_message="Every word is already in the collection",
        )

    @override
    def compose_body(self) -> ComposeResult:
        yield self._summary_label
        yield self._table
        yield self._example_view

    @override
    def reload_data(self) -> None:
        self._summary_label.update(self.app.bidi.render_label(_format_summary(self._preview)))
        selected_count = len(self._words) - len(self._excluded_lemmas)
        self._table.border_title = self.app.bidi.render_label(
            f"{selected_count:,} of {pluralize(len(self._words), 'new word')} for “{self._deck_name}”"
        )
        self._table.show_lazy_rows(len(self._words), self._build_row)

    def _build_row(self, index: int) -> TableRow:
        word = self._words[index]
        is_excluded = word.lemma in self._excluded_lemmas
        cells = [word.front, word.meaning, f"{word.occurrences:,}", f"{word.known_probability:.0%}"]
        return TableRow(cells, is_muted=is_excluded, indent="  " if is_excluded else "✓ ")

    def on_table_cursor_moved(self) -> None:
        """Display the meaning and the sentence of the word under the cursor."""
        if not self._words:
            return
        word = self._words[self._table.cursor_index]
        self._example_view.border_title = self.app.bidi.render_label(f"{word.front}: {word.meaning}")
        card = render_card(BASIC_NOTE_TYPE, [word.example or "&nbsp;", ""], 0)
        self._example_view.show_text([card.front.to_rich_text(False)])

    def on_table_row_selected(self) -> None:
        """Toggle the word that was double-clicked."""
        self._toggle_words([self._words[self._table.cursor_index]])

    def action_toggle_word(self) -> None:
        """Toggle the word under the cursor, and move to the next."""
        self._toggle_words(self._words[self._table.cursor_index :][:1])
        self._table.action_move_by_rows(1)

    def action_toggle_all_words(self) -> None:
        """Toggle all words."""
        self._toggle_words(self._words)

    def action_toggle_rare_words(self) -> None:
        """Toggle the words that occur once."""
        self._toggle_words([word for word in self._words if word.occurrences == 1])

    def _toggle_words(self, words: list[MinedWord]) -> None:
        """Deselect `words` if all are selected, and otherwise select them."""
        lemmas = {word.lemma for word in words}
        if self._excluded_lemmas.isdisjoint(lemmas):
            self._excluded_lemmas |= lemmas
        else:
            self._excluded_lemmas -= lemmas
        self.reload_data()

    def action_choose_deck(self) -> None:
        """Prompt for the target deck."""

        def set_deck(name: str) -> None:
            self._deck_name = name.strip() or self._preview.deck

        prompt = "The deck for these words, new or existing."
        self.app.push_screen(
            PromptDialog("Deck", prompt, set_deck, self._deck_name, self.collection.decks.names())
        )

    def action_choose_language(self) -> None:
        """Prompt for a language, and analyze the file again."""
        _prompt_for_language(self.app, self._path)

    def action_add_words(self) -> None:
        """Add the selected words, and open the deck list."""
        app = self.app

        def add_words(report: ProgressCallback) -> MiningSummary:
            report("Adding cards", 0)
            return app.collection.mining.add_words(
                self._preview, self._deck_name, excluded=self._excluded_lemmas, learner=app.learner
            )

        app.push_screen(ProgressDialog("Mining", add_words, partial(_show_mining_result, app)))


def _show_mining_result(app: BaseApp, summary: MiningSummary) -> None:
    app.current_deck = summary.deck
    app.open_route("decks")
    next_step = (
        "g sets a date" if summary.preview.is_placed else "p tests which words you know, g sets a date"
    )
    app.notify(
        f"Added {pluralize(summary.notes, 'note')} to “{summary.deck}”. {next_step}, and U undoes it.",
        timeout=12,
    )


def _format_summary(preview: MiningPreview) -> str:
    parts = [
        get_language_name(preview.language),
        f"{pluralize(len(preview.words) - len(preview.new_words), 'word')} already in the collection",
        f"{len(preview.missing_words):,} not in the dictionary",
    ]
    if preview.coverage is None:
        return " · ".join(parts)
    caveat = "" if preview.is_placed else " (rough until you take a placement test)"
    return " · ".join(parts) + f"\nYou would understand about {preview.coverage:.0%} today{caveat}."
