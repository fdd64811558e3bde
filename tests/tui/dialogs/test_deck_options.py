import pytest

from flashmt.rating import Rating


@pytest.mark.slow
async def test_teach_first_shows_new_card_before_testing_it(open_app, learner, word_ids):
    learner.set_goal("words", new_per_day=1)
    async with open_app() as driver:
        await driver.run_shortcut("Options")
        await driver.select_option("New cards", "teach first, test later")
        await driver.submit_dialog()
        await driver.open_route("study")
        assert "meaning0" in driver.screen_text
        assert "Got it" in driver.screen_text
        await driver.press_keys("space")
        assert "word0" in driver.screen_text
        assert "meaning0" not in driver.screen_text
        await driver.answer_cards(Rating.GOOD)
    history = [(entry.action, entry.rating or 0) for entry in learner.history(word_ids[0])]
    assert history == [("showing", 0), ("answer", 3)]
