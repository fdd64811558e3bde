import numpy as np
import pytest

from flashmt.planner.tradeoff import PROJECTION_WINDOW_DAYS, TradeoffCurve

NEW_CARD_COUNT = 900


@pytest.fixture(scope="module")
def curve(learner_model, policy, build_group):
    [curve] = TradeoffCurve.build_for_groups(learner_model, policy, [build_group(300, NEW_CARD_COUNT)])
    return curve


def test_recall_and_study_time_decrease_with_price(curve):
    projection = curve.project_workload(new_card_limit=5)
    assert (np.diff(projection.recall[:31:10]) < 0).all()
    assert (np.diff(projection.seconds_per_day[:31:10]) < 0).all()


def test_study_time_is_linear_in_new_card_limit(curve):
    seconds = [curve.project_workload(limit).seconds_per_day for limit in (0, 4, 8)]
    assert (seconds[1] > seconds[0]).all()
    assert seconds[2] - seconds[1] == pytest.approx(seconds[1] - seconds[0])


def test_intake_stops_when_new_cards_run_out(curve):
    projection = curve.project_workload(new_card_limit=np.inf)
    assert projection.new_cards_per_day == pytest.approx(NEW_CARD_COUNT / PROJECTION_WINDOW_DAYS)


def test_intake_fills_budget_left_by_reviews(curve):
    projection = curve.project_workload(np.inf, budget_seconds=300)
    assert projection.seconds_per_day[20] == pytest.approx(300, rel=0.02)
    assert projection.new_cards_per_day[20] > 0
    assert projection.new_cards_per_day[0] == 0  # at the lowest price, reviews alone exceed the budget


def test_curve_is_independent_of_other_groups(learner_model, policy, build_group, curve):
    groups = [build_group(20, 0, group_index=1), build_group(300, NEW_CARD_COUNT)]
    _, batched_curve = TradeoffCurve.build_for_groups(learner_model, policy, groups)
    assert batched_curve.review_seconds == pytest.approx(curve.review_seconds)
    assert batched_curve.forgotten_per_new_card == pytest.approx(curve.forgotten_per_new_card)
