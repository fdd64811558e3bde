from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from flashmt.planner.allocation import Allocation
from flashmt.planner.inputs import WeeklyBudget
from flashmt.planner.selection import DayPlanner
from flashmt.planner.simulator import GroupUsage, simulate_workload


@pytest.fixture
def simulate_group(learner_model, policy):
    def simulate_week(group, log_odds_sd=0.0, used_new_count=0, **budget_fields):
        price = policy.prices[4]
        allocations = [Allocation.from_goal(group.goal, price)]
        planner = DayPlanner(learner_model, policy.interpolate_at_prices([price]), allocations, {})
        usage = GroupUsage(np.array([used_new_count]), np.zeros(1))
        return simulate_workload(planner, log_odds_sd, [group], WeeklyBudget(**budget_fields), usage, 7)

    return simulate_week


def average_over_runs(daily_totals):
    return daily_totals[:, :, 0].mean(axis=1)


def test_new_cards_follow_remaining_limit_until_exhausted(simulate_group, build_group):
    result = simulate_group(build_group(new_count=20, new_per_day=5), used_new_count=2)
    assert average_over_runs(result.new_card_count).tolist() == [3, 5, 5, 5, 2, 0, 0]
    assert average_over_runs(result.started_card_count).tolist() == [0, 3, 8, 13, 18, 20, 20]


def test_day_off_has_no_study(simulate_group, build_group):
    result = simulate_group(build_group(100, 100), weekday_weights=np.array([1, 0, 1, 1, 0, 1, 1]))
    assert np.flatnonzero(average_over_runs(result.seconds) == 0).tolist() == [1, 4]


def test_backlog_pauses_new_cards(simulate_group, build_group):
    group = build_group(200, 100)
    cards = group.started_cards
    overdue_cards = replace(cards, last_review_day=cards.last_review_day - 10, due_day=cards.due_day - 10)
    result = simulate_group(replace(group, started_cards=overdue_cards))
    assert average_over_runs(result.new_card_count)[:2].tolist() == [0, 10]


def test_sampling_preserves_due_count(simulate_group, build_group):
    result = simulate_group(build_group(10_000))
    assert average_over_runs(result.review_count)[0] == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("started_count", [1000, 10_000])
def test_study_time_stops_at_budget(simulate_group, build_group, started_count):
    result = simulate_group(build_group(started_count), seconds_per_day=600)
    assert result.seconds.mean() == pytest.approx(600, rel=0.05)


def test_posterior_uncertainty_widens_recall_across_runs(simulate_group, build_group):
    group = build_group(100)
    certain_counts = simulate_group(group).remembered_card_count[0]
    uncertain_counts = simulate_group(group, log_odds_sd=0.3).remembered_card_count[0]
    assert certain_counts.std() == pytest.approx(0, abs=1e-9)
    assert uncertain_counts.std() > 0.5
    assert uncertain_counts.mean() == pytest.approx(certain_counts.mean(), rel=0.01)


def test_simulation_is_deterministic(simulate_group, build_group):
    group = build_group(50, 50)
    np.testing.assert_array_equal(simulate_group(group), simulate_group(group))


def test_simulation_does_not_mutate_cards(simulate_group, build_group):
    group = build_group(50, 50)
    expected = deepcopy(vars(group.started_cards))
    simulate_group(group)
    np.testing.assert_equal(vars(group.started_cards), expected)
