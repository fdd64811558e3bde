"""Detection of the languages of a word list, from the share of its words that are frequent in each language.

Loading wordfreq's lists for all languages takes about a second, so `models/languages.npy` holds a sorted key
for each of their most frequent words. `models/build_languages.py` builds it.
"""

import os
import re
import unicodedata
import zlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from flashmt import shipped
from flashmt.language.frequency import FREQUENCY_LANGUAGES, get_frequency_list_code, has_frequency_data
from flashmt.language.tags import get_base_language, get_language_name

WORD_KEYS_PATH = shipped.MODELS / "languages.npy"

_LANGUAGE_INDEX_MASK = 0x3F
_MIN_MATCH_COUNT = 4
_MIN_MATCH_FRACTION = 0.3
_MIN_Z_SCORE = 1.5
_ENGLISH_INDEX = FREQUENCY_LANGUAGES.index("en")
_MAX_TEXT_LENGTH = 80
_MAX_MEDIAN_TOKEN_COUNT = 4
_TOKEN_PATTERN = re.compile(r"[^\s\d!-/:-@\[-`{-¿\u2000-\u206f\u3000-\u3004\uff00-\uff20،؛؟]+")
_BRACKETED_PATTERN = re.compile(r"\[[^\[\]]*\]")
# Stress marks, Hebrew points and Arabic vowel marks, which the frequency lists omit.
_OPTIONAL_MARK_PATTERN = re.compile("[\u0301\u0591-\u05c7\u064b-\u065f\u0670]")


class DeckLanguages(NamedTuple):
    """The languages of a deck, as BCP 47 tags. Both are None if the deck is not vocabulary."""

    language: str | None = None
    """The language being learned."""
    native_language: str | None = None
    """The language of the meanings."""
    word_on_back: bool = False
    """Whether the language being learned is on the back of a forward card."""

    def __str__(self) -> str:
        if self.language is None:
            return "none"
        side = " (on the back)" * self.word_on_back
        meanings = (
            f", with meanings in {get_language_name(self.native_language)}" if self.native_language else ""
        )
        return f"{get_language_name(self.language)}{side}{meanings}"


def compute_word_key(word: str) -> int:
    """Return a 32-bit hash of `word`, whose low bits are zero and hold a language index in the file."""
    folded = _OPTIONAL_MARK_PATTERN.sub("", unicodedata.normalize("NFC", word).casefold())
    return zlib.crc32(folded.encode(errors="replace")) & ~_LANGUAGE_INDEX_MASK


def detect_language(texts: Sequence[str]) -> str | None:
    """Return the language of `texts`, or None if too few words match or two languages match as many."""
    matches = _match_tokens(texts)
    match_counts = matches.sum(axis=0)
    best_index = (
        _ENGLISH_INDEX if match_counts[_ENGLISH_INDEX] == match_counts.max() else int(match_counts.argmax())
    )
    if match_counts[best_index] < max(_MIN_MATCH_COUNT, _MIN_MATCH_FRACTION * len(matches)):
        return None
    # A sign test against each other language. English needs none: its words are frequent in most lists.
    difference_counts = (matches != matches[:, [best_index]]).sum(axis=0)
    margins = match_counts[best_index] - match_counts - _MIN_Z_SCORE * np.sqrt(difference_counts)
    if best_index != _ENGLISH_INDEX and np.delete(margins, best_index).min() <= 0:
        return None
    code = FREQUENCY_LANGUAGES[best_index]
    return "hr" if code == "sh" else code  # The Serbo-Croatian list is in the Latin script.


def detect_deck_languages(
    fronts: Sequence[str], backs: Sequence[str], native_languages: Sequence[str], named_language: str | None
) -> DeckLanguages:
    """Return the languages of a deck, which is vocabulary if its sides are in two languages.

    Args:
        fronts: The front text of a sample of its notes. `backs` has their back text.
        native_languages: The likely languages of the learner, most likely first.
        named_language: The language that the deck's name mentions, if any.
    """
    sides = [detect_language(fronts), detect_language(backs)]
    if sides[0] == sides[1]:
        return DeckLanguages()
    native_index = next((sides.index(tag) for tag in native_languages if tag in sides), 1)
    if named_language and named_language == sides[native_index] and sides[1 - native_index]:
        # "English" names either language, but any other name is that of the language being learned.
        native_index = native_index if named_language in native_languages[:1] else 1 - native_index
    language = sides[1 - native_index]
    if named_language and (language is None or not has_frequency_data(named_language)):
        language = named_language
    words = (fronts, backs)[1 - native_index]
    is_vocabulary = np.median([len(word.split()) for word in words]) <= _MAX_MEDIAN_TOKEN_COUNT
    if not (language and sides[native_index] and is_vocabulary) or language == sides[native_index]:
        return DeckLanguages()
    return DeckLanguages(language, sides[native_index], word_on_back=native_index == 0)


def complete_deck_languages(
    fronts: Sequence[str], backs: Sequence[str], language: str, native_language: str | None
) -> DeckLanguages:
    """Return the languages of a deck in `language`, detecting its side and, if None, `native_language`."""
    front_score, back_score = (
        _compute_match_fraction(texts, language) - _compute_match_fraction(texts, native_language or "en")
        if get_base_language(native_language or "en") != get_base_language(language)
        else _compute_match_fraction(texts, language)
        for texts in (fronts, backs)
    )
    word_on_back = back_score - front_score > _MIN_MATCH_FRACTION
    if word_on_back and get_base_language(native_language or "en") == get_base_language(language):
        # A definition in the same language has more frequent words than the word that it defines.
        word_on_back = detect_language(fronts) not in (None, get_base_language(language))
    return DeckLanguages(
        language, native_language or detect_language(fronts if word_on_back else backs), word_on_back
    )


def get_locale_language() -> str:
    """Return the language of the user's locale, or "en" if the environment names none."""
    name = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    match = re.match(r"[a-z]{2,3}(?![a-zA-Z])", name)
    return get_base_language(match[0]) if match else "en"


def _compute_match_fraction(texts: Sequence[str], language: str) -> float:
    code = get_frequency_list_code(language)
    if code is None:
        return 0.0
    matches = _match_tokens(texts)
    return float(matches[:, FREQUENCY_LANGUAGES.index(code)].sum()) / max(len(matches), 1)


def _match_tokens(texts: Sequence[str]) -> np.ndarray:
    """Return whether each distinct token (row) of `texts` is frequent in each language (column)."""
    joined_text = _BRACKETED_PATTERN.sub("", "\n".join(text[:_MAX_TEXT_LENGTH] for text in texts))
    token_keys = np.fromiter({*map(compute_word_key, set(_TOKEN_PATTERN.findall(joined_text)))}, np.uint32)
    word_keys = _load_word_keys()
    starts = np.searchsorted(word_keys, token_keys)
    lengths = np.searchsorted(word_keys, token_keys | _LANGUAGE_INDEX_MASK, side="right") - starts
    indices = np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
    matches = np.zeros((len(token_keys), len(FREQUENCY_LANGUAGES)), bool)
    matches[np.repeat(np.arange(len(token_keys)), lengths), word_keys[indices] & _LANGUAGE_INDEX_MASK] = True
    return matches


@cache
def _load_word_keys() -> np.ndarray:
    return np.asarray(np.load(WORD_KEYS_PATH))
