"""Reading, validating, setting and previewing a learner's goals and time budget."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime
from numbers import Real

from flashmt.errors import FlashmtError
from flashmt.planner.allocation import DEFAULT_NEW_CARDS_PER_DAY, DEFAULT_TARGET_RECALL
from flashmt.scheduler.deck_config import Goal, build_card_scope
from flashmt.scheduler.goal_groups import build_goal_spec
from flashmt.scheduler.plan import load_plan
from flashmt.scheduler.scheduler import Scheduler
from flashmt.scheduler.subscriptions import update_subscription
from flashmt.store.cards import count_cards_by_deck, count_cards_started_on_day
from flashmt.text import format_day_count
lazy from flashmt.scheduler.forecast import BudgetSharing, compute_budget_sharing
lazy from flashmt.scheduler.goal_preview import GoalPreview, GoalPreviewer, GoalTradeoff

GOAL_RECALL_RANGE = (0.7, 0.99)
MAX_MINUTES_PER_DAY = 24 * 60
MAX_NEW_CARDS_PER_DAY = 100_000


@dataclass(frozen=True)
class GoalProgress:
    """A deck's progress toward its goal."""

    goal_description: str
    status_text: str
    """For example "94% recall, goal 93%". Empty if the stored plan has no estimate for the goal."""
    fraction: float | None
    """From 0 to 1, for a progress bar. For an exam, the fraction of all its cards that is recalled now."""
    exam_recall: float | None = None
    """The stored plan's forecast for the exam day."""


class GoalManager:
    """The object `learner.goals`."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._context = scheduler.context
        self._scheduler = scheduler

    def get_goal(self, deck: str) -> Goal:
        """Return the goal that is set on `deck`, or else the one that it inherits."""
        return self._context.deck_configs.get_by_name(deck).goal

    def set_goal(self, deck: str, goal: Goal) -> None:
        """Replace the goal of `deck`. An empty `goal` restores the inherited or default one."""
        self._validate_goal(deck, goal)
        update_subscription(
            self._context,
            deck,
            recall=goal.recall,
            new_per_day=goal.new_per_day,
            minutes=goal.minutes,
            exam=goal.exam,
        )

    @property
    def budget(self) -> float | None:
        """The maximum minutes over all decks on a day of weekday weight 1, or None for no limit."""
        return self._context.learner_row.minutes

    @budget.setter
    def budget(self, minutes: float | None) -> None:
        _validate_minutes(minutes)
        self._context.update_learner(minutes=minutes)

    @property
    def weekdays(self) -> tuple[float, ...]:
        """The weight of each weekday, Monday first: from 0 for a day off to 1 for a full day."""
        return tuple(self._context.learner_row.weekdays)

    @weekdays.setter
    def weekdays(self, weights: Sequence[float]) -> None:
        if len(weights) != 7 or not all(0 <= weight <= 1 for weight in weights):
            raise FlashmtError(f"weekdays must be 7 weights from 0 to 1, Monday first, got {weights!r}.")
        if not any(weights):
            raise FlashmtError("At least one day of the week must be a study day.")
        self._context.update_learner(weekdays=[float(weight) for weight in weights])

    def begin_transaction(self) -> AbstractContextManager[None]:
        """Return a context manager that commits the changes made inside it atomically."""
        return self._context.db.transaction()

    def get_progress(self, deck: str) -> GoalProgress:
        """Return the progress of `deck` according to the stored plan, without planning."""
        config = self._context.deck_configs.get_by_name(deck)
        today = self._context.get_timestamp().day
        spec = build_goal_spec(config.goal, today)
        description = describe_goal(config.goal, today)
        plan = load_plan(self._context)
        group_plan = plan.group_plans.get(config.goal_deck_id) if plan and config.is_studied else None
        if group_plan is None or group_plan.goal != config.goal:
            return GoalProgress(description, "", None)
        if group_plan.exam_recall is not None and spec.days_until_exam:
            status_text = f"exam in {format_day_count(spec.days_until_exam)}"
            fraction = self._compute_started_fraction(config.goal_deck_id, today) * (
                group_plan.mean_recall or 1
            )
            return GoalProgress(description, status_text, fraction or None, group_plan.exam_recall)
        recall = group_plan.mean_recall
        if recall is None:
            return GoalProgress(description, "", None)
        if not spec.recall:  # the default target is not shown: it is relaxed if it needs daily reviews
            return GoalProgress(description, f"{recall:.0%} recall", recall)
        return GoalProgress(
            description, f"{recall:.0%} recall, goal {spec.recall:.0%}", min(recall / spec.recall, 1)
        )

    def preview(self, deck: str, goal: Goal | None = None) -> GoalPreview:
        """Project the workload and recall of `goal`, by default the current one, without setting it."""
        return self._create_previewer(deck, goal).build_preview()

    def what_if(self, deck: str, goal: Goal | None = None) -> GoalTradeoff:
        """Compute recall against daily minutes, with `goal`, by default the current one, marked."""
        return self._create_previewer(deck, goal).build_tradeoff()

    def sharing(self) -> BudgetSharing:
        """Compute each deck's share of the next 7 days' study time, and which decks get none."""
        return compute_budget_sharing(self._scheduler.ensure_plan(self._context.get_timestamp().day))

    def _compute_started_fraction(self, goal_deck_id: int, today: int) -> float:
        db = self._context.db
        learner_id = self._context.learner_id
        configs = self._context.deck_configs.studied_decks
        scope = build_card_scope(config for config in configs if config.goal_deck_id == goal_deck_id)
        counts = db.memoize(count_cards_by_deck, learner_id, scope, today).values()
        started_count = sum(count for _, count in counts)
        started_count += sum(count_cards_started_on_day(db, learner_id, scope, today).values())
        return started_count / max(sum(count for count, _ in counts), 1)

    def _create_previewer(self, deck: str, goal: Goal | None) -> GoalPreviewer:
        self._validate_goal(deck, goal or Goal())
        day_state = self._scheduler.ensure_day_state(self._context.get_timestamp().day)
        return GoalPreviewer.from_proposal(day_state, deck, goal)

    def _validate_goal(self, deck: str, goal: Goal) -> None:
        """Raise `FlashmtError` for an invalid `goal`. A past exam is valid only if it is unchanged."""
        current_exam = self.get_goal(deck).exam
        min_recall, max_recall = GOAL_RECALL_RANGE
        if goal.recall is not None and not (
            _is_number(goal.recall) and min_recall <= goal.recall <= max_recall
        ):
            raise FlashmtError(
                f"A recall goal is from {min_recall} to {max_recall} ({min_recall:.0%} to {max_recall:.0%}),"
                f" got {goal.recall!r}."
            )
        count = goal.new_per_day
        if count is not None and not (
            _is_number(count) and 0 <= count <= MAX_NEW_CARDS_PER_DAY and count == int(count)
        ):
            raise FlashmtError(
                f"new_per_day must be a whole number from 0 to {MAX_NEW_CARDS_PER_DAY:,}, got {count!r}."
            )
        _validate_minutes(goal.minutes)
        if goal.exam is None:
            return
        if not isinstance(goal.exam, date) or isinstance(goal.exam, datetime):
            raise FlashmtError(f"exam must be a date without a time of day, got {goal.exam!r}.")
        if goal.exam <= self._context.get_today() and goal.exam != current_exam:
            raise FlashmtError(f"The exam date must be tomorrow or later, got {goal.exam}.")


def describe_goal(goal: Goal, today: int) -> str:
    """Return a short description of the goal in effect on `today`, including the defaults that apply."""
    spec = build_goal_spec(goal, today)
    uses_defaults = spec.days_until_exam is None and spec.seconds_per_day is None
    recall = spec.recall or (DEFAULT_TARGET_RECALL if uses_defaults else None)
    new_per_day = (
        DEFAULT_NEW_CARDS_PER_DAY if uses_defaults and spec.new_per_day is None else spec.new_per_day
    )
    parts = []
    if spec.days_until_exam:
        parts.append(f"exam on {goal.exam}")
    if recall:
        parts.append(f"{'' if spec.recall else 'about '}{100 * recall:.3g}% recall")
    if spec.seconds_per_day:
        parts.append(f"{goal.minutes:g} min a day")
    if spec.max_seconds_per_day < math.inf:
        parts.append(f"up to {goal.minutes:g} min a day")
    if new_per_day is not None:
        parts.append(f"{'up to ' if spec.seconds_per_day else ''}{new_per_day} new a day")
    return ", ".join(parts)


def _validate_minutes(minutes: float | None) -> None:
    if minutes is not None and not (_is_number(minutes) and 0 < minutes <= MAX_MINUTES_PER_DAY):
        raise FlashmtError(
            f"Minutes per day must be above 0 and at most {MAX_MINUTES_PER_DAY}, got {minutes!r}."
        )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
