import subprocess
import sys
from datetime import timedelta

import pytest

from flashmt.scheduler.plan import PLAN_CACHE_KEY
from flashmt.store.cache import get_cache_entry, set_cache_entry


@pytest.mark.slow
def test_scheduler_rebuilds_corrupt_plan(word_ids, learner):
    learner.schedule.plan()
    db = learner.context.db
    data = get_cache_entry(db, learner.context.learner_id, PLAN_CACHE_KEY)
    for corrupt_data in (data[: len(data) // 2], b"nonsense", data[:500] + bytes(500) + data[1000:]):
        set_cache_entry(db, learner.context.learner_id, PLAN_CACHE_KEY, corrupt_data)
        db.invalidate_cache()
        assert learner.schedule.stale
        assert learner.next_card()
        assert not learner.schedule.stale


@pytest.mark.parametrize("has_plan", [False, True])
@pytest.mark.slow
def test_deferred_planning_does_not_import_scipy(
    word_ids, learner, simulated_learner, data_directory, has_plan
):
    if has_plan:
        learner.set_goal("words", minutes=1, exam=learner.today + timedelta(30))
        simulated_learner.study_days(2)
    script = f"""if True:
        import datetime, sys, flashmt
        now = {simulated_learner.clock.now!r}
        with flashmt.open({str(data_directory)!r}, clock=lambda: now) as collection:
            learner = collection.learner()
            learner.schedule.defer_planning()
            card = learner.next_card()
            assert learner.waits(card)[3] > 0
            learner.answer(card, 3)
            assert learner.schedule.stale
            assert "scipy" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("rebuilds_cache", [False, True])
@pytest.mark.slow
def test_scheduler_corrects_due_days_after_clock_was_ahead(
    create_word_deck, learner, simulated_learner, rebuilds_cache
):
    create_word_deck("words", 20)
    simulated_learner.advance_days(4000)
    card_ids = [card.id for card in simulated_learner.study_session().new_cards]
    intervals = [card.due - learner.today for card in learner.cards(card_ids)]
    simulated_learner.advance_days(-4000)
    resume_day = learner.today
    simulated_learner.study_days(1)
    learner.schedule.plan()
    if rebuilds_cache:
        learner.scheduler.memory_cache.rebuild_from_log()
        learner.schedule.plan()
    assert all(resume_day < card.due <= resume_day + max(intervals) for card in learner.cards(card_ids))
    simulated_learner.memory_states.update((card_id, (5, resume_day)) for card_id in card_ids)
    simulated_learner.advance_days(max(intervals).days)
    assert {card.id for card in simulated_learner.study_session().review_cards} >= {*card_ids}


@pytest.mark.slow
def test_scheduler_keeps_due_days_when_clock_is_behind(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 100)
    simulated_learner.study_days(8)
    due_days = {card.id: card.due for card in learner.cards() if card.due}
    simulated_learner.advance_days(-4000)
    simulated_learner.study_days(2)
    assert {card.id: card.due for card in learner.cards([*due_days])} == due_days


def test_first_answer_after_planning_reuses_queue(word_ids, learner):
    today = learner.today.toordinal()
    card = learner.next_card()
    queue = learner.scheduler.get_cached_queue(today)
    assert queue is not None
    learner.answer(card, 3)
    assert learner.scheduler.get_cached_queue(today) is queue
