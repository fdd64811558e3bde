"""Merge Anki's new and edited notes into the local collection, and link them."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from flashmt.anki_sync.decks import DeckMapper
from flashmt.anki_sync.fields import convert_fields, map_field_indices, merge_note_content
from flashmt.anki_sync.session import AnkiNoteRow, AnkiSession
from flashmt.anki_sync.state import NoteLink
from flashmt.formats.anki.options_reader import add_anki_options
from flashmt.formats.bundle import BundleNote, ImportNotice, NoteBundle
from flashmt.import_export.cards import write_cards
from flashmt.import_export.columns import append_extra_fields, inherit_field_mappings
from flashmt.import_export.content import NoteContent, compute_content_digest, load_imported_content
from flashmt.import_export.goals import write_goals
from flashmt.import_export.lookup import NoteMatches
from flashmt.import_export.matching import build_export_guid
from flashmt.import_export.note_types import ensure_note_type
from flashmt.import_export.notes import write_notes
from flashmt.import_export.origin import ImportOrigin
from flashmt.rendering.fields import split_fields
from flashmt.rendering.notetype import NoteType
from flashmt.scheduler.subscriptions import ensure_subscribed
from flashmt.store.database import ID_LIST, encode_json_array
from flashmt.store.decks import ensure_decks
from flashmt.store.import_queries import list_previous_note_values, update_notes
from flashmt.store.language_assignment import detect_and_save_languages
from flashmt.store.note_content import get_cached_note_type, replace_note_fields
from flashmt.store.notes import NOTE_COLUMNS, NoteRow, get_note_rows

_REPORT_INTERVAL_NOTES = 2000


@dataclass
class NotePullResult:
    """The local ids of the notes that a pull wrote."""

    added_ids: list[int] = field(default_factory=list)
    edited_ids: list[int] = field(default_factory=list)
    conflict_ids: set[int] = field(default_factory=set)
    goal_notices: list[ImportNotice] = field(default_factory=list)


def find_changed_notes(session: AnkiSession) -> dict[int, AnkiNoteRow]:
    """Return Anki's notes that are unlinked, or whose row or type differs from their link, by Anki id."""
    old_digests = dict(session.state.type_digests)
    changed_type_ids = [key for key, digest in session.type_digests.items() if old_digests.get(key) != digest]
    # A modification time has whole seconds, so it can miss an edit in the second of the last read.
    id_rows = session.db.fetch_rows(
        f"""SELECT id FROM anki.notes LEFT JOIN anki_note ON learner_id = ? AND anki_id = id
        WHERE modified IS NOT mod OR mod >= ? OR mid IN {ID_LIST}""",
        session.learner_id,
        session.state.read_at_seconds,
        encode_json_array(changed_type_ids),
    )
    rows = session.read_note_rows([anki_id for (anki_id,) in id_rows])
    touched_links = []
    for anki_id, link in session.store.get_note_links("anki_id", rows).items():
        row = rows[anki_id]
        if (link.digest, link.type_digest) == (row.digest, session.type_digests.get(row.type_id)):
            del rows[anki_id]
            if link.modified != row.modified:
                touched_links.append(link._replace(modified=row.modified))
    session.store.save_note_links(touched_links)
    return rows


def pull_notes(session: AnkiSession, bundle: NoteBundle, rows: dict[int, AnkiNoteRow]) -> NotePullResult:
    """Merge the notes of `bundle` that have a local note, and link them. `rows` has Anki's row for each."""
    merger = _NoteMerger(session)
    links = session.store.get_note_links("anki_id", rows)
    local_notes = {
        note.id: note for note in get_note_rows(session.db, [link.note_id for link in links.values()])
    }
    matches = _match_unlinked_notes(session, bundle, links)
    for index, remote in enumerate(bundle.notes):
        if index % _REPORT_INTERVAL_NOTES == 0:
            session.report("Merging notes", index / len(bundle.notes))
        link = links.get(remote.anki_id or 0)
        if local := local_notes[link.note_id] if link else matches.get(index):
            remote_type = bundle.note_types[remote.note_type_index]
            merger.merge_note(local, link, remote, remote_type, rows[remote.anki_id or 0])
    if merger.changed_rows:
        update_notes(session.db, merger.changed_rows)
    session.store.save_note_links(merger.links)
    return merger.result


def add_unlinked_notes(
    session: AnkiSession, bundle: NoteBundle, rows: dict[int, AnkiNoteRow]
) -> tuple[list[int], list[ImportNotice]]:
    """Insert and link the notes of `bundle` that have no link, with their cards.

    A first sync also converts the options of their decks to goals, as an import does. Return the notes' local
    ids, and a notice for each goal.
    """
    db = session.db
    links = session.store.get_note_links("anki_id", rows)
    old_indices = [index for index, note in enumerate(bundle.notes) if note.anki_id not in links]
    if not old_indices:
        return [], []
    new_index_by_old = {old_index: index for index, old_index in enumerate(old_indices)}
    bundle = replace(
        bundle,
        notes=[bundle.notes[index] for index in old_indices],
        cards=[
            card._replace(note=new_index_by_old[card.note])
            for card in bundle.cards
            if card.note in new_index_by_old
        ],
    )
    mapper = DeckMapper(session)
    anki_deck_ids = {name: deck_id for deck_id, name in session.deck_names.items()}
    deck_names = {
        name: mapper.get_local_name(anki_deck_ids.get(name, 0))
        for name in {card.deck_name for card in bundle.cards}
    }
    matches = NoteMatches(
        [compute_content_digest(note.fields, note.tags) for note in bundle.notes], deck_names
    )
    origin = ImportOrigin(session.profile.path.stem, None, str(session.profile.path.parent))
    note_ids = write_notes(db, bundle, matches, origin, has_field_override=False).note_ids
    used_deck_names = write_cards(db, bundle, matches, note_ids, reverse=False).deck_names
    ensure_subscribed(session.context, used_deck_names)
    if not session.is_preview:
        detect_and_save_languages(db, set(ensure_decks(db, used_deck_names).values()))
    session.store.save_note_links(
        _build_link(session, rows[note.anki_id or 0], note, NoteContent(note.fields, note.tags))
        for note in get_note_rows(db, note_ids)
    )
    if not session.is_first:
        return note_ids, []
    add_anki_options(session.profile.reader, bundle, is_whole_collection=True)
    _, goal_notices = write_goals(db, session.learner_id, bundle.deck_goals, deck_names, used_deck_names)
    return note_ids, goal_notices


def _build_link(session: AnkiSession, row: AnkiNoteRow, note: NoteRow, content: NoteContent) -> NoteLink:
    type_digest = session.type_digests[row.type_id]
    return NoteLink(row.id, note.id, row.modified, row.digest, type_digest, note.note_type_id, *content)


def _match_unlinked_notes(
    session: AnkiSession, bundle: NoteBundle, links: dict[int, NoteLink]
) -> dict[int, NoteRow]:
    """Return the unlinked local note for each unlinked note of `bundle` that has one, by index.

    A GUID alone is not sufficient: GUIDs repeat, and deck generators assign one to unrelated notes.
    """
    indices = [index for index, note in enumerate(bundle.notes) if note.anki_id not in links]
    if not indices:
        return {}
    query = f"""SELECT {", ".join(NOTE_COLUMNS)} FROM note WHERE id IN (
        SELECT id FROM note EXCEPT SELECT note_id FROM anki_note WHERE learner_id = ?) ORDER BY deleted, id"""
    candidates = {row[0]: NoteRow(*row) for row in session.db.fetch_rows(query, session.learner_id)}
    type_ids = {note.note_type_id for note in candidates.values()}
    local_types = {type_id: get_cached_note_type(session.db, type_id) for type_id in type_ids}
    key_functions: tuple[Callable[[NoteRow | BundleNote, NoteType], Hashable], ...] = (
        lambda note, _: (note.guid, note.anki_id),
        lambda note, _: (note.guid, note.fields),
        lambda note, _: build_export_guid(note.id) if isinstance(note, NoteRow) else note.guid,
        lambda note, _: (note.guid, split_fields(note.fields)[0]),
        lambda note, note_type: (note.guid, note_type.anki_id, note_type.fields),
    )
    matches = {}
    for get_key in key_functions:
        ids_by_key = defaultdict(list)
        for candidate in reversed(candidates.values() if indices else ()):
            ids_by_key[get_key(candidate, local_types[candidate.note_type_id])].append(candidate.id)
        for index in indices if candidates else ():
            note = bundle.notes[index]
            if note.guid and (ids := ids_by_key.get(get_key(note, bundle.note_types[note.note_type_index]))):
                matches[index] = candidates.pop(ids.pop())
        indices = [index for index in indices if index not in matches]
    return matches


class _NoteMerger:
    """Collects the rows and links that merging Anki's notes into their local notes produces."""

    def __init__(self, session: AnkiSession) -> None:
        self._session = session
        self._db = session.db
        self._types_by_id: dict[int, NoteType] = {}
        self._adopted_type_ids: dict[tuple[int, NoteType, tuple[str, ...]], int] = {}
        self.result = NotePullResult()
        self.changed_rows: list[NoteRow] = []
        self.links: list[NoteLink] = []

    def merge_note(
        self,
        local: NoteRow,
        link: NoteLink | None,
        remote: BundleNote,
        remote_type: NoteType,
        row: AnkiNoteRow,
    ) -> None:
        """Merge `remote`, whose unconverted form is `row`, into `local`."""
        local_type = self._get_type(local.note_type_id)
        type_id = local.note_type_id
        if link.type_digest != self._session.type_digests[row.type_id] if link else remote_type.anki_id:
            type_id = self._adopt_type(local, remote_type)
        names = self._get_type(type_id).fields
        local_fields = convert_fields(local.fields, local_type.fields, names)
        if link and (row.modified >= link.modified or not self._is_previous_version(local, remote)):
            base_fields = convert_fields(link.fields, self._get_type(link.note_type_id).fields, names)
            base = NoteContent(base_fields, link.tags)
        else:  # Anki's note is older than its link after Anki has restored a backup.
            base = self._infer_base(local, remote)
            base = base._replace(fields=convert_fields(base.fields, local_type.fields, names))
        remote_fields = convert_fields(remote.fields, remote_type.fields, names, base.fields)
        remote_content = NoteContent(remote_fields, remote.tags)
        content, has_conflict = merge_note_content(
            base,
            NoteContent(local_fields, local.tags),
            remote_content,
            is_local_earlier=local.edited // 1000 <= row.modified,
        )
        merged = local._replace(note_type_id=type_id, tags=content.tags)
        if content != (local.fields, local.tags):
            merged = replace_note_fields(merged, split_fields(content.fields), self._db.get_time_ms())
        if content != (local_fields, local.tags):
            self.result.edited_ids.append(local.id)
        if merged != local or content != remote_content:  # The new change id makes the push compare it.
            self.changed_rows.append(merged)
        if has_conflict:
            self.result.conflict_ids.add(local.id)
        self.links.append(_build_link(self._session, row, merged, remote_content))

    def _get_type(self, type_id: int) -> NoteType:
        if type_id not in self._types_by_id:
            self._types_by_id[type_id] = get_cached_note_type(self._db, type_id)
        return self._types_by_id[type_id]

    def _adopt_type(self, local: NoteRow, remote_type: NoteType) -> int:
        """Return the id of `remote_type` with the local sides, and with the local text that it would lose."""
        local_type = self._get_type(local.note_type_id)
        column_map = map_field_indices(local_type.fields, remote_type.fields)
        retained_names = tuple(
            name
            for index, (name, value) in enumerate(
                zip(local_type.fields, split_fields(local.fields), strict=False)
            )
            if value and index not in column_map
        )
        key = local.note_type_id, remote_type, retained_names
        if key not in self._adopted_type_ids:
            note_type = inherit_field_mappings(local_type, remote_type, column_map)
            note_type = append_extra_fields(note_type, retained_names)
            self._adopted_type_ids[key] = (
                local.note_type_id if note_type == local_type else ensure_note_type(self._db, note_type)
            )
        return self._adopted_type_ids[key]

    def _is_previous_version(self, local: NoteRow, remote: BundleNote) -> bool:
        return remote.fields in (local.fields, *list_previous_note_values(self._db, local.id, "fields"))

    def _infer_base(self, local: NoteRow, remote: BundleNote) -> NoteContent:
        """Return the version from which both sides of a note without a usable link derive."""
        if (local.fields, local.tags) == (remote.fields, remote.tags):
            return NoteContent(local.fields, local.tags)
        field_versions, tag_versions = (
            [getattr(local, column), *list_previous_note_values(self._db, local.id, column)]
            for column in ("fields", "tags")
        )
        if local.imported:
            base = load_imported_content(self._db, local)
        else:
            base = NoteContent(field_versions[-1], tag_versions[-1])
        return NoteContent(
            remote.fields if remote.fields in field_versions else base.fields,
            remote.tags
            if set(remote.tags.split()) in [set(tags.split()) for tags in tag_versions]
            else base.tags,
        )
