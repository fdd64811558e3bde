"""The hierarchical PyMC model. `build_model` declares all of its distributions.

    population[parameter]          ~ MvNormal(prior.mean, prior.compute_cohort_covariance(learner_count))
    learner_scale[parameter]       ~ LogNormal(log(prior.learner_scale), prior.learner_log_scale_sd)
    parameters[learner, parameter] ~ Normal(population, learner_scale)
    deck_difficulty[deck]          ~ Normal(0, DECK_DIFFICULTY_SCALE)
    feature_weights[deck, feature] ~ Normal(DIFFICULTY_FEATURE_SPECS)
    item_scale                     ~ LogNormal(log(prior.item_scale), prior.item_log_scale_sd)
    difficulty[item]               ~ Normal(deck_difficulty + feature_weights · word features, item_scale)
    passed[answer]                 ~ Bernoulli(recall by the memory model, given the card's earlier rows)

A card's difficulty in the memory model is `difficulty[item] + parameters.novelty * dataset.card_novelty`.

The model is non-centred: the free variables are standard normal offsets and the scales. Learners in the
population and items in decks have the same two-level structure, which `HierarchyLevel` describes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky

from flashmt.inference.backend import disable_compilation, pm, pt
from flashmt.inference.dataset import ReviewDataset
from flashmt.inference.distributions import PER_LEARNER_PARAMETER_MASK, PopulationPrior
from flashmt.inference.likelihood import LogOddsEvaluator, LogOddsOp
from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.memory.decks import DECK_DIFFICULTY_SCALE
from flashmt.memory.knowledge import DIFFICULTY_FEATURE_SPECS
from flashmt.memory.parameters import PARAMETER_SPECS


def build_model(dataset: ReviewDataset, prior: PopulationPrior) -> pm.Model:
    """Build the PyMC model of `dataset`.

    The free variables are declared level by level, in the field order of `LatentValues`.
    `flashmt.inference.approximation` derives the precision of these priors analytically, and
    `flashmt.inference.density` restates the Bernoulli likelihood. tests/inference checks both against this
    model.
    """
    learner_level, item_level = build_hierarchy_levels(dataset, prior)
    evaluator = LogOddsEvaluator(dataset)
    coords = {
        "population": ["all"],
        "learner": range(dataset.learner_count),
        "parameter": list(PARAMETER_SPECS),
        "deck": range(dataset.deck_count),
        "deck_term": ["difficulty", *DIFFICULTY_FEATURE_SPECS][: len(item_level.prior_mean)],
        "item": range(len(dataset.deck_index)),
        "item_parameter": ["difficulty"],
    }
    with disable_compilation(), pm.Model(coords=coords) as model:
        population_offset = pm.Normal("population_offset", 0.0, 1.0, dims=("population", "parameter"))
        learner_offset = pm.Normal("learner_offset", 0.0, 1.0, dims=("learner", "parameter"))
        learner_scale = pm.LogNormal(
            "learner_scale", np.log(learner_level.scale), learner_level.log_scale_sd, dims="parameter"
        )
        learner_values = learner_level.compute_values(population_offset, learner_offset, learner_scale)
        parameters = pm.Deterministic("parameters", learner_values.members, dims=("learner", "parameter"))

        deck_offset = pm.Normal("deck_offset", 0.0, 1.0, dims=("deck", "deck_term"))
        item_offset = pm.Normal("item_offset", 0.0, 1.0, dims=("item", "item_parameter"))
        item_scale = pm.LogNormal(
            "item_scale", np.log(item_level.scale), item_level.log_scale_sd, dims="item_parameter"
        )
        item_values = item_level.compute_values(deck_offset, item_offset, item_scale)
        difficulty = pm.Deterministic("difficulty", item_values.members[:, 0], dims="item")

        log_odds, _ = LogOddsOp(evaluator)(parameters, difficulty)
        log_odds = pt.specify_shape(log_odds, evaluator.is_passed.shape)
        pm.Bernoulli("passed", logit_p=log_odds, observed=evaluator.is_passed)
    return model


class LatentValues(NamedTuple):
    """The unconstrained free variables of one level, or a gradient with respect to them."""

    group_offsets: Array
    """Shape (groups, group dimensions). Standard normal under the prior."""
    member_offsets: Array
    """Shape (members, dimensions). Standard normal under the prior."""
    log_scale: Array
    """Shape (dimensions,). The log of the members' standard deviation around their group."""


def split_latent_values(arrays: Sequence[Array]) -> list[LatentValues]:
    """Group `arrays`, one for each free variable of the PyMC model, by level."""
    return [LatentValues(*fields) for fields in batched(arrays, len(LatentValues._fields), strict=True)]


class LevelArrays(NamedTuple):
    """Values, offsets or gradients for the groups and the members of one level."""

    groups: Array
    """Shape (groups, group dimensions)."""
    members: Array
    """Shape (members, dimensions)."""


@dataclass(frozen=True)
class HierarchyLevel:
    """The prior of members that are normally distributed around the mean of their group.

    The learner level has one dimension per model parameter. The item level has one dimension, difficulty.
    """

    group_index: IntArray
    """The group of each member."""
    prior_mean: FloatArray
    """The prior mean of a group's mean."""
    prior_cholesky_factor: FloatArray
    """The lower Cholesky factor of the prior covariance of a group's mean."""
    scale: FloatArray
    """The prior median of the members' standard deviation around their group."""
    log_scale_sd: FloatArray
    """The prior standard deviation of the log of that scale."""
    free_mask: FloatArray
    """Shape (members, dimensions): 1 where a member may differ from its group, otherwise 0."""
    design: FloatArray | None = None
    """Shape (members, group dimensions). If given, members have one dimension, and their mean is the dot
    product of their row and their group's values. Otherwise it is their group's values."""

    @property
    def loadings(self) -> FloatArray:
        """The derivative of the members' values in their group's offsets. It broadcasts over the members."""
        if self.design is None:
            return self.prior_cholesky_factor
        return (self.design @ self.prior_cholesky_factor)[:, None, :]

    def compute_member_means(self, group_values: Array) -> Array:
        """Compute each member's prior mean, which is linear in `group_values`."""
        values = group_values[self.group_index]
        return values if self.design is None else (values * self.design).sum(axis=1, keepdims=True)

    @property
    def initial_latent_values(self) -> LatentValues:
        """The latent values at the prior mean."""
        group_offsets = np.zeros((self.group_index.max() + 1, len(self.prior_mean)))
        return LatentValues(group_offsets, np.zeros(self.free_mask.shape), np.log(self.scale))

    def compute_values(self, group_offsets: Array, member_offsets: Array, scale: Array) -> LevelArrays:
        """Transform non-centred offsets into values. The arguments are NumPy arrays or PyTensor tensors."""
        group_values = group_offsets @ self.prior_cholesky_factor.T + self.prior_mean
        member_values = self.compute_member_means(group_values) + member_offsets * scale * self.free_mask
        return LevelArrays(group_values, member_values)

    def transform_latent_values(self, latent: LatentValues) -> LevelArrays:
        """Compute the values of the groups and the members at the numeric point `latent`."""
        return self.compute_values(latent.group_offsets, latent.member_offsets, np.exp(latent.log_scale))


def build_hierarchy_levels(
    dataset: ReviewDataset, prior: PopulationPrior
) -> tuple[HierarchyLevel, HierarchyLevel]:
    """Build the learner level and the item level."""
    learner_count = dataset.learner_count
    learner_level = HierarchyLevel(
        group_index=np.zeros(learner_count, dtype=np.int64),
        prior_mean=prior.mean,
        prior_cholesky_factor=cholesky(prior.compute_cohort_covariance(learner_count), lower=True),
        scale=prior.learner_scale,
        log_scale_sd=prior.learner_log_scale_sd,
        free_mask=np.tile(PER_LEARNER_PARAMETER_MASK, (learner_count, 1)).astype(float),
    )
    features = dataset.item_features
    specs = [] if features is None else list(DIFFICULTY_FEATURE_SPECS.values())
    item_level = HierarchyLevel(
        group_index=dataset.deck_index,
        prior_mean=np.array([0.0, *(spec.prior_mean for spec in specs)]),
        prior_cholesky_factor=np.diag([DECK_DIFFICULTY_SCALE, *(spec.prior_sd for spec in specs)]),
        scale=np.array([prior.item_scale]),
        log_scale_sd=np.array([prior.item_log_scale_sd]),
        free_mask=dataset.is_item_shared[:, None].astype(float),
        design=None if features is None else np.column_stack([np.ones(len(features)), features]),
    )
    return learner_level, item_level
