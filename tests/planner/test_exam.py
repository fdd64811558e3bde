from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from flashmt.planner import exam
from flashmt.planner.exam import ExamProblem
from flashmt.planner.exam_pricing import find_min_exam_budget, solve_exam_prices
from flashmt.planner.inputs import WeeklyBudget
from tests.support.three_state_model import STATE_COUNT, THREE_STATE_GRID, ThreeStateModel

DAYS_UNTIL_EXAM = 40
CARD_COUNT = 500


@pytest.fixture(scope="module")
def problem(learner_model, policy, build_group):
    group = build_group(new_count=CARD_COUNT)
    return ExamProblem.from_group(learner_model, policy.grid.build_coarse_grid(), group, DAYS_UNTIL_EXAM)


def solve_constant_budget(problem, seconds_per_day):
    return solve_exam_prices(problem, np.full(DAYS_UNTIL_EXAM, seconds_per_day))


@pytest.mark.parametrize("seed", range(3))
def test_review_priority_matches_exhaustive_search(seed, build_group, monkeypatch):
    monkeypatch.setattr(exam, "_RELATIVE_TEMPERATURE", 1e-6)
    monkeypatch.setattr(exam, "CANDIDATE_INTERVAL_DAYS", np.arange(1.0, 20))
    model = ThreeStateModel.from_seed(seed)
    day_count = 6
    prices = np.random.default_rng(seed).uniform(0.001, 0.02, day_count)

    def compute_review_outcome(state, elapsed_days, day):
        """Return the expected seconds of a review, and the expected optimal cost after it."""
        probabilities, seconds, next_states = zip(*model.enumerate_outcomes(state, elapsed_days), strict=True)
        next_costs = [compute_optimal_cost(next_state, 1, day + 1) for next_state in next_states]
        return np.dot(probabilities, seconds), np.dot(probabilities, next_costs)

    @cache
    def compute_optimal_cost(state, elapsed_days, day):
        if day == day_count:
            return model.compute_lapse_probability(state, elapsed_days - 0.5)
        seconds, next_cost = compute_review_outcome(state, elapsed_days, day)
        return min(prices[day] * seconds + next_cost, compute_optimal_cost(state, elapsed_days + 1, day + 1))

    problem = ExamProblem.from_group(model, THREE_STATE_GRID, build_group(new_count=1), day_count)
    exam_policy = problem.build_policy(np.log(prices), np.ones(day_count), day_count)
    for state, day in product(range(STATE_COUNT), range(day_count)):
        for elapsed_days in range(1, day + 1):
            seconds, next_cost = compute_review_outcome(state, elapsed_days, day)
            expected = (compute_optimal_cost(state, elapsed_days + 1, day + 1) - next_cost) / seconds
            assert exam_policy.review_priority[day, elapsed_days - 1, state] == pytest.approx(
                expected, abs=1e-6
            )


def test_known_words_count_as_recalled_without_study(learner_model, policy, build_group):
    group = replace(build_group(new_count=CARD_COUNT, new_per_day=0), known_word_fraction=0.4)
    problem = ExamProblem.from_group(learner_model, policy.grid.build_coarse_grid(), group, 3)
    assert solve_exam_prices(problem, np.full(3, 1.0)).recall == pytest.approx(0.4, abs=0.01)


def test_terminal_cost_is_pessimistic_only_at_low_recall():
    costs = exam.compute_terminal_cost(np.array([0.9, 0.5, 0.25]), hazard_factor=2)
    assert costs == pytest.approx([0.1, 0.5, 0.875])


def test_prices_rise_toward_exam(problem):
    log_prices = solve_constant_budget(problem, 800.0).log_prices
    assert log_prices[-1] > log_prices[0] + 1


def test_larger_budget_raises_recall_at_lower_prices(problem):
    small_budget = solve_constant_budget(problem, 400.0)
    large_budget = solve_constant_budget(problem, 800.0)
    assert small_budget.recall < large_budget.recall < 1
    assert (small_budget.log_prices > large_budget.log_prices).all()


def test_min_exam_budget_reaches_target_recall(problem):
    seconds_per_day, _ = find_min_exam_budget(problem, WeeklyBudget(), 0.95)
    assert solve_constant_budget(problem, seconds_per_day).recall == pytest.approx(0.95, abs=0.007)


def test_recall_is_bounded_by_new_card_capacity_when_budget_is_tiny(problem):
    max_started_count = DAYS_UNTIL_EXAM * 30 / problem.mean_new_card_seconds
    assert solve_constant_budget(problem, 30.0).recall < max_started_count / CARD_COUNT


@pytest.mark.parametrize(("card_count", "day_count", "seconds_per_day"), [(60, 6, 120.0), (300, 10, 240.0)])
def test_recall_is_at_most_proportional_to_scarce_time(
    learner_model, policy, build_group, card_count, day_count, seconds_per_day
):
    group = build_group(new_count=card_count)
    problem = ExamProblem.from_group(learner_model, policy.grid.build_coarse_grid(), group, day_count)
    half_recall, recall = (
        solve_exam_prices(problem, np.full(day_count, fraction * seconds_per_day)).recall
        for fraction in (0.5, 1)
    )
    assert recall <= 2 * half_recall + 0.02
