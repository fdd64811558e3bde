"""The dialog that makes a deck of a language's most frequent words, and then offers a placement test."""

from typing import override

from textual.app import ComposeResult

from flashmt.dictionary.frequency_list import DEFAULT_WORD_COUNT, check_frequency_request
from flashmt.dictionary.library import MissingDictionaryError
from flashmt.errors import FlashmtError
from flashmt.language.frequency import has_frequency_data
from flashmt.language.tags import LANGUAGE_NAMES, get_base_language, get_language_name, normalize_language_tag
from flashmt.mining.types import MiningSummary
from flashmt.progress import ProgressCallback
from flashmt.text import pluralize
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.dialogs.dictionaries import offer_dictionary
from flashmt.tui.dialogs.placement import create_placement_dialog
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.parsing import parse_number_input
from flashmt.tui.widgets.form import create_form_row, create_hint_label, create_text_input

_HINT = "The cards come from a dictionary. A short placement test then skips the words that you know."


class GenerateDialog(BaseDialog):
    """Asks for the language and the number of words, and offers a dictionary if none is installed."""

    def __init__(self) -> None:
        super().__init__("The most frequent words", "Make the deck")
        dictionaries = self.collection.dictionaries
        languages = [dictionaries.get_deck_languages(self.app.current_deck or "").language]
        languages += [info.language for info in dictionaries.list_installed()]
        language = next(filter(None, languages), None)
        self._language_input = create_text_input(
            language and get_language_name(get_base_language(language)),
            placeholder="Spanish, or es",
            suggestions=[name for tag, name in LANGUAGE_NAMES.items() if has_frequency_data(tag)],
        )
        self._word_count_input = create_text_input(DEFAULT_WORD_COUNT)
        self._deck_input = create_text_input(
            placeholder="a new deck", suggestions=self.collection.decks.names()
        )

    @override
    def compose_body(self) -> ComposeResult:
        yield create_form_row("Language", self._language_input)
        yield create_form_row("Words", self._word_count_input)
        yield create_form_row("Deck", self._deck_input)
        yield create_hint_label(_HINT)

    @override
    def action_submit_form(self) -> None:
        """Generate the deck in the background, after getting a dictionary if necessary."""
        if not self.is_active:
            return
        self.clear_error()
        if not self._language_input.value.strip():
            raise FlashmtError("Name the language, such as Spanish or es.")
        language = normalize_language_tag(self._language_input.value)
        word_count = round(parse_number_input(self._word_count_input.value, "Words") or 0)
        check_frequency_request(language, word_count)
        dictionaries, learner = self.collection.dictionaries, self.learner
        deck_name = self._deck_input.value.strip() or None
        try:
            dictionaries.library.open_language(language).close()
        except MissingDictionaryError:
            offer_dictionary(self.app, language, self.action_submit_form)
            return

        def generate_deck(report: ProgressCallback) -> MiningSummary:
            return dictionaries.generate_deck(language, word_count, deck_name, learner=learner, report=report)

        self.app.push_screen(ProgressDialog("Making the deck", generate_deck, self._offer_placement))

    def _offer_placement(self, summary: MiningSummary) -> None:
        app = self.app
        self.action_close_dialog()
        app.current_deck = summary.deck
        app.open_route("decks")
        app.notify(f"Added {pluralize(summary.notes, 'word')} to “{summary.deck}”.")
        if app.learner.placement(summary.deck).is_recommended:
            app.push_screen(create_placement_dialog(app, summary.deck))
