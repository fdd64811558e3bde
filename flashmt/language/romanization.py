"""Conversion of Latin keyboard input: romaji to kana, and numbered pinyin to pinyin with tone marks."""

import re
import unicodedata

lazy import jaconv
lazy from dragonmapper.transcriptions import numbered_syllable_to_accented

_MAX_ROMAJI_LENGTH = 200
_MAX_SPELLING_COUNT = 32

# Each entry is a sequence with several readings: its pattern, and its replacements in input method syntax.
_ROMAJI_AMBIGUITIES = (
    (re.compile("o[\u0304\u0302]"), ("ou", "oo")),
    (re.compile("e[\u0304\u0302]"), ("ee", "ei")),
    (re.compile("([aiu])[\u0304\u0302]"), (r"\1\1",)),
    (re.compile("nn(?=n)"), ("n'",)),
    (re.compile("nn(?=[aiueoy])"), ("n'n", "n'")),
    (re.compile("(?<=[aiueo])ny"), ("ny", "n'y")),
    (re.compile(r"n\s"), ("n' ",)),
    (re.compile(r"wa\b"), ("wa", "ha")),  # The particles は, を and へ are romanized as they are pronounced.
    (re.compile(r"(?<=\s)o\b"), ("wo", "o")),
    (re.compile(r"(?<=\s)e\b"), ("he", "e")),
    (re.compile("([td])i"), (r"\1i", r"\1exi")),
    (re.compile(r"([aiueo])\1"), (r"\1\1", r"\1-")),
)
_KANA_HOMOPHONES = str.maketrans("づぢ", "ずじ", "'’、。・,.")
_KANA_PATTERN = re.compile("[\u3041-\u30ff]")
_ROMAJI_PATTERN = re.compile("[a-z][a-z\u0302\u0304' ,.?!-]*")
_NUMBERED_SYLLABLE_PATTERN = re.compile(r"[bcdfghj-np-tw-z]{0,2}[aeiouüv]{1,3}(?:ng|n|r)?[0-5](?!\d)")
_ERHUA_TONE_PATTERN = re.compile(r"(?<=[ng])r([0-5])")  # "dianr3" is "dian3r".
_PINYIN_SEPARATOR_PATTERN = re.compile(r"(?<=\w)(?:['’·-]|5(?!\d))")


def has_kana(text: str) -> bool:
    """Return whether `text` contains hiragana or katakana."""
    return _KANA_PATTERN.search(text) is not None


def list_kana_spellings(text: str) -> list[str]:
    """Return the hiragana readings of Hepburn, Kunrei or input method romaji, or none for other `text`."""
    romaji = unicodedata.normalize("NFKD", text.strip().lower().replace("’", "'"))
    if len(romaji) > _MAX_ROMAJI_LENGTH or not _ROMAJI_PATTERN.fullmatch(romaji):
        return []
    variants = [romaji]
    for pattern, replacements in _ROMAJI_AMBIGUITIES:
        replaced = (pattern.sub(replacement, variant) for variant in variants for replacement in replacements)
        variants = [*dict.fromkeys(replaced)][:_MAX_SPELLING_COUNT]
    # jaconv converts a consonant without a vowel to "っ", so it would accept any such consonant.
    spellings = (
        re.sub(r"[\s',.?!]", "", jaconv.alphabet2kana(variant))
        for variant in variants
        if not re.search(r"([bcdfghjklpqrstvwxz])(?![aiueoyhsw]|\1|(?<=t)ch|(?<=[xl])t)", variant)
    )
    return [*dict.fromkeys(spellings)]


def convert_to_katakana(hiragana: str) -> str:
    """Return `hiragana` in katakana."""
    return jaconv.hira2kata(hiragana)


def convert_to_hiragana(katakana: str) -> str:
    """Return `katakana` in hiragana."""
    return jaconv.kata2hira(katakana)


def is_romaji_for_kana(romaji: str, kana: str) -> bool:
    """Return whether `romaji` is a romanization of the hiragana or katakana text `kana`."""
    if not has_kana(kana):
        return False
    return _build_kana_key(kana) in map(_build_kana_key, list_kana_spellings(romaji))


def _build_kana_key(kana: str) -> str:
    hiragana = convert_to_hiragana(unicodedata.normalize("NFKC", kana)).translate(_KANA_HOMOPHONES)
    return re.sub(r"[\s?!~〜]", "", hiragana)


def normalize_pinyin(text: str) -> str:
    """Return the lowercase `text` with tone marks for tone numbers, and without syllable separators."""
    text = _ERHUA_TONE_PATTERN.sub(r"\1r", text.replace("u:", "ü"))
    text = _NUMBERED_SYLLABLE_PATTERN.sub(_convert_numbered_syllable, text)
    return _PINYIN_SEPARATOR_PATTERN.sub("", text)


def _convert_numbered_syllable(match: re.Match[str]) -> str:
    return str(numbered_syllable_to_accented(match[0]))
