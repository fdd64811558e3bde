import numpy as np

from flashmt.planner.card_metrics import LEECH_SCORE_THRESHOLD, compute_leech_scores, compute_review_regrets
from flashmt.planner.learner_model import RATINGS
from flashmt.rating import Rating


def test_review_regret_is_lowest_near_optimal_interval(learner_model, policy):
    points = learner_model.compute_initial_points(0.0, np.array([Rating.GOOD]))
    points = learner_model.compute_next_points(points, 6, np.array(Rating.GOOD))
    (interval_days,) = policy.compute_intervals(points, row=4)
    regrets = compute_review_regrets(
        learner_model, policy, 4, points[:, 0], elapsed_days=1, day_count=round(4 * interval_days)
    )
    assert 0.7 * interval_days < regrets.argmin() + 1 < 1.4 * interval_days


def test_leech_score_is_below_threshold_after_any_first_rating(learner_model, policy):
    points = learner_model.compute_initial_points(0.0, RATINGS)
    assert compute_leech_scores(learner_model, policy, points).max() < LEECH_SCORE_THRESHOLD


def test_leech_score_recovers_after_repeated_lapses(learner_model, policy):
    points = learner_model.compute_initial_points(0.0, np.array([Rating.AGAIN]))
    for rating in [Rating.AGAIN, Rating.AGAIN, Rating.GOOD] * 5 + [Rating.AGAIN]:
        points = learner_model.compute_next_points(points, 1, np.array(rating))
    assert compute_leech_scores(learner_model, policy, points) > 1
    for interval_days in (1, 3, 7, 15, 40, 90):
        points = learner_model.compute_next_points(points, interval_days, np.array(Rating.GOOD))
    assert compute_leech_scores(learner_model, policy, points) < 1
