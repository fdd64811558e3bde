"""Choosing a personal target, sharing one between learners, and failures of a sync."""

import shutil

import pytest

from flashmt.errors import FlashmtError
from flashmt.rating import Rating
from flashmt.sync.object_store import DirectoryStore
from tests.support.devices import sync_until_converged


def test_sync_separates_learners_who_share_a_target(synced_devices, sync_directory):
    laptop, desktop = synced_devices
    other_learner = laptop.collection.learner("bo")
    other_learner.answer(other_learner.next_card(), Rating.GOOD)
    other_learner.set_goal("words", new_per_day=77)
    laptop.run_sync()
    assert "up to date" in laptop.sync_results[0].summary
    [result] = other_learner.sync.run(sync_directory)
    assert "“ana”" in result.notices[0]
    sync_until_converged(laptop, desktop)
    assert desktop.collection.learners() == ["ana"]
    assert desktop.event_rows == []
    assert desktop.learner.choices.get_deck_config("words").goal.new_per_day is None


def test_sync_uses_given_name_when_local_name_differs(synced_devices, create_device, sync_directory):
    laptop, _ = synced_devices
    laptop.answer_card("word0")
    laptop.run_sync()
    work_device = create_device("asmith")
    assert "--as ana." in work_device.run_sync(sync_directory)[0]
    assert work_device.backs_by_front == {}
    work_device.run_sync(sync_directory, name="Ana")
    work_device.answer_card("word0")
    sync_until_converged(work_device, laptop)
    assert laptop.find_card("word0").reviews == work_device.find_card("word0").reviews == 2
    assert work_device.collection.learners() == ["asmith"]


def test_sync_treats_copied_data_directory_as_new_device(synced_devices, create_device):
    laptop, _ = synced_devices
    laptop.close_collection()
    copied_device = create_device(copy_of=laptop.data_directory)
    laptop.open_collection()
    laptop.answer_card("word0", Rating.GOOD)
    copied_device.answer_card("word0", Rating.AGAIN)  # in the same millisecond
    copied_device.edit_note("word1", Back="edited")
    assert sync_until_converged(laptop, copied_device) == []
    assert laptop.find_card("word0").reviews == 2
    assert laptop.backs_by_front["word1"] == "edited"


def test_sync_removes_control_characters_from_deck_names(synced_devices):
    laptop, desktop = synced_devices
    with laptop.db.transaction():
        laptop.db.execute(
            "UPDATE deck SET name = ?, change_id = ?", "wo\x1brds", laptop.db.ensure_change_id()
        )
    sync_until_converged(laptop, desktop)
    assert desktop.collection.decks.names() == ["words"]


def test_sync_escapes_control_characters_in_notices(create_device, sync_directory):
    (sync_directory / "flashmt-%1B[2J" / "parcels").mkdir(parents=True)
    assert "“␛[2J”" in create_device().run_sync(sync_directory)[0]


def test_sync_reports_committed_merge_when_upload_fails(synced_devices, monkeypatch):
    laptop, desktop = synced_devices
    laptop.edit_note("word0", Back="dog")
    laptop.run_sync()
    desktop.edit_note("word0", Back="hound")

    def fail_upload(*_):
        raise FlashmtError("The disk is full.")

    monkeypatch.setattr(DirectoryStore, "put_object", fail_upload)
    [result] = desktop.learner.sync.run()
    assert result.error == "The disk is full."
    assert result.received.rows == 1
    assert "tag:conflict" in result.notices[0]


def test_sync_does_not_recreate_missing_directory(synced_devices, sync_directory):
    laptop, _ = synced_devices
    shutil.rmtree(sync_directory)
    [result] = laptop.learner.sync.run()
    assert "does not exist" in result.error
    assert not sync_directory.exists()


@pytest.mark.parametrize(
    "target",
    [
        "mysql://ana:secret@127.0.0.1/cards",
        "postgres:/ana:secret@127.0.0.1/cards",
        "ana:secret@127.0.0.1/cards",
        "host=127.0.0.1 password=secret",
        "postgresql://ana:se@secret@127.0.0.1/cards",
        "postgresql://ana:secret/x@127.0.0.1/cards",
        "postgresql://ana:secret%@127.0.0.1/cards",
    ],
)
def test_sync_rejects_malformed_url_without_showing_password(create_device, target, tmp_path, monkeypatch):
    working_directory = tmp_path / "cwd"
    working_directory.mkdir()
    monkeypatch.chdir(working_directory)
    device = create_device()
    with pytest.raises(FlashmtError, match="URL") as error_info:
        device.run_sync(target)
    assert "secret" not in str(error_info.value)
    assert list(working_directory.iterdir()) == []
    assert device.learner.sync.links() == []


def test_sync_rejects_unusable_target_paths(create_device):
    device = create_device()
    other_data_directory = create_device().data_directory
    for target, expected_message in [
        (other_data_directory, "data directory"),
        (other_data_directory / "collection.sqlite", "is a file"),
        ("~no such user/cards", "Cannot find"),
        (f"{other_data_directory}\udcff", "UTF-8"),
    ]:
        with pytest.raises(FlashmtError, match=expected_message):
            device.run_sync(target)


def test_sync_refills_wiped_postgres_target(create_device, postgres):
    url = postgres.create_database(role_options="")
    laptop = create_device()
    laptop.add_cards(3)
    laptop.answer_card("word0")
    laptop.run_sync(url)
    (laptop.collection.media_directory / "a.png").write_bytes(b"\0picture")
    postgres.execute_as_superuser("DROP TABLE flashmt_personal.shelf", database=url.rpartition("/")[2])
    laptop.run_sync()
    desktop = create_device()
    desktop.run_sync(url)
    assert desktop.event_rows == laptop.event_rows
    assert desktop.synced_rows == laptop.synced_rows
    assert (desktop.collection.media_directory / "a.png").read_bytes() == b"\0picture"
