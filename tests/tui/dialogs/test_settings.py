import pytest

from flashmt.rating import Rating


async def change_setting(driver, row_label, option_label):
    await driver.open_route("settings")
    await driver.select_option(row_label, option_label)
    await driver.submit_dialog()


@pytest.mark.slow
async def test_theme_persists_across_launches(open_app, word_ids):
    async with open_app() as driver:
        await change_setting(driver, "Theme", "light")
    async with open_app() as driver:
        assert not driver.app.current_theme.dark


@pytest.mark.slow
async def test_two_buttons_maps_key_2_to_good(open_app, learner, word_ids):
    async with open_app() as driver:
        await change_setting(driver, "Grades", "only Again and Good")
        await driver.open_route("study")
        await driver.reveal_answer()
        assert "2  Good" in driver.screen_text
        assert "Hard" not in driver.screen_text
        await driver.press_keys("2")
    assert [entry.rating for entry in learner.history(word_ids[0])] == [Rating.GOOD]


@pytest.mark.slow
async def test_rollover_hour_determines_when_new_cards_are_available(open_app, learner, word_ids, clock):
    learner.set_goal("words", new_per_day=1)
    clock.advance_time(hours=5)
    async with open_app() as driver:
        await change_setting(driver, "Day starts at", "06:00")
        assert learner.rollover_hour == 6
        await driver.open_route("study")
        await driver.answer_cards(Rating.EASY)
        clock.advance_time(hours=6)
        await driver.open_route("study")
        assert "Nothing is due" in driver.screen_text
        clock.advance_time(hours=1)
        await driver.open_route("study")
        assert "1 new" in driver.screen_text
