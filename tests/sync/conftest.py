import pytest


@pytest.fixture
def sync_directory(tmp_path):
    """The path of a directory target. Neither it nor its parent exists yet."""
    return tmp_path / "drive" / "cards"


@pytest.fixture
def synced_devices(create_device, sync_directory):
    """Two devices that have synced the cards `word0` to `word4` through `sync_directory`."""
    laptop = create_device()
    desktop = create_device()
    laptop.add_cards(5)
    laptop.run_sync(sync_directory)
    desktop.run_sync(sync_directory)
    return laptop, desktop
