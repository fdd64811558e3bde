async def test_help_lists_ratings_and_keys_of_current_screen(open_app, word_ids):
    async with open_app() as driver:
        await driver.open_route("study")
        await driver.press_keys("?")
        assert "Hard: you remembered" in driver.screen_text
        assert "Bury: hide" in driver.screen_text
