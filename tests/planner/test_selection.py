from dataclasses import replace

import numpy as np
import pytest

from flashmt.planner.allocation import Allocation, ExamPolicy
from flashmt.planner.inputs import WeeklyBudget
from flashmt.planner.selection import Candidates, DayPlanner, PriorityClass


def build_candidates(group_index, is_new=False, priority_class=PriorityClass.DUE, priority_score=0.0):
    """Build candidates of 10 seconds each, keyed by index. Arguments broadcast."""
    columns = np.broadcast_arrays(group_index, is_new, priority_class, priority_score, 10.0)
    return Candidates(np.arange(len(columns[0])), *columns)


def select_keys(candidates, new_card_limits=np.inf, group_seconds=np.inf, total_seconds=np.inf):
    """Return the keys selected under the limits of two groups that share one budget."""
    is_selected = candidates.select_within_limits(
        np.full(2, new_card_limits, float),
        np.full(2, group_seconds, float),
        np.array([total_seconds], float),
        budget_index_by_group=np.zeros(2, int),
    )
    return candidates.card_key[is_selected].tolist()


@pytest.fixture
def build_planner(learner_model):
    def build_day_planner(seconds_per_day=np.inf):
        return DayPlanner(learner_model, None, [Allocation(1.0, 5, seconds_per_day)], {})

    return build_day_planner


def test_ranking_orders_by_class_then_score():
    classes = [PriorityClass.NEW, PriorityClass.DUE, PriorityClass.EXAM, PriorityClass.DUE]
    candidates = build_candidates(0, priority_class=classes, priority_score=[9.0, 1.0, 0.0, 2.0])
    assert candidates[:2].merge_and_rank(candidates[2:]).card_key.tolist() == [2, 3, 1, 0]


def test_new_card_limit_applies_per_group():
    candidates = build_candidates([0, 1, 0, 1, 0], is_new=[True, True, True, True, False])
    assert select_keys(candidates, new_card_limits=[1, 2]) == [0, 1, 3, 4]


def test_group_time_limit_allows_last_card_to_overrun():
    assert select_keys(build_candidates([0, 0, 1, 0, 1]), group_seconds=[15, 10]) == [0, 1, 2]


def test_total_time_limit_ignores_cards_cut_by_group_limit():
    candidates = build_candidates([0, 0, 1, 1, 1])
    assert select_keys(candidates, group_seconds=[10, np.inf], total_seconds=30) == [0, 2, 3]


def test_selection_excludes_extra_class():
    assert select_keys(build_candidates(0, priority_class=[PriorityClass.NEW, PriorityClass.EXTRA])) == [0]


@pytest.mark.parametrize(
    ("has_exam", "is_pinned", "expected_due_days"),
    [(False, False, [0]), (True, False, [*range(10)]), (True, True, [0])],
)
def test_early_review_requires_timed_exam_and_unpinned_card(
    learner_model, build_group, has_exam, is_pinned, expected_due_days
):
    cards = replace(build_group(10).started_cards, is_pinned=np.full(10, is_pinned))
    exam_policy = ExamPolicy(*[None] * 5, np.zeros(30), None) if has_exam else None
    planner = DayPlanner(learner_model, None, [Allocation(1.0, 5, 600, exam_policy)], {})
    is_eligible = planner.compute_eligibility_mask(cards)
    assert cards.due_day[is_eligible].tolist() == expected_due_days


def test_review_candidates_are_classified_by_recall_and_due_day(build_planner, build_group):
    cards = replace(
        build_group(4).started_cards,
        last_review_day=np.array([-(10**7), -1, -8, -1]),
        due_day=np.array([0, 0, 2, 9]),
    )
    candidates = build_planner(600).build_review_candidates(cards, np.arange(4))
    expected = [PriorityClass.LOW_RECALL, PriorityClass.DUE, PriorityClass.EXTRA, PriorityClass.EXTRA]
    assert candidates.priority_class.tolist() == expected


def test_sibling_filter_keeps_first_card_of_each_unseen_note(build_planner):
    candidates = build_planner().filter_siblings(
        build_candidates([0, 0, 0, 0]), note_ids=np.array([7, 8, 7, 9]), seen_note_ids=[8]
    )
    assert candidates.card_key.tolist() == [0, 3]


@pytest.mark.parametrize(("day", "expected_seconds"), [(1, 300), (2, 150), (3, 0)])
def test_workload_estimate_is_capped_by_weighted_budget(build_planner, day, expected_seconds):
    budget = WeeklyBudget(300, np.array([1, 1, 0.5, 0, 1, 1, 1]))
    counts = np.array([100])
    _, seconds = build_planner().estimate_workload(counts, counts, counts, budget, day)
    assert seconds == pytest.approx(expected_seconds)
