import pytest

from flashmt.rating import Rating
from flashmt.scheduler import leeches
from flashmt.tui.session import StudySession


@pytest.mark.slow
async def test_leech_dialog_suspends_or_edits_failed_card(
    open_app, learner, word_ids, week_of_reviews, monkeypatch
):
    monkeypatch.setattr(leeches, "LEECH_SCORE_THRESHOLD", 0.1)
    learner.suspend(word_ids[2:])
    learner.set_due(word_ids[:2], learner.today)
    async with open_app(StudySession(learner)) as driver:
        first_card = driver.app.screen.card
        await driver.answer_cards(Rating.AGAIN)
        assert "leech" in driver.screen_text
        await driver.press_keys("@")
        assert learner.card(first_card.id).suspended
        await driver.answer_cards(Rating.AGAIN)
        await driver.press_keys("e")
        assert driver.screen_name == "EditNoteDialog"
