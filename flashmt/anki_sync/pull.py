"""The first half of a sync: merge Anki's changes into the local collection, in one transaction."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from flashmt.anki_sync.decks import pull_deck_names
from flashmt.anki_sync.history import pair_logs, pull_history
from flashmt.anki_sync.pull_cards import (
    ChangedCard,
    DeletionResult,
    find_changed_cards,
    link_cards,
    pull_card_changes,
    pull_deletions,
    unlink_missing_cards,
    unlink_missing_notes,
)
from flashmt.anki_sync.pull_notes import NotePullResult, add_unlinked_notes, find_changed_notes, pull_notes
from flashmt.anki_sync.session import AnkiNoteRow, AnkiSession
from flashmt.anki_sync.state import CardLink
from flashmt.formats.anki.media_references import convert_references_from_anki
from flashmt.formats.anki.schema_retention import extract_embedded_columns
from flashmt.formats.bundle import NoteBundle
from flashmt.formats.media import find_media_references, sanitize_media_name
from flashmt.import_export.media import MediaCopyResult, MediaImporter
from flashmt.scheduler.deck_config import add_required_reverse_cards
from flashmt.store.database import ID_LIST, encode_json_array
from flashmt.store.deletions import undelete_cards
from flashmt.store.events import list_card_ids_after_event
from flashmt.store.import_queries import DISCARDED_DIGEST
from flashmt.store.media import get_media_directory


class PullResult(NamedTuple):
    """What `pull_changes` wrote."""

    notes: NotePullResult
    deletions: DeletionResult
    answer_count: int
    media_count: int
    moved_count: int
    """Moved cards and renamed decks."""
    status_card_ids: set[int]
    """The cards whose suspension or flag changed."""
    undeleted_card_ids: set[int]
    signatures: dict[int, int]
    """Anki's signature of each card for which it changed, by local id."""


@contextmanager
def open_pull_transaction(session: AnkiSession) -> Iterator[MediaImporter]:
    """Run the block in a transaction, which a preview rolls back. On an error, delete the copied media."""
    importer = MediaImporter(session.db, get_media_directory(session.db), dry_run=session.is_preview)
    try:
        with session.db.transaction(rollback=session.is_preview):
            yield importer
            importer.flush_copied_files()
            importer.record_files()
    except BaseException:
        importer.delete_copied_files()
        raise


def pull_changes(session: AnkiSession, media_importer: MediaImporter) -> PullResult:
    """Merge Anki's changes, and set the links to Anki's current rows. Progress rows are not updated."""
    session.report("Reading Anki", 0)
    renamed_count = pull_deck_names(session)
    missing_anki_ids = unlink_missing_cards(session)
    edited_note_ids = unlink_missing_notes(session, missing_anki_ids)
    note_rows = find_changed_notes(session)
    card_rows = find_changed_cards(session)
    session.report("Reading Anki", 0.2)
    media = _read_notes_and_copy_media(session, note_rows, media_importer)
    notes = pull_notes(session, media.bundle, note_rows)
    session.report("Merging", 0.4)
    # The links of the existing cards determine the decks of the new ones.
    cards = link_cards(session, card_rows, add_missing=False)
    notes.added_ids, notes.goal_notices = add_unlinked_notes(session, media.bundle, note_rows)
    linked_ids = {card.row.id for card in cards}
    cards += link_cards(session, [row for row in card_rows if row.id not in linked_ids], add_missing=True)
    session.report("Merging", 0.6)
    signatures = {link.card_id: row.signature for row, link, _ in cards if row.signature != link.signature}
    pairing = pair_logs(session, list_history_links(session, set(signatures)))
    history = pull_history(session, pairing, set(signatures))
    undeleted_ids = _undelete_used_cards(session, cards, history.answered_card_ids, notes.edited_ids)
    moved_count, status_card_ids = pull_card_changes(session, cards)
    deletions = pull_deletions(session, missing_anki_ids, edited_note_ids)
    if moved_count or undeleted_ids:
        add_required_reverse_cards(session.db)
    return PullResult(
        notes,
        deletions,
        history.answer_count,
        media.added_count,
        moved_count + renamed_count,
        status_card_ids,
        undeleted_ids,
        signatures,
    )


def list_history_links(session: AnkiSession, changed_card_ids: set[int]) -> list[CardLink]:
    """Return the links of `changed_card_ids`, and of the cards with an event since the last push."""
    card_ids = list_card_ids_after_event(session.db, session.learner_id, session.state.last_event_id)
    return list(session.store.get_card_links("card_id", changed_card_ids.union(card_ids)).values())


def _read_notes_and_copy_media(
    session: AnkiSession, note_rows: dict[int, AnkiNoteRow], importer: MediaImporter
) -> MediaCopyResult:
    """Read the notes `note_rows`. Copy the files that they refer to, and those that only Anki has."""
    query = f"SELECT id FROM anki.cards WHERE nid IN {ID_LIST}"
    card_ids = [card_id for (card_id,) in session.db.fetch_rows(query, encode_json_array(note_rows))]
    bundle = session.read_bundle(card_ids, include_history=False) if card_ids else NoteBundle()
    anki_directory = session.profile.media_directory
    local_directory = get_media_directory(session.db)
    anki_names = {entry.name for entry in os.scandir(anki_directory) if entry.is_file()}
    local_keys = (
        {entry.name.casefold() for entry in os.scandir(local_directory)} if local_directory.is_dir() else ()
    )
    extract_embedded_columns(bundle)
    bundle.notes = [
        note._replace(fields=convert_references_from_anki(note.fields, anki_names))
        if "%" in note.fields
        else note
        for note in bundle.notes
    ]
    names = anki_names & {name for note in bundle.notes for name in find_media_references(note.fields)}
    names.update(
        name
        for name in anki_names
        if name.casefold() not in local_keys
        and not name.startswith(".")
        and sanitize_media_name(name).casefold() not in local_keys
    )
    openers = {name: partial(io.FileIO, anki_directory / name) for name in sorted(names)}
    return importer.copy_files(replace(bundle, media_openers=dict(openers)), session.report)


def _undelete_used_cards(
    session: AnkiSession, cards: list[ChangedCard], answered_card_ids: set[int], edited_note_ids: list[int]
) -> set[int]:
    """Undelete the cards that Anki has answered, edited or added again, and return their ids."""
    rows = session.db.fetch_rows(
        f"""SELECT id FROM card WHERE deleted AND id IN (
            SELECT value FROM json_each(?1)
            UNION SELECT card.id FROM card JOIN note ON note.id = note_id WHERE note.deleted AND note.id IN
                (SELECT value FROM json_each(?2))
            UNION SELECT card.id FROM card JOIN note ON note.id = note_id
                WHERE card.id IN (SELECT value FROM json_each(?3))
                AND (NOT ?4 OR imported = {DISCARDED_DIGEST}))""",
        encode_json_array(answered_card_ids),
        encode_json_array(edited_note_ids),
        encode_json_array(card.link.card_id for card in cards if card.is_newly_linked),
        session.is_first,
    )
    card_ids = session.store.get_card_links("card_id", [card_id for (card_id,) in rows]).keys()
    if card_ids:
        undelete_cards(session.db, card_ids)
    return set(card_ids)
