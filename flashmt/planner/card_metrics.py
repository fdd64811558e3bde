"""Per-card metrics derived from a policy: the regret of each review day, and the leech score."""

import numpy as np

from flashmt.memory.arrays import Array, FloatArray
from flashmt.planner.allocation import ExamPolicy
from flashmt.planner.learner_model import RATINGS, LearnerModel
from flashmt.planner.policy import ReviewPolicy

LEECH_SCORE_THRESHOLD = 2.2
"""A leech reaches this score with its recent study time included, and scores above 1 without it."""
LEECH_WINDOW_DAYS = 60
"""The number of past days whose study time counts as recent."""


def compute_review_regrets(
    learner_model: LearnerModel,
    policy: ReviewPolicy,
    row: int,
    point: FloatArray,
    elapsed_days: int,
    day_count: int,
) -> FloatArray:
    """Return the extra cost, in seconds of study, of reviewing a card on each day instead of the optimal one.

    Args:
        learner_model: The learner's transition and cost model.
        policy: The long-term policy.
        row: The index of the card's price in `policy`.
        point: The card's point, shape (dimensions,).
        elapsed_days: The days since the card's last review.
        day_count: The length of the result, whose first element is today.
    """
    interval_days = np.maximum(elapsed_days + np.arange(day_count), 1)
    discount_factors = policy.discount ** np.arange(day_count)
    forgetting_costs = discount_factors * (1 - learner_model.predict_recall(point, interval_days - 0.5))
    review_costs = policy.compute_review_action_cost(learner_model, point[:, None], row, interval_days)
    costs = forgetting_costs.cumsum() + discount_factors * review_costs
    return np.asarray((costs - costs.min()) / policy.prices[row])


def compute_exam_regrets(
    learner_model: LearnerModel,
    exam_policy: ExamPolicy,
    point: FloatArray,
    elapsed_days: int,
    importance: float = 1.0,
) -> FloatArray:
    """Return the extra cost, in seconds of study, of reviewing a card on each day before an exam.

    A day's cost is the net gain forgone on earlier days, plus the net loss if the review is premature.
    """
    interval_days = np.maximum(elapsed_days + np.arange(exam_policy.days_until_exam), 1)
    prices = np.exp(exam_policy.log_prices)
    priorities = np.hstack(
        [
            exam_policy.compute_review_priority(point[:, None], interval_days[[day]], day, importance)
            for day in range(exam_policy.days_until_exam)
        ]
    )
    recall = learner_model.predict_recall(point, interval_days)
    net_gains = (priorities - prices) * learner_model.cost_model.compute_expected_seconds(recall)
    costs = np.maximum(net_gains, 0).cumsum() - net_gains
    return np.asarray((costs - costs.min()) / prices[0])


def compute_leech_scores(
    learner_model: LearnerModel, policy: ReviewPolicy, points: FloatArray, recent_seconds: Array = 0.0
) -> FloatArray:
    """Return each card's study time per day remembered, relative to that of an average new card.

    The study time is the expected future time plus `recent_seconds`. It is evaluated at one moderate price
    regardless of the goal, because at a high price the worst cards would get little time and score low.
    """
    row = len(policy.prices) // 2 - 1
    price = float(policy.prices[row])

    def compute_seconds_per_remembered_day(card_points: FloatArray, past_seconds: Array) -> FloatArray:
        future_seconds = policy.compute_future_seconds(card_points, price)
        values = policy.grid.interpolate_table(policy.values, card_points, row)
        forgotten_days = values - price * future_seconds
        remembered_days = np.maximum(1 / (1 - policy.discount) - forgotten_days, 1)
        return np.asarray((future_seconds + past_seconds) / remembered_days)

    cost_model = learner_model.cost_model
    baseline_by_rating = compute_seconds_per_remembered_day(
        learner_model.compute_initial_points(0.0, RATINGS), cost_model.new_card_seconds_by_rating
    )
    baseline = float(baseline_by_rating @ cost_model.first_rating_probabilities)
    return compute_seconds_per_remembered_day(points, recent_seconds) / baseline
