"""Publishing from a collection that lacks corrections which the hub has."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.devices import sync_until_converged


def edit_and_revert_note(teacher, second_device):
    teacher.edit_note("word0", Back="mistake")
    sync_until_converged(teacher, second_device)
    teacher.edit_note("word0", Back="meaning0")


CORRECTIONS = {
    "edit": lambda teacher, _: teacher.edit_note("word0", Back="corrected"),
    "add": lambda teacher, _: teacher.add_cards(1, prefix="more"),
    "delete": lambda teacher, _: teacher.delete_card("word0"),
    "move_in": lambda teacher, _: teacher.notes.move([teacher.find_card("private0").id], "words"),
    "move_out": lambda teacher, _: teacher.notes.move([teacher.find_card("word0").id], "unpublished"),
    "rename_deck": lambda teacher, _: teacher.collection.decks.rename("words", "nouns"),
    "revert": edit_and_revert_note,
}


@pytest.mark.parametrize("apply_correction", CORRECTIONS.values(), ids=CORRECTIONS)
def test_publish_fails_until_collection_has_correction(
    published_classroom, teacher, create_device, hub_database_url, dump_hub, tmp_path, apply_correction
):
    teacher.add_cards(1, "unpublished", "private")
    teacher.add_cards(1, "verbs", "verb")
    teacher.run_sync(tmp_path / "target")
    second_device = create_device("teacher", teacher.clock)
    second_device.run_sync(tmp_path / "target")
    classroom = second_device.learner.classes.set_up(hub_database_url)
    teacher.clock.advance_time(seconds=1)
    apply_correction(teacher, second_device)
    teacher.run_sync()
    dump_before = dump_hub()
    with pytest.raises(FlashmtError, match="corrections that this computer lacks"):
        classroom.publish("verbs")
    assert dump_hub() == dump_before

    second_device.run_sync()
    second_device.edit_note("word1", Back="from the second device")
    assert classroom.publish("verbs").sent.rows == 4  # that edit, and a deck with one note and its card


@pytest.mark.slow
def test_overwrite_discards_corrections_and_withdrawal_is_not_one(join_class, teacher, create_device):
    ana = join_class("Ana")
    teacher.close_collection()
    stale_device = create_device("teacher", copy_of=teacher.data_directory)
    teacher.open_collection()
    teacher.edit_note("word0", Back="corrected")
    sync_until_converged(teacher, ana)
    stale_device.learner.classes.room().publish("words", overwrite=True)
    ana.run_sync()
    assert ana.backs_by_front == stale_device.backs_by_front

    stale_device.clock.advance_time(days=1)
    stale_device.learner.classes.room().withdraw("words")
    teacher.edit_note("word0", Back="meaning0")
    teacher.learner.classes.room().publish("words")
    ana.run_sync()
    assert ana.backs_by_front == teacher.backs_by_front
