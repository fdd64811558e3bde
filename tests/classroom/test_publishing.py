"""Publishing, correcting and withdrawing decks."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.devices import sync_until_converged

CLASS_DECK = "Spanish 1::words"


@pytest.mark.slow
def test_class_follows_teachers_study_direction(published_classroom, join_class, teacher):
    ana = join_class("Ana")
    for direction, expected_card_count in (("both", 10), ("forward", 5)):
        teacher.learner.choices.set("words", direction=direction)
        sync_until_converged(teacher, ana)
        assert ana.learner.choices.get_deck_config(CLASS_DECK).direction == direction
        assert published_classroom.report().learners[0].cards == expected_card_count


@pytest.mark.slow
def test_corrections_keep_members_progress_and_edits(join_class, teacher):
    ana = join_class("Ana")
    bo = join_class("Bo")
    ana.answer_card("word0")
    ana.answer_card("word1")
    bo.edit_note("word0", Front="word0 (my hint)")
    expected_due = ana.find_card("word0").due
    teacher.edit_note("word0", Back="corrected")
    teacher.delete_card("word1")
    (teacher.collection.media_directory / "a.mp3").write_bytes(b"sound")
    teacher.notes.add("words::More", "extra", "[sound:a.mp3]")
    assert sync_until_converged(teacher, ana, bo) == []
    assert ana.backs_by_front == teacher.backs_by_front
    assert ana.find_card("word0").reviews == 1
    assert ana.find_card("word0").due == expected_due
    assert bo.backs_by_front["word0 (my hint)"] == "corrected"
    assert (bo.collection.media_directory / "a.mp3").read_bytes() == b"sound"


@pytest.mark.slow
def test_publish_restores_progress_after_withdrawal(published_classroom, join_class):
    ana = join_class("Ana")
    ana.answer_card("word0")
    ana.learner.choices.set(CLASS_DECK, direction="both")
    published_classroom.withdraw("WORDS")
    ana.run_sync()
    assert ana.backs_by_front == {}
    published_classroom.publish("words")
    assert [notice for notice in ana.run_sync() if "Kept" in notice] == []
    assert ana.find_card("word0").reviews == 1
    assert len(ana.learner.find()) == 10


@pytest.mark.slow
def test_publish_after_withdrawal_gives_no_notice_on_second_device(
    published_classroom, join_class, create_device, tmp_path
):
    laptop = join_class("Ana")
    laptop.answer_card("word0")
    laptop.learner.choices.set(CLASS_DECK, direction="both")
    laptop.run_sync(tmp_path / "target")
    desktop = create_device("me")
    desktop.run_sync(tmp_path / "target")
    published_classroom.withdraw("words")
    notices = sync_until_converged(laptop, desktop)
    published_classroom.publish("words")
    notices += sync_until_converged(laptop, desktop)
    assert [notice for notice in notices if "Kept" in notice] == []
    assert len(desktop.learner.find()) == 10


@pytest.mark.slow
def test_device_without_published_decks_cannot_publish(join_class, teacher, create_device, hub_database_url):
    second_device = create_device("cron")
    classroom = second_device.learner.classes.set_up(hub_database_url)
    assert classroom.name == "Spanish 1"
    assert "published last" in second_device.run_sync()[0]
    second_device.add_cards(1, "other")
    with pytest.raises(FlashmtError, match="“words” is not on this computer"):
        classroom.publish("other")
    assert join_class("Ana").backs_by_front == teacher.backs_by_front


@pytest.mark.slow
def test_device_without_published_decks_can_withdraw(
    published_classroom, join_class, teacher, create_device, hub_database_url, query_hub
):
    ana = join_class("Ana")
    teacher.add_cards(1, "words::inner", "inner")
    teacher.add_cards(1, "more", "more")
    published_classroom.publish("words::inner")
    published_classroom.publish("more")
    classroom = create_device("cron").learner.classes.set_up(hub_database_url)
    # "words::inner" stays published as part of "words".
    for deck_name, expected_card_count in (("words::inner", 7), ("more", 6)):
        classroom.withdraw(deck_name)
        ana.run_sync()
        assert len(ana.backs_by_front) == expected_card_count
        assert query_hub("SELECT count(*) FROM card") == [(expected_card_count,)]
