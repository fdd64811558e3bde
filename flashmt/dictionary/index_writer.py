"""Writing of a dictionary's records to an index file."""

import json
import random
import sqlite3
from contextlib import closing
from dataclasses import asdict
from itertools import batched, chain
from pathlib import Path

from pydantic_core import to_json

from flashmt.dictionary.index import INDEX_FORMAT_VERSION, sanitize_value
from flashmt.dictionary.keys import compute_index_key
from flashmt.dictionary.records import MAX_EXAMPLE_COUNT, DictionaryMetadata, FormRecord, Records, SenseRecord
from flashmt.dictionary.usage import MAX_PHRASE_COUNT, count_translations
from flashmt.errors import FlashmtError
from flashmt.language.detection import detect_language
from flashmt.language.tags import normalize_language_tag
from flashmt.progress import ProgressCallback, scale_progress
from flashmt.text import escape_control_characters

MAX_SENSE_COUNT = 5_000_000
MAX_FORM_COUNT = 50_000_000

_SCHEMA = f"""
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA user_version = {INDEX_FORMAT_VERSION};
    CREATE TABLE metadata (value TEXT NOT NULL);
    CREATE TABLE sense (key TEXT NOT NULL, record BLOB NOT NULL);
    CREATE TABLE form (key TEXT, form TEXT, lemma TEXT, PRIMARY KEY (key, form, lemma)) WITHOUT ROWID;
    CREATE TABLE usage (lemma TEXT PRIMARY KEY, counts BLOB NOT NULL) WITHOUT ROWID;
"""
_BATCH_SIZE = 2000
_SAMPLE_SIZE = 3000
_MAX_RECORD_BYTES = 4000
_MAX_CREDIT_LENGTH = 10_000


def write_index(path: Path, records: Records, metadata: DictionaryMetadata, report: ProgressCallback) -> None:
    """Write `records` to the empty file `path`. `report` covers only the work after the last record."""
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(_SCHEMA)
        writer = _RecordWriter(connection, metadata)
        for batch in batched(records, _BATCH_SIZE, strict=False):
            writer.add_senses([record for record in batch if isinstance(record, SenseRecord)])
            writer.add_forms([record for record in batch if isinstance(record, FormRecord)])
        if not writer.sense_count:
            raise FlashmtError(
                f"It has no definitions{f' in {metadata.language}' * bool(metadata.language)}."
            )
        language = _resolve_languages(connection, metadata, writer.sense_count)
        report("Indexing", 0)
        connection.execute("CREATE INDEX sense_key ON sense (key)")
        counts = count_translations(
            () if metadata.has_sense_order else writer.phrases,
            writer.lemmas,
            language,
            metadata.native_language,
            scale_progress(report, 0.1, 1),
        )
        connection.executemany(
            "INSERT INTO usage VALUES (?, ?)", ((lemma, to_json(value)) for lemma, value in counts)
        )
        (headword_count,) = connection.execute("SELECT count(DISTINCT key) FROM sense").fetchone()
        credit = escape_control_characters(metadata.credit[:_MAX_CREDIT_LENGTH])
        description = {
            "title": sanitize_value(metadata.title),
            "credit": credit,
            "headword_count": headword_count,
            "has_genders": writer.has_genders,
        }
        connection.execute("INSERT INTO metadata VALUES (?)", [json.dumps(asdict(metadata) | description)])
        connection.commit()


class _RecordWriter:
    """Inserts records, and collects the phrases from which the frequency of senses is estimated."""

    def __init__(self, connection: sqlite3.Connection, metadata: DictionaryMetadata) -> None:
        self._connection = connection
        self._metadata = metadata
        self._form_count = 0
        self.sense_count = 0
        self.has_genders = False
        self.lemmas: set[str] = set()
        self.phrases: dict[tuple[str, str], None] = {}

    def add_senses(self, records: list[SenseRecord]) -> None:
        rows = []
        for record in records:
            if not (record.lemma.strip() and record.glosses):
                continue
            if not self._metadata.has_sense_order:
                self._collect_phrases(record)
            else:
                _check_text_types(record)
            if len(record.examples) > MAX_EXAMPLE_COUNT:
                record = record._replace(examples=_select_examples(record))
            data = to_json(record)
            if len(data) > _MAX_RECORD_BYTES:
                data = to_json(record := SenseRecord(*map(sanitize_value, record)))
            rows.append((compute_index_key(record.lemma), data))
        self.has_genders = self.has_genders or any(record.gender for record in records)
        self.sense_count += len(rows)
        _check_count("senses", self.sense_count, MAX_SENSE_COUNT)
        self._connection.executemany("INSERT INTO sense VALUES (?, ?)", rows)

    def add_forms(self, records: list[FormRecord]) -> None:
        self._form_count += len(records)
        _check_count("inflected forms", self._form_count, MAX_FORM_COUNT)
        rows = [
            (compute_index_key(form := sanitize_value(record.form)), form, sanitize_value(record.lemma))
            for record in records
            if record.form != record.lemma
        ]
        self._connection.executemany("INSERT OR IGNORE INTO form VALUES (?, ?, ?)", rows)

    def _collect_phrases(self, record: SenseRecord) -> None:
        if len(self.phrases) < MAX_PHRASE_COUNT:
            if " " in record.lemma:
                self.phrases[record.lemma, ", ".join(record.glosses[:2])] = None
            elif not record.is_inflected:
                self.lemmas.add(record.lemma)
            if record.examples:
                self.phrases.update(dict.fromkeys(record.examples))


def _check_text_types(record: SenseRecord) -> None:
    """Raise `TypeError` if a reader of JSON or SQLite has passed on a value that is not text."""
    "".join(chain((record.reading, record.note), record.labels, record.synonyms, *record.examples))


def _check_count(noun: str, count: int, max_count: int) -> None:
    if count > max_count:
        raise FlashmtError(f"It has more than the limit of {max_count:,} {noun}.")


def _select_examples(record: SenseRecord) -> list[tuple[str, str]]:
    """Return the first `MAX_EXAMPLE_COUNT` examples of `record`, with sentences before phrases."""
    examples = sorted(record.examples, key=lambda example: not example[0].endswith((".", "!", "?", "。")))
    return examples[:MAX_EXAMPLE_COUNT]


def _resolve_languages(connection: sqlite3.Connection, metadata: DictionaryMetadata, sense_count: int) -> str:
    """Normalize the languages of `metadata`, detect unknown ones from a sample, and return `language`."""
    row_ids = random.Random(0).sample(range(1, sense_count + 1), min(sense_count, _SAMPLE_SIZE))
    query = "SELECT record FROM sense WHERE rowid IN (SELECT value FROM json_each(?))"
    sample = [SenseRecord(*json.loads(text)) for (text,) in connection.execute(query, [json.dumps(row_ids)])]
    language = metadata.language or detect_language([record.lemma for record in sample])
    if language is None:
        raise FlashmtError("The language of its words is not recognized. Name it with --language.")
    native_language = metadata.native_language or detect_language([record.glosses[0] for record in sample])
    metadata.language = normalize_language_tag(language)
    metadata.native_language = native_language and normalize_language_tag(native_language)
    return metadata.language
