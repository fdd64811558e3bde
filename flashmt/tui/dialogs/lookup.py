"""The dialog that looks a word up while it is typed."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Label

from flashmt.dictionary.cards import format_headword
from flashmt.dictionary.descriptions import describe_grammar, describe_sense
from flashmt.dictionary.entries import Entry
from flashmt.language.tags import get_base_language, get_language_name
from flashmt.study.cards import Card
from flashmt.study.dictionaries import NoteDraft
from flashmt.tui.base import BaseApp
from flashmt.tui.dialogs.add_note import AddNoteDialog
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.dialogs.dictionaries import DictionariesDialog
from flashmt.tui.widgets.form import create_form_row, create_text_input
from flashmt.tui.widgets.option_selector import OptionSelector
from flashmt.tui.workers import WorkerQueue

_MAX_DISPLAYED_SENSES = 8


def create_lookup_dialog(app: BaseApp, card: Card | None = None, *, is_revealed: bool = False) -> BaseDialog:
    """Create the dialog for the current deck's language or, if that has no dictionary, the offer of one.

    `card` is the one being studied. Its word is looked up if `is_revealed`.
    """
    dictionaries = app.collection.dictionaries
    deck_name = card.deck if card else app.current_deck or ""
    deck_language, native_language, word_on_back = dictionaries.get_deck_languages(deck_name)
    word = ""
    # Before the answer is shown, the entry would give it away.
    if card and deck_language and is_revealed:
        rendered_card = card.render_without_gap()
        word = rendered_card.front.text if rendered_card.is_reversed == word_on_back else rendered_card.answer
    languages = list(
        dict.fromkeys(get_base_language(info.language) for info in dictionaries.list_installed())
    )
    language = deck_language and get_base_language(deck_language)
    if not languages or (word and language and language not in languages):
        return DictionariesDialog(deck_language, partial(app.open_route, "lookup"))
    return LookupDialog(languages, language or languages[0], native_language, word.partition("\n")[0])


class LookupDialog(BaseDialog):
    """Displays the entries of a word in one of `languages`. Enter opens the add form with its note."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "scroll_entries(1)", show=False),
        Binding("up", "scroll_entries(-1)", show=False),
        Binding("pagedown", "scroll_entries(10)", show=False),
        Binding("pageup", "scroll_entries(-10)", show=False),
    ]

    def __init__(self, languages: list[str], language: str, native_language: str | None, word: str) -> None:
        super().__init__("Look up", "Make a card", close_label="Close")
        self._native_language = native_language
        self._word_input = create_text_input(word, placeholder="in any form")
        self._language_selector = OptionSelector({tag: get_language_name(tag) for tag in languages}, language)
        self._entries_label = Label()

    @override
    def compose_body(self) -> ComposeResult:
        yield create_form_row("Word", self._word_input)
        yield create_form_row("Language", self._language_selector)
        yield VerticalScroll(self._entries_label, id="entries", can_focus=False)

    def on_input_changed(self) -> None:
        """Look the word up in the background."""
        self.clear_error()
        self._look_up(self._show_entries)

    def on_option_selector_changed(self) -> None:
        """Look the word up in the other language."""
        self.on_input_changed()

    @override
    def action_submit_form(self) -> None:
        """Open the add form, after a lookup that includes the last key."""
        self._look_up(self._open_add_form)

    def action_scroll_entries(self, line_count: int) -> None:
        """Scroll down by `line_count` lines."""
        self.query_one("#entries").scroll_relative(y=line_count, animate=False)

    def _look_up(self, show_entries: Callable[[list[Entry]], None]) -> None:
        arguments = self._word_input.value, self._language_selector.value, self._native_language
        self.load_in_background(
            partial(self.collection.dictionaries.look_up, *arguments), show_entries, WorkerQueue.SEARCH
        )

    def _show_entries(self, entries: list[Entry]) -> None:
        render = self.app.bidi.render_label
        lines: list[Content] = []
        for entry in entries:
            headword, grammar = render(format_headword(entry)), render(describe_grammar(entry))
            lines.append(Content.assemble(headword.stylize("bold $primary"), "  ", grammar.stylize("dim")))
            for number, sense in enumerate(entry.senses[:_MAX_DISPLAYED_SENSES], 1):
                lines.append(Content.assemble((f"{number}. ", "dim"), render(describe_sense(sense))))
                lines += [
                    render(f"   {' – '.join(filter(None, example))}").stylize("dim")
                    for example in sense.examples[:1]
                ]
            lines.append(Content())
        if entries:
            names = ", ".join(dict.fromkeys(entry.dictionary_name for entry in entries))
            lines.append(render(f"From {names}.").stylize("dim"))
        elif self._word_input.value.strip():
            lines.append(Content("Not in the dictionary.").stylize("dim"))
        self._entries_label.update(Content("\n").join(lines))
        self.query_one("#entries").scroll_home(animate=False)

    def _open_add_form(self, entries: list[Entry]) -> None:
        if entries and self.is_active:
            self.app.push_screen_later(AddNoteDialog(NoteDraft.from_entries(entries)))
            self.action_close_dialog()
