from datetime import timedelta

import pytest

from flashmt.scheduler.deck_config import Goal


@pytest.mark.slow
async def test_goal_dialog_previews_and_validates_before_saving(open_app, learner, word_ids):
    async with open_app() as driver:
        await driver.run_shortcut("Goal")
        assert "Expect" in driver.screen_text
        assert "● now" in driver.screen_text
        await driver.type_text("2,5")
        await driver.focus_form_row("Exam on")
        await driver.type_text("3 weeks")
        await driver.wait_for_text("at the exam")
        await driver.wait_for_text("◆ this goal")
        assert learner.goals.get_goal("words") == Goal()
        await driver.focus_form_row("Recall, %")
        await driver.submit_text("120")
        assert "recall goal is from" in driver.screen_text
        assert learner.goals.get_goal("words") == Goal()
        await driver.press_keys("ctrl+u")
        await driver.submit_dialog()
        assert learner.goals.get_goal("words") == Goal(minutes=2.5, exam=learner.today + timedelta(21))
        assert "not begun, exam in 21 days" in driver.screen_text
