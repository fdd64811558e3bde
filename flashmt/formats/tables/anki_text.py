"""The `#key:value` directives of Anki's text files, and the note types that they name."""

import re
from collections import defaultdict

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import ImportNotice, truncate_excerpt
from flashmt.formats.limits import MAX_TABLE_COLUMN_COUNT
from flashmt.formats.tables.notes import SourceTable
from flashmt.formats.tables.rows import SourceRow, TableDialect, split_rows

_DIRECTIVE_PATTERN = re.compile(
    r"(?:#(separator|html|tags|columns|notetype|deck|(?:notetype|deck|tags|guid) column"
    r"|if matches|match scope) *:|(sep)=|(tags):(?![^\n]*[,;]))([^\n]*)(?:\n|\Z)",
    re.I,
)
DIRECTIVE_PADDING = "\t,; "  # A spreadsheet pads a directive line with empty cells.
_COLUMN_DIRECTIVE_KEYS = ("guid", "tags", "deck", "notetype")
_HASH_LINE_PATTERN = re.compile(r"#[^\n]*\n")

# Anki translates the names of its stock note types. These are the word stems that mean "reversed" and
# "optional" in the parenthesised part of those names.
_REVERSED_STEMS = """
    revers inver omgek umgekehrt beide bolak-balik baglæns ambaŭ alderantz
    deux\\ssens dos\\ssenses convèrsa malairt obratn
    mindkét teskari odwrotn întors obrác obrát obrnjen käänteinen omvänt ngược ters\\b обратн адваротн
    обърнат обернен кері αντεστραμ հետադարձ פֿאַרקערט הופכי ئۆرۈل معكوس ଓଲଟା กลับด้าน 反転 裏表 翻转 反向
"""
_OPTIONAL_STEMS = """
    opt?[czs]?ion opțion opcjonal valgfri valfri wahlweise \\baŭ\\b aukerako rogha volji facultativ egyik
    ixtiyoriy volite izbirno valinnainen tùy seçimli выбор избор неабавязков необов қосымша επιλογή
    ընտրության ברירהדיק אופציונלי تاللاشچان اختياري ବୈକଲ୍ପିକ 任意 可选 選擇
"""
_REVERSED_TYPE_PATTERN, _OPTIONAL_TYPE_PATTERN = (
    re.compile(rf"[(（][^()（）]{{0,60}}(?:{'|'.join(stems.split())})", re.I)
    for stems in (_REVERSED_STEMS, _OPTIONAL_STEMS)
)
_ONE_WAY_TYPE_PATTERN = re.compile(r"(?:Basic(?: \(type in the answer\))?|Cloze)?")


def extract_directives(text: str) -> tuple[dict[str, str], str]:
    """Return the leading directives, and `text` with their lines blank. Comments may separate them."""
    directives = {}
    leading_lines = []
    offset = 0
    while match := _DIRECTIVE_PATTERN.match(text, offset) or _HASH_LINE_PATTERN.match(text, offset):
        if match.lastindex:
            directives[(match[1] or match[2] or match[3]).lower()] = match[4]
        leading_lines.append("\n" if match.lastindex else match[0])
        offset = match.end()
    return directives, "".join(leading_lines) + text[offset:]


def build_note_type_notices(tables: list[SourceTable], default_name: str) -> list[ImportNotice]:
    """Return a notice for each named note type that may have more cards in Anki than its rows make here."""
    reason = "the file does not define this note type, so its rows are asked one way (--reverse asks both)"
    return [
        ImportNotice(None, reason, truncate_excerpt(table.name))
        for table in tables
        if table.name != default_name
        and not (_ONE_WAY_TYPE_PATTERN.fullmatch(table.name) or _REVERSED_TYPE_PATTERN.search(table.name))
        and "{{c" not in table.rows[0].raw_text
    ]


def _is_optionally_reversed(type_name: str) -> bool:
    return bool(_REVERSED_TYPE_PATTERN.search(type_name) and _OPTIONAL_TYPE_PATTERN.search(type_name))


def build_anki_tables(
    rows: list[SourceRow], directives: dict[str, str], dialect: TableDialect, name: str
) -> list[SourceTable]:
    """Return one table for each note type, since their fields differ. The file only names the types."""
    header = [cell.strip() for cell in next(split_rows(directives.get("columns", ""), dialect)).cells]
    column_indices = {key: _parse_column_directive(directives, key) for key in _COLUMN_DIRECTIVE_KEYS}
    for key, index in column_indices.items():
        if index is not None:
            header += [""] * (index + 1 - len(header))
            header[index] = key

    rows_by_type_name = defaultdict(list)
    type_index = column_indices["notetype"]
    default_type_name = directives.get("notetype", "").strip()
    for row in rows:
        type_name = ""
        if type_index is not None and type_index < len(row.cells):
            type_name = row.cells[type_index]
            row = row._replace(cells=row.cells[:type_index] + row.cells[type_index + 1 :])
        rows_by_type_name[type_name or default_type_name].append(row)
    if type_index is not None:
        del header[type_index]

    html_value = directives.get("html", "").strip(DIRECTIVE_PADDING).lower()
    return [
        SourceTable(
            name=type_name or name,
            rows=type_rows,
            column_names=_build_anki_column_names(header, type_name),
            deck_name=directives.get("deck", "").strip(),
            tags=directives.get("tags", ""),
            is_html={"true": True, "false": False}.get(html_value),
            is_bidirectional=bool(_REVERSED_TYPE_PATTERN.search(type_name))
            and not _is_optionally_reversed(type_name),
            has_space_separated_tags=True,
            allows_empty_back=True,
        )
        for type_name, type_rows in rows_by_type_name.items()
    ]


def _build_anki_column_names(header: list[str], type_name: str) -> list[str] | None:
    if not _is_optionally_reversed(type_name):
        return header if any(header) else None
    # The third field of this note type enables the reverse card.
    names = [*header, "", "", ""]
    field_indices = [index for index, name in enumerate(names) if name not in _COLUMN_DIRECTIVE_KEYS]
    names[field_indices[2]] = "both ways"
    return names


def _parse_column_directive(directives: dict[str, str], key: str) -> int | None:
    """Return the 0-based index that `#<key> column:` gives, or None if the directive is absent."""
    number = directives.get(f"{key} column", "").strip(DIRECTIVE_PADDING)
    if number and not (number.isdecimal() and 0 < int(number[:9]) <= MAX_TABLE_COLUMN_COUNT):
        raise FlashmtError(
            f"“#{key} column:” must be a number from 1 to {MAX_TABLE_COLUMN_COUNT}, "
            f"got “{truncate_excerpt(number)}”."
        )
    return int(number) - 1 if number else None
