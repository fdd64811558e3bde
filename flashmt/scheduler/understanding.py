"""The probability that a learner understands the word of a note today."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.deck_config import build_card_scope
from flashmt.scheduler.knowledge import predict_known_probabilities
from flashmt.scheduler.memory_cache import unpack_states
from flashmt.store.occurrences import read_note_cards

_MIN_ELAPSED_DAYS = 0.5  # a card that was reviewed today counts with its recall of the next morning


@dataclass(frozen=True)
class NoteUnderstanding:
    """One card for each note: its best started card, or else its best new one. The last axis is the note."""

    note_ids: IntArray
    """In ascending order."""
    deck_ids: IntArray
    probabilities: FloatArray
    is_started: Array
    is_known_word: Array
    """Whether the card was known at first sight. It then counts as understood until it lapses."""
    points: FloatArray
    """Only the difficulty is defined for a new card."""
    last_review_day: IntArray
    """The offset from today, for a started card."""

    @classmethod
    def from_note_ids(cls, day_state: DayState, note_ids: Collection[int]) -> Self:
        """Load and evaluate the cards of `note_ids`, omitting unknown and deleted notes."""
        context = day_state.context
        scope = build_card_scope(context.deck_configs.by_id.values())
        with context.db.transaction(write=False):
            cards = read_note_cards(context.db, context.learner_id, scope, note_ids)
            is_started = cards["state"].astype(bool)
            started_ids = cards["card_id"][is_started].tolist()
            known_ids = day_state.goal_groups.card_weights.filter_known_words(started_ids)
        is_known_word = np.isin(cards["card_id"], known_ids)
        states = unpack_states(cards["state"][is_started].tolist())
        points = np.zeros((len(states) + 1, len(cards)))
        points[:-1, is_started] = states
        points[-1] = cards["difficulty"]
        last_review_day = np.minimum(cards["last_day"] - day_state.today, 0)

        elapsed_days = np.maximum(-last_review_day, _MIN_ELAPSED_DAYS)
        recall = day_state.day_planner.learner_model.predict_recall(points, elapsed_days)
        probabilities = np.where(is_known_word, 1.0, recall)
        probabilities[~is_started] = predict_known_probabilities(context, cards["card_id"][~is_started])

        order = np.lexsort((-probabilities, ~is_started))
        rows = order[np.unique(cards["note_id"][order], return_index=True)[1]]
        return cls(
            note_ids=cards["note_id"][rows],
            deck_ids=cards["deck_id"][rows],
            probabilities=probabilities[rows],
            is_started=is_started[rows],
            is_known_word=is_known_word[rows],
            points=points[:, rows],
            last_review_day=last_review_day[rows],
        )


def predict_understanding(day_state: DayState, note_ids: Collection[int]) -> dict[int, float]:
    """Return the probability that the learner understands each of `note_ids` today, by note id."""
    notes = NoteUnderstanding.from_note_ids(day_state, note_ids)
    return dict(zip(notes.note_ids.tolist(), notes.probabilities.tolist(), strict=True))
