"""Undeleted decks and cards, and restored backups, as the other devices see them."""

import pytest

from flashmt.store.archive import create_archive
from tests.support.devices import sync_until_converged


@pytest.fixture(params=["automatic", "archive"])
def create_backup(request, tmp_path):
    """A function that backs a device up, and returns the `backup_path` argument for a restore."""

    def create_backup(device):
        if request.param == "automatic":
            return device.collection.back_up_if_due()
        create_archive(device.data_directory, tmp_path / "all.flashmt")
        return tmp_path / "all.flashmt"

    return create_backup


@pytest.mark.parametrize("target_kind", ["directory", "postgres"])
def test_restored_deck_reaches_other_device(
    create_device, create_backup, sync_directory, request, target_kind
):
    target = (
        sync_directory
        if target_kind == "directory"
        else request.getfixturevalue("postgres").create_database()
    )
    laptop, desktop = create_device(), create_device()
    laptop.add_cards(2, "es::verbs")
    laptop.answer_card("word0")
    laptop.learner.set_goal("es", new_per_day=3)
    laptop.run_sync(target)
    backup_path = create_backup(laptop)
    laptop.collection.decks.delete("es")
    laptop.run_sync()
    desktop.run_sync(target)
    assert laptop.restore_backup(backup_path).undeleted_counts == (2, 2)
    sync_until_converged(laptop, desktop)
    assert laptop.synced_rows == desktop.synced_rows
    assert [(card.deck, card.reviews) for card in desktop.learner.cards()] == [
        ("es::verbs", 1),
        ("es::verbs", 0),
    ]
    assert desktop.learner.choices.get_deck_config("es").goal.new_per_day == 3

    desktop.collection.decks.delete("es")
    sync_until_converged(desktop, laptop)
    assert laptop.collection.decks.names() == []


def test_restore_undoes_repeated_deletions_by_other_device(synced_devices, create_backup):
    laptop, desktop = synced_devices
    backup_path = create_backup(laptop)
    desktop.collection.decks.delete("words")
    desktop.collection.decks.restore("words")
    desktop.clock.advance_time(days=400)
    desktop.collection.decks.delete("words")
    sync_until_converged(desktop, laptop)
    laptop.restore_backup(backup_path)
    laptop.restore_backup(backup_path)
    sync_until_converged(laptop, desktop)
    assert len(desktop.backs_by_front) == 5


def test_restore_keeps_text_of_reverted_edits(synced_devices, create_backup):
    laptop, desktop = synced_devices
    backup_path = create_backup(laptop)
    laptop.edit_note("word0", Back="sent")
    laptop.edit_note("word1", Back="sent, then deleted")
    laptop.delete_card("word1")
    laptop.run_sync()
    laptop.edit_note("word2", Back="unsent")
    result = laptop.restore_backup(backup_path)
    laptop.edit_note("word0", Back="after the restore")
    sync_until_converged(laptop, desktop)
    assert sorted(desktop.backs_by_front["word0"].splitlines()) == ["after the restore", "sent"]
    assert desktop.backs_by_front["word1"] == "sent, then deleted"
    assert "word2\tunsent" in result.reverted_notes_path.read_text(encoding="utf-8")


def test_cloze_card_follows_sent_edit_after_restore(synced_devices, create_backup):
    laptop, desktop = synced_devices
    note = laptop.notes.add("words", "{{c1::uno}} {{c2::dos}}")
    laptop.run_sync()
    backup_path = create_backup(laptop)
    laptop.notes.edit(note.id, {note.fields[0].name: "{{c1::uno}} dos"})
    laptop.run_sync()
    laptop.restore_backup(backup_path)
    assert laptop.notes.get(note.id) == note
    sync_until_converged(laptop, desktop)
    assert laptop.notes.get(note.id).card_ids == note.card_ids[:1]


def test_restore_keeps_old_deletions_that_arrived_after_backup(synced_devices, create_device, sync_directory):
    laptop, _ = synced_devices
    laptop.delete_card("word0")
    laptop.run_sync()
    new_device = create_device()
    new_device.clock.advance_time(days=30)
    new_device.add_cards(1, "other", "other")
    new_device.collection.back_up_if_due()
    new_device.run_sync(sync_directory)
    new_device.restore_backup()
    assert [card.front for card in new_device.notes.list_deleted()] == ["word0"]


def test_undeleted_deck_reaches_deleting_device_beside_newer_deck(synced_devices):
    laptop, desktop = synced_devices
    laptop.collection.decks.delete("words")
    laptop.add_cards(1, prefix="new")
    sync_until_converged(laptop, desktop)
    desktop.collection.decks.restore("words")
    sync_until_converged(desktop, laptop)
    assert [(deck.name, deck.card_count) for deck in laptop.learner.decks()] == [
        ("words", 1),
        ("words (2)", 5),
    ]


def test_archive_restored_on_new_device_undoes_only_earlier_deletions(
    synced_devices, create_device, tmp_path
):
    laptop, desktop = synced_devices
    laptop.add_cards(1, "other", "other")
    create_archive(laptop.data_directory, tmp_path / "all.flashmt")
    laptop.collection.decks.delete("words")
    sync_until_converged(laptop, desktop)
    new_device = create_device()
    new_device.restore_backup(tmp_path / "all.flashmt")
    desktop.clock.advance_time(hours=1)
    desktop.collection.decks.delete("other")
    sync_until_converged(desktop, new_device)
    assert desktop.collection.decks.names() == ["words"]
    assert len(desktop.backs_by_front) == 5
