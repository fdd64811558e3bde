import numpy as np
import pytest

from flashmt.inference import nuts
from flashmt.inference.distributions import NotConvergedError
from flashmt.inference.fit import fit_model
from tests.support.synthetic_dataset import compare_posteriors


@pytest.mark.slow
def test_variational_fit_matches_nuts(small_dataset, prior, monkeypatch):
    # Chains this short have a larger R-hat, and a Monte Carlo error of about 0.1 sd in the means.
    monkeypatch.setattr(nuts, "NUTS_TUNING_STEP_COUNT", 25)
    monkeypatch.setattr(nuts, "NUTS_DRAW_COUNT", 70)
    monkeypatch.setattr(nuts, "_MAX_RHAT", 1.25)
    monkeypatch.setattr(nuts, "_MAX_DIVERGENCE_FRACTION", 0.03)
    approximate = fit_model(small_dataset, prior)
    exact = fit_model(small_dataset, prior, nuts_seed=1)
    for comparison in compare_posteriors(approximate, exact).values():
        assert comparison.mean_distance < 0.3
        assert comparison.sd_ratio == pytest.approx(1, abs=0.15)


@pytest.mark.slow
def test_nuts_raises_when_chains_have_not_mixed(small_dataset, prior, monkeypatch):
    monkeypatch.setattr(nuts, "NUTS_TUNING_STEP_COUNT", 0)
    monkeypatch.setattr(nuts, "NUTS_DRAW_COUNT", 4)
    with pytest.raises(NotConvergedError, match="R-hat"):
        fit_model(small_dataset, prior, nuts_seed=1)


@pytest.mark.slow
def test_nuts_is_deterministic_for_one_seed(small_dataset, prior, monkeypatch):
    monkeypatch.setattr(nuts, "NUTS_CHAIN_COUNT", 1)
    monkeypatch.setattr(nuts, "NUTS_TUNING_STEP_COUNT", 0)
    monkeypatch.setattr(nuts, "NUTS_DRAW_COUNT", 2)
    monkeypatch.setattr(nuts, "_MAX_DIVERGENCE_FRACTION", 1)
    monkeypatch.setattr(nuts, "compute_rhat", lambda draws: np.ones(1))
    expected = fit_model(small_dataset, prior, nuts_seed=1)
    posterior = fit_model(small_dataset, prior, nuts_seed=1)
    np.testing.assert_array_equal(posterior.parameter_mean, expected.parameter_mean)
