import pytest

from tests.support.anki_sync import AnkiTestProfile


@pytest.mark.slow
async def test_anki_dialog_confirms_first_sync_and_deletion(open_app, collection, word_ids, tmp_path):
    profile = AnkiTestProfile(tmp_path / "[b]User 1")
    async with open_app() as driver:
        await driver.open_route("anki")
        await driver.submit_text(str(profile.directory))
        await driver.wait_for_text("in Anki: add 12 notes")
        assert profile.read_state() == {}
        await driver.submit_dialog()
        await driver.wait_for_text("sent 12 changes")
        await driver.go_back()
        collection.notes.delete(word_ids[:1])
        await driver.open_route("sync")
        await driver.wait_for_text("Delete in Anki too?")
        await driver.submit_dialog()
        await driver.wait_until(lambda: "sent 1 change" in driver.notification_text)
    assert len(profile.read_state()) == 11
