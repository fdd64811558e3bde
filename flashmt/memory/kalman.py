"""The posterior over one learner's parameters, updated daily by an extended Kalman filter.

The filter state is the persistent model parameters, two transient offsets of `decay`, and one offset of
difficulty for each tracked deck. The observation model is the log hazard, in which `decay` and difficulty are
additive terms. The linearisation point moves only at increasing answer counts, so that one replay of the
histories serves the updates of many days.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import BoolArray, FloatArray, IntArray
from flashmt.memory.decks import DECK_DIFFICULTY_SCALE, TrackedDecks
from flashmt.memory.model import MEMORY_MODEL_VERSION
from flashmt.memory.parameters import (
    DECAY_INDEX,
    NOVELTY_INDEX,
    PARAMETER_SPECS,
    ModelParameters,
    PopulationDistribution,
)
from flashmt.memory.replay import linearize_log_hazard
from flashmt.memory.review_log import ReviewLog

# The first offset is an AR(1) process with a time constant of 30 days. The second is independent each day.
_TRANSIENT_OFFSET_VARIANCE = np.array([0.5, 0.3]) ** 2
_TRANSIENT_OFFSET_AUTOCORRELATION = np.array([np.exp(-1 / 30), 0.0])

_PARAMETER_COUNT = len(PARAMETER_SPECS)
_OFFSET_COUNT = len(_TRANSIENT_OFFSET_VARIANCE)
_DECK_START_INDEX = _PARAMETER_COUNT + _OFFSET_COUNT  # the index of the first deck's offset in the state

# The cost of an update is cubic in the size of the state. When the linearisation point moves, the decks with
# the fewest recent rows are evicted, which leaves capacity for new ones.
_MAX_TRACKED_DECKS = 64
_MAX_RETAINED_DECKS = 48
_MAX_DECK_OFFSET = 3.0

# The hierarchical fit has no transient offsets, and attributes their effect to differences between learners.
# The prior keeps only this fraction of its covariance, except in the direction of a typical log hazard.
_PERSISTENT_VARIANCE_FRACTION = 0.3
# The last row is the typical answer that defines the initial `LearnerPosterior.sensitivity`.
_SENSITIVITY_REFERENCE_REVIEWS = ReviewLog.from_columns(card=0, time=0, day=[0, 0, 2], rating=[1, 3, 3])
_SENSITIVITY_WINDOW_ANSWERS = 50  # the approximate window of the moving average

_COVARIANCE_REVERSION_RATE = 0.002
"""Process noise: on each study day, the covariance moves this fraction of the way to a new learner's."""
_MAX_DEVIATION_SDS = 5.0
"""The limit on the distance of the state mean from the population mean, in prior standard deviations."""
# The bounds on the number of scored answers between two changes of the linearisation point.
_MIN_RELINEARIZATION_ANSWERS = 10
_MAX_RELINEARIZATION_ANSWERS = 5000
_REPEAT_WEIGHT = 0.5  # same-day repeats of one card are correlated, so each has a lower likelihood weight
_MAX_FISHER_SCORING_ITERATIONS = 8
_LOG_HAZARD_TOLERANCE = 0.2  # Fisher scoring stops when a step changes every log hazard by less

_HEADER_STRUCT = struct.Struct("<4q")  # model version, day, answer count, deck count


@dataclass(frozen=True)
class LearnerPosterior:
    """A Gaussian over a learner's parameters at the start of `day`, given the answers of earlier days."""

    day: int
    answer_count: int
    """The number of scored answers that the posterior is conditioned on."""
    state_mean: FloatArray
    state_covariance: FloatArray
    linearization_point: FloatArray
    """The filter state at which the update linearises the log hazard."""
    sensitivity: FloatArray
    """The gradient of a typical answer's log hazard with respect to the model parameters."""
    decks: TrackedDecks
    """The decks whose offsets end the filter state, in the same order."""

    @classmethod
    def from_population(cls, population: PopulationDistribution) -> LearnerPosterior:
        """Build the prior of a learner who has no answers."""
        _, [gradient] = linearize_log_hazard(
            population.mean, _SENSITIVITY_REFERENCE_REVIEWS, np.zeros(1), np.array([2])
        )
        # The rank-one part of the covariance that changes a typical log hazard. It may be zero.
        direction = population.covariance @ gradient
        hazard_component = np.outer(direction, direction) / (direction @ gradient or 1)
        residual = population.covariance - hazard_component
        state_mean = np.pad(population.mean, (0, _OFFSET_COUNT))
        covariance = np.pad(hazard_component + _PERSISTENT_VARIANCE_FRACTION * residual, (0, _OFFSET_COUNT))
        covariance[_PARAMETER_COUNT:, _PARAMETER_COUNT:] = np.diag(_TRANSIENT_OFFSET_VARIANCE)
        return cls(
            day=0,
            answer_count=0,
            state_mean=state_mean,
            state_covariance=covariance,
            linearization_point=state_mean,
            sensitivity=gradient,
            decks=TrackedDecks.from_ids(np.zeros(0, np.int64)),
        )

    def predict_to_day(self, day: int) -> LearnerPosterior:
        """Apply the Kalman predict step, in which the transient offsets decay, up to the start of `day`.

        The posterior is returned unchanged if `day` is not after `self.day`.
        """
        if day <= self.day:
            return self
        offset_slice = slice(_PARAMETER_COUNT, _DECK_START_INDEX)
        transition = np.ones_like(self.state_mean)
        transition[offset_slice] = _TRANSIENT_OFFSET_AUTOCORRELATION ** (day - self.day)
        stationary_variance = np.zeros_like(transition)
        stationary_variance[offset_slice] = _TRANSIENT_OFFSET_VARIANCE
        process_noise = np.diag(stationary_variance * (1 - transition**2))
        covariance = self.state_covariance * np.outer(transition, transition) + process_noise
        return replace(self, day=day, state_mean=self.state_mean * transition, state_covariance=covariance)

    @cached_property
    def state_to_parameters_matrix(self) -> FloatArray:
        """The linear map from the filter state to the day's model parameters.

        It adds to `decay` the transient offsets, and the mean offset of the recently studied decks.
        """
        return _build_state_to_parameters_matrix(self.decks.weights)

    @property
    def mean(self) -> FloatArray:
        """The mean of the day's model parameters, in the order of `PARAMETER_SPECS`."""
        return self.state_to_parameters_matrix @ self.state_mean

    @property
    def covariance(self) -> FloatArray:
        """The covariance of the day's model parameters."""
        return self.state_to_parameters_matrix @ self.state_covariance @ self.state_to_parameters_matrix.T

    @cached_property
    def parameters(self) -> ModelParameters:
        """The mean parameters as Python floats, with the log hazard variance that predictions need."""
        gradient = self.sensitivity @ self.state_to_parameters_matrix
        variance = float(gradient @ self.state_covariance @ gradient)
        return ModelParameters.from_vector(self.mean.tolist())._replace(log_hazard_variance=variance)

    @cached_property
    def deck_offsets(self) -> dict[int, float]:
        """By deck id, the term to add to a card's difficulty when predicting with `parameters`.

        It is relative to the recently studied decks, so it is 0 for a learner's only deck, and for a deck
        that is not in the result.
        """
        offsets = self.state_mean[_DECK_START_INDEX:]
        relative_offsets = offsets - self.decks.weights @ offsets
        return dict(zip(self.decks.ids.tolist(), relative_offsets.tolist(), strict=True))

    def get_deck_offsets(self, deck_ids: IntArray) -> FloatArray:
        """Return the value of `deck_offsets` for each element of `deck_ids`."""
        return np.array([self.deck_offsets.get(deck_id, 0.0) for deck_id in deck_ids.tolist()])

    def sample_parameters(self, count: int, seed: int = 0) -> ModelParameters:
        """Draw `count` parameter vectors in antithetic pairs. Each field has shape (count,)."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.covariance)
        covariance_sqrt = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0)) @ eigenvectors.T
        normal_draws = np.random.default_rng(seed).standard_normal((_PARAMETER_COUNT, (count + 1) // 2))
        deviations = covariance_sqrt @ normal_draws
        antithetic_deviations = np.hstack([deviations, -deviations])[:, :count]
        return ModelParameters.from_vector(self.mean[:, None] + antithetic_deviations)

    def to_bytes(self) -> bytes:
        """Serialise the posterior as a header, the deck ids and float64 values, all little-endian."""
        deck_ids, *deck_counts = self.decks
        header = _HEADER_STRUCT.pack(MEMORY_MODEL_VERSION, self.day, self.answer_count, len(deck_ids))
        arrays = self.sensitivity, *deck_counts, self.state_mean, self.linearization_point
        values = np.concatenate([*arrays, self.state_covariance], axis=None)
        return header + deck_ids.astype("<i8").tobytes() + values.astype("<f8").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> LearnerPosterior:
        """Deserialise the result of `to_bytes`.

        Raises:
            ValueError: `data` is corrupt, or was written for another model version.
        """
        header = data.ljust(_HEADER_STRUCT.size, b"\0")
        version, day, answer_count, deck_count = _HEADER_STRUCT.unpack_from(header)
        if version != MEMORY_MODEL_VERSION:
            raise ValueError(
                f"the serialised posterior has model version {version}, expected {MEMORY_MODEL_VERSION}"
            )
        state_size = _DECK_START_INDEX + deck_count
        counts_end = _PARAMETER_COUNT + (len(TrackedDecks._fields) - 1) * deck_count
        expected_size = _HEADER_STRUCT.size + 8 * (deck_count + counts_end + state_size * (state_size + 2))
        if deck_count < 0 or len(data) != expected_size:
            raise ValueError(f"the serialised posterior has {len(data)} bytes, expected {expected_size}")
        deck_ids = np.frombuffer(data, "<i8", deck_count, _HEADER_STRUCT.size)
        values = np.frombuffer(data, "<f8", offset=_HEADER_STRUCT.size + deck_ids.nbytes)
        if not np.isfinite(values).all():
            raise ValueError("the serialised posterior contains NaN or infinity")
        sensitivity, deck_counts, state_values = np.split(values, [_PARAMETER_COUNT, counts_end])
        decks = TrackedDecks(deck_ids, *np.split(deck_counts, len(TrackedDecks._fields) - 1))
        matrix = state_values.reshape(-1, state_size)
        return cls(day, answer_count, matrix[0], matrix[2:], matrix[1], sensitivity, decks)


class DailyPosteriors(NamedTuple):
    """A learner's posterior before and after the answers of one study day."""

    before: LearnerPosterior
    """The posterior at the start of that day."""
    after: LearnerPosterior
    """The posterior at the start of the next day."""


class _LinearizedObservations(NamedTuple):
    """Answers and their linearised observation model, with one row per answer."""

    log_hazard: FloatArray
    """The linearised log hazard at a filter state of zero."""
    jacobian: FloatArray
    """The derivatives of `log_hazard` with respect to the model parameters."""
    deck_id: IntArray
    is_passed: BoolArray
    is_scored: BoolArray


def update_posterior(
    posterior: LearnerPosterior,
    reviews: ReviewLog,
    difficulty: FloatArray,
    population: PopulationDistribution,
    day: int,
    deck_ids: IntArray | None = None,
) -> LearnerPosterior:
    """Advance `posterior` to the start of `day`, conditioning on the rows from `posterior.day` to `day - 1`.

    One call over a range of days gives the same result as consecutive calls over its parts.

    Args:
        posterior: The posterior to start from.
        reviews: The complete histories of the cards seen on those days. Other rows are ignored.
        difficulty: The difficulty of each card, without `LearnerPosterior.deck_offsets`.
        population: The distribution that the learner's prior was built from.
        day: The study day of the result.
        deck_ids: The deck of each card. By default, all cards are in one deck.
    """
    is_card_seen = np.zeros(len(difficulty), bool)
    is_card_seen[reviews.card[(reviews.day >= posterior.day) & (reviews.day < day)]] = True
    history = reviews[is_card_seen[reviews.card] & (reviews.day < day)]
    for daily_posteriors in iter_daily_posteriors(posterior, history, difficulty, population, deck_ids):
        posterior = daily_posteriors.after
    return posterior.predict_to_day(day)


def iter_daily_posteriors(
    posterior: LearnerPosterior,
    reviews: ReviewLog,
    difficulty: FloatArray,
    population: PopulationDistribution,
    deck_ids: IntArray | None = None,
) -> Iterator[DailyPosteriors]:
    """Run the filter from `posterior.day`, and yield the posteriors around each day that has evidence.

    Tested rows and first sights are evidence. The arguments are those of `update_posterior`.
    """
    if deck_ids is None:
        deck_ids = np.zeros(len(difficulty), np.int64)
    prior = LearnerPosterior.from_population(population)
    is_evidence = reviews.is_tested | reviews.is_first_sight
    pending_rows = np.flatnonzero(is_evidence & (reviews.day >= posterior.day))
    pending_rows = pending_rows[np.argsort(reviews.day[pending_rows], kind="stable")]
    while len(pending_rows):
        # One linearisation serves until the end of the day on which the answer count reaches the threshold.
        threshold = _compute_relinearization_threshold(posterior.answer_count)
        days = reviews.day[pending_rows]
        scored_counts = np.cumsum(reviews.is_scored[pending_rows])
        threshold_index = int(np.searchsorted(scored_counts, threshold - posterior.answer_count))
        row_count = np.searchsorted(days, days[min(threshold_index, len(days) - 1)], "right")
        rows = pending_rows[:row_count]
        pending_rows = pending_rows[row_count:]

        is_tested = reviews.is_tested[rows]
        observations = _linearize_observations(posterior, reviews, difficulty, deck_ids, rows[is_tested])
        observation_offsets = np.append(0, np.cumsum(is_tested))
        _, day_offsets = np.unique(days[:row_count], return_index=True)
        for start, stop in pairwise([*day_offsets, row_count]):
            predicted = posterior.predict_to_day(int(days[start]))
            day_rows = rows[start:stop]
            posterior = _update_decks(predicted, reviews, day_rows, deck_ids[reviews.card[day_rows]])
            if is_tested[start:stop].any():
                day_slice = slice(observation_offsets[start], observation_offsets[stop])
                day_observations = _LinearizedObservations._make(column[day_slice] for column in observations)
                posterior = _apply_update(posterior, prior, day_observations)
            posterior = posterior.predict_to_day(predicted.day + 1)
            if posterior.answer_count >= threshold:
                posterior = _evict_decks(replace(posterior, linearization_point=posterior.state_mean))
            yield DailyPosteriors(predicted, posterior)


def _build_state_to_parameters_matrix(deck_weights: FloatArray) -> FloatArray:
    matrix = np.eye(_PARAMETER_COUNT, _DECK_START_INDEX + len(deck_weights))
    matrix[DECAY_INDEX, _PARAMETER_COUNT:_DECK_START_INDEX] = 1
    matrix[DECAY_INDEX, _DECK_START_INDEX:] = deck_weights
    return matrix


def _linearize_observations(
    posterior: LearnerPosterior,
    reviews: ReviewLog,
    difficulty: FloatArray,
    deck_ids: IntArray,
    rows: IntArray,
) -> _LinearizedObservations:
    """Linearise the log hazard of the tested `rows` at `posterior.linearization_point`."""
    point, deck_points = np.split(posterior.linearization_point, [_DECK_START_INDEX])
    parameter_vector = _build_state_to_parameters_matrix(np.zeros(0)) @ point
    card_offsets = np.zeros(len(difficulty))
    for deck_id, deck_point in zip(posterior.decks.ids, deck_points, strict=True):
        card_offsets[deck_ids == deck_id] = deck_point
    log_hazard, jacobian = linearize_log_hazard(parameter_vector, reviews, difficulty + card_offsets, rows)
    cards = reviews.card[rows]
    intercept = log_hazard - jacobian @ parameter_vector - jacobian[:, DECAY_INDEX] * card_offsets[cards]
    return _LinearizedObservations(
        intercept, jacobian, deck_ids[cards], reviews.is_passed[rows], reviews.is_scored[rows]
    )


def _update_decks(
    posterior: LearnerPosterior, reviews: ReviewLog, rows: IntArray, row_deck_ids: IntArray
) -> LearnerPosterior:
    """Track the new decks of one day's `rows`, and shift each deck's offset by the change of its novelty."""
    capacity = _MAX_TRACKED_DECKS - len(posterior.decks.ids)
    if new_ids := sorted(set(row_deck_ids.tolist()) - set(posterior.decks.ids.tolist()))[:capacity]:
        padding = (0, len(new_ids))
        posterior = replace(
            posterior,
            state_mean=np.pad(posterior.state_mean, padding),
            state_covariance=_append_deck_priors(posterior.state_covariance, len(new_ids)),
            linearization_point=np.pad(posterior.linearization_point, padding),
            decks=posterior.decks.add_ids(np.array(new_ids)),
        )
    decks = posterior.decks.add_rows(reviews, rows, row_deck_ids)
    state_mean = posterior.state_mean.copy()
    state_mean[_DECK_START_INDEX:] += state_mean[NOVELTY_INDEX] * (decks.novelty - posterior.decks.novelty)
    return replace(posterior, state_mean=state_mean, decks=decks)


def _append_deck_priors(covariance: FloatArray, deck_count: int) -> FloatArray:
    """Extend a state's `covariance` by the independent priors of `deck_count` deck offsets."""
    size = len(covariance)
    extended = DECK_DIFFICULTY_SCALE**2 * np.eye(size + deck_count)
    extended[:size, :size] = covariance
    return extended


def _evict_decks(posterior: LearnerPosterior) -> LearnerPosterior:
    """Marginalise out all but the `_MAX_RETAINED_DECKS` decks with the most recent rows."""
    deck_indices = np.sort(np.argsort(-posterior.decks.weights, kind="stable")[:_MAX_RETAINED_DECKS])
    state_indices = np.append(np.arange(_DECK_START_INDEX), _DECK_START_INDEX + deck_indices)
    return replace(
        posterior,
        state_mean=posterior.state_mean[state_indices],
        state_covariance=posterior.state_covariance[np.ix_(state_indices, state_indices)],
        linearization_point=posterior.linearization_point[state_indices],
        decks=TrackedDecks._make(column[deck_indices] for column in posterior.decks),
    )


def _compute_relinearization_threshold(answer_count: int) -> int:
    """Return the first answer count above `answer_count` at which the linearisation point moves."""
    threshold = 0
    while threshold <= answer_count:
        threshold += min(_MIN_RELINEARIZATION_ANSWERS + threshold // 4, _MAX_RELINEARIZATION_ANSWERS)
    return threshold


def _apply_update(
    posterior: LearnerPosterior, prior: LearnerPosterior, observations: _LinearizedObservations
) -> LearnerPosterior:
    """Apply the Kalman update step for one day's `observations`. `prior` is that of a new learner."""
    deck_count = len(posterior.decks.ids)
    covariance = posterior.state_covariance + _COVARIANCE_REVERSION_RATE * (
        _append_deck_priors(prior.state_covariance, deck_count) - posterior.state_covariance
    )
    # Difficulty and `decay` occur in the memory model only as their sum, so their derivatives are equal.
    deck_design = posterior.decks.build_design_matrix(observations.deck_id)
    deck_jacobian = observations.jacobian[:, [DECAY_INDEX]] * deck_design
    jacobian = np.hstack([observations.jacobian @ prior.state_to_parameters_matrix, deck_jacobian])
    log_hazard = observations.log_hazard + jacobian @ posterior.state_mean
    mean_shift, covariance = _compute_laplace_update(covariance, log_hazard, jacobian, observations)

    state_mean = posterior.state_mean + mean_shift
    parameter_mean, deck_mean = state_mean[:_DECK_START_INDEX], state_mean[_DECK_START_INDEX:]
    max_deviation = _MAX_DEVIATION_SDS * np.sqrt(prior.state_covariance.diagonal())
    parameter_mean.clip(
        prior.state_mean - max_deviation, prior.state_mean + max_deviation, out=parameter_mean
    )
    deck_mean.clip(-_MAX_DECK_OFFSET, _MAX_DECK_OFFSET, out=deck_mean)
    scored_jacobian = observations.jacobian[observations.is_scored]
    scored_count = len(scored_jacobian)
    sensitivity_sum = _SENSITIVITY_WINDOW_ANSWERS * posterior.sensitivity + scored_jacobian.sum(axis=0)
    return replace(
        posterior,
        answer_count=posterior.answer_count + scored_count,
        state_mean=state_mean,
        state_covariance=covariance,
        sensitivity=sensitivity_sum / (_SENSITIVITY_WINDOW_ANSWERS + scored_count),
    )


def _compute_laplace_update(
    prior_covariance: FloatArray,
    log_hazard: FloatArray,
    jacobian: FloatArray,
    observations: _LinearizedObservations,
) -> tuple[FloatArray, FloatArray]:
    """Return the posterior mode minus the prior mean, and the posterior covariance, by Fisher scoring.

    `log_hazard` is that of `observations` at the prior mean, and `jacobian` is its derivative in the state.
    Each step is scaled to change no log hazard by more than 1, so that a day with many unexpected outcomes
    does not overshoot.
    """
    weights = np.where(observations.is_scored, 1.0, _REPEAT_WEIGHT)
    state_size = len(prior_covariance)
    mean_shift = np.zeros(state_size)
    for _ in range(_MAX_FISHER_SCORING_ITERATIONS):
        hazard = np.exp(np.clip(log_hazard + jacobian @ mean_shift, -9, 3))
        failure_score = hazard / np.expm1(hazard)  # d log P(failure) / d log hazard
        score = jacobian.T @ (weights * np.where(observations.is_passed, -hazard, failure_score))
        information = jacobian.T * (weights * hazard * failure_score) @ jacobian
        covariance = np.linalg.solve(np.eye(state_size) + prior_covariance @ information, prior_covariance)
        step = covariance @ (score + information @ mean_shift) - mean_shift
        max_log_hazard_change = np.abs(jacobian @ step).max()
        mean_shift = mean_shift + step / max(max_log_hazard_change, 1)
        if max_log_hazard_change < _LOG_HAZARD_TOLERANCE:
            break
    return mean_shift, (covariance + covariance.T) / 2
