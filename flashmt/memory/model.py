"""The memory model of one card: state transitions and recall probability.

The functions share these arguments, which broadcast against each other:

    difficulty    The item's difficulty. 0 is average, and higher is harder.
    elapsed_days  Study days since the card was last seen. 0 is a same-day repeat.
    rating        A `Rating`, or 0 if the card was shown but not tested.
    seconds       The answer time, or 0 or NaN if unknown.
    xp            The array namespace; see `flashmt.memory.arrays`.

No function branches on data in Python, so that PyTensor can trace and differentiate all of them.
"""

import math
from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import Array, ArrayNamespace
from flashmt.memory.parameters import ModelParameters
from flashmt.rating import Rating

MEMORY_MODEL_VERSION = 4
"""The version of the formulas. Stored states, posteriors and populations of another version are invalid."""

# Plain integers, which avoid an enum attribute lookup in every state transition.
_AGAIN = Rating.AGAIN.value
_HARD = Rating.HARD.value
_GOOD = Rating.GOOD.value

_SAME_DAY_ELAPSED_DAYS = 0.02  # the elapsed time assumed for a same-day repeat
_REPEAT_EVIDENCE_WEIGHT = 0.3  # relative to 1 for a review on a later day
_DEFAULT_ANSWER_SECONDS = 8.0
_MIN_ANSWER_SECONDS = 0.5
_MAX_ANSWER_SECONDS = 60.0
_IDLE_THRESHOLD_SECONDS = 300.0  # a longer answer time is treated as unknown
_IMPORTED_INTERVAL_RECALL = 0.9
_IMPORTED_INTERVAL_EASE_GAIN = 0.25
_MIN_STRENGTH = -6.0
_MAX_STRENGTH = 11.0
_MIN_HAZARD = 1e-4
_MAX_HAZARD = 20.0

# Four-point Gauss-Hermite quadrature over a normal log hazard. The nodes are in ± standard deviations.
_INNER_QUADRATURE_NODE = math.sqrt(3 - math.sqrt(6))
_OUTER_QUADRATURE_NODE = math.sqrt(3 + math.sqrt(6))
_OUTER_QUADRATURE_WEIGHT = (3 - math.sqrt(6)) / 12
_INNER_QUADRATURE_WEIGHT = 0.5 - _OUTER_QUADRATURE_WEIGHT


class MemoryState(NamedTuple):
    """One learner's memory of a card, or arrays of such states."""

    strength: Array
    """The log of the time scale, in days, at which the forgetting curve enters its power-law tail."""
    ease: Array
    """How much easier the card has been for this learner than its difficulty predicts."""
    ease_gain: Array
    """The gain of the next update of `ease`. It starts at 1 and decreases towards 0 with each answer."""


class _AnswerFeatures(NamedTuple):
    """The regression features of an answer: 0/1 indicators of its rating, and its duration."""

    shown: Array
    again: Array
    hard: Array
    easy: Array
    log_relative_duration: Array
    """For a pass, the log of the answer time over `_DEFAULT_ANSWER_SECONDS`. Otherwise 0."""

    @classmethod
    def from_rating(cls, rating: Array, seconds: Array, xp: ArrayNamespace) -> _AnswerFeatures:
        """Compute the features of an answer from its rating and its answer time."""
        is_tested = 1.0 * (rating > 0)
        is_passed = 1.0 * (rating > _AGAIN)
        is_above_hard = 1.0 * (rating > _HARD)
        is_easy = 1.0 * (rating > _GOOD)
        is_timed = (seconds > 0) & (seconds < _IDLE_THRESHOLD_SECONDS)
        duration = xp.where(is_timed, seconds, _DEFAULT_ANSWER_SECONDS)
        duration = xp.minimum(xp.maximum(duration, _MIN_ANSWER_SECONDS), _MAX_ANSWER_SECONDS)
        log_relative_duration = is_passed * xp.log(duration / _DEFAULT_ANSWER_SECONDS)
        return cls(
            1 - is_tested, is_tested - is_passed, is_passed - is_above_hard, is_easy, log_relative_duration
        )

    def compute_ease_adjustment(self, parameters: ModelParameters) -> Array:
        """Compute the change of ease that is due to the rating and the answer time."""
        return (
            parameters.ease_hard * self.hard
            + parameters.ease_easy * self.easy
            + parameters.ease_slow * self.log_relative_duration
        )


def compute_initial_state(
    parameters: ModelParameters, difficulty: Array, rating: Array, seconds: Array, xp: ArrayNamespace = np
) -> MemoryState:
    """Compute a card's state after it is first seen. The result does not depend on `difficulty`."""
    answer = _AnswerFeatures.from_rating(rating, seconds, xp)
    strength = (
        parameters.first
        + parameters.first_shown * answer.shown
        + parameters.first_again * (answer.again + answer.shown)
        + parameters.first_hard * answer.hard
        + parameters.first_easy * answer.easy
    )
    ease = (
        parameters.first_ease
        + parameters.first_ease_again * (answer.again + answer.shown)
        + answer.compute_ease_adjustment(parameters)
    )
    return MemoryState(strength, ease, 1 + 0 * strength)  # `0 * strength` broadcasts in every namespace


def compute_state_from_interval(
    parameters: ModelParameters, difficulty: Array, interval_days: Array, xp: ArrayNamespace = np
) -> MemoryState:
    """Compute the state of a card that was imported with an interval and no review log.

    The state is the one whose recall is `_IMPORTED_INTERVAL_RECALL` after `interval_days`.
    """
    hazard_over_rate = -math.log(_IMPORTED_INTERVAL_RECALL) * xp.exp(-parameters.decay - difficulty)
    log_relative_elapsed = xp.log(xp.expm1(xp.minimum(hazard_over_rate, 30.0))) * xp.exp(-parameters.shape)
    strength = _clip_strength(xp.log(interval_days) - log_relative_elapsed, xp)
    return MemoryState(strength, 0 * strength, _IMPORTED_INTERVAL_EASE_GAIN + 0 * strength)


def initialize_state(
    parameters: ModelParameters,
    difficulty: Array,
    rating: Array,
    seconds: Array,
    imported_interval_days: Array,
    xp: ArrayNamespace = np,
) -> MemoryState:
    """Compute a card's state after its first row, from `imported_interval_days` where that is positive."""
    imported = compute_state_from_interval(parameters, difficulty, xp.maximum(imported_interval_days, 1), xp)
    answered = compute_initial_state(parameters, difficulty, rating, seconds, xp)
    return MemoryState(
        *(xp.where(imported_interval_days > 0, *fields) for fields in zip(imported, answered, strict=True))
    )


def predict_recall(
    parameters: ModelParameters,
    state: MemoryState,
    difficulty: Array,
    elapsed_days: Array,
    xp: ArrayNamespace = np,
) -> Array:
    """Predict the probability of a pass, averaged over `parameters.log_hazard_variance`."""
    log_relative_elapsed = _compute_log_relative_elapsed(state, elapsed_days, xp)
    hazard = _compute_spaced_hazard(parameters, state, difficulty, log_relative_elapsed, xp)
    log_hazard_sd = parameters.log_hazard_variance**0.5
    inner_factor = xp.exp(_INNER_QUADRATURE_NODE * log_hazard_sd)
    outer_factor = xp.exp(_OUTER_QUADRATURE_NODE * log_hazard_sd)
    inner_sum = xp.exp(hazard * -inner_factor) + xp.exp(hazard / -inner_factor)
    outer_sum = xp.exp(hazard * -outer_factor) + xp.exp(hazard / -outer_factor)
    return _INNER_QUADRATURE_WEIGHT * inner_sum + _OUTER_QUADRATURE_WEIGHT * outer_sum


def compute_log_odds(
    parameters: ModelParameters,
    state: MemoryState,
    difficulty: Array,
    elapsed_days: Array,
    xp: ArrayNamespace = np,
) -> Array:
    """Compute the log odds of a pass, for use in a likelihood."""
    return -xp.log(xp.expm1(compute_hazard(parameters, state, difficulty, elapsed_days, xp)))


def compute_hazard(
    parameters: ModelParameters,
    state: MemoryState,
    difficulty: Array,
    elapsed_days: Array,
    xp: ArrayNamespace = np,
) -> Array:
    """Compute the cumulative hazard, `-log P(pass)`, ignoring `parameters.log_hazard_variance`.

    A same-day repeat tests short-term memory and has a separate logistic formula. It is still informative
    about the learner and the item.
    """
    log_relative_elapsed = _compute_log_relative_elapsed(state, elapsed_days, xp)
    spaced_hazard = _compute_spaced_hazard(parameters, state, difficulty, log_relative_elapsed, xp)
    repeat_failure_logit = (
        parameters.practice
        + parameters.decay
        + difficulty
        - parameters.practice_ease * state.ease
        - parameters.practice_strength * state.strength
    )
    repeat_hazard = xp.log1p(xp.exp(xp.minimum(repeat_failure_logit, _MAX_HAZARD))) + _MIN_HAZARD
    return xp.where(elapsed_days > 0, spaced_hazard, repeat_hazard)


def compute_next_state(
    parameters: ModelParameters,
    state: MemoryState,
    difficulty: Array,
    elapsed_days: Array,
    rating: Array,
    seconds: Array,
    xp: ArrayNamespace = np,
) -> MemoryState:
    """Compute a card's state after it is seen again, `elapsed_days` after it had `state`."""
    answer = _AnswerFeatures.from_rating(rating, seconds, xp)
    is_spaced = elapsed_days > 0
    log_relative_elapsed = _compute_log_relative_elapsed(state, elapsed_days, xp)
    after_pass = _compute_strength_after_pass(parameters, state, answer, is_spaced, log_relative_elapsed, xp)
    after_lapse = _compute_strength_after_lapse(parameters, state, is_spaced, xp)
    strength = _clip_strength(xp.where(answer.again > 0, after_lapse, after_pass), xp)

    hazard = _compute_spaced_hazard(parameters, state, difficulty, log_relative_elapsed, xp)
    prediction_error = -xp.expm1(-hazard) - answer.again
    innovation = xp.where(
        is_spaced,
        xp.exp(parameters.ease_surprise) * prediction_error + parameters.ease_young,
        parameters.ease_repeat * answer.again + parameters.ease_repeat_pass * (1 - answer.again),
    )
    mean_reversion = xp.where(is_spaced, _compute_sigmoid(parameters.ease_fading, xp) * state.ease, 0.0)
    ease_change = state.ease_gain * (innovation + answer.compute_ease_adjustment(parameters)) - mean_reversion
    ease = state.ease + (1 - answer.shown) * ease_change
    evidence_weight = (1 - answer.shown) * xp.where(is_spaced, 1.0, _REPEAT_EVIDENCE_WEIGHT)
    return MemoryState(strength, ease, state.ease_gain / (1 + state.ease_gain * evidence_weight))


def _compute_strength_after_pass(
    parameters: ModelParameters,
    state: MemoryState,
    answer: _AnswerFeatures,
    is_spaced: Array,
    log_relative_elapsed: Array,
    xp: ArrayNamespace,
) -> Array:
    # Review logs identify this exponent poorly, because a scheduler chose their intervals. It is bounded to
    # (0.5, 1): below 0.5, the planner would find daily massed practice optimal.
    spacing_exponent = (1 + _compute_sigmoid(parameters.growth_spacing, xp)) / 2
    spaced_log_growth = (
        parameters.growth
        + _compute_sigmoid(parameters.growth_strength, xp) * state.strength
        + spacing_exponent * xp.log(xp.log1p(xp.exp(log_relative_elapsed)))
        + parameters.growth_ease * state.ease
        + parameters.growth_slow * answer.log_relative_duration
    )
    time_scale_days = xp.exp(state.strength)
    # A same-day pass adds almost nothing once the time scale is several days.
    repeat_log_growth = parameters.repeat - xp.log1p(time_scale_days)
    rating_offset = (
        parameters.growth_shown * answer.shown
        + parameters.growth_hard * answer.hard
        + parameters.growth_easy * answer.easy
    )
    log_growth = xp.where(is_spaced, spaced_log_growth, repeat_log_growth) + rating_offset
    return xp.log(time_scale_days + xp.exp(log_growth))


def _compute_strength_after_lapse(
    parameters: ModelParameters, state: MemoryState, is_spaced: Array, xp: ArrayNamespace
) -> Array:
    retained_strength = parameters.lapse + _compute_sigmoid(parameters.lapse_strength, xp) * state.strength
    spaced_loss = xp.log1p(xp.exp(state.strength - retained_strength))
    return state.strength - xp.where(is_spaced, spaced_loss, xp.exp(parameters.lapse_repeat))


def _compute_log_relative_elapsed(state: MemoryState, elapsed_days: Array, xp: ArrayNamespace) -> Array:
    return xp.log(xp.maximum(elapsed_days, _SAME_DAY_ELAPSED_DAYS)) - state.strength


def _compute_spaced_hazard(
    parameters: ModelParameters,
    state: MemoryState,
    difficulty: Array,
    log_relative_elapsed: Array,
    xp: ArrayNamespace,
) -> Array:
    """Compute `-log recall`, where `recall = (1 + (elapsed_days / exp(strength))^shape)^-decay_rate`."""
    decay_rate = xp.exp(parameters.decay + difficulty - xp.exp(parameters.ease_weight) * state.ease)
    hazard = decay_rate * xp.log1p(xp.exp(xp.exp(parameters.shape) * log_relative_elapsed))
    return xp.minimum(hazard + _MIN_HAZARD, _MAX_HAZARD)


def _compute_sigmoid(logit: Array, xp: ArrayNamespace) -> Array:
    return 1 / (1 + xp.exp(-logit))


def _clip_strength(strength: Array, xp: ArrayNamespace) -> Array:
    return xp.minimum(xp.maximum(strength, _MIN_STRENGTH), _MAX_STRENGTH)
