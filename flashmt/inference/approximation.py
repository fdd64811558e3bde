"""A structured Gaussian approximation of the posterior over the offsets.

Its precision is the prior precision plus the Fisher information, held as block-diagonal plus low rank.

`LevelApproximation` conditions on the other level, so it underestimates the variance: learners and items are
correlated, because fast forgetting resembles a difficult deck. `GaussianApproximation` adds that coupling.
In the levels' whitened coordinates, the joint precision is [[I, C], [C', I]]. A singular value s of C gives
the eigenvalues 1 + s and 1 - s, and only a few singular values are large.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard
from scipy.sparse import csr_array

from flashmt.inference.dataset import group_indices
from flashmt.inference.density import HierarchicalDensity
from flashmt.inference.distributions import LevelMoments
from flashmt.inference.likelihood import LikelihoodStatistics
from flashmt.inference.model import HierarchyLevel, LatentValues, LevelArrays
from flashmt.memory.arrays import Array, FloatArray

_COUPLING_RANK = 24
_SUBSPACE_ITERATION_COUNT = 3


class LogScaleStep(NamedTuple):
    """A Fisher scoring step for one level's log scales."""

    step: FloatArray
    sd: FloatArray
    """The posterior standard deviation of each log scale."""


class LevelApproximation:
    """The Gaussian over one level's offsets, conditional on the other level and on the scales.

    Members are independent given their group, so the cost is linear in their number. With the whitened
    coordinates g and m, which are standard normal:

        group offset shift  = group_factor @ g
        member offset shift = member_factor @ m + member_regression @ group offset shift

    Every matrix is stacked over the members or the groups. A
    `whitened` vector is g followed by m, flattened.
    """

    def __init__(self, level: HierarchyLevel, mean: LatentValues, information: FloatArray) -> None:
        """Build the Gaussian at `mean` from the Fisher `information` about each member's values."""
        self._level = level
        self.mean = mean
        self._scale = np.exp(mean.log_scale) * level.free_mask
        # The offsets are standard normal under the prior of `build_model`.
        member_identity = np.eye(len(level.scale))
        group_identity = np.eye(len(level.prior_mean))
        self._loadings = loadings = level.loadings
        # Transform the information from values to offsets.
        member_information = self._scale[:, :, None] * information * self._scale[:, None, :]
        group_information = loadings.mT @ information @ loadings
        cross_information = self._scale[:, :, None] * information @ loadings

        self._member_factor = _compute_covariance_factor(member_identity + member_information)
        self._member_regression = -self._member_factor @ self._member_factor.mT @ cross_information
        # The Schur complement: the information about a group after its members' offsets are marginalised.
        marginal_information = group_information + cross_information.mT @ self._member_regression
        self._group_factor = _compute_covariance_factor(
            group_identity + self._sum_by_group(marginal_information)
        )
        # The prior covariance of each member's offsets minus their posterior covariance.
        self._explained_variance = member_identity - self._compute_member_covariance(
            self._member_factor, self._member_regression
        )

    @property
    def size(self) -> int:
        """The number of offsets, which is the length of a whitened vector."""
        return int(self.mean.group_offsets.size + self.mean.member_offsets.size)

    @property
    def effective_parameter_count(self) -> float:
        """The effective number of offsets that the data determine."""
        return float(
            np.einsum("mkk->", self._explained_variance)
            + self.mean.group_offsets.size
            - (self._group_factor**2).sum()
        )

    @property
    def member_complexity_penalties(self) -> FloatArray:
        """For each member, the log likelihood minus the Laplace approximation of its marginal."""
        log_factor_diagonal = np.log(np.diagonal(self._member_factor, axis1=1, axis2=2))
        penalties: FloatArray = (self.mean.member_offsets**2 / 2 - log_factor_diagonal).sum(axis=1)
        return penalties

    @property
    def value_covariance(self) -> FloatArray:
        """The covariance of each member's values, with shape (members, dimensions, dimensions)."""
        scale = self._scale[:, :, None]
        return self._compute_member_covariance(
            scale * self._member_factor, self._loadings + scale * self._member_regression
        )

    def compute_offset_shift(self, whitened: FloatArray) -> LevelArrays:
        """Compute the offsets at the coordinates `whitened`, minus their mean."""
        coordinates = self._split_coordinates(whitened)
        group_shift = _multiply_batched(self._group_factor, coordinates.groups)
        conditional_mean = _multiply_batched(self._member_regression, group_shift[self._level.group_index])
        member_shift = _multiply_batched(self._member_factor, coordinates.members) + conditional_mean
        return LevelArrays(group_shift, member_shift)

    def compute_latent_values(self, whitened: FloatArray) -> LatentValues:
        """Compute the latent values at the coordinates `whitened`."""
        shift = self.compute_offset_shift(whitened)
        return LatentValues(
            self.mean.group_offsets + shift.groups,
            self.mean.member_offsets + shift.members,
            self.mean.log_scale,
        )

    def compute_value_shift(self, whitened: FloatArray) -> LevelArrays:
        """Compute the values at the coordinates `whitened`, minus their mean."""
        offset_shift = self.compute_offset_shift(whitened)
        group_shift = offset_shift.groups @ self._level.prior_cholesky_factor.T
        member_shift = self._level.compute_member_means(group_shift) + self._scale * offset_shift.members
        return LevelArrays(group_shift, member_shift)

    def whiten_value_gradient(self, gradient: FloatArray) -> FloatArray:
        """Transform a gradient with respect to the members' values into whitened coordinates."""
        group_gradient = self._sum_by_group(np.vecmat(gradient, self._loadings))
        return self.whiten_gradient(LatentValues(group_gradient, self._scale * gradient, None))

    def whiten_gradient(self, gradient: LatentValues) -> FloatArray:
        """Transform a gradient with respect to the offsets into whitened coordinates."""
        group_gradient = gradient.group_offsets + self._sum_by_group(
            _multiply_batched(self._member_regression.mT, gradient.member_offsets)
        )
        whitened_groups = _multiply_batched(self._group_factor.mT, group_gradient)
        whitened_members = _multiply_batched(self._member_factor.mT, gradient.member_offsets)
        return np.concatenate([whitened_groups, whitened_members], axis=None)

    def unwhiten_gradient(self, whitened: FloatArray) -> LevelArrays:
        """Invert `whiten_gradient`."""
        coordinates = self._split_coordinates(whitened)
        member_gradient = _multiply_batched(np.linalg.inv(self._member_factor.mT), coordinates.members)
        total_gradient = _multiply_batched(np.linalg.inv(self._group_factor.mT), coordinates.groups)
        indirect_gradient = self._sum_by_group(_multiply_batched(self._member_regression.mT, member_gradient))
        return LevelArrays(total_gradient - indirect_gradient, member_gradient)

    def compute_log_scale_step(self) -> LogScaleStep:
        """Compute a Fisher scoring step towards the mode of the marginal posterior of the log scales.

        The offsets are marginalised. At the joint mode, the scales would collapse to zero or diverge.
        """
        level = self._level
        explained_variance = self._explained_variance
        # At the true scale, the expected square of a member's mean offset equals its explained variance.
        score = (self.mean.member_offsets**2).sum(axis=0) - np.einsum("mkk->k", explained_variance)
        score -= (self.mean.log_scale - np.log(level.scale)) / level.log_scale_sd**2  # the log-normal prior
        prior_precision = np.diag(level.log_scale_sd**-2.0)
        covariance = np.linalg.inv(2 * (explained_variance**2).sum(axis=0) + prior_precision)
        return LogScaleStep(covariance @ score, np.sqrt(np.diag(covariance)))

    def compute_moments(self, low_rank_factor: FloatArray) -> LevelMoments:
        """Compute the moments of the values, adding variance along each whitened row of `low_rank_factor`."""
        values = self._level.transform_latent_values(self.mean)
        shifts = [self.compute_value_shift(row) for row in low_rank_factor]
        group_shifts = np.stack([shift.groups for shift in shifts], axis=-1)
        member_shifts = np.stack([shift.members for shift in shifts], axis=-1)
        group_factor = np.concatenate(
            [self._level.prior_cholesky_factor @ self._group_factor, group_shifts], axis=-1
        )
        return LevelMoments(
            group_mean=values.groups,
            group_covariance=group_factor @ group_factor.mT,
            member_mean=values.members,
            member_covariance=self.value_covariance + member_shifts @ member_shifts.mT,
            scale=np.exp(self.mean.log_scale),
            log_scale_sd=self.compute_log_scale_step().sd,
        )

    def _split_coordinates(self, whitened: FloatArray) -> LevelArrays:
        groups, members, _ = self.mean
        return LevelArrays(
            whitened[: groups.size].reshape(groups.shape), whitened[groups.size :].reshape(members.shape)
        )

    def _compute_member_covariance(self, member_factor: FloatArray, regression: FloatArray) -> FloatArray:
        """Compute each member's covariance of `member_factor @ m + regression @ group offset shift`."""
        group_factor = regression @ self._group_factor[self._level.group_index]
        factor = np.concatenate([member_factor, group_factor], axis=-1)
        return factor @ factor.mT

    def _sum_by_group(self, member_values: FloatArray) -> FloatArray:
        totals = np.zeros((len(self.mean.group_offsets), *member_values.shape[1:]))
        np.add.at(totals, self._level.group_index, member_values)
        return totals


def build_level_approximations(
    levels: Sequence[HierarchyLevel], point: Sequence[LatentValues], statistics: LikelihoodStatistics
) -> list[LevelApproximation]:
    """Build the approximations of the learner level and the item level, centred on `point`."""
    information = statistics.learner_information, statistics.item_information[:, None, None]
    return list(map(LevelApproximation, levels, point, information, strict=True))


class _CouplingSvd(NamedTuple):
    """The truncated singular value decomposition of C. The singular vectors are rows."""

    singular_values: FloatArray
    learner_vectors: FloatArray
    item_vectors: FloatArray


class GaussianApproximation:
    """The joint Gaussian over the offsets of both levels, conditional on the scales.

    It is standard normal in its whitened coordinates. Lists have one element for each level.

    Attributes:
        mean: The latent values at the mean.
        levels: The approximations of the learner level and the item level.
        size: The length of a whitened vector.
    """

    def __init__(
        self, density: HierarchicalDensity, mean: Sequence[LatentValues], statistics: LikelihoodStatistics
    ) -> None:
        self._density = density
        self._cross_information = statistics.cross_information
        self.mean = mean
        self.levels = build_level_approximations(density.levels, mean, statistics)
        self._learner_level, self._item_level = self.levels
        self.size = self._learner_level.size + self._item_level.size

    def compute_latent_values(self, whitened: FloatArray) -> list[LatentValues]:
        """Compute the latent values at the coordinates `whitened`."""
        vectors = self._apply_precision_power(whitened, -0.5)
        return list(map(LevelApproximation.compute_latent_values, self.levels, vectors, strict=True))

    def compute_offset_shift(self, whitened: FloatArray) -> list[LevelArrays]:
        """Compute the offsets at the coordinates `whitened`, minus their mean."""
        vectors = self._apply_precision_power(whitened, -0.5)
        return list(map(LevelApproximation.compute_offset_shift, self.levels, vectors, strict=True))

    def whiten_gradient(self, gradient: Sequence[LatentValues]) -> FloatArray:
        """Transform a gradient with respect to the offsets into whitened coordinates."""
        vectors = list(map(LevelApproximation.whiten_gradient, self.levels, gradient, strict=True))
        return np.concatenate(self._apply_precision_power(np.concatenate(vectors), -0.5))

    def unwhiten_gradient(self, whitened: FloatArray) -> list[LevelArrays]:
        """Invert `whiten_gradient`."""
        vectors = self._apply_precision_power(whitened, 0.5)
        return list(map(LevelApproximation.unwhiten_gradient, self.levels, vectors, strict=True))

    def compute_moments(self) -> list[LevelMoments]:
        """Compute the marginal moments of each level, including the variance due to their coupling."""
        singular_values, learner_vectors, item_vectors = self._coupling_svd
        coupling_sd = (singular_values / np.sqrt(1 - singular_values**2))[:, None]
        return [
            self._learner_level.compute_moments(coupling_sd * learner_vectors),
            self._item_level.compute_moments(coupling_sd * item_vectors),
        ]

    def draw_perturbations(self) -> FloatArray:
        """Draw a zero-mean perturbation of each card's parameters, with shape (parameters + 1, cards).

        The log likelihood is a sum over cards, so a separate draw per card estimates its expectation in one
        pass over the data. The seed is fixed, so that the optimiser can converge. The coupling between the
        levels is omitted, because it cancels in the log odds.
        """
        density = self._density
        cholesky_factors = np.linalg.cholesky(self._learner_level.value_covariance)
        learner_count, parameter_count, _ = cholesky_factors.shape
        rng = np.random.default_rng(0)
        signs = np.array([-1.0, 1.0])
        perturbations: FloatArray = rng.choice(signs, (parameter_count + 1, len(density.item_index)))
        # A learner's cards cycle through the columns of a Hadamard matrix, whose sample covariance is exact.
        orthogonal_signs = hadamard(2 ** (parameter_count - 1).bit_length())[:parameter_count]
        cards_by_learner = group_indices(density.learner_index, learner_count)
        for cholesky_factor, cards in zip(cholesky_factors, cards_by_learner, strict=True):
            draws = cholesky_factor * rng.choice(signs, parameter_count) @ orthogonal_signs
            perturbations[:-1, cards] = draws.take(np.arange(len(cards)), axis=1, mode="wrap")
        perturbations[-1] *= np.sqrt(self._item_level.value_covariance[density.item_index, 0, 0])
        return perturbations

    def _apply_precision_power(self, vector: FloatArray, power: float) -> list[FloatArray]:
        """Multiply `vector` by [[I, C], [C', I]] to the given `power`, and split the result by level."""
        singular_values, learner_vectors, item_vectors = self._coupling_svd
        learner_part, item_part = np.split(vector, [self._learner_level.size])
        learner_projection = learner_vectors @ learner_part
        item_projection = item_vectors @ item_part
        symmetric = ((1 + singular_values) ** power - 1) * (learner_projection + item_projection) / 2
        antisymmetric = ((1 - singular_values) ** power - 1) * (learner_projection - item_projection) / 2
        return [
            learner_part + (symmetric + antisymmetric) @ learner_vectors,
            item_part + (symmetric - antisymmetric) @ item_vectors,
        ]

    @cached_property
    def _coupling_svd(self) -> _CouplingSvd:
        """The largest singular values of C and their vectors, by subspace iteration from a fixed seed."""
        learner_level = self._learner_level
        item_level = self._item_level
        parameter_count = len(self._cross_information)
        rows = self._density.learner_index * parameter_count + np.arange(parameter_count)[:, None]
        columns = np.broadcast_to(self._density.item_index, rows.shape)
        information = csr_array(
            (self._cross_information.ravel(), (rows.ravel(), columns.ravel())),
            (learner_level.mean.member_offsets.size, item_level.mean.member_offsets.size),
        )

        learner_vectors = np.random.default_rng(0).standard_normal((_COUPLING_RANK, learner_level.size))
        for _ in range(_SUBSPACE_ITERATION_COUNT):
            item_products = _apply_coupling(learner_vectors, learner_level, information.T, item_level)
            item_basis = np.linalg.qr(item_products.T).Q.T
            learner_products = _apply_coupling(item_basis, item_level, information, learner_level)
            rotation, singular_values, learner_vectors = np.linalg.svd(learner_products, full_matrices=False)
        return _CouplingSvd(singular_values, learner_vectors, rotation.T @ item_basis)


def _apply_coupling(
    whitened_rows: FloatArray, source: LevelApproximation, information: Array, target: LevelApproximation
) -> Array:
    """Multiply each of `whitened_rows` by C or C', mapping it from the `source` level to the `target` level.

    `information` is the sparse Fisher information between the target's and the source's flattened values.
    """
    value_shifts = np.column_stack([source.compute_value_shift(row).members.ravel() for row in whitened_rows])
    gradients = (information @ value_shifts).T
    target_shape = target.mean.member_offsets.shape
    return np.array([target.whiten_value_gradient(gradient.reshape(target_shape)) for gradient in gradients])


def _compute_covariance_factor(precision: FloatArray) -> FloatArray:
    """Compute the upper triangular R for which `R @ R.T` is the inverse of `precision`."""
    return np.linalg.inv(np.linalg.cholesky(precision)).mT


def _multiply_batched(matrices: Array, vectors: Array) -> Array:
    return np.einsum("mij,mj->mi", matrices, vectors)
