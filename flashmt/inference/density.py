"""The objective of the variational fit: the PyMC model's log density, averaged over perturbations."""

from collections.abc import Sequence
from itertools import chain
from typing import Protocol

import numpy as np

from flashmt.inference.backend import build_graph_function, disable_compilation, find_op, pm, pt, pytensor
from flashmt.inference.dataset import ReviewDataset
from flashmt.inference.distributions import PopulationPrior
from flashmt.inference.likelihood import LikelihoodStatistics, LogOddsInputs, LogOddsOp
from flashmt.inference.model import (
    HierarchyLevel,
    LatentValues,
    build_hierarchy_levels,
    build_model,
    split_latent_values,
)
from flashmt.memory.arrays import Array, FloatArray, IntArray

_FINITE_DIFFERENCE_STEP = 0.1
"""The step of the central difference of the log odds, as a fraction of the perturbation."""


class HierarchicalDensity(Protocol):
    """The unnormalised log posterior density of a PyMC model with a learner level and an item level.

    Every `point` argument holds one `LatentValues` for each element of `levels`.
    """

    model: pm.Model
    levels: tuple[HierarchyLevel, HierarchyLevel]
    learner_index: IntArray
    """The learner of each card in the likelihood."""
    item_index: IntArray

    def compute_log_density(
        self, point: Sequence[LatentValues], perturbations: FloatArray
    ) -> tuple[float, list[LatentValues]]:
        """Compute the log density at `point`, averaged over `±perturbations`, and its gradient."""

    def compute_likelihood_statistics(self, point: Sequence[LatentValues]) -> LikelihoodStatistics:
        """Compute the Fisher information, the score and the log likelihood at `point`."""


class PosteriorDensity:
    """The `HierarchicalDensity` of `model.build_model`.

    Attributes:
        evaluator: The `LogOddsEvaluator` of the model's likelihood.
    """

    def __init__(self, dataset: ReviewDataset, prior: PopulationPrior) -> None:
        self.model = model = build_model(dataset, prior)
        self.levels = build_hierarchy_levels(dataset, prior)
        log_odds_op = find_op(model.observed_RVs, LogOddsOp)
        self.evaluator = log_odds_op.evaluator
        self.learner_index = self.evaluator.learner_index
        self.item_index = self.evaluator.item_index
        with disable_compilation():
            perturbations = pt.dmatrix()
            log_likelihood = _build_perturbed_log_likelihood(model, log_odds_op, perturbations)
            log_density = model.logp(model.free_RVs) + model.replace_rvs_by_values([log_likelihood])[0]
            gradient = pytensor.grad(log_density, model.value_vars)
            self._log_density_function = build_graph_function(
                [*model.value_vars, perturbations], [log_density, *gradient]
            )

    def compute_log_density(
        self, point: Sequence[LatentValues], perturbations: FloatArray
    ) -> tuple[float, list[LatentValues]]:
        """Compute the log density at `point`, averaged over `±perturbations`, and its gradient.

        `perturbations` has shape (parameters + 1, cards of `evaluator`). If it is zero, the result is the
        PyMC model's own log density. Overflow gives a non-finite result, and raises no error.
        """
        with np.errstate(all="ignore"):
            log_density, *gradient = self._log_density_function(*chain(*point), perturbations)
        return float(log_density), split_latent_values(gradient)

    def compute_log_odds_inputs(self, point: Sequence[LatentValues]) -> LogOddsInputs:
        """Compute the learners' parameters and the items' difficulties at `point`."""
        learner_values, item_values = (
            level.transform_latent_values(latent) for level, latent in zip(self.levels, point, strict=True)
        )
        return LogOddsInputs(learner_values.members, item_values.members[:, 0])

    def compute_likelihood_statistics(self, point: Sequence[LatentValues]) -> LikelihoodStatistics:
        """Compute the Fisher information, the score and the log likelihood at `point`."""
        return self.evaluator.compute_likelihood_statistics(self.compute_log_odds_inputs(point))


def _build_perturbed_log_likelihood(model: pm.Model, log_odds_op: LogOddsOp, perturbations: Array) -> Array:
    """Build the mean log likelihood over `±perturbations`, with the log odds linearised in them.

    The posterior has curved ridges, which a Gaussian cannot follow. Without the linearisation, the fit would
    be biased towards regions where the memory model is most linear, such as a flat forgetting curve.
    """
    step = _FINITE_DIFFERENCE_STEP
    forward, _ = log_odds_op(model["parameters"], model["difficulty"], step * perturbations)
    backward, _ = log_odds_op(model["parameters"], model["difficulty"], -step * perturbations)
    log_odds = (forward + backward) / 2
    directional_derivative = (forward - backward) / (2 * step)
    positive_logp, negative_logp = (
        pm.logp(
            pm.Bernoulli.dist(logit_p=log_odds + sign * directional_derivative),
            log_odds_op.evaluator.is_passed,
        )
        for sign in (1, -1)
    )
    return (positive_logp + negative_logp).sum() / 2
