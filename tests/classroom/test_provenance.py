"""Private notes, cards and events do not reach the hub, and the hub cannot change them."""

import pytest

from flashmt.errors import FlashmtError
from flashmt.rating import Rating

CLASS_DECK = "Spanish 1::words"


@pytest.mark.slow
def test_hub_receives_no_private_data(join_class, teacher, create_device, query_hub, dump_hub):
    teacher.add_cards(1, "staff room", "confidential")
    (teacher.collection.media_directory / "confidential.png").write_bytes(b"confidential")
    teacher.notes.add("words", "late", "confidential draft")
    teacher.edit_note("late", Back="final")
    teacher.run_sync()
    ana = create_device("me")
    private_copy_ids = ana.add_cards(5)  # the same cards as in the class's deck
    for card_id in private_copy_ids + ana.add_cards(1, "diary", "confidential"):
        ana.learner.answer(ana.learner.card(card_id), Rating.GOOD)
    join_class("Ana", ana)
    [added_id] = ana.notes.add(CLASS_DECK, "confidential addition", "x").card_ids
    shared_id = ana.learner.find(f'deck:"{CLASS_DECK}" word0')[0]
    ana.notes.edit(ana.learner.card(shared_id).note_id, {"Back": "confidential hint"})
    other_learner = ana.collection.learner("brother")
    for learner, card_id in [(ana.learner, added_id), (ana.learner, shared_id), (other_learner, shared_id)]:
        learner.answer(learner.card(card_id), Rating.GOOD)
    ana.run_sync()
    assert query_hub("SELECT card_id FROM event") == [(shared_id,)]
    assert "confidential" not in dump_hub()

    ana.learner.choices.unsubscribe(CLASS_DECK)
    ana.learner.practise(ana.learner.card(shared_id), Rating.AGAIN)
    ana.run_sync()
    assert query_hub("SELECT count(*) FROM event") == [(1,)]
    with pytest.raises(FlashmtError, match="cannot be a personal target"):
        ana.run_sync(ana.invitation)


@pytest.mark.slow
def test_private_card_stays_private_and_unchanged_when_hub_uses_its_id(join_class, query_hub):
    ana = join_class("Ana")
    [private_id] = ana.add_cards(1, "diary", "private")
    ana.answer_card("private0")
    published_id = ana.find_card("word0").id
    query_hub(f"UPDATE card SET id = {private_id} WHERE id = {published_id}")
    query_hub(
        f"""INSERT INTO content SELECT kind, {private_id}, 'other', jsonb_set(
            replace(version, '{published_id}', '{private_id}')::jsonb, '{{3}}', '9000000000000')
        FROM content WHERE id = {published_id}"""
    )
    rows_before = ana.synced_rows
    ana.run_sync()
    assert query_hub("SELECT * FROM event") == []
    assert ana.synced_rows == rows_before


@pytest.mark.slow
def test_history_stays_private_when_imported_after_joining(
    published_classroom, join_class, teacher, create_device, query_hub, tmp_path
):
    package_path = tmp_path / "mine.apkg"
    old_device = create_device("me")
    old_device.add_cards(2, "anki", "same")
    old_device.answer_card("same0")
    old_device.collection.export_file(package_path, history_of=old_device.learner)
    teacher.collection.import_file(package_path)
    published_classroom.publish("anki")
    ana = join_class("Ana")
    ana.collection.import_file(package_path, history_for=ana.learner)
    ana.run_sync()
    assert ana.event_rows
    assert query_hub("SELECT * FROM event") == []
