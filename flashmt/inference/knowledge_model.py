"""The PyMC model of the second outcome: whether a learner knows a word at its first answer.

    population[term]            ~ MvNormal(prior.mean, the covariance of a cohort's mean)
    learner_scale[term]         ~ LogNormal(log(prior.learner_scale), prior.learner_log_scale_sd)
    coefficients[learner, term] ~ Normal(population, learner_scale)
    item_scale                  ~ LogNormal(log(prior.item_scale), prior.item_log_scale_sd)
    effect[item]                ~ Normal(about 0, item_scale)
    known[answer]               ~ Bernoulli(logit = coefficients[learner] · features[answer] + effect[item])

It has the two levels of `flashmt.inference.model`, so the same variational method fits it. The
outcomes are independent given the word features, so each language is fitted apart from the reviews.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky
from scipy.special import expit, log_expit

from flashmt.inference.backend import build_graph_function, disable_compilation, pm, pt, pytensor
from flashmt.inference.dataset import group_indices
from flashmt.inference.knowledge_prior import KnowledgePrior
from flashmt.inference.likelihood import LikelihoodStatistics
from flashmt.inference.model import HierarchyLevel, LatentValues, split_latent_values
from flashmt.memory.arrays import Array, BoolArray, FloatArray, IntArray
from flashmt.memory.knowledge import KNOWLEDGE_COEFFICIENT_SPECS

_COHORT_LEVEL_SD = 3.0  # a class can be at any stage of learning, unlike the bundled population
_MEAN_EFFECT_SD = 0.01  # the learners' levels already include the mean of the effects


class FirstAnswerDataset(NamedTuple):
    """The first answers of several learners in one language. The first axis of a field is the answer."""

    learner_index: IntArray
    item_index: IntArray
    features: FloatArray
    is_known: BoolArray


def build_knowledge_levels(
    dataset: FirstAnswerDataset, prior: KnowledgePrior
) -> tuple[HierarchyLevel, HierarchyLevel]:
    """Build the learner level and the item level."""
    learner_count = int(dataset.learner_index.max()) + 1
    item_count = int(dataset.item_index.max()) + 1
    cohort_sds = np.append(_COHORT_LEVEL_SD, prior.learner_scale[1:])
    learner_level = HierarchyLevel(
        group_index=np.zeros(learner_count, np.int64),
        prior_mean=prior.mean,
        prior_cholesky_factor=cholesky(prior.covariance + np.diag(cohort_sds**2), lower=True),
        scale=prior.learner_scale,
        log_scale_sd=prior.learner_log_scale_sd,
        free_mask=np.ones((learner_count, len(prior.mean))),
    )
    item_level = HierarchyLevel(
        group_index=np.zeros(item_count, np.int64),
        prior_mean=np.zeros(1),
        prior_cholesky_factor=np.array([[_MEAN_EFFECT_SD]]),
        scale=np.array([prior.item_scale]),
        log_scale_sd=np.array([prior.item_log_scale_sd]),
        free_mask=np.ones((item_count, 1)),
    )
    return learner_level, item_level


def build_knowledge_model(dataset: FirstAnswerDataset, prior: KnowledgePrior) -> pm.Model:
    """Build the PyMC model of `dataset`. The free variables are in the order of `model.build_model`."""
    learner_level, item_level = build_knowledge_levels(dataset, prior)
    coords = {
        "population": ["all"],
        "learner": range(len(learner_level.group_index)),
        "term": list(KNOWLEDGE_COEFFICIENT_SPECS),
        "item": range(len(item_level.group_index)),
        "item_parameter": ["effect"],
    }
    with disable_compilation(), pm.Model(coords=coords) as model:
        population_offset = pm.Normal("population_offset", 0.0, 1.0, dims=("population", "term"))
        learner_offset = pm.Normal("learner_offset", 0.0, 1.0, dims=("learner", "term"))
        learner_scale = pm.LogNormal(
            "learner_scale", np.log(learner_level.scale), learner_level.log_scale_sd, dims="term"
        )
        coefficients = learner_level.compute_values(population_offset, learner_offset, learner_scale).members

        mean_effect_offset = pm.Normal("mean_effect_offset", 0.0, 1.0, dims=("population", "item_parameter"))
        item_offset = pm.Normal("item_offset", 0.0, 1.0, dims=("item", "item_parameter"))
        item_scale = pm.LogNormal(
            "item_scale", np.log(item_level.scale), item_level.log_scale_sd, dims="item_parameter"
        )
        effects = item_level.compute_values(mean_effect_offset, item_offset, item_scale).members

        log_odds = pm.Deterministic("log_odds", _compute_log_odds(dataset, coefficients, effects))
        pm.Bernoulli("known", logit_p=log_odds, observed=dataset.is_known)
    return model


class KnowledgeDensity:
    """The log posterior density of `build_knowledge_model`, as a `density.HierarchicalDensity`."""

    def __init__(self, dataset: FirstAnswerDataset, prior: KnowledgePrior) -> None:
        self.model = model = build_knowledge_model(dataset, prior)
        self.levels = build_knowledge_levels(dataset, prior)
        self.learner_index = dataset.learner_index
        self.item_index = dataset.item_index
        self._dataset = dataset
        with disable_compilation():
            noise = pt.dvector()
            positive_logp, negative_logp = (
                pm.logp(pm.Bernoulli.dist(logit_p=model["log_odds"] + sign * noise), dataset.is_known)
                for sign in (1, -1)
            )
            [log_likelihood] = model.replace_rvs_by_values([(positive_logp + negative_logp).sum() / 2])
            log_density = model.logp(model.free_RVs) + log_likelihood
            gradient = pytensor.grad(log_density, model.value_vars)
            self._log_density_function = build_graph_function(
                [*model.value_vars, noise], [log_density, *gradient]
            )

    def compute_log_density(
        self, point: Sequence[LatentValues], perturbations: FloatArray
    ) -> tuple[float, list[LatentValues]]:
        """Compute the log density at `point`, averaged over `±perturbations`, and its gradient."""
        noise = np.vecdot(perturbations[:-1].T, self._dataset.features) + perturbations[-1]
        log_density, *gradient = self._log_density_function(*chain(*point), noise)
        return float(log_density), split_latent_values(gradient)

    def compute_likelihood_statistics(self, point: Sequence[LatentValues]) -> LikelihoodStatistics:
        """Compute the Fisher information, the score and the log likelihood at `point`."""
        learner_index, item_index, features, is_known = self._dataset
        coefficients, effects = (
            level.transform_latent_values(latent).members
            for level, latent in zip(self.levels, point, strict=True)
        )
        log_odds = _compute_log_odds(self._dataset, coefficients, effects)
        probability = expit(log_odds)
        information = probability * (1 - probability)
        cross_information = features.T * information
        rows_by_learner = group_indices(learner_index, len(coefficients))
        return LikelihoodStatistics(
            np.array([cross_information[:, rows] @ features[rows] for rows in rows_by_learner]),
            np.bincount(item_index, information).astype(float),
            cross_information,
            np.bincount(item_index, is_known - probability).astype(float),
            *(
                np.bincount(learner_index, values).astype(float)
                for values in (log_expit(np.where(is_known, log_odds, -log_odds)), is_known, ~is_known)
            ),
        )


def _compute_log_odds(dataset: FirstAnswerDataset, coefficients: Array, effects: Array) -> Array:
    """Compute each answer's log odds, from NumPy arrays or PyTensor tensors."""
    feature_term = (coefficients[dataset.learner_index] * dataset.features).sum(axis=1)
    return feature_term + effects[:, 0][dataset.item_index]
