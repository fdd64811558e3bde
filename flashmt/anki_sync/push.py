"""The second half of a sync: write a `PushPlan` to Anki, in one transaction of the `anki` package."""

import time
from collections import defaultdict
from copy import replace
from itertools import batched

from anki.cards import CardId
from anki.collection import AddNoteRequest
from anki.decks import DeckId
from anki.models import NotetypeId
from anki.notes import Note, NoteId

from flashmt.anki_sync.decks import list_deck_pairs
from flashmt.anki_sync.fields import pad_fields
from flashmt.anki_sync.note_types import add_note_type
from flashmt.anki_sync.push_plan import CardStatus, PushPlan
from flashmt.anki_sync.schedules import write_due_days, write_revlog_rows, write_schedules
from flashmt.anki_sync.session import (
    CARD_COLUMNS_SQL,
    NOTE_ROWS_QUERY,
    SUSPENDED_SQL,
    TYPE_DEFINITIONS_QUERY,
    AnkiCardRow,
    AnkiNoteRow,
    AnkiSession,
    compute_type_digests,
)
from flashmt.anki_sync.state import TOKEN_CONFIG_KEY, CardLink, NoteLink, StateUpdate
from flashmt.errors import FlashmtError
from flashmt.formats.anki.media_references import convert_references_to_anki
from flashmt.formats.media import find_media_references, rename_media_references
from flashmt.rendering.fields import split_fields
from flashmt.rendering.notetype import REVERSE_ORDINAL
from flashmt.store.database import ID_LIST, encode_json_array
from flashmt.store.ids import generate_random_id
from flashmt.store.import_queries import get_cards_including_deleted
from flashmt.store.media import get_media_directory
from flashmt.store.note_content import get_cached_note_type
from flashmt.store.notes import NoteRow

_NOTE_BATCH_SIZE = 1000


def push_changes(session: AnkiSession, plan: PushPlan, update: StateUpdate) -> None:
    """Write `plan` entirely or not at all. Add the new links to `update`, and store it as pending."""
    writer = _PlanWriter(session, plan)

    def write_and_record() -> None:
        schema_time = writer.anki_db.scalar("SELECT scm FROM col")
        writer.write_plan()
        if writer.anki_db.scalar("SELECT scm FROM col") != schema_time:
            raise FlashmtError("The changes would force a one-way sync of Anki, so none of them was made.")
        writer.record_links(update)
        update.state = replace(update.state, token=generate_random_id(), deck_pairs=list_deck_pairs(session))
        session.profile.collection.set_config(TOKEN_CONFIG_KEY, update.state.token)
        session.report("Writing to Anki", 1)
        session.store.save_pending_update(update)

    try:
        writer.anki_db.transact(write_and_record)
    except BaseException:
        if session.profile.collection.get_config(TOKEN_CONFIG_KEY) == writer.initial_token:
            writer.delete_added_media()
        raise


class _PlanWriter:
    """Makes the writes of one plan, and tracks the ids that Anki assigns."""

    def __init__(self, session: AnkiSession, plan: PushPlan) -> None:
        self._session = session
        self._plan = plan
        self._collection = session.profile.collection
        assert self._collection.db
        self.anki_db = self._collection.db
        self.initial_token = self._collection.get_config(TOKEN_CONFIG_KEY)
        self._now_seconds = int(time.time())
        query = f"SELECT DISTINCT nid FROM cards WHERE id IN {ID_LIST}"
        removed_ids = encode_json_array(link.anki_id for link in plan.removed_cards)
        self._shortened_note_ids = self.anki_db.list(query, removed_ids)
        self._added_media_names: list[str] = []
        self._new_media_names: dict[str, str] = {}
        self._anki_deck_ids: dict[int, DeckId] = {}
        # These have local ids as keys.
        self._anki_note_ids = {edit.note.id: edit.link.anki_id for edit in plan.note_edits}
        linked_ids = {*plan.schedules, *plan.statuses, *plan.deck_ids_by_moved_card, *plan.deleted_card_ids}
        links = session.store.get_card_links("card_id", linked_ids)
        self._anki_card_ids = {card_id: link.anki_id for card_id, link in links.items()}
        self._deck_ids = {card_id: link.deck_id for card_id, link in links.items()}
        self._statuses = plan.statuses | {
            link.card_id: CardStatus(1, link.flag) for link in plan.disabled_cards
        }

    def write_plan(self) -> None:
        """Make all writes. Call it inside a transaction."""
        session, plan = self._session, self._plan
        self._add_media()
        self._write_decks()
        self._add_notes()
        self._edit_notes()
        self._add_cards()
        session.report("Writing to Anki", 0.8)
        self.anki_db.execute(
            f"DELETE FROM revlog WHERE id IN {ID_LIST}", encode_json_array(plan.retracted_row_ids)
        )
        write_revlog_rows(self.anki_db, plan.revlog_rows, plan.schedules, self._anki_card_ids)
        schedules = {self._anki_card_ids[card_id]: schedule for card_id, schedule in plan.schedules.items()}
        write_schedules(session, self.anki_db, schedules, self._now_seconds)
        write_due_days(session, self.anki_db, plan.due_changes)
        self._move_cards()
        self._write_statuses()
        self._collection.remove_cards_and_orphaned_notes(
            [CardId(link.anki_id) for link in plan.removed_cards]
        )

    def record_links(self, update: StateUpdate) -> None:
        """Add the links of the written notes and cards to `update`, from Anki's uncommitted rows."""
        plan = self._plan
        type_digests = compute_type_digests(self.anki_db.all(TYPE_DEFINITIONS_QUERY))
        update.state = replace(update.state, type_digests=list(type_digests.items()))
        rows = self.anki_db.all(NOTE_ROWS_QUERY, encode_json_array(self._anki_note_ids.values()))
        note_rows = {row[0]: AnkiNoteRow(*row) for row in rows}
        for note in (*plan.new_notes, *(edit.note for edit in plan.note_edits)):
            if row := note_rows.get(self._anki_note_ids[note.id]):
                anki_values = row.modified, row.digest, type_digests[row.type_id]
                update.note_links.append(
                    NoteLink(row.id, note.id, *anki_values, note.note_type_id, note.fields, note.tags)
                )
        card_ids = {anki_id: card_id for card_id, anki_id in self._anki_card_ids.items()}
        query = f"SELECT {CARD_COLUMNS_SQL} FROM cards WHERE id IN {ID_LIST}"
        for card in map(AnkiCardRow._make, self.anki_db.all(query, encode_json_array(card_ids))):
            card_id = card_ids[card.id]
            deck_ids = card.deck_id, self._deck_ids[card_id]
            update.card_links.append(
                CardLink(card.id, card_id, card.ordinal, *deck_ids, card.suspended, card.flag, card.signature)
            )
        update.removed_card_ids = [link.anki_id for link in plan.removed_cards]
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM notes)"
        update.removed_note_ids = self.anki_db.list(query, encode_json_array(self._shortened_note_ids))

    def delete_added_media(self) -> None:
        """Delete the files that this push has added, after a rollback."""
        for name in self._added_media_names:
            (self._session.profile.media_directory / name).unlink(missing_ok=True)

    def _add_media(self) -> None:
        """Copy the files. Anki renames one whose name it has for other content."""
        directory = get_media_directory(self._session.db)
        names = sorted(self._plan.media_names)
        existing_names = (
            {path.name for path in self._session.profile.media_directory.iterdir()} if names else set()
        )
        existing_keys = set(map(str.casefold, existing_names))
        for index, name in enumerate(names):
            self._session.report("Copying media", index / len(names))
            new_name = self._collection.media.write_data(name, (directory / name).read_bytes())
            if new_name != name:
                self._new_media_names[name] = new_name
            if new_name.casefold() not in existing_keys:
                self._added_media_names.append(new_name)

    def _convert_media_references(self, text: str, note: NoteRow) -> str:
        """Return `text`, from the fields of `note`, with the names that its files have in Anki."""
        text = rename_media_references(text, self._new_media_names)
        if "%" not in text:
            return text
        directory = self._session.profile.media_directory
        names = {name for name in find_media_references(text) if (directory / name).is_file()}
        is_builtin = get_cached_note_type(self._session.db, note.note_type_id).anki_id is None
        return convert_references_to_anki(text, names, add_srcset=is_builtin)

    def _write_decks(self) -> None:
        decks = self._collection.decks
        for anki_id, name in self._plan.deck_renames.items():
            decks.rename(DeckId(anki_id), name)
        for deck_id, name in self._plan.anki_deck_names.items():
            # A filtered deck can have neither notes of its own nor subdecks.
            parts: list[str] = []
            for part in name.split("::"):
                parts.append(part)
                while (found_id := decks.id_for_name("::".join(parts))) and decks.is_filtered(found_id):
                    parts[-1] += "+"
            self._anki_deck_ids[deck_id] = DeckId(decks.add_normal_deck_with_name("::".join(parts)).id)

    def _add_notes(self) -> None:
        plan = self._plan
        type_ids = {}
        added_type_ids = {}
        for type_id in dict.fromkeys(note.note_type_id for note in plan.new_notes):
            note_type, anki_id = plan.type_targets[type_id]
            if anki_id is None and note_type not in added_type_ids:
                added_type_ids[note_type] = add_note_type(self._collection, note_type)
            type_ids[type_id] = NotetypeId(anki_id or added_type_ids[note_type])
        deck_ids = {card.note_id: card.deck_id for card in reversed(plan.new_cards)}
        reversed_ids = {card.note_id for card in plan.new_cards if card.ordinal == REVERSE_ORDINAL}
        for index, notes in enumerate(batched(plan.new_notes, _NOTE_BATCH_SIZE, strict=False)):
            self._session.report("Writing to Anki", 0.7 * index * _NOTE_BATCH_SIZE / len(plan.new_notes))
            requests = []
            for note in notes:
                anki_note = Note(self._collection, type_ids[note.note_type_id])
                values = split_fields(self._convert_media_references(note.fields, note))
                anki_note.fields = pad_fields(values, len(anki_note.fields))
                if get_cached_note_type(self._session.db, note.note_type_id).is_table:
                    anki_note.fields[-1] = "yes" if note.id in reversed_ids else ""
                anki_note.guid = note.guid or anki_note.guid
                anki_note.tags = note.tags.split()
                requests.append(AddNoteRequest(anki_note, self._anki_deck_ids[deck_ids[note.id]]))
            self._collection.add_notes(requests)
            self._anki_note_ids |= {
                note.id: request.note.id for note, request in zip(notes, requests, strict=True)
            }

    def _edit_notes(self) -> None:
        anki_notes = []
        for note, link, values_by_index in self._plan.note_edits:
            anki_note = self._collection.get_note(NoteId(link.anki_id))
            for index, value in values_by_index.items():
                anki_note.fields[index] = self._convert_media_references(value, note)
            anki_note.tags = note.tags.split()
            anki_notes.append(anki_note)
        self._collection.update_notes(anki_notes, skip_undo_entry=True)

    def _add_cards(self) -> None:
        """Link the new cards to those that Anki has generated, and insert the others."""
        session, plan = self._session, self._plan
        links = session.store.get_note_links("note_id", {card.note_id for card in plan.new_cards})
        anki_note_ids = self._anki_note_ids | {note_id: link.anki_id for note_id, link in links.items()}
        query = f"SELECT nid, ord, id, did FROM cards WHERE nid IN {ID_LIST}"
        rows = self.anki_db.all(query, encode_json_array(anki_note_ids.values()))
        generated_cards = {
            (note_id, ordinal): (card_id, deck_id) for note_id, ordinal, card_id, deck_id in rows
        }
        next_id = max(
            self.anki_db.scalar("SELECT coalesce(max(id), 0) + 1 FROM cards"), self._now_seconds * 1000
        )
        position = self._collection.get_config("nextPos", 1)
        for card in plan.new_cards:
            note_id, deck_id = anki_note_ids[card.note_id], self._anki_deck_ids[card.deck_id]
            anki_id, generated_deck_id = generated_cards.get((note_id, card.ordinal), (next_id, deck_id))
            if (note_id, card.ordinal) not in generated_cards:
                self.anki_db.execute(
                    "INSERT INTO cards VALUES (?, ?, ?, ?, ?, -1, 0, 0, ?, 0, 0, 0, 0, 0, 0, 0, 0, '{}')",
                    *(anki_id, note_id, deck_id, card.ordinal, self._now_seconds, position),
                )
                next_id += 1
            elif generated_deck_id != deck_id:
                self._collection.set_deck([CardId(anki_id)], deck_id)
            self._anki_card_ids[card.id] = anki_id
            self._deck_ids[card.id] = card.deck_id
        # Anki also generates the siblings that were deleted here.
        stored_cards = get_cards_including_deleted(session.db, anki_note_ids)
        linked_ids = session.store.get_card_links("card_id", stored_cards).keys() | self._anki_card_ids.keys()
        used_anki_ids = session.store.get_card_links("anki_id", [row[2] for row in rows]).keys() | set(
            self._anki_card_ids.values()
        )
        for card, is_deleted in stored_cards.values():
            generated = generated_cards.get((anki_note_ids[card.note_id], card.ordinal))
            if is_deleted and generated and card.id not in linked_ids and generated[0] not in used_anki_ids:
                self._anki_card_ids[card.id] = generated[0]
                self._deck_ids[card.id] = card.deck_id
                self._statuses[card.id] = CardStatus(1, 0)

    def _move_cards(self) -> None:
        anki_ids_by_deck = defaultdict(list)
        for card_id, deck_id in self._plan.deck_ids_by_moved_card.items():
            anki_ids_by_deck[deck_id].append(CardId(self._anki_card_ids[card_id]))
            self._deck_ids[card_id] = deck_id
        for deck_id, anki_ids in anki_ids_by_deck.items():
            self._collection.set_deck(anki_ids, self._anki_deck_ids[deck_id])

    def _write_statuses(self) -> None:
        anki_ids_by_status = defaultdict(list)
        for card_id, status in self._statuses.items():
            anki_ids_by_status[status].append(CardId(self._anki_card_ids[card_id]))
        for (suspended, flag), anki_ids in anki_ids_by_status.items():
            self._collection.set_user_flag_for_cards(flag, anki_ids)
            if suspended:
                self._collection.sched.suspend_cards(anki_ids)
            else:  # `unsuspend_cards` would also unbury.
                query = f"SELECT id FROM cards WHERE id IN {ID_LIST} AND {SUSPENDED_SQL}"
                self._collection.sched.unsuspend_cards(self.anki_db.list(query, encode_json_array(anki_ids)))
