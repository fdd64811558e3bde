"""The prior and the posterior of a fit, as plain data. Importing this module does not import PyMC."""

import json
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flashmt import shipped
from flashmt.errors import FlashmtError
from flashmt.memory.arrays import BoolArray, FloatArray
from flashmt.memory.model import MEMORY_MODEL_VERSION
from flashmt.memory.parameters import PARAMETER_SPECS, PopulationDistribution
from flashmt.memory.replay import estimate_log_decay_rate

BUNDLED_PRIOR_PATH = shipped.MODELS / "population.json"
PER_LEARNER_PARAMETER_MASK = np.array([spec.is_per_learner for spec in PARAMETER_SPECS.values()])

_DEFAULT_LOG_SCALE_SD = 0.4

# The stored keys of a scale's median and of the standard deviation of its log.
_SCALE_KEY = "spread"
_LOG_SCALE_SD_KEY = "doubt"

FitDiagnostics = dict[str, str | float]


class NotConvergedError(FlashmtError):
    """A fit ran, but failed its convergence checks."""


@dataclass(frozen=True)
class PopulationPrior:
    """A distribution over the population-level parameters. A fit returns one, which can be the next prior.

    A scale is a standard deviation between learners or items. Each scale is log-normal, and is described by
    its median and the standard deviation of its log. Vectors are in the order of `PARAMETER_SPECS`.
    """

    mean: FloatArray
    """The mean of the Gaussian over the population's mean parameters."""
    covariance: FloatArray
    """The covariance of that Gaussian."""
    learner_scale: FloatArray
    """The median scale of each parameter between learners. It is ignored for shared parameters."""
    learner_log_scale_sd: FloatArray
    item_scale: float
    """The median scale of difficulty between the items of one deck."""
    item_log_scale_sd: float

    @classmethod
    def build_weakly_informative(cls) -> PopulationPrior:
        """Build the prior that `PARAMETER_SPECS` gives before any data."""
        population = PopulationDistribution.build_default()
        prior_sds = np.array([spec.prior_sd for spec in PARAMETER_SPECS.values()])
        return cls(
            mean=population.mean,
            covariance=np.diag(prior_sds**2),
            learner_scale=prior_sds,
            learner_log_scale_sd=np.full(len(PARAMETER_SPECS), _DEFAULT_LOG_SCALE_SD),
            item_scale=population.difficulty_scale,
            item_log_scale_sd=_DEFAULT_LOG_SCALE_SD,
        )

    def compute_cohort_covariance(self, learner_count: int) -> FloatArray:
        """Compute the prior covariance of the mean parameters of a cohort of `learner_count` learners.

        A class studies the same material in the same way, so its mean may differ from the population's as
        much as one learner does. For a single learner the extra variance is zero, so that all of their
        deviation is attributed to the learner.
        """
        return self.covariance + np.diag(((1 - 1 / learner_count) * self.learner_scale) ** 2)

    @property
    def population(self) -> PopulationDistribution:
        """The predictive distribution of a new learner's parameters."""
        is_per_learner = np.outer(PER_LEARNER_PARAMETER_MASK, PER_LEARNER_PARAMETER_MASK)
        covariance = (self.covariance + np.diag(self.learner_scale**2)) * is_per_learner
        return PopulationDistribution(self.mean, covariance, self.item_scale)

    def to_dict(self) -> dict[str, Any]:
        """Serialise to the JSON structure of `population.json` and of stored fits."""
        rows = zip(PARAMETER_SPECS, self.mean, self.learner_scale, self.learner_log_scale_sd, strict=True)
        return {
            "version": MEMORY_MODEL_VERSION,
            "terms": {
                name: {"mean": float(mean), _SCALE_KEY: float(scale), _LOG_SCALE_SD_KEY: float(log_scale_sd)}
                for name, mean, scale, log_scale_sd in rows
            },
            "items": {_SCALE_KEY: self.item_scale, _LOG_SCALE_SD_KEY: self.item_log_scale_sd},
            "covariance": self.covariance.tolist(),
        }

    @classmethod
    def from_dict(cls, data: Any) -> PopulationPrior:
        """Deserialise and validate the result of `to_dict`.

        Raises:
            ValueError: `data` is corrupt, or was written for another model version.
        """
        parameter_count = len(PARAMETER_SPECS)
        try:
            if data["version"] != MEMORY_MODEL_VERSION:
                raise ValueError(f"the model version is {data['version']!r}, expected {MEMORY_MODEL_VERSION}")
            if list(data["terms"]) != list(PARAMETER_SPECS):
                raise ValueError(f"'terms' does not list the model's {parameter_count} parameters in order")
            mean, learner_scale, learner_log_scale_sd = (
                np.array([entry[key] for entry in data["terms"].values()], dtype=float)
                for key in ("mean", _SCALE_KEY, _LOG_SCALE_SD_KEY)
            )
            item_scale = float(data["items"][_SCALE_KEY])
            item_log_scale_sd = float(data["items"][_LOG_SCALE_SD_KEY])
            covariance = np.array(data["covariance"], dtype=float).reshape(parameter_count, parameter_count)
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"a field is missing or has the wrong type: {error}") from error
        scales = np.array([*learner_scale, *learner_log_scale_sd, item_scale, item_log_scale_sd])
        if not np.isfinite([*mean, *scales, *covariance.flat]).all():
            raise ValueError("a value is NaN or infinite")
        if scales.min() <= 0:
            raise ValueError(
                f"{_SCALE_KEY!r} and {_LOG_SCALE_SD_KEY!r} must be positive, got {scales.min():g}"
            )
        if np.linalg.eigvalsh(covariance)[0] <= 0:
            raise ValueError("'covariance' is not positive definite")
        return cls(mean, covariance, learner_scale, learner_log_scale_sd, item_scale, item_log_scale_sd)


def load_bundled_prior(path: Path = BUNDLED_PRIOR_PATH) -> PopulationPrior:
    """Load the population posterior that is distributed with flashmt.

    Raises:
        FlashmtError: The file at `path` is missing or invalid.
    """
    try:
        return PopulationPrior.from_dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise FlashmtError(
            f"The model file {path} cannot be used ({error}). Install flashmt again."
        ) from error


class LevelMoments(NamedTuple):
    """The posterior moments of one level: the population and its learners, or the decks and their items."""

    group_mean: FloatArray
    """Shape (groups, dimensions)."""
    group_covariance: FloatArray
    """Shape (groups, dimensions, dimensions)."""
    member_mean: FloatArray
    """Shape (members, dimensions)."""
    member_covariance: FloatArray
    """Shape (members, dimensions, dimensions)."""
    scale: FloatArray
    """The median of the members' standard deviation around their group, with shape (dimensions,)."""
    log_scale_sd: FloatArray


@dataclass(frozen=True)
class FitPosterior:
    """The result of a fit. Indices are those of the fitted `ReviewDataset`."""

    prior: PopulationPrior
    """The population-level posterior, in the form of a prior for a later fit."""
    parameter_mean: FloatArray
    """Shape (learners, parameters). `decay` includes the effect of the mean novelty of a learner's cards."""
    parameter_covariance: FloatArray
    """Shape (learners, parameters, parameters)."""
    item_difficulty: FloatArray
    """Each item's difficulty given all answers, which applies to a learner who has not answered it."""
    item_difficulty_sd: FloatArray
    deck_difficulty: FloatArray
    """Each deck's mean difficulty."""
    item_prior_difficulty: FloatArray
    """Each item's difficulty given only its deck and its word features."""
    card_difficulty: FloatArray
    """The difficulty to schedule each card with: `item_prior_difficulty` for an item's only scored card."""
    is_outlier: BoolArray
    """The mask of learners excluded as outliers. Their parameters here are those of a new learner."""
    diagnostics: FitDiagnostics

    @property
    def population(self) -> PopulationDistribution:
        """The predictive distribution of a new learner's parameters."""
        return self.prior.population

    @property
    def is_finite(self) -> bool:
        """Whether the estimates for the population, the learners and the items are all finite."""
        estimates = *astuple(self.prior), self.parameter_mean, self.item_difficulty, self.item_difficulty_sd
        return all(np.isfinite(estimate).all() for estimate in estimates)

    @property
    def log_decay_rate(self) -> tuple[FloatArray, FloatArray]:
        """The means and the standard deviations that `estimate_log_decay_rate` gives for the learners."""
        estimates = map(estimate_log_decay_rate, self.parameter_mean, self.parameter_covariance, strict=True)
        means, sds = np.transpose(list(estimates))
        return means, sds
