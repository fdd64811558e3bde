"""Whether a failed card is repeated on the same day.

Where a time limit is binding, a repeat displaces another card, so it must be worth its price like any review.
What a repeat adds differs widely between learners, and is part of each learner's posterior.
"""

from collections.abc import Callable

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.planner.grid import StateGrid
from flashmt.planner.selection import DayPlanner
from flashmt.rating import Rating

# One in this many failed cards is repeated regardless, so that the effect of repeats stays observable.
_EXPLORATION_PERIOD = 8
# Until the model rests on this many of the learner's own reviews, every failed card is repeated.
_MIN_REVIEW_COUNT = 50
# A repeat is omitted only if its gain is below this fraction of its price. The gain is uncertain, and
# learners expect a repeat.
_MIN_GAIN_FRACTION = 2 / 3


def is_repeat_optional(planner: DayPlanner, group_index: int) -> bool:
    """Return whether the group's failed cards are repeated only if `should_repeat_card` says so."""
    return (
        planner.allocations[group_index].is_time_scarce
        and planner.learner_model.review_count >= _MIN_REVIEW_COUNT
    )


def should_repeat_card(
    planner: DayPlanner, point: FloatArray, group_index: int, *, seed: int, importance: float = 1.0
) -> bool:
    """Return whether a card that has just been failed is repeated today.

    A failed repeat counts as no loss: the model lowers the state for what the failure reveals, not causes.

    Args:
        planner: Today's policies.
        point: The card's memory state after the failure, followed by its difficulty.
        group_index: The card's deck group, for which `is_repeat_optional` must hold.
        seed: Selects the cards that are repeated for exploration.
        importance: The card's importance.
    """
    assert planner.policy
    if seed % _EXPLORATION_PERIOD == 0:
        return True
    learner_model = planner.learner_model
    points = np.column_stack([point, learner_model.compute_next_points(point, 0, np.array(Rating.GOOD))])
    if exam_policy := planner.exam_policies.get(group_index):
        price = np.exp(exam_policy.log_prices[0])
        costs = _extrapolate_costs(
            lambda points: exam_policy.compute_end_of_day_cost(points, importance), exam_policy.grid, points
        )
    else:
        policy = planner.policy.select_card_policy(group_index, importance)
        [price] = policy.prices
        costs = _extrapolate_costs(
            lambda points: policy.grid.interpolate_table(policy.values, points), policy.grid, points
        )
    pass_probability = learner_model.predict_repeat_recall(point)
    gain = pass_probability * (costs[0] - costs[1])
    seconds = np.dot(
        learner_model.cost_model.compute_rating_probabilities(pass_probability),
        learner_model.cost_model.review_answer_seconds,
    )
    return bool(gain > _MIN_GAIN_FRACTION * price * seconds)


def _extrapolate_costs(
    interpolate_costs: Callable[[FloatArray], FloatArray], grid: StateGrid, points: FloatArray
) -> FloatArray:
    """Return the cost-to-go of `points`, extended linearly beyond `grid`, which covers repeated cards."""
    boundary_points = np.clip(points, grid.low[:, None], grid.high[:, None])
    boundary_costs, mirrored_costs = np.split(
        interpolate_costs(np.hstack([boundary_points, 2 * boundary_points - points])), 2
    )
    return np.asarray(2 * boundary_costs - mirrored_costs)
