"""Queries for cards joined with one learner's progress."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flashmt.errors import FlashmtError
from flashmt.store.cache import DECK_OFFSET_SQL
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.progress import PROGRESS_COLUMNS_SQL, ProgressRow


@dataclass(frozen=True)
class CardScope:
    """The cards that a learner studies.

    A word list's card is in scope if its deck is in `forward_deck_ids` or `reverse_deck_ids`, according to
    its direction. Any other card is in scope if its deck is in `deck_ids`.
    """

    deck_ids: frozenset[int]
    forward_deck_ids: frozenset[int]
    reverse_deck_ids: frozenset[int]

    @property
    def sql_condition(self) -> str:
        """The scope as an SQL condition on the `card` table."""
        all_ids, forward_ids, reverse_ids = (
            ", ".join(map(str, ids)) for ids in (self.deck_ids, self.forward_deck_ids, self.reverse_deck_ids)
        )
        return f"""NOT card.deleted AND CASE card.reverse WHEN FALSE THEN card.deck_id IN ({forward_ids})
            WHEN TRUE THEN card.deck_id IN ({reverse_ids}) ELSE card.deck_id IN ({all_ids}) END"""


class LearnerCardRow(NamedTuple):
    """A card with its note's content and one learner's progress."""

    id: int
    note_id: int
    ordinal: int
    deck_id: int
    note_type_id: int
    fields: str
    tags: str
    difficulty: float
    """The difficulty for this learner's forecasts; see `FORECAST_DIFFICULTY_SQL`."""
    item_difficulty: float
    """The difficulty for display; see `ITEM_DIFFICULTY_SQL`."""
    progress: ProgressRow


class DeckCardCounts(NamedTuple):
    """The numbers of cards in one deck, without its subdecks."""

    card_count: int
    started_count: int
    """Excludes the cards that were started today."""


_PROGRESS_COLUMN_OFFSET = LearnerCardRow._fields.index("progress")


CARD_PROGRESS_JOIN_SQL = "card LEFT JOIN progress ON progress.learner_id = ?1 AND progress.card_id = card.id"
"""An SQL join whose parameter 1 is the learner id."""
_DECK_MEAN_DIFFICULTY_SQL = "(SELECT mean FROM deck_difficulty WHERE deck_difficulty.deck_id = card.deck_id)"
_FITTED_DIFFICULTY_SQL = (
    f"coalesce(iif(item.witness = ?1, item.deck_mean, item.difficulty), {_DECK_MEAN_DIFFICULTY_SQL}, 0.0)"
)
"""`FORECAST_DIFFICULTY_SQL` without the learner's own offset for the deck."""
FORECAST_DIFFICULTY_SQL = f"({_FITTED_DIFFICULTY_SQL} + {DECK_OFFSET_SQL})"
"""An SQL expression on `card` and `item`: the difficulty for forecasts. Parameter 1 is the learner id."""
ITEM_DIFFICULTY_SQL = (
    f"coalesce((SELECT difficulty FROM item WHERE card_id = card.id), {_DECK_MEAN_DIFFICULTY_SQL}, 0.0)"
)
"""An SQL expression on `card`: the difficulty for display, which is the same for all learners."""

_SELECT_LEARNER_CARDS_SQL = f"""SELECT card.id, note_id, ordinal, deck_id, note_type_id, fields, tags,
    {FORECAST_DIFFICULTY_SQL}, coalesce(item.difficulty, {_DECK_MEAN_DIFFICULTY_SQL}, 0.0),
    {PROGRESS_COLUMNS_SQL}
    FROM {CARD_PROGRESS_JOIN_SQL} JOIN note ON note.id = note_id LEFT JOIN item ON item.card_id = card.id
    WHERE NOT card.deleted AND card.id"""


def get_learner_card(db: Database, learner_id: int, card_id: int) -> LearnerCardRow:
    """Return the card `card_id`. Raise `FlashmtError` if it is deleted or does not exist."""
    if rows := db.fetch_rows(f"{_SELECT_LEARNER_CARDS_SQL} = ?2", learner_id, card_id):
        return _build_learner_card_row(learner_id, rows[0])
    raise FlashmtError(f"There is no card {card_id}. It may have been deleted.")


def get_learner_cards(db: Database, learner_id: int, card_ids: Collection[int]) -> list[LearnerCardRow]:
    """Return the cards in the order of `card_ids`, omitting deleted and unknown ones."""
    rows = db.fetch_rows(
        f"{_SELECT_LEARNER_CARDS_SQL} IN {ID_LIST}",
        learner_id,
        encode_json_array(card_ids),
    )
    rows_by_id = {row[0]: row for row in rows}
    return [
        _build_learner_card_row(learner_id, rows_by_id[card_id])
        for card_id in card_ids
        if card_id in rows_by_id
    ]


def _build_learner_card_row(learner_id: int, row: tuple[Any, ...]) -> LearnerCardRow:
    card_values = row[:_PROGRESS_COLUMN_OFFSET]
    progress_values = row[_PROGRESS_COLUMN_OFFSET:]
    has_progress = progress_values[0] is not None
    progress = ProgressRow(*progress_values) if has_progress else ProgressRow(learner_id, card_id=row[0])
    return LearnerCardRow._make((*card_values, progress))


def get_forecast_difficulties(db: Database, learner_id: int, card_ids: Collection[int]) -> dict[int, float]:
    """Return the difficulty for the learner's forecasts, by card id."""
    query = f"""SELECT card.id, {FORECAST_DIFFICULTY_SQL} FROM card LEFT JOIN item ON item.card_id = card.id
        WHERE card.id IN {ID_LIST}"""
    return dict(db.fetch_rows(query, learner_id, encode_json_array(card_ids)))


def get_fitted_difficulties_and_decks(
    db: Database, learner_id: int, card_ids: Collection[int]
) -> dict[int, tuple[float, int]]:
    """Return the value of `_FITTED_DIFFICULTY_SQL` and the deck id, by card id."""
    query = f"""SELECT card.id, {_FITTED_DIFFICULTY_SQL}, deck_id
        FROM card LEFT JOIN item ON item.card_id = card.id WHERE card.id IN {ID_LIST}"""
    rows = db.fetch_rows(query, learner_id, encode_json_array(card_ids))
    return {card_id: (difficulty, deck_id) for card_id, difficulty, deck_id in rows}


def count_cards_by_deck(
    db: Database, learner_id: int, scope: CardScope, today: int
) -> dict[int, DeckCardCounts]:
    """Count the cards in `scope`, by deck id."""
    rows = db.fetch_rows(
        f"""SELECT deck_id, count(*), count(nullif(first_day, ?2)) FROM {CARD_PROGRESS_JOIN_SQL}
        WHERE {scope.sql_condition} GROUP BY deck_id""",
        learner_id,
        today,
    )
    return {deck_id: DeckCardCounts(*counts) for deck_id, *counts in rows}


def count_cards_started_on_day(db: Database, learner_id: int, scope: CardScope, day: int) -> dict[int, int]:
    """Count the cards in `scope` whose first review was on `day`, by deck id."""
    query = f"""SELECT deck_id, count(*) FROM {CARD_PROGRESS_JOIN_SQL}
        WHERE first_day = ?2 AND {scope.sql_condition}
        AND card.id IN (SELECT card_id FROM event INDEXED BY event_day WHERE learner_id = ?1 AND day = ?2)
        GROUP BY deck_id"""
    return dict(db.fetch_rows(query, learner_id, day))


def load_memory_states(db: Database, learner_id: int) -> NDArray[np.void]:
    """Return a record (`id`, `state`, `difficulty`, `last_day`) for each started card, ordered by id."""
    query = f"""SELECT card.id, state, {FORECAST_DIFFICULTY_SQL}, last_day
        FROM progress CROSS JOIN card ON card.id = progress.card_id LEFT JOIN item ON item.card_id = card.id
        WHERE learner_id = ?1 AND state IS NOT NULL AND NOT deleted ORDER BY progress.card_id"""
    with db.transaction(write=False):
        return np.fromiter(
            db.execute(query, learner_id),
            [("id", "i8"), ("state", "O"), ("difficulty", "f8"), ("last_day", "i8")],
        )


def list_most_lapsed_card_ids(db: Database, learner_id: int, limit: int) -> list[int]:
    """Return at most `limit` cards with a lapse, in descending order of lapse count."""
    rows = db.fetch_rows(
        """SELECT card.id FROM progress JOIN card ON card.id = progress.card_id
        LEFT JOIN item ON item.card_id = card.id WHERE learner_id = ? AND lapses > 0 AND NOT deleted
        ORDER BY lapses DESC, difficulty DESC, position LIMIT ?""",
        learner_id,
        limit,
    )
    return [card_id for (card_id,) in rows]
