import pytest


@pytest.mark.slow
async def test_budget_dialog_saves_limit_and_weekday_weights(open_app, learner, word_ids):
    async with open_app() as driver:
        await driver.open_route("week")
        await driver.type_text("20")
        await driver.select_option("Saturday", "half")
        await driver.select_option("Sunday", "a day off")
        await driver.submit_dialog()
    assert learner.goals.budget == 20
    assert learner.goals.weekdays == (1, 1, 1, 1, 1, 0.5, 0)
