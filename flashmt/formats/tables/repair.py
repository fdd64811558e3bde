"""Correction of the rows of typed lists and Quizlet exports, which do not quote their cells."""

import re
from collections import Counter

from flashmt.formats.bundle import ImportNotice
from flashmt.formats.tables.rows import (
    LIST_BULLET_PATTERN,
    QUOTING_SEPARATORS,
    SourceRow,
    build_row_notice,
    split_malformed_csv_line,
)
from flashmt.formats.tables.scripts import is_kana, is_phonetic_transcription, is_pinyin

_UNCLOSED_TAG_PATTERN = re.compile(r"<[a-z]+ [^<>]*+\Z", re.I)
_TAG_END_PATTERN = re.compile(r"[^<>]*+>")


def split_merged_rows(
    rows: list[SourceRow], text: str, separator: str
) -> tuple[list[SourceRow], list[ImportNotice]]:
    """Undo the merging of rows between two quotation marks that are text, such as ditto marks.

    Returns:
        The rows, and a notice for each quoted cell that is kept although it appears to contain whole rows.
    """
    if '"' not in text:
        return rows, []
    lines = text.split("\n")
    pattern = _compile_unspaced_separator(separator)
    split_rows = []
    notices = []
    for row in rows:
        if row.line_count == 1 or not any(pattern.search(cell) for cell in row.cells if "\n" in cell):
            split_rows.append(row)
            continue
        line_numbers = range(row.line_number, row.line_number + row.line_count)
        line_rows = [
            SourceRow(number, split_malformed_csv_line(lines[number - 1], separator), lines[number - 1])
            for number in line_numbers
            if lines[number - 1].strip()
        ]
        has_ditto_marks = '"' in line_rows[0].cells and '"' in line_rows[-1].cells
        if has_ditto_marks or (separator == "\t" and all(len(row.cells) > 1 for row in line_rows)):
            split_rows += line_rows
            continue
        split_rows.append(row)
        if any(len(pattern.findall(cell)) >= row.line_count - 1 for cell in row.cells):
            reason = f"a quoted cell runs on to line {line_numbers[-1]}; check its quotation marks"
            notices.append(build_row_notice(row, reason))
    reason = "has a cell with only a quotation mark, which was kept as written"
    return split_rows, notices + [build_row_notice(row, reason) for row in split_rows if '"' in row.cells]


def repair_cells(rows: list[SourceRow], separator: str) -> list[SourceRow]:
    """Return `rows` without list bullets, and without the splits at which `separator` is part of a cell."""
    multi_cell_rows = [row for row in rows if len(row.cells) > 1]
    if separator in (",", ";", ":"):
        return [
            _merge_tag_cells(row, separator) if "<" in row.raw_text else row
            for row in _merge_punctuated_cells(rows, multi_cell_rows, separator)
        ]
    if separator == "\t" and all(len(row.cells) - row.cells.count("") <= 2 for row in multi_cell_rows):
        # Repeated tabs align the back column.
        return [
            row._replace(cells=[row.cells[0], "".join(row.cells[1:])])
            if len(row.cells) > 2 and row.cells[0]
            else row
            for row in rows
        ]
    if separator in QUOTING_SEPARATORS:
        return rows
    if all(LIST_BULLET_PATTERN.match(row.raw_text) for row in multi_cell_rows):
        rows = [
            row._replace(cells=[LIST_BULLET_PATTERN.sub("", row.cells[0]), *row.cells[1:]]) for row in rows
        ]
    if multi_cell_rows and all(_starts_with_reading(row.cells[1], separator) for row in multi_cell_rows):
        # In `猫 - ねこ - cat` the second separator starts a third column.
        return [
            row._replace(cells=[row.cells[0], *row.cells[1].strip().split(separator, 1)])
            if row.cells[1:]
            else row
            for row in rows
        ]
    return rows


def _starts_with_reading(back: str, separator: str) -> bool:
    reading, found_separator, _ = back.strip().partition(separator)
    return bool(found_separator) and (
        is_kana(reading) or is_pinyin(reading) or is_phonetic_transcription(reading)
    )


def _compile_unspaced_separator(separator: str) -> re.Pattern[str]:
    return re.compile(re.escape(separator) + "(?! )")


def _merge_tag_cells(row: SourceRow, separator: str) -> SourceRow:
    """Return `row` with the cells joined that `separator` split inside an HTML tag's attributes."""
    cells = []
    start_index = None
    for index, cell in enumerate(row.cells):
        cells.append(cell)
        if start_index is not None and _TAG_END_PATTERN.match(cell):
            offset = start_index - index - 1
            cells[offset:] = [separator.join(cells[offset:])]
        if "<" in cell or ">" in cell:
            match = _UNCLOSED_TAG_PATTERN.search(cell)
            start_index = index if match and "=" in match[0] else None
    return row._replace(cells=cells)


def _merge_punctuated_cells(
    rows: list[SourceRow], multi_cell_rows: list[SourceRow], separator: str
) -> list[SourceRow]:
    """Treat an unquoted `dog, hound` as one cell in each row that would otherwise have too many cells."""
    pattern = _compile_unspaced_separator(separator)
    cells_by_line = {
        row.line_number: pattern.split(row.raw_text)
        for row in multi_cell_rows
        if separator + " " in row.raw_text and '"' not in row.raw_text
    }
    if not cells_by_line:
        return rows
    width_counts = Counter(len(cells_by_line.get(row.line_number, row.cells)) for row in multi_cell_rows)
    modal_width = max(width_counts, key=width_counts.__getitem__)
    return [
        row._replace(cells=cells_by_line[row.line_number])
        if len(row.cells) > modal_width > 1 and len(cells_by_line.get(row.line_number, ())) > 1
        else row
        for row in rows
    ]
