import pytest


@pytest.mark.slow
async def test_palette_runs_binding_of_current_screen(open_app, learner, word_ids):
    async with open_app() as driver:
        await driver.open_route("study")
        await driver.press_keys("ctrl+p")
        await driver.type_text("bury")
        await driver.wait_for_text("until tomorrow")
        await driver.press_keys("enter")
        await driver.wait_until(lambda: learner.find("is:buried"))


@pytest.mark.slow
async def test_palette_handles_paging_and_enter_before_search_ends(open_app, word_ids):
    page_and_close = ["ctrl+p", "d", "pagedown", "escape"]
    run_command = ["ctrl+p", *"stats", "enter"]
    async with open_app() as driver:
        await driver.type_text(page_and_close + run_command)
        assert driver.screen_name == "StatisticsScreen"
