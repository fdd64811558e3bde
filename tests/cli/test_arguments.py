import json
import os
from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def home_directory(tmp_path, monkeypatch):
    """The home and working directory, with two word lists. Typer behaves as on Windows."""
    (directory := tmp_path / "user").mkdir()
    (directory / "notes [1].csv").write_text("perro,dog\ngato,cat\n")
    (directory / "notes 2.csv").write_text("uno,one\ndos,two\n")
    monkeypatch.chdir(directory)
    monkeypatch.setenv("HOME", str(directory))
    monkeypatch.setenv("USERPROFILE", str(directory))
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    return directory


@pytest.mark.parametrize("text", ["~", "note*", "cuesta $$", "$HOME"])
def test_add_stores_text_without_expansion(run_cli, text):
    run_cli("add", text, "meaning")
    assert [card["front"] for card in json.loads(run_cli("cards", "--json").stdout)] == [text]


@pytest.mark.parametrize(
    ("pattern", "expected_count"),
    [("*.csv", 4), ("~/notes ?.csv", 2), ("notes [1].csv", 2), ("notes [1].*", 2), ("notes [2-3].csv", 2)],
)
def test_import_expands_wildcards_and_home_directory(run_cli, pattern, expected_count):
    run_cli("import", pattern)
    assert len(json.loads(run_cli("cards", "--json").stdout)) == expected_count


def test_import_error_names_pattern_without_match(run_cli):
    assert "*.apkg" in run_cli("import", "*.apkg").stderr


def test_export_and_restore_expand_home_directory(run_cli, home_directory):
    run_cli("export", "~/all.flashmt")
    assert (home_directory / "all.flashmt").exists()
    assert run_cli("restore", "~/all.flashmt").returncode == 0
