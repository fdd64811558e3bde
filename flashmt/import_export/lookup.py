"""The `match_notes` stage of an import: loads candidate notes, and matches the file's notes to them."""

import re
from collections import Counter
from collections.abc import Collection, Container, Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from flashmt.formats.bundle import BundleNote, NoteBundle
from flashmt.import_export.columns import get_column_key
from flashmt.import_export.content import compute_content_digest, load_imported_content, normalize_text
from flashmt.import_export.entries import MatchEntry
from flashmt.import_export.matching import EXPORT_GUID_PREFIX, build_export_guid, match_entries
from flashmt.import_export.origin import ImportOrigin, load_source_state
from flashmt.rendering.field_roles import FieldRole, infer_field_role
from flashmt.rendering.fields import is_normalized_plain_text, split_fields
from flashmt.rendering.notetype import NoteType
from flashmt.rendering.rendered_card import RenderedCard
from flashmt.rendering.renderer import add_field_labels, render_card
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_key, get_deck_name, list_decks
from flashmt.store.import_queries import (
    CandidateNote,
    find_candidate_notes,
    get_cards_including_deleted,
    has_notes,
)
from flashmt.store.note_content import get_cached_note_type
from flashmt.store.notes import NoteRow

_EXPORT_GUID_PATTERN = re.compile(EXPORT_GUID_PREFIX + "([0-9a-f]{1,14})")


class NoteMatch(NamedTuple):
    """The stored note that corresponds to one note of the file."""

    stored: CandidateNote
    is_revision: bool
    """Whether the file's note is a version of the stored note, and not a duplicate from elsewhere."""
    ordinal: int | None = None
    """Set if the file's note corresponds to only one card of the stored note."""
    duplicate: NoteRow | None = None
    """The note that an earlier import added for the same row, and that the corrected note replaces."""


@dataclass(frozen=True)
class NoteMatches:
    """The result of `match_notes`. Indices refer to the bundle's `notes`."""

    digests: list[int]
    """The content digest of each note."""
    deck_names: dict[str, str]
    """The collection's deck name for each deck name in the file."""
    by_index: dict[int, NoteMatch] = field(default_factory=dict)
    suggestions: dict[int, CandidateNote] = field(default_factory=dict)
    """The stored note of which each added note may be a correction."""
    ambiguous_indices: list[int] = field(default_factory=list)
    """The unmatched notes that could each be a revision of several stored notes."""
    unmatched_notes: list[CandidateNote] = field(default_factory=list)
    """The stored notes of the same file or deck that the file does not contain."""


class _NoteTypeSignature(NamedTuple):
    kind: Hashable
    side_field_indices: tuple[int, int]


def match_notes(db: Database, bundle: NoteBundle, origin: ImportOrigin) -> NoteMatches:
    """Find the stored note for each note of `bundle`, and the target deck for each of its decks."""
    digests = [compute_content_digest(note.fields, note.tags) for note in bundle.notes]
    deck_names = origin.map_deck_names({card.deck_name for card in bundle.cards})
    matches = _find_stored_notes(db, bundle, digests, origin, deck_names)
    # New rows join the other rows of their list, even if its deck was renamed or named explicitly.
    counts_by_deck_id = Counter(
        match.stored.deck_id
        for match in matches.by_index.values()
        if match.is_revision and not match.stored.is_deleted
    )
    if counts_by_deck_id and "" in deck_names and not origin.deck:
        [(deck_id, _)] = counts_by_deck_id.most_common(1)
        matches.deck_names[""] = get_deck_name(db, deck_id)
    return matches


def _find_stored_notes(
    db: Database, bundle: NoteBundle, digests: list[int], origin: ImportOrigin, deck_names: dict[str, str]
) -> NoteMatches:
    candidates = _load_candidates(db, bundle, digests, origin, deck_names.values())
    if not candidates:
        return NoteMatches(digests, deck_names)
    signatures = [_get_note_type_signature(note_type) for note_type in bundle.note_types]
    incoming_entries = [
        MatchEntry(
            note.fields,
            digest,
            note.guid and normalize_text(note.guid),
            note.anki_id,
            *signatures[note.note_type_index],
        )
        for note, digest in zip(bundle.notes, digests, strict=True)
    ]
    result = match_entries(
        incoming_entries,
        list(candidates),
        has_same_name=origin.has_same_name,
        has_same_location=lambda source_key: origin.has_same_location(db, source_key),
    )

    @cache
    def has_other_fields(type_index: int, stored_type_id: int) -> bool:
        return bundle.note_types[type_index].fields != get_cached_note_type(db, stored_type_id).fields

    matches = {}
    for index, incoming in enumerate(incoming_entries):
        if stored := result.pairs.get(incoming):
            is_revision = (
                incoming in result.matched_by_guid
                or stored.source in result.updated_sources
                or stored.source == origin.source_key
            ) and not (
                has_other_fields(bundle.notes[index].note_type_index, candidates[stored].note.note_type_id)
                and _has_only_rearranged_columns(db, bundle, index, candidates[stored])
            )
            matches[index] = NoteMatch(candidates[stored], is_revision)
    matched_entries = set(result.pairs.values())
    unmatched_notes = [
        candidate
        for entry, candidate in candidates.items()
        if entry not in matched_entries and entry.is_same_file_or_deck
    ]
    rendered_matches = {}
    if any(card.deck_name for card in bundle.cards):
        rendered_matches = _match_by_rendered_text(db, bundle, matches.keys(), unmatched_notes)
    suggestions = {
        index: candidates[result.suggestions[entry]]
        for index, entry in enumerate(incoming_entries)
        if entry in result.suggestions and index not in rendered_matches
    }
    ambiguous_entries = set(result.ambiguous_entries)
    ambiguous_indices = [index for index, entry in enumerate(incoming_entries) if entry in ambiguous_entries]
    return NoteMatches(
        digests, deck_names, matches | rendered_matches, suggestions, ambiguous_indices, unmatched_notes
    )


def _load_candidates(
    db: Database, bundle: NoteBundle, digests: list[int], origin: ImportOrigin, deck_names: Collection[str]
) -> dict[MatchEntry, CandidateNote]:
    """Return the stored notes that share a source, a deck or a GUID with `bundle`, by match entry."""
    if not has_notes(db):
        return {}
    deck_keys = set(map(get_deck_key, deck_names))
    deck_ids = {deck.id for deck in list_decks(db) if get_deck_key(deck.name) in deck_keys}
    guids = {note.guid for note in bundle.notes if note.guid}
    guids.update(list(map(normalize_text, guids)))
    exported_ids = {int(match[1], 16) for match in map(_EXPORT_GUID_PATTERN.fullmatch, guids) if match}
    candidates = find_candidate_notes(db, origin.source_prefixes, deck_ids, guids, exported_ids)
    signatures = {
        note_type_id: _get_stored_signature(get_cached_note_type(db, note_type_id), bundle)
        for note_type_id in {candidate.note.note_type_id for candidate in candidates}
    }
    absent_ids = {
        note_id
        for source_key in {origin.source_key, *(candidate.note.source for candidate in candidates)}
        for note_id in load_source_state(db, source_key).absent_note_ids
    }
    incoming_digests = set(digests)
    candidates_by_entry = {}
    for candidate in candidates:
        note = candidate.note
        # A note that will match by its digest needs no lookup of its imported fields.
        fields = note.fields if note.imported in incoming_digests else load_imported_content(db, note).fields
        entry = MatchEntry(
            fields,
            note.imported,
            build_export_guid(note.id)
            if note.id in exported_ids
            else note.guid and normalize_text(note.guid),
            note.anki_id,
            *signatures[note.note_type_id],
            source=note.source,
            edited_fields=None if fields == note.fields else note.fields,
            is_same_file_or_deck=candidate.deck_id in deck_ids or origin.has_same_name(note.source),
            is_deleted=candidate.is_deleted,
            is_absent=note.id in absent_ids,
        )
        candidates_by_entry[entry] = candidate
    return candidates_by_entry


def _has_only_rearranged_columns(db: Database, bundle: NoteBundle, index: int, stored: CandidateNote) -> bool:
    """Return whether a row renders like `stored` although its columns differ, as after an export."""
    incoming = bundle.notes[index]
    if incoming.fields == stored.note.fields and incoming.guid:
        return False
    incoming_type = bundle.note_types[incoming.note_type_index]
    stored_type = get_cached_note_type(db, stored.note.note_type_id)
    if incoming_type.anki_id or incoming.tags != stored.note.tags:
        return False
    if stored_type.anki_id is None and any(
        value not in stored.note.fields and is_normalized_plain_text(value)
        for value in split_fields(incoming.fields)
    ):
        return False  # The row has new text, which is much cheaper to detect than by rendering.
    stored_card = render_card(stored_type, split_fields(stored.note.fields), 0)
    return _get_render_key(_render_first_card(bundle, incoming)) == _get_render_key(stored_card)


def _match_by_rendered_text(
    db: Database, bundle: NoteBundle, matched_indices: Container[int], candidates: list[CandidateNote]
) -> dict[int, NoteMatch]:
    """Match table rows to cards with Anki templates, which are exported to a table as rendered text."""
    rows_by_index = {
        index: note
        for index, note in enumerate(bundle.notes)
        if bundle.note_types[note.note_type_index].is_table and index not in matched_indices
    }
    matches_by_key = _index_cards_by_render_key(db, candidates) if rows_by_index else {}
    if not matches_by_key:
        return {}
    return {
        index: match
        for index, row in rows_by_index.items()
        if (match := matches_by_key.get(_get_render_key(_render_first_card(bundle, row))))
    }


def _index_cards_by_render_key(db: Database, candidates: list[CandidateNote]) -> dict[Hashable, NoteMatch]:
    """Return a match for each undeleted card of `candidates` that has an Anki template."""
    note_types = {
        note_type_id: get_cached_note_type(db, note_type_id)
        for note_type_id in {candidate.note.note_type_id for candidate in candidates}
    }
    candidates_by_id = {
        candidate.note.id: candidate
        for candidate in candidates
        if not candidate.is_deleted and note_types[candidate.note.note_type_id].anki_id
    }
    deck_names = {deck.id: deck.name for deck in list_decks(db)}
    matches_by_key = {}
    for card, is_deleted in get_cards_including_deleted(db, candidates_by_id).values():
        if is_deleted:
            continue
        candidate = candidates_by_id[card.note_id]
        rendered_card = render_card(
            note_types[candidate.note.note_type_id],
            split_fields(candidate.note.fields),
            card.ordinal,
            tags=candidate.note.tags.split(),
            deck=deck_names.get(card.deck_id, ""),
        )
        match = NoteMatch(candidate, False, card.ordinal)
        matches_by_key[_get_render_key(rendered_card)] = match
        if rendered_card.extras:
            matches_by_key[_get_render_key(add_field_labels(rendered_card))] = match
    return matches_by_key


def _render_first_card(bundle: NoteBundle, note: BundleNote) -> RenderedCard:
    return render_card(bundle.note_types[note.note_type_index], split_fields(note.fields), 0)


def _get_render_key(card: RenderedCard) -> Hashable:
    return tuple(
        (*normalize_text(side.text).split(), side.sounds, side.images) for side in (card.front, card.back)
    )


def _get_stored_signature(stored_type: NoteType, bundle: NoteBundle) -> _NoteTypeSignature:
    """Return the signature of `stored_type`, with the sides of the bundle's type that has the same columns.

    A list that was imported with other sides or another column order is then still compared by column.
    """
    signature = _get_note_type_signature(stored_type)
    for note_type in reversed(bundle.note_types):
        if (note_type.fields, note_type.cloze) == (stored_type.fields, stored_type.cloze):
            return _NoteTypeSignature(signature.kind, _get_note_type_signature(note_type).side_field_indices)
    stored_keys = list(map(get_column_key, stored_type.fields))
    for note_type in bundle.note_types:
        kind, indices = _get_note_type_signature(note_type)
        keys = [get_column_key(name) for index in indices for name in note_type.fields[index : index + 1]]
        if kind == signature.kind and len(keys) == 2 and all(key and key in stored_keys for key in keys):
            return _NoteTypeSignature(kind, (stored_keys.index(keys[0]), stored_keys.index(keys[1])))
    return signature


def _get_note_type_signature(note_type: NoteType) -> _NoteTypeSignature:
    """Return the type's `MatchEntry.kind`, and the indices of the fields that represent front and back."""
    fields = note_type.fields
    mapping = note_type.templates[0].sides
    if note_type.anki_id is None and mapping:
        mapped_names = (*mapping.front[:1], *(mapping.back or mapping.extras)[:1])
        side_names = [name for name in mapped_names if name in fields]
        kind: Hashable = note_type.cloze
    else:
        side_names = [name for name in fields if infer_field_role(name) not in (FieldRole.ID, FieldRole.GUID)]
        kind = fields[:2], note_type.cloze
    # An index past the last field denotes a missing side.
    front_index, back_index, *_ = *map(fields.index, side_names[:2]), len(fields), len(fields)
    return _NoteTypeSignature(kind, (front_index, back_index))
