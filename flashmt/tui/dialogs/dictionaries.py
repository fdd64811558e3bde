"""The dialog that lists the dictionaries, and adds one from a file or a download."""

from collections.abc import Callable
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Label

from flashmt.dictionary.descriptions import describe_dictionary
from flashmt.dictionary.index import DictionaryInfo
from flashmt.dictionary.library import suggest_pair
from flashmt.errors import FlashmtError
from flashmt.language.tags import get_base_language, get_language_name
from flashmt.progress import ProgressCallback
from flashmt.tui.base import BaseApp
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.dialogs.common import PromptDialog
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.widgets.form import create_button, create_form_row, create_hint_label, create_text_input

_SOURCES_TEXT = (
    "A pair of languages, such as es-en, is downloaded from WikDict (free, CC BY-SA), and works offline. "
    "Or give the path of a StarDict, dictd, Yomitan or Wiktionary file, or of a table of words and meanings."
)


def offer_dictionary(app: BaseApp, language: str | None, on_added: Callable[[], object]) -> None:
    """Explain how to get a dictionary for `language`, offer its download, and call `on_added` after that."""
    app.push_screen(DictionariesDialog(language, on_added))


class DictionariesDialog(BaseDialog):
    """Adds and removes dictionaries. With `on_added`, it closes after one is added, and calls that."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+r", "remove_dictionary", show=False)]

    def __init__(self, language: str | None = None, on_added: Callable[[], object] | None = None) -> None:
        heading = f"No {get_language_name(language)} dictionary yet" if language else "Dictionaries"
        super().__init__(heading, "Get it", close_label="Cancel" if on_added else "Close")
        self._added_callback = on_added
        self._installed_label = Label(classes="paragraph")
        deck_languages = self.collection.dictionaries.get_deck_languages(self.app.current_deck or "")
        installed_languages = {info.language for info in self.collection.dictionaries.list_installed()}
        if deck_languages.language and get_base_language(deck_languages.language) not in installed_languages:
            language = language or deck_languages.language
        pair = language and suggest_pair(language, deck_languages.native_language)
        self._source_input = create_text_input(pair, placeholder="es-en, or a path")
        self._language_input = create_text_input(placeholder="of a file's words; detected if empty")

    @override
    def compose_body(self) -> ComposeResult:
        yield self._installed_label
        yield create_form_row("Pair or file", self._source_input)
        yield create_form_row("Language", self._language_input)
        yield create_hint_label(_SOURCES_TEXT)

    @override
    def compose_buttons(self) -> ComposeResult:
        if not self._added_callback:
            yield create_button("ctrl+r  Remove", "screen.remove_dictionary")
        yield from super().compose_buttons()

    def on_screen_resume(self) -> None:
        """List the installed dictionaries, unless one is being offered."""
        infos, errors = self.collection.dictionaries.library.list_dictionaries()
        lines = [*(f"{info.name}: {describe_dictionary(info)}" for info in infos), *map(str, errors)]
        self._installed_label.update(self.app.bidi.render_label("\n".join(lines)))
        self._installed_label.display = bool(lines) and not self._added_callback

    @override
    def action_submit_form(self) -> None:
        """Download or index the source in the background."""
        if not self.is_active:
            return
        if not (source := self._source_input.value.strip().strip("'\"")):
            raise FlashmtError("Give a pair of languages, such as es-en, or the path of a file.")
        self.clear_error()
        dictionaries = self.collection.dictionaries
        language = self._language_input.value.strip() or None

        def add_dictionary(report: ProgressCallback) -> DictionaryInfo:
            return dictionaries.add(source, language, report=report)

        self.app.push_screen(ProgressDialog("Adding a dictionary", add_dictionary, self._handle_added))

    def _handle_added(self, info: DictionaryInfo) -> None:
        self._source_input.clear()
        if self._added_callback:
            self.app.notify(f"Added {describe_dictionary(info)}")
            self.action_close_dialog()
            self.app.call_later(self._added_callback)

    def action_remove_dictionary(self) -> None:
        """Ask for the name of a dictionary, and remove it."""
        dictionaries = self.collection.dictionaries
        names = [info.name for info in dictionaries.list_installed()]
        text = "Its name. Its source file and the cards made from it stay."
        self.app.push_screen(
            PromptDialog(
                "Remove a dictionary", text, dictionaries.remove, "".join(names[:1]), names, "Remove"
            )
        )
