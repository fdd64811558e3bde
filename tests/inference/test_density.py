from itertools import chain

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from flashmt.inference.backend import build_graph_function, disable_compilation
from flashmt.inference.model import split_latent_values
from flashmt.memory.parameters import PARAMETER_SPECS
from tests.support.synthetic_dataset import replay_dataset_log_odds


def draw_perturbations(density, sd):
    return np.random.default_rng(0).normal(
        0, sd, (len(PARAMETER_SPECS) + 1, len(density.evaluator.item_index))
    )


def evaluate_model_logp(model, variables, point):
    """Evaluate PyMC's own log density of `variables` at `point`."""
    with disable_compilation():
        logp_function = build_graph_function(model.value_vars, [model.logp(variables)])
    return logp_function(*chain(*point))[0]


def test_model_prior_logp_matches_scipy(density, point):
    expected = 0
    for level, latent in zip(density.levels, point, strict=True):
        expected += stats.norm.logpdf(latent.group_offsets).sum()
        expected += stats.norm.logpdf(latent.member_offsets).sum()
        expected += stats.norm.logpdf(latent.log_scale, np.log(level.scale), level.log_scale_sd).sum()
    assert evaluate_model_logp(density.model, density.model.free_RVs, point) == pytest.approx(expected)


def test_model_observed_logp_matches_memory_replay(irregular_dataset, density, point):
    reviews = irregular_dataset.reviews
    recall = expit(replay_dataset_log_odds(irregular_dataset, density.compute_log_odds_inputs(point)))
    expected = stats.bernoulli.logpmf(reviews.is_passed[reviews.is_tested], recall).sum()
    assert evaluate_model_logp(density.model, density.model.observed_RVs, point) == pytest.approx(expected)


def test_log_density_matches_model_logp_without_perturbations(density, point):
    log_density, _ = density.compute_log_density(point, draw_perturbations(density, sd=0))
    assert log_density == pytest.approx(evaluate_model_logp(density.model, density.model.basic_RVs, point))


def test_likelihood_statistics_match_model_observed_logp(density, point):
    log_likelihood = density.compute_likelihood_statistics(point).log_likelihood.sum()
    assert log_likelihood == pytest.approx(
        evaluate_model_logp(density.model, density.model.observed_RVs, point)
    )


@pytest.mark.parametrize("seed", range(3))
def test_gradient_matches_finite_differences(density, point, seed):
    rng = np.random.default_rng(seed)
    arrays = list(chain(*point))
    steps = [1e-5 * rng.standard_normal(array.shape) for array in arrays]
    perturbations = draw_perturbations(density, sd=0.1)

    def compute_shifted_log_density(sign):
        shifted_arrays = [array + sign * step for array, step in zip(arrays, steps, strict=True)]
        return density.compute_log_density(split_latent_values(shifted_arrays), perturbations)[0]

    _, gradient = density.compute_log_density(point, perturbations)
    directional_derivative = sum(map(np.vdot, chain(*gradient), steps, strict=True))
    expected = (compute_shifted_log_density(1) - compute_shifted_log_density(-1)) / 2
    assert directional_derivative == pytest.approx(expected, rel=1e-5)


def test_log_density_is_not_finite_on_overflow(density, point):
    learner_latent, item_latent = point
    learner_latent = learner_latent._replace(log_scale=learner_latent.log_scale + 1000)
    log_density, _ = density.compute_log_density(
        [learner_latent, item_latent], draw_perturbations(density, 0)
    )
    assert not np.isfinite(log_density)
