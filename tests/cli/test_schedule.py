import json

import pytest

import flashmt


@pytest.fixture
def answered_card_id():
    """The one answered card in a deck of four, on the system clock that the commands use."""
    with flashmt.open() as collection:
        for index in range(4):
            collection.notes.add("words", f"word{index}", "meaning")
        learner = collection.learner()
        card = learner.next_card()
        learner.answer(card, 3)
        return card.id


def test_schedule_lists_requested_days(run_cli, answered_card_id):
    days = json.loads(run_cli("schedule", "--days", 5, "--json").stdout)["days"]
    assert len(days) == 5
    assert days[0]["new"] == {"mean": 3, "low": 3, "high": 3}
    assert "Minutes" in run_cli("schedule").stdout


def test_schedule_explains_card(run_cli, answered_card_id):
    assert "← due" in run_cli("schedule", "--card", answered_card_id).stdout
    explanation = json.loads(run_cli("schedule", "--card", answered_card_id, "--json").stdout)
    assert explanation["marks"][0]["rating"] == 3


def test_schedule_rejects_invalid_options(run_cli, answered_card_id):
    assert "no card 7" in run_cli("schedule", "--card", 7).stderr
    assert run_cli("schedule", "--days", 0).returncode == 1
