"""Detection of prose, whose punctuation resembles cell separators."""

import re
from collections import Counter

from flashmt.formats.tables.rows import STANDARD_SEPARATORS, SourceRow

_MIN_PROSE_WORD_COUNT = 8
_MAX_TERM_WORD_COUNT = 4
_MIN_UNIFORM_ROW_FRACTION = 0.8
_CLAUSE_SEPARATORS = (",", ";", "，", "；")
_HAN_OR_KANA = "\u3040-\u30ff\u3400-\u9fff"
# Chinese and Japanese have no spaces, so two characters count as a word.
_WORD_PATTERN = re.compile(rf"[{_HAN_OR_KANA}]{{1,2}}|[^\s{_HAN_OR_KANA}]+")
_HAN_OR_KANA_PATTERN = re.compile(f"[{_HAN_OR_KANA}]")
_SENTENCE_END_PATTERN = re.compile(r"[.?!…。？！][\"'”’»」]?$")
_FIRST_LETTER_PATTERN = re.compile(r"[^\W\d_]")


def is_prose(rows: list[SourceRow], separator: str) -> bool:
    """Return whether most of the nonblank `rows` are running text that `separator` only punctuates.

    A list of sentence pairs has long rows too, but each has the same number of cells, and each cell is a
    sentence of its own.
    """
    if not rows:
        return False
    width, row_count = Counter(row.raw_text.count(separator) for row in rows).most_common(1)[0]
    is_uniform = width > 0 and row_count >= _MIN_UNIFORM_ROW_FRACTION * len(rows)
    return 2 * sum(_is_prose_row(row, separator, is_uniform) for row in rows) > len(rows)


def is_wrapped_sentence(paragraph: str) -> bool:
    """Return whether the first line of `paragraph` is long, and its sentence continues on the next line."""
    first_line, _, remainder = paragraph.strip().partition("\n")
    return (
        len(first_line.split()) >= _MIN_PROSE_WORD_COUNT
        and not _SENTENCE_END_PATTERN.search(first_line)
        and bool(_SENTENCE_END_PATTERN.search(remainder))
    )


def _is_prose_row(row: SourceRow, separator: str, is_uniform: bool) -> bool:
    text = row.raw_text.strip()[:2000]
    is_long = len(_WORD_PATTERN.findall(text)) >= _MIN_PROSE_WORD_COUNT
    if len(row.cells) == 1:
        return is_long
    if separator in STANDARD_SEPARATORS and (
        separator not in _CLAUSE_SEPARATORS or re.search(rf"{separator}(?![\s\d”’]|$)", text)
    ):
        return False
    first_cell, second_cell = (cell.strip()[:2000] for cell in row.cells[:2])
    is_term = len(_WORD_PATTERN.findall(first_cell)) <= _MAX_TERM_WORD_COUNT
    if separator not in _CLAUSE_SEPARATORS:
        return is_long and not is_term and not is_uniform and len(separator) == 1
    if _SENTENCE_END_PATTERN.search(first_cell):
        return False
    first_letter, second_letter = map(_find_first_letter, (first_cell, second_cell))
    if bool(_HAN_OR_KANA_PATTERN.match(first_letter)) != bool(_HAN_OR_KANA_PATTERN.match(second_letter)):
        return False
    is_one_sentence = (
        not first_letter.islower() and not second_letter.isupper() and _SENTENCE_END_PATTERN.search(text)
    )
    return bool(is_one_sentence) or (is_long and not is_uniform)


def _find_first_letter(text: str) -> str:
    match = _FIRST_LETTER_PATTERN.search(text)
    return match[0] if match else ""
