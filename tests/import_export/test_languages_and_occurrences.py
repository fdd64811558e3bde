import pytest
from hypothesis import given
from hypothesis import strategies as st

from flashmt import shipped
from flashmt.errors import FlashmtError
from flashmt.formats.tables.occurrences import MAX_OCCURRENCES, format_occurrences, parse_occurrences
from flashmt.language.detection import DeckLanguages

SPANISH = DeckLanguages("es", "en")
PAIRS = [("el perro", "dog"), ("la casa", "house"), ("comer", "to eat"), ("el agua", "water")]


def write_list(tmp_path, text):
    path = tmp_path / "words.csv"
    path.write_text(text, encoding="utf-8")
    return path


def read_occurrences(collection):
    return [value for (value,) in collection._db.fetch_rows("SELECT occurrences FROM note ORDER BY fields")]


@pytest.mark.parametrize(
    ("filename", "language"),
    [("spanish.csv", "es"), ("french.csv", "fr"), ("german.tsv", "de"), ("japanese-words.csv", "ja")],
)
def test_import_detects_languages_of_starter_deck(collection, filename, language):
    summary = collection.import_file(shipped.DECKS / filename, "Course::Words")
    assert summary.languages == [DeckLanguages(language, "en")]
    assert collection.decks.get_languages("Course") == DeckLanguages(language, "en")


def test_import_finds_word_on_back_with_language_option(collection, tmp_path):
    path = write_list(tmp_path, "".join(f"{meaning},{word}\n" for word, meaning in PAIRS))
    assert collection.import_file(path, language="es").languages == [DeckLanguages("es", "en", True)]


def test_import_changes_nothing_with_invalid_language(collection):
    with pytest.raises(FlashmtError, match="is not a language"):
        collection.import_file(shipped.DECKS / "spanish.csv", language="sp")
    assert collection.decks.names() == []


def test_reimport_keeps_language_set_to_none(collection):
    collection.import_file(shipped.DECKS / "spanish.csv", "Spanish")
    collection.decks.set_languages("Spanish", "none")
    assert collection.import_file(shipped.DECKS / "spanish.csv", "Spanish").languages == []


def test_parent_deck_has_no_language_when_subdecks_differ(collection):
    collection.import_file(shipped.DECKS / "spanish.csv", "All::Spanish")
    collection.import_file(shipped.DECKS / "german.tsv", "All::German")
    assert collection.decks.get_languages("All::Spanish") == SPANISH
    assert collection.decks.get_languages("All::German").language == "de"
    assert collection.decks.get_languages("All").language is None


def test_planning_detects_languages_when_none_is_stored(collection):
    collection.import_file(shipped.DECKS / "spanish.csv", "Words")
    with collection._db.transaction():
        collection._db.execute("UPDATE deck SET language = NULL, native_language = NULL")
    collection._db.invalidate_cache()
    collection.learner("ana").next_card()
    assert collection.decks.get_languages("Words") == SPANISH


def test_occurrences_are_stored_and_not_shown(collection, tmp_path):
    path = write_list(
        tmp_path, "front,Occurrences,back\nperro,731,dog\ncasa,,house\ngato,-3,cat\nsol,2,sun\n"
    )
    summary = collection.import_file(path)
    assert read_occurrences(collection) == [None, None, 731, 2]
    assert summary.preview_cards[0].rendered_card.back.text == "dog"
    assert [notice.line for notice in summary.remarks] == [4]


def test_reimport_updates_occurrences_until_undone(collection, tmp_path):
    collection.import_file(write_list(tmp_path, "front,back,occurrences\nperro,dog,7\n"))
    summary = collection.import_file(write_list(tmp_path, "front,back,occurrences\nperro,dog,9\n"))
    assert (summary.updated, read_occurrences(collection)) == (1, [9])
    collection.undo_import()
    assert read_occurrences(collection) == [7]


def test_csv_export_keeps_occurrences(collection, tmp_path):
    collection.import_file(write_list(tmp_path, "front,back,occurrences\nperro,dog,1.125\ncasa,house,2.5\n"))
    collection.export_file(tmp_path / "out.csv")
    collection.undo_import()
    collection.import_file(tmp_path / "out.csv", "Copy")
    assert set(read_occurrences(collection)) == {2.5, 1.125}
    assert "occurrences" in (tmp_path / "out.csv").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,200", "1.200", "1 200", "1'200"], [1200] * 4),
        (["1,200", "0,5"], [1.2, 0.5]),
        (["1,200.5", "1,200", "2E+03"], [1200.5, 1200, 2000]),
        (["", "many", "1e99", "1.2.3"], [None] * 4),
    ],
)
def test_occurrences_are_parsed_in_common_notations(cells, expected):
    assert parse_occurrences(cells) == expected


@given(st.lists(st.floats(0, MAX_OCCURRENCES) | st.integers(0, 10**6).map(lambda value: value / 1000)))
def test_occurrences_round_trip(values):
    assert parse_occurrences(list(map(format_occurrences, values))) == values
