"""Find what Anki lacks after a pull. Nothing is written."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from flashmt.anki_sync.decks import DeckMapper, list_deck_renames
from flashmt.anki_sync.fields import convert_fields, map_field_indices, pad_fields
from flashmt.anki_sync.history import LocalLog, list_retractable_row_ids, pair_logs, read_local_log
from flashmt.anki_sync.note_types import TypeTarget, resolve_note_types
from flashmt.anki_sync.pull import PullResult, list_history_links
from flashmt.anki_sync.schedules import CardSchedule, RevlogRow, build_revlog_rows
from flashmt.anki_sync.session import FLAG_SQL, SUSPENDED_SQL, AnkiSession
from flashmt.anki_sync.state import CardLink, NoteLink
from flashmt.bulk import find_indices, select_integer_columns
from flashmt.formats.anki.constants import ANKI_CARD_TYPE_NEW, ANKI_CARD_TYPE_REVIEW
from flashmt.formats.anki.notetype_conversion import convert_note_type_from_anki
from flashmt.formats.media import find_media_references, is_media_url, sanitize_media_name
from flashmt.import_export.matching import build_export_guid
from flashmt.rendering.fields import split_fields
from flashmt.store.database import ID_LIST, HighWaterMarks, encode_json_array
from flashmt.store.media import get_media_directory
from flashmt.store.note_content import get_cached_note_type
from flashmt.store.notes import CARD_COLUMNS, CardRow, NoteRow, get_note_rows
from flashmt.store.own_decks import get_own_deck_ids
from flashmt.timing import compute_study_timestamp

_MIN_DUE_TIMESTAMP_SECONDS = 10**9


class NoteEdit(NamedTuple):
    """A linked note that differs from Anki's."""

    note: NoteRow
    link: NoteLink
    values_by_index: dict[int, str]
    """The changed fields, by their index in Anki's type."""


class CardStatus(NamedTuple):
    """The local suspension and flag of a card."""

    suspended: int
    flag: int


@dataclass
class PushPlan:
    """The writes of one push. All card ids are local."""

    marks: HighWaterMarks
    """The local state that the plan describes."""
    deck_renames: dict[int, str] = field(default_factory=dict)
    new_notes: list[NoteRow] = field(default_factory=list)
    """Their `guid` is the one for Anki."""
    type_targets: dict[int, TypeTarget] = field(default_factory=dict)
    new_cards: list[CardRow] = field(default_factory=list)
    note_edits: list[NoteEdit] = field(default_factory=list)
    deck_ids_by_moved_card: dict[int, int] = field(default_factory=dict)
    anki_deck_names: dict[int, str] = field(default_factory=dict)
    """By local deck id."""
    statuses: dict[int, CardStatus] = field(default_factory=dict)
    revlog_rows: list[RevlogRow] = field(default_factory=list)
    retracted_row_ids: list[int] = field(default_factory=list)
    schedules: dict[int, CardSchedule] = field(default_factory=dict)
    """Of the cards whose history or type changes."""
    due_changes: dict[int, CardSchedule] = field(default_factory=dict)
    """By Anki id, for the cards of which only the due day changes."""
    removed_cards: list[CardLink] = field(default_factory=list)
    disabled_cards: list[CardLink] = field(default_factory=list)
    """Deleted cards that Anki would generate again from their note. They are suspended instead."""
    media_names: set[str] = field(default_factory=set)
    missing_media_names: set[str] = field(default_factory=set)
    rejected_note_count: int = 0
    """New notes whose type Anki rejects."""
    unmapped_field_names: set[str] = field(default_factory=set)
    """Edited fields that Anki's type lacks."""

    @property
    def deleted_card_ids(self) -> frozenset[int]:
        return frozenset(link.card_id for link in (*self.removed_cards, *self.disabled_cards))

    @property
    def change_count(self) -> int:
        """The number of changes other than answers and media."""
        linked_status_ids = self.statuses.keys() - {card.id for card in self.new_cards}
        return sum(
            map(len, (self.deck_renames, self.new_cards, self.note_edits, self.deck_ids_by_moved_card))
        ) + sum(map(len, (linked_status_ids, self.due_changes, self.deleted_card_ids)))

    @property
    def has_writes(self) -> bool:
        return any((self.change_count, self.schedules, self.retracted_row_ids, self.media_names))


def build_push_plan(session: AnkiSession, pull: PullResult) -> PushPlan:
    """Compare the two sides, in one snapshot of the local collection."""
    with session.db.transaction(write=False):
        plan = PushPlan(session.db.get_high_water_marks(), list_deck_renames(session))
        _plan_new_cards(session, plan)
        _plan_note_edits(session, plan)
        _plan_linked_cards(session, plan)
        _plan_history(session, plan, pull)
        _plan_media(session, plan)
        mapper = DeckMapper(session)
        renamed_ids = {
            deck_id: key for key, deck_id, _ in session.state.deck_pairs if key in plan.deck_renames
        }
        plan.anki_deck_names = {
            deck_id: plan.deck_renames[renamed_ids[deck_id]]
            if deck_id in renamed_ids
            else mapper.get_anki_name(deck_id)
            for deck_id in {*plan.deck_ids_by_moved_card.values(), *(card.deck_id for card in plan.new_cards)}
        }
    return plan


def _plan_new_cards(session: AnkiSession, plan: PushPlan) -> None:
    """Add the unlinked cards of the learner's decks, with those of their notes that are unlinked too."""
    db = session.db
    rows = db.fetch_rows(
        f"""SELECT {", ".join(CARD_COLUMNS)} FROM card WHERE id IN (SELECT id FROM card
            EXCEPT SELECT card_id FROM anki_card WHERE learner_id = ? ORDER BY 1 LIMIT -1)
        AND NOT deleted AND deck_id IN {ID_LIST} ORDER BY position, ordinal""",
        session.learner_id,
        encode_json_array(get_own_deck_ids(db, session.learner_id)),
    )
    cards = list(map(CardRow._make, rows))
    note_ids = dict.fromkeys(card.note_id for card in cards)
    links = session.store.get_note_links("note_id", note_ids)
    notes = {note.id: note for note in get_note_rows(db, note_ids.keys() - links.keys())}
    if notes:
        plan.type_targets = resolve_note_types(session, {note.note_type_id for note in notes.values()})
        guids = [guid for note in notes.values() for guid in (note.guid, build_export_guid(note.id)) if guid]
        query = f"SELECT guid FROM anki.notes WHERE guid IN {ID_LIST}"
        used_guids = {guid for (guid,) in db.fetch_rows(query, encode_json_array(guids))}
        for note in (notes[note_id] for note_id in note_ids if note_id in notes):
            guid = note.guid if note.guid and note.guid not in used_guids else build_export_guid(note.id)
            if note.note_type_id not in plan.type_targets:
                plan.rejected_note_count += 1
            elif guid not in used_guids:  # Otherwise Anki has the note, linked to a duplicate of this one.
                plan.new_notes.append(note._replace(guid=guid))
    pushed_note_ids = links.keys() | {note.id for note in plan.new_notes}
    # A note has one card for each ordinal.
    query = f"SELECT nid, ord FROM anki.cards WHERE nid IN {ID_LIST}"
    used_ordinals = set(db.fetch_rows(query, encode_json_array(link.anki_id for link in links.values())))
    plan.new_cards = [
        card
        for card in cards
        if card.note_id in pushed_note_ids
        and (card.note_id not in links or (links[card.note_id].anki_id, card.ordinal) not in used_ordinals)
    ]
    query = f"""SELECT card_id, suspended, flag FROM progress
        WHERE learner_id = ? AND card_id IN {ID_LIST} AND (suspended OR flag)"""
    rows = db.fetch_rows(query, session.learner_id, encode_json_array(card.id for card in plan.new_cards))
    plan.statuses = {card_id: CardStatus(*values) for card_id, *values in rows}


def _plan_note_edits(session: AnkiSession, plan: PushPlan) -> None:
    """Add the notes whose fields or tags differ from their link, and those that get a new card."""
    db = session.db
    extended_ids = {card.note_id for card in plan.new_cards}
    rows = db.fetch_rows(
        """SELECT note.id FROM note CROSS JOIN anki_note AS link ON learner_id = ? AND note_id = note.id
        WHERE change_id > ? AND NOT deleted
            AND (note.fields, note.tags) != (link.fields, link.tags)""",
        session.learner_id,
        session.state.last_change_id,
    )
    links = session.store.get_note_links("note_id", extended_ids.union(note_id for (note_id,) in rows))
    anki_rows = session.read_note_rows([link.anki_id for link in links.values()])
    for note in get_note_rows(db, links):
        link = links[note.id]
        row = anki_rows.get(link.anki_id)
        if row is None or row.type_id not in session.note_types:
            continue
        anki_type = session.note_types[row.type_id]
        anki_names = convert_note_type_from_anki(anki_type).fields
        names = get_cached_note_type(db, note.note_type_id).fields
        base_fields = convert_fields(link.fields, get_cached_note_type(db, link.note_type_id).fields, names)
        anki_indices = map_field_indices(names, anki_names)
        values = {}
        pairs = zip(pad_fields(split_fields(note.fields), len(names)), split_fields(base_fields), strict=True)
        for index, (value, base_value) in enumerate(pairs):
            if value != base_value and index in anki_indices:
                values[anki_indices[index]] = value
            elif value != base_value:
                plan.unmapped_field_names.add(names[index])
        if note.id in extended_ids and len(anki_type.fields) > len(anki_names):
            values[len(anki_names)] = "yes"  # the field that enables the reverse card of a word list's row
        if values or set(note.tags.split()) != set(link.tags.split()):
            plan.note_edits.append(NoteEdit(note, link, values))


def _find_differing_card_ids(session: AnkiSession) -> set[int]:
    """Return the deleted and modified cards, and those whose due day, suspension or flag may differ.

    Three table scans are several times faster than a join, because the two sides' ids are unrelated.
    """
    connection = session.db.connection
    query = "SELECT id FROM card WHERE deleted OR change_id > ?"
    modified_ids = {card_id for (card_id,) in session.db.fetch_rows(query, session.state.last_change_id)}
    card_ids, anki_ids = select_integer_columns(
        connection, ("card_id", "anki_id"), "anki_card WHERE learner_id = ?", session.learner_id
    )
    local_sql = "coalesce(due, 0) * 16 + suspended * 8 + flag"
    anki_due_sql = f"(type != {ANKI_CARD_TYPE_NEW}) * (CAST(due AS INTEGER) + {session.profile.creation_day})"
    anki_sql = f"{anki_due_sql} * 16 + {SUSPENDED_SQL} * 8 + {FLAG_SQL}"
    local_values = _look_up_values(
        card_ids,
        *select_integer_columns(
            connection, ("card_id", local_sql), "progress WHERE learner_id = ?", session.learner_id
        ),
    )
    anki_values = _look_up_values(
        anki_ids, *select_integer_columns(connection, ("id", anki_sql), "anki.cards")
    )
    return modified_ids.union(card_ids[local_values != anki_values].tolist())


def _look_up_values(query_keys: np.ndarray, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the element of `values` for each of `query_keys`, or 0 if it is not in `keys`."""
    return np.asarray(np.append(values, 0)[find_indices(np.append(keys, -1), query_keys)])


def _plan_linked_cards(session: AnkiSession, plan: PushPlan) -> None:
    """Add the deletions, moves, suspensions, flags and due days of the linked cards."""
    rows = session.db.fetch_rows(
        f"""SELECT card.id, link.anki_id, deleted, card.note_id, card.ordinal,
            nullif(card.deck_id, link.deck_id),
            coalesce(progress.suspended, 0), coalesce(progress.flag, 0), {SUSPENDED_SQL}, {FLAG_SQL},
            cards.type, cards.odid, cards.due, last_day, progress.due, last_time
        FROM json_each(?2) AS ids CROSS JOIN card ON card.id = ids.value
        CROSS JOIN anki_card AS link ON link.learner_id = ?1 AND link.card_id = card.id
        LEFT JOIN progress ON progress.learner_id = ?1 AND progress.card_id = card.id
        CROSS JOIN anki.cards ON cards.id = link.anki_id""",
        session.learner_id,
        encode_json_array(_find_differing_card_ids(session)),
    )
    deleted_cards = defaultdict(list)
    for card_id, anki_id, is_deleted, note_id, ordinal, deck_id, *values in rows:
        (
            suspended,
            flag,
            anki_suspended,
            anki_flag,
            anki_type,
            filtered_from_id,
            anki_due,
            *schedule_values,
        ) = values
        if is_deleted:
            deleted_cards[note_id].append((card_id, ordinal))
            continue
        if deck_id is not None:
            plan.deck_ids_by_moved_card[card_id] = deck_id
        if (suspended, flag) != (anki_suspended, anki_flag):
            plan.statuses[card_id] = CardStatus(suspended, flag)
        schedule = CardSchedule(card_id, *schedule_values)
        if schedule.due_day and anki_type == ANKI_CARD_TYPE_NEW:
            plan.schedules[card_id] = schedule
        elif schedule.due_day and not filtered_from_id:
            anki_due_day = session.profile.creation_day + anki_due
            if anki_type != ANKI_CARD_TYPE_REVIEW and anki_due > _MIN_DUE_TIMESTAMP_SECONDS:
                anki_due_day = compute_study_timestamp(anki_due * 1000, session.profile.rollover_hour).day
            if anki_due_day != schedule.due_day:
                plan.due_changes[anki_id] = schedule
    _plan_deletions(session, plan, deleted_cards)


def _plan_deletions(session: AnkiSession, plan: PushPlan, cards: dict[int, list[tuple[int, int]]]) -> None:
    """Add the deleted `cards`, which are given as the id and the ordinal of each, by note id."""
    db = session.db
    links = session.store.get_card_links(
        "card_id", [card_id for pairs in cards.values() for card_id, _ in pairs]
    )
    query = f"SELECT DISTINCT note_id FROM card WHERE note_id IN {ID_LIST} AND NOT deleted"
    active_note_ids = [note_id for (note_id,) in db.fetch_rows(query, encode_json_array(cards))]
    generated_ordinals = {
        note.id: get_cached_note_type(db, note.note_type_id).list_card_ordinals(
            split_fields(note.fields), include_reverse=True
        )
        for note in get_note_rows(db, active_note_ids)
    }
    for note_id, pairs in cards.items():
        for card_id, ordinal in pairs:
            if ordinal not in generated_ordinals.get(note_id, ()):
                plan.removed_cards.append(links[card_id])
            elif not links[card_id].suspended:
                plan.disabled_cards.append(links[card_id])


def _plan_history(session: AnkiSession, plan: PushPlan, pull: PullResult) -> None:
    """Add the answers and resets that Anki lacks, and the schedules of their cards."""
    pairing = pair_logs(session, list_history_links(session, set(pull.signatures)))
    new_log = read_local_log(session, [card.id for card in plan.new_cards])
    log = LocalLog(*map(np.concatenate, zip(pairing.local, new_log, strict=True)))
    is_unsent = np.concatenate([pairing.row_ids == 0, np.ones(len(new_log.time), bool)])
    plan.revlog_rows = build_revlog_rows(session, log, is_unsent)
    plan.retracted_row_ids = list_retractable_row_ids(session, pairing)
    rewritten_ids = {row.card_id for row in plan.revlog_rows}
    rewritten_ids.update(pairing.local.card_id[np.isin(pairing.row_ids, plan.retracted_row_ids)].tolist())
    # An undo can make a card new again.
    studied_ids = set(pairing.local.card_id[pairing.local.is_imported == 0].tolist())
    started_ids = studied_ids & {pairing.card_ids[entry.card_index] for entry in pairing.bundle.schedules}
    new_ids = {card.id for card in plan.new_cards}
    rows = session.db.fetch_rows(
        """SELECT value, last_day, due, last_time FROM json_each(?)
        LEFT JOIN progress ON learner_id = ? AND card_id = value""",
        encode_json_array(rewritten_ids | started_ids | new_ids),
        session.learner_id,
    )
    for schedule in map(CardSchedule._make, rows):
        is_started = schedule.last_day or schedule.due_day
        if schedule.card_id in rewritten_ids or schedule.card_id in (new_ids if is_started else started_ids):
            plan.schedules[schedule.card_id] = schedule
    plan.due_changes = {
        anki_id: schedule
        for anki_id, schedule in plan.due_changes.items()
        if schedule.card_id not in plan.schedules
    }


def _plan_media(session: AnkiSession, plan: PushPlan) -> None:
    """Add the files that the pushed text refers to, unless Anki has them."""
    texts = [note.fields for note in plan.new_notes]
    texts += [value for edit in plan.note_edits for value in edit.values_by_index.values()]
    directory = get_media_directory(session.db)
    names = set(session.state.missing_media_names)
    for note_type, anki_id in plan.type_targets.values():
        if anki_id is None:
            text = note_type.css + "".join(template.front + template.back for template in note_type.templates)
            names.update(path.name for path in directory.glob("_*") if path.name in text)
            texts.append(text)
    if any("[$" in text or "[latex]" in text for text in texts):  # LaTeX images are named by a hash.
        names.update(path.name for path in directory.glob("latex-*"))
    names.update(name for text in texts for name in find_media_references(text) if not is_media_url(name))
    for name in names:
        if sanitize_media_name(name) != name:  # It could name a file outside the media directory.
            continue
        path, anki_path = directory / name, session.profile.media_directory / name
        if path.is_file() and not (anki_path.is_file() and anki_path.read_bytes() == path.read_bytes()):
            plan.media_names.add(name)
        elif not anki_path.is_file():
            plan.missing_media_names.add(name)
