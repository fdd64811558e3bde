"""Damaged and replaced media files, through a personal target."""

import pytest

from flashmt.store.media import LocalMediaFile, upsert_media_rows
from tests.support.devices import sync_until_converged
from tests.support.media_files import DAMAGE_FUNCTIONS, generate_audio, read_media_backups, write_audio_deck

AUDIO = generate_audio(0)


def get_media_path(device):
    return device.collection.media_directory / "x.mp3"


@pytest.fixture
def devices(synced_devices):
    """Two devices that have synced `x.mp3`."""
    get_media_path(synced_devices[0]).write_bytes(AUDIO)
    for device in synced_devices:
        device.run_sync()
    return synced_devices


@pytest.mark.parametrize("is_older_row", [False, True])
@pytest.mark.parametrize("damage", ["emptied", "truncated", "byte_flipped"])
def test_sync_repairs_damaged_file_and_keeps_its_bytes(devices, damage, is_older_row):
    laptop, desktop = devices
    if is_older_row:
        laptop.db.execute("UPDATE medium SET stamp = '2000 1'")
    damaged_data = DAMAGE_FUNCTIONS[damage](AUDIO)
    get_media_path(laptop).write_bytes(damaged_data)
    [notice] = laptop.run_sync()
    assert "“x.mp3” is damaged" in notice
    assert desktop.run_sync() == []
    assert [get_media_path(device).read_bytes() for device in devices] == [AUDIO, AUDIO]
    assert read_media_backups(laptop.data_directory) == {damaged_data} - {b""}


def test_sync_sends_replacement_and_backs_up_previous_bytes(devices):
    get_media_path(devices[0]).write_bytes(generate_audio(1, 500))
    assert sync_until_converged(*devices) == []
    for device in devices:
        assert get_media_path(device).read_bytes() == generate_audio(1, 500)
        assert read_media_backups(device.data_directory) == {AUDIO}


def test_sync_repairs_from_other_device_when_target_is_damaged_too(devices, sync_directory):
    [object_path] = sync_directory.glob("*/media/*")
    for path in (object_path, get_media_path(devices[0])):
        path.write_bytes(AUDIO[:50])
    sync_until_converged(*devices)
    assert [get_media_path(device).read_bytes() for device in devices] == [AUDIO, AUDIO]


def test_sync_repairs_file_that_was_damaged_before_its_first_sync(synced_devices, tmp_path):
    for device in synced_devices:
        device.collection.import_file(write_audio_deck(tmp_path / "deck", {"x.mp3": AUDIO}))
    get_media_path(synced_devices[0]).write_bytes(AUDIO[:50])
    sync_until_converged(*synced_devices)
    assert [get_media_path(device).read_bytes() for device in synced_devices] == [AUDIO, AUDIO]


def test_sync_reverts_truncated_file_that_older_version_sent(devices):
    laptop, desktop = devices
    get_media_path(laptop).write_bytes(AUDIO[:50])
    upsert_media_rows(laptop.db, [LocalMediaFile.from_path(get_media_path(laptop))])
    laptop.run_sync()
    assert "intact one is kept" in desktop.run_sync()[0]
    laptop.run_sync()
    assert [get_media_path(device).read_bytes() for device in devices] == [AUDIO, AUDIO]


@pytest.mark.parametrize("damaged_index", [0, 1])
def test_sync_repairs_truncated_file_that_had_no_digest(synced_devices, damaged_index):
    for index, device in enumerate(synced_devices):
        get_media_path(device).write_bytes(AUDIO[:50] if index == damaged_index else AUDIO)
    sync_until_converged(*synced_devices)
    for device in synced_devices:
        assert {path.read_bytes() for path in device.collection.media_directory.iterdir()} == {AUDIO}
