from dataclasses import replace

import pytest

from flashmt.planner.allocation import MAX_EXAM_HORIZON_DAYS
from flashmt.planner.inputs import WeeklyBudget
from flashmt.planner.pricing import compute_allocations


@pytest.fixture
def price_groups(learner_model, policy):
    def compute_results(*groups, **budget_fields):
        budget = WeeklyBudget(**budget_fields)
        return compute_allocations(learner_model, policy, [*groups], budget, [None] * len(groups))

    return compute_results


def get_projected_recall(result):
    return result.interpolate_at_price(result.projection.recall)


def get_projected_seconds(result):
    return result.interpolate_at_price(result.projection.seconds_per_day)


@pytest.mark.parametrize("recall", [0.85, 0.9, 0.95])
def test_price_meets_recall_goal(price_groups, build_group, recall):
    [result] = price_groups(build_group(300, 500, recall=recall))
    assert get_projected_recall(result) == pytest.approx(recall, abs=0.002)


def test_deficit_correction_is_capped(price_groups, build_group):
    group = build_group(300, recall=0.9)
    behind, ahead = price_groups(
        replace(group, deficit_card_days=1e9), replace(group, deficit_card_days=-1e9)
    )
    assert get_projected_recall(behind) == pytest.approx(0.92, abs=0.002)
    assert get_projected_recall(ahead) == pytest.approx(0.88, abs=0.002)


def test_price_fills_time_goal(price_groups, build_group):
    [result] = price_groups(build_group(100, 5000, seconds_per_day=600))
    assert get_projected_seconds(result) == pytest.approx(600, rel=0.02)


def test_shared_budget_overrides_recall_goals(price_groups, build_group):
    groups = [build_group(300, group_index=index, recall=0.96) for index in range(2)]
    budget_seconds = sum(map(get_projected_seconds, price_groups(*groups))) / 2
    results = price_groups(*groups, seconds_per_day=budget_seconds)
    assert 0.8 * budget_seconds < sum(map(get_projected_seconds, results)) <= budget_seconds


def test_exam_takes_shared_budget_first(price_groups, build_group):
    long_term_result, exam_result = price_groups(
        build_group(50, 500, seconds_per_day=600),
        build_group(50, 50, group_index=1, seconds_per_day=400, days_until_exam=5),
        seconds_per_day=600,
    )
    assert exam_result.allocation.exam_policy.days_until_exam == 5
    assert exam_result.available_seconds == 400
    assert long_term_result.available_seconds == pytest.approx(200)


def test_distant_exam_is_priced_as_long_term_goal(price_groups, build_group):
    [result] = price_groups(build_group(50, days_until_exam=MAX_EXAM_HORIZON_DAYS + 1))
    assert result.allocation.exam_policy is None


def test_allocations_are_empty_without_groups(price_groups):
    assert price_groups(seconds_per_day=600) == []
