"""The remaining cards of one study day, including same-day repeats of failed cards."""

from collections.abc import Container
from typing import NamedTuple

from flashmt.rating import Rating
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.queue_builder import QueueBuilder, QueuedCard
from flashmt.store.activity import MAX_COUNTED_ANSWER_MS
from flashmt.store.events import EventRow
from flashmt.store.progress import ProgressRow, list_learning_cards
from flashmt.store.scheduling import filter_available_card_ids
from flashmt.timing import MINUTE_MS

REPEAT_DELAY_MS = 10 * MINUTE_MS
MAX_DAILY_REVIEWS_PER_CARD = 8
"""A card that has been reviewed this often in a day is not repeated again until the next."""

# A time-limited day uses a shorter delay once few cards remain, so that the limit does not cut off repeats.
_SHORT_REPEAT_DELAY_MS = MINUTE_MS
_SHORT_DELAY_CARD_COUNT = 8


class PendingRepeat(NamedTuple):
    """A card that was failed or only shown today, and has not been passed since."""

    time: int
    """The time of the card's last review, in epoch milliseconds."""
    card_id: int
    deck_id: int


class _AppliedReview(NamedTuple):
    """A review, with the queue entries that it removed."""

    event: EventRow
    deck_id: int
    previous_progress: ProgressRow
    pending_entry: QueuedCard | None
    extra_entry: QueuedCard | None
    repeat_entry: PendingRepeat | None


class DayQueue:
    """One thread's queue. It is updated for that thread's answers and undos, and rebuilt after other changes.

    Attributes:
        pending_cards: The cards that have not been reviewed today, by card id, in study order.
    """

    def __init__(self, day_state: DayState, requested_extra_cards: list[QueuedCard]) -> None:
        """Build the queue. `requested_extra_cards` outlives it, and `add_extra_cards` extends that list."""
        db = day_state.context.db
        learner_id = day_state.context.learner_id
        self._day_state = day_state
        self._builder = QueueBuilder(day_state)
        self._group_index_by_deck_id = day_state.goal_groups.index_by_deck_id
        repeats = map(PendingRepeat._make, list_learning_cards(db, learner_id, day_state.today))
        self._failed_cards = {
            repeat.card_id: repeat for repeat in repeats if repeat.deck_id in self._group_index_by_deck_id
        }
        self._requested_extra_cards = requested_extra_cards
        requested_ids = [card.card_id for card in requested_extra_cards]
        available_ids = filter_available_card_ids(db, learner_id, requested_ids, day_state.today)
        self._pending_extra_cards = {
            card.card_id: card for card in requested_extra_cards if card.card_id in available_ids
        }
        self._applied_reviews: list[_AppliedReview] = []
        self.pending_cards = self._select_pending_cards()

    @property
    def repeats(self) -> dict[int, PendingRepeat]:
        """The repeats that the day's limits allow, by card id, oldest first."""
        review_counts = self._builder.usage.review_counts
        # A request for extra study lifts the time limits.
        expired_deck_ids = () if self._requested_extra_cards else self._builder.find_expired_deck_ids()
        return {
            card_id: repeat
            for card_id, repeat in self._failed_cards.items()
            if review_counts[card_id] < MAX_DAILY_REVIEWS_PER_CARD and repeat.deck_id not in expired_deck_ids
        }

    def get_next_card_id(self, time_ms: int, deck_ids: Container[int]) -> int | None:
        """Return a repeat whose delay has elapsed, else the next pending card, else the oldest repeat."""
        repeat = next((repeat for repeat in self.repeats.values() if repeat.deck_id in deck_ids), None)
        is_near_limit = self._builder.has_time_limit and len(self.pending_cards) <= _SHORT_DELAY_CARD_COUNT
        if repeat and time_ms >= repeat.time + (_SHORT_REPEAT_DELAY_MS if is_near_limit else REPEAT_DELAY_MS):
            return repeat.card_id
        entry = next((card for card in self.pending_cards.values() if card.deck_id in deck_ids), repeat)
        return entry.card_id if entry else None

    def apply_review(self, event: EventRow, deck_id: int, previous_progress: ProgressRow) -> None:
        """Remove the reviewed card, queue a repeat if it is due again today, and count its time."""
        card_id = event.card_id
        review = _AppliedReview(
            event,
            deck_id,
            previous_progress,
            self.pending_cards.pop(card_id, None),
            self._pending_extra_cards.pop(card_id, None),
            self._failed_cards.pop(card_id, None),
        )
        self._applied_reviews.append(review)
        if (event.rating or 0) <= Rating.AGAIN and (event.due or 0) <= event.day:
            self._failed_cards[card_id] = PendingRepeat(event.time, card_id, deck_id)
        self._day_state.move_due_count(previous_progress.due, event.due)
        self._update_usage(review, count_delta=1)
        if self._builder.has_time_limit and review.pending_entry and not self.pending_cards:
            # A fast learner can exhaust the prefetched candidates before the time limit.
            self._builder = QueueBuilder(self._day_state)
            self._applied_reviews = []
            self.pending_cards = self._select_pending_cards()

    def revert_review(self, event: EventRow) -> bool:
        """Revert `apply_review`. Return False without any change unless `event` was the last one applied."""
        if not self._applied_reviews or self._applied_reviews[-1].event is not event:
            return False
        review = self._applied_reviews.pop()
        card_id = event.card_id
        self._failed_cards.pop(card_id, None)
        if review.repeat_entry:
            repeats = sorted([review.repeat_entry, *self._failed_cards.values()])
            self._failed_cards = {repeat.card_id: repeat for repeat in repeats}
        if review.extra_entry:
            self._pending_extra_cards = {card_id: review.extra_entry} | self._pending_extra_cards
        if review.pending_entry:
            self.pending_cards = {card_id: review.pending_entry} | self.pending_cards
        self._day_state.move_due_count(event.due, review.previous_progress.due)
        self._update_usage(review, count_delta=-1)
        return True

    def add_extra_cards(self, seconds: float, deck_ids: Container[int]) -> int:
        """Append the best cards beyond the plan for about `seconds` of study. Return their number."""
        extra_cards = self._builder.select_extra_cards(seconds, deck_ids, self.pending_cards)
        self._requested_extra_cards += extra_cards
        self._pending_extra_cards |= {card.card_id: card for card in extra_cards}
        self.pending_cards = self._select_pending_cards()
        return len(extra_cards)

    def _update_usage(self, review: _AppliedReview, count_delta: int) -> None:
        event = review.event
        is_new = review.previous_progress.first_day is None
        seconds = None if event.duration is None else min(event.duration, MAX_COUNTED_ANSWER_MS) / 1000
        self._builder.usage.record_review(
            event.card_id, review.deck_id, event.kind, seconds, is_new, count_delta
        )
        if self._builder.has_time_limit:
            self.pending_cards = self._select_pending_cards()

    def _select_pending_cards(self) -> dict[int, QueuedCard]:
        repeat_deck_ids = (
            repeat.deck_id
            for repeat in self.repeats.values()
            if repeat.deck_id in self._group_index_by_deck_id
        )
        return self._builder.select_remaining_cards(repeat_deck_ids) | self._pending_extra_cards
