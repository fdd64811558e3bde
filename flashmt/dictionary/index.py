"""An index file: one dictionary's records in SQLite, by `compute_index_key`."""

import json
import re
import sqlite3
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from flashmt.dictionary.keys import compute_index_key
from flashmt.dictionary.records import FormRecord, SenseRecord
from flashmt.errors import FlashmtError
from flashmt.text import escape_control_characters

INDEX_FORMAT_VERSION = 1
INDEX_SUFFIX = ".sqlite"

_MAX_ROW_COUNT = 500  # For one key.
_MAX_MAPPED_BYTES = 2**30  # Mapping saves a system call for each page that a lookup reads.
_MAX_TEXT_LENGTH = 500
_MAX_LIST_LENGTH = 30
_JSON_DECODER = json.JSONDecoder()
_CONTROL_ESCAPE_PATTERN = re.compile(r"\\[ubfnrt]")


class DictionaryInfo(NamedTuple):
    """The description of an installed dictionary."""

    name: str
    """Identifies it, as in `flashmt dictionary remove NAME`."""
    title: str
    format_name: str
    language: str
    native_language: str | None
    """The language of the meanings, if it is known."""
    headword_count: int
    credit: str
    """The authors and the licence, as the dictionary states them."""
    has_sense_order: bool
    has_genders: bool = True


class DamagedIndexError(FlashmtError):
    """An index file cannot be read."""

    def __init__(self, name: str, reason: object) -> None:
        super().__init__(
            f"Cannot read the dictionary “{name}”: {reason}. "
            f"Add it again, or run `flashmt dictionary remove {name}`."
        )


def sanitize_value(value: Any) -> Any:
    """Return `value` with each text in NFC, on one line, without control characters and of limited length."""
    if isinstance(value, str):
        if not value.isprintable():
            value = escape_control_characters(" ".join(value.encode(errors="replace").decode().split()))
        value = unicodedata.normalize("NFC", value)
        return value if len(value) <= _MAX_TEXT_LENGTH else value[: _MAX_TEXT_LENGTH - 1] + "…"
    return list(map(sanitize_value, value[:_MAX_LIST_LENGTH])) if isinstance(value, list | tuple) else value


def _decode_json(data: bytes | str) -> Any:
    """Parse `data`. Records are stored as they were read, so sanitize an array that may need it."""
    text = data if isinstance(data, str) else data.decode()
    value, _ = _JSON_DECODER.raw_decode(text)
    is_clean = (
        text.isprintable()
        and not _CONTROL_ESCAPE_PATTERN.search(text)
        and unicodedata.is_normalized("NFC", text)
    )
    return value if is_clean and len(text) <= _MAX_TEXT_LENGTH else sanitize_value(value)


class DictionaryIndex:
    """A read-only connection to an index file. The file is replaced, but never modified."""

    def __init__(self, path: Path) -> None:
        self._name = path.stem
        try:
            uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
            self._connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        except sqlite3.Error as error:
            raise DamagedIndexError(self._name, error) from error
        try:
            if (version := self._select("PRAGMA user_version")[0][0]) != INDEX_FORMAT_VERSION:
                raise DamagedIndexError(
                    self._name, f"its index format is {version}, not {INDEX_FORMAT_VERSION}"
                )
            self._select(f"PRAGMA mmap_size = {_MAX_MAPPED_BYTES}")
            (values,) = self._select_json("SELECT value FROM metadata")
            self.info = DictionaryInfo(self._name, **values)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the connection."""
        self._connection.close()

    def select_senses(self, word: str) -> list[SenseRecord]:
        """Return the senses of the headwords that equal `word` apart from case and diacritics."""
        query = f"SELECT record FROM sense WHERE key = ? ORDER BY rowid LIMIT {_MAX_ROW_COUNT}"
        return [SenseRecord(*values) for values in self._select_json(query, compute_index_key(word))]

    def select_forms(self, word: str) -> list[FormRecord]:
        """Return the inflected forms that equal `word` apart from case and diacritics."""
        query = f"SELECT form, lemma FROM form WHERE key = ? LIMIT {_MAX_ROW_COUNT}"
        return [FormRecord(*row) for row in self._select(query, compute_index_key(word))]

    def select_usage_counts(self, lemma: str) -> dict[str, float]:
        """Return the result of `usage.count_translations` for `lemma`."""
        return next(iter(self._select_json("SELECT counts FROM usage WHERE lemma = ?", lemma)), {})

    def _select_json(self, query: str, *values: str) -> list[Any]:
        try:
            return [_decode_json(data) for (data,) in self._select(query, *values)]
        except (ValueError, TypeError) as error:
            raise DamagedIndexError(self._name, error) from error

    def _select(self, query: str, *values: str) -> list[Any]:
        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise DamagedIndexError(self._name, error) from error
