from datetime import UTC, datetime

import pytest

from flashmt.rating import Rating


@pytest.mark.slow
async def test_deck_list_updates_remaining_work_after_studying_collapsed_deck(
    open_app, collection, learner, word_ids
):
    collection.notes.add("zoo::cats", "gato", "cat")
    learner.set_goal("words", new_per_day=4)
    async with open_app() as driver:
        assert "5 cards" in driver.screen_text
        assert "cats" in driver.screen_text
        await driver.press_keys("down", "left")
        assert "cats" not in driver.screen_text
        await driver.press_keys("enter")
        assert "gato" in driver.screen_text
        await driver.answer_cards(Rating.GOOD)
        await driver.go_back()
        assert "4 cards" in driver.screen_text
        assert "1-day streak" in driver.screen_text


@pytest.mark.slow
async def test_deck_list_displays_recall_and_streak_after_reviews(open_app, week_of_reviews):
    async with open_app(size=(140, 45)) as driver:
        assert "% recall" in driver.screen_text
        assert "7-day streak" in driver.screen_text


@pytest.mark.slow
async def test_new_deck_can_be_renamed_and_moved(open_app, collection, word_ids):
    async with open_app() as driver:
        await driver.run_shortcut("New deck")
        await driver.submit_text("Words")
        assert "already a deck" in driver.screen_text
        await driver.submit_text(" too")
        await driver.run_shortcut("Rename")
        await driver.submit_text("verbs")
        await driver.run_shortcut("Move")
        await driver.submit_text("words")
    assert collection.decks.names() == ["words", "words::verbs"]


@pytest.mark.slow
async def test_delete_removes_deck_and_sub_decks_after_confirmation(open_app, collection, word_ids):
    collection.decks.create("words::verbs")
    async with open_app() as driver:
        await driver.run_shortcut("Delete")
        assert "sub-decks and 12 cards" in driver.screen_text
        await driver.go_back()
        assert len(collection.decks.names()) == 2
        await driver.run_shortcut("Delete")
        await driver.submit_dialog()
        assert collection.decks.names() == []
        assert "No cards yet" in driver.screen_text
        await driver.run_shortcut("Rename")
        assert "no deck yet" in driver.notification_text


@pytest.mark.slow
async def test_delete_only_unsubscribes_when_another_learner_studies_deck(open_app, collection, word_ids):
    other_learner = collection.learner("ben")
    other_learner.answer(other_learner.next_card(), Rating.GOOD)
    async with open_app() as driver:
        await driver.run_shortcut("Delete")
        assert "stays for ben" in driver.screen_text
        await driver.submit_dialog()
        assert "not studied" in driver.screen_text
        assert len(other_learner.find()) == 12
        await driver.press_keys("enter")
        await driver.submit_dialog()
        assert "word0" in driver.screen_text


@pytest.mark.slow
async def test_remaining_work_follows_local_study_day(open_app, learner, word_ids, clock, set_time_zone):
    set_time_zone("America/Los_Angeles")
    clock.now = datetime(2026, 1, 10, 17, tzinfo=UTC)
    learner.set_goal("words", new_per_day=1)
    learner.answer(learner.next_card(), Rating.GOOD)
    learner.set_due(word_ids[:1], learner.today.replace(day=11))
    clock.advance_time(hours=8)
    async with open_app() as driver:
        assert "Nothing left for today" in driver.screen_text
        clock.advance_time(hours=10, minutes=59)
        await driver.open_route("study")
        assert "Nothing is due" in driver.screen_text
        clock.advance_time(minutes=1)
        await driver.open_route("decks")
        assert "2 cards" in driver.screen_text
