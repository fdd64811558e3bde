"""Search, loading and history of one learner's cards."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import batched
from typing import Literal, NamedTuple, get_args

import numpy as np

from flashmt.errors import FlashmtError
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.scheduler.leeches import find_leeches
from flashmt.scheduler.memory_cache import predict_stored_recalls
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.cards import LearnerCardRow, get_learner_card, get_learner_cards, load_memory_states
from flashmt.store.database import Database
from flashmt.store.events import ACTION_NAMES, EventKind, filter_active_events, iter_events_by_card
from flashmt.store.note_content import get_cached_note_type
from flashmt.study.cards import Card, CardBatch
from flashmt.timing import compute_day_start
lazy from flashmt.store.search.parser import build_search_term as build_search_term
lazy from flashmt.store.search.query import search_cards

CardSortOrder = Literal["position", "front", "deck", "due", "reviews", "difficulty", "recall", "type", "flag"]

_CARD_BATCH_SIZE = 2000


class HistoryEntry(NamedTuple):
    """One event of a card's history."""

    time: datetime
    """In the time zone of the event."""
    action: str
    """A value of `ACTION_NAMES`, such as "answer", "reset", "suspend" or "flag"."""
    rating: int | None
    seconds: float | None
    forecast: float | None
    """The recall probability that was predicted for the answer."""


class CardRecalls(NamedTuple):
    """Today's recall probability of each started card, in ascending order of id."""

    card_ids: IntArray
    probabilities: FloatArray


@dataclass(slots=True)
class _RecallCache:
    """A thread's answers do not clear `Database.memoize`, so `high_water_marks` validates `recalls`."""

    high_water_marks: tuple[int, int] | None = None
    recalls: CardRecalls | None = None


@dataclass(frozen=True)
class _SearchedLearner:
    """Implements the search's `LearnerState`."""

    scheduler: Scheduler
    learner_id: int
    today: int
    ensure_recalls: Callable[[], CardRecalls]

    def compute_day_start(self, day: int) -> int:
        return compute_day_start(day, self.scheduler.context.learner_row.day_starts)

    def find_leech_ids(self) -> list[int]:
        return find_leeches(self.scheduler.start_day(self.today))


class CardBrowser:
    """Builds `Card` objects, search results and histories for one learner."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context
        self._memory_cache = scheduler.memory_cache
        self._db = scheduler.context.db
        self._learner_id = scheduler.context.learner_id

    def find_card_ids(
        self, query: str = "", order: CardSortOrder = "position", descending: bool = False
    ) -> list[int]:
        """Return the ids of the cards that match `query`. In order of recall, new cards are always last."""
        if order not in get_args(CardSortOrder):
            raise FlashmtError(
                f"The sort order must be one of {', '.join(get_args(CardSortOrder))}, got “{order}”."
            )
        learner = _SearchedLearner(
            self._scheduler, self._learner_id, self._context.get_timestamp().day, self.ensure_recalls
        )
        if order != "recall":
            return search_cards(self._db, learner, query, order, descending)
        card_ids = np.array(search_cards(self._db, learner, query), np.int64)
        recalls = self.ensure_recalls()
        _, match_indices, recall_indices = np.intersect1d(
            card_ids, recalls.card_ids, assume_unique=True, return_indices=True
        )
        sort_keys = np.full(len(card_ids), np.inf)
        sort_keys[match_indices] = recalls.probabilities[recall_indices] * (-1 if descending else 1)
        sorted_ids: list[int] = card_ids[np.argsort(sort_keys, kind="stable")].tolist()
        return sorted_ids

    def load_card(self, card_id: int) -> Card:
        """Load one card. Raise `FlashmtError` if it does not exist."""
        return self._build_cards([get_learner_card(self._db, self._learner_id, card_id)])[0]

    def iter_cards(self, card_ids: Collection[int]) -> Iterator[Card]:
        """Yield the cards in the order of `card_ids`, skipping those that do not exist."""
        for batch_ids in batched(list(card_ids), _CARD_BATCH_SIZE, strict=False):
            yield from self._build_cards(get_learner_cards(self._db, self._learner_id, batch_ids))

    def load_history(self, card_id: int) -> list[HistoryEntry]:
        """Load the card's events, oldest first, without those that were undone."""
        return [
            HistoryEntry(
                datetime.fromtimestamp(event.time / 1000, timezone(timedelta(minutes=event.zone_offset))),
                ACTION_NAMES[EventKind(event.kind)],
                event.rating,
                None if event.duration is None else event.duration / 1000,
                event.forecast,
            )
            for events in list(iter_events_by_card(self._db, self._learner_id, [card_id]))
            for event in filter_active_events(events)
        ]

    def ensure_recalls(self) -> CardRecalls:
        """Return today's recalls, updating the posterior if needed. Cached until the next event."""
        today = self._context.get_timestamp().day
        cache = self._db.memoize(_create_recall_cache, self._learner_id, today)
        high_water_marks = self._db.get_high_water_marks()
        if cache.recalls is None or cache.high_water_marks != high_water_marks:
            cache.recalls = self._predict_recalls(today)
            cache.high_water_marks = high_water_marks
        return cache.recalls

    def _build_cards(self, rows: list[LearnerCardRow]) -> list[Card]:
        batch = CardBatch(rows, self._memory_cache, self._context.get_timestamp().day, self._context)
        configs = self._context.deck_configs.by_id
        note_type_ids = {row.note_type_id for row in rows}
        note_types = {
            note_type_id: get_cached_note_type(self._db, note_type_id) for note_type_id in note_type_ids
        }
        return [Card.from_row(row, note_types[row.note_type_id], configs[row.deck_id], batch) for row in rows]

    def _predict_recalls(self, today: int) -> CardRecalls:
        posterior = self._memory_cache.ensure_posterior(
            today
        )  # can rewrite the stored states, so it is first
        table = load_memory_states(self._db, self._learner_id)
        elapsed_days = np.maximum(today - table["last_day"], 0)
        probabilities = predict_stored_recalls(
            posterior, table["state"].tolist(), table["difficulty"], elapsed_days
        )
        return CardRecalls(table["id"].copy(), probabilities)


def _create_recall_cache(db: Database, learner_id: int, today: int) -> _RecallCache:
    """Return an empty cache. The parameters serve only as its key in `Database.memoize`."""
    return _RecallCache()
