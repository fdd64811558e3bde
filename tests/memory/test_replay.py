import numpy as np
import pytest

from flashmt.memory.kalman import LearnerPosterior
from flashmt.memory.parameters import ModelParameters
from flashmt.memory.replay import replay_final_states, replay_row_states
from tests.support.parametric_curve_learner import ParametricCurveLearner

CARD_COUNT = 10


@pytest.fixture(scope="module")
def reviews():
    return ParametricCurveLearner("power").simulate_reviews(day_count=CARD_COUNT, new_per_day=1)[0]


def test_final_states_match_for_per_draw_and_per_card_parameters(population, reviews):
    vectors = LearnerPosterior.from_population(population).sample_parameters(CARD_COUNT).to_vector()
    difficulty = np.linspace(-1, 1, CARD_COUNT)
    per_draw_states = replay_final_states(
        ModelParameters.from_vector(vectors[..., None]), reviews, difficulty
    )
    per_card_states = replay_final_states(ModelParameters.from_vector(vectors), reviews, difficulty)
    assert np.isfinite(per_card_states).all()
    np.testing.assert_allclose(per_card_states, np.diagonal(per_draw_states, axis1=1, axis2=2))


def test_final_state_is_nan_for_card_without_rows(population, reviews):
    parameters = LearnerPosterior.from_population(population).sample_parameters(CARD_COUNT + 1)
    states = np.array(replay_final_states(parameters, reviews, np.zeros(CARD_COUNT + 1)))
    assert np.isfinite(states[:, :CARD_COUNT]).all()
    assert np.isnan(states[:, CARD_COUNT]).all()


def test_row_states_match_final_states_of_each_prefix(parameters, reviews):
    difficulty = np.linspace(-1, 1, CARD_COUNT)
    row_states = np.array(replay_row_states(parameters, reviews, difficulty))
    for row_index, card in enumerate(reviews.card):
        prefix_states = np.array(replay_final_states(parameters, reviews[: row_index + 1], difficulty))
        np.testing.assert_allclose(row_states[:, row_index], prefix_states[:, card])
