"""Separate different notes that two devices created under the same id.

A note's id is derived from its first text, so that the same note added twice merges. If the two notes differ
by the time that they meet, the local one gets a new id before the merge. No other device has it yet, so its
cards and events can move with it.
"""

import json
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher
from operator import itemgetter

from flashmt.rendering.fields import split_fields
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.ids import derive_id
from flashmt.store.note_ids import change_note_id
from flashmt.store.notes import UsedNoteIds
from flashmt.sync.changeset import EVENT_BATCH_KIND, SYNCED_EVENT_COLUMNS, decode_changeset
from flashmt.sync.conflicts import CLASS_SOURCE_PREFIX
from flashmt.sync.receipts import CHANGE_RANGES_CONDITION, find_unsynced_change_ranges
from flashmt.sync.row_versions import RowVersion, get_content_versions

_MIN_CORRECTION_SIMILARITY = 0.6
_MAX_COMPARED_LENGTH = 200
_EVENT_KEY_COLUMNS = ("card_id", "sequence", "device", "time")


def separate_colliding_notes(
    db: Database, new_changesets: Collection[bytes], synced_changesets: Iterator[bytes]
) -> None:
    """Give a new id to each never-synced note whose id a different note has in `new_changesets`.

    Args:
        db: The collection.
        new_changesets: The changesets that are about to be merged, oldest first.
        synced_changesets: The target's other changesets. They are downloaded only if ids collide.
    """
    if not new_changesets or not (unsynced_ids := _find_unsynced_note_ids(db)):
        return
    remote_by_id = {note.id: note for note in iter_note_versions(new_changesets, unsynced_ids)}
    local_by_id = get_content_versions(db, "note", remote_by_id)
    note_ids = {note.id for note in local_by_id.values() if are_different_notes(note, remote_by_id[note.id])}
    if not note_ids:
        return
    # A synced note also looks unsynced after an edit of all its rows, or in a copy of an unsynced collection.
    note_ids -= {note.id for note in iter_note_versions(synced_changesets, note_ids)}
    note_ids -= _find_notes_with_shared_events(db, note_ids, new_changesets)
    with db.transaction():
        for note_id in sorted(note_ids):
            fields = local_by_id[note_id].values["fields"]
            change_note_id(db, note_id, derive_id("note", note_id, fields, used_ids=UsedNoteIds(db)))


def _find_unsynced_note_ids(db: Database) -> set[int]:
    """Return the notes that no receipt covers, nor any of their cards. A GUID or a hub identifies a note."""
    if not (change_ranges := find_unsynced_change_ranges(db)):
        return set()
    rows = db.fetch_rows(
        f"""SELECT id FROM note WHERE {CHANGE_RANGES_CONDITION} AND guid IS NULL AND instr(source, ?) != 1
        AND NOT EXISTS (SELECT 1 FROM card WHERE note_id = note.id AND NOT {CHANGE_RANGES_CONDITION})""",
        json.dumps(change_ranges),
        CLASS_SOURCE_PREFIX,
        json.dumps(change_ranges),
    )
    return {note_id for (note_id,) in rows}


def iter_note_versions(changesets: Iterable[bytes], note_ids: Collection[int]) -> Iterator[RowVersion]:
    """Yield every version of `note_ids` in the encoded `changesets`."""
    for data in changesets:
        for batch, _ in decode_changeset(data, only_kind="note"):
            yield from batch.with_rows([row for row in batch.rows if row[0] in note_ids]).to_versions()


def are_different_notes(local: RowVersion, remote: RowVersion) -> bool:
    """Return whether two independently created notes must stay two.

    A note that was typed in is the same only if its text is. Two imports of one row stay one note with the
    corrections of both, unless one side replaced both its front and its back.
    """
    if local.values["fields"] == remote.values["fields"]:
        return False
    local_texts = _list_field_history(local)
    remote_texts = _list_field_history(remote)
    if local_texts[-1] == remote_texts[-1]:
        return False
    base_text = next((text for text in reversed(local_texts) if text in remote_texts), None)
    if base_text is None or not local.values["source"]:
        return True
    return _is_replacement(base_text, local_texts[-1]) or _is_replacement(base_text, remote_texts[-1])


def _list_field_history(note: RowVersion) -> list[str]:
    """Return every value that `fields` has had, in NFC. The last is the current one."""
    texts = [*note.value_history.get("fields", ()), note.values["fields"]]
    return [unicodedata.normalize("NFC", text) for text in texts]


def _is_replacement(old_fields: str, new_fields: str) -> bool:
    """Return whether at least two fields were replaced by dissimilar text, and no more were kept."""
    similarities = [
        SequenceMatcher(None, old[:_MAX_COMPARED_LENGTH], new[:_MAX_COMPARED_LENGTH]).ratio()
        for old, new in zip(split_fields(old_fields), split_fields(new_fields), strict=False)
        if old and new
    ]
    replaced_count = sum(similarity < _MIN_CORRECTION_SIMILARITY for similarity in similarities)
    return replaced_count >= 2 and 2 * replaced_count >= len(similarities)


def _find_notes_with_shared_events(
    db: Database, note_ids: Collection[int], changesets: Iterable[bytes]
) -> set[int]:
    rows = db.fetch_rows(
        f"""SELECT note_id, {", ".join(_EVENT_KEY_COLUMNS)} FROM card JOIN event
        ON learner_id IN (SELECT id FROM learner) AND card_id = card.id WHERE note_id IN {ID_LIST}""",
        encode_json_array(note_ids),
    )
    note_id_by_event_key = {tuple(event_key): note_id for note_id, *event_key in rows}
    if not note_id_by_event_key:
        return set()
    get_event_key = itemgetter(*map(SYNCED_EVENT_COLUMNS.index, _EVENT_KEY_COLUMNS))
    return {
        note_id_by_event_key[event_key]
        for data in changesets
        for batch, _ in decode_changeset(data, only_kind=EVENT_BATCH_KIND)
        for event_key in map(get_event_key, batch.rows)
        if event_key in note_id_by_event_key
    }
