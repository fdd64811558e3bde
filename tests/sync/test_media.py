"""Media transfer and file name conflicts."""

import pytest

from flashmt.store.media import derive_media_id
from tests.support.devices import sync_until_converged


def test_media_sync_keeps_both_files_when_names_collide(synced_devices):
    laptop, desktop = synced_devices
    for device, animal in ((laptop, "dog"), (desktop, "cat")):
        (device.collection.media_directory / "1 a.mp3").write_text(animal)
        device.notes.add("words", animal, "[sound:1 a.mp3]")
    assert "“1 a.mp3”" in sync_until_converged(laptop, desktop)[0]
    for device in synced_devices:
        for animal in ("dog", "cat"):
            [name] = device.find_card(animal).rendered_card.back.sounds
            assert (device.collection.media_directory / name).read_text() == animal

    (laptop.collection.media_directory / "1 a.mp3").write_text("updated")
    assert sync_until_converged(laptop, desktop) == []
    assert (desktop.collection.media_directory / "1 a.mp3").read_text() == "updated"


def test_media_sync_ignores_name_outside_media_directory(synced_devices):
    laptop, desktop = synced_devices
    (laptop.collection.media_directory / "a.png").write_bytes(b"picture")
    laptop.run_sync()
    with laptop.db.transaction():
        laptop.db.execute(
            "INSERT INTO medium SELECT ?, FALSE, ?, '../out.png', digest, NULL, NULL FROM medium",
            laptop.db.ensure_change_id(),
            derive_media_id("../out.png"),
        )
    sync_until_converged(laptop, desktop)
    assert len(desktop.synced_rows["medium"]) == 2
    assert not (desktop.data_directory / "out.png").exists()


@pytest.mark.parametrize("is_same_device", [True, False])
def test_media_sync_renames_file_when_names_differ_only_in_case(
    synced_devices, create_device, sync_directory, is_same_device
):
    laptop, desktop = synced_devices
    for device, name in ((laptop, "sun.mp3"), (laptop if is_same_device else desktop, "Sun.mp3")):
        (device.collection.media_directory / name).write_text(name)
        device.notes.add("words", name.encode().hex(), f"[sound:{name}]")
    if is_same_device and len(list(laptop.collection.media_directory.iterdir())) == 1:
        pytest.skip("the file system is case-insensitive")
    notices = sync_until_converged(laptop, desktop)
    assert notices
    assert all("“sun.mp3”. One is now" in notice for notice in notices)

    new_device = create_device()
    new_device.run_sync(sync_directory)
    for device in (laptop, desktop, new_device):
        directory = device.collection.media_directory
        names = [path.name.casefold() for path in directory.iterdir()]
        assert len(set(names)) == len(names) == 2
        for name in ("sun.mp3", "Sun.mp3"):
            _, back = device.notes.get(device.find_card(name.encode().hex()).note_id).fields
            assert (directory / back.text.removeprefix("[sound:").removesuffix("]")).read_text() == name
