from itertools import chain
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import expit

from flashmt.inference.approximation import GaussianApproximation
from flashmt.inference.backend import build_graph_function, disable_compilation, pytensor
from flashmt.inference.likelihood import LikelihoodStatistics
from flashmt.inference.model import LatentValues, split_latent_values
from tests.support.synthetic_dataset import replay_dataset_log_odds

FINITE_DIFFERENCE_STEP = 1e-6


class DenseReference(NamedTuple):
    """The precision of all latent values, from the PyMC prior and from finite differences of the replay."""

    prior_precision: np.ndarray
    """The negative Hessian of the PyMC model's log prior."""
    information: np.ndarray
    value_jacobians: list[np.ndarray]
    """For each level, the derivatives of its members' values, with shape (latent values, members, dims)."""
    is_offset: np.ndarray


def flatten_point(point):
    return np.concatenate(list(chain(*point)), axis=None)


def compute_jacobian(function, point):
    """Differentiate `function` in each latent value by forward differences, along a new first axis."""
    arrays = list(chain(*point))
    split_indices = np.cumsum([array.size for array in arrays])[:-1]
    base_value = function(point)
    differences = []
    for vector in flatten_point(point) + FINITE_DIFFERENCE_STEP * np.eye(flatten_point(point).size):
        segments = zip(np.split(vector, split_indices), arrays, strict=True)
        shifted_point = split_latent_values([segment.reshape(array.shape) for segment, array in segments])
        differences.append(function(shifted_point) - base_value)
    return np.array(differences) / FINITE_DIFFERENCE_STEP


def compute_offset_covariance(approximation):
    factor = np.array(
        [flatten_point(approximation.compute_offset_shift(row)) for row in np.eye(approximation.size)]
    )
    return factor.T @ factor


@pytest.fixture(scope="module")
def reference(irregular_dataset, density, point):
    model = density.model
    with disable_compilation():
        gradient = pytensor.grad(model.logp(model.free_RVs), model.value_vars)
        gradient_function = build_graph_function(model.value_vars, gradient)

    def compute_prior_gradient(point):
        return np.concatenate(gradient_function(*chain(*point)), axis=None)

    def compute_log_odds(point):
        return replay_dataset_log_odds(irregular_dataset, density.compute_log_odds_inputs(point))

    log_odds = compute_log_odds(point)
    jacobian = compute_jacobian(compute_log_odds, point)
    offset_masks = [
        LatentValues(np.ones_like(group_offsets), np.ones_like(member_offsets), np.zeros_like(log_scale))
        for group_offsets, member_offsets, log_scale in point
    ]
    return DenseReference(
        prior_precision=-compute_jacobian(compute_prior_gradient, point),
        information=jacobian * expit(log_odds) * expit(-log_odds) @ jacobian.T,
        value_jacobians=[
            compute_jacobian(lambda point: density.compute_log_odds_inputs(point).parameters, point),
            compute_jacobian(lambda point: density.compute_log_odds_inputs(point).difficulty[:, None], point),
        ],
        is_offset=flatten_point(offset_masks) > 0,
    )


@pytest.fixture(scope="module")
def expected_offset_covariance(reference):
    precision = reference.prior_precision + reference.information
    return np.linalg.inv(precision[np.ix_(reference.is_offset, reference.is_offset)])


@pytest.fixture(scope="module")
def approximation(density, point):
    return GaussianApproximation(density, point, density.compute_likelihood_statistics(point))


@pytest.mark.slow
def test_precision_equals_negative_model_prior_hessian_without_data(density, point, reference):
    zero_statistics = LikelihoodStatistics._make(
        map(np.zeros_like, density.compute_likelihood_statistics(point))
    )
    approximation = GaussianApproximation(density, point, zero_statistics)
    is_offset = reference.is_offset

    precision = np.zeros_like(reference.prior_precision)
    precision[np.ix_(is_offset, is_offset)] = np.linalg.inv(compute_offset_covariance(approximation))
    log_scale_sds = np.concatenate([level.compute_log_scale_step().sd for level in approximation.levels])
    precision[np.ix_(~is_offset, ~is_offset)] = np.diag(log_scale_sds**-2)

    np.testing.assert_allclose(precision, reference.prior_precision, atol=1e-5)


def test_offset_covariance_matches_dense_inverse(approximation, expected_offset_covariance):
    np.testing.assert_allclose(
        compute_offset_covariance(approximation), expected_offset_covariance, atol=1e-4
    )


@pytest.mark.parametrize("level_index", [0, 1], ids=["learners", "items"])
def test_member_covariance_matches_dense_inverse(
    approximation, reference, expected_offset_covariance, level_index
):
    jacobian = reference.value_jacobians[level_index][reference.is_offset]
    expected = np.einsum("amj,ab,bmk->mjk", jacobian, expected_offset_covariance, jacobian, optimize=True)
    moments = approximation.compute_moments()[level_index]
    np.testing.assert_allclose(moments.member_covariance, expected, atol=1e-4)
