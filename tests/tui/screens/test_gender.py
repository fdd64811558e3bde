import re

import pytest

from flashmt import shipped


@pytest.mark.slow
async def test_gender_lesson_repeats_missed_ending_after_quiz(open_app, collection, learner):
    collection.import_file(shipped.DECKS / "spanish.csv", "Spanish")
    async with open_app() as driver:
        await driver.open_route("gender")
        assert re.search(r"-o +el .*\n.*exceptions?: la mano", driver.screen_text)
        await driver.press_keys("space", "space")
        assert "Which article? 1 of 8" in driver.screen_text
        assert re.search(r"Gender: Spanish.*Which article.*1  el", driver.screen_text, re.DOTALL)
        for _ in range(8):
            await driver.press_keys("1", "space")
        assert re.search(r"-a +la .*← missed", driver.screen_text)
        assert not re.search(r"-o +el .*← missed", driver.screen_text)
    assert learner.find("is:begun") == []


@pytest.mark.slow
async def test_gender_lesson_closes_when_deck_has_no_articles(open_app, word_ids):
    async with open_app() as driver:
        await driver.open_route("gender")
        assert "needs nouns with different articles" in driver.notification_text
        assert driver.screen_name == "DecksScreen"
