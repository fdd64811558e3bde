"""Normalization of words for comparison."""

import re
import unicodedata

WORD_PATTERN = re.compile(r"[^\W\d_]+")

# Latin, Greek and Cyrillic diacritics, and the vowel marks of Hebrew and Arabic.
_OPTIONAL_MARK_PATTERN = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")


def fold_case(word: str) -> str:
    """Return `word` in NFC, without differences of case, spacing and apostrophe style."""
    return " ".join(unicodedata.normalize("NFC", word).casefold().replace("’", "'").split())


def compute_index_key(word: str) -> str:
    """Return the key under which the index stores `word`: `fold_case(word)` without diacritics."""
    if word.isascii():
        return " ".join(word.lower().split())
    return _OPTIONAL_MARK_PATTERN.sub("", unicodedata.normalize("NFD", fold_case(word)))
