import json

import pytest

from tests.support.dictionaries import add_spanish_table
from tests.support.note_types import add_vocabulary_note, get_last_note_fields


@pytest.fixture(autouse=True)
def vocabulary_deck(collection):
    add_vocabulary_note(collection)


@pytest.mark.parametrize(
    ("arguments", "expected_fields"),
    [
        (["uno", "one"], {"Word": "uno", "Meaning": "one"}),
        (["uno", "one", "--field", "example=a=b"], {"Word": "uno", "Meaning": "one", "Example": "a=b"}),
        (["--field", "Word=uno", "--field", "Reading=u"], {"Word": "uno", "Reading": "u"}),
        (["2", "uno", "", "one"], {"Id": "2", "Word": "uno", "Meaning": "one"}),
        (["uno", "one", "--type", "front and back"], {"Front": "uno", "Back": "one"}),
        (["{{c1::uno}} dos"], {"Text": "{{c1::uno}} dos"}),
    ],
)
def test_add_fills_fields_of_note_type(collection, learner, run_cli, arguments, expected_fields):
    assert run_cli("add", *arguments).returncode == 0
    assert get_last_note_fields(collection, learner) == expected_fields


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*"abcdefg"], "has 6 fields, got 7"),
        (["a", "b", "--field", "Example"], "NAME=TEXT"),
        (["a", "b", "--field", "word=c"], "given twice"),
        ([], "needs both"),
    ],
)
def test_add_fails_for_invalid_fields(learner, run_cli, arguments, message):
    result = run_cli("add", *arguments)
    assert result.returncode == 1
    assert message in result.stderr
    assert len(learner.find()) == 1


@pytest.mark.slow
def test_add_fills_anki_type_from_dictionary(collection, learner, run_cli, tmp_path):
    add_spanish_table(collection, tmp_path)
    run_cli("add", "casas", "--language", "es")
    assert get_last_note_fields(collection, learner).items() >= {
        ("Word", "la casa"),
        ("Meaning", "house, home"),
    }


def test_types_lists_most_used_type_first(run_cli):
    first_type = json.loads(run_cli("types", "--json").stdout)[0]
    assert (first_type["name"], first_type["notes"], first_type["fields"][1]) == ("Vocab", 1, "Word")
