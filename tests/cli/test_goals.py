import json
from datetime import UTC, datetime, timedelta

import pytest


@pytest.fixture(autouse=True)
def word_deck(run_cli):
    for index in range(4):
        run_cli("add", "--deck", "words", f"word{index}", "meaning")


@pytest.fixture
def exam_date():
    return datetime.now(UTC).date() + timedelta(days=20)


def get_goal(run_cli):
    return json.loads(run_cli("goal", "words", "--json").stdout)


@pytest.mark.parametrize("recall_text", ["0.95", "95", "95%", "0,95", " 95 %"])
@pytest.mark.slow
def test_recall_option_accepts_fractions_and_percentages(run_cli, recall_text):
    assert "95% recall" in run_cli("goal", "words", "--recall", recall_text).stdout
    assert get_goal(run_cli)["recall"] == 0.95


@pytest.mark.slow
def test_exam_goal_is_previewed_and_listed_until_cleared(run_cli, exam_date):
    assert "at the exam" in run_cli("goal", "words", "--exam", exam_date, "--minutes", 5).stdout
    assert str(exam_date) in run_cli("goal").stdout
    run_cli("goal", "words", "--clear")
    assert get_goal(run_cli)["exam"] is None


@pytest.mark.slow
def test_what_if_does_not_set_goal(run_cli):
    assert "← this goal" in run_cli("goal", "words", "--minutes", 5, "--what-if").stdout
    assert get_goal(run_cli)["minutes"] is None


@pytest.mark.slow
def test_weekday_weights_persist_when_budget_is_removed(run_cli):
    result = run_cli("goal", "--budget", 30, "--weekdays", "Sat=50%, sun=off")
    assert "Saturday 50%, Sunday off" in result.stdout
    run_cli("goal", "--budget", "none")
    goals = json.loads(run_cli("goal", "--json").stdout)
    assert goals["budget"] is None
    assert goals["weekdays"] == [1, 1, 1, 1, 1, 0.5, 0]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["wrods", "--minutes", 5], "Did you mean"),
        (["--minutes", 5], "requires the DECK argument"),
        (["words", "--recall", 20], "recall goal"),
        (["words", "--exam", "March"], "not a date"),
        (["words", "--minutes", "many"], "not a number"),
        (["words", "--minutes", "1,000"], "not a number"),
        (["--weekdays", "s=0"], "not a weekday"),
    ],
)
def test_goal_changes_nothing_when_option_is_invalid(run_cli, arguments, expected_message):
    result = run_cli("goal", *arguments, "--budget", 9)
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert json.loads(run_cli("goal", "--json").stdout)["budget"] is None


@pytest.mark.slow
def test_budget_warning_names_decks_without_time(run_cli, exam_date):
    for index in range(3):
        run_cli("add", "--deck", "others", f"other{index}", "meaning")
    run_cli("goal", "words", "--exam", exam_date, "--minutes", 5)
    assert "no time for “others”" in run_cli("goal", "--budget", 0.2).stdout
