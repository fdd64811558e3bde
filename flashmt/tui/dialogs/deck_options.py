"""The dialog for a deck's study options."""

from collections.abc import Mapping
from typing import override

from textual.app import ComposeResult

from flashmt.language.tags import LANGUAGE_NAMES
from flashmt.scheduler.deck_config import StudyDirection
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.speech import SPEECH_LANGUAGES
from flashmt.tui.widgets.form import create_form_row, create_hint_label, create_text_input
from flashmt.tui.widgets.option_selector import BOOLEAN_LABELS, OptionSelector

_DIRECTION_LABELS: Mapping[StudyDirection, str] = {
    "forward": "front to back",
    "reverse": "back to front",
    "both": "both ways",
}
_GAP_LABELS = frozendict({False: "alone", True: "as a gap in their example"})
_TEACH_FIRST_LABELS = frozendict({False: "test at once", True: "teach first, test later"})
_ORDER_LABELS = frozendict({False: "in the deck's order", True: "most useful first"})


class DeckOptionsDialog(BaseDialog):
    """Edits the active learner's options for `deck_name`, and the deck's text-to-speech language."""

    def __init__(self, deck_name: str) -> None:
        super().__init__(f"Options: {deck_name}")
        self._deck_config = config = self.learner.choices.get_deck_config(deck_name)
        self._studied_selector = OptionSelector(BOOLEAN_LABELS, config.is_studied)
        self._direction_selector = OptionSelector(_DIRECTION_LABELS, config.direction)
        self._gap_selector = OptionSelector(_GAP_LABELS, config.gap)
        self._typed_selector = OptionSelector(BOOLEAN_LABELS, config.typed)
        self._teach_first_selector = OptionSelector(_TEACH_FIRST_LABELS, config.teach_first)
        self._order_selector = OptionSelector(_ORDER_LABELS, config.useful_first)
        languages = self.collection.decks.get_languages(deck_name)
        self._initial_languages = tuple(
            LANGUAGE_NAMES.get(tag or "", tag or "")
            for tag in (languages.language, languages.native_language)
        )
        self._language_inputs = [
            create_text_input(text, "none", LANGUAGE_NAMES.values()) for text in self._initial_languages
        ]
        self._initial_voice = self.app.settings.voices.get(str(config.deck_id), "")
        self._voice_selector = OptionSelector(
            {"": "tell by the deck", **SPEECH_LANGUAGES}, self._initial_voice
        )

    @override
    def compose_body(self) -> ComposeResult:
        yield create_form_row("Study this deck", self._studied_selector)
        yield create_form_row("Word lists ask", self._direction_selector)
        yield create_form_row("Ask words", self._gap_selector)
        yield create_form_row("Type answers", self._typed_selector)
        yield create_form_row("New cards", self._teach_first_selector)
        yield create_form_row("New words come", self._order_selector)
        yield create_form_row("Language", self._language_inputs[0])
        yield create_form_row("Meanings in", self._language_inputs[1])
        yield create_form_row("Voice", self._voice_selector)
        yield create_hint_label("↑ ↓ choose a line and ← → change it. Sub-decks follow.")

    @override
    def apply_form(self) -> None:
        """Set only the changed options, so that the others are still inherited."""
        config = self._deck_config
        choices = self.learner.choices
        language, native_language = (field.value.strip() for field in self._language_inputs)
        if (language, native_language) != self._initial_languages:
            self.collection.decks.set_languages(config.deck_name, language or "none", native_language or None)
        choices.set(
            config.deck_name,
            direction=_get_changed_value(self._direction_selector, config.direction),
            gap=_get_changed_value(self._gap_selector, config.gap),
            typed=_get_changed_value(self._typed_selector, config.typed),
            teach_first=_get_changed_value(self._teach_first_selector, config.teach_first),
            useful_first=_get_changed_value(self._order_selector, config.useful_first),
        )
        if self._studied_selector.value and not config.is_studied:
            choices.subscribe(config.deck_name)
        elif config.is_studied and not self._studied_selector.value:
            choices.unsubscribe(config.deck_name)
        if self._voice_selector.value != self._initial_voice:
            voices = {
                str(choices.get_deck_config(name).deck_id): self._voice_selector.value
                for name in self.collection.decks.names()
                if f"{name}::".startswith(f"{config.deck_name}::")
            }
            self.app.update_settings(voices=self.app.settings.voices | voices)


def _get_changed_value[Value](selector: OptionSelector[Value], initial_value: Value) -> Value | None:
    return None if selector.value == initial_value else selector.value
