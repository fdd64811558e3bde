"""Markdown tables, and lists of pairs such as `- perro: dog`, as rows of a word list."""

import re
from typing import NamedTuple

from flashmt.formats.markdown.conversion import convert_wiki_markdown_to_html
from flashmt.formats.markdown.lines import LineKind, SourceLine
from flashmt.formats.markdown.obsidian import HIGHLIGHT_PATTERN, find_inline_separator, has_highlight
from flashmt.formats.tables.rows import LIST_BULLET_PATTERN

TABLE_DELIMITER_ROW_PATTERN = re.compile(r"^ *+\|? *+:?-++:? *+(?:\| *+:?-++:? *+)+\|? *$", re.M)

_MIN_FILE_PAIR_FRACTION = 0.8
_MIN_LIST_PAIR_FRACTION = 0.5
_MIN_PLAIN_PAIR_LIST_LENGTH = 3
_CELL_SEPARATOR_PATTERN = re.compile(r"(?<!\\)\|")
_LIST_ITEM_SEPARATOR_PATTERN = re.compile(r" (?:[-–—=→]|[-=]>) |: |：")
# A colon is no separator here, because "Author: Ana" and "Note: irregular" are common outside lists.
_PLAIN_PAIR_PATTERN = re.compile(
    r"(?P<front>[^\s#>]\S*+(?: \S++){0,4}?)(?: (?:[-–—=→]|[-=]>) | *\t)(?P<back>.*[^\s.:])"
)
_STYLED_PAIR_PATTERN = re.compile(
    r"(\*\*|__|`)(?P<front>[^*`]{1,200}?)\1 ++"
    r"(?:(\*\*|__|[`*_])(?P<back>[^*`]{1,500}?)\3|(?P<plain_back>[^\s*`]++(?: [^\s*`]++){0,3}(?<![.!?:])))"
)
_INLINE_FIELD_PATTERN = re.compile(r"\[[\w -]++:: [^\[\]]*+\]|\([\w -]++:: [^()]*+\)")


class MarkdownTable(NamedTuple):
    """The lines of a table: its header, its delimiter row and its body."""

    lines: list[SourceLine]

    @property
    def column_names(self) -> list[str]:
        """The header cells, without emphasis."""
        return [re.sub(r"[*_`]", "", cell).strip() for cell in split_table_row(self.lines[0])]


def extract_tables(lines: list[SourceLine]) -> tuple[list[MarkdownTable], list[SourceLine]]:
    """Return the tables among `lines`, and the other lines."""
    tables: list[MarkdownTable] = []
    other_lines: list[SourceLine] = []
    table = None
    previous_line = None
    for line in lines:
        has_pipe = line.kind is LineKind.TEXT and "|" in line.text
        if table and has_pipe and (line.text.lstrip().startswith("|") or not find_inline_separator(line)):
            table.lines.append(line)
        elif previous_line and has_pipe and TABLE_DELIMITER_ROW_PATTERN.match(line.text):
            table = MarkdownTable([other_lines.pop(), line])
            tables.append(table)
            previous_line = None
        else:
            other_lines.append(line)
            table = None
            previous_line = line if has_pipe else None
    return tables, other_lines


def split_table_row(line: SourceLine) -> list[str]:
    """Return the Markdown of each cell of `line`."""
    cells = _CELL_SEPARATOR_PATTERN.split(line.text.strip().removeprefix("|").removesuffix("|"))
    return [cell.replace("\\|", "|") for cell in cells] if "\\|" in line.text else cells


def is_list_item(line: SourceLine) -> bool:
    """Return whether `line` starts with a bullet or a number."""
    return line.kind is LineKind.TEXT and bool(LIST_BULLET_PATTERN.match(line.text))


def split_list_item(line: SourceLine, *, allows_plain_back: bool = False) -> list[str] | None:
    """Return the Markdown of the front and the back of the list item `line`, or None if it is not a pair.

    With `allows_plain_back`, `**perro** dog` is a pair. It also resembles a sentence that starts in bold.
    """
    item = LIST_BULLET_PATTERN.sub("", line.text, 1).strip()
    if "::" in item:
        item = _INLINE_FIELD_PATTERN.sub("", item).strip()
    cells = _LIST_ITEM_SEPARATOR_PATTERN.split(item.replace("**", ""), 1)
    if len(cells) > 1:
        return cells
    match = _STYLED_PAIR_PATTERN.fullmatch(item)
    if not match or (match["plain_back"] and not allows_plain_back):
        return None
    return [match["front"], match["back"] or match["plain_back"]]


def find_list_pairs(paragraphs: list[list[SourceLine]]) -> dict[SourceLine, list[str]]:
    """Return the cells of each list item that is a pair. A rare pair in a list of other items is prose."""
    item_lists = [items for paragraph in paragraphs if (items := [*filter(is_list_item, paragraph)])]
    lists = [
        {
            line: split_list_item(line, allows_plain_back=len(items) >= _MIN_PLAIN_PAIR_LIST_LENGTH)
            for line in items
        }
        for items in item_lists
    ]
    pair_counts = [sum(map(bool, items.values())) for items in lists]
    is_word_list = sum(pair_counts) >= _MIN_FILE_PAIR_FRACTION * sum(map(len, lists))
    return {
        line: cells
        for items, pair_count in zip(lists, pair_counts, strict=True)
        if is_word_list or pair_count >= max(_MIN_LIST_PAIR_FRACTION * len(items), min(len(items), 2))
        for line, cells in items.items()
        if cells
    }


def find_unbulleted_pairs(paragraphs: list[list[SourceLine]]) -> dict[SourceLine, list[str]]:
    """Return the cells of lines such as `perro - dog`, if they dominate their paragraph or the file."""
    groups = [
        {
            line: _split_unbulleted_pair(line)
            for line in paragraph
            if line.kind is LineKind.TEXT and not is_list_item(line)
        }
        for paragraph in paragraphs
    ]
    whole_file = {line: cells for group in groups for line, cells in group.items()}
    return {
        line: cells
        for group in (whole_file, *groups)
        if sum(map(bool, group.values())) >= max(_MIN_FILE_PAIR_FRACTION * len(group), 2)
        for line, cells in group.items()
        if cells
    }


def _split_unbulleted_pair(line: SourceLine) -> list[str] | None:
    match = _PLAIN_PAIR_PATTERN.fullmatch(line.text.replace("**", "").strip())
    return [match["front"], match["back"]] if match and not has_highlight(line) else None


def convert_cell_to_html(cell: str) -> str:
    """Convert the Markdown `cell` to a field, in which a highlight is emphasis and not a deletion."""
    if "==" in cell:
        cell = HIGHLIGHT_PATTERN.sub(
            lambda match: f"<mark>{match['text']}</mark>" if match["text"] else match[0], cell
        )
    return convert_wiki_markdown_to_html(cell)
