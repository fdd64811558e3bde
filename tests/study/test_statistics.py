from datetime import date

import pytest

from flashmt.store.activity import ACTIVITY_CACHE_KEY
from flashmt.store.cache import get_cache_entry, set_cache_entry


@pytest.fixture(autouse=True)
def always_cache_activity(monkeypatch):
    monkeypatch.setattr("flashmt.store.activity._MIN_ANSWER_COUNT_TO_CACHE", 0)


def test_activity_cache_is_cleared_by_check_but_not_by_replay(collection, learner, word_ids):
    learner.answer(learner.next_card(), 3)
    expected_days = learner.stats().days
    cache_key = (learner.context.db, learner.context.learner_id, ACTIVITY_CACHE_KEY)
    learner.scheduler.memory_cache.rebuild_from_log()
    set_cache_entry(*cache_key, get_cache_entry(*cache_key)[:8])  # Keeps the header, without the rows.
    assert learner.stats().days != expected_days
    collection.check()
    assert learner.stats().days == expected_days


def test_statistics_report_days_streak_and_hardest_cards(learner, word_ids, clock):
    card = learner.card(word_ids[3])
    for rating, interval_days in [(3, 2), (1, 1), (3, 1)]:
        learner.answer(card, rating, seconds=30)
        assert learner.stats().days[-1].date == learner.today
        clock.advance_time(days=interval_days)
    stats = learner.stats()
    assert stats.days == [
        (date(2026, 1, 5), 1, 1, 0.5),
        (date(2026, 1, 7), 1, 0, 0.5),
        (date(2026, 1, 8), 1, 1, 0.5),
    ]
    assert stats.streak == 2
    assert [card.front for card in stats.hardest] == ["word3"]
    clock.advance_time(days=1)
    assert learner.stats().streak == 0


def test_days_exclude_answer_undone_on_next_day(learner, word_ids, clock):
    learner.answer(learner.next_card(), 3)
    assert len(learner.stats().days) == 1
    clock.advance_time(days=1)
    learner.undo()
    assert learner.stats().days == []


def test_answer_duration_is_capped_at_two_minutes(learner, word_ids):
    learner.answer(learner.next_card(), 3, seconds=3600)
    assert learner.stats().days[0].minutes == 2


def test_calibration_compares_stored_predictions_with_outcomes(learner, word_ids, clock):
    for card in learner.cards(word_ids[:4]):
        learner.answer(card, 3)
    clock.advance_time(days=3)
    forecast = learner.card(word_ids[0]).recall
    for card, rating in zip(learner.cards(word_ids[:4]), (1, 3, 3, 4), strict=True):
        learner.answer(card, rating)
        learner.answer(card, 3)
    assert learner.stats().calibration == [(pytest.approx(forecast), 0.75, 4)]


def test_remembered_history_is_scaled_from_sample(learner, word_ids, clock, monkeypatch):
    monkeypatch.setattr("flashmt.study.statistics._MAX_REPLAYED_CARD_COUNT", 4)
    for card in learner.cards(word_ids):
        learner.answer(card, 3)
    clock.advance_time(days=30)
    *_, (_, yesterday_count), (_, today_count) = learner.stats().remembered_history
    assert yesterday_count == pytest.approx(today_count, rel=0.02)


@pytest.mark.slow
def test_remembered_history_rises_with_study_then_decays(learner, word_ids, clock):
    for card in learner.cards(word_ids):
        learner.answer(card, 3)
        clock.advance_time(days=1)
    clock.advance_time(days=20)
    days, counts = zip(*learner.stats().remembered_history, strict=True)
    assert days[0] == date(2026, 1, 5)
    assert days[-1] == learner.today
    assert counts.index(max(counts)) == 11
    assert counts[-1] == pytest.approx(sum(card.recall for card in learner.cards()))
    assert counts[-1] < counts[-5] < max(counts) < 12


@pytest.mark.slow
def test_calibration_backtests_answers_without_stored_predictions(learner, word_ids, clock, monkeypatch):
    # Like imported answers, these are stored without a prediction.
    monkeypatch.setattr(learner.scheduler.memory_cache, "predict_card_recall", lambda *_: None)
    for rating in (3, 3, 1):
        for card in learner.cards():
            learner.answer(card, rating, 5)
        clock.advance_time(days=3)
    for _ in range(2):  # the second call reads the cache
        bins = learner.stats().calibration
        assert sum(row.answer_count for row in bins) == 24
        assert sum(row.outcome * row.answer_count for row in bins) == pytest.approx(12)
