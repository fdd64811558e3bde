"""The time and new cards that today's reviews have used."""

from collections import Counter

import numpy as np

from flashmt.rating import Rating
from flashmt.scheduler.day_state import DayState
from flashmt.store.events import EventKind
from flashmt.store.scheduling import list_reviews_on_day


class DailyUsage:
    """Counters that are read from the event log once, and then updated by `record_review`.

    Attributes:
        new_card_counts: The cards started today, shape (groups,).
        spent_seconds: Today's study time, shape (groups,).
        review_counts: Today's number of reviews by card id.
        seen_note_ids: The notes that had been reviewed today when the log was read.
    """

    def __init__(self, day_state: DayState) -> None:
        context = day_state.context
        groups = day_state.goal_groups
        cost_model = day_state.day_planner.learner_model.cost_model
        self._group_index_by_deck_id = groups.index_by_deck_id
        self._default_answer_seconds = cost_model.review_answer_seconds[Rating.GOOD - 1]
        self.new_card_counts = np.zeros(len(groups.members))
        self.spent_seconds = np.zeros(len(groups.members))
        self.review_counts: Counter[int] = Counter()
        self.seen_note_ids: set[int] = set()
        reviews = list_reviews_on_day(context.db, context.learner_id, groups.today)
        for card_id, deck_id, note_id, kind, seconds, is_new in reviews:
            self.seen_note_ids.add(note_id)
            self.record_review(card_id, deck_id, kind, seconds, is_new)

    def record_review(
        self, card_id: int, deck_id: int, kind: int, seconds: float | None, is_new: bool, count_delta: int = 1
    ) -> None:
        """Count a review, or remove it again if `count_delta` is -1.

        Practice answers and placement probes do not count toward the daily time and new-card limits.
        """
        previous_count = self.review_counts.get(card_id, 0)
        review_count = previous_count + count_delta
        self.review_counts[card_id] = review_count
        if (
            kind <= EventKind.SHOWING
            and (group_index := self._group_index_by_deck_id.get(deck_id)) is not None
        ):
            self.spent_seconds[group_index] += count_delta * (
                self._default_answer_seconds if seconds is None else seconds
            )
            if is_new and (previous_count == 0 or review_count == 0):
                self.new_card_counts[group_index] += count_delta
