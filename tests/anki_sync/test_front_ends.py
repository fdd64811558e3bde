"""The command and the app's dialogs."""

import io
import json

import pytest

pytestmark = pytest.mark.slow


class TerminalInput(io.StringIO):
    def isatty(self):
        return True


def test_command_needs_yes_without_terminal(collection, profile, run_cli):
    collection.notes.add("Words", "dos", "two")
    result = run_cli("sync", "--anki", profile.directory)
    assert result.returncode == 1
    assert "in Anki: add 1 note" in result.stdout
    assert profile.read_state() == {}
    assert run_cli("sync", "--anki", profile.directory, "--yes").returncode == 0
    assert json.loads(run_cli("sync", "--list", "--json").stdout)[0]["role"] == "anki"
    assert "up to date" in run_cli("sync").stdout
    assert "No longer syncing with Anki" in run_cli("sync", "--forget").stdout


@pytest.mark.parametrize(("reply", "expected_count"), [("y\n", 1), ("\n", 2)])
def test_command_asks_before_deletion(
    synced_words, collection, profile, find_card, run_cli, monkeypatch, reply, expected_count
):
    collection.notes.delete([find_card("uno").id])
    monkeypatch.setattr("sys.stdin", TerminalInput(reply))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert run_cli("sync").returncode == 0
    assert len(profile.read_state()) == expected_count


def test_command_names_missing_extra(profile, run_cli, monkeypatch):
    monkeypatch.setattr("flashmt.study.sync.find_spec", lambda name: None)
    assert "flashmt[anki]" in run_cli("sync", "--anki", profile.path).stderr
