"""The record of the last import, from which it is undone. It is metadata, and so is not synced."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from flashmt.import_export.goals import GoalChange
from flashmt.import_export.origin import load_source_state
from flashmt.store.database import Database
from flashmt.store.decks import list_decks
from flashmt.store.import_events import EventMove
from flashmt.store.import_queries import read_active_card_ids
from flashmt.store.notes import NoteRow, get_note_rows

_METADATA_NAME = "last import"


@dataclass
class ImportJournal:
    """What one import changed. All values are JSON-compatible."""

    filenames: list[str]
    change_id: int
    """Rows with a greater `change_id` were modified after the import."""
    event_id_range: tuple[int, int]
    """The import inserted the events with an id in (start, end]."""
    added_card_ids: list[int]
    removed_card_ids: list[int]
    added_deck_ids: list[int]
    deck_versions: list[tuple[Any, Any]]
    """The `DeckRow` values of each modified deck, before and after the import."""
    note_versions: list[tuple[Any, Any]]
    """The `NoteRow` values of each modified note, before and after the import."""
    event_moves: list[tuple[int, int]]
    """The values of each `EventMove`."""
    source_states: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The `SourceState` attributes before the import, by source key."""
    goal_changes: list[Any] = field(default_factory=list)
    """The values of each `GoalChange`, oldest first."""


def load_journal(db: Database) -> ImportJournal | None:
    """Return the journal of the last import, or None if there is none or it was undone."""
    values = db.get_metadata(_METADATA_NAME)
    return ImportJournal(**values) if values else None


def delete_journal(db: Database) -> None:
    """Delete the journal, so that its import cannot be undone twice."""
    db.set_metadata(_METADATA_NAME, None)


class JournalRecorder:
    """Compares the collection before and after an import. Create and save it in the import's transaction."""

    def __init__(self, db: Database, filenames: list[str], source_keys: list[str]) -> None:
        self._db = db
        self._filenames = filenames
        self._source_states = {key: vars(load_source_state(db, key)) for key in source_keys}
        self._last_event_id = db.get_high_water_marks().last_event_id
        self._card_ids = read_active_card_ids(db)
        self._decks_by_id = {deck.id: deck for deck in list_decks(db)}
        self._previous_notes: dict[int, NoteRow] = {}
        self._event_moves: list[EventMove] = []
        self._goal_changes: list[GoalChange] = []

    def add_changes(self, previous_notes: list[NoteRow], event_moves: list[EventMove]) -> None:
        """Record the note rows that one file overwrote, and the reviews that it moved."""
        self._previous_notes = {note.id: note for note in previous_notes} | self._previous_notes
        self._event_moves += event_moves

    def add_goal_changes(self, changes: list[GoalChange]) -> None:
        """Record the goals that one file replaced."""
        self._goal_changes += changes

    def save_journal(self) -> None:
        """Replace the stored journal, unless the import changed nothing that a user can see."""
        db = self._db
        card_ids = read_active_card_ids(db)
        decks = list_decks(db)
        last_event_id, last_change_id = db.get_high_water_marks()
        note_versions = [
            (self._previous_notes[note.id], note) for note in get_note_rows(db, self._previous_notes)
        ]
        journal = ImportJournal(
            filenames=self._filenames,
            change_id=last_change_id,
            event_id_range=(self._last_event_id, last_event_id),
            added_card_ids=np.setdiff1d(card_ids, self._card_ids, assume_unique=True).tolist(),
            removed_card_ids=np.setdiff1d(self._card_ids, card_ids, assume_unique=True).tolist(),
            added_deck_ids=[deck.id for deck in decks if deck.id not in self._decks_by_id],
            deck_versions=[
                (old, deck) for deck in decks if (old := self._decks_by_id.get(deck.id, deck)) != deck
            ],
            note_versions=note_versions,
            event_moves=list(self._event_moves),
            source_states=self._source_states,
            goal_changes=list(self._goal_changes),
        )
        if (
            journal.added_card_ids
            or journal.removed_card_ids
            or journal.deck_versions
            or journal.goal_changes
            or last_event_id != self._last_event_id
            or any(old._replace(imported=new.imported) != new for old, new in note_versions)
        ):
            db.set_metadata(_METADATA_NAME, vars(journal))
