"""The planner's inputs: cards as arrays, goals and the time budget. Days are offsets from today (day 0)."""

from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple, Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.planner.cold_start import IntervalEvidence
from flashmt.planner.weights import NewCardWeights

UNSCHEDULED_DAY = -(10**6)
"""The sentinel due day of a card that has not been scheduled."""

_BACKLOG_THRESHOLD_CARDS = 150


@dataclass(frozen=True)
class CardArrays:
    """Started cards, as arrays whose last axis is the card."""

    points: FloatArray
    """Shape (dimensions, cards); see `learner_model`."""
    last_review_day: IntArray
    due_day: IntArray
    is_pinned: Array
    """Whether the due day was set outside the planner, which must not change it."""
    group_index: IntArray
    """The index of the card's `DeckGroup`."""
    note_id: IntArray
    weight: FloatArray
    """The number of cards that this one represents. It exceeds 1 where a large collection is sampled."""
    importance: FloatArray
    """The factor on the cost of forgetting the card; see `weights`."""

    @property
    def weighted_count(self) -> float:
        """The total number of cards represented."""
        return float(self.weight.sum())

    def __len__(self) -> int:
        return len(self.last_review_day)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, column.name)[..., rows] for column in fields(self)))

    @classmethod
    def concatenate_arrays(cls, parts: list[Self]) -> Self:
        """Concatenate `parts`, which must not be empty, along the card axis."""
        return cls(*(np.hstack([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def sample_by_strength(self, count: int) -> Self:
        """Return a systematic sample of at most `count` cards of equal weight, stratified by strength.

        Where importance differs, the strata are within each octave of importance.
        """
        if len(self) <= count and (self.weight == 1).all():
            return self
        order = np.argsort(self.points[0])
        order = order[np.argsort(np.log2(self.importance[order]).round(), kind="stable")]
        sample_weight = self.weighted_count / count
        rows = order[np.searchsorted(self.weight[order].cumsum(), (np.arange(count) + 0.5) * sample_weight)]
        return replace(self[rows], weight=np.full(count, sample_weight))


@dataclass(frozen=True)
class NewCardArrays:
    """New cards, in the order in which they will be introduced."""

    difficulty: FloatArray
    note_id: IntArray
    weights: NewCardWeights | None = None
    """None in a group without occurrence counts."""

    def __len__(self) -> int:
        return len(self.note_id)

    @property
    def importance(self) -> FloatArray:
        """The expected importance of each card once it is started."""
        return np.ones(len(self)) if self.weights is None else self.weights.expected_started_importance

    def resample_cards(self, count: int, seed: int) -> NewCardArrays:
        """Return `count` cards with this sample's difficulties, and random note ids to avoid siblings."""
        difficulties = self.difficulty if len(self) else np.zeros(1)
        rows = np.arange(count) * len(difficulties) // max(count, 1)
        return NewCardArrays(difficulties[rows], np.random.default_rng(seed).integers(2**52, size=count))


@dataclass(frozen=True)
class GoalSpec:
    """A goal in planner units. The planner chooses the fields that are None."""

    recall: float | None = None
    new_per_day: int | None = None
    seconds_per_day: float | None = None
    days_until_exam: int | None = None
    max_new_per_day: float = np.inf
    """An upper limit that is not a target: that of a parent deck."""
    max_seconds_per_day: float = np.inf
    """An upper limit that is not a target: that of a parent deck or of a past exam."""

    @property
    def time_limit_seconds(self) -> float:
        """The lower of the two daily time limits, or infinity."""
        return min(self.seconds_per_day or np.inf, self.max_seconds_per_day)

    @property
    def has_default_new_card_limit(self) -> bool:
        """Whether no field of the goal determines the number of new cards."""
        return self.new_per_day is None and self.seconds_per_day is None and self.days_until_exam is None

    @property
    def are_new_cards_time_limited(self) -> bool:
        """Whether time, and not a daily number, limits the new cards."""
        return self.new_per_day is None and not self.has_default_new_card_limit

    @property
    def is_recall_floor(self) -> bool:
        """Whether `recall` is a level to maintain, above which all of a time budget goes to new cards.

        Words that were known at first sight then have a low importance, even without counts. Otherwise they
        would meet the level without study, and let the others fall far below it.
        """
        return bool(self.recall and self.seconds_per_day and not self.days_until_exam)

    def build_post_exam_goal(self) -> GoalSpec:
        """Return the goal that applies after the exam: the default recall, within the same daily limits."""
        return GoalSpec(
            new_per_day=self.new_per_day,
            max_new_per_day=self.max_new_per_day,
            max_seconds_per_day=self.time_limit_seconds,
        )

    def should_pause_new_cards(self, overdue_count: Array, day: int = 0) -> Array:
        """Return whether a backlog of `overdue_count` cards, over all decks, pauses new cards on `day`.

        A goal with an explicit `new_per_day` or an upcoming exam never pauses.
        """
        can_pause = self.new_per_day is None and (self.days_until_exam or 0) <= day
        return (overdue_count > _BACKLOG_THRESHOLD_CARDS) & can_pause


@dataclass(frozen=True)
class DeckGroup:
    """The cards that share one goal."""

    goal: GoalSpec
    started_cards: CardArrays
    new_cards: NewCardArrays
    deficit_card_days: float = 0.0
    """The accumulated deficit of past days against the recall goal. A surplus is negative."""
    evidence: IntervalEvidence = field(default_factory=IntervalEvidence)
    total_importance: float | None = None
    """The unclipped sum over all cards, of which recall at an exam is a fraction. None without counts."""
    known_word_fraction: float = 0.0
    """The fraction of recently started cards that were rated Easy at first sight, shrunk toward 0."""


class SubtreeLimit(NamedTuple):
    """A deck's daily limits, which the groups of its sub-decks share. An absent limit is infinite."""

    is_member: Array
    """Whether each group counts toward the limits, shape (groups,)."""
    is_new_card_limited: Array
    """Whether `new_card_count` restricts each group, shape (groups,)."""
    new_card_count: float
    seconds: float


@dataclass(frozen=True)
class WeeklyBudget:
    """The learner's time budget over all decks."""

    seconds_per_day: float = np.inf
    """The limit on a day of weekday weight 1."""
    weekday_weights: FloatArray = field(default_factory=lambda: np.ones(7))
    """The multiplier of each day's limits, starting today, shape (7,). A day off has weight 0."""
    subtree_limits: tuple[SubtreeLimit, ...] = ()
    """On a day of weekday weight 1. A sub-deck's limit precedes its parent's."""

    def get_weekday_weight(self, day: Array) -> Array:
        """Return the weight of a day offset, or of each in an array."""
        return self.weekday_weights[day % 7]

    def shift_to_day(self, day: int) -> Self:
        """Return the budget with `day` as day 0."""
        return replace(self, weekday_weights=np.roll(self.weekday_weights, -day))
