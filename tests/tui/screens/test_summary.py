import pytest

from flashmt.rating import Rating
from flashmt.tui.session import StudySession


@pytest.mark.slow
async def test_summary_offers_undo_and_drill_of_failed_cards(open_app, learner, word_ids):
    learner.set_goal("words", new_per_day=2)
    async with open_app(StudySession(learner)) as driver:
        await driver.answer_cards(Rating.AGAIN, Rating.GOOD, Rating.GOOD)
        assert "Done for today" in driver.screen_text
        assert "2 cards" in driver.screen_text
        await driver.run_shortcut("Undo")
        assert "word0" in driver.screen_text
        await driver.answer_cards(Rating.GOOD)
        await driver.run_shortcut("Drill misses")
        assert "Drill" in driver.screen_text
        assert "word0" in driver.screen_text
        await driver.answer_cards(Rating.GOOD)
        assert "Drill done" in driver.screen_text
    assert learner.history(word_ids[0])[-1].action == "practice"


async def test_extend_session_presents_another_card(open_app, learner, word_ids):
    learner.set_goal("words", new_per_day=1)
    async with open_app(StudySession(learner)) as driver:
        await driver.answer_cards(Rating.GOOD)
        assert "Tomorrow" in driver.screen_text
        await driver.run_shortcut("Five more minutes")
        assert "word1" in driver.screen_text


async def test_summary_reports_nothing_due_only_after_planning(open_app, learner, word_ids):
    learner.set_goal("words", new_per_day=0)
    async with open_app(StudySession(learner)) as driver:
        await driver.wait_for_text("Nothing is due")
        assert not learner.schedule.stale
