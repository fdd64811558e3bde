"""The model of prior knowledge: whether a learner knows a word before its first answer.

    logit P(known) = coefficients · word features + section coefficients · section features + item effect

The coefficients belong to one learner and language. A *section* is a deck with its sub-decks, and its
features are a constant, the card's position and its difficulty. The prior is a mixture of Gaussians, because
a beginner, or a deck in the learner's own order, is far outside the population's distribution.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import Array, BoolArray, FloatArray, IntArray
from flashmt.memory.parameters import ParameterSpec

KNOWLEDGE_MODEL_VERSION = 1
"""The version of the features and formulas. Stored features and fits of another version are invalid."""

KNOWLEDGE_COEFFICIENT_SPECS: frozendict[str, ParameterSpec] = frozendict(
    level=ParameterSpec("log odds of knowing a word of Zipf frequency 4", 0.0, 1.5),
    frequency=ParameterSpec("weight of the Zipf frequency", 2.0, 0.8),
    inflection=ParameterSpec("weight of the Zipf frequency of the lemma minus that of the form", 0.0, 0.4),
    length=ParameterSpec("weight of the log length", 0.0, 0.7),
    unlisted=ParameterSpec("offset for a word without a frequency", -2.0, 2.0),
    likeness=ParameterSpec("weight of the string similarity to the translation", 2.5, 1.5),
    production=ParameterSpec("offset for a card that asks for the word, not its meaning", -1.5, 1.0),
)
"""The coefficients of the word features, in the column order of `build_feature_matrix`."""

DIFFICULTY_FEATURE_SPECS: frozendict[str, ParameterSpec] = frozendict(
    frequency=ParameterSpec("weight of the Zipf frequency in difficulty", -0.05, 0.1),
    length=ParameterSpec("weight of the log length in difficulty", 0.1, 0.2),
    likeness=ParameterSpec("weight of the likeness in difficulty", -0.3, 0.3),
)
"""The word features that also give an item's prior mean difficulty, and the priors of their weights."""

MAX_SECTION_COUNT = 8
"""The number of sections with their own coefficients. All others share one offset."""
NO_SECTION = -1

_FEATURE_COUNT = len(KNOWLEDGE_COEFFICIENT_SPECS)
_REFERENCE_ZIPF = 4.0
_REFERENCE_LENGTH = 7.0
_SHARED_OFFSET_SD = 0.7
_STEP_SIZE = 0.6  # a larger step oscillates when all answers agree
_MAX_ITERATIONS = 20
_LOG_ODDS_TOLERANCE = 0.02


class _SectionPrior(NamedTuple):
    """A mixture component for a section's offset, position weight and difficulty weight."""

    weight: float
    mean: tuple[float, float, float]
    sd: tuple[float, float, float]


_SECTION_PRIORS = (
    _SectionPrior(0.7, (0.0, 0.0, -1.0), (0.7, 0.7, 1.5)),  # the order is uninformative
    _SectionPrior(0.2, (0.0, -6.0, -1.0), (2.0, 5.0, 1.5)),  # later cards are less often known
    _SectionPrior(0.1, (0.0, -25.0, -1.0), (8.0, 15.0, 1.5)),  # the cards are known up to some position
)
# The weights of the population, of learners at a lower level, and of learners who do not follow frequency.
_LEARNER_PRIOR_WEIGHTS = (0.6, 0.25, 0.15)
_LOW_LEVEL_MEAN = -5.0
_BROAD_LEVEL_SD = 4.0
_BROAD_SLOPE_SD = 1.0


def build_feature_matrix(
    zipf: FloatArray, form_zipf: FloatArray, length: FloatArray, likeness: FloatArray, is_production: Array
) -> FloatArray:
    """Build the word features, with shape (cards, coefficients).

    The arguments are columns of `language.features.WordFeatures`. A NaN `zipf` marks a card without a word.
    """
    is_listed = zipf > 0
    columns = (
        1.0,
        np.where(is_listed, zipf - _REFERENCE_ZIPF, 0),
        np.where(is_listed, zipf - form_zipf, 0),
        np.log(np.where(is_listed & (length > 0), length / _REFERENCE_LENGTH, 1)),
        zipf == 0,
        likeness,
        is_production,
    )
    return np.stack(np.broadcast_arrays(*columns), axis=1, dtype=float)


class KnowledgePopulation(NamedTuple):
    """A Gaussian over a new learner's coefficients, and the standard deviation of the item effects."""

    mean: FloatArray
    covariance: FloatArray
    item_scale: float


class KnowledgeItems(NamedTuple):
    """The inputs of the model for some cards. The first axis of every field is the card."""

    features: FloatArray
    """The result of `build_feature_matrix`."""
    effect_mean: FloatArray
    effect_variance: FloatArray
    section_index: IntArray
    """`NO_SECTION` for a card whose section has no coefficients."""
    position: FloatArray
    """The rank in the section's order, from -0.5 to 0.5."""
    difficulty: FloatArray
    """The difficulty minus the section's mean."""

    def select_rows(self, indices: Array) -> KnowledgeItems:
        """Return the items at `indices`."""
        return KnowledgeItems._make(column[indices] for column in self)

    def linearize_log_odds(self, section_count: int) -> tuple[FloatArray, FloatArray]:
        """Return the design matrix and the offsets of the log odds, with the item effects marginalised."""
        section_features = np.column_stack([np.ones(len(self.position)), self.position, self.difficulty])
        blocks = [section_features * (self.section_index == index)[:, None] for index in range(section_count)]
        design = np.column_stack([self.features, self.section_index == NO_SECTION, *blocks])
        attenuation = _compute_attenuation(self.effect_variance)
        return design * attenuation[:, None], self.effect_mean * attenuation


@dataclass(frozen=True)
class KnowledgePosterior:
    """A mixture of Gaussians over one learner's coefficients. The first axis of an array is the component."""

    weights: FloatArray
    means: FloatArray
    covariances: FloatArray
    section_count: int

    @classmethod
    def build_prior(
        cls, population: KnowledgePopulation, section_count: int, *, has_words: bool
    ) -> KnowledgePosterior:
        """Build the prior. Without `has_words` the cards are not vocabulary, and `population` is ignored."""
        components = []
        for (weight, mean, covariance), section in product(
            _list_learner_priors(population, has_words), _SECTION_PRIORS
        ):
            full_covariance = np.diag(
                np.square([*np.zeros(_FEATURE_COUNT), _SHARED_OFFSET_SD, *section.sd * section_count])
            )
            full_covariance[:_FEATURE_COUNT, :_FEATURE_COUNT] = covariance
            full_mean = [*mean, 0.0, *section.mean * section_count]
            components.append((weight * section.weight, full_mean, full_covariance))
        weights, means, covariances = map(np.array, zip(*components, strict=True))
        return cls(weights, means, covariances, section_count)

    def condition_on_answers(self, items: KnowledgeItems, is_known: BoolArray) -> KnowledgePosterior:
        """Return the posterior given the first answers `is_known` to `items`.

        Each component is fitted by natural-gradient variational inference, and is weighted by its evidence
        lower bound. A Laplace approximation would be too wide for a learner who knows all words or none.
        """
        if not len(is_known):
            return self
        design, offsets = items.linearize_log_odds(self.section_count)
        prior_precision = np.linalg.inv(self.covariances)
        prior_shift = np.matvec(prior_precision, self.means)
        precision, shift, means, covariances = prior_precision, prior_shift, self.means, self.covariances
        previous_log_odds = np.full(1, np.inf)
        for _ in range(_MAX_ITERATIONS):
            linear_term = means @ design.T
            attenuation = _compute_attenuation(_compute_row_variances(design, covariances))
            log_odds = attenuation * (linear_term + offsets)
            if np.abs(log_odds - previous_log_odds).max() < _LOG_ODDS_TOLERANCE:
                break
            previous_log_odds = log_odds
            probability = _compute_sigmoid(log_odds)
            information = attenuation * probability * (1 - probability)
            target_precision = prior_precision + (information[:, None, :] * design.T) @ design
            target_shift = prior_shift + (is_known - probability + information * linear_term) @ design
            precision = precision + _STEP_SIZE * (target_precision - precision)
            shift = shift + _STEP_SIZE * (target_shift - shift)
            covariances = np.linalg.inv(precision)
            means = np.matvec(covariances, shift)

        log_likelihood = -(np.logaddexp(0, np.where(is_known, -log_odds, log_odds)) / attenuation).sum(axis=1)
        covariance_ratio = prior_precision @ covariances
        deviations = means - self.means
        divergence = (  # Kullback-Leibler, up to a constant
            np.linalg.trace(covariance_ratio)
            - np.linalg.slogdet(covariance_ratio).logabsdet
            + np.vecdot(deviations, np.matvec(prior_precision, deviations))
        ) / 2
        log_weights = np.log(self.weights) + log_likelihood - divergence
        weights = np.exp(log_weights - log_weights.max())
        return KnowledgePosterior(weights / weights.sum(), means, covariances, self.section_count)

    def condition_on_frequency_order(self) -> KnowledgePosterior:
        """Return the posterior given that the learner's knowledge falls with frequency. It needs `has_words`.

        Frequency can be uninformative within a deck of selected words, but not across a whole language.
        """
        weights = self.weights + np.finfo(float).tiny
        weights[-len(_SECTION_PRIORS) :] = 0  # the components of the last learner prior
        return replace(self, weights=weights / weights.sum())

    def predict_known_probability(self, items: KnowledgeItems) -> FloatArray:
        """Return the posterior predictive probability that each of `items` is known."""
        design, offsets = items.linearize_log_odds(self.section_count)
        # One component at a time, to limit the memory for a large deck.
        variances = np.array([_compute_row_variances(design, covariance) for covariance in self.covariances])
        return self.weights @ _compute_sigmoid(
            _compute_attenuation(variances) * (self.means @ design.T + offsets)
        )

    def sample_known_probabilities(
        self, items: KnowledgeItems, draw_count: int, rng: np.random.Generator
    ) -> FloatArray:
        """Return the probabilities under draws of the coefficients, with shape (draws, items)."""
        design, offsets = items.linearize_log_odds(self.section_count)
        components = rng.choice(len(self.weights), draw_count, p=self.weights)
        noise = rng.standard_normal((draw_count, self.means.shape[1]))
        draws = self.means[components] + np.matvec(np.linalg.cholesky(self.covariances)[components], noise)
        return _compute_sigmoid(draws @ design.T + offsets)


def _compute_sigmoid(log_odds: FloatArray) -> FloatArray:
    """Convert `log_odds` to probabilities that are strictly between 0 and 1."""
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))


def _list_learner_priors(
    population: KnowledgePopulation, has_words: bool
) -> list[tuple[float, FloatArray, FloatArray]]:
    """Return the weight, mean and covariance of each mixture component for the word coefficients."""
    broad_covariance = np.diag(np.square([_BROAD_LEVEL_SD, *[_BROAD_SLOPE_SD] * (_FEATURE_COUNT - 1)]))
    broad_mean = np.zeros(_FEATURE_COUNT)
    if not has_words:
        return [(1.0, broad_mean, broad_covariance)]
    low_mean = np.append(_LOW_LEVEL_MEAN, population.mean[1:])
    low_covariance = population.covariance.copy()
    low_covariance[0, 0] += _BROAD_LEVEL_SD**2
    means = population.mean, low_mean, broad_mean
    covariances = population.covariance, low_covariance, broad_covariance
    return list(zip(_LEARNER_PRIOR_WEIGHTS, means, covariances, strict=True))


def _compute_attenuation(variance: FloatArray) -> FloatArray:
    """Return k such that the mean of `sigmoid(Normal(m, variance))` is about `sigmoid(k * m)`."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)


def _compute_row_variances(design: FloatArray, covariances: FloatArray) -> FloatArray:
    """Return the variance of each row's log odds under each of `covariances`, with shape (..., rows)."""
    return np.asarray(np.einsum("...ij,ij->...i", design @ covariances, design))
