"""The daily prices and the time budget of an exam. This module imports SciPy.

The prices at which each day's load equals its budget maximize the Lagrangian dual of the problem in `exam`.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy import optimize

from flashmt.memory.arrays import FloatArray
from flashmt.planner.allocation import (
    DEFAULT_EXAM_RECALL,
    DEFAULT_NEW_CARDS_PER_DAY,
    STORED_EXAM_POLICY_DAYS,
    Allocation,
)
from flashmt.planner.exam import ExamProblem, build_exam_policy, compute_terminal_cost
from flashmt.planner.exam_weights import build_pricing_grid
from flashmt.planner.grid import StateGrid, interpolate_rows
from flashmt.planner.inputs import DeckGroup, WeeklyBudget
from flashmt.planner.learner_model import LearnerModel

# The number of days whose prices are optimized. Those of the other days are interpolated.
_PRICE_KNOT_COUNT = 14
_MIN_LOG_PRICE = -16.0
_MAX_LOG_PRICE = -1.0
# Evaluations of the dual in each round. A round's temperatures are fixed by its initial prices.
_COLD_START_EVALUATION_COUNTS = (8, 8, 10)
_WARM_START_EVALUATION_COUNTS = (6,)
# Where time is scarce, those rounds can end with more load than budget, which overstates the recall.
_MAX_EXTRA_ROUND_COUNT = 4
_MAX_RESIDUAL = 0.02
# About half the relative error of the load. Cards are chosen by rank, which small errors leave intact.
_GRADIENT_TOLERANCE = 0.025
_MIN_SECONDS_PER_DAY = 30.0
_MAX_SECONDS_PER_DAY = 8 * 3600.0
_MAX_NEWTON_ITERATIONS = 8
# Without a time budget, new cards are started at a rate that would take this fraction of the remaining days.
_INTAKE_PERIOD_FRACTION = 0.5


class ExamPrices(NamedTuple):
    """A solution of the dual problem."""

    log_prices: FloatArray
    """The log price of time in cards forgotten per second, for each day before the exam."""
    recall: float
    """The expected recall at the exam over all cards, including those that are never started."""
    new_card_count: float
    """The number of cards started before the exam."""
    residual: float
    """The value of each day's time over or under its budget, summed, in units of recall. 0 at convergence."""


def compute_exam_allocation(
    learner_model: LearnerModel,
    grid: StateGrid,
    group: DeckGroup,
    budget: WeeklyBudget,
    long_term_price: float,
    previous: Allocation | None,
) -> tuple[Allocation, float]:
    """Return the group's allocation until its exam, and the expected recall at the exam.

    `long_term_price` applies after the exam. `previous` is a warm start if its exam is on the same day.
    """
    goal = group.goal
    days_until_exam = goal.days_until_exam or 0
    problem = ExamProblem.from_group(learner_model, build_pricing_grid(grid, group), group, days_until_exam)
    if previous and (not previous.exam_policy or previous.exam_policy.days_until_exam != days_until_exam):
        previous = None

    seconds = goal.seconds_per_day
    prices = None
    if seconds is None:
        target_recall = (goal.recall or DEFAULT_EXAM_RECALL) * (
            1 - problem.unavailable_cost / problem.total_importance
        )
        seconds, prices = find_min_exam_budget(problem, budget, target_recall, previous)
        # Without a time budget, `new_per_day` is an exact count, so the day must have time for it.
        required_new_count = min(goal.new_per_day or 0, len(group.new_cards))
        seconds = max(seconds, 1.5 * problem.mean_new_card_seconds * required_new_count)
    weekday_weights = budget.get_weekday_weight(np.arange(days_until_exam))
    max_seconds = min(budget.seconds_per_day, goal.max_seconds_per_day)
    new_card_limit = min(np.inf if goal.new_per_day is None else goal.new_per_day, goal.max_new_per_day)
    if prices is None or seconds > max_seconds:
        seconds = min(seconds, max_seconds)
        prices = solve_exam_prices(problem, seconds * weekday_weights, _get_log_prices(previous))
        review_seconds = group.started_cards.weighted_count * problem.mean_review_seconds
        is_time_scarce = goal.seconds_per_day is not None and review_seconds > seconds
        allocation = Allocation(long_term_price, new_card_limit, seconds, is_time_scarce=is_time_scarce)
    else:
        if goal.new_per_day is None:
            intake_days = _INTAKE_PERIOD_FRACTION * weekday_weights.sum()
            # With weights, the target does not need every card.
            new_count = len(group.new_cards) if group.new_cards.weights is None else prices.new_card_count
            required_count = np.ceil(new_count / (intake_days or 1))
            new_card_limit = min(new_card_limit, max(float(required_count), DEFAULT_NEW_CARDS_PER_DAY))
        allocation = Allocation(
            long_term_price, new_card_limit, goal.max_seconds_per_day, estimated_exam_seconds=seconds
        )
    exam_policy = build_exam_policy(
        learner_model, grid, group, budget, prices.log_prices, STORED_EXAM_POLICY_DAYS
    )
    return replace(allocation, exam_policy=exam_policy), prices.recall


def solve_exam_prices(
    problem: ExamProblem, daily_budgets: FloatArray, initial_log_prices: FloatArray | None = None
) -> ExamPrices:
    """Find the prices at which each day's load equals its budget.

    Args:
        daily_budgets: Seconds, shape (days,).
        initial_log_prices: A warm start, such as the previous day's solution, shape (days,).
    """
    log_remaining_days = np.log(np.arange(problem.days_until_exam, 0, -1))
    knots = np.log(np.unique(np.geomspace(1, max(problem.days_until_exam, 2), _PRICE_KNOT_COUNT).round()))
    interpolation_matrix = interpolate_rows(log_remaining_days, knots, np.eye(len(knots)))
    if initial_log_prices is None:
        # The initial guess is nearly constant, with a steep rise in the last days.
        log_prices = np.log(0.004 / problem.mean_review_seconds) + 2 * np.exp(-log_remaining_days / 2)
    else:
        log_prices = initial_log_prices
    is_cold_start = initial_log_prices is None
    for max_evaluations in _COLD_START_EVALUATION_COUNTS if is_cold_start else _WARM_START_EVALUATION_COUNTS:
        solution = _optimize_prices(problem, log_prices, interpolation_matrix, daily_budgets, max_evaluations)
        log_prices = solution.log_prices
    for _ in range(_MAX_EXTRA_ROUND_COUNT * is_cold_start):
        if solution.residual <= _MAX_RESIDUAL:
            break
        solution = _optimize_prices(
            problem,
            solution.log_prices,
            interpolation_matrix,
            daily_budgets,
            _COLD_START_EVALUATION_COUNTS[-1],
        )
    return solution


def find_min_exam_budget(
    problem: ExamProblem, budget: WeeklyBudget, target_recall: float, warm_start: Allocation | None = None
) -> tuple[float, ExamPrices]:
    """Return the minimum seconds per day that reach `target_recall` at the exam, and their prices.

    Only the weekday weights of `budget` are used. The result is for a day of weight 1, and is clipped to
    the range from `_MIN_SECONDS_PER_DAY` to `_MAX_SECONDS_PER_DAY`.
    """
    weekday_weights = budget.get_weekday_weight(np.arange(problem.days_until_exam))
    if warm_start:
        seconds = warm_start.exam_seconds_per_day
    else:  # four reviews of each card
        seconds = 4 * problem.card_count * problem.mean_review_seconds / max(weekday_weights.sum(), 1)
    seconds = float(np.clip(seconds, _MIN_SECONDS_PER_DAY, _MAX_SECONDS_PER_DAY))
    prices = solve_exam_prices(problem, seconds * weekday_weights, _get_log_prices(warm_start))
    previous_fraction = log_step = 0.0
    for _ in range(_MAX_NEWTON_ITERATIONS):
        # Newton's method in log space. Forgetting is nearly a power law in the budget, and the prices,
        # as its derivatives, give the exponent. They understate it where many cards are never started, so
        # the secant of the last step is a lower bound.
        forgotten_fraction = max(1 - prices.recall, 1e-4)
        budget_value = np.exp(prices.log_prices) @ (seconds * weekday_weights)
        budget_value /= _compute_cost_ratio(problem, forgotten_fraction)
        exponent = budget_value / (forgotten_fraction * problem.total_importance)
        if log_step:
            exponent = max(exponent, np.log(previous_fraction / forgotten_fraction) / log_step)
        previous_fraction = forgotten_fraction
        log_step = np.clip(np.log(forgotten_fraction / (1 - target_recall)) / max(exponent, 0.3), -0.7, 0.7)
        log_step = float(
            np.clip(log_step, np.log(_MIN_SECONDS_PER_DAY / seconds), np.log(_MAX_SECONDS_PER_DAY / seconds))
        )
        if abs(log_step) < 0.03:
            break
        seconds *= float(np.exp(log_step))
        prices = solve_exam_prices(
            problem, seconds * weekday_weights, prices.log_prices - log_step * (1 + exponent)
        )
    return seconds, prices


def _get_log_prices(allocation: Allocation | None) -> FloatArray | None:
    return allocation.exam_policy.log_prices if allocation and allocation.exam_policy else None


def _optimize_prices(
    problem: ExamProblem,
    log_prices: FloatArray,
    interpolation_matrix: FloatArray,
    daily_budgets: FloatArray,
    max_evaluations: int,
) -> ExamPrices:
    """Run one round of L-BFGS-B. `interpolation_matrix` maps log prices from knots to days."""
    temperatures = problem.compute_temperatures(np.exp(log_prices))
    # Diagonal preconditioning: each knot is scaled by the value of the time that it prices.
    budget_values = np.exp(log_prices) * np.maximum(daily_budgets, daily_budgets.mean() / 10)
    knot_values = budget_values @ interpolation_matrix + 1e-12
    loss_unit = knot_values.mean()
    knot_scales = np.sqrt(loss_unit / knot_values) / 2
    outcome_by_loss: dict[float, tuple[float, float, float]] = {}

    def compute_negative_dual(scaled_knots: FloatArray) -> tuple[float, FloatArray]:
        prices = np.exp(interpolation_matrix @ (scaled_knots * knot_scales))
        outcome = problem.run_forward_pass(prices, temperatures, daily_budgets)
        loss = float(prices @ daily_budgets - outcome.total_cost) / loss_unit
        # Time over or under the budget is converted to forgotten cards at its price.
        excess_cost = prices @ (outcome.daily_seconds - daily_budgets)
        cost_ratio = _compute_cost_ratio(problem, outcome.forgotten_count / problem.total_importance)
        forgotten_count = outcome.forgotten_count + excess_cost / cost_ratio
        daily_gradient = prices * (daily_budgets - outcome.daily_seconds)
        outcome_by_loss[loss] = (
            1 - forgotten_count / problem.total_importance,
            outcome.new_card_count,
            float(np.abs(daily_gradient).sum()) / problem.total_importance,
        )
        return loss, daily_gradient @ interpolation_matrix * knot_scales / loss_unit

    result = optimize.minimize(
        compute_negative_dual,
        np.linalg.lstsq(interpolation_matrix, log_prices)[0] / knot_scales,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(_MIN_LOG_PRICE / knot_scales, _MAX_LOG_PRICE / knot_scales),
        options={"maxfun": max_evaluations, "gtol": _GRADIENT_TOLERANCE},
    )
    recall, new_card_count, residual = outcome_by_loss[min(outcome_by_loss)]
    return ExamPrices(
        interpolation_matrix @ (result.x * knot_scales),
        float(np.clip(recall, 0, 1)),
        new_card_count,
        residual,
    )


def _compute_cost_ratio(problem: ExamProblem, forgotten_fraction: float) -> float:
    """Return the approximate terminal cost per forgotten card, if `forgotten_fraction` is forgotten."""
    fraction = min(max(forgotten_fraction, 1e-4), 1.0)
    return float(compute_terminal_cost(1 - fraction, problem.hazard_factor) / fraction)
