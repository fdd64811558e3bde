"""What travels between flashmt and Anki, and how conflicts end."""

from datetime import UTC, date, datetime, timedelta

import pytest

import flashmt
from tests.support.anki_sync import find_anki_card_id, read_local_state

pytestmark = pytest.mark.slow


def test_sync_transfers_each_answer_once(synced_words, learner, profile, find_card, run_sync):
    learner.answer(find_card("uno"), 3)
    profile.answer_card("uno", 3)  # within the tolerance by which an import detects duplicates
    profile.answer_card("dos", 1)
    learner.answer(find_card("dos"), 4, seconds=2.5)
    run_sync()
    run_sync()
    assert [state["ratings"] for _, state in sorted(profile.read_state().items())] == [[1, 4], [3, 3]]
    assert profile.fetch_rows("SELECT ease, time FROM revlog ORDER BY id")[-1] == (4, 2500)
    profile.check_database()


def test_sync_pairs_answers_of_one_millisecond(tmp_path, profile):
    now = datetime.now(UTC)
    with flashmt.open(tmp_path / "frozen", clock=lambda: now) as collection:
        learner = collection.learner()
        cards = [
            learner.card(collection.notes.add("Words", f"w{index}", "m").card_ids[0]) for index in range(3)
        ]
        for _ in range(3):
            for card in [*cards, cards[0]]:
                learner.answer(card, 3)
            assert learner.sync.run_anki(profile.path, confirm=True).sent.events == 4
        learner.sync.forget_anki_profile()
        assert learner.sync.run_anki(profile.path, confirm=True).summary.endswith("up to date.")


def test_sync_sends_due_date_and_interval(synced_words, learner, profile, find_card, run_sync):
    learner.answer(find_card("uno"), 3)
    run_sync()
    learner.set_due([find_card("uno").id], find_card("uno").due + timedelta(days=9))
    run_sync()
    with profile.open_collection() as anki_collection:
        card = anki_collection.get_card(find_anki_card_id(anki_collection, "uno"))
        assert card.ivl == card.due - anki_collection.sched.today > 9


def test_sync_receives_manual_due_date(synced_words, profile, find_card, run_sync):
    with profile.open_collection() as anki_collection:
        anki_collection.sched.set_due_date([find_anki_card_id(anki_collection, "uno")], "40")
    expected = profile.read_state()["uno", 0]["due"]
    run_sync()
    assert find_card("uno").due == expected > date.min


def test_sync_transfers_resets(synced_words, learner, profile, find_card, run_sync):
    learner.answer(find_card("uno"), 3)
    learner.answer(find_card("dos"), 3)
    run_sync()
    learner.reset([find_card("uno").id])
    with profile.open_collection() as anki_collection:
        anki_collection.sched.schedule_cards_as_new([find_anki_card_id(anki_collection, "dos")])
    run_sync()
    assert [card.new for card in learner.cards()] == [True, True]


def test_sync_retracts_undone_answer(synced_words, learner, profile, find_card, run_sync):
    learner.answer(find_card("uno"), 3)
    run_sync()
    learner.undo()
    run_sync()
    assert profile.fetch_rows("SELECT * FROM revlog") == []


def test_sync_merges_edits_of_different_fields(synced_words, collection, profile, find_card, run_sync):
    collection.notes.edit(find_card("uno").note_id, {"Back": "one!"}, tags=["local"])
    profile.edit_note("uno", Front="un", tags=["remote"])
    run_sync()
    assert (find_card("un").back, sorted(find_card("un").tags)) == ("one!", ["local", "remote"])


def test_sync_keeps_both_texts_on_conflict(synced_words, collection, profile, find_card, run_sync):
    collection.notes.edit(find_card("dos").note_id, {"Back": "local"})
    profile.edit_note("dos", Back="remote")
    assert "tag:conflict" in run_sync().notices[0]
    assert sorted(find_card("dos").back.split()) == ["local", "remote"]


def test_sync_transfers_suspensions_and_flags(synced_words, learner, profile, find_card, run_sync):
    for is_set in (True, False):
        (learner.suspend if is_set else learner.resume)([find_card("uno").id])
        learner.set_flag([find_card("dos").id], 2 * is_set)
        with profile.open_collection() as anki_collection:
            scheduler = anki_collection.sched
            card_id = find_anki_card_id(anki_collection, "dos")
            (scheduler.suspend_cards if is_set else scheduler.unsuspend_cards)([card_id])
            anki_collection.set_user_flag_for_cards(5 * is_set, [find_anki_card_id(anki_collection, "uno")])
        run_sync()
        assert (find_card("uno").suspended, find_card("uno").flag) == (is_set, 5 * is_set)
        assert (find_card("dos").suspended, find_card("dos").flag) == (is_set, 2 * is_set)


def test_sync_transfers_moves_and_deck_names(synced_words, collection, profile, find_card, run_sync):
    collection.notes.move([find_card("uno").id], "A::Local")
    with profile.open_collection() as anki_collection:
        anki_collection.set_deck([find_anki_card_id(anki_collection, "dos")], anki_collection.decks.id("B"))
    run_sync()
    collection.decks.rename("A", "C")
    with profile.open_collection() as anki_collection:
        anki_collection.decks.rename(anki_collection.decks.id("B"), "D")
    run_sync()
    assert (find_card("uno").deck, find_card("dos").deck) == ("C::Local", "D")


def test_sync_transfers_media_with_colliding_names(synced_words, collection, profile, find_card, run_sync):
    collection.media_directory.mkdir(exist_ok=True)
    for directory, content in (collection.media_directory, b"local"), (profile.media_directory, b"remote"):
        (directory / "a.mp3").write_bytes(content)
    collection.notes.add("Words", "tres", "[sound:a.mp3]")
    profile.add_note("cuatro", "[sound:a.mp3]")
    run_sync(expect_equal=False)
    for directory, state in (
        (collection.media_directory, read_local_state(collection.learner())),
        (profile.media_directory, profile.read_state()),
    ):
        contents = [(directory / state[front, 0]["back"][7:-1]).read_bytes() for front in ("tres", "cuatro")]
        assert contents == [b"local", b"remote"]


def test_sync_copies_media_that_arrives_after_its_note(collection, profile, run_sync):
    profile.add_note("uno", "[sound:a.mp3]")
    run_sync()
    (profile.media_directory / "a.mp3").write_bytes(b"sound")
    assert run_sync().received.media == 1


def test_sync_transfers_cloze_and_reverse_cards(synced_words, collection, learner, profile, run_sync):
    note = collection.notes.add("Words", "{{c1::a}} {{c2::b}}")
    profile.add_note("{{c1::x}}", note_type="Cloze")
    run_sync()
    collection.notes.edit(note.id, {"Text": "{{c1::a}} b {{c3::c}}"})
    profile.edit_note("{{c1::x}}", Text="{{c1::x}} {{c2::y}}")
    learner.choices.set("Words", direction="both")
    run_sync()
    assert len(profile.read_state()) == 7
    profile.check_database()


def test_sync_suspends_deleted_sibling(collection, learner, profile, find_card, run_sync):
    profile.add_note("uno", "one", note_type="Basic (and reversed card)")
    run_sync()
    collection.notes.delete([find_card("one").id])
    run_sync(expect_equal=False)
    assert profile.read_state()["uno", 1]["suspended"]
    assert run_sync(False, expect_equal=False).summary.endswith("up to date.")
    assert len(learner.find()) == 1


def test_sync_deletes_only_unused_cards_that_anki_deleted(
    synced_words, learner, profile, find_card, run_sync
):
    learner.answer(find_card("dos"), 3)
    with profile.open_collection() as anki_collection:
        anki_collection.remove_notes(anki_collection.find_notes(""))
    run_sync(False)
    assert [card.front for card in learner.cards()] == ["dos"]


def test_sync_undeletes_cards_used_in_anki(synced_words, collection, learner, profile, run_sync):
    collection.notes.delete(learner.find())
    profile.answer_card("uno")
    profile.edit_note("dos", Back="edited")
    run_sync()
    assert len(learner.find()) == 2


def test_sync_follows_changed_note_type(collection, learner, profile, find_card, run_sync):
    profile.add_note("uno", "one", note_type="Basic (and reversed card)")
    profile.answer_card("uno")
    run_sync()
    collection.notes.edit(find_card("uno").note_id, {"Back": "edited"})
    with profile.open_collection() as anki_collection:
        models = anki_collection.models
        model = models.by_name("Basic (and reversed card)")
        models.rename_field(model, model["flds"][1], "Meaning")
        models.add_field(model, models.new_field("Example"))
        models.reposition_template(model, model["tmpls"][1], 0)
        models.update_dict(model)
    run_sync()
    fields = collection.notes.get(find_card("uno").note_id).fields
    assert {field.name: field.text for field in fields} == {
        "Front": "uno",
        "Meaning": "edited",
        "Example": "",
    }
    assert [find_card(front).reviews for front in ("uno", "edited")] == [1, 0]


def test_first_sync_merges_with_earlier_import(collection, learner, profile, find_card, run_sync):
    note_ids = [profile.add_note(front, "old") for front in ("uno", "dos", "tres", "cuatro")]
    profile.answer_card("uno")
    with profile.open_collection() as anki_collection:
        anki_collection.sched.suspend_notes(note_ids[2:3])
    collection.import_file(profile.path, history_for=learner)
    learner.answer(find_card("uno"), 4)
    learner.resume([find_card("tres").id])
    collection.notes.edit(find_card("uno").note_id, {"Back": "local"})
    profile.edit_note("dos", Back="remote")
    with profile.open_collection() as anki_collection:
        anki_collection.remove_notes(note_ids[3:])
    run_sync()
    assert sorted((card.front, card.back, card.reviews, card.suspended) for card in learner.cards()) == [
        ("dos", "remote", 0, False),
        ("tres", "old", 0, False),
        ("uno", "local", 2, False),
    ]
    assert collection.import_file(profile.path, history_for=learner).reviews == 0


def test_first_sync_merges_with_earlier_export(collection, learner, profile, find_card, run_sync, tmp_path):
    collection.notes.add("Words", "uno", "one")
    learner.answer(find_card("uno"), 3)
    collection.export_file(tmp_path / "words.apkg", history_of=learner)
    with profile.open_collection():
        profile._anki.import_package(tmp_path / "words.apkg")
    profile.edit_note("uno", Front="un")
    run_sync()
    assert [(card.front, card.reviews) for card in learner.cards()] == [("un", 1)]


def test_sync_keeps_deck_name_of_earlier_import(collection, profile, find_card, run_sync):
    profile.add_note("uno", "one")
    collection.import_file(profile.path, deck="Spanish")
    profile.add_note("dos", "two")
    collection.notes.add("Spanish", "tres", "three")
    run_sync(expect_equal=False)
    assert {state["deck"] for state in profile.read_state().values()} == {"Words"}
    assert find_card("dos").deck == "Spanish"


def test_sync_returns_answered_card_from_filtered_deck(synced_words, learner, profile, find_card, run_sync):
    with profile.open_collection() as anki_collection:
        anki_collection.sched.rebuild_filtered_deck(anki_collection.decks.new_filtered("Cram"))
    assert profile.fetch_rows("SELECT count(*) FROM cards WHERE odid") == [(2,)]
    learner.answer(find_card("uno"), 3)
    run_sync()
    assert profile.fetch_rows("SELECT count(*) FROM cards WHERE odid") == [(1,)]
    profile.check_database()


def test_run_passes_anki_answers_to_personal_target(synced_words, learner, profile, tmp_path):
    learner.sync.run(tmp_path / "target")
    profile.answer_card("uno")
    assert learner.sync.run()[0].sent.events == 1


def test_first_sync_converts_new_card_limit_to_goal(learner, profile, run_sync):
    profile.add_note("uno", "one")
    with profile.open_collection() as anki_collection:
        anki_collection.decks.save(anki_collection.decks.by_name("Words") | {"newLimit": 7})
    run_sync()
    assert learner.choices.get_deck_config("Words").goal.new_per_day == 7


def test_sync_keeps_media_name_with_percent_sign(collection, learner, profile, find_card, run_sync):
    (profile.media_directory / "a%20b.png").write_bytes(b"picture")
    profile.add_note("uno", '<img src="a%20b.png">')
    run_sync(expect_equal=False)
    note = collection.notes.get(find_card("uno").note_id)
    collection.notes.edit(note.id, {"Back": note.fields[1].text + "!"})
    run_sync(expect_equal=False)
    assert profile.read_state()["uno", 0]["back"] == '<img src="a%20b.png">!'
    assert run_sync(expect_equal=False).summary.endswith("up to date.")


def test_sync_keeps_answer_when_anki_card_lost_its_schedule(
    synced_words, learner, profile, find_card, run_sync
):
    learner.answer(find_card("uno"), 3)
    run_sync()
    with profile.open_collection() as anki_collection:  # as if another client's version of the card had won
        anki_collection.db.execute("UPDATE cards SET type = 0, queue = 0, due = 1, ivl = 0")
    run_sync()
    assert not find_card("uno").new
