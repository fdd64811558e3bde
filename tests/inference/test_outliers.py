import numpy as np
import pytest

from flashmt.inference.fit import fit_model
from tests.support.synthetic_dataset import (
    OUTLIER_BEHAVIORS,
    add_outlier_learners,
    compute_inlier_log_loss,
    simulate_dataset,
)


@pytest.mark.slow
def test_fit_excludes_learner_with_random_ratings(prior):
    dataset = simulate_dataset(prior, learner_count=10, item_count=100, reviews_per_card=7, seed=2).dataset
    posterior = fit_model(add_outlier_learners(dataset, "at random"), prior)
    assert np.flatnonzero(posterior.is_outlier).tolist() == [0]


@pytest.mark.slow
def test_inlier_log_loss_rises_under_1_percent_with_10_percent_outliers(prior):
    dataset = simulate_dataset(prior, learner_count=20, item_count=50, reviews_per_card=7, seed=1).dataset
    baseline_loss = compute_inlier_log_loss(dataset, prior)
    for behavior in OUTLIER_BEHAVIORS:
        loss = compute_inlier_log_loss(add_outlier_learners(dataset, behavior), prior)
        assert loss < 1.01 * baseline_loss, behavior
