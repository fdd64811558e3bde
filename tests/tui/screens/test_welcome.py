async def test_first_run_displays_card_after_one_key(open_app):
    async with open_app() as driver:
        assert "Japanese kana" in driver.screen_text
        await driver.press_keys("enter")
        assert "hola" in driver.screen_text
        assert "hello" not in driver.screen_text
