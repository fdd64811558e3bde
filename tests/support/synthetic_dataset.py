"""Datasets simulated from the hierarchical model itself, and measures of how well a fit recovers them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from flashmt.inference.backtest import backtest_dataset, fit_snapshot_before_day
from flashmt.inference.dataset import ReviewDataset
from flashmt.inference.distributions import PER_LEARNER_PARAMETER_MASK
from flashmt.inference.fit import fit_model
from flashmt.memory.decks import DECK_DIFFICULTY_SCALE
from flashmt.memory.model import MemoryState, compute_initial_state, compute_log_odds, compute_next_state
from flashmt.memory.parameters import DECAY_INDEX, NOVELTY_INDEX, PARAMETER_SPECS, Z_SCORE_90, ModelParameters
from flashmt.memory.replay import estimate_log_decay_rate, replay_log_odds
from flashmt.memory.review_log import ReviewLog
from flashmt.rating import Rating

MILLISECONDS_PER_DAY = 86_400_000
OUTLIER_BEHAVIORS = "at random", "always Easy"


class SyntheticDataset(NamedTuple):
    """A simulated dataset, with the true log decay rate of each learner and difficulty of each item."""

    dataset: ReviewDataset
    log_decay_rate: np.ndarray
    difficulty: np.ndarray


class PosteriorComparison(NamedTuple):
    """The difference between an approximate and an exact posterior."""

    mean_distance: float
    """The root mean square difference of the means, in exact standard deviations."""
    sd_ratio: float
    """The mean ratio of the approximate to the exact standard deviation."""


def simulate_dataset(prior, learner_count, item_count, reviews_per_card, seed, deck_count=1, card_count=None):
    """Draw learners and items from `prior`, and simulate reviews at random intervals that grow with passes.

    Every learner has every item, unless `card_count` limits the cards to a random subset.
    """
    rng = np.random.default_rng(seed)
    learner_scale = (
        prior.learner_scale * rng.lognormal(0, prior.learner_log_scale_sd) * PER_LEARNER_PARAMETER_MASK
    )
    cohort_mean = rng.multivariate_normal(prior.mean, prior.compute_cohort_covariance(learner_count))
    learner_parameters = rng.normal(cohort_mean, learner_scale, (learner_count, len(PARAMETER_SPECS)))
    deck_index = np.arange(item_count) % deck_count
    item_scale = prior.item_scale * rng.lognormal(0, prior.item_log_scale_sd)
    deck_difficulty = rng.normal(0, DECK_DIFFICULTY_SCALE, deck_count)
    item_difficulty = rng.normal(deck_difficulty[deck_index], item_scale)

    cards = np.sort(rng.permutation(learner_count * item_count)[:card_count])
    card_count = len(cards)
    learner_index, item_index = np.divmod(cards, item_count)
    parameters = ModelParameters.from_vector(learner_parameters.T[:, learner_index])
    difficulty = item_difficulty[item_index]

    def draw_answers(recall):
        is_passed = rng.random(card_count) < recall
        pass_rating = rng.choice([Rating.HARD, Rating.GOOD, Rating.EASY], card_count, p=[0.1, 0.8, 0.1])
        return np.where(is_passed, pass_rating, Rating.AGAIN), rng.lognormal(2, 0.5, card_count)

    day = item_index * 30 // item_count
    interval_days = np.ones(card_count)
    rating, seconds = draw_answers(0.7)
    first_sights = ReviewLog.from_columns(np.arange(card_count), 0, day, rating)
    novelty = ReviewDataset(first_sights, learner_index, item_index, deck_index).card_novelty
    difficulty = difficulty + parameters.novelty * novelty
    state = MemoryState(*np.broadcast_arrays(*compute_initial_state(parameters, difficulty, rating, seconds)))
    steps = [(day, rating, seconds)]
    for _ in range(reviews_per_card - 1):
        is_passed = rating > Rating.AGAIN
        interval_days = np.where(is_passed, interval_days * 2.5, np.maximum(interval_days / 4, 1))
        fuzzed_days = np.ceil(np.minimum(interval_days, 1000) * rng.lognormal(0, 0.7, card_count))
        elapsed_days = np.where(is_passed, fuzzed_days, 0).astype(int)
        day = day + elapsed_days
        rating, seconds = draw_answers(expit(compute_log_odds(parameters, state, difficulty, elapsed_days)))
        state = compute_next_state(parameters, state, difficulty, elapsed_days, rating, seconds)
        steps.append((day, rating, seconds))

    day, rating, seconds = map(np.concatenate, zip(*steps, strict=True))
    card = np.tile(np.arange(card_count), reviews_per_card)
    reviews = ReviewLog.from_columns(card, day * MILLISECONDS_PER_DAY, day, rating, seconds)
    dataset = ReviewDataset(reviews[np.argsort(day, kind="stable")], learner_index, item_index, deck_index)
    zero_covariance = np.zeros_like(prior.covariance)
    card_counts = np.bincount(learner_index, minlength=learner_count)
    novelty_effects = np.bincount(learner_index, parameters.novelty * novelty, learner_count)
    learner_parameters[:, DECAY_INDEX] += novelty_effects / np.maximum(card_counts, 1)
    log_decay_rates = [estimate_log_decay_rate(vector, zero_covariance)[0] for vector in learner_parameters]
    return SyntheticDataset(dataset, np.array(log_decay_rates), item_difficulty)


def replay_dataset_log_odds(dataset, inputs):
    """Compute the tested rows' log odds at `inputs` with `replay_log_odds`, independently of the fit."""
    novelty_weights = inputs.parameters[dataset.learner_index, NOVELTY_INDEX]
    card_difficulty = inputs.difficulty[dataset.item_index] + novelty_weights * dataset.card_novelty
    log_odds_by_learner = [
        replay_log_odds(ModelParameters.from_vector(vector), dataset.reviews, card_difficulty)
        for vector in inputs.parameters
    ]
    row_learner = dataset.learner_index[dataset.reviews.card]
    return np.choose(row_learner, log_odds_by_learner)[dataset.reviews.is_tested]


def measure_interval_coverage(prior, seeds, **dataset_size):
    """Return the fractions of true decay rates and of true difficulties inside their 90% intervals."""
    is_decay_covered = []
    is_difficulty_covered = []
    for seed in seeds:
        truth = simulate_dataset(prior, seed=seed, **dataset_size)
        posterior = fit_model(truth.dataset, prior)
        decay_mean, decay_sd = posterior.log_decay_rate
        is_decay_covered.append(abs(decay_mean - truth.log_decay_rate) < Z_SCORE_90 * decay_sd)
        difficulty_error = abs(posterior.item_difficulty - truth.difficulty)
        is_difficulty_covered.append(difficulty_error < Z_SCORE_90 * posterior.item_difficulty_sd)
    return np.mean(is_decay_covered), np.mean(is_difficulty_covered)


def add_outlier_learners(dataset, behavior):
    """Replace the answers of the first tenth of the learners. `behavior` is one of `OUTLIER_BEHAVIORS`."""
    reviews = dataset.reviews
    if behavior == "at random":
        rating = np.random.default_rng(0).integers(1, 5, len(reviews))
        seconds = reviews.seconds
    else:
        rating = Rating.EASY
        seconds = 0.3
    is_outlier_row = _select_outlier_rows(dataset)
    reviews = replace(
        reviews,
        rating=np.where(is_outlier_row, rating, reviews.rating),
        seconds=np.where(is_outlier_row, seconds, reviews.seconds),
    )
    return replace(dataset, reviews=reviews)


def compute_inlier_log_loss(dataset, prior):
    """Fit the first half of the answers, and score the second half of those of the non-outlier learners."""
    reviews = dataset.reviews
    is_inlier_row = reviews.is_scored & ~_select_outlier_rows(dataset)
    median_day = int(np.median(reviews.day[is_inlier_row]))
    is_test_row = is_inlier_row & (reviews.day >= median_day)
    recall = backtest_dataset(dataset, [fit_snapshot_before_day(median_day, dataset, prior)])[is_test_row]
    return -np.log(np.where(reviews.is_passed[is_test_row], recall, 1 - recall)).mean()


def compare_posteriors(approximate, exact):
    """Return a `PosteriorComparison` of two fits under each of the keys "decay" and "difficulty"."""
    return {
        "decay": _compare_moments(*approximate.log_decay_rate, *exact.log_decay_rate),
        "difficulty": _compare_moments(
            approximate.item_difficulty,
            approximate.item_difficulty_sd,
            exact.item_difficulty,
            exact.item_difficulty_sd,
        ),
    }


def _compare_moments(mean, sd, exact_mean, exact_sd):
    return PosteriorComparison(
        np.sqrt(np.mean(((mean - exact_mean) / exact_sd) ** 2)), np.mean(sd / exact_sd)
    )


def _select_outlier_rows(dataset):
    return dataset.learner_index[dataset.reviews.card] < dataset.learner_count // 10
