import json

import pytest

from tests.support.weighted_decks import import_weighted_deck


@pytest.fixture
def weighted_deck(collection):
    import_weighted_deck(collection, "novel", [9, 3, 1])


def test_coverage_lists_weighted_decks(run_cli, weighted_deck, word_ids):
    assert [row["deck"] for row in json.loads(run_cli("coverage", "--json").stdout)] == ["novel"]


def test_coverage_fails_for_deck_without_counts(run_cli, word_ids):
    result = run_cli("coverage", "words")
    assert result.returncode == 1
    assert "no occurrence counts" in result.stderr


@pytest.mark.slow
def test_coverage_prints_forecast_and_targets(run_cli, weighted_deck):
    assert "3 words, 13 occurrences" in run_cli("coverage", "novel", "--days", 7).stdout
    forecast = json.loads(run_cli("coverage", "novel", "--days", 7, "--json").stdout)
    assert len(forecast["days"]) == 8
    assert [target["coverage"] for target in forecast["targets"]] == [0.95, 0.98]


def test_options_sets_useful_first(run_cli, word_ids):
    assert json.loads(run_cli("options", "words", "--useful-first", "--json").stdout)["useful_first"] is True
