"""The parameters of the memory model, and their distribution across learners."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, get_type_hints

import numpy as np

from flashmt.memory.arrays import Array, FloatArray

Z_SCORE_90 = 1.645
"""The half-width of a 90% normal interval, in standard deviations."""


class ParameterSpec(NamedTuple):
    """The description and the weakly informative prior of one model parameter."""

    description: str
    prior_mean: float
    prior_sd: float
    """The prior standard deviation between learners, and of the population mean around `prior_mean`."""
    is_per_learner: bool = True
    """False if all learners share one value."""


class ModelParameters(NamedTuple):
    """The parameters of the memory model. Field names and their order are stored in fit results.

    Each field is a real number or an array: posterior draws, or one value per learner or card. Quantities
    that must be positive or below 1 are held as a log or logit, so every real vector gives a stable model.
    """

    decay: Annotated[Array, ParameterSpec("log decay rate; higher forgets faster", -1.5, 0.4)]
    shape: Annotated[Array, ParameterSpec("log exponent of time in the early curve", -0.3, 0.2)]
    ease_weight: Annotated[Array, ParameterSpec("log weight of ease in the decay rate", 0.0, 0.2)]
    first: Annotated[Array, ParameterSpec("initial strength after Good", 1.0, 0.6)]
    first_again: Annotated[Array, ParameterSpec("initial strength offset for Again", -2.5, 0.7)]
    first_hard: Annotated[Array, ParameterSpec("initial strength offset for Hard", -1.0, 0.4)]
    first_easy: Annotated[Array, ParameterSpec("initial strength offset for Easy", 1.5, 0.6)]
    first_shown: Annotated[
        Array, ParameterSpec("initial strength if not tested, relative to Again", 0.0, 0.5, False)
    ]
    growth: Annotated[Array, ParameterSpec("log of the days that a pass adds", 1.0, 0.5)]
    growth_strength: Annotated[Array, ParameterSpec("logit weight of strength in growth", 1.5, 0.3)]
    growth_spacing: Annotated[Array, ParameterSpec("logit weight of elapsed time in growth", 0.0, 0.3)]
    growth_ease: Annotated[Array, ParameterSpec("weight of ease in growth", 1.0, 0.3)]
    growth_slow: Annotated[Array, ParameterSpec("weight of log answer time in growth", -0.1, 0.1)]
    growth_hard: Annotated[Array, ParameterSpec("growth offset for Hard", -1.0, 0.6)]
    growth_easy: Annotated[Array, ParameterSpec("growth offset for Easy", 0.5, 0.3)]
    growth_shown: Annotated[Array, ParameterSpec("growth offset if not tested", -1.5, 1.0, False)]
    repeat: Annotated[Array, ParameterSpec("growth for a same-day pass", -0.5, 0.5)]
    lapse: Annotated[Array, ParameterSpec("strength after a lapse", 1.0, 0.5)]
    lapse_strength: Annotated[Array, ParameterSpec("logit fraction of strength kept in a lapse", -0.5, 0.3)]
    lapse_repeat: Annotated[Array, ParameterSpec("log strength lost in a same-day failure", 0.0, 0.2)]
    first_ease: Annotated[Array, ParameterSpec("initial ease after Good", 0.5, 0.2)]
    first_ease_again: Annotated[Array, ParameterSpec("initial ease offset for Again", -0.5, 0.2)]
    ease_hard: Annotated[Array, ParameterSpec("ease change for Hard", -0.3, 0.15)]
    ease_easy: Annotated[Array, ParameterSpec("ease change for Easy", 0.3, 0.15)]
    ease_slow: Annotated[Array, ParameterSpec("weight of log answer time in ease", -0.1, 0.05)]
    ease_surprise: Annotated[Array, ParameterSpec("log weight of the prediction error in ease", -0.5, 0.2)]
    ease_repeat: Annotated[Array, ParameterSpec("ease change for a same-day failure", -0.2, 0.1)]
    ease_repeat_pass: Annotated[Array, ParameterSpec("ease change for a same-day pass", 0.0, 0.1)]
    ease_young: Annotated[Array, ParameterSpec("ease change for a review of a young card", 0.3, 0.1)]
    ease_fading: Annotated[Array, ParameterSpec("logit fraction of ease lost per review", -1.0, 0.2)]
    practice: Annotated[Array, ParameterSpec("same-day failure logit, relative to decay", -0.5, 0.5)]
    practice_ease: Annotated[Array, ParameterSpec("weight of ease in the same-day pass logit", 1.0, 0.4)]
    practice_strength: Annotated[
        Array, ParameterSpec("weight of strength in the same-day pass logit", 0.1, 0.15)
    ]
    novelty: Annotated[Array, ParameterSpec("weight of a deck's novelty in its difficulty", 0.5, 0.5, False)]

    log_hazard_variance: Array = 0.0
    """The posterior variance of a predicted log hazard. It is not fitted and not in `PARAMETER_SPECS`."""

    @classmethod
    def from_vector(cls, vector: Array) -> ModelParameters:
        """Build parameters from an array or tensor whose first axis follows `PARAMETER_SPECS`."""
        return cls(*(vector[index] for index in range(len(PARAMETER_SPECS))))

    def to_vector(self) -> FloatArray:
        """Stack the fitted parameters along a new first axis, in the order of `PARAMETER_SPECS`."""
        return np.array(np.broadcast_arrays(*self[: len(PARAMETER_SPECS)]), dtype=float)


PARAMETER_SPECS: frozendict[str, ParameterSpec] = frozendict(
    (name, spec)
    for name, annotation in get_type_hints(ModelParameters, include_extras=True).items()
    for spec in getattr(annotation, "__metadata__", ())
)
"""The fitted parameters by name, in the order of every parameter vector."""
DECAY_INDEX = list(PARAMETER_SPECS).index("decay")
NOVELTY_INDEX = list(PARAMETER_SPECS).index("novelty")


@dataclass(frozen=True)
class PopulationDistribution:
    """A Gaussian over the parameters of a new learner, in the order of `PARAMETER_SPECS`."""

    mean: FloatArray
    covariance: FloatArray
    """The covariance between learners. Rows and columns of shared parameters are zero."""
    difficulty_scale: float = 0.5
    """The standard deviation of difficulty between the items of a deck."""

    @classmethod
    def build_default(cls) -> PopulationDistribution:
        """Build the distribution that `PARAMETER_SPECS` gives before any fit."""
        specs = PARAMETER_SPECS.values()
        mean = np.array([spec.prior_mean for spec in specs])
        variances = [spec.is_per_learner * spec.prior_sd**2 for spec in specs]
        return cls(mean, np.diag(variances))
