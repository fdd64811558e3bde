"""Conversion of table rows to notes and cards."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat

from flashmt.bulk import build_records_from_columns
from flashmt.errors import FlashmtError
from flashmt.formats.bundle import (
    TITLE_REASON,
    BundleNote,
    NoteBundle,
    ReadOptions,
    TableLayout,
)
from flashmt.formats.limits import check_table_limits
from flashmt.formats.tables.cells import convert_cells_to_fields, unescape_formula
from flashmt.formats.tables.columns import (
    METADATA_ROLES,
    ColumnMapping,
    infer_column_mapping,
    sample_table_rows,
)
from flashmt.formats.tables.header import (
    build_preamble_notices,
    find_header_index,
    is_header_continuation,
    is_title_row,
)
from flashmt.formats.tables.occurrences import MAX_OCCURRENCES, parse_occurrences
from flashmt.formats.tables.rows import SourceRow, build_row_notice, is_section_title
from flashmt.formats.tables.scripts import is_kana
from flashmt.rendering.cloze import find_cloze_numbers
from flashmt.rendering.field_roles import FieldRole, infer_field_role
from flashmt.rendering.fields import join_fields
from flashmt.rendering.notetype import (
    FORWARD_ORDINAL,
    REVERSE_ORDINAL,
    FieldMapping,
    NoteType,
    build_cloze_note_type,
    build_table_note_type,
)

_FALSE_PREFIXES = ("", "n", "f", "0", "-")  # The first character of "no" and "false" in many languages.
_TOTAL_LABEL_PATTERN = re.compile(
    r"(?:(?:grand |sub-?)?total(?:s|e|t| \w+)?|sum(?:me|a)?|count|(?:ins)?gesamt\w*|totaal|somme|razem|celkem"
    r"|итого|всего|[合総总小][計计]|합계):?",
    re.I,
)
_COUNT_PATTERN = re.compile(r"\d[\d.,]*(?: \w+)?")


@dataclass(frozen=True)
class SourceTable:
    """The rows of one table, and what its format declares about them."""

    name: str
    """The name of the note type."""
    rows: list[SourceRow]
    """No row is blank, and every cell is stripped."""
    column_names: list[str] | None = None
    """The names that the format declares. If None, the header is detected among `rows`."""
    deck_name: str = ""
    tags: str = ""
    is_html: bool | None = None
    """None if the format does not declare it."""
    is_bidirectional: bool = False
    may_repeat_header: bool = True
    """Whether a row that equals the header is skipped."""
    allows_empty_back: bool = False
    """Whether the rows are existing notes, which are kept if any field but the front has text."""
    has_space_separated_tags: bool = False
    """Whether commas and semicolons are part of a tag."""


def add_table_notes(table: SourceTable, options: ReadOptions, bundle: NoteBundle) -> None:
    """Add a note for each valid row of `table` to `bundle`, and a notice for each other row."""
    rows = table.rows
    header = table.column_names
    if header is None:
        header, rows = _split_header(rows, options, bundle)
    width = max(len(header or ()), max(len(row.cells) for row in rows))
    check_table_limits(width, len(rows), width * len(rows))
    rows = _pad_rows(rows, width)
    column_names = [*(header or ()), *[""] * width][:width]
    used_indices = [
        index for index in range(width) if column_names[index] or any(row.cells[index] for row in rows)
    ]
    sample_rows = sample_table_rows([row.cells for row in rows])
    text_indices = [
        index for index in used_indices if infer_field_role(column_names[index]) not in METADATA_ROLES
    ]
    if len(text_indices) == 1 and any(find_cloze_numbers(cells[text_indices[0]]) for cells in sample_rows):
        # Cloze sentences need no back, so an empty column serves as one.
        column_names.append("Extra")
        rows = _pad_rows(rows, width + 1)
        sample_rows = [[*cells, ""] for cells in sample_rows]

    mapping = infer_column_mapping(column_names, sample_rows, options)
    bundle.table_layout = bundle.table_layout or TableLayout(
        columns=tuple(mapping.names[index] for index in used_indices),
        front=mapping.names[mapping.front_index],
        back=mapping.names[mapping.back_index],
    )
    _RowConverter(table, mapping, used_indices, bundle).add_notes(
        rows, header if table.may_repeat_header else None
    )


def _split_header(
    rows: list[SourceRow], options: ReadOptions, bundle: NoteBundle
) -> tuple[list[str] | None, list[SourceRow]]:
    """Return the header, if any, and the rows below it. Add a notice to `bundle` for each title."""
    header_index = find_header_index(rows, options)
    if header_index is None:
        title_count = int(options.header is None and is_title_row(rows))
        bundle.skipped_notices += [build_row_notice(row, TITLE_REASON) for row in rows[:title_count]]
        return None, rows[title_count:]
    bundle.skipped_notices += build_preamble_notices(rows[:header_index])
    header = rows[header_index].cells
    rows = rows[header_index + 1 :]
    if not rows:
        raise FlashmtError("The table has a header but no rows under it.")
    if is_header_continuation(header, rows):
        bundle.skipped_notices.append(build_row_notice(rows.pop(0), "continues the header"))
    return header, rows


def _pad_rows(rows: list[SourceRow], width: int) -> list[SourceRow]:
    return [
        row if len(row.cells) == width else row._replace(cells=row.cells + [""] * (width - len(row.cells)))
        for row in rows
    ]


def _is_total_row(cells: list[str]) -> bool:
    """Return whether the nonempty `cells` are a label such as "Total" and at least one number."""
    labels = [cell for cell in cells if cell and not _COUNT_PATTERN.fullmatch(cell)]
    has_number = len(labels) < len(cells) - cells.count("")
    return has_number and len(labels) == 1 and bool(_TOTAL_LABEL_PATTERN.fullmatch(labels[0]))


class _RowConverter:
    """Adds the rows of one table to a bundle, given the table's column mapping."""

    def __init__(
        self, table: SourceTable, mapping: ColumnMapping, used_indices: list[int], bundle: NoteBundle
    ) -> None:
        self._table = table
        self._mapping = mapping
        self._bundle = bundle
        self._metadata_indices = {role: mapping.find_column_index(role) for role in METADATA_ROLES}
        self._reading_index = mapping.find_column_index(FieldRole.READING)
        self._field_indices = sorted(
            {*used_indices, mapping.front_index, mapping.back_index} - {*self._metadata_indices.values()}
        )
        self._visible_indices = [
            index for index in self._field_indices if mapping.roles[index] is not FieldRole.ID
        ]

    def add_notes(self, rows: list[SourceRow], header: list[str] | None) -> None:
        """Add `rows` to the bundle. Work by column, since few rows need individual handling."""
        front_index = self._mapping.front_index
        back_index = self._mapping.back_index
        first_column_name = header[0] if header else None
        rows = [
            row
            for row in rows
            # A back that sorts after the digits is neither empty nor a number.
            if (
                (cells := row.cells)[front_index]
                and cells[back_index] > ":"
                and cells[0] != first_column_name
            )
            or self._validate_row(row, header)
        ]
        if not rows:
            return
        columns = list(zip(*(row.cells for row in rows), strict=True))
        metadata = {
            role: ("",) * len(rows) if index is None else columns[index]
            for role, index in self._metadata_indices.items()
        }
        type_indices, ordinals = self._assign_note_types(rows, metadata[FieldRole.BIDIRECTIONAL])
        field_columns = [
            convert_cells_to_fields(columns[index], self._table.is_html) for index in self._field_indices
        ]
        fields = list(map(join_fields, zip(*field_columns, strict=True)))
        tags_by_cell = {cell: self._parse_tags(cell) for cell in set(metadata[FieldRole.TAGS])}
        deck_by_cell = {
            cell: unescape_formula(cell) or self._table.deck_name for cell in set(metadata[FieldRole.DECK])
        }
        notes = build_records_from_columns(
            BundleNote,
            type_indices,
            fields,
            map(tags_by_cell.get, metadata[FieldRole.TAGS]),
            [guid or None for guid in metadata[FieldRole.GUID]],
            [row.line_number for row in rows],
            repeat(None),  # edited_at_ms
            repeat(None),  # anki_id
            self._parse_occurrences(rows, metadata[FieldRole.OCCURRENCES]),
        )
        self._bundle.add_notes(notes, ordinals, map(deck_by_cell.__getitem__, metadata[FieldRole.DECK]))
        if len(set(fields)) < len(fields):
            self._report_duplicate_rows(rows)

    def _validate_row(self, row: SourceRow, header: list[str] | None) -> bool:
        """Return whether `row` makes a card. If it does not, add a notice with the reason."""
        cells = row.cells
        front_index = self._get_front_index(row)
        back_index = self._mapping.back_index
        answer_indices = {back_index, *(self._visible_indices if self._table.allows_empty_back else ())}
        if cells[: len(header or ())] == header:
            reason = "repeats the header"
        elif not self._table.allows_empty_back and _is_total_row(cells):
            reason = "is a total"
        elif not cells[front_index]:
            reason = "has no front"
        elif any(cells[index] for index in answer_indices - {front_index}) or find_cloze_numbers(
            cells[front_index]
        ):
            return True
        elif is_section_title(cells[front_index]) and cells.count("") == len(cells) - 1:
            reason = TITLE_REASON
        else:
            reason = "has no back"
        self._bundle.skipped_notices.append(build_row_notice(row, reason))
        return False

    def _get_front_index(self, row: SourceRow) -> int:
        """Return the front column, or the reading column for a Japanese word that is written in kana."""
        front_index = self._mapping.front_index
        if row.cells[front_index] or self._reading_index is None:
            return front_index
        return self._reading_index if is_kana(row.cells[self._reading_index]) else front_index

    def _assign_note_types(
        self, rows: list[SourceRow], bidirectional_cells: Sequence[str]
    ) -> tuple[list[int], list[Sequence[int]]]:
        """Return each row's note type index and each row's card ordinals."""

        @cache
        def get_type_index(front_index: int, is_cloze: bool) -> int:
            return self._bundle.register_note_type(self._build_note_type(front_index, is_cloze))

        ordinals_by_cell = {
            cell: (FORWARD_ORDINAL, REVERSE_ORDINAL)
            if self._table.is_bidirectional or cell[:1].lower() not in _FALSE_PREFIXES
            else (FORWARD_ORDINAL,)
            for cell in set(bidirectional_cells)
        }
        ordinals: list[Sequence[int]] = [ordinals_by_cell[cell] for cell in bidirectional_cells]
        default_front_index = self._mapping.front_index
        type_index_by_row = {}
        for row_index, row in enumerate(rows):
            if not row.cells[default_front_index] or "{{c" in row.cells[default_front_index]:
                front_index = self._get_front_index(row)
                cloze_numbers = sorted(find_cloze_numbers(row.cells[front_index]))
                type_index_by_row[row_index] = get_type_index(front_index, bool(cloze_numbers))
                ordinals[row_index] = [number - 1 for number in cloze_numbers] or ordinals[row_index]
        # The default note type is registered only if a row uses it.
        default_type_index = (
            get_type_index(default_front_index, False) if len(type_index_by_row) < len(rows) else 0
        )
        return list(map(type_index_by_row.get, range(len(rows)), repeat(default_type_index))), ordinals

    def _parse_occurrences(self, rows: list[SourceRow], cells: Sequence[str]) -> list[float | None]:
        values = parse_occurrences(cells)
        if any(cells):
            self._bundle.notices += [
                build_row_notice(
                    row, f"has no weight, as its occurrences are not a number from 0 to {MAX_OCCURRENCES:g}"
                )
                for row, cell, value in zip(rows, cells, values, strict=True)
                if cell and value is None
            ]
        return values

    def _parse_tags(self, cell: str) -> str:
        tags = unescape_formula(cell)
        if not self._table.has_space_separated_tags and ("," in tags or ";" in tags):
            tags = " ".join("_".join(tag.split()) for tag in re.split("[,;]", tags))
        return " ".join(dict.fromkeys(f"{self._table.tags} {tags}".split()))

    def _report_duplicate_rows(self, rows: list[SourceRow]) -> None:
        first_row_by_cells: dict[tuple[str, ...], SourceRow] = {}
        for row in rows:
            first_row = first_row_by_cells.setdefault(tuple(row.cells), row)
            if first_row is not row:
                reason = f"repeats line {first_row.line_number}, and both were kept"
                self._bundle.notices.append(build_row_notice(row, reason))

    def _build_note_type(self, front_index: int, is_cloze: bool) -> NoteType:
        names = self._mapping.names
        back_index = self._mapping.back_index
        field_names = [names[index] for index in self._field_indices]
        extra_names = [
            names[index] for index in self._visible_indices if index not in (front_index, back_index)
        ]
        if is_cloze:
            field_mapping = FieldMapping((names[front_index],), (names[back_index],), tuple(extra_names))
            return build_cloze_note_type(field_names, field_mapping, f"{self._table.name} (gaps)")
        return build_table_note_type(
            field_names, names[front_index], names[back_index], extra_names, self._table.name
        )
