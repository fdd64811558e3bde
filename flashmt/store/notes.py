"""Rows of notes, note types and cards."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from flashmt.rendering.fields import FIELD_SEPARATOR
from flashmt.store.database import ID_LIST, Database, encode_json_array
lazy from flashmt.store.models import NoteType
lazy from flashmt.store.orm import upsert_orm_row

# Latin, Greek and Cyrillic accents, Hebrew points and Arabic vowel marks, which searches ignore.
_DIACRITICS_PATTERN = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f\u0670]")


class NoteRow(NamedTuple):
    """The columns of `models.Note`, without the sync columns."""

    id: int
    note_type_id: int
    fields: str
    tags: str
    search: str
    source: str
    guid: str | None
    key: int
    former_keys: str
    edited: int
    anki_id: int | None = None
    imported: int | None = None
    occurrences: float | None = None
    creator: int | None = None


NOTE_COLUMNS = (
    "id",
    "note_type_id",
    "fields",
    "tags",
    "search",
    "source",
    "guid",
    "key",
    "former_keys",
    "edited",
    "anki_id",
    "imported",
    "occurrences",
    "creator",
)
"""The SQL columns, in the order of the fields of `NoteRow`."""


class CardRow(NamedTuple):
    """The columns of `models.Card`, without the sync columns."""

    id: int
    note_id: int
    ordinal: int
    deck_id: int
    position: int
    reverse: bool | None
    anki_id: int | None = None


CARD_COLUMNS = ("id", "note_id", "ordinal", "deck_id", "position", "reverse", "anki_id")
"""The SQL columns, in the order of the fields of `CardRow`."""


def normalize_search_text(text: str) -> str:
    """Return `text` case-folded and without diacritics, as searches compare it."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _DIACRITICS_PATTERN.sub("", decomposed))


def get_note_type_definition(db: Database, note_type_id: int) -> dict[str, Any]:
    """Return the stored definition of a note type, in the format of `NoteType.to_dict`."""
    definition: dict[str, Any] = json.loads(
        db.fetch_value("SELECT definition FROM note_type WHERE id = ?", note_type_id)
    )
    return definition


def upsert_note_type(db: Database, note_type_id: int, definition: dict[str, Any]) -> None:
    """Store `definition`, unless it is already stored."""
    stored_json = db.fetch_value("SELECT definition FROM note_type WHERE id = ?", note_type_id)
    definition_json = json.dumps(definition)
    if stored_json is None:
        # Adding or importing a note may insert its type, and neither should have to import SQLModel.
        db.upsert_rows("note_type", ("id", "definition"), [(note_type_id, definition_json)])
    elif stored_json != definition_json:
        upsert_orm_row(db, NoteType, {"id": note_type_id}, {"definition": definition})


def get_note_rows(db: Database, note_ids: Collection[int]) -> list[NoteRow]:
    """Return the notes `note_ids`, including deleted ones, in no particular order."""
    query = f"SELECT {', '.join(NOTE_COLUMNS)} FROM note WHERE id IN {ID_LIST}"
    return [NoteRow(*row) for row in db.fetch_rows(query, encode_json_array(note_ids))]


def list_note_cards(db: Database, note_id: int) -> list[CardRow]:
    """Return the note's undeleted cards, ordered by ordinal."""
    query = f"SELECT {', '.join(CARD_COLUMNS)} FROM card WHERE note_id = ? AND NOT deleted ORDER BY ordinal"
    return [CardRow(*row) for row in db.fetch_rows(query, note_id)]


def list_note_ids_for_cards(db: Database, card_ids: Collection[int]) -> list[int]:
    """Return the distinct notes of `card_ids`."""
    query = f"SELECT DISTINCT note_id FROM card WHERE id IN {ID_LIST}"
    return [note_id for (note_id,) in db.fetch_rows(query, encode_json_array(card_ids))]


def find_note_ids_by_field(db: Database, search_text: str) -> list[int]:
    """Return the undeleted notes in which an entire normalized field equals `search_text`."""
    query = """SELECT id FROM note
        WHERE NOT deleted AND instr(search, ?1) AND instr(?2 || search || ?2, ?2 || ?1 || ?2)"""
    return [note_id for (note_id,) in db.fetch_rows(query, search_text, FIELD_SEPARATOR)]


def get_next_card_position(db: Database) -> int:
    """Return the position after the last card in new-card order."""
    return int(db.fetch_value("SELECT coalesce(max(position), 0) + 1 FROM card"))


def upsert_notes(db: Database, notes: Iterable[NoteRow]) -> None:
    """Insert or update `notes`, undeleting them."""
    db.upsert_rows("note", NOTE_COLUMNS, notes)


def upsert_cards(db: Database, cards: Iterable[CardRow]) -> None:
    """Insert or update `cards`, undeleting them."""
    db.upsert_rows("card", CARD_COLUMNS, cards)


def move_cards(db: Database, card_ids: Collection[int], deck_id: int) -> None:
    """Move `card_ids` to the deck `deck_id`."""
    with db.transaction():
        db.execute(
            f"UPDATE card SET deck_id = ?, change_id = ? WHERE id IN {ID_LIST}",
            deck_id,
            db.ensure_change_id(),
            encode_json_array(card_ids),
        )


def set_cards_deleted(db: Database, card_ids: Collection[int], deleted: bool) -> None:
    """Delete or undelete `card_ids`. A note is deleted exactly when all its cards are.

    Events are kept, so an undeleted card has its history.
    """
    with db.transaction():
        parameters = deleted, db.ensure_change_id(), encode_json_array(card_ids)
        db.execute(f"UPDATE card SET deleted = ?, change_id = ? WHERE id IN {ID_LIST}", *parameters)
        db.execute(
            f"""UPDATE note SET deleted = ?1, change_id = ?2
            WHERE id IN (SELECT note_id FROM card WHERE id IN {ID_LIST})
                AND deleted != ?1
                AND ?1 = NOT EXISTS (SELECT 1 FROM card WHERE note_id = note.id AND NOT card.deleted)""",
            *parameters,
        )


class UsedNoteIds:
    """A container of all note ids for `derive_id`, which queries the database instead of loading them."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __contains__(self, note_id: object) -> bool:
        return bool(self._db.fetch_rows("SELECT 1 FROM note WHERE id = ?", note_id))
