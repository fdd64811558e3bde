"""The attributes of a note that matching uses."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from flashmt.import_export.content import normalize_text
from flashmt.rendering.fields import convert_html_to_text, split_fields


@dataclass(eq=False)
class MatchEntry:
    """An incoming or a stored note. Entries compare by identity."""

    fields: str
    """For a stored note, the fields as they were last imported."""
    digest: int | None
    guid: str | None
    anki_id: int | None
    kind: Hashable
    """The class of compatible note types. Notes of different kinds match only by GUID."""
    side_field_indices: tuple[int, int]
    source: str = ""
    edited_fields: str | None = None
    """The current fields, if they differ from `fields`."""
    is_same_file_or_deck: bool = True
    """Whether the note came from a file of the same name, or is in one of the import's target decks."""
    is_deleted: bool = False
    is_absent: bool = False
    """Whether the last imported version of its source did not contain the note."""

    @cached_property
    def side_texts(self) -> tuple[str, str]:
        """The front and the back as plain text, or as HTML if a side has no text."""
        return self._extract_side_texts(self.fields)

    @property
    def current_side_texts(self) -> tuple[str, str]:
        """The `side_texts` with local edits."""
        return self.side_texts if self.edited_fields is None else self._extract_side_texts(self.edited_fields)

    @cached_property
    def cell_texts(self) -> list[str]:
        """All fields, in the format of `side_texts`."""
        return list(map(_normalize_cell, split_fields(self.fields)))

    def _extract_side_texts(self, fields: str) -> tuple[str, str]:
        values = split_fields(fields)
        front_index, back_index = self.side_field_indices
        values += [""] * (max(front_index, back_index) + 1 - len(values))
        return _normalize_cell(values[front_index]), _normalize_cell(values[back_index])


type EntryPairs = dict[MatchEntry, MatchEntry]
"""The stored entry for each incoming entry."""
type KeyFunction = Callable[[MatchEntry], Hashable]
"""Returns a key for pairing entries. A falsy key matches nothing."""


def _normalize_cell(html: str) -> str:
    text = convert_html_to_text(html) if "<" in html or "&" in html else html
    return normalize_text(" ".join(text.split()) or html)
