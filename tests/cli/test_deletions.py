import json

import pytest


@pytest.fixture
def deleted_items(collection, clock, word_ids):
    """The card "word0", and then the deck "2024" with two cards, are deleted."""
    collection.notes.move(word_ids[1:3], "2024")
    collection.notes.delete(word_ids[:1])
    clock.advance_time(seconds=1)
    collection.decks.delete("2024")


def test_undelete_accepts_ids_from_deleted_json(run_cli, deleted_items, learner, word_ids):
    listing = json.loads(run_cli("deleted", "--json").stdout)
    [deck], [card] = listing["decks"], listing["cards"]
    assert (card["front"], card["back"], card["deck"]) == ("word0", "meaning0", "words")
    result = json.loads(run_cli("undelete", deck["id"], card["id"], "--json").stdout)
    assert result == {"decks": [{"name": "2024", "cards": 2}], "cards": word_ids[:1]}
    assert learner.find() == word_ids
    assert "no deleted decks" in run_cli("deleted").stdout


def test_undelete_reports_new_name_when_name_is_in_use(run_cli, deleted_items, collection):
    collection.decks.create("2024")
    assert "with 2 cards as “2024 (2)”" in run_cli("undelete", "2024").stdout


def test_deleted_searches_cards_of_deleted_decks(run_cli, deleted_items):
    assert "word1" not in run_cli("deleted").stdout
    assert "meaning1" in run_cli("deleted", "word1").stdout


def test_undelete_restores_all_cards_in_deck(run_cli, deleted_items):
    assert run_cli("undelete", "--cards-in", "words").stdout == "Restored 1 card.\n"


@pytest.mark.parametrize("arguments", [[], ["2024", "9" * 30], ["2024", "--cards-in", "other"], [""]])
def test_undelete_changes_nothing_when_item_is_unknown(run_cli, deleted_items, collection, arguments):
    assert run_cli("undelete", *arguments).returncode == 1
    assert collection.decks.names() == ["words"]
