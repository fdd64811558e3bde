"""Two devices create notes with the same id before they sync."""

import shutil
import sqlite3

import pytest

from flashmt.errors import FlashmtError
from flashmt.rating import Rating
from tests.support.devices import sync_until_converged


def get_review_counts(device):
    return sorted((card.front, card.back, card.reviews) for card in device.learner.cards())


def import_rows(device, rows):
    path = device.data_directory / "animals.csv"
    path.write_text(f"Front,Back\n{rows}\n", encoding="utf-8")
    device.collection.import_file(path)


def create_note(device, origin, front, back):
    if origin == "add":
        device.notes.add("words", front, back)
    else:
        import_rows(device, f"{front},{back}")


def sync_new_devices(sync_directory, *devices):
    notices = [notice for device in devices for notice in device.run_sync(sync_directory)]
    return notices + sync_until_converged(*devices)


@pytest.mark.parametrize("origin", ["add", "import"])
@pytest.mark.parametrize("order", ["editor first", "editor last", "editor syncs before edit"])
def test_sync_keeps_both_notes_when_one_was_rewritten(create_device, sync_directory, origin, order):
    editor = create_device()
    other_device = create_device()
    create_note(editor, origin, "perro", "dog")
    if order == "editor syncs before edit":
        editor.run_sync(sync_directory)
    editor.edit_note("perro", Front="gato", Back="cat")
    editor.answer_card("gato")
    create_note(other_device, origin, "perro", "dog")
    other_device.answer_card("perro", Rating.AGAIN)
    other_device.answer_card("perro")
    devices = [other_device, editor] if order == "editor last" else [editor, other_device]
    assert sync_new_devices(sync_directory, *devices) == []
    for device in devices:
        assert get_review_counts(device) == [("gato", "cat", 1), ("perro", "dog", 2)]
    assert editor.synced_rows == other_device.synced_rows
    assert editor.event_rows == other_device.event_rows
    devices[1].collection.check()
    with pytest.raises((FlashmtError, sqlite3.IntegrityError), match="append-only"):
        devices[1].db.execute("UPDATE event SET rating = 1")


@pytest.mark.parametrize("origin", ["add", "import"])
@pytest.mark.parametrize("fronts", [("si", "sí"), ("Polish", "polish")])
def test_sync_keeps_both_notes_when_only_folded_texts_are_equal(
    create_device, sync_directory, origin, fronts
):
    devices = [create_device(), create_device()]
    for device, front in zip(devices, fronts, strict=True):
        create_note(device, origin, front, "if")
        device.answer_card(front)
    assert sync_new_devices(sync_directory, *devices) == []
    assert get_review_counts(devices[0]) == sorted((front, "if", 1) for front in fronts)


def test_add_derives_different_ids_when_only_accents_differ(create_device):
    assert (
        create_device().notes.add("words", "si", "if").id != create_device().notes.add("words", "sí", "if").id
    )


@pytest.mark.slow
def test_sync_merges_equal_notes_when_a_third_device_rewrote_its_own(create_device, sync_directory):
    devices = [create_device() for _ in range(3)]
    for device in devices:
        device.notes.add("words", "perro", "dog")
        device.answer_card("perro")
    devices[0].edit_note("perro", Back="hound")
    sync_new_devices(sync_directory, *devices)
    assert get_review_counts(devices[0]) == [("perro", "dog", 2), ("perro", "hound", 1)]


def test_sync_keeps_one_note_when_synced_note_was_rewritten_and_moved(synced_devices):
    laptop, desktop = synced_devices
    laptop.edit_note("word0", Front="gato", Back="cat")
    laptop.notes.move([laptop.find_card("gato").id], "animals")
    desktop.edit_note("word0", tags=["noun"])
    sync_until_converged(desktop, laptop)
    assert len(desktop.backs_by_front) == 5
    assert desktop.find_card("gato").tags == ("noun",)


def test_sync_keeps_one_note_when_unsynced_collection_was_copied(create_device, sync_directory):
    laptop = create_device()
    laptop.notes.add("words", "perro", "dgo")
    laptop.answer_card("perro")
    laptop.close_collection()
    desktop = create_device(copy_of=laptop.data_directory)
    laptop.open_collection()
    laptop.edit_note("perro", Back="dog")
    sync_new_devices(sync_directory, laptop, desktop)
    assert get_review_counts(desktop) == [("perro", "dog", 1)]


@pytest.mark.parametrize("other_front", ["perro", "lobo"])
@pytest.mark.parametrize("is_editor_first", [True, False])
def test_sync_keeps_both_notes_when_both_were_uploaded(create_device, tmp_path, other_front, is_editor_first):
    editor, other_device = devices = [create_device(), create_device()]
    mirrors = [tmp_path / "first mirror", tmp_path / "second mirror"]
    for device in devices:
        device.notes.add("words", "perro", "dog")
    editor.edit_note("perro", Front="gato", Back="cat")
    editor.answer_card("gato")
    other_device.edit_note("perro", Front=other_front)
    other_device.answer_card(other_front, Rating.AGAIN)
    other_device.answer_card(other_front)
    for device, mirror in zip(devices, mirrors, strict=True):
        mirror.mkdir()
        device.run_sync(mirror)
    for _ in range(4):
        for index in (0, 1) if is_editor_first else (1, 0):
            shutil.copytree(mirrors[1 - index], mirrors[index], dirs_exist_ok=True)
            assert devices[index].run_sync() == []
    for device in devices:
        assert get_review_counts(device) == [("gato", "cat", 1), (other_front, "dog", 2)]
    assert editor.synced_rows == other_device.synced_rows
