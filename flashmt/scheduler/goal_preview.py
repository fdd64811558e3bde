"""The projected workload and recall of a proposed goal."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.memory.kalman import LearnerPosterior
from flashmt.planner.allocation import DEFAULT_EXAM_RECALL, DEFAULT_TARGET_RECALL, MAX_EXAM_HORIZON_DAYS
from flashmt.planner.cold_start import COLD_START_REVIEW_COUNT
from flashmt.planner.inputs import DeckGroup, WeeklyBudget
from flashmt.planner.learner_model import LearnerModel
from flashmt.planner.policy import ReviewPolicy
from flashmt.planner.pricing import PricingResult, compute_allocations
from flashmt.planner.solution import PolicySolution
from flashmt.planner.tradeoff import PROJECTION_WINDOW_DAYS, TradeoffCurve
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.daily_usage import DailyUsage
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.deck_config import DeckConfig, DeckConfigs, Goal
from flashmt.scheduler.estimate import Estimate
from flashmt.scheduler.exam_estimator import RECALL_TOLERANCE, ExamEstimator
from flashmt.scheduler.goal_groups import GoalGroups
from flashmt.scheduler.snapshot import load_snapshot
from flashmt.scheduler.uncertainty import build_bounding_models

# The further points of an exam's trade-off curve, as factors on its budget.
_EXAM_BUDGET_FACTORS = (0.65, 0.65**2, 1.5, 1.5**2)


@dataclass(frozen=True)
class GoalPreview:
    """Daily means until the exam, or else over the next `PROJECTION_WINDOW_DAYS` days."""

    minutes: float
    """On a day of weekday weight 1."""
    recall: float | None
    """The mean over the started cards, or over all cards on the exam day. None if nothing will be studied."""
    new_per_day: float
    remembered_count: float
    """`recall` times the number of cards."""
    required_minutes: float | None
    """The daily minutes that reach the target recall, if the given time does not."""
    summary: str
    recall_estimate: Estimate | None = None
    """`recall` with its 90% interval."""
    minutes_estimate: Estimate | None = None
    """`minutes` with its 90% interval. None for an exam, whose `recall_estimate` assumes `minutes`."""


class TradeoffPoint(NamedTuple):
    """A daily study time, and the recall that it achieves with its 90% interval."""

    minutes: float
    recall: float
    low: float
    high: float


@dataclass(frozen=True)
class GoalTradeoff:
    """Recall as a function of daily study time."""

    points: list[TradeoffPoint]
    """In ascending order of minutes, at the new-card rate of `marked`."""
    marked: GoalPreview
    is_exam: bool
    """Whether the recall is that on the exam day."""


@dataclass(frozen=True)
class GoalPreviewer:
    """The planner's solution for one deck group under a proposed goal."""

    learner_model: LearnerModel
    weekly_budget: WeeklyBudget
    deck_group: DeckGroup
    policy: ReviewPolicy
    pricing: PricingResult
    posterior: LearnerPosterior
    spent_seconds: float
    """Today's study time in the group so far."""

    @classmethod
    def from_proposal(cls, day_state: DayState, deck: str, goal: Goal | None) -> Self:
        """Solve for `deck` as if it were studied with `goal`, or with its current goal if that is None."""
        context = day_state.context
        deck_id = context.deck_configs.get_by_name(deck).deck_id
        configs = _apply_proposed_goal(context, deck, goal)
        groups = GoalGroups.from_context(context, day_state.today, configs)
        if np.isinf(groups.weekly_budget.seconds_per_day):
            # Without a shared budget, the other groups have no effect on this one.
            groups = replace(groups, members=[groups.members[groups.index_by_deck_id[deck_id]]])
        group_index = groups.index_by_deck_id[deck_id]
        snapshot = load_snapshot(context, groups, day_state.posterior)
        learner_model = snapshot.learner_model

        # A more distant exam is treated as `MAX_EXAM_HORIZON_DAYS` away, which is a conservative estimate.
        spec = groups.goal_specs[group_index]
        if spec.days_until_exam:
            spec = replace(spec, days_until_exam=min(spec.days_until_exam, MAX_EXAM_HORIZON_DAYS))
        deck_groups = list(snapshot.deck_groups)
        deck_groups[group_index] = replace(deck_groups[group_index], goal=spec)

        previous_solution = day_state.plan.solution if day_state.plan else None
        policy = PolicySolution.solve_or_reuse(learner_model, deck_groups, previous_solution).policy
        # The exam prices of an unchanged group are a warm start.
        allocations = dict(zip(day_state.goal_groups.members, day_state.day_planner.allocations, strict=True))
        warm_starts = [allocations.get(group) for group in groups.members]
        results = compute_allocations(learner_model, policy, deck_groups, groups.weekly_budget, warm_starts)
        usage = DailyUsage(replace(day_state, goal_groups=groups))
        return cls(
            learner_model,
            groups.weekly_budget,
            deck_groups[group_index],
            policy,
            results[group_index],
            day_state.posterior,
            float(usage.spent_seconds[group_index]),
        )

    def build_preview(self) -> GoalPreview:
        """Build the projection at the proposed goal."""
        return self._build_tradeoff(exam_budget_factors=()).marked

    def build_tradeoff(self) -> GoalTradeoff:
        """Build the curve of recall against daily minutes, with the proposed goal marked."""
        return self._build_tradeoff(_EXAM_BUDGET_FACTORS)

    def _build_tradeoff(self, exam_budget_factors: tuple[float, ...]) -> GoalTradeoff:
        allocation = self.pricing.allocation
        is_exam = allocation.exam_policy is not None
        if reason := self._describe_empty_plan():
            return GoalTradeoff([], GoalPreview(0.0, None, 0.0, 0.0, None, reason), is_exam)
        if is_exam:
            seconds = allocation.exam_seconds_per_day
            recall = self._exam_estimator.estimate_recall(seconds)
            marked = self._build_exam_preview(recall)
            points = [TradeoffPoint(marked.minutes, *recall)]
            budgets = [factor * max(seconds, 60) for factor in exam_budget_factors]
            estimates = self._exam_estimator.estimate_recall_curve(seconds, budgets)
            for budget, estimate in zip(budgets, estimates, strict=True):
                points.append(TradeoffPoint(budget / 60, *estimate))
        else:
            minutes, recalls = self._curves[0].tolist()
            points = _filter_pareto_optimal(
                TradeoffPoint(point_minutes, *self._estimate_long_term_recall(point_recall))
                for point_minutes, point_recall in zip(minutes, recalls, strict=True)
            )
            marked = self._build_long_term_preview(points)
        if self.learner_model.review_count < COLD_START_REVIEW_COUNT:
            marked = replace(marked, summary=f"{marked.summary} The range narrows as you study.")
        return GoalTradeoff(_filter_pareto_optimal(points), marked, is_exam)

    def _describe_empty_plan(self) -> str | None:
        """Return the reason why nothing will be studied, or None if something will."""
        deck_group = self.deck_group
        allocation = self.pricing.allocation
        if not len(deck_group.started_cards) and not (
            len(deck_group.new_cards) and allocation.new_card_limit
        ):
            return "There are no cards to study."
        min_seconds = min(
            self.learner_model.cost_model.mean_review_seconds / 2, deck_group.goal.seconds_per_day or np.inf
        )
        if self.pricing.available_seconds < min_seconds:
            return "For now, other decks leave nothing of your daily budget for it."
        return None

    def _build_long_term_preview(self, curve: list[TradeoffPoint]) -> GoalPreview:
        pricing = self.pricing
        projection = pricing.projection
        goal = self.deck_group.goal
        mean_weight = self._mean_weekday_weight
        budget_minutes = pricing.available_seconds / 60
        recall = pricing.interpolate_at_price(projection.recall)
        new_per_day = pricing.interpolate_at_price(projection.new_cards_per_day) / mean_weight
        minutes = min(
            pricing.interpolate_at_price(projection.seconds_per_day) / mean_weight / 60, budget_minutes
        )
        if goal.seconds_per_day and not goal.recall and minutes < 0.95 * budget_minutes:
            # Once the new cards are exhausted, their time goes to reviews.
            minutes = min(budget_minutes, curve[-1].minutes)
            recall = float(np.interp(minutes, *np.array(curve).T[:2]))

        estimate = self._estimate_long_term_recall(recall)
        minutes_estimate = self._estimate_long_term_minutes(minutes, recall)
        _, min_minutes, max_minutes = (max(round(value), 1) for value in minutes_estimate)
        minutes_range = f" (likely {min_minutes}–{max_minutes})" if min_minutes < max_minutes else ""
        summary = (
            f"Expect {recall:.0%} recall (likely {estimate.format_percent_range()}) for"
            f" {_format_minutes(minutes)} a day{minutes_range} over the next {PROJECTION_WINDOW_DAYS} days"
        )
        new_card_count = round(new_per_day * mean_weight * PROJECTION_WINDOW_DAYS)
        summary += f", with {new_card_count:,} new cards begun." if new_card_count > 1 else "."
        if goal.seconds_per_day and pricing.available_seconds < 0.9 * goal.seconds_per_day:
            summary += " Your daily budget leaves no more for it."
        elif goal.seconds_per_day and minutes < 0.9 * budget_minutes:
            summary += " The deck has too few cards to use more time."

        target_recall = goal.recall or (None if goal.seconds_per_day else DEFAULT_TARGET_RECALL)
        required_minutes = None
        if target_recall and recall < target_recall - RECALL_TOLERANCE:
            required_minutes = next((point.minutes for point in curve if point.recall >= target_recall), None)
            if required_minutes:
                summary += f" {target_recall:.0%} would take {_format_minutes(required_minutes)} a day."
            else:
                summary += f" {target_recall:.0%} is out of reach."
        remembered_count = recall * pricing.interpolate_at_price(projection.started_card_count)
        return GoalPreview(
            minutes,
            recall,
            new_per_day,
            remembered_count,
            required_minutes,
            summary,
            estimate,
            minutes_estimate,
        )

    def _estimate_long_term_recall(self, recall: float) -> Estimate:
        return Estimate.from_bounds(recall, self._interpolate_curves(recall)[1:, 1])

    def _estimate_long_term_minutes(self, minutes: float, recall: float) -> Estimate:
        """Return `minutes` with its interval. A goal that sets the minutes leaves them no uncertainty."""
        if self.deck_group.goal.seconds_per_day:
            return Estimate(minutes, minutes, minutes)
        mean, *bounds = self._interpolate_curves(recall)[:, 0]
        scaled_bounds = minutes * np.array(bounds) / max(mean, 1e-9)
        return Estimate.from_bounds(minutes, np.minimum(scaled_bounds, self.pricing.available_seconds / 60))

    def _interpolate_curves(self, recall: float) -> FloatArray:
        """Return the minutes and recall of each of `_curves` at the price of `recall`, shape (3, 2)."""
        curves = self._curves[..., np.argsort(self._curves[0, 1])]
        return np.array([[np.interp(recall, curves[0, 1], values) for values in curve] for curve in curves])

    @cached_property
    def _curves(self) -> FloatArray:
        """The projections of the mean and of the two bounding models, shape (3, 2, prices)."""
        curves = [self.pricing.tradeoff_curve]
        for model in build_bounding_models(self.learner_model, self.posterior, PROJECTION_WINDOW_DAYS // 2):
            curves += TradeoffCurve.build_for_groups(model, self.policy, [self.deck_group])
        return np.array([self._project_curve(curve) for curve in curves])

    def _project_curve(self, tradeoff_curve: TradeoffCurve) -> FloatArray:
        """Return the minutes and the recall at the goal's new-card rate, shape (2, prices)."""
        pricing = self.pricing
        if np.isfinite(pricing.available_seconds):
            new_cards_per_day = pricing.interpolate_at_price(pricing.projection.new_cards_per_day)
        else:
            new_cards_per_day = pricing.allocation.new_card_limit * self._mean_weekday_weight
        projection = tradeoff_curve.project_workload(new_cards_per_day)
        minutes = projection.seconds_per_day / 60 / self._mean_weekday_weight
        return np.array([minutes, projection.recall])

    def _build_exam_preview(self, estimate: Estimate) -> GoalPreview:
        estimator = self._exam_estimator
        problem = estimator.problem
        minutes = self.pricing.available_seconds / 60
        recall = estimate.mean
        remembered_count = recall * problem.card_count
        summary = (
            f"With {_format_minutes(minutes)} a day, expect to know {recall:.0%}"
            f" (likely {estimate.format_percent_range()})"
        )
        if estimator.is_weighted:
            summary += " of the words at the exam, counting each as often as it occurs."
        else:
            summary += f" of the cards at the exam: about {remembered_count:,.0f} of {problem.card_count:,}."
        target_recall = self.deck_group.goal.recall or DEFAULT_EXAM_RECALL
        required_minutes = None
        if recall < target_recall - RECALL_TOLERANCE:
            if required_minutes := estimator.find_required_minutes(60 * minutes, target_recall):
                summary += f" {target_recall:.0%} would take {_format_minutes(required_minutes)} a day."
            else:
                cause = "with so few new cards a day" if estimator.is_limited_by_new_cards else "by then"
                summary += f" {target_recall:.0%} is out of reach {cause}."
        new_per_day = float(problem.new_card_arrivals.sum()) / problem.days_until_exam
        return GoalPreview(
            minutes, recall, new_per_day, remembered_count, required_minutes, summary, estimate
        )

    @property
    def _mean_weekday_weight(self) -> float:
        return float(self.weekly_budget.weekday_weights.mean())

    @cached_property
    def _exam_estimator(self) -> ExamEstimator:
        return ExamEstimator.from_allocation(
            self.learner_model,
            self.posterior,
            self.deck_group,
            self.weekly_budget,
            self.pricing.allocation,
            self.spent_seconds,
        )


def _apply_proposed_goal(context: LearnerContext, deck: str, goal: Goal | None) -> Iterable[DeckConfig]:
    """Return the configs of the studied decks as they would be if `deck` were studied with `goal`."""
    configs = context.deck_configs
    if goal is not None:
        configs = DeckConfigs(context.db, context.learner_id, {configs.get_by_name(deck).deck_id: goal})
    target, *_ = subtree = configs.get_subtree(deck)
    if target.is_studied:
        return configs.studied_decks
    return configs.studied_decks + [
        config for config in subtree if config.goal_deck_id == target.goal_deck_id and not config.is_studied
    ]


def _filter_pareto_optimal(points: Iterable[TradeoffPoint]) -> list[TradeoffPoint]:
    """Sort `points` by minutes, and drop each one whose recall is below that of a cheaper one."""
    sorted_points = sorted(points)
    running_max = np.maximum.accumulate([point.recall for point in sorted_points])
    return [
        point
        for point, max_recall in zip(sorted_points, running_max, strict=True)
        if point.recall >= max_recall
    ]


def _format_minutes(minutes: float) -> str:
    return "a minute" if minutes < 1.5 else f"{minutes:.0f} minutes"
