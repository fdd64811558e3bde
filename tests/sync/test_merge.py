"""Concurrent changes on two devices."""

from datetime import date

import pytest

from flashmt.rating import Rating
from tests.support.devices import sync_until_converged


@pytest.mark.slow
def test_merge_unites_answers_and_replays_memory(synced_devices):
    laptop, desktop = synced_devices
    laptop.answer_card("word0")
    desktop.clock.advance_time(days=2)
    desktop.answer_card("word0", Rating.AGAIN)
    desktop.answer_card("word1")
    laptop.clock.advance_time(days=3)
    desktop.clock.now = laptop.clock.now
    assert sync_until_converged(laptop, desktop) == []
    assert laptop.event_rows == desktop.event_rows
    assert [laptop.find_card(front).reviews for front in ("word0", "word1", "word2")] == [2, 1, 0]
    assert laptop.find_card("word0") == desktop.find_card("word0")
    assert laptop.find_card("word0").recall == pytest.approx(desktop.find_card("word0").recall, abs=0.01)


def test_merge_applies_every_kind_of_one_sided_change(synced_devices):
    laptop, desktop = synced_devices
    laptop.answer_card("word0")
    sync_until_converged(laptop, desktop)
    laptop.learner.undo()
    laptop.edit_note("word1", Back="corrected")
    laptop.delete_card("word2")
    laptop.learner.suspend([laptop.find_card("word3").id])
    laptop.collection.decks.rename("words", "Spanish::Nouns")
    laptop.learner.set_goal("Spanish", exam=date(2026, 6, 1))
    laptop.learner.rollover_hour = 6
    assert sync_until_converged(laptop, desktop) == []
    assert desktop.backs_by_front == {
        "word0": "meaning0",
        "word1": "corrected",
        "word3": "meaning3",
        "word4": "meaning4",
    }
    assert desktop.find_card("word0").new
    assert desktop.find_card("word3").suspended
    assert desktop.learner.choices.get_deck_config("Spanish::Nouns").goal.exam == date(2026, 6, 1)
    assert desktop.learner.rollover_hour == 6


def test_merge_keeps_both_texts_when_same_field_is_edited(synced_devices):
    laptop, desktop = synced_devices
    laptop.answer_card("word0")
    laptop.edit_note("word0", Back="dog")
    desktop.clock.advance_time(hours=1)
    desktop.edit_note("word0", Back="hound")
    laptop.run_sync()
    for device in (desktop, laptop):
        [notice] = device.run_sync()
        assert "“word0”" in notice
        assert "tag:conflict" in notice
    for device in synced_devices:
        assert device.backs_by_front["word0"] == "dog\nhound"
        assert device.learner.find("tag:conflict dog hound") == [device.find_card("word0").id]
        assert device.find_card("word0").reviews == 1

    laptop.edit_note("word0", tags=[], Back="hound")
    assert sync_until_converged(laptop, desktop) == []
    assert desktop.backs_by_front["word0"] == "hound"
    assert desktop.find_card("word0").tags == ()


def test_merge_combines_edits_of_different_fields_and_tags(synced_devices):
    laptop, desktop = synced_devices
    laptop.edit_note("word0", tags=["old", "kept"])
    sync_until_converged(laptop, desktop)
    laptop.edit_note("word0", tags=["kept", "noun"], Front="perro")
    desktop.edit_note("word0", tags=["old", "kept", "animal"], Back="dog")
    assert sync_until_converged(laptop, desktop) == []
    assert laptop.backs_by_front["perro"] == "dog"
    assert set(laptop.find_card("perro").tags) == {"kept", "noun", "animal"}
    assert laptop.learner.find("perro dog")
    assert laptop.synced_rows == desktop.synced_rows


def test_merge_keeps_emptied_field_when_another_field_is_edited(synced_devices):
    laptop, desktop = synced_devices
    laptop.edit_note("word0", Back="")
    desktop.clock.advance_time(seconds=100)
    desktop.edit_note("word0", Front="edited")
    assert sync_until_converged(laptop, desktop) == []
    note = laptop.notes.get(laptop.find_card("edited").note_id)
    assert [field.text for field in note.fields] == ["edited", ""]


def test_merge_applies_edit_that_restores_earlier_value(synced_devices):
    laptop, desktop = synced_devices
    laptop.edit_note("word0", Back="changed")
    sync_until_converged(laptop, desktop)
    desktop.edit_note("word0", Back="meaning0")
    assert sync_until_converged(laptop, desktop) == []
    assert laptop.backs_by_front["word0"] == "meaning0"


@pytest.mark.parametrize("is_deleter_first", [True, False])
@pytest.mark.parametrize("operation", ["answer", "edit"])
def test_merge_undeletes_card_when_used_concurrently(synced_devices, operation, is_deleter_first):
    deleting_device, studying_device = synced_devices
    deleting_device.collection.decks.delete("words")
    if operation == "answer":
        studying_device.answer_card("word0")
    else:
        studying_device.edit_note("word0", Back="dog")
    notices = sync_until_converged(*(synced_devices if is_deleter_first else reversed(synced_devices)))
    assert notices
    for notice in notices:
        assert "Kept 1 card" in notice
        assert "“word0”" in notice
    assert list(deleting_device.backs_by_front) == list(studying_device.backs_by_front) == ["word0"]
    assert deleting_device.find_card("word0").deck == "words"

    deleting_device.delete_card("word0")
    assert sync_until_converged(*synced_devices) == []
    assert studying_device.backs_by_front == {}


def test_merge_undeletes_card_when_another_learner_answered_it(synced_devices):
    laptop, desktop = synced_devices
    other_learner = desktop.collection.learner("bo")
    other_learner.answer(other_learner.card(desktop.find_card("word0").id), Rating.GOOD)
    laptop.delete_card("word0")
    sync_until_converged(laptop, desktop)
    assert "word0" in desktop.backs_by_front


@pytest.mark.parametrize("skew_days", [-4000, 4000])
def test_merge_loses_nothing_when_clock_is_skewed(synced_devices, skew_days):
    laptop, skewed_device = synced_devices
    skewed_device.clock.advance_time(days=skew_days)
    for index, device in enumerate([laptop, skewed_device, laptop, skewed_device, laptop]):
        device.answer_card("word0")
        device.edit_note("word1", Back=f"edit {index}")
        assert sync_until_converged(laptop, skewed_device) == []
        assert laptop.backs_by_front["word1"] == skewed_device.backs_by_front["word1"] == f"edit {index}"
    assert laptop.find_card("word0").reviews == skewed_device.find_card("word0").reviews == 5
    laptop.delete_card("word1")
    assert sync_until_converged(laptop, skewed_device) == []
    assert "word1" not in skewed_device.backs_by_front


def test_merge_takes_later_goal_as_a_unit_and_keeps_other_options(synced_devices):
    laptop, desktop = synced_devices
    laptop.learner.set_goal("words", recall=0.9)
    laptop.learner.choices.set("words", typed=True)
    desktop.clock.advance_time(hours=1)
    desktop.learner.set_goal("words", minutes=10)
    [notice] = sync_until_converged(desktop, laptop)
    config = desktop.learner.choices.get_deck_config("words")
    assert "“words”" in notice
    assert (config.goal.recall, config.goal.minutes) == (None, 10)
    assert config.typed


def test_merge_gives_one_corrected_deck_when_both_import_same_file(create_device, sync_directory, tmp_path):
    path = tmp_path / "animals.csv"
    path.write_text("Front,Back\nperro,dgo\ngato,cat\n")
    laptop = create_device()
    laptop.collection.import_file(path)
    laptop.edit_note("perro", Back="dog")
    laptop.learner.rollover_hour = 6
    desktop = create_device()
    desktop.clock.advance_time(days=3)
    desktop.add_cards(2)
    desktop.collection.import_file(path)
    assert laptop.run_sync(sync_directory) == []
    assert desktop.run_sync(sync_directory) == []
    assert sync_until_converged(laptop, desktop) == []
    assert desktop.backs_by_front == laptop.backs_by_front
    assert len(laptop.backs_by_front) == 4
    assert desktop.backs_by_front["perro"] == "dog"
    assert desktop.learner.rollover_hour == 6


def test_merge_keeps_deck_added_after_its_remote_deletion(create_device, sync_directory):
    laptop = create_device()
    laptop.add_cards(3)
    laptop.collection.decks.delete("words")
    laptop.run_sync(sync_directory)
    desktop = create_device()
    desktop.clock.advance_time(days=3)
    desktop.add_cards(3)
    desktop.run_sync(sync_directory)
    sync_until_converged(laptop, desktop)
    assert len(laptop.backs_by_front) == len(desktop.backs_by_front) == 3


def test_merge_renames_deck_when_names_collide(synced_devices):
    laptop, desktop = synced_devices
    laptop.collection.decks.rename("words", "Spanish")
    desktop.add_cards(1, "spanish", "otra")
    assert "(2)" in sync_until_converged(laptop, desktop)[0]
    assert sorted(name.lower() for name in laptop.collection.decks.names()) == ["spanish", "spanish (2)"]
    assert laptop.synced_rows == desktop.synced_rows
    assert len(laptop.backs_by_front) == 6
