"""Posterior sampling with PyMC's NUTS: the slow, asymptotically exact reference for the variational fit."""

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from flashmt.inference.approximation import GaussianApproximation
from flashmt.inference.backend import compute_rhat, iter_nuts_draws
from flashmt.inference.density import HierarchicalDensity
from flashmt.inference.distributions import FitDiagnostics, LevelMoments, NotConvergedError
from flashmt.inference.model import HierarchyLevel, LatentValues, split_latent_values
from flashmt.memory.arrays import FloatArray
from flashmt.progress import ProgressCallback

NUTS_CHAIN_COUNT = 2
NUTS_TUNING_STEP_COUNT = 100
NUTS_DRAW_COUNT = 600  # per chain, after tuning
_MAX_RHAT = 1.05
_MAX_DIVERGENCE_FRACTION = 0.01


def sample_with_nuts(
    density: HierarchicalDensity, approximation: GaussianApproximation, seed: int, report: ProgressCallback
) -> tuple[list[LevelMoments], FitDiagnostics]:
    """Sample the posterior, and return the moments of each level and the sampler's diagnostics.

    `approximation` provides the mass matrix, and the initial point of each chain is drawn from it.

    Raises:
        NotConvergedError: An R-hat or the fraction of divergent draws exceeds its limit.
    """
    mass_matrix = _ApproximationMassMatrix(approximation)
    points: list[list[LatentValues]] = []
    divergence_count = 0
    for rng in np.random.default_rng(seed).spawn(NUTS_CHAIN_COUNT):
        initial_point = approximation.compute_latent_values(rng.standard_normal(approximation.size))
        draws = iter_nuts_draws(
            density.model, list(chain(*initial_point)), mass_matrix, NUTS_TUNING_STEP_COUNT, rng
        )
        for draw_index, draw in enumerate(islice(draws, NUTS_TUNING_STEP_COUNT + NUTS_DRAW_COUNT)):
            report("Sampling", len(points) / (NUTS_CHAIN_COUNT * NUTS_DRAW_COUNT))
            if draw_index >= NUTS_TUNING_STEP_COUNT:
                points.append(split_latent_values(draw.values))
                divergence_count += draw.is_divergent

    vectors = [_flatten_latent_values(point) for point in points]
    max_rhat = float(compute_rhat(np.reshape(vectors, (NUTS_CHAIN_COUNT, NUTS_DRAW_COUNT, -1))).max())
    max_divergence_count = int(_MAX_DIVERGENCE_FRACTION * len(points))
    if not max_rhat <= _MAX_RHAT or divergence_count > max_divergence_count:  # also rejects a NaN R-hat
        raise NotConvergedError(
            f"The fit did not converge: R-hat {max_rhat:.2f} (limit {_MAX_RHAT}), "
            f"{divergence_count} divergences (limit {max_divergence_count})."
        )
    diagnostics: FitDiagnostics = {
        "method": "NUTS",
        "draws": len(points),
        "rhat": max_rhat,
        "divergences": divergence_count,
    }
    draws_by_level = zip(*points, strict=True)
    return list(map(_compute_sample_moments, density.levels, draws_by_level, strict=True)), diagnostics


class _ApproximationMassMatrix:
    """The precision of the variational approximation as a `MassMatrix`. Only the step size needs tuning."""

    def __init__(self, approximation: GaussianApproximation) -> None:
        self._approximation = approximation
        self._log_scale_sds = [level.compute_log_scale_step().sd for level in approximation.levels]
        self._shapes = [array.shape for array in chain(*approximation.mean)]
        self._split_indices = np.cumsum([np.prod(shape) for shape in self._shapes])[:-1]

    def draw_momentum(self, rng: np.random.Generator) -> FloatArray:
        offset_momenta = self._approximation.unwhiten_gradient(rng.standard_normal(self._approximation.size))
        momenta = [
            LatentValues(offsets.groups, offsets.members, rng.standard_normal(len(sd)) / sd)
            for offsets, sd in zip(offset_momenta, self._log_scale_sds, strict=True)
        ]
        return _flatten_latent_values(momenta)

    def compute_velocity(self, momentum: FloatArray) -> FloatArray:
        arrays = map(np.reshape, np.split(momentum, self._split_indices), self._shapes, strict=True)
        momenta = split_latent_values(list(arrays))
        shifts = self._approximation.compute_offset_shift(self._approximation.whiten_gradient(momenta))
        velocities = [
            LatentValues(shift.groups, shift.members, level_momentum.log_scale * sd**2)
            for shift, level_momentum, sd in zip(shifts, momenta, self._log_scale_sds, strict=True)
        ]
        return _flatten_latent_values(velocities)


def _flatten_latent_values(point: Sequence[LatentValues]) -> FloatArray:
    return np.concatenate(list(chain(*point)), axis=None)


def _compute_sample_moments(level: HierarchyLevel, draws: Sequence[LatentValues]) -> LevelMoments:
    values = [level.transform_latent_values(draw) for draw in draws]
    group_values = np.array([value.groups for value in values])
    member_values = np.array([value.members for value in values])
    log_scales = np.array([draw.log_scale for draw in draws])
    return LevelMoments(
        group_mean=group_values.mean(axis=0),
        group_covariance=_compute_sample_covariance(group_values),
        member_mean=member_values.mean(axis=0),
        member_covariance=_compute_sample_covariance(member_values),
        scale=np.exp(log_scales.mean(axis=0)),
        log_scale_sd=log_scales.std(axis=0),
    )


def _compute_sample_covariance(draws: FloatArray) -> FloatArray:
    """Compute one covariance matrix per member from `draws` of shape (draws, members, dimensions)."""
    deviations = draws - draws.mean(axis=0)
    covariance: FloatArray = np.einsum("dmi,dmj->mij", deviations, deviations) / (len(draws) - 1)
    return covariance
