"""Reader for WikDict's SQLite files, as karlb/wikdict-gen writes them.

The file of a pair, such as `es-en.sqlite3`, has the tables `translation` and `simple_translation`. The file
of a language, `es.sqlite3`, has `entry`, with parts of speech, genders and readings, and `form`.
"""

import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from flashmt.dictionary.grammar import Grammar, parse_grammar_tags
from flashmt.dictionary.readers.files import MAX_DICTIONARY_BYTES
from flashmt.dictionary.records import DictionaryMetadata, FormRecord, Records, SenseRecord
from flashmt.errors import FlashmtError
from flashmt.formats.limits import check_size_limit
from flashmt.progress import ProgressCallback

SQLITE_SIGNATURE = b"SQLite format 3\0"

_CREDIT = "WikDict (https://www.wikdict.com), from Wiktionary's contributors through DBnary. CC BY-SA 4.0."
_REPORT_INTERVAL = 10_000
_DIRECT_SCORE = 100  # The score of a translation that Wiktionary gives, and WikDict did not infer.

type _Lexeme = tuple[Grammar, str]
"""The grammar and the reading of a lexical entry."""


def read_wikdict(path: Path, metadata: DictionaryMetadata, report: ProgressCallback) -> Records:
    """Yield the records of the pair's file `path`, and of its language's file if that is beside it."""
    metadata.format_name = "WikDict"
    metadata.title = f"WikDict {path.stem}"
    metadata.credit = _CREDIT
    lexemes: dict[str, _Lexeme] = {}
    lemmas_by_id: dict[str, str] = {}
    language_path = path.with_stem(path.stem.partition("-")[0])
    with closing(_open_checked(path)) as connection:
        rows = _select_translations(connection)
    if language_path != path and language_path.is_file():
        with closing(_open_checked(language_path)) as connection:
            table_names = _list_table_names(connection)
            if "entry" in table_names:
                lexemes, lemmas_by_id = _select_lexemes(connection, {row[1] for row in rows})
            if "form" in table_names:
                yield from _select_forms(connection, lemmas_by_id, report)

    sense_counts: Counter[str] = Counter()
    for index, (entry_id, lemma, note, translations, score) in enumerate(rows):
        if index % _REPORT_INTERVAL == 0:
            report("Reading", 0.5 + 0.5 * index / len(rows))
        # An id has the form "spa/casa__sustantivo_femenino__1".
        id_grammar = parse_grammar_tags(entry_id.partition("__")[2])
        grammar, reading = lexemes.get(entry_id or lemma, (id_grammar, ""))
        if id_grammar.gender and not grammar.gender:
            grammar = id_grammar
        prior = min(max(score, 1), 2 * _DIRECT_SCORE) / _DIRECT_SCORE / (1 + sense_counts[entry_id or lemma])
        sense_counts[entry_id or lemma] += 1
        glosses = [gloss for item in translations.split("|") if (gloss := item.strip())]
        yield SenseRecord(lemma, glosses, *grammar, reading, note=note, prior=prior)


def _open_checked(path: Path) -> sqlite3.Connection:
    check_size_limit(path.name, path.stat().st_size, MAX_DICTIONARY_BYTES)
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
    try:
        connection.execute("PRAGMA trusted_schema = OFF")
        (result,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if result != "ok":
            raise sqlite3.DatabaseError(result.splitlines()[-1])
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if (expected_bytes := connection.execute(query).fetchone()[0]) > path.stat().st_size:
            raise sqlite3.DatabaseError(
                f"{path.name} is shorter than the {expected_bytes:,} bytes of its pages"
            )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _list_table_names(connection: sqlite3.Connection) -> set[str]:
    """Return the names of the tables. A view is not accepted for one, since its query may never end."""
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}


def _select_translations(connection: sqlite3.Connection) -> list[tuple[str, str, str, str, float]]:
    """Return the entry id, headword, definition, translations and score of each sense, in sense order."""
    table_names = _list_table_names(connection)
    if table_names.isdisjoint({"translation", "simple_translation"}):
        raise FlashmtError("The SQLite file is not a WikDict dictionary: it has no table of translations.")
    rows = []
    if "translation" in table_names:
        rows = connection.execute(
            """SELECT coalesce(lexentry, ''), written_rep, coalesce(sense, ''), trans_list, coalesce(score, 0)
            FROM translation WHERE written_rep != '' AND trans_list != ''
            ORDER BY written_rep, coalesce(nullif(sense_num, ''), '999'), score DESC"""
        ).fetchall()
    if "simple_translation" in table_names:
        lemmas = {row[1] for row in rows}
        query = "SELECT written_rep, trans_list FROM simple_translation"
        rows += [
            ("", lemma, "", translations, _DIRECT_SCORE)
            for lemma, translations in connection.execute(query)
            if lemma and translations and lemma not in lemmas
        ]
    return rows


def _select_lexemes(
    connection: sqlite3.Connection, lemmas: set[str]
) -> tuple[dict[str, _Lexeme], dict[str, str]]:
    """Return the lexemes of `lemmas` by id and, where they agree, by lemma, and each id's lemma."""
    lexemes: dict[str, _Lexeme] = {}
    lemmas_by_id = {}
    for entry_id, lemma, part_of_speech, gender, readings in connection.execute(
        "SELECT lexentry, written_rep, part_of_speech, gender, pronun_list FROM entry"
    ):
        if lemma in lemmas:
            grammar = parse_grammar_tags(f"{part_of_speech or ''} {gender or ''}")
            reading = (readings or "").partition("|")[0].strip(" /[]")
            lexemes[entry_id] = grammar, reading
            if lexemes.setdefault(lemma, (grammar, reading))[0] != grammar:
                lexemes[lemma] = Grammar("", ""), reading
            lemmas_by_id[entry_id] = lemma
    return lexemes, lemmas_by_id


def _select_forms(
    connection: sqlite3.Connection, lemmas_by_id: dict[str, str], report: ProgressCallback
) -> Records:
    (row_count,) = connection.execute("SELECT count(*) FROM form").fetchone()
    for index, (entry_id, form) in enumerate(connection.execute("SELECT lexentry, other_written FROM form")):
        if index % _REPORT_INTERVAL == 0:
            report("Reading", 0.5 * index / row_count)
        if form and " " not in form and entry_id in lemmas_by_id:
            yield FormRecord(form, lemmas_by_id[entry_id])
