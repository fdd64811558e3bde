"""Joining of definitions that span several lines without quoting, as in Quizlet's exports."""

import re
from itertools import pairwise

from flashmt.formats.bundle import ImportNotice, truncate_excerpt
from flashmt.formats.tables.rows import LIST_BULLET_PATTERN, SourceRow, is_section_title
from flashmt.text import pluralize

_MARKED_LINE_PATTERN = re.compile(r"\s+\S|[(\[→]|[-•*]\w|[a-z]\) ")
_SENTENCE_PATTERN = re.compile(r"[.?!。？！)\"”]$|\S: \S")
_MIN_SENTENCE_WORD_COUNT = 5


def join_continuation_lines(
    rows: list[SourceRow], separator: str
) -> tuple[list[SourceRow], list[ImportNotice]]:
    """Append each line that continues a definition to the back of the two-cell row above it.

    A line without a separator can also be a title, or a term that lacks its definition. Those stay rows.

    Args:
        rows: Nonblank rows with stripped cells.
        separator: Only with a tab, Quizlet's default, can a line without a bullet or indentation continue.

    Returns:
        The rows, and one notice if any line was joined.
    """
    if {len(row.cells) for row in rows} != {1, 2}:
        return rows, []
    classifier = _LineClassifier(rows, separator)
    groups: list[list[SourceRow]] = []
    for row in rows:
        is_below_card = groups and len(groups[-1][0].cells) == 2
        if len(row.cells) == 1 and is_below_card and classifier.is_continuation(row, groups[-1][-1]):
            groups[-1].append(row)
        else:
            groups.append([row])
    joined_rows = [row for group in groups for row in group[1:]]
    if not joined_rows:
        return rows, []
    reason = f"continues the definition above it ({pluralize(len(joined_rows), 'such line')} in the file)"
    notice = ImportNotice(joined_rows[0].line_number, reason, truncate_excerpt(joined_rows[0].raw_text))
    return list(map(_join_rows, groups)), [notice]


def _join_rows(rows: list[SourceRow]) -> SourceRow:
    first_row, last_row = rows[0], rows[-1]
    if first_row is last_row:
        return first_row
    return first_row._replace(
        cells=[first_row.cells[0], "\n".join(row.cells[-1] for row in rows).strip()],
        line_count=last_row.line_number + last_row.line_count - first_row.line_number,
    )


def _get_first_word(text: str) -> str:
    return text.partition(" ")[0]


class _LineClassifier:
    """Classifies the single-cell rows of a table by comparison with its two-cell rows."""

    def __init__(self, rows: list[SourceRow], separator: str) -> None:
        card_rows = [row for row in rows if len(row.cells) == 2]
        self._is_tab_separated = separator == "\t"
        self._has_marked_cards = any(map(self._is_marked, card_rows))
        front_words, back_words = ({_get_first_word(row.cells[side]) for row in card_rows} for side in (0, 1))
        self._front_only_words = front_words - back_words
        self._has_capitalized_backs = 2 * sum(row.cells[1][:1].isupper() for row in card_rows) > len(
            card_rows
        )
        self._starts_with_title = len(rows[0].cells) == 1
        # Several unmarked lines in a row, or any marked one, show that the file has multi-line definitions.
        self._has_multiline_definitions = any(
            len(row.cells) == 1 and (self._is_marked(row) or len(previous_row.cells) == 1)
            for previous_row, row in pairwise(rows[1:])
        )

    def is_continuation(self, row: SourceRow, previous_row: SourceRow) -> bool:
        """Return whether the single-cell `row` continues the definition that ends in `previous_row`."""
        text = row.cells[0]
        if is_section_title(text) and self._is_after_blank_line(row, previous_row):
            return False
        if self._is_marked(row) and not self._has_marked_cards:
            return True
        if not self._is_tab_separated or is_section_title(text):
            return False
        words = text.split()
        if not words:
            return False
        if _SENTENCE_PATTERN.search(text) or len(words) >= _MIN_SENTENCE_WORD_COUNT:
            return True
        if self._is_after_blank_line(row, previous_row):
            return False
        if previous_row.cells[-1].endswith((",", ";", ":")):
            return True
        if text[0].isupper() and (self._starts_with_title or not self._has_capitalized_backs):
            return False
        if words[0] in self._front_only_words:  # An article, as in "el gato".
            return False
        return len(words) > 1 or self._has_multiline_definitions

    @staticmethod
    def _is_marked(row: SourceRow) -> bool:
        return bool(LIST_BULLET_PATTERN.match(row.raw_text) or _MARKED_LINE_PATTERN.match(row.raw_text))

    @staticmethod
    def _is_after_blank_line(row: SourceRow, previous_row: SourceRow) -> bool:
        return row.line_number > previous_row.line_number + previous_row.line_count
