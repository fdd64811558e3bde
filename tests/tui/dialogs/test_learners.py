import pytest

from flashmt.config import SETTINGS_FILENAME, read_config_file
from flashmt.rating import Rating
from flashmt.tui.session import StudySession


@pytest.mark.slow
async def test_switching_learners_keeps_progress_separate(open_app, collection, learner, word_ids):
    async with open_app(StudySession(learner)) as driver:
        await driver.answer_cards(Rating.GOOD)
        await driver.open_route("learners")
        await driver.press_keys("tab")
        await driver.submit_text("Zoë")
        await driver.open_route("study")
        assert "Zoë" in driver.screen_lines[0]
        assert "word0" in driver.screen_text
        assert read_config_file(collection.folder / SETTINGS_FILENAME)["learner"] == "Zoë"
        await driver.open_route("learners")
        await driver.press_keys("up", "enter")
        await driver.open_route("study")
        assert "word1" in driver.screen_text
