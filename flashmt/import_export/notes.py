"""The `write_notes` stage of an import: inserts new notes and updates changed ones. It deletes nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from flashmt.formats.bundle import BundleNote, ImportNotice, NoteBundle
from flashmt.import_export.content import normalize_text
from flashmt.import_export.lookup import NoteMatches
from flashmt.import_export.note_types import update_anki_settings
from flashmt.import_export.notices import build_note_notice
from flashmt.import_export.origin import ImportOrigin
from flashmt.import_export.updates import NoteUpdater, NoteUpdateResult
from flashmt.rendering.fields import is_normalized_plain_text, split_fields
from flashmt.store.database import Database
from flashmt.store.ids import derive_id
from flashmt.store.import_queries import find_decks_by_search_text, get_all_note_ids
from flashmt.store.note_content import build_search_text, derive_text_key
from flashmt.store.notes import normalize_search_text


class NoteWriteResult(NamedTuple):
    """The result of `write_notes`."""

    note_ids: list[int]
    """The id of each note of the bundle."""
    added_count: int
    """Includes undeleted notes."""
    updates: NoteUpdateResult
    notices: list[ImportNotice]


def write_notes(
    db: Database, bundle: NoteBundle, matches: NoteMatches, origin: ImportOrigin, *, has_field_override: bool
) -> NoteWriteResult:
    """Write the notes and note types of `bundle`. Call it inside a transaction.

    With `has_field_override`, the bundle's front and back fields replace those stored for matched notes.
    """
    by_index = matches.by_index
    notices = [
        build_note_notice(
            bundle.notes[index], "could be a correction of several cards, so it was added beside them"
        )
        for index in matches.ambiguous_indices
    ]
    updater = NoteUpdater(db, bundle, matches, origin, has_field_override=has_field_override)
    new_ids, duplicate_notices = _insert_new_notes(db, bundle, matches, origin.source_key, updater)
    updates = updater.update_notes()
    update_anki_settings(db, bundle.note_types)
    remaining_ids = iter(new_ids)
    note_ids = [
        by_index[index].stored.note.id if index in by_index else next(remaining_ids)
        for index in range(len(bundle.notes))
    ]
    notices += duplicate_notices + updates.notices
    return NoteWriteResult(note_ids, len(new_ids) + updates.undeleted_count, updates, notices)


def _insert_new_notes(
    db: Database, bundle: NoteBundle, matches: NoteMatches, source_key: str, updater: NoteUpdater
) -> tuple[list[int], list[ImportNotice]]:
    """Insert the unmatched notes. Return their ids, and a notice for each likely duplicate."""
    notes = bundle.notes
    indices = [index for index in range(len(notes)) if index not in matches.by_index]
    if not indices:
        return [], []
    new_notes = map(notes.__getitem__, indices)
    type_indices, fields, tags, guids, _, edit_times, anki_ids, occurrences = zip(*new_notes, strict=True)
    type_ids = {type_index: updater.ensure_type_for_new_notes(type_index) for type_index in set(type_indices)}
    search_texts = _build_search_texts(fields)
    notices = []
    if stored_ids := get_all_note_ids(db):
        decks_by_text = find_decks_by_search_text(db, [text for text in search_texts if text.strip()])
        notices = [
            build_note_notice(
                notes[index], f"is likely a duplicate of a note in “{deck_name}”, and was added"
            )
            for index, search_text in zip(indices, search_texts, strict=True)
            if (deck_name := decks_by_text.get(search_text))
        ]
    keys, note_ids = _derive_keys_and_ids(notes, indices, search_texts, source_key, stored_ids)
    now_ms = db.get_time_ms()
    columns = {
        "id": note_ids,
        "note_type_id": [type_ids[type_index] for type_index in type_indices],
        "fields": fields,
        "tags": tags,
        "search": search_texts,
        "source": source_key,
        "guid": guids,
        "key": keys,
        "former_keys": "",
        "edited": [edit_time or now_ms for edit_time in edit_times],
        "anki_id": anki_ids,
        "occurrences": occurrences,
        "imported": list(map(matches.digests.__getitem__, indices)),
    }
    db.upsert_columns("note", columns)
    return note_ids, notices


def _build_search_texts(joined_fields: Sequence[str]) -> list[str]:
    """Return each note's search text, skipping the HTML conversion for plain text."""
    return [
        normalize_search_text(text)
        if is_normalized_plain_text(text)
        else build_search_text(split_fields(text))
        for text in joined_fields
    ]


def _derive_keys_and_ids(
    notes: list[BundleNote],
    indices: list[int],
    search_texts: list[str],
    source_key: str,
    stored_ids: set[int],
) -> tuple[list[int], list[int]]:
    """Return the pooling keys and the unused ids for the `notes` at `indices`."""
    counts_by_guid: dict[str | None, int] = {}
    occurrences = []  # A GUID can occur more than once in a file.
    for note in notes:
        occurrences.append(counts_by_guid.get(note.guid, 0))
        counts_by_guid[note.guid] = occurrences[-1] + 1
    salt = derive_id(source_key)  # The same row in another source is another note.
    used_ids = set(stored_ids)
    keys = []
    note_ids = []
    for index, search_text in zip(indices, search_texts, strict=True):
        guid = notes[index].guid
        key = (
            derive_id("guid", normalize_text(guid), occurrences[index])
            if guid
            else derive_text_key(search_text)
        )
        note_id = key if guid else key ^ salt
        while note_id in used_ids:
            note_id = derive_id(note_id, index)
        used_ids.add(note_id)
        keys.append(key)
        note_ids.append(note_id)
    return keys, note_ids
