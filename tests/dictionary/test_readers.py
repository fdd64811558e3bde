import gzip
import random
import shutil
import sys
import tarfile
import zipfile

import pytest

from flashmt.dictionary.cards import build_word_note, format_headword
from flashmt.errors import FlashmtError
from tests.support.dictionaries import (
    SPANISH_TABLE,
    build_wikdict_files,
    write_dictd,
    write_freedict,
    write_json_lines,
    write_stardict,
    write_yomitan,
)

CASA = {
    "word": "casa",
    "lang_code": "es",
    "pos": "noun",
    "head_templates": [{"expansion": "casa f (plural casas)"}],
    "sounds": [{"rhymes": "-asa"}, {"ipa": "/ˈkasa/"}],
    "forms": [
        {"form": "casitas", "tags": ["diminutive"]},
        {"form": "es-noun", "tags": ["inflection-template"]},
    ],
    "senses": [
        {"glosses": ["lineage"], "tags": ["obsolete"]},
        {"glosses": ["house, home"], "examples": [{"text": "Voy a casa.", "english": "I go home."}]},
    ],
}


def write_wikdict(directory):
    for name, content in build_wikdict_files().items():
        (directory / name).write_bytes(content)
    return directory / "es-en.sqlite3"


def write_table(directory):
    (path := directory / "words.tsv").write_text(SPANISH_TABLE, encoding="utf-8")
    return path


WRITERS = {
    "dictd": lambda directory: write_freedict(
        directory / "freedict-spa-eng.index", ["casa /kasa/ <n, fem>\nhouse"]
    ),
    "StarDict": lambda directory: write_stardict(
        directory / "words.ifo", {"casa": "<i>noun, fem</i><br>house"}
    ),
    "Yomitan": lambda directory: write_yomitan(
        directory / "words.zip", [["casa", "", "n fem", "", 0, ["house"], 1, ""]]
    ),
    "Wiktionary": lambda directory: write_json_lines(directory / "words.jsonl", [CASA]),
    "WikDict": write_wikdict,
    "table": write_table,
}


@pytest.fixture
def source_directory(tmp_path):
    (directory := tmp_path / "source").mkdir()
    return directory


def list_glosses(entry):
    return [sense.glosses for sense in entry.senses]


@pytest.mark.parametrize("format_name", WRITERS)
def test_add_file_gives_lemma_gender_and_sense_for_each_format(
    library, look_up, source_directory, format_name
):
    info = library.add_file(WRITERS[format_name](source_directory), "es")

    entry = look_up("casas")[0]
    assert info.format_name == format_name
    assert (entry.lemma, entry.gender, entry.senses[0].glosses[0]) == ("casa", "feminine", "house")


@pytest.mark.parametrize("format_name", WRITERS)
def test_add_file_raises_only_user_errors_and_leaves_no_file_for_damaged_input(
    library, source_directory, format_name
):
    path = WRITERS[format_name](source_directory)
    generator = random.Random(0)
    for damaged_path in sorted(source_directory.iterdir()):
        data = damaged_path.read_bytes()
        for offset in generator.sample(range(len(data)), 3):
            for damaged_data in (data[:offset], data[:offset] + generator.randbytes(4) + data[offset + 4 :]):
                damaged_path.write_bytes(damaged_data)
                try:
                    library.remove(library.add_file(path, "eo", "la").name)
                except FlashmtError as error:
                    assert str(error).startswith(f"Cannot add {path.name}")
                assert list(library.directory.iterdir()) == []
        damaged_path.write_bytes(data)


@pytest.mark.parametrize(
    ("format_name", "filename"),
    [
        ("dictd", "freedict-spa-eng.dict.dz"),
        ("StarDict", "words.dict.dz"),
        ("StarDict", "words.idx"),
        ("Yomitan", "words.zip"),
        ("Wiktionary", "words.jsonl"),
        ("WikDict", "es-en.sqlite3"),
    ],
)
def test_add_file_keeps_previous_index_if_file_is_truncated(
    library, look_up, source_directory, format_name, filename
):
    library.add_file(path := WRITERS[format_name](source_directory), "es")
    (source_directory / filename).write_bytes((source_directory / filename).read_bytes()[:-5])

    with pytest.raises(FlashmtError, match=r"truncated|damaged|not valid JSON"):
        library.add_file(path, "es")

    assert look_up("casa")[0].senses[0].glosses[0] == "house"


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("a.tsv", b"", "empty"),
        ("a.index", b"casa\tA\tB\n", "needs its .dict or .dict.dz"),
        ("a.ifo", b"StarDict's dict ifo file\n", "needs its .idx"),
        ("a.html", b"<!DOCTYPE html><html><body>Not found</body></html>", "flashmt reads StarDict"),
        ("a.jsonl", b'{"word": "a", "senses": 3}\n', "damaged"),
        ("a.jsonl", b'{"word": "a", "senses": [{"glosses": ["b"], "tags": [1]}]}\n', "damaged"),
        ("a.jsonl", b'{"a": ' + b"[" * 200_000, "damaged|not valid JSON"),
        ("a.jsonl", b'{"title": "redirect"}\n', "no definitions"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_add_file_names_cause_for_unusable_file(library, tmp_path, filename, content, message):
    (tmp_path / filename).write_bytes(content)

    with pytest.raises(FlashmtError, match=message):
        library.add_file(tmp_path / filename, "es")


def test_add_file_refuses_oversized_file_without_reading_it(library, tmp_path):
    with (path := tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(201 * 10**6)

    with pytest.raises(FlashmtError, match="limit of 200 MB"):
        library.add_file(path)


def test_add_file_refuses_oversized_line_of_compressed_file(library, tmp_path):
    (path := tmp_path / "words.jsonl.gz").write_bytes(gzip.compress(b'{"' + b"a" * 21_000_000, 1))

    with pytest.raises(FlashmtError, match="A line is larger than the limit"):
        library.add_file(path)


def test_add_file_says_how_to_install_pyglossary_if_it_is_missing(library, source_directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyglossary.glossary_v2", None)

    with pytest.raises(FlashmtError, match=r"pip install 'flashmt\[stardict\]'"):
        library.add_file(WRITERS["StarDict"](source_directory))


@pytest.mark.parametrize("archive_format", ["zip", "bztar", None])
def test_add_file_finds_dictionary_in_archive_or_directory(
    library, source_directory, tmp_path, archive_format
):
    WRITERS["StarDict"](source_directory)
    path = archive_format and shutil.make_archive(tmp_path / "spa-eng", archive_format, tmp_path, "source")

    info = library.add_file(tmp_path / (path or "source"), "es")

    assert (info.title, info.credit) == ("Test words", "The authors")


def test_add_file_writes_nothing_outside_work_directory_for_relative_member_names(library, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../../escaped.ifo", "x")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "a.zip", "../../escaped.ifo")

    for name in ("a.zip", "a.tar"):
        with pytest.raises(FlashmtError):
            library.add_file(tmp_path / name)

    assert list(tmp_path.rglob("escaped.ifo")) == []


def test_add_file_takes_languages_from_file_name_or_else_words(library, source_directory):
    infos = [library.add_file(WRITERS[name](source_directory)) for name in ("dictd", "table")]

    assert [(info.language, info.native_language) for info in infos] == [("es", "en"), ("es", "en")]


def test_add_file_asks_for_language_if_it_is_unrecognized(library, source_directory):
    with pytest.raises(FlashmtError, match="--language"):
        library.add_file(WRITERS["StarDict"](source_directory))


def test_dictd_reader_reads_title_credit_and_numbered_senses(library, look_up, tmp_path):
    articles = [
        ("00databaseshort", "00-database-short\n  Small words\n"),
        ("00databaseinfo", "00-database-info\nPublic domain.\n"),
        ("banco", "banco\n  1. bank\n  2. bench, pew\n"),
    ]

    info = library.add_file(write_dictd(tmp_path / "small.index", articles), "es")

    assert (info.title, info.credit) == ("Small words", "Public domain.")
    assert list_glosses(look_up("banco")[0]) == [("bank",), ("bench", "pew")]


@pytest.mark.parametrize(
    ("type_code", "definition"),
    [
        ("m", "/ˈbanko/\n1. bank 2. bench"),
        ("h", "<b>banco</b> /ˈbanko/<ol><li>bank</li><li>bench<script>x()</script></li></ol>"),
        ("x", "<k>banco</k>\n<tr>ˈbanko</tr>\n<dtrn>bank</dtrn>\n<dtrn>bench</dtrn>"),
    ],
)
def test_stardict_reader_reads_each_markup_and_synonyms(library, look_up, tmp_path, type_code, definition):
    library.add_file(
        write_stardict(tmp_path / "a.ifo", {"banco": definition}, type_code, {"bco": "banco"}), "es"
    )

    [entry] = look_up("bco")
    assert (entry.reading, list_glosses(entry)) == ("ˈbanko", [("bank",), ("bench",)])


def test_yomitan_reader_orders_by_score_and_omits_examples_of_structured_content(library, tmp_path):
    items = [{"tag": "li", "content": gloss} for gloss in ("to eat", "to consume")]
    content = [
        {"tag": "span", "data": {"code": "v1"}, "content": "1-dan"},
        {"tag": "ul", "data": {"content": "glossary"}, "content": items},
        {"tag": "div", "data": {"content": "example-sentence"}, "content": "パンを食べる。"},
    ]
    terms = [
        ["食べる", "たべる", "", "v1", 5, [{"type": "structured-content", "content": content}], 1, ""],
        ["本", "もと", "n", "", 0, ["origin"], 2, ""],
        ["本", "ほん", "n", "", 9, ["book", {"type": "text", "text": "volume"}], 3, ""],
        ["食った", "", "", "", 0, [["食べる", ["past"]]], 4, ""],
    ]
    library.add_file(write_yomitan(tmp_path / "a.zip", terms, sourceLanguage="ja", attribution="CC0"))

    with library.open_language("ja") as dictionary:
        [verb] = dictionary.find_entries("食べる")
        assert (verb.part_of_speech, verb.reading) == ("verb", "たべる")
        assert list_glosses(verb) == [("to eat", "to consume")]
        assert [entry.reading for entry in dictionary.find_entries("本")] == ["ほん", "もと"]
        assert dictionary.find_lemmas("たべる") == dictionary.find_lemmas("食った") == ["食べる"]


def test_wiktionary_reader_follows_forms_and_puts_obsolete_sense_last(library, look_up, tmp_path):
    form = {
        "word": "kasa",
        "lang_code": "es",
        "senses": [{"glosses": ["misspelling"], "alt_of": [{"word": "casa"}]}],
    }
    library.add_file(write_json_lines(tmp_path / "a.jsonl", [form, CASA]))

    [entry] = look_up("kasa")
    assert look_up("casitas") == [entry]
    assert look_up("es-noun") == []
    assert list_glosses(entry) == [("house", "home"), ("lineage",)]
    assert build_word_note(entry)[2:] == ("ˈkasa", "Voy a casa.", None, "I go home.")


def test_wiktionary_reader_needs_language_for_file_with_several(library, tmp_path):
    path = write_json_lines(tmp_path / "a.jsonl", [CASA | {"word": "maison", "lang_code": "fr"}, CASA])

    with pytest.raises(FlashmtError, match="several languages"):
        library.add_file(path)

    assert library.add_file(path, "es").headword_count == 1


def test_wikdict_reader_joins_senses_grammar_and_forms(library, look_up, source_directory):
    library.add_file(write_wikdict(source_directory))

    [entry] = look_up("banco")
    assert (format_headword(entry), entry.reading) == ("el banco", "ˈbaŋ.ko")
    assert list_glosses(entry) == [("bank",), ("bench", "pew")]
    assert look_up("fui")[0].lemma == "ir"
    assert list_glosses(look_up("hola")[0]) == [("hello", "hi")]


def test_look_up_escapes_control_characters_and_note_escapes_html(library, look_up, tmp_path):
    sense = {"glosses": ["\x1b[2J<b>x</b>"], "examples": [{"text": "<img src=a>\x9b"}]}
    library.add_file(write_json_lines(tmp_path / "a.jsonl", [CASA | {"senses": [sense]}]))

    note = build_word_note(look_up("casa")[0])

    assert (note.back, note.example) == ("␛[2J<b>x</b>", "&lt;img src=a&gt;\\x9b")


def test_dictd_reader_keeps_sense_order_and_kana_spelling_for_jmdict(library, tmp_path):
    texts = [
        " [ichi1]  為る /x/,  [ichi1] する /x/\n1. (suru verb - irregular)\n\n"
        "         Note: word usually written using kana aloneto do\n2. {成る}to make",
        "猫 /x/, ねこ /x/\n(noun (common) (futsuumeishi))\ncat",
    ]
    library.add_file(write_freedict(tmp_path / "freedict-jpn-eng.index", texts))

    with library.open_language("ja") as dictionary:
        assert list_glosses(dictionary.find_entries("する")[0]) == [("to do",), ("to make",)]
        assert dictionary.find_lemmas("為る") == ["する"]
        assert dictionary.find_entries("猫")[0].reading == "ねこ"
