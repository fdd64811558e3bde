import pytest

from flashmt.rating import Rating


@pytest.mark.slow
async def test_statistics_link_hardest_card_to_details_without_its_answer(open_app, week_of_reviews):
    async with open_app(size=(140, 45)) as driver:
        await driver.open_route("stats")
        assert "of 12 begun" in driver.screen_text
        assert "word0" in driver.screen_text
        heatmap_lines = driver.screen_lines[4:12]
        assert "█" in "".join(heatmap_lines)
        await driver.press_keys("tab", "enter")
        assert driver.screen_name == "CardInfoScreen"
        assert "It is due" in driver.screen_text
        assert driver.screen_text.count("✗") > 2
        assert "Again" in driver.screen_text
        assert "meaning0" not in driver.screen_text


@pytest.mark.slow
async def test_heatmap_keeps_review_on_its_day_after_daylight_saving_ends(
    open_app, learner, word_ids, clock, set_time_zone
):
    set_time_zone("Europe/Paris")
    clock.now = clock.now.replace(month=10, day=11, hour=2, minute=30)
    learner.answer(learner.card(word_ids[0]), Rating.GOOD, 60)
    clock.advance_time(days=25)
    async with open_app() as driver:
        await driver.open_route("stats")
        [sunday_line] = [line for line in driver.screen_lines if "Sun " in line]
        assert sunday_line.split()[-5:-1] == ["█", "·", "·", "·"]
