"""Bulk reads for exports."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from flashmt.bulk import argsort_by_keys, build_records_from_rows, find_indices, select_integer_columns
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.events import ACTIVE_EVENT_SQL, EventKind

_IN_DECKS_SQL = f"NOT card.deleted AND deck_id IN {ID_LIST}"


class ExportCardColumns(NamedTuple):
    """Integer arrays with one element for each card, in new-card order."""

    id: np.ndarray
    note_id: np.ndarray
    ordinal: np.ndarray
    deck_id: np.ndarray
    anki_id: np.ndarray
    """0 for a card that did not come from Anki."""


class ExportNoteRow(NamedTuple):
    """The exported columns of `models.Note`."""

    note_type_id: int
    fields: str
    tags: str
    guid: str | None
    edited: int
    anki_id: int | None
    occurrences: float | None


class ExportProgressColumns(NamedTuple):
    """Integer arrays with one element for each progress row. NULL is 0."""

    card_id: np.ndarray
    last_day: np.ndarray
    due: np.ndarray
    suspended: np.ndarray
    pinned_at_ms: np.ndarray
    """When the due day was set manually, in epoch milliseconds."""


class ExportEventColumns(NamedTuple):
    """Integer arrays of the events that affect memory states, ordered by card and then by sequence."""

    card_index: np.ndarray
    """An index into the requested `card_ids`."""
    time: np.ndarray
    day: np.ndarray
    kind: np.ndarray
    rating: np.ndarray
    duration: np.ndarray
    """Milliseconds, or -1 if unknown."""


def read_export_cards(db: Database, deck_ids: Collection[int]) -> ExportCardColumns:
    """Read the undeleted cards that are directly in `deck_ids`."""
    expressions = "id", "note_id", "ordinal", "deck_id", "coalesce(anki_id, 0)", "position"
    source = f"card NOT INDEXED WHERE {_IN_DECKS_SQL}"
    *columns, position = select_integer_columns(
        db.connection, expressions, source, encode_json_array(deck_ids)
    )
    cards = ExportCardColumns(*columns)
    order = np.lexsort((cards.id, cards.ordinal, position))
    return ExportCardColumns(*(column[order] for column in cards))


def read_export_notes(db: Database, note_ids: np.ndarray) -> list[ExportNoteRow]:
    """Read the notes in the order of `note_ids`."""
    sorted_ids, row_indices = np.unique(note_ids, return_inverse=True)
    rows = db.fetch_rows(
        f"SELECT note_type_id, fields, tags, guid, edited, anki_id, occurrences FROM note "
        f"WHERE id IN {ID_LIST} ORDER BY id",
        encode_json_array(sorted_ids.tolist()),
    )
    return build_records_from_rows(ExportNoteRow, map(rows.__getitem__, row_indices.tolist()))


def read_export_progress(db: Database, learner_id: int) -> ExportProgressColumns:
    """Read the learner's progress for all cards, in no particular order."""
    pinned_at_query = f"""SELECT max(time) FROM event
        WHERE learner_id = ?1 AND card_id = progress.card_id AND kind = {EventKind.DUE}"""
    nullable_expressions = "card_id", "last_day", "due", "suspended", f"iif(pinned, ({pinned_at_query}), 0)"
    expressions = [f"coalesce({expression}, 0)" for expression in nullable_expressions]
    source = "progress WHERE learner_id = ?1"
    return ExportProgressColumns(*select_integer_columns(db.connection, expressions, source, learner_id))


def read_export_flags(db: Database, learner_id: int) -> list[np.ndarray]:
    """Read the ids and the flags of the learner's flagged cards, as two integer arrays."""
    source = "progress WHERE learner_id = ? AND flag"
    return list(select_integer_columns(db.connection, ("card_id", "flag"), source, learner_id))


def read_export_events(db: Database, learner_id: int, card_ids: np.ndarray) -> ExportEventColumns:
    """Read the learner's active reviews, resets and intervals for `card_ids`, which must not be empty."""
    event_card_ids, sequence_offset, time, *columns = select_integer_columns(
        db.connection,
        (
            "card_id",
            "sequence - time",
            "time",
            "day",
            "kind",
            "coalesce(rating, 0)",
            "coalesce(duration, -1)",
        ),
        f"event NOT INDEXED WHERE learner_id = ? AND kind <= {EventKind.INTERVAL} AND {ACTIVE_EVENT_SQL}",
        learner_id,
    )
    card_index = find_indices(card_ids, event_card_ids)
    row_indices = np.flatnonzero(card_index >= 0)
    row_indices = row_indices[argsort_by_keys(card_index[row_indices], (time + sequence_offset)[row_indices])]
    return ExportEventColumns(*(column[row_indices] for column in (card_index, time, *columns)))
