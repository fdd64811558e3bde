"""The prior and the result of a fit of prior knowledge. Importing this module does not import PyMC."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from flashmt import shipped
from flashmt.errors import FlashmtError
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.knowledge import KNOWLEDGE_COEFFICIENT_SPECS, KNOWLEDGE_MODEL_VERSION, KnowledgePopulation

BUNDLED_KNOWLEDGE_PRIOR_PATH = shipped.MODELS / "knowledge.json"

_DEFAULT_ITEM_SCALE = 1.5
_DEFAULT_LOG_SCALE_SD = 0.4


@dataclass(frozen=True)
class KnowledgePrior:
    """A distribution over the population-level parameters, with the fields of `PopulationPrior`.

    Vectors are in the order of `KNOWLEDGE_COEFFICIENT_SPECS`.
    """

    mean: FloatArray
    covariance: FloatArray
    learner_scale: FloatArray
    learner_log_scale_sd: FloatArray
    item_scale: float
    item_log_scale_sd: float

    @classmethod
    def build_weakly_informative(cls) -> KnowledgePrior:
        """Build the prior that `KNOWLEDGE_COEFFICIENT_SPECS` gives before any data."""
        specs = KNOWLEDGE_COEFFICIENT_SPECS.values()
        means, sds = np.array([(spec.prior_mean, spec.prior_sd) for spec in specs]).T
        log_scale_sds = np.full(len(sds), _DEFAULT_LOG_SCALE_SD)
        return cls(means, np.diag(sds**2), sds, log_scale_sds, _DEFAULT_ITEM_SCALE, _DEFAULT_LOG_SCALE_SD)

    @property
    def population(self) -> KnowledgePopulation:
        """The predictive distribution of a new learner's coefficients."""
        covariance = self.covariance + np.diag(self.learner_scale**2)
        return KnowledgePopulation(self.mean, covariance, self.item_scale)

    def to_dict(self) -> dict[str, Any]:
        """Serialise to the JSON structure of `knowledge.json`."""
        values = {name: np.asarray(value).tolist() for name, value in vars(self).items()}
        return {"version": KNOWLEDGE_MODEL_VERSION, "terms": list(KNOWLEDGE_COEFFICIENT_SPECS), **values}

    @classmethod
    def from_dict(cls, data: Any) -> KnowledgePrior:
        """Deserialise the result of `to_dict`. Raise `ValueError` if it is corrupt or of another version."""
        size = len(KNOWLEDGE_COEFFICIENT_SPECS)
        version = _read_array(data, "version", ())
        if version != KNOWLEDGE_MODEL_VERSION:
            raise ValueError(f"the model version is {version:g}, expected {KNOWLEDGE_MODEL_VERSION}")
        covariance = _read_array(data, "covariance", (size, size))
        if np.linalg.eigvalsh(covariance)[0] <= 0:
            raise ValueError("'covariance' is not positive definite")
        return cls(
            _read_array(data, "mean", (size,)),
            covariance,
            _read_array(data, "learner_scale", (size,)),
            _read_array(data, "learner_log_scale_sd", (size,)),
            float(_read_array(data, "item_scale", ())),
            float(_read_array(data, "item_log_scale_sd", ())),
        )


@dataclass(frozen=True)
class KnowledgeFit:
    """The result of the fit of one language. The arrays have one element for each item with an answer."""

    prior: KnowledgePrior
    """The population-level posterior."""
    item_keys: IntArray
    """In ascending order. A key identifies a word and a direction in every deck and collection."""
    effect_means: FloatArray
    effect_sds: FloatArray
    answer_counts: IntArray

    def to_dict(self) -> dict[str, Any]:
        """Serialise to JSON values."""
        return self.prior.to_dict() | {
            "item_keys": self.item_keys.tolist(),
            "effect_means": self.effect_means.round(3).tolist(),
            "effect_sds": self.effect_sds.round(3).tolist(),
            "answer_counts": self.answer_counts.tolist(),
        }

    @classmethod
    def from_dict(cls, data: Any) -> KnowledgeFit:
        """Deserialise the result of `to_dict`. Raise `ValueError` if it is corrupt or of another version."""
        prior = KnowledgePrior.from_dict(data)
        keys = _read_array(data, "item_keys", (-1,))  # keys have 53 bits, which a float64 holds exactly
        means, sds, counts = (
            _read_array(data, name, keys.shape) for name in ("effect_means", "effect_sds", "answer_counts")
        )
        return cls(prior, keys.astype(np.int64), means, sds, counts.astype(np.int64))


@cache
def load_bundled_knowledge_prior(path: Path = BUNDLED_KNOWLEDGE_PRIOR_PATH) -> KnowledgePrior:
    """Load the distributed population posterior. Raise `FlashmtError` if `path` is missing or invalid."""
    try:
        return KnowledgePrior.from_dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise FlashmtError(
            f"The model file {path} cannot be used ({error}). Install flashmt again."
        ) from error


def _read_array(data: Any, key: str, shape: tuple[int, ...]) -> FloatArray:
    """Return `data[key]` as a finite array of `shape`, or raise `ValueError`."""
    try:
        values = np.array(data[key], dtype=float).reshape(shape)
    except (KeyError, TypeError, OverflowError) as error:
        raise ValueError(f"{key!r} is missing or has the wrong type") from error
    if not np.isfinite(values).all():
        raise ValueError(f"{key!r} contains NaN or infinity")
    return values
