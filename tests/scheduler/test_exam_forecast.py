from datetime import timedelta

import pytest

from flashmt.scheduler.deck_config import Goal
from flashmt.scheduler.estimate import Estimate


@pytest.fixture
def exam_day(create_word_deck, learner):
    """The day of a planned exam on 60 new cards, in six days, with two minutes a day."""
    create_word_deck("words", 60)
    learner.set_goal("words", minutes=2, exam=(day := learner.today + timedelta(6)))
    learner.schedule.plan()
    return day


@pytest.fixture
def drop(exam_day, learner, clock):
    """The drop of the forecast after three days without study."""
    clock.advance_time(days=3)
    return learner.schedule.forecast_exams()[0].drop


def test_format_percent_omits_interval_when_bounds_round_equal():
    assert Estimate(0.85, 0.72, 0.93).format_percent() == "85% (72–93)"
    assert Estimate(0.85, 0.849, 0.851).format_percent() == "85%"


def test_forecast_exams_is_empty_without_exam(word_ids, learner):
    assert learner.schedule.forecast_exams() == []


@pytest.mark.slow
def test_forecast_exams_matches_preview_when_goal_is_new(exam_day, learner):
    [exam] = learner.schedule.forecast_exams()
    preview = learner.goals.preview("words")
    assert exam.recall.low < exam.recall.mean < exam.recall.high
    assert preview.recall_estimate == pytest.approx(exam.recall, abs=0.01)
    assert exam.recall.format_percent_range() in preview.summary
    assert exam.drop is None


def test_get_progress_has_no_fraction_until_exam_deck_is_begun(exam_day, learner):
    assert learner.goals.get_progress("words").fraction is None
    learner.answer(learner.next_card(), 3, 8)
    assert learner.goals.get_progress("words").fraction == pytest.approx(1 / 60)


@pytest.mark.slow
def test_outlook_marks_exam_day(exam_day, learner):
    assert [day.day for day in learner.schedule.outlook(8) if day.exam_decks == ("words",)] == [exam_day]


@pytest.mark.slow
def test_forecast_exams_lists_missed_card_as_at_risk(exam_day, learner, clock):
    missed, known, *_ = learner.cards()
    for _ in range(3):
        learner.answer(missed, 1, 8)
        learner.answer(known, 4, 3)
        clock.advance_time(days=1)
    assert [risk.card_id for risk in learner.schedule.forecast_exams()[0].at_risk] == [missed.id]


@pytest.mark.slow
def test_required_minutes_are_fewest_that_restore_forecast(drop, exam_day, learner):
    def preview_recall(minutes):
        return learner.goals.preview("words", Goal(minutes=minutes, exam=exam_day)).recall

    assert preview_recall(drop.required_minutes) >= drop.previous_recall - 0.01
    assert preview_recall(drop.required_minutes - 1) < drop.previous_recall
    assert f"study {drop.required_minutes} minutes a day instead of 2" in drop.notice


@pytest.mark.slow
def test_drop_ends_when_excess_cards_are_suspended(drop, learner):
    card_ids = learner.find("")[-drop.excess_card_count :]
    learner.suspend(card_ids[4:])  # The search has a resolution of two cards here.
    assert learner.schedule.forecast_exams()[0].recall.mean < drop.previous_recall
    learner.suspend(card_ids)
    [exam] = learner.schedule.forecast_exams()
    assert exam.recall.mean >= drop.previous_recall - 0.01
    assert exam.drop is None


@pytest.mark.slow
def test_drop_ends_when_goal_changes(drop, exam_day, learner):
    learner.set_goal("words", minutes=1, exam=exam_day)
    assert learner.schedule.forecast_exams()[0].drop is None


@pytest.mark.slow
def test_long_term_interval_narrows_with_reviews(create_word_deck, learner, simulated_learner):
    def compute_width():
        estimate = learner.goals.preview("words").recall_estimate
        return estimate.high - estimate.low

    create_word_deck("words", 80)
    initial_width = compute_width()
    simulated_learner.study_days(10)
    assert 0 < compute_width() < initial_width
