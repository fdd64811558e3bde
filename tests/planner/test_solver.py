from itertools import product

import numpy as np
import pytest

from flashmt.planner.policy import MIN_PLANNED_RECALL
from flashmt.planner.solver import TransitionTables, solve_policy
from flashmt.rating import Rating
from tests.support.three_state_model import STATE_COUNT, THREE_STATE_GRID, ThreeStateModel

INTERVAL_DAYS = range(1, 8)


def compute_exact_values(model, intervals_by_state, price, discount):
    """Solve the Bellman equation of a fixed policy as a linear system."""
    costs = np.zeros(STATE_COUNT)
    transitions = np.zeros((STATE_COUNT, STATE_COUNT))
    for state, interval_days in enumerate(intervals_by_state):
        costs[state] = sum(
            discount**day * model.compute_lapse_probability(state, day - 0.5)
            for day in range(1, interval_days + 1)
        )
        for outcome in model.enumerate_outcomes(state, interval_days):
            weight = discount**interval_days * outcome.probability
            costs[state] += weight * price * outcome.seconds
            transitions[state, outcome.next_state] += weight
    return np.linalg.solve(np.eye(STATE_COUNT) - transitions, costs)


@pytest.mark.parametrize("seed", range(4))
def test_policy_matches_exhaustive_search(seed):
    model = ThreeStateModel.from_seed(seed)
    tables = TransitionTables.from_learner_model(model, THREE_STATE_GRID, np.array(INTERVAL_DAYS, float))
    policy = solve_policy(model, tables, horizon_days=20, min_recall=0)
    distinct_policies = set()
    for row in range(0, len(policy.prices), 2):
        price = policy.prices[row]
        all_values = [
            compute_exact_values(model, intervals, price, policy.discount)
            for intervals in product(INTERVAL_DAYS, repeat=STATE_COUNT)
        ]
        expected = np.min(all_values, axis=0)
        intervals = policy.compute_intervals(THREE_STATE_GRID.points, row).round().astype(int).tolist()
        assert policy.values[row] == pytest.approx(expected, rel=0.005)
        assert compute_exact_values(model, intervals, price, policy.discount) == pytest.approx(
            expected, rel=0.002
        )
        distinct_policies.add(tuple(intervals))
    assert len(distinct_policies) > 1


def test_interval_increases_with_price(learner_model, policy):
    points = learner_model.compute_initial_points(0.0, np.array([Rating.GOOD]))
    points = learner_model.compute_next_points(points, 5, np.array(Rating.GOOD))
    intervals = np.hstack([policy.compute_intervals(points, row) for row in range(7)])
    assert (np.diff(intervals) > 0).all()


def test_interval_keeps_min_recall_at_highest_price(learner_model, policy):
    intervals = np.exp(policy.log_intervals[-1])
    recall = learner_model.predict_recall(policy.grid.points, intervals)
    assert (recall[intervals >= 14.5] > MIN_PLANNED_RECALL - 0.03).all()


def test_weak_card_is_not_due_daily_at_highest_price(learner_model, policy):
    is_weak = learner_model.predict_recall(policy.grid.points, 1) < MIN_PLANNED_RECALL
    assert np.exp(policy.log_intervals[-1, is_weak]).max() > 5


def test_dropping_low_prices_keeps_intervals(policy):
    min_price = 1.1 * policy.prices[3]
    assert policy.drop_prices_below(min_price).log_intervals == pytest.approx(policy.log_intervals[3:])


def test_interval_decreases_with_difficulty(learner_model, policy):
    points = learner_model.compute_initial_points(np.array([-0.9, 0.9]), np.array(Rating.EASY))
    easy_interval, hard_interval = policy.compute_intervals(points, row=4)
    assert hard_interval < 0.8 * easy_interval
