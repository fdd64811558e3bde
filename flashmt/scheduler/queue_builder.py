"""Selection and ordering of one day's cards, within the plan's limits and the time already spent."""

from collections.abc import Container, Iterable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from flashmt.bulk import find_indices
from flashmt.memory.arrays import Array, FloatArray
from flashmt.planner.allocation import compute_daily_limits
from flashmt.planner.exam_priority import prioritize_exploratory_reviews
from flashmt.planner.selection import MIN_EARLY_REVIEW_FRACTION, Candidates, PriorityClass
from flashmt.scheduler.daily_usage import DailyUsage
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.deck_config import build_card_scope
from flashmt.scheduler.similar_words import SimilarWordFilter
from flashmt.store.scheduling import (
    NewCardRow,
    StartedCardRow,
    iter_new_cards,
    list_due_cards,
    list_early_review_cards,
)

_PREFETCH_FACTOR = 4  # candidates are prefetched for this multiple of the time limit, for a fast learner
_MAX_EARLY_REVIEW_COUNT = 3000  # the limit on candidates for extra study; more than fit into any day


class QueuedCard(NamedTuple):
    """A card that has been selected for today."""

    card_id: int
    deck_id: int
    is_new: bool
    expected_seconds: float
    """Including the expected same-day repeats."""


class QueueBuilder:
    """Prefetches and ranks today's candidates once, and selects those that fit the remaining limits."""

    def __init__(self, day_state: DayState) -> None:
        self._context = day_state.context
        self._planner = day_state.day_planner
        self._groups = day_state.goal_groups
        self._cost_model = self._planner.learner_model.cost_model
        self._limits = compute_daily_limits(self._planner.allocations, self._groups.weekly_budget, 0)
        self.has_time_limit = bool(np.isfinite(self._limits.compute_available_seconds()).any())
        self.usage = DailyUsage(day_state)
        self._loaded_cards: list[QueuedCard] = []  # indexed by `Candidates.card_key`
        self._new_card_orders = {
            index: order.select_available_cards(self._groups.today, +self.usage.review_counts)
            for index, order in day_state.new_card_orders.items()
        }

        # Outside a transaction, a card that a concurrent plan reschedules could be read twice.
        with self._context.db.transaction(write=False):
            candidates = self._load_candidates([], self._compute_new_card_capacity())
        self._prefetched_candidates = candidates[
            self._select_within_limits(candidates, budget_factor=_PREFETCH_FACTOR)
        ]
        cards = map(self._loaded_cards.__getitem__, self._prefetched_candidates.card_key.tolist())
        self._prefetched_cards_by_id = {card.card_id: card for card in cards}

    def select_remaining_cards(self, repeat_deck_ids: Iterable[int]) -> dict[int, QueuedCard]:
        """Return the unreviewed cards that fit the remaining limits, by card id, in study order.

        Time is reserved for one repeat for each element of `repeat_deck_ids`. On a time-limited day this runs
        after every answer, so it has no Python loop over the cards.
        """
        cards_by_id = self._prefetched_cards_by_id
        is_reviewed = np.fromiter(map(self.usage.review_counts.get, cards_by_id), bool, len(cards_by_id))
        repeat_counts = np.bincount(
            [self._groups.index_by_deck_id[deck_id] for deck_id in repeat_deck_ids],
            minlength=len(self._groups.members),
        )
        reserved_seconds = repeat_counts * self._cost_model.repeat_seconds
        is_selected = self._select_within_limits(self._prefetched_candidates, ~is_reviewed, reserved_seconds)
        return dict(compress(cards_by_id.items(), is_selected.tolist()))

    def find_expired_deck_ids(self) -> set[int]:
        """Return the decks whose time has been used up by study. On a day off there are none."""
        if not self.has_time_limit or not self._limits.total_seconds:
            return set()
        limits = self._limits.subtract_usage(self.usage.new_card_counts, self.usage.spent_seconds)
        expired_groups = compress(self._groups.members, limits.compute_available_seconds() <= 0)
        return {config.deck_id for group in expired_groups for config in group.deck_configs}

    def select_extra_cards(
        self, seconds: float, deck_ids: Container[int], excluded_ids: Container[int]
    ) -> list[QueuedCard]:
        """Return cards of `deck_ids` for `seconds` of study beyond the plan, without `excluded_ids`.

        The order is: due cards that the limits excluded, cards that are nearly due, new cards, and any other.
        """
        allows_new_cards = np.array(
            [allocation.new_card_limit > 0 for allocation in self._planner.allocations]
        )
        new_card_capacity = allows_new_cards * (
            self._compute_new_card_capacity() + seconds / self._cost_model.mean_new_card_seconds + 1
        )
        scope = build_card_scope(
            config for config in self._context.deck_configs.studied_decks if config.deck_id in deck_ids
        )
        selected: dict[int, QueuedCard] = {}
        remaining_seconds = seconds
        for min_elapsed_fraction in (MIN_EARLY_REVIEW_FRACTION, 0.0):
            early_rows = list_early_review_cards(
                self._context.db,
                self._context.learner_id,
                scope,
                self._groups.today,
                min_elapsed_fraction,
                _MAX_EARLY_REVIEW_COUNT,
            )
            candidates = self._load_candidates(early_rows, new_card_capacity, ignore_backlog=True)
            classes = candidates.priority_class
            order = np.argsort(
                np.where(classes == PriorityClass.NEW, PriorityClass.EXTRA + 1, classes), kind="stable"
            )
            for card_key in candidates.card_key[order].tolist():
                card = self._loaded_cards[card_key]
                if (
                    card.deck_id in deck_ids
                    and card.card_id not in excluded_ids
                    and card.card_id not in selected
                ):
                    selected[card.card_id] = card
                    remaining_seconds -= card.expected_seconds
                    if remaining_seconds <= 0:
                        return list(selected.values())
        return list(selected.values())

    def _select_within_limits(
        self,
        candidates: Candidates,
        is_eligible: Array = True,
        reserved_seconds: Array = 0.0,
        budget_factor: float = 1.0,
    ) -> Array:
        """Return the mask of the candidates that fit into `budget_factor` times the remaining time."""
        limits = self._limits.subtract_usage(
            self.usage.new_card_counts, self.usage.spent_seconds + reserved_seconds
        )
        return candidates.select_within_limits(
            limits.new_card_counts,
            budget_factor * limits.group_seconds,
            np.array([budget_factor * limits.total_seconds]),
            np.zeros(len(limits.group_seconds), np.int64),  # all groups share the one total limit
            is_eligible,
            [limit._replace(seconds=budget_factor * limit.seconds) for limit in limits.subtree_limits],
        )

    def _compute_new_card_capacity(self) -> FloatArray:
        """Return the number of new cards to prefetch, shape (groups,)."""
        limits = self._limits
        prefetch_seconds = _PREFETCH_FACTOR * limits.compute_available_seconds()
        time_capacity = np.ceil(prefetch_seconds / self._cost_model.mean_new_card_seconds)
        return np.asarray(
            np.minimum(limits.new_card_counts - self.usage.new_card_counts, time_capacity).clip(0)
        )

    def _load_candidates(
        self,
        early_rows: list[StartedCardRow],
        new_card_capacity: FloatArray,
        *,
        ignore_backlog: bool = False,
    ) -> Candidates:
        """Load due, early and new cards into `_loaded_cards`. Return them ranked, with siblings filtered out.

        Args:
            early_rows: The cards that are candidates before their due day.
            new_card_capacity: The number of notes to load new cards from, shape (groups,).
            ignore_backlog: Whether to load new cards even if a backlog pauses them.
        """
        db = self._context.db
        learner_id = self._context.learner_id
        groups = self._groups
        planner = self._planner
        rows = list_due_cards(db, learner_id, groups.build_scope(), groups.today) + early_rows
        cards, card_ids, deck_ids = groups.build_card_arrays(rows)

        if not ignore_backlog:
            overdue_count = (cards.due_day < 0).sum()
            is_paused = [spec.should_pause_new_cards(overdue_count) for spec in groups.goal_specs]
            new_card_capacity = np.where(is_paused, 0, new_card_capacity)
        blocked_note_ids = self.usage.seen_note_ids | set(cards.note_id[cards.due_day <= 0].tolist())
        word_filter = SimilarWordFilter(self._context, groups.today)
        new_rows = [
            (*card, position, group_index)
            for group_index, capacity in enumerate(new_card_capacity)
            for position, card in enumerate(
                self._iter_new_cards(group_index, capacity, blocked_note_ids, word_filter)
            )
        ]
        new_columns = np.array(new_rows, dtype=np.int64).reshape(-1, 5).T
        new_card_ids, new_deck_ids, new_note_ids, positions, group_indices = new_columns

        first_key = len(self._loaded_cards)
        keys = first_key + np.arange(len(cards) + len(new_rows))
        reviews = planner.build_review_candidates(cards, keys[: len(cards)])
        weights_by_group = {
            index: order.weights[find_indices(order.cards.card_ids, new_card_ids[group_indices == index])]
            for index, order in self._new_card_orders.items()
            if order.weights and len(order.rules)
        }
        new_cards = planner.build_new_card_candidates(
            group_indices, keys[len(cards) :], positions, weights_by_group
        )
        self._loaded_cards += _build_queued_cards(reviews, card_ids, deck_ids)
        self._loaded_cards += _build_queued_cards(new_cards, new_card_ids, new_deck_ids)
        reviews = prioritize_exploratory_reviews(
            planner, reviews, -cards.last_review_day, self._limits.group_seconds, self.usage.spent_seconds
        )
        candidates = reviews.merge_and_rank(new_cards)
        note_ids = np.append(cards.note_id, new_note_ids)[candidates.card_key - first_key]
        return planner.filter_siblings(candidates, note_ids, list(self.usage.seen_note_ids))

    def _iter_new_cards(
        self, group_index: int, capacity: float, blocked_note_ids: set[int], word_filter: SimilarWordFilter
    ) -> Iterator[NewCardRow]:
        """Yield a group's next new cards until they cover `capacity` notes outside `blocked_note_ids`."""
        if capacity <= 0:
            return
        if order := self._new_card_orders.get(group_index):
            cards = order.iter_cards()
        else:
            scope = self._groups.members[group_index].scope
            cards = iter_new_cards(self._context.db, self._context.learner_id, scope, self._groups.today)
        days_until_exam = self._groups.goal_specs[group_index].days_until_exam
        note_ids = set()
        for card in word_filter.filter_cards(cards, blocked_note_ids, days_until_exam):
            yield card
            _, _, note_id = card
            if note_id not in blocked_note_ids:
                note_ids.add(note_id)
            if len(note_ids) >= capacity:
                return


def _build_queued_cards(candidates: Candidates, card_ids: Array, deck_ids: Array) -> Iterator[QueuedCard]:
    columns = (card_ids, deck_ids, candidates.is_new, candidates.expected_seconds)
    return map(QueuedCard, *(column.tolist() for column in columns), strict=True)
