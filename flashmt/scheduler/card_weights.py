"""The importance of one learner's cards, from the occurrence counts of their notes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.planner.weights import (
    MAX_KNOWN_WORD_SECONDS,
    compute_occurrence_scale,
    compute_started_importance,
)
from flashmt.rating import Rating
from flashmt.scheduler.context import LearnerContext
from flashmt.store.cards import LearnerCardRow
from flashmt.store.occurrences import NoteOccurrences, filter_known_word_card_ids, get_note_occurrences


@dataclass(frozen=True)
class CardWeights:
    """Counts are normalized within each goal group, so that groups compete for time as equals."""

    context: LearnerContext
    deck_ids_by_group: Collection[Collection[int]]
    discounted_deck_ids: Collection[int] = ()
    """The decks of the goals that have `GoalSpec.is_recall_floor`."""

    @cached_property
    def scale_by_deck_id(self) -> Mapping[int, float]:
        """The count that has importance 1, for each deck of a group that has a positive count."""
        occurrences = self._occurrences
        if not len(occurrences.note_ids):
            return {}
        counts = np.nan_to_num(occurrences.own_counts) + occurrences.shared_counts
        scales: dict[int, float] = {}
        for deck_ids in self.deck_ids_by_group:
            group_counts = counts[np.isin(occurrences.deck_ids, list(deck_ids))]
            if group_counts.any():
                scales |= dict.fromkeys(deck_ids, compute_occurrence_scale(group_counts))
        return scales

    def get_occurrence_counts(self, note_ids: Array) -> FloatArray:
        """Return the sum of each note's own and shared counts, or NaN if it has neither."""
        own_counts, shared_counts = self._find_counts(note_ids)
        return np.where(shared_counts > 0, np.nan_to_num(own_counts) + shared_counts, own_counts)

    def compute_note_importance(self, deck_ids: IntArray, note_ids: IntArray) -> FloatArray:
        """Return the unclipped importance of cards, given their decks and notes.

        A note without a count of its own is average, and its shared counts raise it from there.
        """
        unique_ids, inverse = np.unique(deck_ids, return_inverse=True)
        scales = np.array([self.scale_by_deck_id.get(deck_id, np.nan) for deck_id in unique_ids.tolist()])
        own_counts, shared_counts = self._find_counts(note_ids)
        importance = np.nan_to_num(own_counts / scales[inverse], nan=1.0)
        return np.asarray(importance + np.nan_to_num(shared_counts / scales[inverse]))

    def filter_known_words(self, card_ids: Collection[int]) -> list[int]:
        """Return those of `card_ids` that the learner knew at first sight and has not failed since."""
        return filter_known_word_card_ids(
            self.context.db, self.context.learner_id, card_ids, MAX_KNOWN_WORD_SECONDS
        )

    def load_started_importance(
        self, card_ids: IntArray, deck_ids: IntArray, note_ids: IntArray
    ) -> FloatArray:
        """Return the importance of started cards."""
        if not self.scale_by_deck_id and not self.discounted_deck_ids:
            return np.ones(len(card_ids))
        is_weighted = np.isin(deck_ids, list(self.scale_by_deck_id))
        is_weighted &= ~np.isnan(self.get_occurrence_counts(note_ids))
        is_weighted |= np.isin(deck_ids, list(self.discounted_deck_ids))
        known_ids = self.filter_known_words(card_ids[is_weighted].tolist())
        importance = self.compute_note_importance(deck_ids, note_ids)
        return compute_started_importance(importance, np.isin(card_ids, known_ids))

    def load_importance_by_rating(
        self, card: LearnerCardRow, seconds: float | None = None
    ) -> dict[int, float]:
        """Return the importance that `card` has after an answer in `seconds` with each rating."""
        ratings = [rating.value for rating in Rating]
        importance = self._find_importance(card)
        if importance is None and card.deck_id not in self.discounted_deck_ids:
            return dict.fromkeys(ratings, 1.0)
        if card.progress.first_day is None:
            min_rating = Rating.GOOD if seconds and seconds <= MAX_KNOWN_WORD_SECONDS else Rating.EASY
            is_known = [rating >= min_rating for rating in ratings]
        else:
            was_known = bool(self.filter_known_words([card.id]))
            is_known = [was_known and rating > Rating.AGAIN for rating in ratings]
        values = compute_started_importance(1.0 if importance is None else importance, is_known)
        return dict(zip(ratings, values.tolist(), strict=True))

    def _find_importance(self, card: LearnerCardRow) -> float | None:
        """Return the unclipped importance of the note of `card`, or None if it has no count."""
        scale = self.scale_by_deck_id.get(card.deck_id)
        if scale is None:
            return None
        own_count, shared_count = self._find_counts(card.note_id)
        if np.isnan(own_count) and not shared_count:
            return None
        return float(((scale if np.isnan(own_count) else own_count) + shared_count) / scale)

    @cached_property
    def _occurrences(self) -> NoteOccurrences:
        return get_note_occurrences(self.context.db)

    def _find_counts(self, note_ids: Array) -> tuple[FloatArray, FloatArray]:
        """Return the own count of each note, NaN if it has none, and its shared count."""
        occurrences = self._occurrences
        if not len(occurrences.note_ids):
            return np.full(np.shape(note_ids), np.nan), np.zeros(np.shape(note_ids))
        rows = np.minimum(occurrences.note_ids.searchsorted(note_ids), len(occurrences.note_ids) - 1)
        is_found = occurrences.note_ids[rows] == note_ids
        return (
            np.where(is_found, occurrences.own_counts[rows], np.nan),
            np.where(is_found, occurrences.shared_counts[rows], 0.0),
        )
