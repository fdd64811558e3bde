"""Reuse of a solved policy until the learner model or the cards have drifted from its inputs."""

from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.planner.grid import StateGrid
from flashmt.planner.inputs import DeckGroup
from flashmt.planner.learner_model import RATINGS, LearnerModel
from flashmt.planner.policy import ReviewPolicy
lazy from flashmt.planner.solver import TransitionTables, solve_policy

# The limit on the mean change in log odds of recall, and on each change in the other solver inputs.
_MAX_INPUT_DRIFT = 0.06
_MAX_SAMPLE_CARDS_PER_GROUP = 2000


class PolicySolution(NamedTuple):
    """A policy and the inputs for which it was solved."""

    policy: ReviewPolicy
    solver_inputs: FloatArray
    """The model's signature, 4 log review costs, 2 scaled difficulty bounds and 4 pass probabilities."""

    @classmethod
    def solve_or_reuse(
        cls, learner_model: LearnerModel, groups: list[DeckGroup], previous: PolicySolution | None
    ) -> PolicySolution:
        """Return `previous` if it is still valid, or else a new solution. Only solving imports SciPy."""
        empty_points = learner_model.compute_initial_points(0.0, RATINGS[:0])
        samples = [group.started_cards.sample_by_strength(_MAX_SAMPLE_CARDS_PER_GROUP) for group in groups]
        points = np.hstack([empty_points, *(sample.points for sample in samples)])
        difficulties = np.hstack([points[-1], *(group.new_cards.difficulty for group in groups)])
        if not len(difficulties):
            difficulties = np.zeros(1)
        solver_inputs = np.hstack(
            [
                learner_model.compute_signature().ravel(),
                np.log(learner_model.cost_model.review_seconds_by_rating),
                np.quantile(difficulties, (0.01, 0.99)) / 3,
                learner_model.cost_model.pass_rating_probabilities,
            ]
        )
        if (
            previous
            and _compute_input_drift(previous.solver_inputs, solver_inputs) < _MAX_INPUT_DRIFT
            and previous.policy.grid.covers_points(points)
        ):
            return previous
        grid = StateGrid.from_points(learner_model, points, difficulties)
        tables = TransitionTables.from_learner_model(learner_model, grid)
        return cls(solve_policy(learner_model, tables), solver_inputs)


def _compute_input_drift(previous_inputs: FloatArray, current_inputs: FloatArray) -> float:
    log_odds_changes, cost_changes, difficulty_changes, probability_changes = np.split(
        current_inputs - previous_inputs, [-10, -6, -4]
    )
    # Only a wider difficulty range counts. A narrower one, such as that of a single deck, is still covered.
    min_difficulty_change, max_difficulty_change = difficulty_changes
    return float(
        max(
            np.abs(log_odds_changes).mean(),
            *np.abs(cost_changes),
            -min_difficulty_change,
            max_difficulty_change,
            *np.abs(probability_changes),
        )
    )
