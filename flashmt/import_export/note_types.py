"""Stores the note types of imported notes."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from flashmt.import_export.content import normalize_text
from flashmt.rendering.notetype import NoteType
from flashmt.store.database import Database
from flashmt.store.ids import derive_id
from flashmt.store.import_queries import has_note_type, list_note_type_ids_from_anki
from flashmt.store.note_content import get_cached_note_type
from flashmt.store.notes import upsert_note_type


def ensure_note_type(db: Database, note_type: NoteType) -> int:
    """Return the id of a stored type that equals `note_type`, inserting it if necessary.

    A stored type is never overwritten: its field mapping may have been changed for other notes.
    """
    definition = _get_identity(note_type)
    normalized_definition = _normalize_strings(definition)
    type_id = derive_id("note type", json.dumps(definition if note_type.anki_id else normalized_definition))
    while has_note_type(db, type_id):
        if _normalize_strings(_get_identity(get_cached_note_type(db, type_id))) == normalized_definition:
            return type_id
        type_id = derive_id(type_id)
    upsert_note_type(db, type_id, note_type.to_dict())
    return type_id


def update_anki_settings(db: Database, note_types: Iterable[NoteType]) -> None:
    """Copy the `anki_settings` of `note_types` to the stored types with the same Anki id and fields."""
    incoming_types = {note_type.anki_id: note_type for note_type in note_types if note_type.anki_settings}
    for type_id in list_note_type_ids_from_anki(db, [anki_id for anki_id in incoming_types if anki_id]):
        stored = get_cached_note_type(db, type_id)
        incoming = incoming_types[stored.anki_id]
        has_same_schema = stored.fields == incoming.fields and len(stored.templates) == len(
            incoming.templates
        )
        if has_same_schema and stored.anki_settings != incoming.anki_settings:
            upsert_note_type(db, type_id, replace(stored, anki_settings=incoming.anki_settings).to_dict())


def _get_identity(note_type: NoteType) -> dict[str, Any]:
    """Return the part of the definition from which the id is derived."""
    return replace(note_type, anki_settings="").to_dict()


def _normalize_strings(value: Any) -> Any:
    match value:
        case str():
            return normalize_text(value)
        case dict():
            return {key: _normalize_strings(item) for key, item in value.items()}
        case tuple() | list():
            return list(map(_normalize_strings, value))
        case _:
            return value
