"""Detection of a table's header row, which title rows may precede."""

import re
from collections.abc import Sequence
from contextlib import suppress

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import TITLE_REASON, ImportNotice, ReadOptions
from flashmt.formats.tables.rows import (
    STANDARD_SEPARATORS,
    SourceRow,
    TableDialect,
    build_row_notice,
    is_section_title,
    split_rows,
)
from flashmt.rendering.field_roles import (
    FieldRole,
    find_language,
    infer_field_role,
    is_known_column_name,
    is_language_name,
)

_MAX_SCANNED_ROW_COUNT = 12
_MAX_SCANNED_CHARACTERS = 100_000
_MAX_PREAMBLE_ROW_COUNT = 6
_MAX_BODY_SAMPLE_ROW_COUNT = 100
_MAX_COLUMN_NAME_LENGTH = 30
_LANGUAGE_CODES = {"de", "es", "fr", "it", "pt", "nl", "ru", "pl", "ja", "jp", "zh", "ko", "ar", "sv", "tr"}
_NUMBERED_COLUMN_PATTERN = re.compile(r"(?:column|col|field|side|spalte)[ _]?(?:\d+|[a-z])", re.I)
_EXPORT_HEADER_PATTERN = re.compile(r'"((?:[^"\n]*"[,\t]"){2,}deck)"\n')


def parse_export_header(text: str) -> tuple[list[str], str] | None:
    """Return the column names and the separator if `text` starts with the header of a flashmt export.

    That header is the first line, quotes every cell, has recognised column names and ends with `deck`.
    """
    match = _EXPORT_HEADER_PATTERN.match(text)
    if not match:
        return None
    separator = match[1].removesuffix('"deck')[-1]
    names = match[1].split(f'"{separator}"')
    return (names, separator) if has_column_names(names) else None


def find_named_header(text: str, name_pattern: re.Pattern[str]) -> tuple[SourceRow, str] | None:
    """Return the first row with a cell that matches `name_pattern`, and the separator that splits it so.

    This finds the header of a table with known columns, whatever its title rows and its cells contain.
    """
    for separator in STANDARD_SEPARATORS:
        with suppress(FlashmtError):  # A quote can be unclosed under the wrong separator.
            for row in split_rows(text[:_MAX_SCANNED_CHARACTERS], TableDialect(separator)):
                if any(name_pattern.fullmatch(cell.strip()) for cell in row.cells):
                    return row, separator
    return None


def find_header_index(rows: list[SourceRow], options: ReadOptions) -> int | None:
    """Return the index of the header in `rows`, which has no blank rows, or None if there is no header."""
    candidates = [
        index for index, row in enumerate(rows[:_MAX_SCANNED_ROW_COUNT]) if _count_nonempty_cells(row) > 1
    ]
    if options.header is False or not candidates:
        return None
    requested_names = {
        name.casefold() for name in (options.front, options.back) if name and not name.isdecimal()
    }
    for index in candidates:
        cells = rows[index].cells
        if requested_names and requested_names <= {cell.casefold() for cell in cells}:
            return index
        if not has_column_names(cells) or _continues_with_language_names(rows, index):
            continue
        preceding_rows = [rows[other_index] for other_index in candidates if other_index < index]
        if not preceding_rows or _is_preamble(preceding_rows, rows[index]):
            # Of two header rows, the lower names the columns and the upper groups them.
            has_subheader = (
                not _has_front_and_back_names(cells)
                and index + 1 < len(rows)
                and _is_subheader(rows[index + 1], cells)
            )
            return index + 1 if has_subheader else index
    first_index = candidates[0]
    body = [row.cells for row in rows[first_index + 1 : first_index + 1 + _MAX_BODY_SAMPLE_ROW_COUNT]]
    return first_index if options.header or _differs_from_body(rows[first_index].cells, body) else None


def build_preamble_notices(rows: list[SourceRow]) -> list[ImportNotice]:
    """Return a notice for each of `rows`, which are above the header."""
    return [
        build_row_notice(row, "is above the header" if _count_nonempty_cells(row) > 1 else TITLE_REASON)
        for row in rows
    ]


def is_header_continuation(header: list[str], rows: list[SourceRow]) -> bool:
    """Return whether the first of `rows` annotates `header`, or repeats it in another language."""
    names = [cell for cell in rows[0].cells if cell]
    if len(rows) < 2 or len(names) < 2:
        return False
    if all(name[0] in "(（" and name[-1] in ")）" for name in names):
        return not any(cell.startswith(("(", "（")) for cell in rows[1].cells)
    body = [row.cells for row in rows[1 : 1 + _MAX_BODY_SAMPLE_ROW_COUNT]]
    return (
        rows[0].cells != header
        and has_column_names(names)
        and not _continues_with_language_names(rows, 0)
        and (not any(map(str.isascii, names)) or _differs_from_body(rows[0].cells, body))
    )


def is_title_row(rows: list[SourceRow]) -> bool:
    """Return whether the first of `rows`, which have no header, is a title."""
    if len(rows) < 3:
        return False
    title, first_row, second_row = rows[:3]
    if len(title.cells) == 1:
        return len(first_row.cells) > 1 and not title.cells[0].islower() and "{{c" not in title.cells[0]
    is_set_apart = (
        first_row.line_number > title.line_number + title.line_count
        and second_row.line_number == first_row.line_number + first_row.line_count
    )
    return is_set_apart and any(map(is_section_title, title.cells))


def has_column_names(cells: Sequence[str]) -> bool:
    """Return whether `cells` are recognisable as column names without reference to any other row."""
    names = [cell for cell in cells if cell]
    lowercase_names = {name.lower() for name in names}
    has_language_codes = "en" in lowercase_names and lowercase_names & _LANGUAGE_CODES
    if has_language_codes or all(map(_NUMBERED_COLUMN_PATTERN.fullmatch, names)):
        return len(names) > 1
    if _has_front_and_back_names(names[:2]) or (len(names) > 2 and names[0].lower() == "id"):
        return True
    if _names_one_language(names):
        return False
    roles = [infer_field_role(name) for name in names if is_known_column_name(name)]
    # "Wort, word" and "Beispiel, example" are cards: both cells would name the same column.
    are_distinct = len(set(roles)) > 1 or FieldRole.LANGUAGE in roles or FieldRole.READING in roles
    return len(roles) > 1 and are_distinct and 3 * len(roles) >= len(names)


def _continues_with_language_names(rows: list[SourceRow], index: int) -> bool:
    """Return whether a language name in row `index` has mostly language names below it, and so is data."""
    body = [row.cells for row in rows[index + 1 : index + 1 + _MAX_SCANNED_ROW_COUNT]]
    return any(
        is_language_name(name)
        and 2 * sum(any(map(is_language_name, cells[column : column + 1])) for cells in body)
        > max(len(body), 2)
        for column, name in enumerate(rows[index].cells)
    )


def _names_one_language(names: list[str]) -> bool:
    """Return whether `names` are two names of the same language, as in the card "Deutsch, German"."""
    return len(names) == 2 and find_language(names[0]) == (find_language(names[1]) or "")


def _count_nonempty_cells(row: SourceRow) -> int:
    return sum(map(bool, row.cells))


def _has_front_and_back_names(cells: Sequence[str]) -> bool:
    roles = {infer_field_role(cell) for cell in cells if is_known_column_name(cell)}
    return {FieldRole.FRONT, FieldRole.BACK} <= roles


def _is_subheader(row: SourceRow, upper_cells: list[str]) -> bool:
    has_spanning_cells = len(set(upper_cells) - {""}) < _count_nonempty_cells(row)
    return has_spanning_cells and has_column_names(row.cells)


def _is_preamble(rows: list[SourceRow], header: SourceRow) -> bool:
    """Return whether the multi-cell `rows` above `header` are a title or metadata, and not cards."""
    if len(rows) > _MAX_PREAMBLE_ROW_COUNT:
        return False
    if all(_count_nonempty_cells(row) < _count_nonempty_cells(header) for row in rows):
        return True
    has_blank_line = header.line_number > rows[-1].line_number + rows[-1].line_count
    has_metadata = any(re.search(r"\d|:$", cell) for row in rows for cell in row.cells)
    return (has_blank_line or has_metadata) and all(
        is_known_column_name(cell) for cell in header.cells if cell
    )


def _differs_from_body(first_row: Sequence[str], body: list[list[str]]) -> bool:
    """Return whether `first_row` differs from `body` in data type, script or capitalisation."""
    names = [name for name in first_row if name]
    if (
        len(body) < 2
        or _names_one_language(names)
        or any(len(name) > _MAX_COLUMN_NAME_LENGTH or re.search(r"[,;!?]", name) for name in names)
    ):
        return False
    has_known_name = any(map(is_known_column_name, first_row))
    for index, name in enumerate(first_row):
        values = [cells[index] for cells in body if index < len(cells) and cells[index]]
        if len(values) < 2:
            continue
        if all(map(str.isdecimal, values)) and not re.search(r"\d", name) and (name or has_known_name):
            return True
        if (
            has_known_name
            and name.isascii()
            and any(map(str.isalnum, name))
            and not any(re.search("[A-Za-z]", value) for value in values)
        ):
            return True
        capitalized_fraction = sum(value[0].isupper() for value in values) / len(values)
        if (
            is_known_column_name(name)
            and capitalized_fraction < 0.2
            and all(cell[0].isupper() for cell in names)
        ):
            return True
    return False
