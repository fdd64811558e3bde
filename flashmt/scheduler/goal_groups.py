"""A learner's decks grouped by shared goal, and the conversion of goals and cards to planner inputs."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from flashmt.memory.arrays import Array, IntArray
from flashmt.memory.model import MemoryState
from flashmt.planner.allocation import DEFAULT_NEW_CARDS_PER_DAY
from flashmt.planner.inputs import UNSCHEDULED_DAY, CardArrays, GoalSpec, SubtreeLimit, WeeklyBudget
from flashmt.scheduler.card_weights import CardWeights
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import DeckConfig, Goal, build_card_scope
from flashmt.scheduler.memory_cache import unpack_states
from flashmt.store.cards import CardScope
from flashmt.store.scheduling import StartedCardRow

type GoalFields = tuple[float | None, int | None, float | None, int | None]
"""A goal's recall, new cards per day, minutes and exam day ordinal."""

_STARTED_CARD_DTYPE = np.dtype(
    [
        ("card_id", "i8"),
        ("deck_id", "i8"),
        ("note_id", "i8"),
        ("state", f"V{8 * len(MemoryState._fields)}"),
        ("difficulty", "f8"),
        ("last_day", "i8"),
        ("due_day", "i8"),
        ("is_pinned", "?"),
    ],
    align=True,
)


def encode_goal(goal: Goal) -> GoalFields:
    """Return the fields of `goal` as JSON-serialisable values."""
    return goal.recall, goal.new_per_day, goal.minutes, goal.exam.toordinal() if goal.exam else None


def decode_goal(fields: GoalFields) -> Goal:
    """Return the goal that `encode_goal` encoded as `fields`."""
    recall, new_per_day, minutes, exam_day = fields
    return Goal(recall, new_per_day, minutes, None if exam_day is None else date.fromordinal(exam_day))


def build_goal_spec(goal: Goal, today: int) -> GoalSpec:
    """Convert `goal` to the planner's units. From the exam day on, return the post-exam goal."""
    seconds_per_day = None if goal.minutes is None else 60 * goal.minutes
    days_until_exam = goal.exam.toordinal() - today if goal.exam else None
    spec = GoalSpec(goal.recall, goal.new_per_day, seconds_per_day, days_until_exam)
    return spec.build_post_exam_goal() if days_until_exam is not None and days_until_exam <= 0 else spec


@dataclass(frozen=True)
class GoalGroup:
    """The decks that share one goal."""

    deck_id: int
    """The deck that the goal is set on."""
    goal: Goal
    deck_configs: tuple[DeckConfig, ...]
    overridden_goals: tuple[tuple[int, Goal], ...] = ()
    """See `DeckConfig`."""

    def build_spec(self, today: int) -> GoalSpec:
        """Return the goal in the planner's units, within the limits that are set on its ancestors."""
        spec = build_goal_spec(self.goal, today)
        for _, goal in self.overridden_goals:
            parent = build_goal_spec(goal, today)
            spec = replace(
                spec,
                max_new_per_day=min(spec.max_new_per_day, _get_stated_new_card_limit(parent)),
                max_seconds_per_day=min(spec.max_seconds_per_day, parent.time_limit_seconds),
            )
        return spec

    @property
    def scope(self) -> CardScope:
        return build_card_scope(self.deck_configs)


class CardArraysWithIds(NamedTuple):
    """Planner inputs with the database ids of each card."""

    cards: CardArrays
    card_ids: IntArray
    deck_ids: IntArray


@dataclass(frozen=True)
class GoalGroups:
    """A learner's goal groups on one day. A group index is an index into `members`."""

    members: list[GoalGroup]
    weekly_budget: WeeklyBudget
    today: int
    card_weights: CardWeights

    @classmethod
    def from_context(
        cls, context: LearnerContext, today: int, deck_configs: Iterable[DeckConfig] | None = None
    ) -> Self:
        """Group `deck_configs`, by default those of the decks that the learner studies."""
        configs_by_goal_deck_id: dict[int, list[DeckConfig]] = {}
        for config in context.deck_configs.studied_decks if deck_configs is None else deck_configs:
            configs_by_goal_deck_id.setdefault(config.goal_deck_id, []).append(config)
        members = [
            GoalGroup(deck_id, configs[0].goal, tuple(configs), configs[0].overridden_goals)
            for deck_id, configs in configs_by_goal_deck_id.items()
        ]
        learner = context.learner_row
        # Rotate the weights, stored Monday first, to start today. Day ordinal 1 is a Monday.
        weekday_weights = np.roll(np.array(learner.weekdays, dtype=float), 1 - today % 7)
        seconds_per_day = np.inf if learner.minutes is None else 60 * learner.minutes
        budget = WeeklyBudget(seconds_per_day, weekday_weights, _build_subtree_limits(members, today))
        deck_ids_by_group = [[config.deck_id for config in group.deck_configs] for group in members]
        discounted_deck_ids = {
            config.deck_id
            for group in members
            if build_goal_spec(group.goal, today).is_recall_floor
            for config in group.deck_configs
        }
        return cls(members, budget, today, CardWeights(context, deck_ids_by_group, discounted_deck_ids))

    @cached_property
    def index_by_deck_id(self) -> dict[int, int]:
        """The group index of each deck."""
        return {
            config.deck_id: index for index, group in enumerate(self.members) for config in group.deck_configs
        }

    @cached_property
    def goal_specs(self) -> list[GoalSpec]:
        return [group.build_spec(self.today) for group in self.members]

    @cached_property
    def config_fingerprint(self) -> str:
        """An encoding of every setting whose change makes a plan stale. It does not depend on `today`."""
        groups = [
            (
                group.deck_id,
                encode_goal(group.goal),
                [encode_goal(goal) for _, goal in group.overridden_goals],
                [(config.deck_id, config.direction) for config in group.deck_configs],
            )
            for group in self.members
        ]
        weekday_weights = np.roll(self.weekly_budget.weekday_weights, self.today % 7).tolist()
        return json.dumps([groups, self.weekly_budget.seconds_per_day, weekday_weights])

    def is_weighted(self, group_index: int) -> bool:
        """Return whether any card of the group has a positive occurrence count."""
        configs = self.members[group_index].deck_configs
        return any(config.deck_id in self.card_weights.scale_by_deck_id for config in configs[:1])

    def build_scope(self, group_mask: Iterable[Array] | None = None) -> CardScope:
        """Build the scope of the groups whose entry in `group_mask` is true, by default of all groups."""
        if group_mask is None:
            group_mask = [True] * len(self.members)
        return build_card_scope(
            config
            for group, is_selected in zip(self.members, group_mask, strict=True)
            if is_selected
            for config in group.deck_configs
        )

    def get_group_indices(self, deck_ids: IntArray) -> IntArray:
        """Return the group index of each of `deck_ids`."""
        unique_ids, inverse = np.unique(deck_ids, return_inverse=True)
        return np.array([self.index_by_deck_id[deck_id] for deck_id in unique_ids.tolist()], np.int64)[
            inverse
        ]

    def sum_by_group(self, deck_counts: Iterable[tuple[int, int]]) -> IntArray:
        """Sum (deck id, count) pairs into an array of shape (groups,)."""
        totals = np.zeros(len(self.members), np.int64)
        for deck_id, count in deck_counts:
            totals[self.index_by_deck_id[deck_id]] += count
        return totals

    def build_card_arrays(self, rows: list[StartedCardRow]) -> CardArraysWithIds:
        """Convert database rows to planner inputs, with days as offsets from today and weights of 1."""
        table = np.array(rows, _STARTED_CARD_DTYPE)
        importance = self.card_weights.load_started_importance(
            table["card_id"], table["deck_id"], table["note_id"]
        )
        cards = CardArrays(
            points=np.vstack([*unpack_states([table["state"].tobytes()]), table["difficulty"]]),
            last_review_day=np.minimum(table["last_day"] - self.today, 0),  # the clock may have been set back
            due_day=np.where(table["due_day"] > 0, table["due_day"] - self.today, UNSCHEDULED_DAY),
            is_pinned=table["is_pinned"],
            group_index=self.get_group_indices(table["deck_id"]),
            note_id=table["note_id"],
            weight=np.ones(len(table)),
            importance=importance,
        )
        return CardArraysWithIds(cards, table["card_id"], table["deck_id"])


def _get_stated_new_card_limit(spec: GoalSpec) -> float:
    return np.inf if spec.new_per_day is None else spec.new_per_day


def _build_subtree_limits(groups: list[GoalGroup], today: int) -> tuple[SubtreeLimit, ...]:
    """Return the limits of each deck that has sub-decks with goals of their own, deepest first.

    The default number of new cards restricts only the groups that have the default themselves.
    """
    parents = {
        deck_id: (depth, goal)
        for group in groups
        for depth, (deck_id, goal) in enumerate(group.overridden_goals)
    }
    has_default_limit = np.array([group.build_spec(today).has_default_new_card_limit for group in groups])
    limits = []
    for deck_id, (_, goal) in sorted(parents.items(), key=lambda item: -item[1][0]):
        spec = build_goal_spec(goal, today)
        is_member = np.array(
            [group.deck_id == deck_id or deck_id in dict(group.overridden_goals) for group in groups]
        )
        limit = SubtreeLimit(is_member, is_member, _get_stated_new_card_limit(spec), spec.time_limit_seconds)
        if spec.has_default_new_card_limit:
            limit = limit._replace(
                is_new_card_limited=is_member & has_default_limit, new_card_count=DEFAULT_NEW_CARDS_PER_DAY
            )
        limits.append(limit)
    return tuple(limits)
