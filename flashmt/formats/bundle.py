"""`NoteBundle`: the format-neutral contents of a file, which readers produce and writers consume."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import IO, NamedTuple

import numpy as np

from flashmt.bulk import build_records_from_rows
from flashmt.rendering.notetype import NoteType

BUNDLE_REVIEW_DTYPE = np.dtype([("card", "i8"), ("time", "i8"), ("rating", "i8"), ("duration", "i8")])
"""One review: an index into `NoteBundle.cards`, epoch milliseconds, a rating and a duration in ms."""
RESET_PSEUDO_RATING = 0
"""The `rating` of a row that resets its card to new."""
INTERVAL_PSEUDO_RATING = -1
"""The `rating` of a row that replaces the missing start of a log. Its `duration` is an interval in days."""

TITLE_REASON = "is a title"
COMMENT_REASON = "is a comment"
HORIZONTAL_RULE_REASON = "is a horizontal rule"

_ANNOTATION_REASONS = (TITLE_REASON, COMMENT_REASON, HORIZONTAL_RULE_REASON)
_MAX_EXCERPT_LENGTH = 60
_MAX_LISTED_NAME_COUNT = 5


class BundleNote(NamedTuple):
    """A note in a file."""

    note_type_index: int
    """An index into `NoteBundle.note_types`."""
    fields: str
    """HTML fields, joined by `join_fields`."""
    tags: str = ""
    guid: str | None = None
    line_number: int | None = None
    edited_at_ms: int | None = None
    """Epoch milliseconds, if the file records it."""
    anki_id: int | None = None
    occurrences: float | None = None
    """How often the learner will meet the word."""


class BundleCard(NamedTuple):
    """A card in a file."""

    note: int
    """An index into `NoteBundle.notes`."""
    ordinal: int
    deck_name: str
    """Empty if the file names no deck."""
    anki_id: int | None = None


class BundleSchedule(NamedTuple):
    """The schedule of a started card."""

    card_index: int
    due_day: int
    """As returned by `date.toordinal()`."""
    interval_days: int
    rescheduled_at_ms: int | None = None
    """When the due day was set manually, in epoch milliseconds."""


class BundleFlag(NamedTuple):
    """The flag of a card."""

    number: int
    """From 1 to 7; see `flashmt.flags`."""
    time_ms: int
    """An upper bound on the time at which it was set, in epoch milliseconds."""


class BundleGoal(NamedTuple):
    """A deck's goal. None means that the file has no value."""

    new_per_day: int | None = None
    recall: float | None = None
    """The mean recall over all days."""
    retention: float | None = None
    """The recall at review time, from which `recall` is derived."""


class ImportNotice(NamedTuple):
    """A warning about a row, a note or the whole file."""

    line: int | None
    reason: str
    text: str = ""
    """An excerpt of the row or note."""

    @property
    def is_annotation(self) -> bool:
        """Whether the line is a title, a comment or a horizontal rule, and so was not meant as a card."""
        return self.reason.endswith(_ANNOTATION_REASONS)

    def __str__(self) -> str:
        return (f"line {self.line}: " if self.line else "") + self.reason + (self.text and f": {self.text}")


class TableLayout(NamedTuple):
    """The column names of a table, and those chosen as the front and the back."""

    columns: tuple[str, ...]
    front: str
    back: str


@dataclass
class NoteBundle:
    """The notes, cards, media and history of one file, and a record of how the file was read."""

    format_name: str = ""
    note_types: list[NoteType] = field(default_factory=list)
    notes: list[BundleNote] = field(default_factory=list)
    cards: list[BundleCard] = field(default_factory=list)
    """In the order of introduction."""
    deck_descriptions: dict[str, str] = field(default_factory=dict)
    """By deck name."""
    media_openers: dict[str, Callable[[], IO[bytes]]] = field(default_factory=dict)
    """A function that opens each media file, by the name that notes reference."""

    review_log: np.ndarray = field(default_factory=lambda: np.empty(0, BUNDLE_REVIEW_DTYPE))
    """Sorted by card, then by time."""
    schedules: list[BundleSchedule] = field(default_factory=list)
    suspension_times: dict[int, int] = field(default_factory=dict)
    """An upper bound on the time of suspension, in epoch milliseconds, by card index."""
    flags: dict[int, BundleFlag] = field(default_factory=dict)
    """By card index."""
    deck_goals: dict[str, BundleGoal] = field(default_factory=dict)
    """By deck name, including the ancestors of the decks that have cards."""
    is_possibly_shared: bool = False
    """Whether the history may belong to another person."""

    encoding: str | None = None
    separator: str | None = None
    table_layout: TableLayout | None = None
    skipped_notices: list[ImportNotice] = field(default_factory=list)
    """One for each row or note that produced no card, other than a header or a directive."""
    notices: list[ImportNotice] = field(default_factory=list)

    _index_by_note_type: dict[NoteType, int] = field(default_factory=dict)

    def register_note_type(self, note_type: NoteType) -> int:
        """Return the index of `note_type` in `note_types`, appending it if it is new."""
        index = self._index_by_note_type.setdefault(note_type, len(self.note_types))
        if index == len(self.note_types):
            self.note_types.append(note_type)
        return index

    def add_note(self, note: BundleNote, ordinals: Sequence[int], deck_name: str) -> None:
        """Append `note`, with one card in `deck_name` for each of `ordinals`."""
        self.add_notes([note], [ordinals], [deck_name])

    def add_notes(
        self, notes: list[BundleNote], ordinals: Iterable[Sequence[int]], deck_names: Iterable[str]
    ) -> None:
        """Append `notes` and their cards. `ordinals` and `deck_names` have one element for each note."""
        card_rows = [
            (note_index, ordinal, deck_name, None)
            for note_index, note_ordinals, deck_name in zip(count(len(self.notes)), ordinals, deck_names)
            for ordinal in note_ordinals
        ]
        self.cards += build_records_from_rows(BundleCard, card_rows)
        self.notes += notes


@dataclass(frozen=True)
class ReadOptions:
    """User options that override detection. None means that the reader detects the value."""

    front: str | None = None
    """The name or the 1-based number of a column or field. `back` has the same form."""
    back: str | None = None
    separator: str | None = None
    row_separator: str | None = None
    encoding: str | None = None
    header: bool | None = None


def build_bundle_review_log(
    card_indices: np.ndarray, times_ms: np.ndarray, ratings: np.ndarray, durations_ms: np.ndarray
) -> np.ndarray:
    """Combine four arrays of shape (review_count,) into one array of `BUNDLE_REVIEW_DTYPE`."""
    return np.asarray(
        np.rec.fromarrays([card_indices, times_ms, ratings, durations_ms], dtype=BUNDLE_REVIEW_DTYPE)
    )


def format_names(names: Iterable[str]) -> str:
    """Return the first few of `names` in sorted order, quoted, and the number of the others."""
    sorted_names = sorted(names)
    text = ", ".join(f"“{name}”" for name in sorted_names[:_MAX_LISTED_NAME_COUNT])
    omitted_count = len(sorted_names) - _MAX_LISTED_NAME_COUNT
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def truncate_excerpt(text: str) -> str:
    """Return the start of `text` on one line, for a notice or an error message."""
    line = " ".join(text[:200].split())
    return line if len(line) <= _MAX_EXCERPT_LENGTH else line[: _MAX_EXCERPT_LENGTH - 1] + "…"
