from dataclasses import replace

import numpy as np
import pytest

from flashmt.planner.exam import ExamProblem
from flashmt.planner.exam_pricing import solve_exam_prices
from flashmt.planner.tradeoff import TradeoffCurve
from flashmt.planner.weights import NewCardWeights, compute_occurrence_scale

DAYS_UNTIL_EXAM = 20


def replace_importance(group, importance):
    return replace(
        group, started_cards=replace(group.started_cards, importance=np.asarray(importance, float))
    )


def add_new_card_weights(group, importance, known_probability):
    weights = NewCardWeights(*np.broadcast_arrays(importance, known_probability))
    return replace(
        group, new_cards=replace(group.new_cards, weights=weights), total_importance=weights.importance.sum()
    )


def test_occurrence_scale_ignores_zeros_and_bounds_outlier():
    assert compute_occurrence_scale(np.array([0, 0, 2, 4.0])) == 3
    assert compute_occurrence_scale(np.array([*[2] * 99, 1e15])) < 5


def test_scores_discount_known_words_less_when_time_is_limited():
    weights = NewCardWeights(np.array([10.0, 3.0]), np.array([0.9, 0.1]))
    assert weights.compute_scores(is_time_limited=True).argmax() == 0
    assert weights.compute_scores(is_time_limited=False).argmax() == 1


@pytest.mark.parametrize("importance", [0.2, 5.0])
def test_intervals_equal_those_at_price_divided_by_importance(policy, build_group, importance):
    points = build_group(started_count=20).started_cards.points
    price = policy.prices[5]
    actual = policy.interpolate_at_prices([price]).compute_intervals(points, 0, np.full(20, importance))
    assert actual == pytest.approx(
        policy.interpolate_at_prices([price / importance]).compute_intervals(points, 0)
    )


def test_weighted_schedule_forgets_less_importance_in_same_time(learner_model, policy, build_group):
    group = build_group(started_count=150)
    groups = [group, replace_importance(group, np.resize([0.1, 0.1, 2.8], 150))]
    projections = [
        curve.project_workload(0) for curve in TradeoffCurve.build_for_groups(learner_model, policy, groups)
    ]
    seconds = projections[0].seconds_per_day[20]
    unweighted_recall, weighted_recall = (
        np.interp(-seconds, -projection.seconds_per_day, projection.recall) for projection in projections
    )
    assert 1 - weighted_recall < 0.9 * (1 - unweighted_recall)


def test_exam_priority_equals_that_at_price_divided_by_importance(learner_model, policy, build_group):
    group = build_group(started_count=6)
    grid = policy.grid.build_coarse_grid()
    log_prices = np.linspace(-7, -5, DAYS_UNTIL_EXAM)

    def compute_priority(deck_group, log_prices, importance):
        problem = ExamProblem.from_group(learner_model, grid, deck_group, DAYS_UNTIL_EXAM)
        exam_policy = problem.build_policy(log_prices, np.ones(DAYS_UNTIL_EXAM), 1)
        return exam_policy.compute_review_priority(group.started_cards.points, np.full(6, 5), 0, importance)

    actual = compute_priority(replace_importance(group, [0.25, 1, 4] * 2), log_prices, 4.0)
    assert actual == pytest.approx(
        4 * compute_priority(group, log_prices - np.log(4), 1.0), rel=1e-2, abs=1e-5
    )


@pytest.mark.slow
def test_exam_recall_rises_with_concentrated_weights_and_known_words(learner_model, policy, build_group):
    group = build_group(new_count=1000)
    zipf_importance = 1 / np.arange(1, 1001)
    zipf_importance /= zipf_importance.mean()

    def compute_recall(importance, known_probability):
        weighted_group = add_new_card_weights(group, importance, known_probability)
        problem = ExamProblem.from_group(
            learner_model, policy.grid.build_coarse_grid(), weighted_group, DAYS_UNTIL_EXAM
        )
        return solve_exam_prices(problem, np.full(DAYS_UNTIL_EXAM, 300.0)).recall

    assert compute_recall(np.ones(1000), 0.0) < 0.2
    assert 0.6 < compute_recall(np.ones(1000), 0.6) < 0.8
    assert 0.5 < compute_recall(zipf_importance, 0.0) < 0.8
