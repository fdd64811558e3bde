import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from flashmt.memory.arrays import SCALAR_NAMESPACE
from flashmt.memory.model import (
    MemoryState,
    compute_initial_state,
    compute_next_state,
    compute_state_from_interval,
    predict_recall,
)
from flashmt.memory.parameters import PARAMETER_SPECS, ModelParameters, PopulationDistribution
from flashmt.memory.replay import replay_final_states, replay_single_card
from flashmt.memory.review_log import ReviewLog, ReviewRecord
from flashmt.rating import Rating

AGAIN, HARD, GOOD, EASY = Rating
SHOWN = 0
ELAPSED_DAYS = np.array([0, 0.5, 1, 2, 7, 30, 365, 3650, 36500])

# Elapsed days, rating and seconds.
ANSWER_STRATEGY = st.tuples(
    st.sampled_from([0, 0, 1, 2, 10, 100, 3650, -5]),
    st.integers(0, 4),
    st.sampled_from([0.0, 0.001, 3.0, 20.0, 3600.0]),
)
Z_SCORES_STRATEGY = st.lists(st.floats(-5, 5), min_size=len(PARAMETER_SPECS), max_size=len(PARAMETER_SPECS))


def build_parameters(population, z_scores):
    return ModelParameters.from_vector(population.mean + np.sqrt(population.covariance.diagonal()) * z_scores)


def build_card_log(elapsed_days, ratings, seconds=0.0, imported_interval_days=0.0):
    days = np.cumsum(elapsed_days)
    return ReviewLog.from_columns(0, days * 86_400_000, days, ratings, seconds, imported_interval_days)


def replay_card(parameters, elapsed_days, ratings, seconds=0.0, difficulty=0.0):
    reviews = build_card_log(elapsed_days, ratings, seconds)
    return replay_final_states(parameters, reviews, np.array([difficulty]))


def predict_after_history(parameters, elapsed_days, ratings, horizon_days=10, seconds=0.0):
    state = replay_card(parameters, elapsed_days, ratings, seconds)
    return predict_recall(parameters, state, 0.0, horizon_days).item()


def assert_valid_forgetting_curve(parameters, state, difficulty=0.0):
    recall = predict_recall(parameters, state, difficulty, ELAPSED_DAYS)
    assert np.isfinite(state).all()
    assert (recall > 0).all()
    assert (recall < 1).all()
    assert (np.diff(recall) <= 0).all()


@given(
    st.lists(ANSWER_STRATEGY, min_size=1, max_size=30), Z_SCORES_STRATEGY, st.floats(-4, 4), st.floats(0, 3)
)
def test_forgetting_curve_is_valid_for_any_history(population, answers, z_scores, difficulty, variance):
    parameters = build_parameters(population, z_scores)._replace(log_hazard_variance=variance)
    state = replay_card(parameters, *zip(*answers, strict=True), difficulty)
    assert_valid_forgetting_curve(parameters, state, difficulty)


@pytest.mark.parametrize("z_score", [-5, 0, 5])
@pytest.mark.parametrize(
    ("elapsed_days", "rating"), [(1, AGAIN), (0, AGAIN), (0, EASY), (3650, EASY), (1, SHOWN)]
)
def test_forgetting_curve_is_valid_after_1000_identical_answers(population, elapsed_days, rating, z_score):
    parameters = build_parameters(population, z_score)
    records = [ReviewRecord(elapsed_days * index, rating, 5.0, 0) for index in range(1000)]
    assert_valid_forgetting_curve(parameters, replay_single_card(parameters, records, 0.0))


@given(st.lists(ANSWER_STRATEGY, min_size=1, max_size=12), st.sampled_from([0.0, 40.0]))
def test_scalar_namespace_matches_numpy(parameters, answers, imported_interval_days):
    elapsed_days, ratings, seconds = zip(*answers, strict=True)
    reviews = build_card_log(np.abs(elapsed_days), ratings, seconds, imported_interval_days)
    columns = reviews.day, reviews.rating, reviews.seconds, reviews.imported_interval_days
    records = list(map(ReviewRecord, *(column.tolist() for column in columns), strict=True))

    state = replay_single_card(parameters, records, 0.3)

    expected_state = np.ravel(replay_final_states(parameters, reviews, np.array([0.3])))
    np.testing.assert_allclose(state, expected_state, atol=1e-9)
    expected_recall = predict_recall(parameters, state, 0.3, 4)
    assert predict_recall(parameters, state, 0.3, 4, SCALAR_NAMESPACE) == pytest.approx(expected_recall)


@pytest.mark.parametrize("earlier_ratings", [[], [GOOD], [AGAIN, GOOD, GOOD]])
def test_recall_increases_with_last_rating(parameters, earlier_ratings):
    elapsed_days = [0, 2, 5, 9][: len(earlier_ratings) + 1]
    recall = [
        predict_after_history(parameters, elapsed_days, [*earlier_ratings, rating]) for rating in Rating
    ]
    assert (np.diff(recall) > 0).all()


def test_recall_decreases_with_difficulty(parameters):
    state = compute_initial_state(parameters, 0.0, GOOD, 5.0)
    assert predict_recall(parameters, state, 0.5, 7) < predict_recall(parameters, state, 0.0, 7)


def test_recall_decreases_with_decay(parameters):
    state = compute_initial_state(parameters, 0.0, GOOD, 5.0)
    higher_decay = parameters._replace(decay=parameters.decay + 0.5)
    assert predict_recall(higher_decay, state, 0.0, 7) < predict_recall(parameters, state, 0.0, 7)


@given(Z_SCORES_STRATEGY)
def test_strength_after_pass_increases_with_elapsed_days(population, z_scores):
    parameters = build_parameters(population, z_scores)
    state = compute_next_state(parameters, MemoryState(2.0, 0.0, 0.3), 0.0, ELAPSED_DAYS[2:6], GOOD, 5.0)
    assert (np.diff(state.strength) >= 0).all()
    assert state.strength[0] < state.strength[-1]


def test_recall_is_lower_after_massed_than_after_spaced_practice(parameters):
    massed_recall = predict_after_history(parameters, [0] * 100, [GOOD] * 100, horizon_days=60)
    spaced_recall = predict_after_history(parameters, [0, 2, 7, 20], [GOOD] * 4, horizon_days=60)
    assert massed_recall < spaced_recall


def test_answer_time_is_ignored_above_idle_threshold(parameters):
    untimed_recall, idle_recall, slow_recall = (
        predict_after_history(parameters, [0, 3], [GOOD] * 2, seconds=seconds)
        for seconds in (np.nan, 3600, 50)
    )
    assert idle_recall == untimed_recall
    assert slow_recall < untimed_recall


def test_untested_showing_changes_only_strength(parameters):
    state = compute_initial_state(parameters, 0.0, GOOD, 5.0)
    next_state = compute_next_state(parameters, state, 0.0, 5, SHOWN, 5.0)
    assert next_state.strength > state.strength
    assert next_state.ease == state.ease
    assert next_state.ease_gain == state.ease_gain


@pytest.mark.parametrize("interval_days", [1, 30, 1000])
def test_imported_state_has_90_percent_recall_after_interval(parameters, interval_days):
    parameters = parameters._replace(log_hazard_variance=0.0)
    state = compute_state_from_interval(parameters, 0.2, interval_days)
    assert predict_recall(parameters, state, 0.2, interval_days) == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("variance", [0.2, 1.0])
def test_recall_quadrature_matches_monte_carlo_average(parameters, variance):
    state = MemoryState(-1.0, 0.0, 1.0)
    offsets = np.random.default_rng(0).normal(0, variance**0.5, (20_000, 1))
    samples = predict_recall(parameters._replace(log_hazard_variance=0.0), state, offsets, ELAPSED_DAYS)
    recall = predict_recall(parameters._replace(log_hazard_variance=variance), state, 0, ELAPSED_DAYS)
    np.testing.assert_allclose(recall, samples.mean(axis=0), atol=0.03)


@pytest.mark.parametrize("variance", [0.0, 0.3, 1.2])
def test_recall_quadrature_matches_quantile_average_for_default_parameters(variance):
    parameters = ModelParameters.from_vector(PopulationDistribution.build_default().mean)
    elapsed_days = np.array([1, 30, 3650])
    state = compute_initial_state(parameters, 0.0, AGAIN, 0.0)
    offsets = np.sqrt(variance) * stats.norm.ppf(np.arange(0.0005, 1, 0.001))[:, None]
    expected = predict_recall(parameters, state, offsets, elapsed_days).mean(axis=0)
    recall = predict_recall(parameters._replace(log_hazard_variance=variance), state, 0.0, elapsed_days)
    assert recall == pytest.approx(expected, abs=0.01)
