"""Structured Gaussian variational inference: the optimiser of the default fit.

Each round computes the Fisher information, which gives the covariance, takes a Fisher scoring step for the
scales, and moves the mean by L-BFGS to increase the expected log density under the Gaussian.

A MAP estimate is not sufficient. It favours parameters that amplify the differences between learners, and
that bias persists as the number of learners grows, while the credible intervals shrink.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from flashmt.inference.approximation import (
    GaussianApproximation,
    LevelApproximation,
    build_level_approximations,
)
from flashmt.inference.density import HierarchicalDensity
from flashmt.inference.distributions import FitDiagnostics, NotConvergedError
from flashmt.inference.model import LatentValues
from flashmt.memory.arrays import FloatArray
from flashmt.progress import ProgressCallback

type IterationCallback = Callable[[], None]
"""Called before each gradient evaluation."""

_MAX_ROUNDS = 40
_MAX_LBFGS_ITERATIONS = 6
_GRADIENT_TOLERANCE = 0.1  # L-BFGS stops early when no whitened gradient component exceeds this
_MAX_LOG_SCALE_STEP = 0.5
_UNDAMPED_STEP_COUNT = 10
# A fit has converged when all three diagnostics are below these limits, in posterior standard deviations.
# The keys are stored with a fit and appear in JSON output.
_CONVERGENCE_TOLERANCES = frozendict(offset_move=0.1, spread_move=0.25, slope=0.5)


def fit_variational_approximation(
    density: HierarchicalDensity, point: Sequence[LatentValues], on_iteration: IterationCallback
) -> tuple[GaussianApproximation, FitDiagnostics]:
    """Fit the Gaussian, starting at `point`. Return it with the diagnostics of the last round.

    Raises:
        NotConvergedError: The density overflowed, or the tolerances were not met in `_MAX_ROUNDS` rounds.
    """
    controllers = [_StepSizeController() for _ in density.levels]
    for round_number in range(1, _MAX_ROUNDS + 1):
        statistics = density.compute_likelihood_statistics(point)
        if round_number > 1:
            levels = build_level_approximations(density.levels, point, statistics)
            point = [
                controller.apply_step(level) for controller, level in zip(controllers, levels, strict=True)
            ]
        result = optimize_mean(density, GaussianApproximation(density, point, statistics), on_iteration)
        point = result.latent_values
        residuals = {
            "offset_move": result.step_rms,
            "spread_move": max(controller.max_standardized_step for controller in controllers),
            "slope": result.gradient_rms,
        }
        if all(residuals[name] < tolerance for name, tolerance in _CONVERGENCE_TOLERANCES.items()):
            diagnostics: FitDiagnostics = {"method": "variational", "rounds": round_number, **residuals}
            return GaussianApproximation(density, point, statistics), diagnostics
    raise NotConvergedError(f"The fit did not converge in {_MAX_ROUNDS} rounds.")


def create_iteration_callback(report: ProgressCallback) -> IterationCallback:
    """Create a callback that reports progress asymptotically, since the number of gradients is not known.

    Most fits evaluate about 60 gradients.
    """
    gradient_counter = count()
    return lambda: report("Fitting", 1 - 0.97 ** next(gradient_counter))


class MeanOptimizationResult(NamedTuple):
    """The result of `optimize_mean`. Root mean squares are whitened, and taken per effective parameter."""

    latent_values: list[LatentValues]
    step_rms: float
    gradient_rms: float


def optimize_mean(
    density: HierarchicalDensity, approximation: GaussianApproximation, on_iteration: IterationCallback
) -> MeanOptimizationResult:
    """Increase the expected log density by a few L-BFGS iterations in whitened coordinates.

    Raises:
        NotConvergedError: The density or its gradient is not finite at the mean of `approximation`.
    """
    perturbations = approximation.draw_perturbations()
    initial_loss: float | None = None

    def compute_loss_and_gradient(whitened: FloatArray) -> tuple[float, FloatArray]:
        nonlocal initial_loss
        on_iteration()
        point = approximation.compute_latent_values(whitened)
        log_density, gradient = density.compute_log_density(point, perturbations)
        whitened_gradient = approximation.whiten_gradient(gradient)
        if np.isfinite(log_density) and np.isfinite(whitened_gradient).all():
            if initial_loss is None:
                initial_loss = -log_density
            return -log_density, -whitened_gradient
        if initial_loss is None:
            raise NotConvergedError("The fit did not converge: the model's log density overflowed.")
        # L-BFGS-B cannot backtrack from a non-finite loss. Return the quadratic penalty
        # `initial_loss + |whitened|^2`, so that the line search reduces its step.
        return initial_loss + float(whitened @ whitened), 2 * whitened

    result = minimize(
        compute_loss_and_gradient,
        np.zeros(approximation.size),
        jac=True,
        method="L-BFGS-B",
        options={
            "maxiter": _MAX_LBFGS_ITERATIONS,
            "maxfun": 2 * _MAX_LBFGS_ITERATIONS,
            "gtol": _GRADIENT_TOLERANCE,
            "ftol": 0,
        },
    )
    effective_count = 1 + sum(level.effective_parameter_count for level in approximation.levels)
    return MeanOptimizationResult(
        latent_values=approximation.compute_latent_values(result.x),
        step_rms=float(np.sqrt(result.x @ result.x / effective_count)),
        gradient_rms=float(np.sqrt(result.jac @ result.jac / effective_count)),
    )


class _StepSizeController:
    """Damps the Fisher scoring steps of one level's log scales.

    The information depends on the scales, so a step size is halved whenever its step changes sign.

    With a thousand learners, a scale's posterior is so narrow that it can drift for dozens of rounds without
    meeting the tolerance. After `_UNDAMPED_STEP_COUNT` steps, the step limit is therefore divided by 4 in
    each round. Such a scale meets the tolerance only because its step is forced towards zero.

    Attributes:
        max_standardized_step: The largest component of the last step, in posterior standard deviations.
    """

    def __init__(self) -> None:
        self._step_size: FloatArray = np.ones(1)
        self._previous_step: FloatArray = np.zeros(1)
        self._step_count = 0
        self.max_standardized_step = np.inf

    def apply_step(self, level: LevelApproximation) -> LatentValues:
        """Return the mean of `level` with new scales, and offsets rescaled to leave the values unchanged."""
        full_step, log_scale_sd = level.compute_log_scale_step()
        is_reversed = full_step * self._previous_step < 0
        self._step_size = np.where(is_reversed, self._step_size / 2, np.minimum(self._step_size * 1.2, 1))
        self._step_count += 1
        max_step = _MAX_LOG_SCALE_STEP / 4 ** max(self._step_count - _UNDAMPED_STEP_COUNT, 0)
        step = self._step_size * np.clip(full_step, -max_step, max_step)
        self._previous_step = step
        self.max_standardized_step = float(np.abs(step / log_scale_sd).max())
        mean = level.mean
        return LatentValues(mean.group_offsets, mean.member_offsets * np.exp(-step), mean.log_scale + step)
