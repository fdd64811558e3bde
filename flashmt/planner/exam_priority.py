"""The choice of today's reviews for an exam that fills a time budget."""

from dataclasses import replace

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.planner.allocation import Allocation
from flashmt.planner.inputs import DeckGroup
from flashmt.planner.learner_model import LearnerModel
from flashmt.planner.selection import Candidates, DayPlanner, PriorityClass

_MAX_EXPLORATION_FRACTION = 1 / 3  # of a day's time
# Reviews are made due for this multiple of the day's time, because the day can go faster than expected.
_TIME_MARGIN_FACTOR = 1.15


def prioritize_exploratory_reviews(
    planner: DayPlanner,
    reviews: Candidates,
    elapsed_days: IntArray,
    budget_seconds: FloatArray,
    spent_seconds: FloatArray,
) -> Candidates:
    """Return `reviews`, with each exam's best reviews that have reached the bound of `cold_start` first.

    Args:
        planner: Today's policies.
        reviews: The review candidates.
        elapsed_days: The days since each candidate's last review.
        budget_seconds: Today's time limit, shape (groups,).
        spent_seconds: The time already spent today, shape (groups,).
    """
    scores = reviews.priority_score.copy()
    for group_index in planner.exam_policies:
        rows = np.flatnonzero(
            (reviews.group_index == group_index)
            & (reviews.priority_class == PriorityClass.EXAM)
            & (elapsed_days >= planner.allocations[group_index].evidence.max_interval_days)
        )
        rows = rows[np.argsort(-scores[rows])]
        seconds = reviews.expected_seconds[rows]
        reserved_seconds = (
            _MAX_EXPLORATION_FRACTION * budget_seconds[group_index] - spent_seconds[group_index]
        )
        scores[rows[seconds.cumsum() - seconds < reserved_seconds]] = np.inf
    return replace(reviews, priority_score=scores)


def select_exam_reviews(
    learner_model: LearnerModel, group: DeckGroup, allocation: Allocation, weekday_weight: float
) -> Array:
    """Return the mask of the started cards that today's time reaches, in competition with the new cards."""
    assert allocation.exam_policy
    planner = DayPlanner(learner_model, None, [allocation], {0: allocation.exam_policy})
    cards = replace(group.started_cards, group_index=np.zeros(len(group.started_cards), np.int64))
    budget_seconds = np.array([allocation.seconds_per_day * weekday_weight])
    reviews = planner.build_review_candidates(cards, np.arange(len(cards)))
    reviews = prioritize_exploratory_reviews(
        planner, reviews, -cards.last_review_day, budget_seconds, np.zeros(1)
    )
    positions = np.arange(len(group.new_cards))
    new_cards = planner.build_new_card_candidates(
        np.zeros_like(positions), len(cards) + positions, positions, {0: group.new_cards.weights}
    )
    candidates = reviews.merge_and_rank(new_cards)
    note_ids = np.append(cards.note_id, group.new_cards.note_id)[candidates.card_key]
    candidates = planner.filter_siblings(candidates, note_ids, cards.note_id[cards.last_review_day == 0])
    is_selected = candidates.select_within_limits(
        np.array([allocation.new_card_limit], float),
        _TIME_MARGIN_FACTOR * budget_seconds,
        np.array([np.inf]),
        np.zeros(1, np.int64),
    )
    return np.isin(np.arange(len(cards)), candidates.card_key[is_selected])
