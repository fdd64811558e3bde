import pytest

from tests.support.weighted_decks import import_weighted_deck


@pytest.mark.slow
async def test_coverage_displays_forecast_of_each_weighted_deck(open_app, collection):
    import_weighted_deck(collection, "film", [5, 1])
    import_weighted_deck(collection, "novel", [9, 3, 1])
    async with open_app() as driver:
        await driver.open_route("decks")
        assert "of its text" in driver.screen_text
        await driver.open_route("coverage")
        assert "2 words, 6 occurrences" in driver.screen_text
        await driver.run_shortcut("Deck")
        assert "3 words, 13 occurrences" in driver.screen_text
        await driver.run_shortcut("Range")
        assert "in 28 days" in driver.screen_text


@pytest.mark.slow
async def test_coverage_explains_missing_text(open_app, word_ids):
    async with open_app() as driver:
        await driver.open_route("coverage")
        assert "No deck has a text yet" in driver.screen_text
