"""A sync never puts the Anki collection at risk."""

import subprocess
import sys

import pytest

from flashmt.errors import FlashmtError
from tests.support.anki_sync import AnkiTestProfile, read_local_state

pytestmark = pytest.mark.slow


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def list_backups(data_directory):
    return sorted((data_directory / "backups" / "anki").rglob("*.anki2"))


def test_first_sync_changes_nothing_until_confirmed(collection, learner, profile, run_sync):
    profile.add_note("uno", '<img src="a.png">')
    profile.answer_card("uno")
    (profile.media_directory / "a.png").write_bytes(b"picture")
    learner.answer(learner.card(collection.notes.add("Local", "dos", "two").card_ids[0]), 3)
    files, local_state = read_files(profile.directory), read_local_state(learner)
    confirmation = run_sync(False, expect_equal=False).confirmation
    assert "in Anki: add 1 note, add 1 answer," in confirmation.description
    assert "in flashmt: add 1 note, add 1 answer, add 1 media file" in confirmation.description
    assert read_files(profile.directory) == files
    assert read_local_state(learner) == local_state
    assert learner.sync.links() == []
    run_sync(confirmation)
    assert [remote.role for remote in learner.sync.links()] == ["anki"]


def test_sync_writes_nothing_when_up_to_date(synced_words, learner, profile, find_card, run_sync):
    profile.answer_card("uno")
    learner.answer(find_card("dos"), 3)
    run_sync()
    files = read_files(profile.directory)
    assert run_sync(expect_equal=False).summary.endswith("up to date.")
    assert read_files(profile.directory) == files


def test_sync_keeps_first_and_recent_backups(collection, profile, run_sync, data_directory, tmp_path):
    profile.add_note("uno", "one")
    for index in range(6):
        collection.notes.add("Words", f"word{index}", "meaning")
        run_sync(expect_equal=False)
    restored = AnkiTestProfile(tmp_path / "restored")
    note_counts = []
    for path in list_backups(data_directory):
        restored.path.write_bytes(path.read_bytes())
        restored.check_database()
        note_counts.append(len(restored.read_state()))
    assert note_counts == [1, 4, 5, 6]


def test_sync_writes_nothing_when_backup_fails(collection, learner, profile, data_directory):
    collection.notes.add("Words", "dos", "two")
    (data_directory / "backups").mkdir(exist_ok=True)
    (data_directory / "backups" / "anki").write_text("not a directory")
    assert "Cannot use" in learner.sync.run_anki(profile.path, confirm=True).error
    assert profile.read_state() == {}


def test_sync_rolls_back_anki_when_cancelled(synced_words, collection, learner, profile, find_card, run_sync):
    (collection.media_directory).mkdir(exist_ok=True)
    (collection.media_directory / "a.mp3").write_bytes(b"sound")
    collection.notes.add("New deck", "tres", "three [sound:a.mp3]")
    learner.answer(find_card("uno"), 3)
    state = profile.read_state()

    def cancel_before_commit(step, fraction):
        if (step, fraction) == ("Writing to Anki", 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learner.sync.run(report=cancel_before_commit)
    assert profile.read_state() == state
    assert list(profile.media_directory.iterdir()) == []
    run_sync()


def test_sync_is_refused_while_another_process_has_anki_open(synced_words, learner, profile, find_card):
    script = (
        "import sys, anki.collection as a; c = a.Collection(sys.argv[1]); c.decks.id('x'); print(); input()"
    )
    learner.answer(find_card("uno"), 3)
    command = [sys.executable, "-uc", script, profile.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        files = read_files(profile.directory)
        [result] = learner.sync.run()
        assert read_files(profile.directory) == files
        process.kill()
    assert "Close Anki" in result.error
    assert learner.sync.run()[0].error is None  # The killed process has left its write-ahead log.
    assert profile.fetch_rows("SELECT count(*) FROM revlog") == [(1,)]


def test_sync_is_refused_while_this_process_has_anki_open(learner, profile):
    with profile.open_collection() as anki_collection:
        anki_collection.decks.id("Unsaved")
        assert "Close Anki" in learner.sync.run_anki(profile.path, confirm=True).error
    profile.check_database()


def test_sync_holds_anki_lock_until_it_ends(synced_words, learner, profile, find_card):
    script = "import sys, sqlite3; sqlite3.connect(sys.argv[1], timeout=0).execute('SELECT ver FROM col')"
    errors = []

    def open_in_other_process(step, fraction):
        if (step, fraction) == ("Writing to Anki", 1):
            errors.append(
                subprocess.run([sys.executable, "-c", script, profile.path], capture_output=True).stderr
            )

    learner.answer(find_card("uno"), 3)
    learner.sync.run(report=open_in_other_process)
    assert b"database is locked" in errors[0]


@pytest.mark.parametrize(
    ("statement", "expected_error"),
    [
        (None, "schema version 11"),
        ("UPDATE col SET ver = 19", "schema version 19"),
        ("DELETE FROM config WHERE key = 'schedVer'", "old version of the scheduler"),
        ("DELETE FROM config WHERE key = 'creationOffset'", "old version of the scheduler"),
    ],
)
def test_sync_touches_nothing_when_version_differs(learner, profile, statement, expected_error):
    with profile.open_collection() as anki_collection:
        anki_collection.db.execute(statement) if statement else anki_collection.close(downgrade=True)
    files = read_files(profile.directory)
    assert expected_error in learner.sync.run_anki(profile.path, confirm=True).error
    assert read_files(profile.directory) == files


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_sync_touches_nothing_when_file_is_no_collection(learner, profile, content):
    profile.path.write_bytes(content)
    assert "not an Anki collection" in learner.sync.run_anki(profile.path, confirm=True).error
    assert profile.path.read_bytes() == content


def test_run_anki_lists_profiles_when_given_their_parent(learner, profile):
    with pytest.raises(FlashmtError, match="“User 1”"):
        learner.sync.run_anki(profile.directory.parent)


def test_sync_does_not_recreate_missing_collection(synced_words, learner, profile):
    profile.path.unlink()
    assert "does not exist" in learner.sync.run()[0].error
    assert not profile.path.exists()


def test_sync_deletes_in_anki_only_confirmed_cards(synced_words, collection, profile, find_card, run_sync):
    collection.notes.delete([find_card("uno").id])
    confirmation = run_sync(False, expect_equal=False).confirmation
    assert "“uno”" in confirmation.description
    collection.notes.delete([find_card("dos").id])
    confirmation = run_sync(confirmation, expect_equal=False).confirmation
    assert len(profile.read_state()) == 2
    run_sync(confirmation)
    assert profile.read_state() == {}


def test_confirmation_of_first_sync_does_not_confirm_deletions(collection, profile, find_card, run_sync):
    profile.add_note("uno", "one")
    collection.import_file(profile.path)
    collection.notes.delete([find_card("uno").id])
    result = run_sync(run_sync(False, expect_equal=False).confirmation, expect_equal=False)
    assert result.confirmation.deleted_card_ids
    assert len(profile.read_state()) == 1


def test_sync_resends_changes_after_anki_restores_backup(
    synced_words, collection, learner, profile, find_card, run_sync
):
    backup = profile.path.read_bytes()
    collection.notes.add("Words", "tres", "three")
    learner.answer(find_card("uno"), 3)
    run_sync()
    expected = read_local_state(learner)
    profile.path.write_bytes(backup)
    run_sync(False)
    assert read_local_state(learner) == expected


def test_sync_asks_again_when_collection_is_replaced(synced_words, profile, run_sync, tmp_path):
    profile.path.write_bytes(AnkiTestProfile(tmp_path / "other").path.read_bytes())
    assert "first sync" in run_sync(False, expect_equal=False).confirmation.description


def test_sync_is_refused_for_second_learner(synced_words, collection, profile):
    assert "one learner" in collection.learner("other").sync.run_anki(profile.path, confirm=True).error
