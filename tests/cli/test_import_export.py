import io
import json
import sys

import pytest


@pytest.fixture
def anki_with_review(create_anki_collection):
    """An Anki collection with one card and one review."""
    anki = create_anki_collection()
    [card_id] = anki.add_note("uno", "one").card_ids()
    anki.add_revlog_rows(card_id, (1_700_000_000_000, 3, 0, 0, 0), type=2, queue=2, ivl=3)
    return anki


def parse_review_count(result):
    return json.loads(result.stdout)["reviews"]


def test_import_json_has_counts_and_skipped_rows(run_cli, tmp_path):
    (tmp_path / "a.csv").write_text("uno,one\ndos,\n")
    (tmp_path / "b.md").write_text("C: [Ich] habe [Hunger].")
    result = run_cli("import", tmp_path / "a.csv", tmp_path / "b.md", "--json")
    summary = json.loads(result.stdout)
    assert [summary[key] for key in ("notes", "cards", "reviews", "media")] == [2, 3, 0, 0]
    assert summary["skipped"] == [{"file": "a.csv", "line": 2, "reason": "has no back", "text": "dos"}]
    assert "line 2: has no back" in result.stderr


def test_import_summarizes_titles_and_comments_in_one_line(run_cli, tmp_path):
    (tmp_path / "a.csv").write_text("Numbers\nfront,back\n# small\nuno,one\n# large\nmil,thousand\n")
    lines = run_cli("import", tmp_path / "a.csv").stdout.splitlines()
    assert [line for line in lines if "Skipped" in line] == ["  Skipped as titles or comments: lines 1, 3, 5"]


def test_import_adds_nothing_when_one_file_is_invalid(run_cli, tmp_path):
    (tmp_path / "a.csv").write_text("uno,one\n")
    (tmp_path / "b.apkg").write_text("<html>Not found</html>")
    result = run_cli("import", tmp_path / "a.csv", tmp_path / "b.apkg")
    assert result.returncode == 1
    assert "b.apkg" in result.stderr
    assert "Anki" in result.stderr
    assert json.loads(run_cli("cards", "--json").stdout) == []


def test_dry_run_from_stdin_escapes_control_characters(run_cli, monkeypatch):
    content = b"word\x1b[2J\tmeaning\n\x1b[1mx\ty\n\x1b\t\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    result = run_cli("import", "-", "--dry-run", "--header")
    assert "␛[1mx  →  y" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr
    assert json.loads(run_cli("cards", "--json").stdout) == []


def test_package_history_requires_flag_without_terminal(run_cli, anki_with_review):
    package_path = anki_with_review.export_package()
    result = run_cli("import", package_path, "--json")
    assert parse_review_count(result) == 0
    assert "--history" in result.stderr
    assert "--history" not in run_cli("import", package_path, "--no-history").stdout
    assert parse_review_count(run_cli("import", package_path, "--history", "--json")) == 1


@pytest.mark.parametrize(("reply", "expected_review_count"), [("y\n", 1), ("n\n", 0)])
def test_package_history_is_confirmed_at_terminal(
    run_cli, anki_with_review, monkeypatch, reply, expected_review_count
):
    monkeypatch.setattr(sys, "stdin", io.StringIO(reply))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Are they yours?" in run_cli("import", anki_with_review.export_package()).stderr
    assert json.loads(run_cli("cards", "--json").stdout)[0]["reviews"] == expected_review_count


def test_collection_history_is_imported_and_exported_by_default(run_cli, anki_with_review, tmp_path):
    assert (
        parse_review_count(run_cli("import", anki_with_review.directory / "collection.anki2", "--json")) == 1
    )
    assert parse_review_count(run_cli("export", tmp_path / "a.apkg", "--json")) == 1
    assert parse_review_count(run_cli("export", tmp_path / "a.apkg", "--no-history", "--json")) == 0


def test_import_applies_listed_correction_and_undoes_it(run_cli, learner, tmp_path):
    (path := tmp_path / "words.csv").write_text("perro,dog\ngato,cat\n")
    run_cli("import", path)
    path.write_text("el can,dog\ngato,cat\n")
    assert "--apply-corrections" in run_cli("import", path).stdout
    assert "1 updated" in run_cli("import", path, "--correct", "1").stdout
    assert [card.front for card in learner.cards()] == ["el can", "gato"]
    assert "1 note changed back" in run_cli("import", "--undo").stdout
    assert [card.front for card in learner.cards()] == ["perro", "gato", "el can"]
    assert "no import to undo" in run_cli("import", "--undo").stderr
