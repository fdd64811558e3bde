"""The due days that a new plan assigns to the started cards of one deck group."""

from dataclasses import replace

import numpy as np

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.planner.allocation import Allocation, ExamPolicy
from flashmt.planner.cold_start import COLD_START_REVIEW_COUNT
from flashmt.planner.exam_priority import select_exam_reviews
from flashmt.planner.inputs import UNSCHEDULED_DAY, CardArrays, DeckGroup, WeeklyBudget
from flashmt.planner.learner_model import LearnerModel
from flashmt.planner.load_balancer import move_to_study_days, reschedule_after_exam, reschedule_due_days


def compute_long_term_due_days(
    cards: CardArrays,
    ideal_days: FloatArray,
    budget: WeeklyBudget,
    mean_daily_reviews: float,
    *,
    review_count: int,
    has_previous_plan: bool,
) -> IntArray:
    """Return the due day offset of each card in a group without an exam.

    Two kinds of card are never postponed: every card during the cold start, when the model is not yet
    reliable, and overdue cards, which trying out a goal would otherwise remove from the backlog.

    Args:
        cards: The cards with their current due days.
        ideal_days: Each card's optimal long-term interval.
        budget: The weekday weights.
        mean_daily_reviews: The group's recent daily load, or 0 if it is unknown.
        review_count: The number of reviews that the learner's model is based on.
        has_previous_plan: If false, overdue cards can be postponed, because due days that were restored from
            the event log may only appear overdue.
    """
    due_days = reschedule_due_days(cards, ideal_days, budget, mean_daily_reviews)
    is_cold_start = review_count < COLD_START_REVIEW_COUNT
    is_overdue = (cards.due_day < 0) & has_previous_plan
    cannot_postpone = (is_cold_start | is_overdue) & (cards.due_day != UNSCHEDULED_DAY)
    return np.where(cannot_postpone, np.minimum(due_days, move_to_study_days(cards, budget)), due_days)


def compute_timed_exam_due_days(
    learner_model: LearnerModel,
    group: DeckGroup,
    ideal_days: FloatArray,
    budget: WeeklyBudget,
    allocation: Allocation,
) -> IntArray:
    """Return the due day offset of each card in a group whose exam fills a time budget.

    The cards that today's time reaches are due today. Pinned cards, and scheduled cards that were reviewed
    today, keep their due days. Cards that need no review before the exam are distributed over the days after
    it, by their optimal long-term intervals `ideal_days`.
    """
    assert allocation.exam_policy
    cards = group.started_cards
    exam_day = allocation.exam_policy.days_until_exam
    review_days = allocation.exam_policy.compute_review_days(
        cards.points, cards.last_review_day, 1, cards.importance
    )
    bound_days = cards.last_review_day + allocation.evidence.max_interval_days
    review_days = np.where(bound_days > 0, np.minimum(review_days, bound_days), review_days)
    review_days[select_exam_reviews(learner_model, group, allocation, budget.get_weekday_weight(0))] = 0

    is_movable = ~cards.is_pinned & ((cards.last_review_day < 0) | (cards.due_day == UNSCHEDULED_DAY))
    due_days = np.where(is_movable, np.minimum(review_days, exam_day), cards.due_day).astype(np.int64)
    due_days = move_to_study_days(replace(cards, due_day=due_days), budget)
    post_exam_rows = np.flatnonzero(is_movable & (due_days >= exam_day))
    due_days[post_exam_rows] = reschedule_after_exam(
        cards[post_exam_rows],
        ideal_days[post_exam_rows],
        budget,
        exam_day,
        allocation.seconds_per_day / learner_model.cost_model.mean_review_seconds,
    )
    return due_days


def add_exam_reviews(cards: CardArrays, long_term_due_days: IntArray, exam_policy: ExamPolicy) -> IntArray:
    """Return the due day offsets for an exam without a time budget.

    A card keeps a due day that precedes the exam, unless `long_term_due_days` is earlier. Any other card is
    advanced if `exam_policy` reviews it, but not to today, unless the exam is tomorrow.
    """
    exam_day = exam_policy.days_until_exam
    first_day = int(exam_day > 1)
    review_days = exam_policy.compute_review_days(
        cards.points, cards.last_review_day, first_day, cards.importance
    )
    is_scheduled = (cards.due_day != UNSCHEDULED_DAY) & (cards.due_day < exam_day)
    due_days = np.where(is_scheduled, np.minimum(cards.due_day, long_term_due_days), long_term_due_days)
    is_advanced = (due_days >= exam_day) & ~cards.is_pinned & (cards.last_review_day < 0)
    return np.where(is_advanced, np.minimum(review_days, due_days), due_days).astype(np.int64)
