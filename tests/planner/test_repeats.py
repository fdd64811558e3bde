from dataclasses import replace

import numpy as np
import pytest

from flashmt.memory.model import compute_initial_state
from flashmt.planner.allocation import Allocation
from flashmt.planner.exam import ExamProblem
from flashmt.planner.repeats import is_repeat_optional, should_repeat_card
from flashmt.planner.selection import DayPlanner
from flashmt.rating import Rating

EFFECTIVE_REPEAT = {"repeat": 1.0, "ease_repeat_pass": 0.5}
INEFFECTIVE_REPEAT = {"repeat": -12.0, "ease_repeat_pass": 0.0, "ease_slow": 0.0}


@pytest.fixture(params=["long term", "exam"])
def decide_repeat(request, learner_model, policy, build_group):
    """Return a function that decides on a failed new card, for a learner with the given parameters."""
    exam_policies = {}
    if request.param == "exam":
        grid = policy.grid.build_coarse_grid()
        problem = ExamProblem.from_group(learner_model, grid, build_group(new_count=100), 5)
        exam_policies[0] = problem.build_policy(np.full(5, np.log(5e-4)), np.ones(5), 3)

    def decide(parameter_values, seed=1):
        model = replace(learner_model, parameters=learner_model.parameters._replace(**parameter_values))
        allocation = Allocation(policy.prices[5], np.inf, 900, is_time_scarce=True)
        day_policy = policy.interpolate_at_prices([allocation.price])
        point = np.array([*compute_initial_state(model.parameters, 0.0, Rating.AGAIN, 10.0), 0.0])
        return should_repeat_card(
            DayPlanner(model, day_policy, [allocation], exam_policies), point, 0, seed=seed
        )

    return decide


def test_card_is_repeated_if_repeats_are_effective(decide_repeat):
    assert decide_repeat(EFFECTIVE_REPEAT)


def test_one_card_in_eight_is_repeated_if_repeats_are_ineffective(decide_repeat):
    assert sum(decide_repeat(INEFFECTIVE_REPEAT, seed) for seed in range(16)) == 2


@pytest.mark.parametrize(
    ("is_time_scarce", "review_count", "expected"),
    [(True, 500, True), (False, 500, False), (True, 10, False)],
)
def test_repeat_is_optional_only_with_scarce_time_and_reviews(
    learner_model, is_time_scarce, review_count, expected
):
    allocation = Allocation(0.1, np.inf, 900, is_time_scarce=is_time_scarce)
    planner = DayPlanner(replace(learner_model, review_count=review_count), None, [allocation], {})
    assert is_repeat_optional(planner, 0) == expected
