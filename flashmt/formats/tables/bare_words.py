"""Lists of words without meanings, which a dictionary can complete."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.formats.tables.occurrences import is_occurrence_count, parse_occurrences
from flashmt.formats.tables.rows import COMMENT_PREFIXES, LIST_BULLET_PATTERN, SourceRow, is_section_title
from flashmt.rendering.field_roles import FieldRole, infer_field_role, is_known_column_name

_MAX_WORD_LENGTH = 60
_MAX_SPACE_COUNT = 3
_MIN_WORD_FRACTION = 0.8
_CELL_SEPARATOR_PATTERN = re.compile(r"[,;\t]")
_SENTENCE_CHARACTER_PATTERN = re.compile(r"[=:<>{}|\\。]| [-–—] |  ")


class BareWord(NamedTuple):
    """A word of a list, with its line number."""

    line_number: int
    text: str
    occurrences: float | None


class BareWordListError(FlashmtError):
    """A file has no cards, but lists `words`. The message is the reader's own."""

    def __init__(self, message: str, words: list[BareWord]) -> None:
        super().__init__(message)
        self.words = words


def split_bare_rows(text: str) -> Iterable[SourceRow]:
    """Yield the lines of `text` as rows, without bullets, quotes and comments."""
    for line_number, line in enumerate(text.split("\n"), 1):
        if not line.startswith(COMMENT_PREFIXES):
            cells = _CELL_SEPARATOR_PATTERN.split(LIST_BULLET_PATTERN.sub("", line[: 4 * _MAX_WORD_LENGTH]))
            yield SourceRow(line_number, [cell.strip().strip('"') for cell in cells])


def raise_if_bare_words(rows: Iterable[SourceRow], message: str) -> None:
    """Raise `BareWordListError` with `message` if nearly all `rows` have one word and no other text."""
    rows = [row for row in rows if any(row.cells)]
    count_index = None
    if len(rows) > 1 and _is_header(rows[0].cells):
        roles = list(map(infer_field_role, rows.pop(0).cells))
        count_index = roles.index(FieldRole.OCCURRENCES) if FieldRole.OCCURRENCES in roles else None
    texts = [", ".join(cell for cell in row.cells if cell and not is_occurrence_count(cell)) for row in rows]
    if not rows or sum(map(_is_word, texts)) < _MIN_WORD_FRACTION * len(rows):
        return
    counts = parse_occurrences(
        ["" if count_index is None else "".join(row.cells[count_index : count_index + 1]) for row in rows]
    )
    words = [
        BareWord(row.line_number, text, count)
        for row, text, count in zip(rows, texts, counts, strict=True)
        if text and not is_section_title(text)
    ]
    raise BareWordListError(message, words)


def _is_header(cells: list[str]) -> bool:
    names = [cell for cell in cells if cell]
    # A lone "Frage" or "palabra" is as likely to be the first word.
    return all(map(is_known_column_name, names)) and (
        len(names) > 1 or names[0].lower() in ("word", "words", "front", "term", "vocabulary", "lemma")
    )


def _is_word(text: str) -> bool:
    return (
        len(text) <= _MAX_WORD_LENGTH
        and text.count(" ") <= _MAX_SPACE_COUNT
        and "," not in text
        and any(map(str.isalpha, text))
        and not _SENTENCE_CHARACTER_PATTERN.search(text)
    )
