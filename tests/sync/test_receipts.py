"""Incremental uploads, and recovery when a target or a collection loses or corrupts data."""

import gzip
import json

import pytest

from flashmt.store.archive import create_archive
from flashmt.study.maintenance import restore_collection
from flashmt.sync.changeset import CHANGESET_FORMAT_VERSION, make_changeset_name
from tests.study.test_maintenance import corrupt_root_page
from tests.support.devices import sync_until_converged


def list_changeset_paths(sync_directory):
    return sorted(sync_directory.glob("*/parcels/*.gz"))


def test_sync_uploads_only_new_local_changes(synced_devices, sync_directory):
    laptop, desktop = synced_devices
    laptop.answer_card("word0")
    laptop.run_sync()
    assert laptop.sync_results[0].summary == f"{sync_directory}: sent 1 study event."
    desktop.run_sync()
    assert desktop.sync_results[0].summary == f"{sync_directory}: received 1 study event."
    paths_before = list_changeset_paths(sync_directory)
    sync_until_converged(laptop, desktop)
    assert list_changeset_paths(sync_directory) == paths_before


@pytest.mark.parametrize("kept_changeset_count", [0, 1])
def test_sync_refills_wiped_or_restored_target(
    synced_devices, create_device, sync_directory, kept_changeset_count
):
    laptop, desktop = synced_devices
    (laptop.collection.media_directory / "a.png").write_bytes(b"picture")
    laptop.answer_card("word0")
    desktop.answer_card("word1")
    sync_until_converged(laptop, desktop)
    for path in [
        *list_changeset_paths(sync_directory)[kept_changeset_count:],
        *sync_directory.glob("*/media/*"),
    ]:
        path.unlink()
    desktop.run_sync()
    new_device = create_device()
    assert new_device.run_sync(sync_directory) == []
    assert new_device.event_rows == laptop.event_rows
    assert new_device.synced_rows == laptop.synced_rows
    assert (new_device.collection.media_directory / "a.png").read_bytes() == b"picture"


@pytest.mark.slow
def test_sync_recovers_uploaded_changes_after_restore(synced_devices, tmp_path):
    laptop, desktop = synced_devices
    archive_path = tmp_path / "old.flashmt"
    create_archive(laptop.data_directory, archive_path)
    laptop.answer_card("word0")
    laptop.edit_note("word1", Back="edited")
    laptop.run_sync()
    laptop.close_collection()
    assert restore_collection(laptop.data_directory, archive_path, laptop.clock).lost_remote_labels == []
    laptop.open_collection()
    laptop.answer_card("word2")
    assert sync_until_converged(laptop, desktop) == []
    assert len(laptop.event_rows) == 2
    assert laptop.event_rows == desktop.event_rows
    assert laptop.backs_by_front["word1"] == "edited"


def test_restore_reports_remotes_added_after_backup(create_device, sync_directory):
    device = create_device()
    device.collection.back_up_if_due()
    device.run_sync(sync_directory)
    device.close_collection()
    result = restore_collection(device.data_directory, clock=device.clock)
    assert result.lost_remote_labels == [str(sync_directory)]


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_sync_has_no_conflicts_with_rows_recovered_by_restore(synced_devices, is_corrupt):
    laptop, desktop = synced_devices
    laptop.edit_note("word0", Back="first")
    laptop.collection.back_up_if_due()
    laptop.edit_note("word0", Back="second")
    laptop.add_cards(2, prefix="late")
    laptop.run_sync()
    laptop.edit_note("late0", Back="edited")
    laptop.delete_card("late1")
    laptop.run_sync()
    laptop.edit_note("word0", Back="unsent")
    laptop.close_collection()
    if is_corrupt:
        corrupt_root_page(laptop.data_directory / "collection.sqlite", "item")
    restore_collection(laptop.data_directory, clock=laptop.clock)
    laptop.open_collection()
    assert [notice for notice in sync_until_converged(laptop, desktop) if "“late1”" not in notice] == []
    assert laptop.backs_by_front["late0"] == "edited"
    assert ("late1" in desktop.backs_by_front) != is_corrupt
    assert desktop.backs_by_front["word0"] == ("unsent" if is_corrupt else "second")


def test_sync_defers_changeset_until_its_dependency_arrives(synced_devices, sync_directory):
    laptop, desktop = synced_devices
    laptop.add_cards(1, prefix="new")
    laptop.run_sync()
    laptop.answer_card("new0")
    laptop.run_sync()
    dependency_path = list_changeset_paths(sync_directory)[-2]
    data = dependency_path.read_bytes()
    dependency_path.write_bytes(data[:20])  # as during a transfer by a file-sync service
    assert "could not be merged yet" in desktop.run_sync()[0]
    assert desktop.event_rows == []
    dependency_path.write_bytes(data)
    assert desktop.run_sync() == []
    assert desktop.find_card("new0").reviews == 1


def test_sync_uploads_corrupt_changeset_again(synced_devices, sync_directory):
    laptop, desktop = synced_devices
    laptop.answer_card("word0")
    laptop.run_sync()
    path = list_changeset_paths(sync_directory)[-1]
    path.write_bytes(path.read_bytes()[::-1])
    assert "could not be read" in desktop.run_sync()[0]
    sync_until_converged(laptop, desktop)
    assert desktop.find_card("word0").reviews == 1


def test_sync_replaces_lost_changeset_that_later_ones_depend_on(
    synced_devices, create_device, sync_directory
):
    laptop, _ = synced_devices
    laptop.edit_note("word0", Back="edited")
    laptop.run_sync()
    list_changeset_paths(sync_directory)[0].unlink()
    laptop.run_sync()
    new_device = create_device()
    assert new_device.run_sync(sync_directory) == []
    assert new_device.synced_rows == laptop.synced_rows


def test_sync_changes_nothing_when_changeset_has_newer_format(synced_devices, sync_directory):
    laptop, desktop = synced_devices
    laptop.answer_card("word0")
    laptop.run_sync()
    data = gzip.compress(json.dumps({"flashmt": CHANGESET_FORMAT_VERSION + 1}).encode())
    list_changeset_paths(sync_directory)[0].with_name(make_changeset_name(data, ["00000009"])).write_bytes(
        data
    )
    [result] = desktop.learner.sync.run()
    assert "Upgrade flashmt" in result.error
    assert desktop.event_rows == []
