import pytest


@pytest.mark.slow
async def test_sync_prompts_for_target_only_on_first_run(open_app, create_device, word_ids, tmp_path):
    other_device = create_device("learner")
    sync_directory = str(tmp_path / "sync")
    async with open_app() as driver:
        await driver.open_route("sync")
        await driver.submit_text(sync_directory)
        assert "sent" in driver.notification_text
        other_device.collection.notes.add("travel", "tren", "train")
        other_device.learner.sync.run(sync_directory)
        await driver.open_route("sync")
        assert "received" in driver.notification_text
        assert "travel" in driver.screen_text
