"""Reader for review logs in the CSV format of the FSRS optimizer."""

import gzip
import io
import re
import zlib
from pathlib import Path

import pandas as pd

from flashmt.errors import FlashmtError
from flashmt.formats.encoding import decode_text
from flashmt.formats.limits import MAX_TEXT_BYTES, read_limited_bytes
from flashmt.formats.tables.header import find_named_header

REQUIRED_REVLOG_COLUMNS = ("card_id", "review_time", "review_rating")

_TIME_COLUMN_PATTERN = re.compile("review[_ ]time", re.I)
# The years 1973 and 2286. Times in seconds or microseconds fall outside this range.
_MIN_REVIEW_TIME_MS = 1e11
_MAX_REVIEW_TIME_MS = 1e13


def read_revlog_csv(path: Path) -> pd.DataFrame:
    """Read and validate a review log, which is gzip-compressed if `path` ends in `.gz`.

    Returns:
        One row for each review, indexed by line number. Column names are lowercase, with underscores.
        `review_time`, `review_rating` and `review_duration` (NaN if blank) are numeric, and the rest text.

    Raises:
        FlashmtError: The file is too large or malformed.
    """
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = read_limited_bytes(file, "The file", MAX_TEXT_BYTES)
        text, _ = decode_text(data, rejects_ambiguous=False)  # The columns that are used are ASCII.
        return _parse_numeric_columns(_parse_table(text))
    except (FlashmtError, ValueError, TypeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FlashmtError(f"Cannot read the log {path}. {str(error).strip().removesuffix('.')}.") from error


def _parse_table(text: str) -> pd.DataFrame:
    """Return the nonblank rows below the header as stripped text, indexed by line number."""
    match = find_named_header(text, _TIME_COLUMN_PATTERN)
    if match is None:
        raise ValueError(f"The file needs a header with the columns {', '.join(REQUIRED_REVLOG_COLUMNS)}")
    header, separator = match
    names = [cell.strip().lower().replace(" ", "_") for cell in header.cells]
    for name in REQUIRED_REVLOG_COLUMNS:
        if names.count(name) != 1:
            raise ValueError(f"The header needs one column {name}, and has {names.count(name)}")
    # pandas parses the body, which can have millions of rows. It reads the header as data, since it would
    # otherwise treat the first cell of a row that is too wide as an index.
    body = io.StringIO(text.split("\n", header.line_number - 1)[-1])
    cells = pd.read_csv(body, sep=separator, header=None, dtype=str, na_filter=False, skip_blank_lines=False)
    table = cells[1:].fillna("").apply(lambda column: column.str.strip()).set_axis(names, axis=1)
    table.index += header.line_number
    return table.loc[(table != "").any(axis=1), ~table.columns.duplicated()]


def _parse_numeric_columns(table: pd.DataFrame) -> pd.DataFrame:
    if table.empty:
        raise ValueError("The file has no rows")
    table = table.assign(review_duration=table.get("review_duration", ""))
    numbers = table[["review_time", "review_rating", "review_duration"]].apply(pd.to_numeric, errors="coerce")
    is_valid_time = numbers.review_time.between(_MIN_REVIEW_TIME_MS, _MAX_REVIEW_TIME_MS)
    is_valid_duration = (numbers.review_duration % 1 == 0) | (table.review_duration == "")
    for column_name, is_valid, expected in (
        ("card_id", table.card_id != "", "an id"),
        ("review_time", is_valid_time, "milliseconds since 1970"),
        ("review_rating", numbers.review_rating.isin(range(5)), "0 to 4"),
        ("review_duration", is_valid_duration, "whole milliseconds"),
    ):
        if not is_valid.all():
            line_number = is_valid.idxmin()
            value = table[column_name][line_number][:40]
            raise ValueError(f"{column_name} on line {line_number} is {value!r}, not {expected}")
    return table.assign(**numbers)
