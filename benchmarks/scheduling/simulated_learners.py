"""Simulated learners from three families of memory model, none of which is flashmt's.

A seed determines each learner's memory parameters, rating probabilities and answer durations. Each memory
model has `sample_initial_state`, `predict_recall` and `compute_next_state`. Times are in days.
"""

import math
import random

from fsrs_rs_python import DEFAULT_PARAMETERS, FSRS

# A review within this time of the previous one is a same-day repeat, with a constant recall.
SAME_DAY_THRESHOLD_DAYS = 0.25
SAME_DAY_RECALL = 0.85


class PowerLawMemory:
    """FSRS-6 with randomly perturbed default weights, which Anki's scheduler can therefore fit exactly."""

    def __init__(self, rng):
        initial_stability_scale = math.exp(rng.gauss(0, 0.4))
        self.weights = [
            weight * (initial_stability_scale if index < 4 else math.exp(rng.gauss(0, 0.05)))
            for index, weight in enumerate(DEFAULT_PARAMETERS)
        ]
        self.fsrs = FSRS(self.weights)

    def sample_initial_state(self, rating, rng):
        return self.compute_next_state(None, 0, rating)

    def predict_recall(self, state, elapsed_days):
        if elapsed_days < SAME_DAY_THRESHOLD_DAYS:
            return SAME_DAY_RECALL
        return predict_fsrs_recall(self.weights, state, elapsed_days)

    def compute_next_state(self, state, elapsed_days, rating):
        return compute_fsrs_transition(self.fsrs, state, round(elapsed_days), rating).memory


class ExponentialMemory:
    """A stretched exponential whose time scale grows more after a review at lower recall.

    The state is the time scale and a latent ease that differs between cards.
    """

    def __init__(self, rng):
        self.initial_scale = 30 * math.exp(rng.gauss(0, 0.4))
        self.gain = rng.uniform(11, 17)
        self.exponent = rng.uniform(0.55, 0.75)

    def sample_initial_state(self, rating, rng):
        ease = rng.gauss(0.2 * (rating - 3), 0.3)
        return self.initial_scale * 2.2 ** (rating - 3), ease

    def predict_recall(self, state, elapsed_days):
        if elapsed_days < SAME_DAY_THRESHOLD_DAYS:
            return SAME_DAY_RECALL
        scale, _ = state
        return math.exp(-((elapsed_days / scale) ** self.exponent))

    def compute_next_state(self, state, elapsed_days, rating):
        scale, ease = state
        if elapsed_days < SAME_DAY_THRESHOLD_DAYS:
            return scale * (1.3 if rating > 1 else 0.8), ease
        if rating == 1:
            return min(scale, 3 * math.sqrt(scale)), ease
        spacing_factor = (1 - self.predict_recall(state, elapsed_days)) ** 0.7
        growth = self.gain * spacing_factor * math.exp(ease + 0.3 * (rating - 3)) * scale**-0.1
        return scale * (1 + growth), ease


class TraceMemory:
    """ACT-R: each review adds a trace with power-law decay, which is faster if the activation was higher.

    The state is a latent ease and a tuple of traces, each an age and a decay exponent.
    """

    def __init__(self, rng):
        self.threshold = rng.gauss(-1.5, 0.15)
        self.decay_slope = rng.uniform(0.2, 0.3)

    def sample_initial_state(self, rating, rng):
        return rng.gauss(0.2 * (rating - 3), 0.15), ((0.0, 0.25),)

    def predict_recall(self, state, elapsed_days):
        if elapsed_days < SAME_DAY_THRESHOLD_DAYS:
            return SAME_DAY_RECALL
        ease, traces = state
        activation = math.log(self._sum_traces(traces, elapsed_days))
        return 1 / (1 + math.exp((self.threshold - ease - activation) / 0.45))

    def compute_next_state(self, state, elapsed_days, rating):
        ease, traces = state
        trace_sum = self._sum_traces(traces, max(elapsed_days, SAME_DAY_THRESHOLD_DAYS))
        new_trace = (0.0, 0.2 + min(self.decay_slope * trace_sum, 0.8))
        return ease, (*((age + elapsed_days, decay) for age, decay in traces), new_trace)

    def _sum_traces(self, traces, elapsed_days):
        return sum((age + elapsed_days + 0.5) ** -decay for age, decay in traces)


MEMORY_FAMILIES = {"power law": PowerLawMemory, "exponential": ExponentialMemory, "traces": TraceMemory}


class SimulatedLearner:
    """A learner with a memory of one of `MEMORY_FAMILIES`. Cards are identified by index."""

    def __init__(self, family, seed):
        self.name = f"{family} {seed}"
        rng = random.Random(self.name)
        self.memory = MEMORY_FAMILIES[family](rng)
        self.first_rating_weights = [
            rng.uniform(low, high) for low, high in ((2, 4), (0.5, 1.5), (3, 6), (0.3, 1.5))
        ]
        self.pass_rating_weights = [rng.uniform(0.5, 2.5), 7, rng.uniform(0.3, 1.5)]
        base_seconds = rng.uniform(8, 13)
        self.seconds_by_rating = [base_seconds * factor for factor in (rng.uniform(1.3, 2), 1.4, 1, 0.75)]
        self.started_cards = {}
        """The memory state, the last review day and the random generator of each card."""
        self.review_seconds = 0.0

    def answer_card(self, card_index, day):
        """Return a rating and its seconds. Each card's random stream is the same under every scheduler."""
        if card_index in self.started_cards:
            state, last_day, rng = self.started_cards[card_index]
            (pass_rating,) = rng.choices((2, 3, 4), self.pass_rating_weights)
            rating = pass_rating if rng.random() < self.memory.predict_recall(state, day - last_day) else 1
            next_state = self.memory.compute_next_state(state, day - last_day, rating)
        else:
            rng = random.Random(f"{self.name} {card_index}")
            (rating,) = rng.choices((1, 2, 3, 4), self.first_rating_weights)
            next_state = self.memory.sample_initial_state(rating, rng)
        seconds = self.seconds_by_rating[rating - 1] * rng.lognormvariate(-0.045, 0.3)
        if card_index in self.started_cards:
            self.review_seconds += seconds
        self.started_cards[card_index] = (next_state, day, rng)
        return rating, seconds

    def count_remembered(self, day):
        """Return the expected number of cards recalled on `day`."""
        return sum(
            self.memory.predict_recall(state, day - last_day)
            for state, last_day, _ in self.started_cards.values()
        )


def compute_fsrs_transition(fsrs, state, elapsed_days, rating, desired_retention=0.9):
    """Return FSRS's next `memory` state and `interval` for `rating`."""
    next_states = fsrs.next_states(state, desired_retention, elapsed_days)
    return getattr(next_states, ("again", "hard", "good", "easy")[rating - 1])


def predict_fsrs_recall(weights, state, elapsed_days):
    """Return the retrievability of FSRS-6."""
    decay = weights[20]
    return (1 + elapsed_days / state.stability * (0.9 ** (-1 / decay) - 1)) ** -decay
