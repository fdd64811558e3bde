"""Possible corrections, which are added as new notes unless the caller accepts them.

The pairs of an old and an added note are stored, so that a later import of the same file can still apply
them. The added note is then a duplicate: it is deleted, and its answers move to the corrected note.
"""

from collections.abc import Collection
from dataclasses import replace

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import NoteBundle
from flashmt.import_export.lookup import NoteMatch, NoteMatches
from flashmt.import_export.notices import format_fields_excerpt
from flashmt.import_export.origin import ImportOrigin, SourceState, load_source_state, save_source_state
from flashmt.import_export.types import SuggestedCorrection
from flashmt.store.database import Database
from flashmt.store.import_events import EventMove, move_card_reviews
from flashmt.store.import_queries import CandidateNote, discard_cards
from flashmt.store.notes import list_note_cards
from flashmt.text import escape_control_characters


def accept_corrections(db: Database, matches: NoteMatches, selection: bool | Collection[int]) -> NoteMatches:
    """Return `matches` with the corrections in `selection` as matches; see `ImportOptions`."""
    if not selection:
        return matches
    pending = _find_pending_corrections(db, matches)
    if selection is True:
        accepted = matches.suggestions or pending
    else:
        available = pending | matches.suggestions
        if unknown_numbers := [number for number in selection if number - 1 not in available]:
            raise FlashmtError(f"It has no possible correction with the number {min(unknown_numbers)}.")
        accepted = {number - 1: available[number - 1] for number in selection}
    by_index = dict(matches.by_index)
    corrected_ids = set()
    for index, stored in accepted.items():
        if stored.note.id not in corrected_ids:
            corrected_ids.add(stored.note.id)
            match = by_index.get(index)
            duplicate = match.stored.note if match and not match.stored.is_deleted else None
            by_index[index] = NoteMatch(stored, is_revision=True, duplicate=duplicate)
    suggestions = {
        index: stored for index, stored in matches.suggestions.items() if stored.note.id not in corrected_ids
    }
    return replace(matches, by_index=by_index, suggestions=suggestions)


def _find_pending_corrections(db: Database, matches: NoteMatches) -> dict[int, CandidateNote]:
    """Return the old note for each note index that an earlier import added as a possible correction."""
    sources = {match.stored.note.source for match in matches.by_index.values()}
    old_ids = {
        added_id: old_id
        for source in sources
        for added_id, old_id in load_source_state(db, source).corrections
    }
    old_notes = {stored.note.id: stored for stored in matches.unmatched_notes if not stored.is_deleted}
    return {
        index: old_notes[old_id]
        for index, match in matches.by_index.items()
        if (old_id := old_ids.get(match.stored.note.id)) in old_notes
    }


def discard_duplicates(db: Database, matches: NoteMatches) -> list[EventMove]:
    """Delete the duplicates of corrected notes, and move their reviews to the cards of the same ordinal."""
    moves = []
    discarded_card_ids = []
    for match in matches.by_index.values():
        if match.duplicate:
            target_ids = {card.ordinal: card.id for card in list_note_cards(db, match.stored.note.id)}
            for card in list_note_cards(db, match.duplicate.id):
                discarded_card_ids.append(card.id)
                if card.ordinal in target_ids:
                    moves += move_card_reviews(db, card.id, target_ids[card.ordinal])
    discard_cards(db, discarded_card_ids)
    return moves


def update_source_state(
    db: Database, bundle: NoteBundle, origin: ImportOrigin, matches: NoteMatches, note_ids: list[int]
) -> None:
    """Store what the next import of the file needs to know about this one, whose notes have `note_ids`."""
    previous_state = load_source_state(db, origin.source_key)
    corrections = [(note_ids[index], stored.note.id) for index, stored in matches.suggestions.items()]
    unmatched_ids = {
        stored.note.id for stored in matches.unmatched_notes if origin.has_same_name(stored.note.source)
    }
    edit_times = filter(None, [previous_state.last_edit_ms, *(note.edited_at_ms for note in bundle.notes)])
    state = SourceState(
        absent_note_ids=sorted(unmatched_ids.difference(note_ids)),
        corrections=corrections or previous_state.corrections,
        last_edit_ms=max(edit_times, default=None),
    )
    save_source_state(db, origin.source_key, state)


def describe_suggestions(bundle: NoteBundle, matches: NoteMatches) -> list[SuggestedCorrection]:
    """Return the corrections that were not accepted, in file order."""
    return [
        SuggestedCorrection(
            number=index + 1,
            line=bundle.notes[index].line_number,
            old_text=escape_control_characters(format_fields_excerpt(stored.note.fields)),
            new_text=escape_control_characters(format_fields_excerpt(bundle.notes[index].fields)),
        )
        for index, stored in sorted(matches.suggestions.items())
    ]
