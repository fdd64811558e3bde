"""Undoes the last import. Whatever was answered, edited or moved since then is kept."""

from collections import defaultdict
from functools import cache, partial

from flashmt.errors import FlashmtError
from flashmt.import_export.columns import append_extra_fields, infer_column_map
from flashmt.import_export.content import NoteContent, has_imported_digest
from flashmt.import_export.goals import GoalChange, revert_goals
from flashmt.import_export.journal import ImportJournal, delete_journal, load_journal
from flashmt.import_export.merge import merge_content
from flashmt.import_export.note_types import ensure_note_type
from flashmt.import_export.origin import SourceState, save_source_state
from flashmt.import_export.types import ImportUndoSummary
from flashmt.rendering.fields import split_fields
from flashmt.scheduler.pending_rebuild import mark_memory_caches_stale
from flashmt.store.database import Database
from flashmt.store.decks import (
    DeckRow,
    bulk_upsert_decks,
    delete_decks,
    get_deck_key,
    list_decks,
)
from flashmt.store.deletions import restore_referenced_decks
from flashmt.store.events import get_last_event_id
from flashmt.store.import_events import (
    EventMove,
    cancel_imported_events,
    list_reviewed_card_ids,
    revert_event_moves,
)
from flashmt.store.import_queries import (
    DISCARDED_DIGEST,
    discard_cards,
    get_cards_including_deleted,
    list_deck_ids_with_cards,
    list_ids_modified_after,
    undiscard_cards,
    update_notes,
)
from flashmt.store.note_content import get_cached_note_type, replace_note_fields
from flashmt.store.notes import NoteRow, get_note_rows, list_note_ids_for_cards


def undo_last_import(db: Database, *, dry_run: bool) -> ImportUndoSummary:
    """Revert the last import in one transaction. Raise `FlashmtError` if there is none."""
    with db.transaction(rollback=dry_run):
        journal = load_journal(db)
        if journal is None:
            raise FlashmtError("There is no import to undo. Only the last one can be, on the same computer.")
        last_event_id = get_last_event_id(db)
        reviewed_ids = list_reviewed_card_ids(db, after_event_id=journal.event_id_range[1])
        removed_ids, kept_ids = _partition_added_cards(db, journal, reviewed_ids)
        reverted_count = _revert_notes(db, journal)
        discard_cards(db, removed_ids)
        undiscard_cards(db, journal.removed_card_ids)
        moves = list(map(EventMove._make, journal.event_moves))
        revert_event_moves(db, moves)
        review_count = cancel_imported_events(db, *journal.event_id_range, reviewed_ids | kept_ids)
        revert_goals(db, list(map(GoalChange._make, journal.goal_changes)))
        _revert_decks(db, journal, has_kept_cards=bool(kept_ids))
        for source_key, state in journal.source_states.items():
            save_source_state(db, source_key, SourceState(**state))
        mark_memory_caches_stale(db, after_event_id=last_event_id)
        delete_journal(db)
    return ImportUndoSummary(journal.filenames, len(removed_ids), len(kept_ids), reverted_count, review_count)


def _partition_added_cards(
    db: Database, journal: ImportJournal, reviewed_ids: set[int]
) -> tuple[set[int], set[int]]:
    """Return the ids of the added cards to delete, and of those to keep because their note is in use."""
    added_ids = set(journal.added_card_ids)
    note_ids = list_note_ids_for_cards(db, added_ids)
    modified_card_ids = list_ids_modified_after(db, "card", journal.change_id)
    modified_notes = get_note_rows(db, list_ids_modified_after(db, "note", journal.change_id))
    edited_note_ids = {
        note.id for note in modified_notes if not has_imported_digest(note, note.fields, note.tags)
    }
    card_ids_by_note = defaultdict(set)
    for card, is_deleted in get_cards_including_deleted(db, note_ids).values():
        if not is_deleted:
            card_ids_by_note[card.note_id].add(card.id)
    removed_ids: set[int] = set()
    kept_ids: set[int] = set()
    for note_id, card_ids in card_ids_by_note.items():
        # A reverse card that was generated later belongs to the import only if the whole note does.
        is_added_note = min(card_ids) in added_ids and card_ids - added_ids <= modified_card_ids
        imported_ids = card_ids if is_added_note else card_ids & added_ids
        is_moved = not modified_card_ids.isdisjoint(card_ids & added_ids)
        if is_moved or note_id in edited_note_ids or not reviewed_ids.isdisjoint(imported_ids):
            kept_ids |= imported_ids
        else:
            removed_ids |= imported_ids
    return removed_ids, kept_ids


def _revert_notes(db: Database, journal: ImportJournal) -> int:
    """Restore the fields that the import changed and that were not edited since. Return the note count."""
    versions = [(NoteRow(*before), NoteRow(*after)) for before, after in journal.note_versions]
    current_rows = {note.id: note for note in get_note_rows(db, [before.id for before, _ in versions])}
    fields_by_type_pair = defaultdict(list)
    for before, after in versions:
        fields_by_type_pair[after.note_type_id, before.note_type_id].append((after.fields, before.fields))
    get_type = partial(get_cached_note_type, db)
    column_maps = {
        (after_id, before_id): infer_column_map(get_type(after_id), get_type(before_id), rows)
        for (after_id, before_id), rows in fields_by_type_pair.items()
    }

    @cache
    def ensure_type(type_id: int, retained_names: tuple[str, ...]) -> int:
        if not retained_names:
            return type_id
        return ensure_note_type(db, append_extra_fields(get_type(type_id), retained_names))

    added_note_ids = set(list_note_ids_for_cards(db, journal.added_card_ids))
    rows = []
    reverted_count = 0
    for before, after in versions:
        current = current_rows[before.id]
        is_reimported = (current.note_type_id, current.imported) != (after.note_type_id, after.imported)
        if is_reimported or (before.imported == DISCARDED_DIGEST and before.id in added_note_ids):
            continue
        if (current.fields, current.tags) == (after.fields, after.tags):
            row = before
        else:
            content, retained_names, _ = merge_content(
                NoteContent(after.fields, after.tags),
                NoteContent(current.fields, current.tags),
                NoteContent(before.fields, before.tags),
                get_type(after.note_type_id),
                column_maps[after.note_type_id, before.note_type_id],
                prefer_local=True,
            )
            row = replace_note_fields(current, split_fields(content.fields), db.get_time_ms())._replace(
                note_type_id=ensure_type(before.note_type_id, retained_names),
                tags=content.tags,
                source=before.source,
                guid=before.guid,
                imported=before.imported,
                occurrences=before.occurrences,
            )
        rows.append(row)
        reverted_count += row._replace(imported=current.imported) != current
    update_notes(db, rows)
    return reverted_count


def _revert_decks(db: Database, journal: ImportJournal, *, has_kept_cards: bool) -> None:
    """Restore the decks' options, and delete the added decks that contain no card and no other deck."""
    restore_referenced_decks(db)
    decks_by_id = {deck.id: deck for deck in list_decks(db)}
    for before_values, after_values in journal.deck_versions:
        before, after = DeckRow(*before_values), DeckRow(*after_values)
        if deck := decks_by_id.get(before.id):
            reverted = DeckRow._make(
                old if current == imported else current
                for old, imported, current in zip(before, after, deck, strict=True)
            )
            # A reverse card that was kept would not be studied in a forward deck.
            reverse = deck.reverse and (before.reverse or has_kept_cards)
            bulk_upsert_decks(db, reverted._replace(reverse=reverse))
    empty_ids = (decks_by_id.keys() & journal.added_deck_ids) - list_deck_ids_with_cards(db)
    used_keys = [get_deck_key(deck.name) for deck in decks_by_id.values() if deck.id not in empty_ids]
    ancestor_keys = {key[:length] for key in used_keys for length in range(1, len(key))}
    delete_decks(
        db, [deck_id for deck_id in empty_ids if get_deck_key(decks_by_id[deck_id].name) not in ancestor_keys]
    )
