"""Writer for CSV and TSV files that a spreadsheet opens and `read_exported_table` reads back."""

import csv
from collections.abc import Sequence
from functools import cache
from typing import IO

from flashmt.formats.bundle import ReadOptions
from flashmt.formats.flat_notes import FlatNote
from flashmt.formats.tables.cells import convert_fields_to_cells, escape_formula
from flashmt.formats.tables.columns import METADATA_ROLES, infer_column_mapping, sample_table_rows
from flashmt.formats.tables.header import has_column_names
from flashmt.formats.tables.occurrences import format_occurrences
from flashmt.rendering.field_roles import infer_field_role


def write_delimited_text(notes: list[FlatNote], file: IO[str], separator: str) -> None:
    """Write a header and one row for each of `notes`, which must not be empty. Omit empty columns."""
    fronts, backs, note_extras, tags, deck_names, bidirectional_flags, side_names, occurrences = zip(
        *notes, strict=True
    )
    nonempty_names = {name for extras in note_extras for name, text in extras.items() if text}
    extra_names = list(
        dict.fromkeys(name for extras in note_extras for name in extras if name in nonempty_names)
    )
    extra_columns = [[extras.get(name, "") for extras in note_extras] for name in extra_names]
    # `parse_export_header` requires `deck` to be the last column.
    metadata_columns = {
        "occurrences": list(map(cache(format_occurrences), occurrences)),
        "tags": list(map(cache(_format_tags_cell), tags)),
        "both ways": ["yes" if is_bidirectional else "" for is_bidirectional in bidirectional_flags],
        "deck": list(map(cache(escape_formula), deck_names)),
    }
    metadata_columns = {name: cells for name, cells in metadata_columns.items() if any(cells)}
    field_columns = map(convert_fields_to_cells, [fronts, backs, *extra_columns])
    rows = list(zip(*field_columns, *metadata_columns.values(), strict=True))

    trailing_names = [
        *(f"{name} (extra)" if infer_field_role(name) in METADATA_ROLES else name for name in extra_names),
        *metadata_columns,
    ]
    side_header, *other_side_headers = set(side_names)
    if (
        other_side_headers
        or not side_header
        or not _is_header_detectable([*side_header, *trailing_names], rows)
    ):
        side_header = ("front", "back")
    # With every cell quoted, a cell can start with "#" and contain any separator that a spreadsheet expects.
    writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerow(map(escape_formula, [*side_header, *trailing_names]))
    writer.writerows(rows)


def _format_tags_cell(tags: str) -> str:
    """Replace commas and semicolons, which the reader treats as tag separators."""
    return escape_formula(tags.replace(",", "_").replace(";", "_"))


def _is_header_detectable(header: list[str], rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the reader would recognise `header`, with the front and the back in columns 0 and 1."""
    if len(set(header)) < len(header) or header[0].startswith("Column "):
        return False
    mapping = infer_column_mapping(header, sample_table_rows(rows), ReadOptions())
    return has_column_names(header) and (mapping.front_index, mapping.back_index) == (0, 1)
