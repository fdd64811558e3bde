import json
import zipfile

import openpyxl
import pytest

from tests.support.dictionaries import add_spanish_table, serve_wikdict


@pytest.fixture
def spanish_dictionary(collection, tmp_path):
    return add_spanish_table(collection, tmp_path)


def list_sides(learner):
    return [(card.front, card.rendered_card.answer) for card in learner.cards(learner.find(""))]


def test_dictionary_commands_download_list_and_remove(collection, run_cli, monkeypatch):
    with serve_wikdict(monkeypatch):
        assert "CC BY-SA" in run_cli("dictionary", "add", "es-en").stdout

    [listed] = json.loads(run_cli("dictionary", "list", "--json").stdout)
    assert (listed["language"], listed["native_language"], listed["words"]) == ("es", "en", 4)
    assert run_cli("dictionary", "remove", "../collection").returncode == 1
    assert run_cli("dictionary", "remove", listed["name"]).returncode == 0
    assert "no dictionary yet" in run_cli("dictionary", "list").stdout


def test_lookup_prints_lemma_gender_and_senses(spanish_dictionary, run_cli):
    [entry] = json.loads(run_cli("lookup", "casas", "--language", "es", "--json").stdout)

    assert (entry["lemma"], entry["gender"], entry["meaning"]) == ("casa", "feminine", "house, home")
    assert run_cli("lookup", "casas").stdout.startswith("la casa  noun, feminine\n  1. house, home\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lookup", "xyzzy"], "“xyzzy” is not in the dictionary"),
        (["lookup", "chien", "--language", "fr"], "flashmt dictionary add fr-en"),
        (["add", "xyzzy", "--deck", "new"], "“xyzzy” is not in the dictionary"),
        (["dictionary", "add", "missing.ifo"], "does not exist"),
        (["dictionary", "add", "es-es"], "two different languages"),
        (["generate", "es", "--words", "0"], "from 1 to 30,000"),
        (["generate", "fr"], "flashmt dictionary add fr-en"),
        (["generate", "la"], "no word frequencies for Latin"),
    ],
)
def test_commands_fail_and_add_no_deck_for_bad_input(
    spanish_dictionary, collection, run_cli, arguments, message
):
    result = run_cli(*arguments)

    assert result.returncode == 1
    assert message in result.stderr
    assert collection.decks.names() == []


def test_add_fills_note_and_sets_language_of_new_deck(spanish_dictionary, collection, learner, run_cli):
    run_cli("add", "perros", "--deck", "animals")

    assert list_sides(learner) == [("el perro", "dog")]
    assert collection.decks.get_languages("animals")[:2] == ("es", "en")
    assert "already had this word" in run_cli("add", "perro").stderr


def test_add_puts_word_on_back_if_deck_does(spanish_dictionary, collection, learner, run_cli, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "the woman,mujer\nnight,noche\nbook,libro\nbread,pan\nwork,trabajo\n"
    )
    collection.import_file(path, language="es")

    run_cli("add", "perro")

    assert list_sides(learner)[-1] == ("dog", "el perro")


@pytest.mark.parametrize(
    "text",
    [
        "perros\nxyzzy\ndesarrollar\nperro\n",
        "word\nperro\nxyzzy\n\ndesarrollar\n",
        "- el perro\n- xyzzy\n- desarrollar\n",
        "# Lesson\n1. perro\n2. xyzzy\n3. desarrollar\n",
        "front,back\nperro,\nxyzzy,\ndesarrollar,\n",
    ],
)
def test_import_fills_bare_words_and_names_missing_ones(spanish_dictionary, learner, run_cli, tmp_path, text):
    (path := tmp_path / "list.txt").write_text(text)

    result = run_cli("import", path)

    assert list_sides(learner) == [("el perro", "dog"), ("desarrollar", "to develop")]
    assert "is not in the dictionary: xyzzy" in result.stdout


def test_import_fills_bare_words_of_workbook_with_occurrences(spanish_dictionary, collection, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("word", "occurrences"), ("perro", 3), ("perros", 4)]:
        workbook.active.append(row)
    workbook.save(tmp_path / "list.xlsx")

    collection.import_file(tmp_path / "list.xlsx")

    collection.export_file(tmp_path / "out.csv")
    assert '"7"' in (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()[1].split(",")


def test_import_of_bare_words_keeps_edits_and_can_be_undone(
    spanish_dictionary, collection, learner, tmp_path
):
    (path := tmp_path / "list.txt").write_text("perro\ncasa\n")
    collection.import_file(path)
    collection.notes.edit(next(learner.cards(learner.find("perro"))).note_id, {"back": "hound"})
    path.write_text("perro\ncasa\ntener\n")

    assert collection.import_file(path).notes == 1
    collection.undo_import()
    assert list_sides(learner) == [("el perro", "hound"), ("la casa", "house, home")]


def test_import_of_bare_words_says_how_to_get_dictionary(collection, run_cli, tmp_path):
    (path := tmp_path / "list.txt").write_text("perro\ncasa\n")

    assert "flashmt dictionary add es-en" in run_cli("import", path, "--language", "es").stderr


def test_backup_omits_dictionaries(spanish_dictionary, collection, tmp_path):
    collection.export_file(tmp_path / "all.flashmt")

    with zipfile.ZipFile(tmp_path / "all.flashmt") as archive:
        assert not [name for name in archive.namelist() if "es-en" in name]


@pytest.mark.slow
def test_generate_adds_most_frequent_lemmas_once_and_extends_deck(
    spanish_dictionary, collection, learner, run_cli
):
    collection.dictionaries.add_word("año", "mine")

    first = json.loads(run_cli("generate", "es", "--words", 4, "--json").stdout)
    assert first == {"deck": "Frequent Spanish", "notes": 3, "existing": 1}
    assert {front for front, _ in list_sides(learner)} == {"el año", "de", "tener", "ir"}

    summary = collection.dictionaries.generate_deck("es", 5)
    assert (summary.notes, summary.existing) == (1, 4)
    counts = [word.occurrences for word in summary.preview.words]
    assert counts == sorted(set(counts), reverse=True)
