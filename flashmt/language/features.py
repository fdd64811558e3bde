"""The features of a word that predict whether a learner knows it."""

import re
import unicodedata
from itertools import islice
from typing import NamedTuple

lazy from rapidfuzz.distance import Levenshtein

from flashmt.language.frequency import get_zipf_frequency
from flashmt.language.lemmas import get_lemma
from flashmt.text import fold_spelling

_MAX_PHRASE_WORD_COUNT = 4
_MAX_MEANING_WORD_COUNT = 8
_MIN_COGNATE_LENGTH = 3
_CHANCE_SIMILARITY = 0.5  # unrelated words rarely exceed this normalised Levenshtein similarity
_WORD_PATTERN = re.compile(r"\w+")


class WordFeatures(NamedTuple):
    """The features of one headword."""

    lemma: str
    zipf: float
    """The higher of the Zipf frequencies of the form and of its lemma, or 0 if neither is listed."""
    form_zipf: float
    length: int
    """The number of letters, or 0 in an ideographic or syllabic script, where it is not comparable."""
    likeness: float
    """The similarity to the closest word of the meaning, from 0 for chance to 1 for equal spelling."""


def compute_word_features(headword: str, meaning: str, language: str) -> WordFeatures | None:
    """Compute the features of `headword` in the tag `language`. Return None if it is empty or a sentence."""
    if not 0 < len(headword.split()) <= _MAX_PHRASE_WORD_COUNT:
        return None
    headword = unicodedata.normalize("NFC", headword)
    lemma = get_lemma(headword, language)
    form_zipf = get_zipf_frequency(headword, language)
    zipf = form_zipf if lemma == headword else max(form_zipf, get_zipf_frequency(lemma, language))
    length = 0 if unicodedata.east_asian_width(headword[0]) == "W" else len(headword)
    return WordFeatures(lemma, zipf, form_zipf, length, _compute_likeness(headword, meaning))


def _compute_likeness(headword: str, meaning: str) -> float:
    if len(headword) < _MIN_COGNATE_LENGTH:
        return 0.0
    word = fold_spelling(headword)
    # Later lines are examples and notes, which may contain the word itself.
    matches = islice(_WORD_PATTERN.finditer(meaning.partition("\n")[0]), _MAX_MEANING_WORD_COUNT)
    similarities = (Levenshtein.normalized_similarity(word, fold_spelling(match[0])) for match in matches)
    return max(max(similarities, default=0.0) - _CHANCE_SIMILARITY, 0.0) / (1 - _CHANCE_SIMILARITY)
