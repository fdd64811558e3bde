import csv
import io
import json
import sys

import pytest

EXAM_DATE = "2099-06-15"
NAME_WITH_SQL = "Bo'; DROP TABLE member; --"


@pytest.fixture
def published_class(run_cli, word_ids, collection, postgres):
    """A class whose deck "words" has 13 cards and an exam. One front looks like a spreadsheet formula."""
    collection.notes.add("words", "=1+1", "two")
    result = run_cli("class", "setup", postgres.create_database(), "--name", "Spanish 1")
    assert "“Spanish 1” is ready" in result.stdout
    assert run_cli("class", "publish", "words", "--exam", EXAM_DATE).returncode == 0


@pytest.fixture
def invite_result(run_cli, published_class):
    return run_cli("class", "invite", "@Ana", NAME_WITH_SQL, "--json")


@pytest.fixture
def run_member_cli(run_cli, invite_result, tmp_path):
    """A function like `run_cli` for the member "@Ana", whose invitation is on standard input."""
    invitation_url = json.loads(invite_result.stdout)[0]["url"]

    def run_command(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("FLASHMT_HOME", str(tmp_path / "ana"))
            patch.setattr(sys, "stdin", io.StringIO(invitation_url + "\n"))
            return run_cli(*arguments)

    return run_command


def test_report_fails_without_class(run_cli):
    assert "no class" in run_cli("class", "report").stderr


def test_publish_validates_and_cancels_exam_date(run_cli, invite_result):
    assert "not a date" in run_cli("class", "publish", "words", "--exam", "June").stderr
    assert "tomorrow or later" in run_cli("class", "publish", "words", "--exam", "2001-01-01").stderr
    assert f"exam on {EXAM_DATE}" in run_cli("class", "report").stdout
    assert "without an exam" in run_cli("class", "publish", "words", "--no-exam").stdout
    assert "exam on" not in run_cli("class", "report").stdout


def test_member_is_listed_from_invitation_until_removal(run_cli, invite_result):
    assert "only on this computer" in invite_result.stderr
    assert run_cli("class", "remove", "@ana").returncode == 0
    assert run_cli("class", "members").stdout == f"{NAME_WITH_SQL}\n"


def test_join_downloads_deck_without_teacher_role(run_member_cli):
    output = run_member_cli("class", "join").stdout
    assert "teacher will see" in output
    assert EXAM_DATE in output
    assert len(json.loads(run_member_cli("cards", "--json").stdout)) == 13
    assert "teach no class" in run_member_cli("class", "remove", "Bo").stderr


def test_report_and_lesson_print_each_format(run_cli, run_member_cli):
    run_member_cli("class", "join")
    assert "has not joined" in run_cli("class", "report").stdout
    assert json.loads(run_cli("class", "report", "--json").stdout)["learners"][1]["cards"] == 13
    assert "for the weakest learner" in run_cli("class", "lesson", "--words", "3").stdout
    # In CSV, a leading apostrophe stops spreadsheets from evaluating "@" and "=".
    rows = list(csv.DictReader(io.StringIO(run_cli("class", "report", "--csv").stdout)))
    assert rows[1]["name"] == "'@Ana"
    assert rows[1]["exam"] == EXAM_DATE
    assert "'=1+1,two" in run_cli("class", "lesson", "--minutes", "10", "--weakest", "--csv").stdout
