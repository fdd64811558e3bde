"""Reader for the paragraphs of a file: Obsidian cards, tables and lists, among prose and metadata."""

import re
import sys
from dataclasses import dataclass, field
from itertools import groupby

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import NoteBundle, ReadOptions
from flashmt.formats.markdown.lines import HEADING_PATTERN, LineKind, SourceLine, report_skipped_lines
from flashmt.formats.markdown.obsidian import (
    add_cloze_note,
    add_inline_note,
    add_multiline_notes,
    find_inline_separator,
    has_highlight,
)
from flashmt.formats.markdown.properties import PROPERTY_REASON, find_property_lines, parse_property
from flashmt.formats.markdown.segments import Segments
from flashmt.formats.markdown.word_lists import (
    MarkdownTable,
    convert_cell_to_html,
    extract_tables,
    find_list_pairs,
    find_unbulleted_pairs,
    is_list_item,
    split_table_row,
)
from flashmt.formats.tables.notes import SourceTable, add_table_notes
from flashmt.formats.tables.rows import SourceRow, normalize_rows
from flashmt.rendering.cloze import find_cloze_numbers

PROSE_REASON = "is not part of a card"
HIGHLIGHT_REASON = "has a highlight, which is a gap only in a file tagged #flashcards"
LIST_ITEM_REASON = "is a list item with no “front - back” pair"

_MIN_CARD_PARAGRAPH_FRACTION = 0.5
_HORIZONTAL_RULE_PATTERN = re.compile(r"([-*_=])(?: *+\1){2,}+")
_SETEXT_UNDERLINE_PATTERN = re.compile(r"={3,}")


@dataclass
class ParagraphReader:
    """Adds each line of the paragraphs to `bundle`, as part of a note or as a notice."""

    bundle: NoteBundle
    name: str
    """The note type name of tables and lists."""
    options: ReadOptions
    has_deck_tag: bool
    _tables: list[MarkdownTable] = field(default_factory=list)
    _table_errors: list[FlashmtError] = field(default_factory=list)

    def add_notes(self, segments: Segments) -> None:
        """Read `segments.paragraphs`. The other segments decide only what is ambiguous."""
        paragraphs = [
            self._remove_tables(add_multiline_notes(lines, self.bundle)) for lines in segments.paragraphs
        ]
        candidates = [[line for line in lines if not find_inline_separator(line)] for lines in paragraphs]
        pairs = find_list_pairs(candidates) | find_unbulleted_pairs([*map(_remove_structure, candidates)])
        other_note_count = (
            sum(len(table.lines) - 2 for table in self._tables)
            + sum(not has_highlight(line) for line in pairs)
            + len(segments.hashcards_blocks)
            + len(segments.logseq_cards)
        )
        has_inline_cards = any(_is_unspaced_inline_card(line) for lines in paragraphs for line in lines)
        if self.has_deck_tag or has_inline_cards:
            max_property_count = 0
        else:
            max_property_count = sys.maxsize if segments.logseq_cards else other_note_count
        property_lines = find_property_lines(
            paragraphs, max_property_count, has_other_cards=has_inline_cards or other_note_count > 0
        )
        paragraphs = [rest for lines in paragraphs if (rest := self._add_inline_notes(lines, property_lines))]

        reads_highlights = self.has_deck_tag or (not other_note_count and self._has_card_majority(paragraphs))
        list_lines = []
        for lines in paragraphs:
            if _has_deletion(lines, includes_highlights=reads_highlights):
                add_cloze_note(lines, self.bundle)
            else:
                list_lines += [line for line in lines if line in pairs]
                self._report_prose([line for line in lines if line not in pairs])
        self._add_word_lists(list_lines, pairs)

    def _remove_tables(self, lines: list[SourceLine]) -> list[SourceLine]:
        """Return `lines` without its tables. A table with Obsidian's deletions is part of a cloze note."""
        if len(lines) < 2:
            return lines
        tables, other_lines = extract_tables(lines)
        if any(self.has_deck_tag and any(map(has_highlight, table.lines)) for table in tables):
            return lines
        self._tables += tables
        return other_lines

    def _add_inline_notes(self, lines: list[SourceLine], property_lines: set[SourceLine]) -> list[SourceLine]:
        """Add the `front::back` lines, report the properties, and return the other lines."""
        other_lines = []
        for line in lines:
            if line in property_lines:
                report_skipped_lines([line], PROPERTY_REASON, self.bundle)
            elif separator := find_inline_separator(line, excludes_code=not self.has_deck_tag):
                add_inline_note(line, separator, self.bundle)
            else:
                other_lines.append(line)
        return other_lines

    def _has_card_majority(self, paragraphs: list[list[SourceLine]]) -> bool:
        """Return whether the file is mostly cards if its highlights are deletions, or else mostly prose."""
        contents = [content for lines in paragraphs if (content := _remove_structure(lines))]
        card_count = len(self.bundle.notes) + sum(any(map(has_highlight, lines)) for lines in contents)
        return card_count >= _MIN_CARD_PARAGRAPH_FRACTION * (len(self.bundle.notes) + len(contents))

    def _report_prose(self, lines: list[SourceLine]) -> None:
        for line in _remove_structure(lines):
            if line.kind is LineKind.VERBATIM:
                reason = "is in a code or math block"
            elif has_highlight(line):
                reason = HIGHLIGHT_REASON
            else:
                reason = LIST_ITEM_REASON if is_list_item(line) else PROSE_REASON
            report_skipped_lines([line], reason, self.bundle)

    def _add_word_lists(self, list_lines: list[SourceLine], pairs: dict[SourceLine, list[str]]) -> None:
        """Add the tables, then the lists. Raise `FlashmtError` if all are invalid and required."""
        note_count = len(self.bundle.notes)
        for table in self._tables:
            if body_lines := table.lines[2:]:
                self._add_rows({line: split_table_row(line) for line in body_lines}, table.column_names)
            else:
                report_skipped_lines(table.lines, "is a table with no rows", self.bundle)
        for _, lines in groupby(list_lines, lambda line: line.deck_name):
            self._add_rows({line: pairs[line] for line in lines}, [])
        is_required = self.options.front or self.options.back or not note_count
        if self._table_errors and is_required and len(self.bundle.notes) == note_count:
            raise self._table_errors[0]

    def _add_rows(self, cells_by_line: dict[SourceLine, list[str]], column_names: list[str]) -> None:
        rows = normalize_rows(
            [
                SourceRow(line.number, [*map(convert_cell_to_html, cells)])
                for line, cells in cells_by_line.items()
            ]
        )
        line_numbers = {row.line_number for row in rows}
        empty_lines = [line for line in cells_by_line if line.number not in line_numbers]
        report_skipped_lines(empty_lines, "is an empty row", self.bundle)
        if not rows:
            return
        table = SourceTable(self.name, rows, column_names, next(iter(cells_by_line)).deck_name, is_html=True)
        try:
            add_table_notes(table, self.options, self.bundle)
        except FlashmtError as error:
            self._table_errors.append(error)
            lines = [line for line in cells_by_line if line.number in line_numbers]
            report_skipped_lines(lines, f"is in an unreadable table ({error})", self.bundle)


def _is_unspaced_inline_card(line: SourceLine) -> bool:
    return bool(find_inline_separator(line, excludes_code=True)) and not parse_property(line.text)


def _has_deletion(lines: list[SourceLine], *, includes_highlights: bool) -> bool:
    """Return whether `lines` are a cloze note. A schedule proves that their highlights are deletions."""
    if (includes_highlights or lines[-1].schedule) and any(map(has_highlight, lines)):
        return True
    return any(
        line.kind is LineKind.TEXT and "`" not in line.text and find_cloze_numbers(line.text)
        for line in lines
    )


def _remove_structure(lines: list[SourceLine]) -> list[SourceLine]:
    """Return the paragraph `lines` without its headings and horizontal rules."""
    if (
        len(lines) == 2
        and _SETEXT_UNDERLINE_PATTERN.fullmatch(lines[1].text.strip())
        and not is_list_item(lines[0])
    ):
        return []
    return [
        line
        for line in lines
        if line.kind is not LineKind.TEXT
        or not (HEADING_PATTERN.match(line.text) or _HORIZONTAL_RULE_PATTERN.fullmatch(line.text.strip()))
    ]
