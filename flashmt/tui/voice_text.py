"""The text that makes a voice pronounce a word correctly. None means that there is no such text."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import langcodes
import regex

from flashmt.language.tags import get_base_language
from flashmt.rendering.furigana import fits_reading, remove_readings, replace_with_readings

# The Unicode scripts of the ISO 15924 codes that stand for several, or for a variant.
_SCRIPTS_BY_CODE = frozendict(Jpan=("Hira", "Kana", "Hani"), Kore=("Hang",), Hans=("Hani",), Hant=("Hani",))
_LANGUAGES_ALSO_IN_LATIN = ("sr",)
_STRESS_MARK = "\u0301"
_STRESS_MARK_PATTERN = re.compile(f"(?<=[а-яєії]){_STRESS_MARK}", re.I)
_CYRILLIC_VOWEL_PATTERN = re.compile(f"[аеёиоуыэюяєії]{_STRESS_MARK}?", re.I)
_IPA_VOWEL_PATTERN = re.compile("ˈ?[aeiouyɑɐəɛɪɨɔɵʊʌæ]")
_KANA_PATTERN = re.compile(r"[ぁ-ヿｦ-ﾟ]")
_READING_SEPARATOR_PATTERN = re.compile(r" *[,;/、・\n] *")
_PINYIN_TONES = "1-5āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜ"
_PINYIN_PATTERN = re.compile(rf"(?=.*[{_PINYIN_TONES}])[a-zü{_PINYIN_TONES}' ,.!?]+")
# は and へ are particles, read "wa" and "e", after a word that is not in hiragana. So is a final は.
_PARTICLE_PATTERN = re.compile(r"(?<=[\u3400-\u9fffァ-ヺー\])])[はへ](?![\[(])|(?<=\w\w)は(?![\w\])）／])")
_PARTICLE_READINGS = frozendict({"は": "わ", "へ": "え"})


def prepare_system_text(text: str, tag: str, readings: Sequence[str]) -> str | None:
    """Return the text for a system voice, which reads kanji, but cannot know which reading is meant."""
    kana = _convert_to_kana(text, readings) if get_base_language(tag) == "ja" else None
    text = _remove_commands(kana or remove_readings(text))
    return text if any(_match_scripts(text, tag)) else None


def prepare_espeak_text(text: str, tag: str, readings: Sequence[str]) -> str | None:
    """Return the text for espeak-ng, which says the name of each letter that its voice cannot read."""
    match get_base_language(tag):
        case "ja":
            kana = _convert_to_kana(text, readings)
            return kana and _remove_commands(kana)
        case "zh":
            # Pinyin has the reading that is meant, such as "háng" in 银行.
            for reading in *readings, text:
                pinyin = unicodedata.normalize("NFC", reading).lower().replace("u:", "ü")
                pinyin = pinyin if reading is text else _READING_SEPARATOR_PATTERN.split(pinyin)[0]
                if _PINYIN_PATTERN.fullmatch(pinyin):
                    return pinyin
    text = _remove_commands(_STRESS_MARK_PATTERN.sub("", text))  # A mark makes espeak-ng guess the stress.
    return text if all(_match_scripts(text, tag)) else None


def has_expected_stress(text: str, read_ipa: Callable[[], str]) -> bool:
    """Return whether the transcription from `read_ipa` stresses each vowel that the Cyrillic `text` marks."""
    if not _STRESS_MARK_PATTERN.search(text):
        return True
    vowels = _CYRILLIC_VOWEL_PATTERN.findall(text)
    spoken_vowels = _IPA_VOWEL_PATTERN.findall(read_ipa())
    return len(vowels) != len(spoken_vowels) or all(
        spoken.startswith("ˈ")
        for vowel, spoken in zip(vowels, spoken_vowels, strict=True)
        if _STRESS_MARK in vowel
    )


def _convert_to_kana(text: str, readings: Sequence[str]) -> str | None:
    """Return `text` in kana, from its furigana or from the first of `readings` that fits its okurigana."""
    candidates = []
    if replace_with_readings(text) == text:
        word = _extract_first_word(text)
        for reading in readings:
            kana = _extract_first_word(replace_with_readings(reading))
            if fits_reading(word, kana) and kana != word:
                # Only the written form shows that the last は of "実は" is a particle.
                candidates.append(kana[:-1] + "わ" if word.endswith("は") else kana)
            elif _PARTICLE_READINGS.get(word) == kana:
                candidates.append(kana)
    spoken_text = _PARTICLE_PATTERN.sub(lambda match: _PARTICLE_READINGS[match[0]], text)
    candidates.append(replace_with_readings(spoken_text))
    return next(
        (kana for kana in candidates if all(map(_KANA_PATTERN.match, filter(str.isalpha, kana)))), None
    )


def _extract_first_word(text: str) -> str:
    return re.sub(r"\W", "", _READING_SEPARATOR_PATTERN.split(text)[0])


def _match_scripts(text: str, tag: str) -> list[bool]:
    """Return whether each letter of `text` is in a script of the language `tag`."""
    code = langcodes.Language.get(get_base_language(tag)).maximize().script or "Latn"
    scripts = [*_SCRIPTS_BY_CODE.get(code, [code]), "Zyyy"]
    scripts += ["Latn"] * (get_base_language(tag) in _LANGUAGES_ALSO_IN_LATIN)
    pattern = regex.compile("|".join(rf"\p{{Script={script}}}" for script in scripts))
    return [bool(pattern.match(letter)) for letter in text if letter.isalpha()] or [text.strip() != ""]


def _remove_commands(text: str) -> str:
    """Remove square brackets, since `say` and espeak-ng interpret the text within `[[` and `]]`."""
    return " ".join(re.sub(r"[\[\]]", " ", text).split())
