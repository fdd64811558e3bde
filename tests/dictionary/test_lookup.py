from pathlib import Path

import pytest

from flashmt.dictionary.articles import add_article
from flashmt.dictionary.cards import build_homograph_note
from flashmt.dictionary.frequency_list import list_frequent_words
from flashmt.dictionary.library import DictionaryLibrary
from flashmt.errors import FlashmtError
from flashmt.progress import ignore_progress
from tests.support.dictionaries import add_spanish_table, write_freedict, write_yomitan

GERMAN_ARTICLES = [
    "Zange /tsaŋə/ <fem, n, sg>\nvirago <n>, termagant <n> [pej.]",
    "Zange /tsaŋə/ <fem, n, sg>\npliers <n>, tongs <n>\n"
    '      "Gib mir die Zange!"  - Give me the pliers!'
    "\n see: {Zangen}",
    "Zangen /tsaŋən/ <pl>\npairs of pliers\n see: {Zange}",
    "Schloss /ʃlɔs/ <neut, n, sg>\n [textil.] frog <n>",
    "Schloss /ʃlɔs/ <neut, n, sg>\ncastle <n>",
    "Schloss /ʃlɔs/ <neut, n, sg>\nlock <n>",
    "hinter Schloss und Riegel /x/\nunder lock and key",
    "ein Schloss knacken /x/ <v>\npick a lock <v>",
    "See /zeː/ <masc, n, sg>\nlake <n>",
    "See /zeː/ <fem, n, sg>\nsea <n>",
    "sich über etw. freuen /x/ <v, refl>\nbe pleased <v>\n         Note: about sth., rejoice <v>",
    "aufstehen /x/ <v, intr>\nget up <v>",
    "Beamter /x/ <masc, n, sg>\nofficial <n>\n see: {Beamten}",
    "Beamten /x/ <pl>\nofficials\n see: {Beamter}",
    "Elternteil /x/ <neut, n, sg>\nparent <n>\n see: {Eltern}",
    "Eltern /x/ <pl>\nparents\n see: {Elternteil}",
    "Zimmer /x/ (Zi. /tsiː/) <neut, n, sg>\nroom <n>rm,  /ɛrɛm/",
    "Bürger /x/ <pl>\ncitizens\n see: {Bürgerschaft}",
    "Bürger /x/ <masc, n, sg>\n [pol.] citizen <n>",
    "in /x/ <prep>\nin",
    "Essen /x/ <neut, n, sg>\nfood <n>",
    "essen /x/ <v>\neat <v>",
    "Polen /x/ <neut, n, sg>\n [geogr.] Poland <n>",
    "die Straße /x/\nthe road",
    "Straße /x/ <fem, n, sg>\nstreet <n>",
    *(f"Wort {letter} /x/\nterm {letter}" for letter in "abcdefghijklmnop"),
]
DEBIAN_DICTIONARY_PATH = Path("/usr/share/dictd/freedict-deu-eng.index")


@pytest.fixture(scope="module")
def german_dictionary(tmp_path_factory):
    directory = tmp_path_factory.mktemp("german")
    library = DictionaryLibrary(directory)
    library.add_file(write_freedict(directory / "freedict-deu-eng.index", GERMAN_ARTICLES))
    with library.open_language("de") as dictionary:
        yield dictionary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("word", "front", "back"),
    [
        ("Zangen", "die Zange", "pliers, tongs"),
        ("Schlössern", "das Schloss", "lock; castle"),
        ("der See", "der See", "lake"),
        ("die See", "die See", "sea"),
        ("freute", "sich freuen", "to be pleased, to rejoice"),
        ("sich freuen", "sich freuen", "to be pleased, to rejoice"),
        ("stand auf", "aufstehen", "to get up"),
        ("Beamten", "der Beamte", "official"),
        ("Eltern", "die Eltern", "parents (pl.)"),
        ("Bürger", "der Bürger", "citizen"),
        ("Im", "in", "in"),
        ("zimmer", "das Zimmer", "room"),
        ("Essen", "das Essen", "food"),
        ("essen", "essen", "to eat"),
        ("aß", "essen", "to eat"),
        ("Polen", "Polen", "Poland"),
        ("STRASSE", "die Straße", "street"),
    ],
)
def test_look_up_gives_citation_form_and_common_sense_for_freedict(german_dictionary, word, front, back):
    assert build_homograph_note(german_dictionary.look_up(word))[:2] == (front, back)


@pytest.mark.slow
def test_look_up_ranks_common_sense_first_in_debian_dictionary(library):
    if not DEBIAN_DICTIONARY_PATH.exists():
        pytest.skip("dict-freedict-deu-eng is not installed")
    expected = {"Besen": "broom", "krochen": "crawl", "Tische": "table", "ging": "go", "müde": "tired"}
    library.add_file(DEBIAN_DICTIONARY_PATH)

    with library.open_language("de") as dictionary:
        assert {word: dictionary.look_up(word)[0].senses[0].glosses[0] for word in expected} == expected


@pytest.mark.parametrize(
    ("word", "front"),
    [
        ("desarrollaron", "desarrollar"),
        ("Perros", "el perro"),
        ("  las   casas ", "la casa"),
        ("cancion", "la canción"),
        ("cancio\u0301n", "la canción"),
        ("tenerlo", "tener"),
        ("aguas", "el agua"),
        ("¡perro!", "el perro"),
    ],
)
def test_look_up_finds_lemma_for_any_form(collection, tmp_path, word, front):
    add_spanish_table(collection, tmp_path)

    assert build_homograph_note(collection.dictionaries.look_up(word)).front == front


@pytest.mark.parametrize(
    "word", ["", " ", "xyzzy", "%", "' OR 1 --", "\0", "\udcff", "\u0301", "el", "a" * 10_000], ids=range(10)
)
def test_look_up_returns_nothing_for_other_text(collection, tmp_path, word):
    add_spanish_table(collection, tmp_path)

    assert collection.dictionaries.look_up(word) == []


def test_look_up_prefers_last_added_dictionary_of_native_language(collection, tmp_path):
    for name, meaning in [("old-es-en", "hound"), ("new-es-en", "dog"), ("es-fr", "chien")]:
        (tmp_path / f"{name}.tsv").write_text(f"perro\t{meaning}\n")
        collection.dictionaries.add(tmp_path / f"{name}.tsv")

    entries = collection.dictionaries.look_up("perro", "es-MX", "en")

    assert [entry.senses[0].glosses for entry in entries] == [("dog",), ("hound",)]


def test_look_up_asks_for_language_only_if_several_have_word(collection, tmp_path):
    add_spanish_table(collection, tmp_path)
    (tmp_path / "eo-en.tsv").write_text("de\tof\nhundo\tdog\n")
    collection.dictionaries.add(tmp_path / "eo-en.tsv")

    with pytest.raises(FlashmtError, match="Esperanto and Spanish"):
        collection.dictionaries.look_up("de")

    assert collection.dictionaries.look_up("perro")[0].language == "es"


def test_look_up_names_remedy_if_index_is_damaged(collection, tmp_path):
    add_spanish_table(collection, tmp_path)
    (collection.dictionaries.library.directory / "es-en.sqlite").write_bytes(b"x" * 5000)

    with pytest.raises(FlashmtError, match="flashmt dictionary remove es-en"):
        collection.dictionaries.look_up("perro", "es")


@pytest.mark.parametrize(
    ("noun", "gender", "language", "expected"),
    [
        ("agua", "feminine", "es", "el agua"),
        ("águila", "feminine", "es", "el águila"),
        ("abeja", "feminine", "es", "la abeja"),
        ("acción", "feminine", "es", "la acción"),
        ("eau", "feminine", "fr", "une eau"),
        ("héros", "masculine", "fr", "un héros"),
        ("studente", "masculine", "it", "lo studente"),
        ("amica", "feminine", "it", "un'amica"),
        ("Leute", "plural", "de", "die Leute"),
        ("книга", "feminine", "ru", "книга"),
    ],
)
def test_add_article_follows_gender_and_first_sound(noun, gender, language, expected):
    assert add_article(noun, gender, language) == expected


@pytest.mark.slow
def test_list_frequent_words_omits_japanese_particles_and_endings(library, tmp_path):
    pytest.importorskip("sudachipy")
    tags_by_word = {"て": "conj", "から": "prt", "ます": "aux-v", "する": "vs", "これ": "pn", "猫": "n"}
    terms = [[word, "", tags, "", 0, ["gloss"], 1, ""] for word, tags in tags_by_word.items()]
    library.add_file(write_yomitan(tmp_path / "a.zip", terms, sourceLanguage="ja", targetLanguage="en"))

    with library.open_language("ja") as dictionary:
        words = list_frequent_words(dictionary, 10, ignore_progress)

    assert {word.lemma for word in words} == {"する", "これ", "猫"}
