"""A learner's posterior and card memory states, stored as caches of the event log.

A memory state is valid for the parameters that it was replayed with, and those change slightly every day.
So a card is replayed when it is answered, which gives exactly the forecast that `evaluate` scores. The stored
states serve lists and plans, and `_REFRESHED_CARDS_PER_DAY` of them are recomputed each day.
"""

import struct
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import SCALAR_NAMESPACE, FloatArray, IntArray
from flashmt.memory.kalman import LearnerPosterior, update_posterior
from flashmt.memory.model import MemoryState, compute_initial_state, compute_next_state, predict_recall
from flashmt.memory.parameters import ModelParameters, PopulationDistribution
from flashmt.memory.replay import replay_final_states, replay_single_card
from flashmt.scheduler.checkpoints import NO_CARD_ID, PosteriorCheckpoints
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.history import CardHistories, build_card_histories, load_active_segment
from flashmt.scheduler.population import load_active_population
from flashmt.store.activity import ACTIVITY_CACHE_KEY
from flashmt.store.cache import clear_cache_entries, get_cache_entry, save_deck_offsets, set_cache_entry
from flashmt.store.cards import get_fitted_difficulties_and_decks
from flashmt.store.database import Database
from flashmt.store.events import (
    find_earliest_changed_day,
    get_last_event_id,
    iter_events_by_card,
    list_card_ids_after_event,
    list_card_ids_since_day,
)
from flashmt.store.progress import (
    ProgressRow,
    list_started_card_ids_after,
    save_memory_states,
    save_replayed_progress_rows,
)

# Stored names in the `cache` table.
POSTERIOR_CACHE_KEY = "belief"
_INCOMPLETE_HISTORY_CACHE_KEY = "arriving"

_STATE_STRUCT = struct.Struct(f"<{len(MemoryState._fields)}d")
_REFRESHED_CARDS_PER_DAY = 400
_WRITE_BATCH_SIZE = 5000
_MAX_REBUILD_ANSWER_COUNT = 50_000  # older answers would cost time and barely change the posterior
_REBUILD_CHECKPOINT_AGES_DAYS = (63, 31, 15, 7, 3, 1, 0)


def pack_state(state: MemoryState) -> bytes:
    """Encode one card's state for the `progress` table."""
    return _STATE_STRUCT.pack(*state)


def unpack_states(states: Sequence[bytes]) -> MemoryState:
    """Decode stored states into a `MemoryState` of arrays with shape (cards,)."""
    return MemoryState(*np.frombuffer(b"".join(states), "<f8").reshape(-1, len(MemoryState._fields)).T)


def predict_stored_recalls(
    posterior: LearnerPosterior, states: Sequence[bytes], difficulties: FloatArray, elapsed_days: FloatArray
) -> FloatArray:
    """Return the recall probabilities of stored `states`. All arrays have shape (cards,)."""
    return np.asarray(predict_recall(posterior.parameters, unpack_states(states), difficulties, elapsed_days))


class FilterInputs(NamedTuple):
    """Card histories, with what the Kalman filter needs about each segment. Arrays have shape (segments,)."""

    histories: CardHistories
    fitted_difficulties: FloatArray
    """The difficulties without the learner's deck offsets, which the filter itself estimates."""
    deck_ids: IntArray

    def update_posterior(
        self, posterior: LearnerPosterior, population: PopulationDistribution, day: int
    ) -> LearnerPosterior:
        """Advance `posterior` to the start of `day`, conditioning on these histories."""
        reviews = self.histories.reviews
        return update_posterior(posterior, reviews, self.fitted_difficulties, population, day, self.deck_ids)


def load_filter_inputs(
    db: Database, learner_id: int, card_ids: Collection[int] | None = None
) -> FilterInputs:
    """Load the histories of `card_ids`, by default of all cards."""
    with db.transaction(write=False):
        histories = build_card_histories(iter_events_by_card(db, learner_id, card_ids))
        segment_card_ids = histories.segment_card_ids.tolist()
        row_by_card_id = get_fitted_difficulties_and_decks(db, learner_id, segment_card_ids)
    rows = [row_by_card_id.get(card_id, (0.0, 0)) for card_id in segment_card_ids]
    table = np.array(rows, [("difficulty", "f8"), ("deck_id", "i8")])
    return FilterInputs(histories, table["difficulty"], table["deck_id"])


class MemoryCache:
    """Keeps one learner's posterior and stored memory states consistent with the event log."""

    def __init__(self, context: LearnerContext) -> None:
        self.context = context
        self._db = context.db
        self._learner_id = context.learner_id
        self._cached_replay: tuple[object, MemoryState] | None = None

    @property
    def population(self) -> PopulationDistribution:
        return load_active_population(self._db, self._learner_id).population

    @property
    def model_id(self) -> int:
        """The id of the population model, which is stored with each answer."""
        return load_active_population(self._db, self._learner_id).model_id

    def ensure_posterior(self, today: int) -> LearnerPosterior:
        """Return the posterior at the start of `today`, first updating and saving it if it is out of date.

        An update also rewrites stored memory states and deck offsets, so call this before reading them.
        """
        return self._db.memoize(_advance_posterior, self, today)

    def predict_card_recall(
        self, parameters: ModelParameters, progress: ProgressRow, difficulty: float, today: int
    ) -> float | None:
        """Return one card's recall probability from its replayed history, or None if it is new."""
        state = self._replay_card(parameters, progress, difficulty, today)
        if state is None:
            return None
        elapsed_days = _compute_elapsed_days(progress, today)
        return float(predict_recall(parameters, state, difficulty, elapsed_days, SCALAR_NAMESPACE))

    def compute_state_after_review(
        self,
        parameters: ModelParameters,
        progress: ProgressRow,
        difficulty: float,
        today: int,
        rating: int,
        seconds: float,
    ) -> MemoryState:
        """Return one card's state after a review today with `rating` and a duration of `seconds`."""
        state = self._replay_card(parameters, progress, difficulty, today)
        if state is None:
            return compute_initial_state(parameters, difficulty, rating, seconds, SCALAR_NAMESPACE)
        elapsed_days = _compute_elapsed_days(progress, today)
        return compute_next_state(
            parameters, state, difficulty, elapsed_days, rating, seconds, SCALAR_NAMESPACE
        )

    def refresh_cards(self, card_ids: Collection[int]) -> None:
        """Recompute the progress of `card_ids` from the log, after events that were not applied in order."""
        with self._db.transaction():
            posterior = self.advance_posterior(self.context.get_timestamp().day)
            inputs = load_filter_inputs(self._db, self._learner_id, card_ids)
            save_replayed_progress_rows(self._db, _recompute_states(inputs, posterior))
            self._db.invalidate_cache()

    def mark_history_incomplete(self) -> None:
        """Record that a long history is being received in batches.

        Until `rebuild_from_log` is called, the posterior is not rolled back for each batch.
        """
        set_cache_entry(self._db, self._learner_id, _INCOMPLETE_HISTORY_CACHE_KEY, b"")

    @property
    def is_history_incomplete(self) -> bool:
        return get_cache_entry(self._db, self._learner_id, _INCOMPLETE_HISTORY_CACHE_KEY) is not None

    def rebuild_from_log(self) -> LearnerPosterior:
        """Recompute the posterior and all progress rows, and discard the plan. Return today's posterior.

        This is needed after a fit or an import of history. The replay holds no write lock, so study can
        continue while it runs.
        """
        db = self._db
        today = self.context.get_timestamp().day
        with db.transaction(write=False):
            last_event_id = get_last_event_id(db)
            inputs = load_filter_inputs(db, self._learner_id)
        reviews = inputs.histories.reviews
        posterior = LearnerPosterior.from_population(self.population)
        recent_answer_days = reviews.day[reviews.is_scored][-_MAX_REBUILD_ANSWER_COUNT - 1 :]
        if len(recent_answer_days) > _MAX_REBUILD_ANSWER_COUNT:
            posterior = posterior.predict_to_day(min(int(recent_answer_days[0]), today))
        checkpoints = PosteriorCheckpoints((posterior,))
        for age_days in _REBUILD_CHECKPOINT_AGES_DAYS:
            posterior = inputs.update_posterior(posterior, self.population, today - age_days)
            checkpoints = checkpoints.add_checkpoint(posterior, last_event_id)
        self._save_unchanged_progress(_recompute_states(inputs, posterior), last_event_id)
        with db.transaction():
            # The activity cache does not depend on the model.
            clear_cache_entries(db, self._learner_id, except_name=ACTIVITY_CACHE_KEY)
            self._save_checkpoints(checkpoints)
            self.refresh_cards(list_card_ids_after_event(db, self._learner_id, last_event_id))
        return self.advance_posterior(today)

    def advance_posterior(self, today: int) -> LearnerPosterior:
        """Update the stored posterior from its last valid checkpoint to `today`, without memoisation."""
        db = self._db
        try:
            checkpoints = PosteriorCheckpoints.from_bytes(
                get_cache_entry(db, self._learner_id, POSTERIOR_CACHE_KEY) or b""
            )
        except ValueError:
            return self.rebuild_from_log()
        # A sync or an undo can change a day that a checkpoint depends on, and the clock can be set back.
        last_event_id = get_last_event_id(db)
        processed_event_id = last_event_id if self.is_history_incomplete else checkpoints.last_event_id
        changed_day = find_earliest_changed_day(db, self._learner_id, processed_event_id)
        stored_day = checkpoints.posteriors[-1].day
        checkpoints = checkpoints.truncate_to_day(min(today, changed_day or today))
        if not checkpoints.posteriors:
            posterior = LearnerPosterior.from_population(self.population)
        elif (posterior := checkpoints.posteriors[-1]).day == today == stored_day:
            return posterior

        with db.transaction(write=False):
            refreshed_card_ids = list_started_card_ids_after(
                db, self._learner_id, checkpoints.last_refreshed_card_id, _REFRESHED_CARDS_PER_DAY
            )
            reviewed_card_ids = list_card_ids_since_day(db, self._learner_id, posterior.day)
            inputs = load_filter_inputs(db, self._learner_id, {*reviewed_card_ids, *refreshed_card_ids})
        posterior = inputs.update_posterior(posterior, self.population, today)
        cursor = refreshed_card_ids[-1] if len(refreshed_card_ids) == _REFRESHED_CARDS_PER_DAY else NO_CARD_ID
        checkpoints = replace(
            checkpoints.add_checkpoint(posterior, last_event_id), last_refreshed_card_id=cursor
        )
        progress_rows = _recompute_states(inputs, posterior)
        with db.transaction():
            self._save_checkpoints(checkpoints)
            save_memory_states(db, progress_rows)
        return posterior

    def _save_checkpoints(self, checkpoints: PosteriorCheckpoints) -> None:
        """Store `checkpoints`, and the deck offsets of the latest one, which card queries read."""
        set_cache_entry(self._db, self._learner_id, POSTERIOR_CACHE_KEY, checkpoints.to_bytes())
        save_deck_offsets(self._db, self._learner_id, checkpoints.posteriors[-1].deck_offsets)

    def _save_unchanged_progress(self, progress_rows: list[ProgressRow], last_event_id: int) -> None:
        """Save the rows of cards with no event after `last_event_id`, in batches to keep locks short."""
        for batch in batched(progress_rows, _WRITE_BATCH_SIZE, strict=False):
            with self._db.transaction():
                changed_card_ids = set(list_card_ids_after_event(self._db, self._learner_id, last_event_id))
                save_replayed_progress_rows(
                    self._db, (row for row in batch if row.card_id not in changed_card_ids)
                )

    def _replay_card(
        self, parameters: ModelParameters, progress: ProgressRow, difficulty: float, today: int
    ) -> MemoryState | None:
        """Return the card's current state under `parameters`, or None if it is new."""
        if progress.state is None:
            return None
        if progress.last_day == today:
            return MemoryState(*_STATE_STRUCT.unpack(progress.state))
        # The interval preview, the forecast and the answer replay the same card in succession.
        key = (progress.card_id, progress.sequence, progress.state, difficulty, parameters)
        cached_replay = self._cached_replay
        if cached_replay is not None:
            cached_key, state = cached_replay
            if cached_key == key:
                return state
        reviews = load_active_segment(self._db, self._learner_id, progress.card_id)
        state = replay_single_card(parameters, reviews, difficulty)
        self._cached_replay = (key, state)
        return state


def _advance_posterior(db: Database, memory_cache: MemoryCache, today: int) -> LearnerPosterior:
    """Adapt `MemoryCache.advance_posterior` to the signature that `Database.memoize` calls."""
    return memory_cache.advance_posterior(today)


def _compute_elapsed_days(progress: ProgressRow, today: int) -> int:
    return max(today - (progress.last_day or today), 0)


def _recompute_states(inputs: FilterInputs, posterior: LearnerPosterior) -> list[ProgressRow]:
    """Set the state of each row of `inputs.histories.card_progress`, and return the rows.

    The rows are updated in place, because there can be one for every card of the collection.
    """
    histories = inputs.histories
    difficulties = inputs.fitted_difficulties + posterior.get_deck_offsets(inputs.deck_ids)
    final_states = replay_final_states(posterior.parameters, histories.reviews, difficulties)
    states = np.column_stack(final_states).astype("<f8")
    for progress, segment_index in zip(
        histories.card_progress, histories.active_segment_indices, strict=True
    ):
        progress.state = None if segment_index is None else states[segment_index].tobytes()
    return histories.card_progress
