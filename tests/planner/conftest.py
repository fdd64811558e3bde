import numpy as np
import pytest

from flashmt.inference.distributions import load_bundled_prior
from flashmt.memory.kalman import LearnerPosterior
from flashmt.planner.grid import StateGrid
from flashmt.planner.inputs import CardArrays, DeckGroup, GoalSpec, NewCardArrays
from flashmt.planner.learner_model import RATINGS, LearnerModel, ReviewCostModel
from flashmt.planner.solver import TransitionTables, solve_policy


@pytest.fixture(scope="package")
def learner_model():
    """The model of a new learner under the bundled prior."""
    posterior = LearnerPosterior.from_population(load_bundled_prior().population)
    return LearnerModel(posterior.parameters, ReviewCostModel())


@pytest.fixture(scope="package")
def policy(learner_model):
    grid = StateGrid.from_points(learner_model, np.zeros((0, 0)), np.array([-1.0, 1.0]))
    return solve_policy(learner_model, TransitionTables.from_learner_model(learner_model, grid))


@pytest.fixture(scope="package")
def build_group(learner_model):
    """A factory of groups without siblings, whose started cards are due evenly over the next ten days."""

    def build_deck_group(started_count=0, new_count=0, group_index=0, **goal_fields):
        rng = np.random.default_rng(group_index)
        points = learner_model.compute_initial_points(0.0, rng.choice(RATINGS, started_count))
        points = learner_model.compute_next_points(points, 3, rng.choice(RATINGS[1:], started_count))
        due_day = np.arange(started_count) % 10
        note_ids = group_index * 10**6 + np.arange(started_count + new_count)
        started_cards = CardArrays(
            points=points,
            last_review_day=due_day - 10,
            due_day=due_day,
            is_pinned=np.zeros(started_count, bool),
            group_index=np.full(started_count, group_index),
            note_id=note_ids[:started_count],
            weight=np.ones(started_count),
            importance=np.ones(started_count),
        )
        new_cards = NewCardArrays(np.zeros(new_count), note_ids[started_count:])
        return DeckGroup(GoalSpec(**goal_fields), started_cards, new_cards)

    return build_deck_group
