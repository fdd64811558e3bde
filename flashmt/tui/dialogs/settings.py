"""The settings dialog."""

from collections.abc import Mapping
from typing import Any, override

from textual.app import ComposeResult

from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.themes import DARK_THEME, LIGHT_THEME
from flashmt.tui.widgets.form import create_form_row, create_hint_label
from flashmt.tui.widgets.option_selector import BOOLEAN_LABELS, OptionSelector

_BIDI_MODE_LABELS = frozendict(
    auto="tell by the terminal", flashmt="flashmt orders it", terminal="the terminal orders it"
)


class SettingsDialog(BaseDialog):
    """Edits the app's `Settings` and the active learner's rollover hour."""

    def __init__(self) -> None:
        super().__init__("Settings")
        theme_labels = {self.app.theme: self.app.theme} | {DARK_THEME.name: "dark", LIGHT_THEME.name: "light"}
        options_by_setting: dict[str, tuple[str, Mapping[Any, str]]] = {
            "theme": ("Theme", theme_labels),
            "two_buttons": ("Grades", {False: "Again, Hard, Good, Easy", True: "only Again and Good"}),
            "play_audio": ("Play sounds", BOOLEAN_LABELS),
            "speak_words": ("Say other words", BOOLEAN_LABELS),
            "show_images": ("Draw pictures", BOOLEAN_LABELS),
            "right_to_left": ("Right to left", _BIDI_MODE_LABELS),
        }
        self._rows_by_setting = {
            name: (title, OptionSelector(labels, getattr(self.app.settings, name)))
            for name, (title, labels) in options_by_setting.items()
        }
        hour_labels = {hour: f"{hour:02}:00" for hour in range(24)}
        self._rollover_hour_selector = OptionSelector(hour_labels, self.learner.rollover_hour)

    @override
    def compose_body(self) -> ComposeResult:
        for title, selector in self._rows_by_setting.values():
            yield create_form_row(title, selector)
        yield create_form_row("Day starts at", self._rollover_hour_selector)
        yield create_hint_label("↑ ↓ choose a line and ← → change it.")

    @override
    def apply_form(self) -> None:
        if self._rollover_hour_selector.value != self.learner.rollover_hour:
            self.learner.rollover_hour = self._rollover_hour_selector.value
        self.app.update_settings(
            **{name: selector.value for name, (_, selector) in self._rows_by_setting.items()}
        )
