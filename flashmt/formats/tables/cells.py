"""Conversion between table cells and HTML note fields, including spreadsheet formula escaping."""

import re
from collections.abc import Sequence

from flashmt.rendering.fields import (
    FIELD_SEPARATOR,
    convert_html_to_text,
    convert_text_to_html,
    is_plain_text_field,
)

# Matches only unambiguous HTML. An unpaired "<b>" or "a < b" is plain text.
_HTML_MARKUP_PATTERN = re.compile(
    r"\S\s*<br ?/?>|<(?:img|audio)\s[^<>]*src=|&(?:nbsp|amp|lt|gt|quot|#\d+|#x[0-9a-f]+);"
    r"|<(b|i|u|s|em|strong|span|div|p|font|ruby|rt|li|td|sub|sup|a|code|small|mark|details)\b[^<>]*>[^<]*+"
    r"(?:<(?!\1\b)[^<]*+){0,50}?</\1>",
    re.I,
)
_SPECIAL_SUBSTRINGS = (*"<>&'\t\r\n\f\x1f", "  ")
_NEEDS_CONVERSION_PATTERN = re.compile("|".join(_SPECIAL_SUBSTRINGS))
_FORMULA_PREFIXES = "'=+-@\t\r＝＋－＠"
_FORMULA_PATTERN = re.compile(f"'*[{re.escape(_FORMULA_PREFIXES[1:])}]")


def convert_cells_to_fields(cells: Sequence[str], is_html: bool | None) -> Sequence[str]:
    """Convert one column of cells to HTML fields. If `is_html` is None, detect HTML for each cell."""
    if _is_plain_column(cells):
        return cells
    return [
        _convert_cell_to_field(cell, is_html) if _NEEDS_CONVERSION_PATTERN.search(cell) else cell
        for cell in cells
    ]


def convert_fields_to_cells(fields: Sequence[str]) -> list[str]:
    """Convert one column of HTML fields to formula-escaped cells, as plain text where that is lossless."""
    cells = (
        [field.strip(" ") for field in fields]
        if _is_plain_column(fields)
        else map(_convert_field_to_cell, fields)
    )
    return [escape_formula(cell) if cell[:1] in _FORMULA_PREFIXES else cell for cell in cells]


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return "'" + cell if _FORMULA_PATTERN.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA_PATTERN.match(cell) else cell


def _is_plain_column(texts: Sequence[str]) -> bool:
    """Return whether no text needs conversion. One scan of the column avoids a search for each cell."""
    column = "\0".join(texts)
    return not any(substring in column for substring in _SPECIAL_SUBSTRINGS)


def _convert_cell_to_field(cell: str, is_html: bool | None) -> str:
    cell = unescape_formula(cell)
    if is_html is None and ("<" in cell or "&" in cell) and _HTML_MARKUP_PATTERN.search(cell):
        cell = cell.replace("\n", "<br>")
        is_html = True
    return cell.replace(FIELD_SEPARATOR, " ") if is_html else convert_text_to_html(cell)


def _convert_field_to_cell(field: str) -> str:
    text = convert_html_to_text(field)
    if is_plain_text_field(field) and not _HTML_MARKUP_PATTERN.search(text):
        return text
    html = field.strip().replace("\n", " ")
    return html if _HTML_MARKUP_PATTERN.search(html) else f"<span>{html}</span>"
