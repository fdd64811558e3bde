import numpy as np

from flashmt.planner.learner_model import RATINGS
from flashmt.rating import Rating


def test_overdue_ratio_changes_sign_near_optimal_interval(learner_model, policy):
    points = learner_model.compute_initial_points(0.0, np.array([Rating.GOOD]))
    points = learner_model.compute_next_points(points, 6, np.array(Rating.GOOD))
    interval_days = policy.compute_intervals(points, row=4)
    assert policy.compute_log_overdue_ratio(points, 4, 0.4 * interval_days) < 0
    assert policy.compute_log_overdue_ratio(points, 4, 1.6 * interval_days) > 0


def test_overdue_ratio_ranks_cards_due_at_higher_price_first(learner_model, policy):
    rng = np.random.default_rng(0)
    points = learner_model.compute_initial_points(rng.normal(0, 0.5, 500), rng.choice(RATINGS, 500))
    for interval_days in (3, 9):
        points = learner_model.compute_next_points(points, interval_days, rng.choice(RATINGS, 500))
    elapsed_days = rng.integers(1, 100, 500)
    is_due_at_higher_price = policy.compute_intervals(points, row=6) <= elapsed_days
    due_count = is_due_at_higher_price.sum()
    ranking = np.argsort(-policy.compute_log_overdue_ratio(points, 4, elapsed_days))
    assert 50 < due_count < 400
    assert is_due_at_higher_price[ranking[:due_count]].mean() > 0.9
