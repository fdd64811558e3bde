from datetime import date, datetime, timedelta

import pytest

import flashmt


def set_clock(clock, text):
    clock.now = datetime.fromisoformat(text)


def test_study_day_follows_wall_clock_when_daylight_saving_ends(learner, clock, set_time_zone):
    set_time_zone("Europe/Berlin")
    set_clock(clock, "2026-10-25 02:30Z")
    assert learner.today == date(2026, 10, 24)
    set_clock(clock, "2026-10-25 03:00Z")
    assert learner.today == date(2026, 10, 25)


def test_review_keeps_its_day_after_time_zone_change(learner, word_ids, clock, set_time_zone):
    set_time_zone("Europe/Paris")
    set_clock(clock, "2026-10-11 02:30Z")
    learner.answer(learner.next_card(), 3)
    set_time_zone("America/Lima")
    set_clock(clock, "2026-11-20 12:00Z")
    assert [day.date for day in learner.stats().days] == [date(2026, 10, 11)]
    assert learner.history(word_ids[0])[0].time.isoformat() == "2026-10-11T04:30:00+02:00"


def test_study_day_starts_at_four_local_time(learner, word_ids, clock, set_time_zone):
    set_time_zone("America/Los_Angeles")
    set_clock(clock, "2026-01-10 09:00-08:00")
    learner.set_goal("words", new_per_day=0)
    learner.answer(learner.card(word_ids[0]), 3)
    learner.set_due(word_ids[:1], date(2026, 1, 11))
    for too_early in ("2026-01-10 17:00-08:00", "2026-01-11 03:59-08:00"):
        set_clock(clock, too_early)
        assert learner.next_card() is None
    set_clock(clock, "2026-01-11 04:00-08:00")
    assert learner.next_card().id == word_ids[0]


def test_new_card_limit_resets_at_rollover_hour(learner, word_ids, clock):
    learner.rollover_hour = 6
    learner.set_goal("words", new_per_day=2)
    set_clock(clock, "2026-01-10 23:00Z")
    while card := learner.next_card():
        learner.answer(card, 4)
    set_clock(clock, "2026-01-11 05:00Z")
    assert learner.work_left().new_count == 0
    set_clock(clock, "2026-01-11 06:00Z")
    assert learner.work_left().new_count == 2


def test_event_order_survives_clock_moving_backwards(collection, learner, word_ids, clock):
    card = learner.card(word_ids[0])
    learner.answer(card, 3)
    learner.suspend([card.id])
    clock.now -= timedelta(days=400)
    assert "(2024-12-01) is behind the last answer (2026-01-05)" in next(learner.iter_warnings())
    learner.resume([card.id])
    learner.answer(card, 2)
    assert not [*learner.iter_warnings()]
    collection.check()
    assert [entry.action for entry in learner.history(card.id)] == ["answer", "suspend", "resume", "answer"]
    card = learner.card(card.id)
    assert not card.suspended
    assert 0 < card.recall <= 1
    assert card.due < learner.today + timedelta(days=100)


def test_naive_clock_is_rejected(data_directory):
    with (
        pytest.raises(flashmt.FlashmtError, match="time zone"),
        flashmt.open(data_directory, clock=datetime.now) as collection,
    ):
        collection.learner()
