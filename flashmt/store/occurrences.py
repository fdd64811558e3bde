"""Queries for the occurrence counts of notes, and for the progress of the cards that they weight."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from flashmt.bulk import select_integer_columns
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.rating import Rating
from flashmt.store.cards import CARD_PROGRESS_JOIN_SQL, FORECAST_DIFFICULTY_SQL, CardScope
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.decks import DeckRow, list_decks
from flashmt.store.events import ACTIVE_EVENT_SQL, EventKind

_NOTE_CARD_DTYPE = np.dtype(
    [
        ("card_id", "i8"),
        ("deck_id", "i8"),
        ("note_id", "i8"),
        ("state", "O"),
        ("difficulty", "f8"),
        ("last_day", "i8"),
    ]
)


class NoteOccurrences(NamedTuple):
    """A row for each undeleted card whose note has a count, in ascending order of `note_ids`."""

    note_ids: IntArray
    deck_ids: IntArray
    own_counts: FloatArray
    """`note.occurrences`, or NaN if the note has none."""
    shared_counts: FloatArray
    """The sum over the `shared_occurrences` of all decks."""


class NewCardColumns(NamedTuple):
    """New, unsuspended cards."""

    card_ids: IntArray
    deck_ids: IntArray
    note_ids: IntArray
    difficulties: FloatArray
    due_days: IntArray
    """The manual due day, or 0."""
    buried_days: IntArray
    """The day on which the card is hidden, or 0."""


# `Database.memoize` is also cleared by each plan and probe, which change no count.
_CACHE_BY_DATABASE: WeakKeyDictionary[Database, tuple[object, NoteOccurrences]] = WeakKeyDictionary()


def get_note_occurrences(db: Database) -> NoteOccurrences:
    """Return the counts of all notes. Cached until the next change of content."""
    return db.memoize(_reuse_or_load_note_occurrences)


def sum_shared_occurrences(decks: Iterable[DeckRow]) -> Counter[int]:
    """Sum the `shared_occurrences` of `decks` by note id, ignoring entries that are not counts."""
    counts: Counter[int] = Counter()
    for deck in decks:
        try:
            counts_by_note_id = json.loads(deck.shared_occurrences or "{}").items()
            entries = [(np.int64(note_id), float(count)) for note_id, count in counts_by_note_id]
        except AttributeError, OverflowError, TypeError, ValueError:
            continue
        counts.update({int(note_id): count for note_id, count in entries if 0 <= count < math.inf})
    return counts


def list_decks_with_occurrences(db: Database) -> set[int]:
    """Return the ids of the decks that have a positive count, of their own notes or of shared ones."""
    occurrences = get_note_occurrences(db)
    note_ids = set(occurrences.note_ids[occurrences.shared_counts > 0].tolist())
    return set(occurrences.deck_ids[occurrences.own_counts > 0].tolist()) | {
        deck.id for deck in list_decks(db) if not note_ids.isdisjoint(+sum_shared_occurrences([deck]))
    }


def sum_deck_occurrences(db: Database, deck_ids: Collection[int]) -> dict[int, float]:
    """Return the positive counts in the text of `deck_ids`, by note id: of their own and shared notes."""
    occurrences = get_note_occurrences(db)
    rows = np.isin(occurrences.deck_ids, list(deck_ids)) & (occurrences.own_counts > 0)
    counts = sum_shared_occurrences(deck for deck in list_decks(db) if deck.id in deck_ids)
    counts.update(
        dict(zip(occurrences.note_ids[rows].tolist(), occurrences.own_counts[rows].tolist(), strict=True))
    )
    return dict(+counts)


def filter_known_word_card_ids(
    db: Database, learner_id: int, card_ids: Collection[int], max_seconds: float
) -> list[int]:
    """Return those of `card_ids` with no lapse whose first answer was Easy, or Good in `max_seconds`."""
    rows = db.fetch_rows(
        f"""SELECT card_id FROM progress WHERE learner_id = ?1 AND card_id IN {ID_LIST} AND lapses = 0 AND (
            SELECT rating = {Rating.EASY.value}
                OR rating = {Rating.GOOD.value} AND duration BETWEEN 1 AND {1000 * max_seconds}
            FROM event INDEXED BY event_identity
            WHERE (learner_id, card_id) = (?1, progress.card_id) AND day >= first_day
                AND kind <= {EventKind.PROBE} AND {ACTIVE_EVENT_SQL}
            ORDER BY sequence LIMIT 1)""",
        learner_id,
        encode_json_array(card_ids),
    )
    return [card_id for (card_id,) in rows]


def read_new_card_columns(db: Database, learner_id: int, scope: CardScope) -> NewCardColumns:
    """Read the new cards in `scope` by position. Difficulties are truncated to six decimal places."""
    expressions = (
        "position",
        "card.id",
        "deck_id",
        "note_id",
        f"CAST(1e6 * {FORECAST_DIFFICULTY_SQL} AS INT)",
        "coalesce(due, 0)",
        "coalesce(buried, 0)",
    )
    source = f"""{CARD_PROGRESS_JOIN_SQL} LEFT JOIN item ON item.card_id = card.id
        WHERE {scope.sql_condition} AND first_day IS NULL AND suspended IS NOT TRUE"""
    positions, *columns = select_integer_columns(db.connection, expressions, source, learner_id)
    cards = NewCardColumns(*np.array(columns)[:, np.argsort(positions, kind="stable")])
    return cards._replace(difficulties=cards.difficulties / 1e6)


def read_note_cards(
    db: Database, learner_id: int, scope: CardScope, note_ids: Collection[int]
) -> NDArray[np.void]:
    """Return a record of `_NOTE_CARD_DTYPE` for each card of `note_ids` that is started or in `scope`.

    The `state` of a new card is None.
    """
    query = f"""SELECT card.id, deck_id, note_id, state, {FORECAST_DIFFICULTY_SQL}, coalesce(last_day, 0)
        FROM {CARD_PROGRESS_JOIN_SQL} LEFT JOIN item ON item.card_id = card.id
        WHERE note_id IN {ID_LIST} AND NOT deleted AND (state IS NOT NULL OR {scope.sql_condition})"""
    return np.array(db.fetch_rows(query, learner_id, encode_json_array(note_ids)), _NOTE_CARD_DTYPE)


def _reuse_or_load_note_occurrences(db: Database) -> NoteOccurrences:
    last_change = db.fetch_rows("SELECT id, time FROM change ORDER BY id DESC LIMIT 1")
    cached = _CACHE_BY_DATABASE.get(db)
    if cached and cached[0] == last_change:
        return cached[1]
    occurrences = _load_note_occurrences(db)
    if not db.connection.in_transaction:  # an open change can still be extended or rolled back
        _CACHE_BY_DATABASE[db] = last_change, occurrences
    return occurrences


def _load_note_occurrences(db: Database) -> NoteOccurrences:
    with db.transaction(write=False):
        shared_counts = sum_shared_occurrences(list_decks(db))
        rows = db.fetch_rows(
            """SELECT note.id, deck_id, max(occurrences, 0)
            FROM note INDEXED BY note_occurrences CROSS JOIN card ON note_id = note.id
            WHERE occurrences IS NOT NULL AND NOT card.deleted"""
        )
        if shared_counts:
            rows += db.fetch_rows(
                f"""SELECT note.id, deck_id, NULL FROM note CROSS JOIN card ON note_id = note.id
                WHERE note.id IN {ID_LIST} AND occurrences IS NULL AND NOT card.deleted""",
                encode_json_array(shared_counts),
            )
    table = np.array(rows, [("note_id", "i8"), ("deck_id", "i8"), ("count", "f8")])
    table = table[np.argsort(table["note_id"], kind="stable")]
    note_ids = table["note_id"].copy()
    if shared_counts:
        shared_column = np.array([shared_counts.get(note_id, 0) for note_id in note_ids.tolist()], float)
    else:
        shared_column = np.zeros(len(table))
    return NoteOccurrences(note_ids, table["deck_id"], table["count"], shared_column)
