async def test_deleted_deck_is_restored_when_no_other_deck_exists(open_app, collection, learner, word_ids):
    collection.decks.delete("words")
    async with open_app() as driver:
        await driver.open_route("deleted")
        assert "deck, 12 cards" in driver.screen_text
        await driver.press_keys("enter")
        assert "Restored “words” with 12 cards" in driver.notification_text
        assert "Nothing is deleted" in driver.screen_text
        await driver.press_keys("enter")
        await driver.go_back()
        assert driver.screen_name == "DecksScreen"
    assert learner.find() == word_ids


async def test_search_results_are_restored_from_deleted_deck(open_app, collection, learner, word_ids):
    collection.decks.delete("words")
    async with open_app() as driver:
        await driver.open_route("deleted")
        await driver.run_shortcut("Search")
        await driver.submit_text("word1")
        await driver.run_shortcut("Restore")
        assert learner.find() == [word_ids[1]]
        await driver.run_shortcut("Restore all cards")
        await driver.submit_dialog()
    assert learner.find() == [word_ids[1], *word_ids[10:]]
