"""The recall at one exam with its interval, and the time or the deck size that a given recall requires."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.memory.kalman import LearnerPosterior
from flashmt.memory.parameters import Z_SCORE_90
from flashmt.planner.allocation import Allocation
from flashmt.planner.exam_weights import build_pricing_grid
from flashmt.planner.grid import StateGrid
from flashmt.planner.inputs import DeckGroup, WeeklyBudget
from flashmt.planner.learner_model import LearnerModel
from flashmt.scheduler.estimate import Estimate
from flashmt.scheduler.uncertainty import build_bounding_models
lazy from flashmt.planner.exam import ExamProblem
lazy from flashmt.planner.exam_pricing import ExamPrices, solve_exam_prices

RECALL_TOLERANCE = 0.01
"""A target recall counts as missed only by more than this."""

_MAX_REQUIRED_MINUTES = 8 * 60
_DECK_SIZE_STEP_COUNT = 32  # the resolution of the search for a deck size
_MAX_WARM_START_RATIO = 2.1  # of two budgets, beyond which the prices of one are a poor start for the other
_MAX_WARM_START_RESIDUAL = RECALL_TOLERANCE


@dataclass(frozen=True)
class ExamEstimator:
    """Solves the exam of `deck_group` for other budgets, deck sizes and learner parameters."""

    learner_model: LearnerModel
    posterior: LearnerPosterior
    deck_group: DeckGroup
    weekly_budget: WeeklyBudget
    grid: StateGrid
    _cold_solutions: dict[float, ExamPrices] = field(default_factory=dict, init=False, repr=False)
    """The solutions of `problem` without a warm start, by seconds per day."""

    @classmethod
    def from_allocation(
        cls,
        learner_model: LearnerModel,
        posterior: LearnerPosterior,
        deck_group: DeckGroup,
        weekly_budget: WeeklyBudget,
        allocation: Allocation,
        spent_seconds: float,
    ) -> Self:
        """Build the estimator for an `allocation` that has an exam policy.

        If `spent_seconds` is over half of today's time budget, the remaining study starts tomorrow.
        """
        assert allocation.exam_policy
        day_count = allocation.exam_policy.days_until_exam
        today_seconds = allocation.seconds_per_day * float(weekly_budget.get_weekday_weight(0))
        if allocation.has_timed_exam and day_count > 1 and spent_seconds > today_seconds / 2:
            cards = deck_group.started_cards
            deck_group = replace(
                deck_group,
                goal=replace(deck_group.goal, days_until_exam=day_count - 1),
                started_cards=replace(cards, last_review_day=cards.last_review_day - 1),
            )
            weekly_budget = replace(weekly_budget, weekday_weights=np.roll(weekly_budget.weekday_weights, -1))
        grid = build_pricing_grid(allocation.exam_policy.grid, deck_group)
        return cls(learner_model, posterior, deck_group, weekly_budget, grid)

    @cached_property
    def problem(self) -> ExamProblem:
        return self._build_problem(self.learner_model, self.deck_group)

    def estimate_recall(self, seconds_per_day: float) -> Estimate:
        """Return the fraction of all cards that is recalled at the exam with `seconds_per_day`.

        The interval combines the posterior of the learner's hazard, to which the plan adapts, with the
        binomial noise of the outcome.
        """
        return self._estimate_interval(seconds_per_day, self._solve_cold(seconds_per_day))

    def estimate_recall_curve(self, seconds_per_day: float, budgets: Iterable[float]) -> list[Estimate]:
        """Approximate `estimate_recall` at each of `budgets`, with warm starts from `seconds_per_day`.

        `budgets` are in seconds per day. This is fastest if each is close to an earlier one.
        """
        solutions = {seconds_per_day: self._solve_cold(seconds_per_day)}
        return [self._estimate_interval(budget, self._solve_warm(budget, solutions)) for budget in budgets]

    def find_required_minutes(self, insufficient_seconds: float, target_recall: float) -> int | None:
        """Return the whole minutes a day that reach `target_recall`, or None if no budget does.

        The search starts above `insufficient_seconds`. It uses warm starts, and then verifies its result
        without one, so setting the result gives the forecast that it promises.
        """
        min_recall = target_recall - RECALL_TOLERANCE
        if 1 - self.problem.unavailable_cost / self.problem.total_importance < min_recall:
            return None
        solutions = {insufficient_seconds: self._solve_cold(insufficient_seconds)}

        def is_sufficient(minutes: int) -> bool:
            return self._solve_warm(60 * minutes, solutions).recall >= min_recall

        lower_minutes = int(insufficient_seconds / 60)
        upper_minutes = 2 * lower_minutes + 1
        while not is_sufficient(upper_minutes):
            if upper_minutes >= _MAX_REQUIRED_MINUTES:
                return None
            lower_minutes, upper_minutes = upper_minutes, min(3 * upper_minutes, _MAX_REQUIRED_MINUTES)
        step = 1 + lower_minutes // 20  # a resolution of 5% is sufficient
        candidates = [*range(lower_minutes + step, upper_minutes, step), upper_minutes]
        minutes = candidates[bisect_left(candidates, True, hi=len(candidates) - 1, key=is_sufficient)]
        while self._solve_cold(60 * minutes).recall < min_recall:
            if minutes >= _MAX_REQUIRED_MINUTES:
                return None
            minutes = min(minutes + step, _MAX_REQUIRED_MINUTES)
            step *= 2
        return minutes

    def find_excess_card_count(self, seconds_per_day: float, target_recall: float) -> int | None:
        """Return how many cards to remove so that the others reach `target_recall`, or None if none does.

        New cards are removed first, from the end of the deck, and then the weakest started cards. The result
        is None if `is_weighted`, where the plan already omits the cards of least value.
        """
        if self.is_weighted:
            return None
        fractions = np.arange(1, _DECK_SIZE_STEP_COUNT) / _DECK_SIZE_STEP_COUNT
        counts = np.unique(np.ceil(fractions * (self.problem.card_count - 1))).astype(int).tolist()

        def is_sufficient(removed_count: int) -> bool:
            problem = self._build_problem(self.learner_model, self._remove_cards(removed_count))
            return self._solve_budget(problem, seconds_per_day).recall >= target_recall - RECALL_TOLERANCE

        index = bisect_left(counts, True, key=is_sufficient)
        return (counts[index] or None) if index < len(counts) else None

    def predict_unreviewed_recalls(self) -> FloatArray:
        """Return each started card's recall at the exam without further reviews, shape (3, cards).

        The rows are the mean and the two bounds.
        """
        cards = self.deck_group.started_cards
        elapsed_days = self._days_until_exam - cards.last_review_day - 0.5
        models = [self.learner_model, *self._bounding_models]
        return np.array([model.predict_recall(cards.points, elapsed_days) for model in models])

    @property
    def is_weighted(self) -> bool:
        """Whether recall is a fraction of the words' occurrences, and not of the cards."""
        return self.deck_group.total_importance is not None

    @property
    def is_limited_by_new_cards(self) -> bool:
        """Whether the daily limit on new cards leaves some of them unstarted at the exam."""
        return bool(self.problem.new_card_arrivals.sum() < len(self.deck_group.new_cards))

    @property
    def _days_until_exam(self) -> int:
        return self.deck_group.goal.days_until_exam or 1

    @cached_property
    def _bounding_models(self) -> list[LearnerModel]:
        return build_bounding_models(self.learner_model, self.posterior, self._days_until_exam)

    @cached_property
    def _bounding_problems(self) -> list[ExamProblem]:
        return [self._build_problem(model, self.deck_group) for model in self._bounding_models]

    def _build_problem(self, learner_model: LearnerModel, deck_group: DeckGroup) -> ExamProblem:
        return ExamProblem.from_group(learner_model, self.grid, deck_group, self._days_until_exam)

    def _solve_budget(
        self, problem: ExamProblem, seconds_per_day: float, initial_log_prices: FloatArray | None = None
    ) -> ExamPrices:
        weekday_weights = self.weekly_budget.get_weekday_weight(np.arange(self._days_until_exam))
        return solve_exam_prices(problem, seconds_per_day * weekday_weights, initial_log_prices)

    def _solve_cold(self, seconds_per_day: float) -> ExamPrices:
        """Solve `problem` without a warm start, so that the result depends only on `seconds_per_day`."""
        if seconds_per_day not in self._cold_solutions:
            self._cold_solutions[seconds_per_day] = self._solve_budget(self.problem, seconds_per_day)
        return self._cold_solutions[seconds_per_day]

    def _solve_warm(self, seconds_per_day: float, solutions: dict[float, ExamPrices]) -> ExamPrices:
        """Solve `problem` from the nearest of `solutions`, by seconds per day, and add the result to them."""
        # Where many cards are never started, a warm start often fails to converge and must be discarded.
        log_ratios = {budget: np.log(seconds_per_day / max(budget, 1)) for budget in solutions}
        nearest = min(log_ratios, key=lambda budget: abs(log_ratios[budget]))
        solution = None
        if abs(log_ratios[nearest]) <= np.log(_MAX_WARM_START_RATIO):
            # Prices are roughly inversely proportional to the budget.
            log_prices = solutions[nearest].log_prices - log_ratios[nearest]
            solution = self._solve_budget(self.problem, seconds_per_day, log_prices)
        if solution is None or solution.residual > _MAX_WARM_START_RESIDUAL:
            solution = self._solve_cold(seconds_per_day)
        solutions[seconds_per_day] = solution
        return solution

    def _estimate_interval(self, seconds_per_day: float, solution: ExamPrices) -> Estimate:
        """Return the recall of `solution` with its interval at `seconds_per_day`."""
        bounds = [
            self._solve_budget(problem, seconds_per_day, solution.log_prices).recall
            for problem in self._bounding_problems
        ]
        return self._add_outcome_noise(Estimate.from_bounds(solution.recall, bounds))

    def _add_outcome_noise(self, recall: Estimate) -> Estimate:
        """Widen each side of `recall`, in quadrature, by the binomial noise at its bound."""
        bounds = np.array([recall.low, recall.high])
        variances = bounds * (1 - bounds) / max(self.problem.card_count, 1)
        margins = np.sqrt((bounds - recall.mean) ** 2 + Z_SCORE_90**2 * variances)
        return Estimate.from_bounds(recall.mean, np.clip(recall.mean + margins * [-1, 1], 0, 1))

    def _remove_cards(self, count: int) -> DeckGroup:
        new_cards = self.deck_group.new_cards
        new_count = max(len(new_cards) - count, 0)
        cards = self.deck_group.started_cards
        order = np.argsort(self.predict_unreviewed_recalls()[0])
        is_kept = cards.weight[order].cumsum() > count - len(new_cards)
        return replace(
            self.deck_group,
            new_cards=replace(
                new_cards, difficulty=new_cards.difficulty[:new_count], note_id=new_cards.note_id[:new_count]
            ),
            started_cards=cards[np.sort(order[is_kept])],
        )
