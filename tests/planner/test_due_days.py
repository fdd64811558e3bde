import numpy as np
import pytest

from flashmt.planner.cold_start import COLD_START_REVIEW_COUNT
from flashmt.planner.due_days import compute_long_term_due_days
from flashmt.planner.inputs import CardArrays, WeeklyBudget


@pytest.mark.parametrize(
    ("due_day", "review_count", "has_previous_plan", "is_postponed"),
    [
        pytest.param(2, COLD_START_REVIEW_COUNT, True, True, id="upcoming"),
        pytest.param(2, 0, True, False, id="cold_start"),
        pytest.param(-2, COLD_START_REVIEW_COUNT, True, False, id="overdue"),
        pytest.param(-2, COLD_START_REVIEW_COUNT, False, True, id="overdue_without_plan"),
    ],
)
def test_long_term_due_days_postpone_only_eligible_cards(
    due_day, review_count, has_previous_plan, is_postponed
):
    cards = CardArrays(
        points=np.zeros((4, 1)),
        last_review_day=np.array([-5]),
        due_day=np.array([due_day]),
        is_pinned=np.array([False]),
        group_index=np.array([0]),
        note_id=np.array([1]),
        weight=np.ones(1),
        importance=np.ones(1),
    )
    ideal_days = np.array([40.0])
    [new_due_day] = compute_long_term_due_days(
        cards, ideal_days, WeeklyBudget(), 0.0, review_count=review_count, has_previous_plan=has_previous_plan
    )
    assert (new_due_day > due_day) == is_postponed
