from datetime import timedelta

import pytest


@pytest.mark.slow
async def test_schedule_displays_forecast_for_selected_deck_and_horizon(open_app, week_of_reviews):
    async with open_app(size=(140, 45)) as driver:
        await driver.open_route("schedule")
        assert "tomorrow" in driver.screen_text
        assert "you forget" in driver.screen_text
        await driver.run_shortcut("Deck")
        await driver.run_shortcut("Range")
        assert "words, next 90 days" in driver.screen_text


@pytest.mark.slow
async def test_schedule_displays_exam_drop_and_words_at_risk(open_app, learner, word_ids, clock):
    learner.set_goal("words", minutes=0.5, exam=learner.today + timedelta(8))
    learner.schedule.plan()
    for _ in range(3):
        learner.answer(learner.card(word_ids[0]), 1, 8)
        clock.advance_time(days=2)
    async with open_app() as driver:
        await driver.open_route("schedule")
        assert "has dropped from" in driver.screen_text
        assert "13 Jan ◆ exam" in driver.screen_text
        await driver.press_keys("tab", "enter")
        assert "3 answers · missed 3 times" in driver.screen_text
