"""The posterior, goals and stored plan of one study day: all that studying needs."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from flashmt.memory.kalman import LearnerPosterior
from flashmt.memory.model import MemoryState
from flashmt.planner.cold_start import MAX_EXTRAPOLATION_FACTORS, IntervalEvidence
from flashmt.planner.next_interval import LOAD_BALANCING_DAYS, compute_next_interval
from flashmt.planner.repeats import is_repeat_optional, should_repeat_card
from flashmt.planner.selection import DayPlanner
from flashmt.rating import Rating
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.goal_groups import GoalGroups
from flashmt.scheduler.new_card_order import NewCardOrder, load_reordered_groups
from flashmt.scheduler.plan import Plan, build_day_planner
from flashmt.store.cards import LearnerCardRow
from flashmt.store.scheduling import count_due_cards


@dataclass(frozen=True)
class DayState:
    """One thread's view of a study day. It never writes to the database."""

    context: LearnerContext
    goal_groups: GoalGroups
    posterior: LearnerPosterior
    plan: Plan | None

    @property
    def today(self) -> int:
        return self.goal_groups.today

    @property
    def is_stale(self) -> bool:
        """Whether the plan is missing, or was built for another day or other goals."""
        return (
            self.plan is None
            or self.plan.day != self.today
            or self.plan.config_fingerprint != self.goal_groups.config_fingerprint
        )

    @cached_property
    def day_planner(self) -> DayPlanner:
        return build_day_planner(self.goal_groups, self.posterior, self.plan)

    @cached_property
    def new_card_orders(self) -> dict[int, NewCardOrder]:
        """See `load_reordered_groups`. It includes the cards that were started after its first use."""
        return load_reordered_groups(self.context, self.goal_groups)

    @cached_property
    def due_counts(self) -> Counter[int]:
        """The number of cards due at each day offset. Read at first use, then updated by the queue."""
        counts: Counter[int] = Counter()
        scope = self.goal_groups.build_scope()
        last_day = self.today + LOAD_BALANCING_DAYS
        for _, due_day, count in count_due_cards(self.context.db, self.context.learner_id, scope, last_day):
            counts[due_day - self.today] += count
        return counts

    def move_due_count(self, previous_due_day: int | None, due_day: int | None) -> None:
        """Update `due_counts` for a committed change of one card's due day, unless it is yet to be read."""
        if "due_counts" in vars(self):
            for day, count_delta in ((previous_due_day, -1), (due_day, 1)):
                if day is not None:
                    self.due_counts[day - self.today] += count_delta

    def compute_intervals(
        self,
        card: LearnerCardRow,
        ratings: Iterable[int],
        compute_state: Callable[[int], MemoryState],
        seconds: float | None = None,
    ) -> dict[int, int]:
        """Return the days until the next review of `card` for each of `ratings`, nondecreasing in the rating.

        `compute_state` returns the card's memory state after an answer with the given rating.
        `seconds` is the duration of the answer, if known.
        """
        groups = self.goal_groups
        group_index = groups.index_by_deck_id.get(card.deck_id)
        importance_by_rating = groups.card_weights.load_importance_by_rating(card, seconds)

        def compute_days(rating: int) -> int:
            return compute_next_interval(
                self.day_planner,
                np.array([*compute_state(rating), card.difficulty]),
                group_index,
                max_days=self._compute_max_interval(card, group_index, MAX_EXTRAPOLATION_FACTORS[rating]),
                weekday_weights=groups.weekly_budget.weekday_weights,
                load_due_counts=lambda: self.due_counts,
                fuzz_seed=hash((card.id, groups.today)),
                importance=importance_by_rating[rating],
            )

        def is_repeated() -> bool:
            if group_index is None or not is_repeat_optional(self.day_planner, group_index):
                return True
            point = np.array([*compute_state(Rating.AGAIN.value), card.difficulty])
            return should_repeat_card(
                self.day_planner,
                point,
                group_index,
                seed=hash((card.id, groups.today)),
                importance=importance_by_rating[Rating.AGAIN],
            )

        # Load balancing and exam policies are not monotonic in the memory state, so Good bounds the others.
        @cache
        def compute_bounded_days(rating: int) -> int:
            if rating == Rating.GOOD:
                return compute_days(rating)
            if rating == Rating.EASY:
                return max(compute_days(rating), compute_bounded_days(rating - 1))
            if rating == Rating.AGAIN and is_repeated():
                return 0
            return min(compute_days(rating), compute_bounded_days(rating + 1))

        return {rating: compute_bounded_days(rating) for rating in map(int, ratings)}

    def _compute_max_interval(self, card: LearnerCardRow, group_index: int | None, factor: int) -> int:
        """Return `factor` times the longest interval tested in the group or on `card` itself, in days."""
        evidence = (
            IntervalEvidence() if group_index is None else self.day_planner.allocations[group_index].evidence
        )
        progress = card.progress
        if progress.last_day is None or progress.first_day == self.today:
            is_timed = group_index is not None and self.day_planner.allocations[group_index].has_timed_exam
            return factor * (evidence.interval_days if is_timed else evidence.first_interval_days)
        max_days = factor * max(evidence.interval_days, self.today - progress.last_day)
        # An early review, as in a drill, is no reason to shorten the interval that the card already has.
        return max(max_days, (progress.due or 0) - progress.last_day)
