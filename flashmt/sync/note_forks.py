"""Separate different notes that two devices typed in under the same id, and both uploaded.

A mirrored directory can deliver one device's changesets after the other has uploaded its own. The id can no
longer change then, so one of the two texts is copied to a new note. Both devices derive the same copy.
"""

from collections import Counter
from collections.abc import Collection

from flashmt.rendering.fields import split_fields
from flashmt.scheduler.pending_rebuild import mark_memory_caches_stale
from flashmt.store.database import Database
from flashmt.store.events import get_last_event_id
from flashmt.store.ids import derive_card_id, derive_id
from flashmt.store.import_events import move_card_reviews
from flashmt.store.note_content import get_cached_note_type
from flashmt.store.notes import UsedNoteIds, list_note_cards, upsert_cards
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.id_collisions import are_different_notes, iter_note_versions
from flashmt.sync.row_versions import (
    RowVersion,
    get_content_versions,
    insert_row_versions,
    update_row_versions,
)

_NOTE_TABLE = SYNCED_TABLES["note"]
_NO_LEARNER_ID = 0


def fork_colliding_notes(db: Database, new_changesets: Collection[bytes]) -> None:
    """Fork each typed note whose id a different note of another creator has in `new_changesets`."""
    if not new_changesets:
        return
    note_ids = {note_id for (note_id,) in db.execute("SELECT id FROM note WHERE creator NOT NULL")}
    remote_notes = list(iter_note_versions(new_changesets, note_ids)) if note_ids else []
    local_by_id = get_content_versions(db, "note", {note.id for note in remote_notes})
    remote_by_id = {
        note.id: note
        for note in remote_notes
        if note.values["creator"] and _get_creators(note).isdisjoint(_get_creators(local_by_id[note.id]))
    }
    pairs = [
        (local_by_id[remote.id], remote)
        for remote in remote_by_id.values()
        if not (remote.values["deleted"] or local_by_id[remote.id].values["deleted"])
        and are_different_notes(local_by_id[remote.id], remote)
    ]
    if pairs:
        with db.transaction():
            last_event_id = get_last_event_id(db)
            for local, remote in pairs:
                _fork_note(db, local, remote)
            mark_memory_caches_stale(db, after_event_id=last_event_id)


def _get_creators(note: RowVersion) -> set[int]:
    return {*note.value_history.get("creator", ()), note.values["creator"]}


def _fork_note(db: Database, local: RowVersion, remote: RowVersion) -> None:
    """Copy one version to a new note, and give the old id the other version, superseding both."""
    # An edited note keeps the id, as it does on a device that merges the two versions without forking.
    forked, retained = sorted(
        (local, remote), key=lambda note: ("fields" in note.value_history, note.values["creator"])
    )
    fork_id = derive_id("fork", local.id, forked.values["creator"])
    cards = list_note_cards(db, local.id)
    if fork_id not in UsedNoteIds(db):
        fork = RowVersion(fork_id, forked.values, {}, forked.time)
        insert_row_versions(db, _NOTE_TABLE, _NO_LEARNER_ID, [(fork, db.ensure_change_id())])
    note_type = get_cached_note_type(db, local.values["note_type_id"])
    ordinals = note_type.list_card_ordinals(split_fields(forked.values["fields"]))
    templates = cards if forked is local else [cards[0]._replace(ordinal=ordinal) for ordinal in ordinals]
    upsert_cards(
        db, [card._replace(id=derive_card_id(fork_id, card.ordinal), note_id=fork_id) for card in templates]
    )
    if forked is local:
        for card in cards:
            move_card_reviews(db, card.id, derive_card_id(fork_id, card.ordinal))
    history = dict(retained.value_history)
    for column in _NOTE_TABLE.versioned_columns:
        if forked.values[column] != retained.values[column]:
            forked_values = Counter([*forked.value_history.get(column, ()), forked.values[column]])
            previous_values = history.get(column, [])
            history[column] = [*(forked_values - Counter(previous_values)).elements(), *previous_values]
    merged = retained._replace(value_history=history)
    update_row_versions(db, _NOTE_TABLE, _NO_LEARNER_ID, [(merged, db.ensure_change_id())])
