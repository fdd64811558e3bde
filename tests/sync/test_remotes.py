"""Saved remotes and their passwords."""

import stat
from urllib.parse import urlsplit

import pytest

from flashmt.errors import FlashmtError


def test_password_is_stored_only_in_private_file_until_target_is_forgotten(create_device, postgres):
    url = postgres.create_database(role_options="")
    password = urlsplit(url).password
    device = create_device()
    device.run_sync(url)
    file_paths = [path for path in device.data_directory.rglob("*") if path.is_file()]
    [password_path] = [path for path in file_paths if password.encode() in path.read_bytes()]
    assert password_path.name == "passwords.json"
    assert stat.S_IMODE(password_path.stat().st_mode) == 0o600
    assert password not in device.sync_results[0].summary
    device.learner.sync.forget_personal_target()
    assert password not in password_path.read_text()


def test_remove_learner_deletes_their_remotes_and_unshared_passwords(create_device, postgres):
    shared_url = postgres.create_database()
    unshared_url = postgres.create_database()
    device = create_device()
    device.run_sync(shared_url)
    for name, url in (("bo", shared_url), ("cy", unshared_url)):
        device.collection.learner(name).sync.run(url)
        device.collection.remove_learner(name)
        assert device.collection.learner(name).sync.links() == []
    assert urlsplit(unshared_url).password not in (device.data_directory / "passwords.json").read_text()
    device.run_sync()  # Fails if the shared password was deleted.


def test_target_is_not_saved_when_password_is_wrong(synced_devices, postgres, sync_directory):
    laptop, _ = synced_devices
    with pytest.raises(FlashmtError, match="password authentication failed") as error_info:
        laptop.run_sync(postgres.build_url("admin", "misspelt", "postgres"))
    assert "misspelt" not in str(error_info.value)
    assert [remote.label for remote in laptop.learner.sync.links()] == [str(sync_directory)]
