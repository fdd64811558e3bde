import pytest


@pytest.mark.slow
async def test_key_burst_reaches_each_screen_that_it_opens(open_app, learner, word_ids):
    async with open_app() as driver:
        await driver.type_text(["s", "space", "2", "i"])
        assert driver.screen_name == "CardInfoScreen"
    assert [entry.rating for entry in learner.history(word_ids[0])] == [2]


@pytest.mark.slow
async def test_key_burst_follows_focus_changes(open_app, learner, word_ids):
    search_and_suspend = ["b", *"word7", "enter", "@"]
    add_note = ["a", *"uno", "tab", *"one", "enter", "escape"]
    async with open_app() as driver:
        await driver.type_text(search_and_suspend + add_note)
    assert learner.find("is:suspended") == [word_ids[7]]
    assert len(learner.find("uno one")) == 1


@pytest.mark.slow
async def test_keys_are_discarded_after_quit(open_app, word_ids):
    async with open_app() as driver:
        for key in "q" + "x" * 50:
            driver.send_key(key)
        await driver.wait_until(lambda: driver.app.return_code is not None)
    assert driver.app.return_code == 0
