import re

import pytest

from tests.support.english_words import import_words, list_words


async def test_first_run_offers_placement_beside_first_card(open_app):
    async with open_app() as driver:
        await driver.press_keys("enter")
        assert driver.screen_name == "StudyScreen"
        assert "Press P for a three-minute placement test" in driver.notification_text
        await driver.open_route("placement")
        assert "Placement: Spanish" in driver.screen_text


@pytest.mark.slow
async def test_placement_ends_with_estimates_that_statistics_repeat(open_app, collection):
    import_words(collection, "words", list_words(1000, 10))
    async with open_app() as driver:
        await driver.open_route("placement")
        await driver.submit_dialog()
        await driver.type_text(["space", "2", "space", "1"] * 5)
        assert re.search(r"Known in this deck  5 .*of 10", driver.screen_text)
        [estimate] = re.findall(r"English vocabulary  ([\d,]+ \([\d,]+–[\d,]+\))", driver.screen_text)
        await driver.open_route("stats")
        assert f"English: about {estimate}" in driver.screen_text
