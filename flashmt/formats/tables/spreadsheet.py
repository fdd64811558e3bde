"""Reader for Excel and OpenDocument workbooks. If several sheets have cards, each becomes a subdeck."""

import datetime
import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from typing import IO

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import ImportNotice, NoteBundle, ReadOptions, truncate_excerpt
from flashmt.formats.limits import (
    MAX_SPREADSHEET_BYTES,
    MAX_SPREADSHEET_MEMORY_BYTES,
    check_table_limits,
    format_byte_count,
    read_limited_bytes,
)
from flashmt.formats.tables import workbook_worker
from flashmt.formats.tables.app_exports import recognize_app_table
from flashmt.formats.tables.bare_words import raise_if_bare_words
from flashmt.formats.tables.notes import SourceTable, add_table_notes
from flashmt.formats.tables.rows import SourceRow, build_row_notice, normalize_rows
from flashmt.formats.tables.workbook_worker import WorkbookSheets

_OUT_OF_MEMORY_PATTERN = re.compile("Cell limit|MemoryError|memory allocation")


def read_spreadsheet(file: IO[bytes], name: str, options: ReadOptions) -> NoteBundle:
    """Read the visible sheets of a workbook. `name` names the note type and the parent deck."""
    file.seek(0)
    sheets = _run_workbook_worker(read_limited_bytes(file, "The workbook", MAX_SPREADSHEET_BYTES))
    bundle = NoteBundle("spreadsheet")
    bundle.notices += [
        ImportNotice(None, f"the hidden sheet “{title}” was left out")
        for title, rows in sheets.items()
        if rows is None
    ]
    rows_by_title = _convert_sheets_to_rows(sheets)
    deck_prefix = f"{name}::"
    errors: list[FlashmtError] = []
    for title, rows in rows_by_title.items():
        skipped_count = len(bundle.skipped_notices)
        notice_count = len(bundle.notices)
        note_count = len(bundle.notes)
        try:
            if data_rows := normalize_rows(rows, bundle.skipped_notices):
                table = recognize_app_table(name, data_rows, options, bundle.skipped_notices)
                table = table or SourceTable(name, data_rows)
                add_table_notes(replace(table, deck_name=deck_prefix + title), options, bundle)
        except FlashmtError as error:
            errors.append(error)
            bundle.skipped_notices[skipped_count:] = [
                build_row_notice(row, "is not in a table of cards") for row in rows if any(row.cells)
            ]
        if len(rows_by_title) > 1:
            bundle.skipped_notices[skipped_count:] = _label_notices(
                bundle.skipped_notices[skipped_count:], title
            )
            bundle.notices[notice_count:] = _label_notices(bundle.notices[notice_count:], title)
            if len(bundle.notes) == note_count:
                bundle.notices.append(ImportNotice(None, f"the sheet “{title}” holds no cards"))
    if errors and not bundle.notes:
        raise_if_bare_words((row for rows in rows_by_title.values() for row in rows), str(errors[0]))
        raise errors[0]
    subdeck_names = {card.deck_name for card in bundle.cards if card.deck_name.startswith(deck_prefix)}
    if len(subdeck_names) == 1:
        bundle.cards = [
            card._replace(deck_name="") if card.deck_name in subdeck_names else card for card in bundle.cards
        ]
    return bundle


def _label_notices(notices: list[ImportNotice], sheet_title: str) -> list[ImportNotice]:
    return [notice._replace(reason=f"in “{sheet_title}”, {notice.reason}") for notice in notices]


def _convert_sheets_to_rows(sheets: WorkbookSheets) -> dict[str, list[SourceRow]]:
    """Return the rows of each visible, nonempty sheet, by title."""
    rows_by_title = {}
    for title, sheet_rows in sheets.items():
        if not sheet_rows:
            continue
        _, first_cells = sheet_rows[0]
        check_table_limits(len(first_cells), len(sheet_rows), len(first_cells) * len(sheet_rows))
        rows_by_title[title] = [
            SourceRow(number, [*map(_format_cell, cells)]) for number, cells in sheet_rows
        ]
    return rows_by_title


def _run_workbook_worker(data: bytes) -> WorkbookSheets:
    command = [sys.executable, "-P", workbook_worker.__file__, str(MAX_SPREADSHEET_MEMORY_BYTES)]
    # calamine is written in Rust, which hangs if it prints a backtrace after running out of memory.
    process = subprocess.run(
        command, input=data, capture_output=True, env=os.environ | {"RUST_BACKTRACE": "0"}
    )
    if process.returncode == 0:
        sheets: WorkbookSheets = pickle.loads(process.stdout)
        return sheets
    stderr = process.stderr.decode(errors="replace").strip()
    if _OUT_OF_MEMORY_PATTERN.search(stderr):
        raise FlashmtError(
            f"The workbook's cells exceed the memory limit of "
            f"{format_byte_count(MAX_SPREADSHEET_MEMORY_BYTES)}. "
            "A stray cell far from the others can cause that."
        )
    last_line = truncate_excerpt(stderr.rpartition("\n")[2])
    raise FlashmtError(f"The file is not a readable workbook ({last_line}).")


def _format_cell(cell: object) -> str:
    match cell:
        case str():
            return cell.replace("\r\n", "\n")
        case bool():
            return str(cell).upper()
        case float():
            return f"{cell:.15g}"  # As a spreadsheet displays it: 3, not 3.0.
        case datetime.datetime():
            return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)
