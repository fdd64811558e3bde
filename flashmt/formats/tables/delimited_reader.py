"""Reader for CSV, TSV, Quizlet exports, typed lists, and Anki text files with `#key:value` directives."""

import re
from dataclasses import replace

from flashmt.formats.bundle import COMMENT_REASON, ImportNotice, NoteBundle, ReadOptions, truncate_excerpt
from flashmt.formats.limits import check_table_limits
from flashmt.formats.tables.anki_text import (
    DIRECTIVE_PADDING,
    build_anki_tables,
    build_note_type_notices,
    extract_directives,
)
from flashmt.formats.tables.app_exports import recognize_app_table, recognize_pleco_table
from flashmt.formats.tables.continuations import join_continuation_lines
from flashmt.formats.tables.dialect import SEPARATOR_BY_NAME, detect_dialect, parse_separator_option
from flashmt.formats.tables.header import parse_export_header
from flashmt.formats.tables.notes import SourceTable, add_table_notes
from flashmt.formats.tables.repair import repair_cells, split_merged_rows
from flashmt.formats.tables.rows import COMMENT_PREFIXES, SourceRow, TableDialect, normalize_rows, split_rows

# Word processors and phones put a tab after a list bullet, which would be detected as the separator.
_PASTED_BULLET_PATTERN = re.compile(r"^[ \t]*[•◦▪⁃]\t", re.M)
_COMMENT_PREFIX_PATTERN = re.compile(r"(?:#+|//+)\s")


def read_exported_table(text: str, name: str, options: ReadOptions) -> NoteBundle | None:
    """Read a CSV or TSV file that flashmt exported, or return None for any other text.

    The header alone determines the layout, so that no cell value can change how the file is read.
    """
    header = parse_export_header(text)
    if header is None or options.separator or options.row_separator or options.header is False:
        return None
    column_names, separator = header
    check_table_limits(cell_count=text.count(separator))
    _, *rows = (row for row in split_rows(text, TableDialect(separator)) if any(row.cells))
    if not rows:
        return None
    if column_names[:2] == ["front", "back"] and not (options.front or options.back):
        options = replace(options, front="1", back="2")
    bundle = NoteBundle("table", separator=separator)
    table = SourceTable(name, rows, column_names, may_repeat_header=False, allows_empty_back=True)
    add_table_notes(table, options, bundle)
    return bundle


def read_delimited_text(text: str, name: str, options: ReadOptions, suffix: str = "") -> NoteBundle:
    """Read `text` as a table, detecting whatever `options` leaves unset.

    `name` names the note type, and `suffix` is the lowercase suffix of the file name.
    """
    directives, text = extract_directives(text)
    is_anki = bool(directives.keys() - {"sep"})
    if not directives and _is_pasted_list(text):
        text = _PASTED_BULLET_PATTERN.sub("", text)

    dialect = _resolve_dialect(text, directives, options, suffix)
    check_table_limits(row_count=text.count(dialect.row_separator), cell_count=text.count(dialect.separator))
    rows = list(split_rows(text, dialect))
    bundle = NoteBundle("Anki text" if is_anki else "table", separator=dialect.separator)
    if "html" in directives:  # Anki's exports have `#html:`, valid quoting and no header row.
        options = replace(options, header=bool(options.header))
    else:
        rows, bundle.notices = split_merged_rows(rows, text, dialect.separator)
    if is_anki:
        rows = _remove_comment_rows(rows, bundle.skipped_notices, is_anki=True)
        tables = build_anki_tables(normalize_rows(rows, bundle.skipped_notices), directives, dialect, name)
        bundle.notices += build_note_type_notices(tables, name)
    else:
        tables = _build_tables(rows, dialect, name, options, bundle)
    for table in tables:
        add_table_notes(table, options, bundle)
    return bundle


def _build_tables(
    rows: list[SourceRow], dialect: TableDialect, name: str, options: ReadOptions, bundle: NoteBundle
) -> list[SourceTable]:
    """Return the table that `rows` form, or none. Add a notice to `bundle` for each row that is left out."""
    # Column numbers and names in `options` refer to the file's own columns.
    may_convert_columns = not (options.front or options.back or options.header)
    if (
        may_convert_columns
        and dialect == TableDialect("\t")
        and (table := recognize_pleco_table(name, rows, bundle.skipped_notices))
    ):
        bundle.format_name = "Pleco"
        return [table]
    rows = repair_cells(_remove_comment_rows(rows, bundle.skipped_notices, is_anki=False), dialect.separator)
    if not (rows := normalize_rows(rows, bundle.skipped_notices)):
        return []
    if dialect.row_separator == "\n":
        rows, notices = join_continuation_lines(rows, dialect.separator)
        bundle.notices += notices
    return [recognize_app_table(name, rows, options, bundle.skipped_notices) or SourceTable(name, rows)]


def _resolve_dialect(
    text: str, directives: dict[str, str], options: ReadOptions, suffix: str
) -> TableDialect:
    declared = directives.get("separator") or directives.get("sep")
    if declared and not options.separator:
        return TableDialect(SEPARATOR_BY_NAME.get(declared.strip(DIRECTIVE_PADDING).lower(), declared[0]))
    return detect_dialect(
        text,
        parse_separator_option(options.separator),
        parse_separator_option(options.row_separator),
        has_csv_suffix=suffix == ".csv",
    )


def _is_pasted_list(text: str) -> bool:
    """Return whether most lines start with a bullet and a tab, and none can be inside a quoted cell."""
    bullet_count = len(_PASTED_BULLET_PATTERN.findall(text))
    if bullet_count < 2:
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    return 2 * bullet_count > len(lines) and not any(line.count('"') % 2 for line in lines)


def _remove_comment_rows(
    rows: list[SourceRow], skipped_notices: list[ImportNotice], *, is_anki: bool
) -> list[SourceRow]:
    """Return the rows that are not comments, and append a notice for each comment to `skipped_notices`.

    Outside Anki files `#,hash sign` is a card: only `# like this` or a single cell is a comment.
    """
    data_rows = []
    for row in rows:
        if row.raw_text.startswith(COMMENT_PREFIXES) and (
            (is_anki and row.raw_text[0] == "#")
            or not any(row.cells[1:])
            or (_COMMENT_PREFIX_PATTERN.match(row.raw_text) and row.cells[0].strip("#/ "))
        ):
            skipped_notices.append(
                ImportNotice(row.line_number, COMMENT_REASON, truncate_excerpt(row.raw_text))
            )
        else:
            data_rows.append(row)
    return data_rows
