"""Predicates that tell a corrected spelling from another word."""

import re
import unicodedata
from contextlib import suppress
from difflib import SequenceMatcher

from flashmt.import_export.content import normalize_text

_IGNORED_CHARACTER_PATTERN = re.compile(r"[.,;:!?¿¡'’\"“”\u0300-\u036f]")
_REPEATED_LETTER_PATTERN = re.compile(r"([a-zα-ωа-я])\1+")
_ASCII_PREFIX_PATTERN = re.compile(r"([\x00-\x7f]*+).")  # It is equal in all encodings.
_NUMBER_PATTERN = re.compile(r"\d+")
_WORD_PATTERN = re.compile(r"\w+")

_MIN_WORD_LENGTH_FOR_INSERTION = 3
_MIN_WORD_LENGTH_FOR_SUBSTITUTION = 4
_MAX_MISSPELLED_WORD_COUNT = 2
_MAX_LENGTH_DIFFERENCE = 4
_MAX_COMPARED_CHARACTER_COUNT = 200
_MIN_SIMILARITY_RATIO = 0.6
_ENCODINGS = (
    *("utf-8", "latin-1", "mac-roman", "koi8-r", "cp866", "cp874", "cp932", "cp949", "cp950", "euc-jp"),
    *("gb18030", "iso8859-2", *(f"cp{number}" for number in range(1250, 1259))),
)


def is_typo(old_text: str, new_text: str) -> bool:
    """Return whether the texts differ only in case, accents, punctuation, or one edit in a few words."""
    if _NUMBER_PATTERN.findall(old_text) != _NUMBER_PATTERN.findall(new_text):
        return False
    if abs(len(old_text) - len(new_text)) > _MAX_LENGTH_DIFFERENCE:
        return False
    old_words, new_words = _split_folded_words(old_text), _split_folded_words(new_text)
    if "".join(old_words) == "".join(new_words):
        return any(old_words)
    if len(old_words) != len(new_words):
        return False
    changed_pairs = [(old, new) for old, new in zip(old_words, new_words, strict=True) if old != new]
    max_count = min(_MAX_MISSPELLED_WORD_COUNT, (len(old_words) + 1) // 2)
    return len(changed_pairs) <= max_count and all(_is_misspelled_word(*pair) for pair in changed_pairs)


def _split_folded_words(text: str) -> list[str]:
    """Return the words of `text` without case, accents and punctuation."""
    decomposed = unicodedata.normalize("NFD", text).casefold()
    return normalize_text(_IGNORED_CHARACTER_PATTERN.sub("", decomposed)).replace("}}", " }} ").split()


def _is_misspelled_word(old: str, new: str) -> bool:
    """Return whether the words differ by doubled letters, or by one edit that rarely gives another word."""
    if _REPEATED_LETTER_PATTERN.sub(r"\1", old) == _REPEATED_LETTER_PATTERN.sub(r"\1", new):
        return True
    prefix_length = _count_common_prefix(old, new)
    old_rest, new_rest = old[prefix_length:], new[prefix_length:]
    suffix_length = _count_common_prefix(old_rest[::-1], new_rest[::-1])
    removed, inserted = old_rest[: len(old_rest) - suffix_length], new_rest[: len(new_rest) - suffix_length]
    if not _WORD_PATTERN.fullmatch(removed + inserted):
        return False
    if unicodedata.east_asian_width((removed + inserted)[0]) == "W":  # A syllable or a whole morpheme.
        return False
    word_length = max(len(old), len(new))
    match len(removed), len(inserted):
        case 2, 2:
            return removed == inserted[::-1]
        case (0, 1) | (1, 0):
            return prefix_length > 0 and word_length >= _MIN_WORD_LENGTH_FOR_INSERTION
        case 1, 1:
            return prefix_length > 0 and word_length >= _MIN_WORD_LENGTH_FOR_SUBSTITUTION
        case _:
            return False


def _count_common_prefix(first: str, second: str) -> int:
    mismatches = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(mismatches, min(len(first), len(second)))


def is_similar(old_text: str, new_text: str) -> bool:
    """Return whether the texts have most of their characters in common."""
    prefix = slice(_MAX_COMPARED_CHARACTER_COUNT)
    return SequenceMatcher(None, old_text[prefix], new_text[prefix]).ratio() >= _MIN_SIMILARITY_RATIO


def is_redecoded(old_text: str, new_text: str) -> bool:
    """Return whether the texts are the same bytes, decoded with two different encodings."""
    old_match, new_match = _ASCII_PREFIX_PATTERN.match(old_text), _ASCII_PREFIX_PATTERN.match(new_text)
    if not (old_match and new_match and old_match[1] == new_match[1]):
        return False
    return not _encode_in_all_encodings(old_text).isdisjoint(_encode_in_all_encodings(new_text))


def _encode_in_all_encodings(text: str) -> set[bytes]:
    encoded_texts = set()
    for encoding in _ENCODINGS:
        with suppress(UnicodeError):
            encoded_texts.add(text.encode(encoding))
    return encoded_texts
