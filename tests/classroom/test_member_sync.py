"""A member's sync: decks, exam dates and events."""

from datetime import date

import pytest

from flashmt.scheduler.deck_config import Goal
from tests.support.devices import sync_until_converged

CLASS_DECK = "Spanish 1::words"


def test_join_downloads_deck_with_exam_goal(join_class, teacher):
    ana = join_class("Ana")
    assert ana.backs_by_front == teacher.backs_by_front
    assert ana.learner.choices.get_deck_config(CLASS_DECK).goal.exam == date(2026, 3, 1)
    assert ana.learner.next_card().deck == CLASS_DECK
    privacy_notice = ana.learner.classes.fetch_privacy_notice(ana.invitation)
    for fragment in ("“Spanish 1”", "“Ana”", "“words”", "teacher will see", "never sent"):
        assert fragment in privacy_notice


@pytest.mark.slow
def test_sync_sets_goal_only_when_exam_date_changes(published_classroom, join_class):
    ana = join_class("Ana")
    published_classroom.publish("words", exam=date(2026, 4, 1))
    assert "2026-04-01" in ana.run_sync()[0]
    ana.learner.set_goal(CLASS_DECK, minutes=5)
    assert ana.run_sync() == []
    assert ana.learner.choices.get_deck_config(CLASS_DECK).goal.exam is None


@pytest.mark.slow
def test_cancelled_exam_is_removed_only_from_goals_with_its_date(published_classroom, join_class):
    ana = join_class("Ana")
    bo = join_class("Bo")
    ana.learner.set_goal(CLASS_DECK, exam=date(2026, 3, 1), minutes=5)
    bo.learner.set_goal(CLASS_DECK, exam=date(2026, 5, 5))
    published_classroom.cancel_exam("words")
    assert "cancelled" in ana.run_sync()[0]
    assert ana.learner.goals.get_goal(CLASS_DECK) == Goal(minutes=5)
    assert bo.run_sync() == []
    assert bo.learner.goals.get_goal(CLASS_DECK) == Goal(exam=date(2026, 5, 5))
    assert [row.planned_recall for row in published_classroom.report().learners] == [None, None]


def test_planned_recall_is_none_when_exam_is_beyond_horizon(published_classroom, join_class):
    ana = join_class("Ana")
    published_classroom.publish("words", exam=date(2030, 1, 1))
    ana.answer_card("word0")
    ana.clock.advance_time(days=2)
    ana.run_sync()
    assert [row.planned_recall for row in published_classroom.report().learners] == [None]


@pytest.mark.slow
def test_member_devices_converge_through_hub_and_personal_target(
    join_class, create_device, teacher, query_hub, tmp_path
):
    laptop = join_class("Ana")
    laptop.answer_card("word0")
    laptop.run_sync()
    desktop = create_device("me")
    desktop.learner.classes.join(laptop.invitation)
    assert desktop.find_card("word0").reviews == 1

    desktop.answer_card("word1")
    desktop.learner.undo()
    laptop.answer_card("word2")
    teacher.edit_note("word0", Back="corrected")
    teacher.delete_card("word2")
    assert teacher.run_sync() == []
    assert laptop.run_sync(tmp_path / "target") == []
    assert desktop.run_sync(tmp_path / "target") == []
    assert sync_until_converged(laptop, desktop) == []
    assert laptop.backs_by_front == desktop.backs_by_front == teacher.backs_by_front
    assert laptop.event_rows == desktop.event_rows
    assert query_hub("SELECT count(*) FROM event") == [(3,)]


@pytest.mark.slow
def test_sync_uploads_events_again_when_hub_lost_them(join_class, query_hub):
    ana = join_class("Ana")
    ana.answer_card("word0")
    ana.run_sync()
    query_hub("DELETE FROM event")
    ana.run_sync()
    assert ana.sync_results[0].summary == "Spanish 1: sent 1 study event."
