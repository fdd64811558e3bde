from dataclasses import replace

import numpy as np
import pytest

from flashmt.inference.backtest import backtest_learner
from flashmt.memory.kalman import LearnerPosterior, update_posterior
from flashmt.memory.model import compute_initial_state, compute_next_state, predict_recall
from flashmt.memory.parameters import Z_SCORE_90
from flashmt.memory.replay import estimate_log_decay_rate
from flashmt.memory.review_log import ReviewLog
from flashmt.rating import Rating
from tests.support.parametric_curve_learner import ParametricCurveLearner


def compute_posterior(population, reviews, day=None):
    """Filter `reviews` from the prior up to `day`, which defaults to the day after the last row."""
    difficulty = np.zeros(reviews.card.max() + 1)
    prior = LearnerPosterior.from_population(population)
    return update_posterior(prior, reviews, difficulty, population, day or int(reviews.day.max()) + 1)


def simulate_posterior(population, day_count, new_per_day, **learner_options):
    reviews, _ = ParametricCurveLearner("power", **learner_options).simulate_reviews(day_count, new_per_day)
    return compute_posterior(population, reviews)


def predict_new_card_recall(posterior, elapsed_days):
    state = compute_initial_state(posterior.parameters, 0.0, Rating.GOOD, 0.0)
    return predict_recall(posterior.parameters, state, 0.0, elapsed_days)


def test_incremental_updates_match_single_update(population):
    reviews, _ = ParametricCurveLearner("power").simulate_reviews(day_count=25, new_per_day=5)
    posterior = LearnerPosterior.from_population(population)
    difficulty = np.zeros(125)
    for day in [*range(1, 12), 17, 18, 25, 40]:
        seen_cards = reviews.card[(reviews.day >= posterior.day) & (reviews.day < day)]
        history = reviews[np.isin(reviews.card, seen_cards)]
        posterior = update_posterior(posterior, history, difficulty, population, day)
        posterior = LearnerPosterior.from_bytes(posterior.to_bytes())

    expected = compute_posterior(population, reviews, 40)
    assert expected.answer_count == reviews.is_scored.sum()
    assert posterior.answer_count == expected.answer_count
    np.testing.assert_allclose(posterior.parameters, expected.parameters, atol=1e-7)
    np.testing.assert_allclose(posterior.covariance, expected.covariance, atol=1e-7)


def test_posterior_adapts_within_one_week_of_binary_ratings(population, parameters):
    fast_decay = simulate_posterior(population, 7, 20, initial_stability_days=0.1)
    slow_decay = simulate_posterior(population, 7, 20, initial_stability_days=20.0)
    assert predict_new_card_recall(fast_decay, 3) < 0.7
    assert predict_new_card_recall(slow_decay, 3) > 0.93
    assert fast_decay.parameters.log_hazard_variance < parameters.log_hazard_variance / 3


@pytest.mark.parametrize(
    "simulated_learner",
    [
        ParametricCurveLearner("power"),
        ParametricCurveLearner("power", 0.5),
        ParametricCurveLearner("exponential", 5.0),
    ],
)
def test_predictions_approach_true_recall_for_other_curve_families(population, simulated_learner):
    reviews, true_recall = simulated_learner.simulate_reviews(day_count=100, new_per_day=15)
    is_test_row = reviews.is_scored & (reviews.day >= 70)
    expected = true_recall[is_test_row]
    mean_error = np.abs(backtest_learner(reviews, population)[is_test_row] - expected).mean()
    constant_error = np.abs(expected - expected.mean()).mean()
    assert mean_error < 0.035
    assert mean_error < constant_error / 2


@pytest.mark.slow
def test_estimated_spacing_effect_increases_with_true_spacing_exponent(population):
    def estimate_spacing_effect(spacing_exponent):
        parameters = simulate_posterior(
            population, 120, 30, initial_stability_days=1.0, spacing_exponent=spacing_exponent
        ).parameters
        state = compute_initial_state(parameters, 0, Rating.GOOD, 0)
        states = compute_next_state(parameters, state, 0, np.array([1, 12]), Rating.GOOD, 0)
        short_interval_recall, long_interval_recall = predict_recall(parameters, states, 0, 15)
        return long_interval_recall - short_interval_recall

    assert estimate_spacing_effect(1.5) > estimate_spacing_effect(0.0) + 0.01


@pytest.mark.parametrize("ratings", [[1], [4], [1, 4], [1, 1, 1, 2]])
def test_predictions_stay_calibrated_for_degenerate_ratings(population, ratings):
    day, card = np.divmod(np.arange(40 * 50), 50)
    rating = np.random.default_rng(0).choice(ratings, len(day))
    reviews = ReviewLog.from_columns(card, day, np.where(day > 30, day + 3650, day), rating, 0.2)
    recall = backtest_learner(reviews, population)
    assert np.isfinite(recall[reviews.is_scored]).all()
    assert recall[(day > 20) & (day <= 30)].mean() == pytest.approx(reviews.is_passed.mean(), abs=0.06)


def test_week_of_failures_lowers_recall_transiently(population):
    reviews, _ = ParametricCurveLearner("power").simulate_reviews(day_count=60, new_per_day=10)
    is_failed = reviews.is_scored & (reviews.day >= 53) & (reviews.card % 3 == 0)
    failed_reviews = replace(reviews, rating=np.where(is_failed, Rating.AGAIN, reviews.rating))
    posterior = compute_posterior(population, failed_reviews)
    recall = predict_new_card_recall(posterior, 5)
    assert recall < predict_new_card_recall(compute_posterior(population, reviews), 5) - 0.05
    assert recall < predict_new_card_recall(posterior.predict_to_day(200), 5)


def test_same_day_repeats_update_posterior_without_scored_answers(population):
    def compute_posterior_after_repeats(ratings):
        card, review_index = np.divmod(np.arange(20 * len(ratings)), len(ratings))
        reviews = ReviewLog.from_columns(card, 0, 1, np.take(ratings, review_index))
        return compute_posterior(population, reviews)

    after_failures = compute_posterior_after_repeats([1, 1, 1, 3])
    after_passes = compute_posterior_after_repeats([1, 3, 3, 3])
    assert after_failures.answer_count == 0
    assert predict_new_card_recall(after_failures, 3) < predict_new_card_recall(after_passes, 3) - 0.05


def test_decay_rate_intervals_are_disjoint_for_dissimilar_learners(population):
    slow_decay = simulate_posterior(population, 30, 10, initial_stability_days=10.0)
    fast_decay = simulate_posterior(population, 30, 10, initial_stability_days=0.3)
    slow_mean, slow_sd = estimate_log_decay_rate(slow_decay.mean, slow_decay.covariance)
    fast_mean, fast_sd = estimate_log_decay_rate(fast_decay.mean, fast_decay.covariance)
    assert slow_mean + Z_SCORE_90 * slow_sd < fast_mean - Z_SCORE_90 * fast_sd


def test_sample_parameters_is_deterministic_for_one_seed(population):
    posterior = LearnerPosterior.from_population(population)
    expected = posterior.sample_parameters(10, seed=1).to_vector()
    np.testing.assert_array_equal(posterior.sample_parameters(10, seed=1).to_vector(), expected)


def test_sample_parameters_matches_posterior_moments(population):
    posterior = LearnerPosterior.from_population(population)
    draws = posterior.sample_parameters(4000, seed=1).to_vector()
    np.testing.assert_allclose(draws.mean(axis=1), posterior.mean, atol=1e-9)
    np.testing.assert_allclose(draws.var(axis=1), posterior.covariance.diagonal(), rtol=0.15, atol=1e-9)


@pytest.mark.parametrize(
    ("corrupt_bytes", "message"),
    [
        (lambda data: data[:-1], "bytes, expected"),
        (lambda data: b"\x63" + data[1:], "model version 99"),
        (lambda data: data[:-8] + b"\xff" * 8, "NaN"),
    ],
)
def test_from_bytes_rejects_corrupt_data(population, corrupt_bytes, message):
    data = LearnerPosterior.from_population(population).to_bytes()
    with pytest.raises(ValueError, match=message):
        LearnerPosterior.from_bytes(corrupt_bytes(data))
