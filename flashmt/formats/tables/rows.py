"""Splitting of text into rows and cells, and normalisation of the rows."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import HORIZONTAL_RULE_REASON, ImportNotice, truncate_excerpt
from flashmt.formats.limits import MAX_TEXT_BYTES

STANDARD_SEPARATORS = (",", ";", "\t", "|")
QUOTING_SEPARATORS = (*STANDARD_SEPARATORS, ":", " ")
"""Separators that allow CSV quoting. Any other separator splits a row at its first occurrence only."""

COMMENT_PREFIXES = ("#", "//")

LIST_BULLET_PATTERN = re.compile(r"^\s*(?:[-*+•◦▪⁃]|\d+[.)])\s+(?:\[[ xX]\] )?")
"""Matches the bullet or number of a list item, with its checkbox."""

ALIGNMENT_SEPARATOR = "  "
"""Stands for a run of spaces, or for one space between Latin and East Asian text."""

_EAST_ASIAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
SCRIPT_BOUNDARY_PATTERN = re.compile(
    rf"^[^{_EAST_ASIAN}\n,;:|\t]*?[^\W{_EAST_ASIAN}]( )(?=(?:[a-z]{{1,4}}\. ?)?[{_EAST_ASIAN}])"
    rf"|^[{_EAST_ASIAN}]+( )(?=[A-Za-z])",
    re.M,
)
"""Its last group matches the space in `bread n.面包` or `猫 cat`."""

UNSPLITTABLE_PATTERN = re.compile(
    r"</?[a-zA-Z][a-zA-Z\d]*+(?: [^<>\n\t=]{1,40}=[^<>\n\t]{0,500}+| ?/)?>|&#?\w{2,8};"
    r"|\[sound:[^\[\]\n\t]{1,300}\]|https?://[\w./%?=&#-]+|\b\d\d?:\d\d\b"
)
"""Matches text whose punctuation is never a separator: HTML tags and entities, sound tags, URLs and times."""

_SPECIAL_SPACES = "\xa0\u2009\u202f"
# A front with one of these characters may contain the separator, or end inside unsplittable text.
_SPECIAL_FRONT_PATTERN = re.compile(f"[<&\\[:{_SPECIAL_SPACES}]|^ ")
_DASHES = ("-", "–", "—")
_SPACED_DASH_PATTERN = re.compile(r"(?<=\S) ++[-–—]++ *|(?<=[^\s–—-])[-–—]++ +")
_SECTION_TITLE_PATTERN = re.compile(
    r"(?i:lesson|unit|chapter|week|part|section|list|lektion|kapitel|lección|unidad|tema|leçon|unité|урок)"
    r" \d|第.{1,3}[课課章]|[^:]{1,40}:$"
)
_PADDING_CHARACTERS = " \t\n\0\xa0\u3000\u200b\ufeff"
_HORIZONTAL_RULE_CHARACTERS = "-=_*:+" + _PADDING_CHARACTERS
_MAX_SYMBOL_ROW_CHARACTERS = 3


class SourceRow(NamedTuple):
    """A row of cells and its location in the file."""

    line_number: int
    cells: list[str]
    raw_text: str = ""
    """The row's first line, unparsed."""
    line_count: int = 1


class TableDialect(NamedTuple):
    """The cell separator and the row separator of a text."""

    separator: str
    row_separator: str = "\n"


def split_rows(text: str, dialect: TableDialect) -> Iterator[SourceRow]:
    """Yield the rows of `text`, including blank ones. Raise `FlashmtError` at an unclosed quote."""
    if dialect.row_separator == "\n" and dialect.separator in QUOTING_SEPARATORS:
        return _split_csv_rows(text.split("\n"), dialect.separator)
    return _split_unquoted_rows(text, dialect)


def normalize_rows(
    rows: list[SourceRow], skipped_notices: list[ImportNotice] | None = None
) -> list[SourceRow]:
    """Return `rows` without blank rows and horizontal rules, and append the latter to `skipped_notices`.

    The cells are stripped in place, which avoids a copy of every row of a large table.
    """
    data_rows = []
    padding = repeat(_PADDING_CHARACTERS)
    for row in rows:
        cells = row.cells
        cells[:] = map(str.strip, cells, padding, strict=False)
        text = "".join(cells)
        if text.strip(_HORIZONTAL_RULE_CHARACTERS) or 0 < len(text) <= _MAX_SYMBOL_ROW_CHARACTERS:
            data_rows.append(row)
        elif text and skipped_notices is not None:
            skipped_notices.append(build_row_notice(row, HORIZONTAL_RULE_REASON))
    return data_rows


def build_row_notice(row: SourceRow, reason: str) -> ImportNotice:
    """Return a notice with the line number of `row` and an excerpt of its cells."""
    return ImportNotice(row.line_number, reason, truncate_excerpt(" | ".join(filter(None, row.cells))))


def is_section_title(text: str) -> bool:
    """Return whether `text` starts like "Lesson 3", or is a label such as "Verbs:"."""
    return bool(_SECTION_TITLE_PATTERN.match(text))


def normalize_spaces(text: str) -> str:
    """Replace no-break and thin spaces with spaces, for finding separators. The length is unchanged."""
    for space in _SPECIAL_SPACES:
        text = text.replace(space, " ")
    return text


def _split_unquoted_rows(text: str, dialect: TableDialect) -> Iterator[SourceRow]:
    line_number = 1
    for segment in text.split(dialect.row_separator):
        row_text = segment.lstrip("\n")
        blank_line_count = len(segment) - len(row_text)
        cells = _split_at_first_separator(row_text, dialect.separator)
        yield SourceRow(line_number + blank_line_count, cells, row_text)
        line_number += segment.count("\n") + dialect.row_separator.count("\n")


def _split_at_first_separator(row_text: str, separator: str) -> list[str]:
    cells = row_text.split(separator, 1)
    if len(cells) > 1 and separator not in _DASHES and not _SPECIAL_FRONT_PATTERN.search(cells[0]):
        return cells
    masked_text = UNSPLITTABLE_PATTERN.sub(lambda match: "x" * len(match[0]), normalize_spaces(row_text))
    span = _find_separator_span(masked_text, normalize_spaces(separator))
    return [row_text[: span[0]], row_text[span[1] :]] if span else [row_text]


def _find_separator_span(text: str, separator: str) -> tuple[int, int] | None:
    """Find the first `separator`. Its spacing and the type of a dash can vary, as they do in typed lists."""
    indentation = len(text) - len(text.lstrip(" ")) if separator == ALIGNMENT_SEPARATOR else 0
    start = text.find(separator, indentation)
    allows_other_dash = separator.strip() in _DASHES and (start < 0 or separator in _DASHES)
    if allows_other_dash and (match := _SPACED_DASH_PATTERN.search(text)):
        return match.span()
    if start >= 0:
        return start, start + len(separator)
    if separator == ALIGNMENT_SEPARATOR and (match := SCRIPT_BOUNDARY_PATTERN.match(text[:200])):
        return match.span(match.lastindex or 0)
    if separator.strip() in ("=", ":") and (start := text.rstrip().find(separator.strip(), 1, -1)) > 0:
        return start, start + 1
    return None


def _split_csv_rows(lines: list[str], separator: str) -> Iterator[SourceRow]:
    # The limit is process-wide and `csv` has no per-reader setting, so it is only ever increased.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))
    line_index = 0
    while line_index < len(lines):
        start_index = line_index
        remaining_lines = (lines[index] + "\n" for index in range(start_index, len(lines)))
        reader = csv.reader(remaining_lines, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            for cells in reader:
                line_count = start_index + reader.line_num - line_index
                if line_count > 1 and _is_comment_with_quote(lines[line_index]):
                    break
                yield SourceRow(line_index + 1, cells or [""], lines[line_index], line_count)
                line_index += line_count
        if line_index < len(lines):  # This line is not valid CSV.
            line = lines[line_index]
            # Quizlet and text editors write TSV without quoting, so there an unpaired quote is text.
            if line.count('"') % 2 and separator != "\t" and not _is_comment_with_quote(line):
                raise FlashmtError(
                    f"The quotation mark on line {line_index + 1} is never closed. "
                    "The file may be truncated; if not, close the quote or double it."
                )
            yield SourceRow(line_index + 1, split_malformed_csv_line(line, separator), line)
            line_index += 1


def _is_comment_with_quote(line: str) -> bool:
    return line.startswith(COMMENT_PREFIXES) and line.count('"') % 2 == 1


def split_malformed_csv_line(line: str, separator: str) -> list[str]:
    """Split `line`, treating quotes as text unless they enclose a whole cell, as in `"Hi" he said`."""
    escaped = re.escape(separator)
    matches = re.finditer(rf' *+"((?:[^"]|"")*+)" *{escaped}|([^{escaped}]*){escaped}', line + separator)
    return [match[2] if match[1] is None else match[1].replace('""', '"') for match in matches]
