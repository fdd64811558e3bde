import json


def test_cards_json_lists_added_card(run_cli):
    assert run_cli("add", "el perro", "dog", "--deck", "es", "--tag", "pet").returncode == 0
    [card] = json.loads(run_cli("cards", "tag:pet", "--json").stdout)
    expected = {
        "deck": "es",
        "front": "el perro",
        "reviews": 0,
        "due": None,
        "recall": None,
        "difficulty": 0,
        "suspended": False,
    }
    assert expected.items() <= card.items()
    assert json.loads(run_cli("decks", "--json").stdout)[0]["new"] == 1


def test_cards_json_is_one_array_across_batches(run_cli, word_ids, monkeypatch):
    monkeypatch.setattr("flashmt.cli.cards._JSON_BATCH_SIZE", 5)
    assert [card["id"] for card in json.loads(run_cli("cards", "--json").stdout)] == word_ids


def test_cards_table_prints_markup_and_escape_codes_as_text(run_cli):
    run_cli("add", "[red]el perro", "dog\x1b[2J")
    output = run_cli("cards").stdout
    assert "[red]el perro" in output
    assert "\x1b" not in output


def test_add_warns_when_front_is_duplicate(run_cli):
    assert "to a new deck" in run_cli("add", "banco", "bank").stdout
    assert "already had this word" in run_cli("add", "Banco", "bench").stderr
