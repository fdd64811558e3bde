from datetime import timedelta

import pytest

from flashmt.scheduler.deck_config import Goal


@pytest.mark.slow
def test_preview_reports_required_minutes_for_exam(create_word_deck, learner):
    create_word_deck("words", 400)
    exam = learner.today + timedelta(20)
    insufficient = learner.goals.preview("words", Goal(minutes=3, exam=exam))
    assert insufficient.recall < 0.8
    assert f"would take {insufficient.required_minutes:.0f} minutes" in insufficient.summary
    sufficient = learner.goals.preview("words", Goal(minutes=insufficient.required_minutes, exam=exam))
    assert sufficient.recall == pytest.approx(0.95, abs=0.01)
    assert learner.goals.preview("words", Goal(exam=exam)).minutes == pytest.approx(
        sufficient.minutes, rel=0.1
    )
    assert learner.goals.get_goal("words") == Goal()


def test_what_if_curve_is_monotonic_through_goal(create_word_deck, learner):
    create_word_deck("words", 1000)
    tradeoff = learner.goals.what_if("words", Goal(recall=0.95, new_per_day=10))
    assert tradeoff.marked.recall == pytest.approx(0.95, abs=0.001)
    assert [point.recall for point in tradeoff.points] == sorted(point.recall for point in tradeoff.points)
    nearest = min(tradeoff.points, key=lambda point: abs(point.recall - 0.95))
    assert nearest.minutes == pytest.approx(tradeoff.marked.minutes, rel=0.06)


def test_preview_uses_parent_goal_for_empty_goal(create_word_deck, learner):
    create_word_deck("top::part", 900)
    learner.set_goal("top", new_per_day=3)
    learner.set_goal("top::part", new_per_day=8)
    assert learner.goals.preview("top::part", Goal()).new_per_day == pytest.approx(3)


@pytest.mark.slow
def test_what_if_points_match_previews_above_exam_budget(create_word_deck, learner):
    create_word_deck("words", 400)
    exam = learner.today + timedelta(20)
    points = learner.goals.what_if("words", Goal(minutes=4, exam=exam)).points[-2:]
    expected = [
        learner.goals.preview("words", Goal(minutes=point.minutes, exam=exam)).recall for point in points
    ]
    assert [point.recall for point in points] == pytest.approx(expected, abs=0.01)
