"""Root options, error reporting and the import cost of the quick commands."""

import json
import subprocess
import sys

import pytest

import flashmt

HEAVY_PACKAGES = {"alembic", "numpy", "pandas", "pymc", "scipy", "sqlalchemy", "sqlmodel", "textual"}


@pytest.mark.parametrize(
    ("argument", "expected_output"), [("--help", "Usage: flashmt"), ("due", "1 card, 1 min\n")]
)
def test_quick_command_imports_no_heavy_package(data_directory, argument, expected_output):
    with flashmt.open(data_directory) as collection:
        for word in ("uno", "dos"):
            collection.notes.add("es", word, "number")
        learner = collection.learner()
        learner.answer(learner.next_card(), 4)
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "flashmt", argument], capture_output=True, text=True
    )
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert result.stdout.startswith(expected_output)
    assert "typer" in packages
    assert packages & HEAVY_PACKAGES == set()


def test_learner_option_is_accepted_before_and_after_command(run_cli, data_directory):
    run_cli("add", "perro", "dog")
    with flashmt.open(data_directory) as collection:
        other_learner = collection.learner("other")
        other_learner.answer(other_learner.next_card(), 3, seconds=6)
    assert "Nothing has been studied" in run_cli("stats").stdout
    assert "1 cards you have begun" in run_cli("--learner", "other", "stats").stdout
    assert json.loads(run_cli("--learner", "other", "cards", "--json").stdout)[0]["reviews"] == 1
    assert json.loads(run_cli("stats", "--learner", "other", "--json").stdout)["days"][0]["answers"] == 1


def test_learner_option_warns_when_name_is_new(run_cli, learner):
    assert "“lerner” is a new learner" in run_cli("stats", "--learner", "lerner").stderr


def test_error_names_data_directory_when_it_cannot_be_created(run_cli, data_directory):
    data_directory.write_text("a regular file")
    result = run_cli("decks")
    assert result.returncode == 1
    assert str(data_directory) in result.stderr
