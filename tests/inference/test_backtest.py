from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from flashmt.inference.backtest import fit_snapshot_before_day, is_refit_due, iter_fit_snapshots
from tests.support.synthetic_dataset import simulate_dataset


@pytest.mark.slow
def test_fit_snapshot_is_independent_of_later_rows(prior):
    dataset = simulate_dataset(prior, learner_count=4, item_count=40, reviews_per_card=3, seed=2).dataset
    initial_snapshot, snapshot = islice(iter_fit_snapshots(dataset, prior), 2)
    assert not initial_snapshot.card_difficulty.any()
    assert snapshot.card_difficulty.std() > 0

    truncated_dataset = replace(dataset, reviews=dataset.reviews[dataset.reviews.day < snapshot.start_day])
    expected = fit_snapshot_before_day(snapshot.start_day, truncated_dataset, prior)

    np.testing.assert_array_equal(snapshot.card_difficulty, expected.card_difficulty)
    np.testing.assert_array_equal(snapshot.population.mean, expected.population.mean)


@pytest.mark.parametrize(("fitted_count", "required_growth"), [(0, 100), (1000, 200), (1_000_000, 5000)])
def test_refit_is_due_at_required_growth(fitted_count, required_growth):
    assert is_refit_due(fitted_count, fitted_count + required_growth)
    assert not is_refit_due(fitted_count, fitted_count + required_growth - 1)
