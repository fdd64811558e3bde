"""The words looked up on a Kindle (`vocab.db`) or in KOReader (`vocabulary_builder.sqlite3`)."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from flashmt.errors import FlashmtError
from flashmt.mining.readers.plain_text import normalize_characters
from flashmt.mining.readers.types import SourceText, WordLookup

_KINDLE_QUERY = """
    SELECT word, usage, stem, lang FROM WORDS LEFT JOIN LOOKUPS ON word_key = WORDS.id
    ORDER BY WORDS.rowid, LOOKUPS.rowid
"""


def read_lookup_database(data: bytes, path: Path | None) -> SourceText:
    """Read the SQLite database `data`. Its `path`, if it has one, locates a write-ahead log."""
    # SQLite reads a copy, since it would write recovery and shared-memory files to the e-reader.
    with TemporaryDirectory() as directory:
        copy_path = Path(directory, "lookups.sqlite3")
        copy_path.write_bytes(data)
        if path:
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}-wal", f"{copy_path}-wal")
        try:
            with closing(sqlite3.connect(copy_path)) as connection:
                connection.text_factory = lambda value: value.decode(errors="ignore")
                source = _read_tables(connection)
        except (sqlite3.Error, UnicodeError) as error:
            raise FlashmtError(f"The database is damaged ({error}). Copy it again.") from error
    source.lookups = [lookup for lookup in source.lookups if lookup.word]
    if not source.lookups:
        raise FlashmtError("The database has no words that were looked up.")
    source.language = Counter(lookup.language for lookup in source.lookups).most_common(1)[0][0]
    return source


def _read_tables(connection: sqlite3.Connection) -> SourceText:
    table_names = {
        name for (name,) in connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
    }
    if {"WORDS", "LOOKUPS"} <= table_names:
        lookups = [
            WordLookup(
                _clean_text(word), _clean_text(usage), _clean_text(stem), _clean_text(language) or None
            )
            for word, usage, stem, language in connection.execute(_KINDLE_QUERY)
        ]
        return SourceText("Kindle look-ups", lookups=lookups, title="Kindle")
    if "vocabulary" in table_names:
        connection.row_factory = sqlite3.Row
        rows = connection.execute("SELECT * FROM vocabulary ORDER BY create_time")
        return SourceText(
            "KOReader look-ups", lookups=[_convert_koreader_row(dict(row)) for row in rows], title="KOReader"
        )
    raise FlashmtError(
        "The database is neither a Kindle's vocab.db nor KOReader's vocabulary_builder.sqlite3."
    )


def _convert_koreader_row(row: dict[str, object]) -> WordLookup:
    """Convert a row of any schema version. The context columns date from 2022, and `highlight` from 2024."""
    stem = _clean_text(row.get("word"))
    word = _clean_text(row.get("highlight")) or stem
    before, after = row.get("prev_context") or "", row.get("next_context") or ""
    return WordLookup(word, _clean_text(f"{before}{word}{after}") if before or after else "", stem)


def _clean_text(value: object) -> str:
    return " ".join(normalize_characters(value).split()) if isinstance(value, str) else ""
