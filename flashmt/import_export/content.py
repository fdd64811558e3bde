"""A note's imported content: its digest, and its recovery from the value history after a local edit.

Text is stored as written, but is compared and hashed in NFC.
"""

import unicodedata
from itertools import product
from typing import NamedTuple

from flashmt.store.database import Database
from flashmt.store.ids import derive_id
from flashmt.store.import_queries import DISCARDED_DIGEST, list_previous_note_values
from flashmt.store.notes import NoteRow

_MAX_TAG_VERSION_COUNT = 50


class NoteContent(NamedTuple):
    """The columns of a note that a file provides."""

    fields: str
    tags: str


def normalize_text(text: str) -> str:
    """Return the form of `text` that keys and comparisons use."""
    return unicodedata.normalize("NFC", text)


def compute_content_digest(fields: str, tags: str) -> int:
    """Return the `imported` column of a note that is imported with `fields` and `tags`."""
    # This equals `derive_id` of the two normalized strings, and is faster.
    return derive_id(unicodedata.normalize("NFC", f"{fields}\x1f{tags}"))


def has_imported_digest(note: NoteRow, fields: str, tags: str) -> bool:
    """Return whether `note` was last imported with `fields` and `tags`."""
    # Released versions hashed the notes of Anki packages without normalization.
    return note.imported == derive_id(fields, tags) or note.imported == compute_content_digest(fields, tags)


def load_imported_content(db: Database, note: NoteRow) -> NoteContent:
    """Return the content with which `note` was last imported, or its current content if that is unknown."""
    current = NoteContent(note.fields, note.tags)
    if note.imported == DISCARDED_DIGEST:
        digests = filter(None, list_previous_note_values(db, note.id, "imported"))
        note = note._replace(imported=next(digests, None))
    if note.imported is None or has_imported_digest(note, *current):
        return current
    field_versions = dict.fromkeys([note.fields, *list_previous_note_values(db, note.id, "fields")])
    tag_versions = list(dict.fromkeys([note.tags, *list_previous_note_values(db, note.id, "tags")]))
    # The imported tags are the oldest version, unless a later import changed them.
    del tag_versions[_MAX_TAG_VERSION_COUNT:-1]
    versions = map(NoteContent._make, product(field_versions, tag_versions))
    return next((version for version in versions if has_imported_digest(note, *version)), current)
