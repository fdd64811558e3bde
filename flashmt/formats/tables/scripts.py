"""Recognition of writing systems and phonetic notations in table cells."""

import re
import unicodedata

HAN_CHARACTERS = "\u3400-\u9fff\uf900-\ufaff"
"""The contents of a regular expression character class."""

_MAX_READING_CHARACTERS = 120
_HAN_CHARACTER_PATTERN = re.compile(f"[{HAN_CHARACTERS}]")
_KANA_TEXT_PATTERN = re.compile(r"\W*+[\u3040-\u30ff][\u3040-\u30ff\W]*+")
_TONE_MARKS = "\u0300\u0301\u0304\u030c"
_TONE_PATTERN = re.compile(f"[{_TONE_MARKS}]|[a-z:\u0308][0-5]")
_PINYIN_PATTERN = re.compile(
    r"(?:\W*+(?:(?:[zcs]h|[bpmfdtnlgkhjqxrzcsyw])?+[aeiouv]{1,3}+:?+(?:ng?+(?![aeiouv])|n|r(?![aeiouv]))?+"
    r"|r(?![aeiouv]))[0-5]?+)++\W*+"
)
_ROMAJI_PATTERN = re.compile(r"(?:\W*+(?:(?:[kstp]?(?:sh|ch|ts|[kgsztdnhfbpmrjwy]y?))?[aeiou]|n))++\W*+")
_BRACKETED_PHONETIC_PATTERN = re.compile(r"/[^/]+/|\[(?!sound:)[^\]]+\]")
_IPA_CHARACTER_PATTERN = re.compile("[ɐɑɒɜɡɪɹɾʁʃʊʌʎʒʔˈˌː]")


def has_han_character(text: str) -> bool:
    """Return whether `text` contains a Chinese character."""
    return bool(_HAN_CHARACTER_PATTERN.search(text))


def is_kana(text: str) -> bool:
    """Return whether every letter of `text` is hiragana or katakana."""
    return bool(_KANA_TEXT_PATTERN.fullmatch(text))


def is_pinyin(text: str) -> bool:
    """Return whether `text` consists of pinyin syllables, and has a tone mark or a tone number."""
    decomposed = unicodedata.normalize("NFD", text[:_MAX_READING_CHARACTERS].lower())
    return bool(_TONE_PATTERN.search(decomposed) and _PINYIN_PATTERN.fullmatch(_remove_marks(decomposed)))


def is_romanized_reading(text: str) -> bool:
    """Return whether `text` is valid as romaji or as pinyin without tones. Some English words are too."""
    letters = _remove_marks(unicodedata.normalize("NFD", text[:_MAX_READING_CHARACTERS].lower()))
    return bool(_ROMAJI_PATTERN.fullmatch(letters) or _PINYIN_PATTERN.fullmatch(letters))


def is_phonetic_transcription(text: str) -> bool:
    """Return whether `text` is in slashes or square brackets, or has a letter that only the IPA uses."""
    return bool(_BRACKETED_PHONETIC_PATTERN.fullmatch(text) or _IPA_CHARACTER_PATTERN.search(text))


def _remove_marks(decomposed: str) -> str:
    return re.sub("[\u0300-\u036f]", "", decomposed)
