"""The mining screen."""

import pytest

from tests.support.books import add_dictionary

pytestmark = pytest.mark.slow


async def test_deselected_word_gets_no_card(open_app, collection, learner, word_ids, tmp_path):
    add_dictionary(collection)
    path = tmp_path / "Buch.txt"
    path.write_text("Hunde [bold]schlafen.")
    async with open_app() as driver:
        await driver.open_route("mine")
        await driver.submit_text(str(path))
        assert "language of the text" in driver.screen_text
        await driver.submit_text("German")
        assert "Hunde [bold]schlafen." in driver.screen_text
        await driver.press_keys("space")
        assert "1 of 2 new words" in driver.screen_text
        await driver.press_keys("enter")
        assert driver.screen_name == "DecksScreen"

    assert [card.front for card in learner.cards("deck:Buch")] == ["schlafen"]
