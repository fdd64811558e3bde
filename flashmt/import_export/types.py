"""The options and the summary of an import."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from flashmt.formats.bundle import ImportNotice, TableLayout
from flashmt.language.detection import DeckLanguages
from flashmt.rendering.rendered_card import RenderedCard
from flashmt.text import pluralize


class ImportOptions(TypedDict, total=False):
    """The keyword options of an import. Options that are omitted or None are detected from the file."""

    dry_run: bool
    """Return the summary without changing the collection."""
    reverse: bool
    """Also create a back-to-front card for each row of a word list."""
    apply_corrections: bool | Collection[int]
    """The `SuggestedCorrection.number` of each correction to apply, or True for all.

    It also applies the corrections that an earlier import of the file added as new notes.
    """
    language: str | None
    """The language being learned, as a BCP 47 tag, or "none". `native_language` is that of the meanings."""
    native_language: str | None
    front: str | None
    """The name or 1-based number of a column or field. `back` has the same format."""
    back: str | None
    separator: str | None
    row_separator: str | None
    encoding: str | None
    header: bool | None


class PreviewCard(NamedTuple):
    """A sample card of the file, with the name of its target deck."""

    deck: str
    rendered_card: RenderedCard


class TemplateFallback(NamedTuple):
    """A template that a terminal cannot render, and the fields that are shown instead."""

    note_type: str
    reason: str
    fields: tuple[str, ...]
    """All fields of the note type."""
    front: tuple[str, ...]
    back: tuple[str, ...]


class SuggestedCorrection(NamedTuple):
    """A row that was added as a new note, but may be a correction of a stored one."""

    number: int
    """The 1-based index of the row among the file's notes."""
    line: int | None
    old_text: str
    new_text: str

    def __str__(self) -> str:
        line_text = f", line {self.line}" if self.line else ""
        return f"number {self.number}{line_text}: “{self.old_text}” → “{self.new_text}”"


class ImportUndoSummary(NamedTuple):
    """The result of undoing an import."""

    filenames: list[str]
    removed_cards: int
    kept_cards: int
    """The number of added cards that stay, because their note was answered, edited or moved since."""
    reverted_notes: int
    removed_reviews: int
    """The number of answers that came from the files."""

    def __str__(self) -> str:
        text = (
            f"{', '.join(self.filenames)}: {pluralize(self.removed_cards, 'card')} removed, "
            f"{pluralize(self.reverted_notes, 'note')} changed back"
        )
        if self.removed_reviews:
            text += f", {pluralize(self.removed_reviews, 'imported review')} removed"
        if self.kept_cards:
            text += f"; {pluralize(self.kept_cards, 'card')} kept, as answered, edited or moved since"
        return text + "."


@dataclass
class ImportSummary:
    """The result of importing one file. Control characters in text from the file are escaped."""

    filename: str
    format: str
    encoding: str | None = None
    separator: str | None = None
    layout: TableLayout | None = None

    notes: int = 0
    """The number of notes added. `cards`, `reviews` and `media` also count additions."""
    cards: int = 0
    reviews: int = 0
    media: int = 0
    updated: int = 0
    unchanged: int = 0
    changes: list[ImportNotice] = field(default_factory=list)
    """The old and new text of each note whose fields changed."""
    suggestions: list[SuggestedCorrection] = field(default_factory=list)
    skipped: list[ImportNotice] = field(default_factory=list)
    remarks: list[ImportNotice] = field(default_factory=list)
    fallbacks: list[TemplateFallback] = field(default_factory=list)
    decks: list[str] = field(default_factory=list)
    """The decks that contain the file's cards."""
    languages: list[DeckLanguages] = field(default_factory=list)
    """The distinct languages of those of `decks` that are vocabulary."""
    preview_cards: list[PreviewCard] = field(default_factory=list)

    file_review_count: int = 0
    has_history: bool = False
    """Whether the file contains answers or schedules."""
    may_be_shared: bool = False
    """Whether the history may be another person's, so that the user should confirm its import."""
    is_history_imported: bool = False
