from dataclasses import replace

import numpy as np
import pytest

from flashmt.planner.learner_model import ReviewCostModel
from flashmt.rating import Rating


@pytest.fixture(scope="module")
def cost_model():
    """Estimated from fast reviews only: a lapse with two repeats, then two passes, 200 times."""
    return ReviewCostModel.from_answers(
        rating=np.tile([1, 1, 3, 3, 3], 200),
        seconds=np.tile([6.0, 5, 4, 3, 3], 200),
        is_first=np.zeros(1000, bool),
        is_repeat=np.tile([False, True, True, False, False], 200),
        is_first_day=np.zeros(1000, bool),
    )


def test_cost_model_adds_repeats_to_lapse_duration(cost_model):
    assert cost_model.review_seconds_by_rating[[0, 2]] == pytest.approx([6 + 5 + 4, 3], rel=0.05)


def test_cost_model_counts_failed_and_passed_repeats(cost_model):
    assert cost_model.repeat_counts == pytest.approx((1, 1), rel=0.05)


@pytest.mark.parametrize("repeat_counts", [(0.0, 0.0), (1.0, 1.0)])
def test_lapse_state_is_weaker_without_one_passed_repeat(learner_model, repeat_counts):
    point = learner_model.compute_initial_points(0.0, np.array([Rating.GOOD]))
    model = replace(learner_model, cost_model=ReviewCostModel(repeat_counts=repeat_counts))
    recall, default_recall = (
        learner_model.predict_recall(source.compute_next_points(point, 3, np.array(Rating.AGAIN)), 2)
        for source in (model, learner_model)
    )
    assert recall < default_recall


def test_cost_model_estimates_pass_probabilities(cost_model):
    assert cost_model.pass_rating_probabilities[2] > 0.99


def test_cost_model_scales_unobserved_durations_by_speed(cost_model):
    assert cost_model.mean_new_card_seconds < 0.6 * ReviewCostModel().mean_new_card_seconds
