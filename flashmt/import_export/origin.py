"""The identity of an imported file, by which a later import finds the notes that came from it."""

from dataclasses import dataclass, field
from functools import cached_property

from flashmt.import_export.content import normalize_text
from flashmt.store.database import Database
from flashmt.store.decks import DECK_SEPARATOR, get_deck_key, split_deck_name

_DIRECTORY_METADATA_PREFIX = "folder of "
_STATE_METADATA_PREFIX = "state of "


@dataclass(frozen=True)
class SourceState:
    """What this device knows about the last import of a source. The defaults apply on other devices."""

    absent_note_ids: list[int] = field(default_factory=list)
    """The source's notes that the file did not contain."""
    corrections: list[tuple[int, int]] = field(default_factory=list)
    """The id of each note that was added as a possible correction, and of the note that it would correct."""
    last_edit_ms: int | None = None
    """The latest edit time of an imported note, if the format has edit times."""
    mined_deck_ids: list[int] = field(default_factory=list)
    """The decks that the source's words were counted toward, if it is a mined text."""


def load_source_state(db: Database, source_key: str) -> SourceState:
    """Return the stored state of `source_key`."""
    return SourceState(**db.get_metadata(_STATE_METADATA_PREFIX + source_key) or {})


def save_source_state(db: Database, source_key: str, state: SourceState) -> None:
    """Store `state` as metadata, which is not synced."""
    db.set_metadata(_STATE_METADATA_PREFIX + source_key, vars(state))
    db.invalidate_cache()


@dataclass(frozen=True)
class ImportOrigin:
    """Where a file comes from, and the deck into which it is imported."""

    name: str
    """The file name without its suffix, which is also the default deck name."""
    deck: str | None
    """The deck that the caller requested."""
    directory: str | None
    """None for a stream."""

    @cached_property
    def source_key(self) -> str:
        """The `source` column of the notes. A file that is imported into two decks is two sources."""
        return f"{normalize_text(self.name).casefold()}\n{self._deck_suffix}"

    @cached_property
    def source_prefixes(self) -> tuple[str, str]:
        """The prefixes of the source keys of this file's earlier imports. Older keys are not normalized."""
        suffix = self._deck_suffix if self.deck else ""
        return f"{normalize_text(self.name).casefold()}\n{suffix}", f"{self.name.casefold()}\n{suffix}"

    @property
    def _deck_suffix(self) -> str:
        return DECK_SEPARATOR.join(get_deck_key(self.deck or self.name)) + "\n"

    def has_same_name(self, source_key: str) -> bool:
        """Return whether `source_key` was imported from a file with this name."""
        return source_key.startswith(self.source_prefixes)

    def save_directory(self, db: Database) -> None:
        """Store `directory` as metadata: it is specific to this device, and must not be synced."""
        db.set_metadata(_DIRECTORY_METADATA_PREFIX + self.source_key, self.directory)

    def has_same_location(self, db: Database, source_key: str) -> bool:
        """Return whether `source_key` was last imported from a file with this name and directory."""
        has_same_name = self.directory is not None and self.has_same_name(source_key)
        return has_same_name and db.get_metadata(_DIRECTORY_METADATA_PREFIX + source_key) == self.directory

    def map_deck_names(self, file_deck_names: set[str]) -> dict[str, str]:
        """Return the collection's deck name for each deck name in the file.

        The requested deck replaces the file's top-level deck if there is only one, and otherwise becomes the
        parent of the top-level decks.
        """
        paths = {name: split_deck_name(name) for name in file_deck_names}
        if list(paths.values()) == [("Default",)]:  # Anki's default deck name is not informative.
            paths = dict.fromkeys(paths, ())
        if self.deck is None:
            return {name: DECK_SEPARATOR.join(path) or self.name for name, path in paths.items()}
        top_level_names = {path[0].casefold() for path in paths.values() if path}
        start = 1 if len(top_level_names) == 1 else 0
        return {name: DECK_SEPARATOR.join([self.deck, *path[start:]]) for name, path in paths.items()}
