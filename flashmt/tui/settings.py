"""Display and audio settings of one data directory. Deck options are stored in the collection."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from flashmt.config import SETTINGS_FILENAME, read_config_file, update_config_file


@dataclass(frozen=True)
class Settings:
    """The app's settings. The field names are the keys of `settings.json`, so they must not change."""

    theme: str = "flashmt-dark"
    two_buttons: bool = False
    play_audio: bool = True
    speak_words: bool = False
    show_images: bool = True
    right_to_left: str = "auto"
    """Which program reorders right-to-left text: "flashmt", "terminal", or "auto" to detect it."""
    voices: dict[str, str] = field(default_factory=dict)
    """The text-to-speech language code of each deck, by deck id."""
    folded: list[int] = field(default_factory=list)
    """The ids of the decks that are collapsed in the deck list."""

    @classmethod
    def from_directory(cls, data_directory: Path) -> Self:
        """Load the settings of `data_directory`, with the default for each missing or wrongly typed value."""
        stored_values = read_config_file(data_directory / SETTINGS_FILENAME)
        valid_values = {
            name: stored_values[name]
            for name, default_value in vars(cls()).items()
            if type(stored_values.get(name)) is type(default_value)
        }
        return cls(**valid_values)

    def save_changes(self, data_directory: Path, **changes: Any) -> Self:
        """Write `changes` to the settings file in `data_directory`, and return the updated settings."""
        update_config_file(data_directory / SETTINGS_FILENAME, changes)
        return replace(self, **changes)
