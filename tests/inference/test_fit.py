from dataclasses import replace

import numpy as np
import pytest

from flashmt.inference.dataset import ReviewDataset
from flashmt.inference.distributions import NotConvergedError, PopulationPrior
from flashmt.inference.fit import fit_model
from flashmt.memory.review_log import ReviewLog
from tests.support.synthetic_dataset import MILLISECONDS_PER_DAY, measure_interval_coverage, simulate_dataset

SPARSE_ITEM_COUNT = 20


@pytest.fixture(scope="module")
def truth(prior):
    return simulate_dataset(prior, learner_count=20, item_count=60, reviews_per_card=8, seed=2, deck_count=2)


@pytest.fixture(scope="module")
def posterior(truth, prior):
    """A fit in which item 0 has no rows, and the other sparse items have two rows of two learners."""
    dataset = truth.dataset
    reviews = dataset.reviews
    row_item = dataset.item_index[reviews.card]
    row_learner = dataset.learner_index[reviews.card]
    is_dropped = (row_item < SPARSE_ITEM_COUNT) & ((row_learner > 1) | (reviews.review_index > 1))
    return fit_model(replace(dataset, reviews=reviews[~is_dropped & (row_item > 0)]), prior)


def compute_correlation(estimates, expected):
    return np.corrcoef(estimates, expected)[0, 1]


@pytest.mark.slow
def test_fit_recovers_decay_rates(truth, posterior):
    means, _ = posterior.log_decay_rate
    assert compute_correlation(means, truth.log_decay_rate) > 0.6


@pytest.mark.slow
def test_fit_recovers_difficulties(truth, posterior):
    estimates = posterior.item_difficulty[SPARSE_ITEM_COUNT:]
    assert compute_correlation(estimates, truth.difficulty[SPARSE_ITEM_COUNT:]) > 0.7


def test_fit_shrinks_difficulty_to_deck_mean_for_sparse_items(truth, posterior):
    deviations = posterior.item_difficulty - posterior.deck_difficulty[truth.dataset.deck_index]
    assert deviations[0] == 0
    assert deviations[1:SPARSE_ITEM_COUNT].std() < deviations[SPARSE_ITEM_COUNT:].std() / 2


def test_difficulty_sd_is_larger_for_sparse_items(posterior):
    sds = posterior.item_difficulty_sd
    assert sds[:SPARSE_ITEM_COUNT].min() > sds[SPARSE_ITEM_COUNT:].mean()


@pytest.mark.slow
def test_subsampled_fit_matches_full_fit(prior, monkeypatch):
    dataset = simulate_dataset(prior, learner_count=1, item_count=600, reviews_per_card=5, seed=1).dataset
    full_posterior = fit_model(dataset, prior)
    monkeypatch.setattr("flashmt.inference.dataset._MAX_UNSHARED_ROWS_PER_LEARNER", 1000)
    assert len(dataset.subsample_cards().reviews) == pytest.approx(1000, abs=199)

    posterior = fit_model(dataset, prior)

    assert compute_correlation(posterior.item_difficulty, full_posterior.item_difficulty) > 0.95
    mean, sd = posterior.log_decay_rate
    full_mean, _ = full_posterior.log_decay_rate
    assert abs(mean - full_mean) < 2 * sd


@pytest.mark.slow
def test_90_percent_intervals_have_nominal_coverage(prior):
    decay_coverage, difficulty_coverage = measure_interval_coverage(
        prior, range(10), learner_count=10, item_count=30, reviews_per_card=5
    )
    assert 0.82 <= decay_coverage <= 0.97
    assert 0.84 <= difficulty_coverage <= 0.96


@pytest.mark.slow
@pytest.mark.parametrize(
    ("days", "ratings"),
    [
        pytest.param([0, 1], [3, 3], id="one answer"),
        pytest.param([0, 3650, 7300, 7301], [4, 4, 1, 3], id="ten-year intervals"),
        pytest.param(list(range(1000)), [1] * 1000, id="1000 lapses"),
        pytest.param([5, 5, 9, 2, 2, 8], [0, 1, 3, 2, 4, 1], id="non-monotonic clock"),
    ],
)
def test_posterior_is_finite_and_serializable_for_extreme_histories(prior, days, ratings):
    reviews = ReviewLog.from_columns(0, np.multiply(days, MILLISECONDS_PER_DAY), days, ratings, seconds=5400)
    dataset = ReviewDataset.from_learners([(reviews, np.array([0]))] * 2, deck_index=np.array([0]))
    posterior = fit_model(dataset, prior)
    assert np.isfinite(posterior.parameter_mean).all()
    assert np.isfinite(posterior.item_difficulty).all()
    assert np.isfinite(posterior.item_difficulty_sd).all()
    assert PopulationPrior.from_dict(posterior.prior.to_dict()).mean == pytest.approx(posterior.prior.mean)


def test_fit_raises_on_overflow(small_dataset, prior):
    with pytest.raises(NotConvergedError, match="overflowed"):
        fit_model(small_dataset, replace(prior, mean=np.full_like(prior.mean, 1000)))
