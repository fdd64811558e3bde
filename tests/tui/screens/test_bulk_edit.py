import threading
from datetime import timedelta

import pytest

from flashmt.rating import Rating
from flashmt.tui.screens import bulk_edit


async def mark_first_two_cards(driver):
    await driver.open_card_list()
    await driver.run_shortcut("Mark")
    await driver.run_shortcut("Mark")


@pytest.mark.slow
async def test_edits_apply_to_marked_cards(open_app, learner, word_ids):
    async with open_app() as driver:
        await mark_first_two_cards(driver)
        for shortcut, text in [
            ("Tag", "one two"),
            ("Tag", "-one"),
            ("Move", "other"),
            ("Set due", "2 weeks"),
        ]:
            await driver.run_shortcut(shortcut)
            await driver.submit_text(text)
        await driver.run_shortcut("Suspend")
        assert learner.find("tag:two -tag:one deck:other is:suspended") == word_ids[:2]
        assert learner.card(word_ids[0]).due == learner.today + timedelta(14)
        await driver.run_shortcut("Suspend")
        assert not learner.find("is:suspended")


@pytest.mark.slow
async def test_undo_restores_deleted_cards(open_app, word_ids):
    async with open_app() as driver:
        await mark_first_two_cards(driver)
        await driver.run_shortcut("Delete")
        await driver.submit_dialog()
        assert "10 cards" in driver.screen_text
        await driver.run_shortcut("Undo")
        assert "12 cards" in driver.screen_text


@pytest.mark.slow
async def test_reset_requires_confirmation_and_is_undoable(open_app, learner, word_ids):
    learner.answer(learner.card(word_ids[0]), Rating.GOOD)
    async with open_app() as driver:
        await driver.open_card_list()
        await driver.run_shortcut("Reset")
        assert not learner.card(word_ids[0]).new
        await driver.submit_dialog()
        assert learner.card(word_ids[0]).new
        await driver.run_shortcut("Undo")
        assert not learner.card(word_ids[0]).new


@pytest.mark.slow
@pytest.mark.parametrize("cancel_key", ["escape", "ctrl+q"])
async def test_cancelled_edit_reports_and_undoes_committed_batches(
    open_app, learner, word_ids, monkeypatch, cancel_key
):
    monkeypatch.setattr(bulk_edit, "MAX_CARDS_WITHOUT_PROGRESS", 2)
    monkeypatch.setattr(bulk_edit, "BATCH_SIZE", 3)
    original_suspend = learner.suspend
    batch_semaphore = threading.Semaphore(1)
    monkeypatch.setattr(
        learner,
        "suspend",
        lambda card_ids: batch_semaphore.acquire(timeout=30) and original_suspend(card_ids),
    )
    async with open_app() as driver:
        await driver.open_card_list()
        await driver.run_shortcut("Mark all")
        driver.send_key("@")
        await driver.wait_for_text("3 of 12 cards")
        driver.send_key(cancel_key)
        await driver.wait_for_text("Stopping")
        batch_semaphore.release()
        await driver.wait_until_idle()
        assert "Suspended 6 of 12 cards" in driver.notification_text
        assert len(learner.find("is:suspended")) == 6
        await driver.run_shortcut("Undo")
        assert not learner.find("is:suspended")
