"""The `occurrences` column of a word list."""

import re
from collections.abc import Sequence

MAX_OCCURRENCES = 1e15

_NUMBER_PATTERN = re.compile(r"\d{1,20}(?:[.,'\s]\d{1,20})*(?:[eE][+-]?\d{1,3})?")
_GROUPED_INTEGER_PATTERN = re.compile(r"[1-9]\d{0,2}(?:[.,'\s]\d{3})+")
_DECIMAL_PATTERN = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.,'\s]\d{3})+)([.,])\d+(?:[eE][+-]?\d+)?")
_NON_NUMERIC_CHARACTER_PATTERN = re.compile(r"[,'\s]")


def is_occurrence_count(cell: str) -> bool:
    """Return whether `cell` is a non-negative number, in any common notation."""
    return _NUMBER_PATTERN.fullmatch(cell) is not None


def parse_occurrences(cells: Sequence[str]) -> list[float | None]:
    """Return the number in each of `cells`, or None if it is empty, invalid or above `MAX_OCCURRENCES`.

    "1.200" and "1,200" are 1200, unless another cell shows that separator to be the decimal one.
    """
    distinct_cells = {cell for cell in set(cells) if is_occurrence_count(cell)}
    decimal_separators = {
        match[1]
        for cell in distinct_cells
        if not _GROUPED_INTEGER_PATTERN.fullmatch(cell) and (match := _DECIMAL_PATTERN.fullmatch(cell))
    }
    value_by_cell = {cell: _parse_number(cell, decimal_separators) for cell in distinct_cells}
    return list(map(value_by_cell.get, cells))


def format_occurrences(value: float | None) -> str:
    """Return a cell that `parse_occurrences` reads as `value`."""
    if value is None:
        return ""
    text = repr(value).removesuffix(".0")
    return text + "0" * bool(_GROUPED_INTEGER_PATTERN.fullmatch(text))


def _parse_number(cell: str, decimal_separators: set[str]) -> float | None:
    match = _DECIMAL_PATTERN.fullmatch(cell)
    separator = match[1] if match and match[1] in decimal_separators else None
    integer_part, _, fraction = cell.rpartition(separator) if separator else (cell, "", "")
    if _GROUPED_INTEGER_PATTERN.fullmatch(integer_part):
        integer_part = _NON_NUMERIC_CHARACTER_PATTERN.sub("", integer_part).replace(".", "")
    try:
        value = float(f"{integer_part}.{fraction}" if fraction else integer_part)
    except ValueError:
        return None
    return value if value <= MAX_OCCURRENCES else None
