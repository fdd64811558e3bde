"""Selects the text and language for text-to-speech on a card that has no audio."""

import re
import unicodedata
from collections.abc import Sequence

from flashmt.language.alternatives import ANNOTATION_PATTERN, list_alternatives
from flashmt.language.rules import get_language_rules
from flashmt.language.tags import find_tag_by_name, get_base_language
from flashmt.rendering.furigana import find_reading_spans, remove_readings
from flashmt.rendering.rendered_card import SpeechRequest

SPEECH_LANGUAGES = frozendict(
    {
        "ar": "Arabic",
        "zh": "Chinese",
        "cs": "Czech",
        "da": "Danish",
        "nl": "Dutch",
        "en": "English",
        "fi": "Finnish",
        "fr": "French",
        "de": "German",
        "el": "Greek",
        "he": "Hebrew",
        "hi": "Hindi",
        "hu": "Hungarian",
        "id": "Indonesian",
        "it": "Italian",
        "ja": "Japanese",
        "ko": "Korean",
        "lt": "Lithuanian",
        "nb": "Norwegian",
        "fa": "Persian",
        "pl": "Polish",
        "pt": "Portuguese",
        "ro": "Romanian",
        "ru": "Russian",
        "es": "Spanish",
        "sv": "Swedish",
        "th": "Thai",
        "tr": "Turkish",
        "uk": "Ukrainian",
        "vi": "Vietnamese",
    }
)

# Keyed by the first word of a character's Unicode name. Kana precede CJK, which Japanese also uses.
_LANGUAGE_BY_SCRIPT = frozendict(
    {
        "HIRAGANA": "ja",
        "KATAKANA": "ja",
        "HANGUL": "ko",
        "CJK": "zh",
        "ARABIC": "ar",
        "HEBREW": "he",
        "GREEK": "el",
        "THAI": "th",
        "DEVANAGARI": "hi",
        "CYRILLIC": "ru",
    }
)
# A script does not tell the language of a word with one of these letters.
_LETTERS_OF_OTHER_LANGUAGES = frozendict(ru="іїєґўђјљњћџѓќѕәғқңөұүһ", ar="پچژگکیٹڈڑںےھ")
_UNSPOKEN_MARK_PATTERN = re.compile(
    r', *"?[-–¨][^\s,;]*'  # The plural in "die Ansage, -n".
    r"|(?<![.\d]),? +(?:\{\w{1,5}\}|(?:[mfn]|pl)\.(?=$|[,;]))"  # The gender in "Hund {m}" and "perro m.".
    r"|(?<=[a-zà-ÿ])(?:\||(?<!l)·|·(?!l))(?=[a-zà-ÿ])"  # The prefix in "an|rufen", but not "col·legi".
)
_ALTERNATIVE_SEPARATOR_PATTERN = re.compile(r" *(?:[;|]|(?<![a-zà-ÿ])/|/ ) *")
_PHRASE_PATTERN = re.compile(r"[^,\s][^,\n]*")


def select_speech(
    side_texts: list[str], word: str, deck_name: str, language: str | None, readings: Sequence[str] = ()
) -> SpeechRequest | None:
    """Select `word` if a side shows it, unless only another side is in the script of the language.

    Args:
        side_texts: The text of the visible sides only, so that speech cannot reveal the answer.
        word: The plain text of the note's word, or "" for a cloze.
        deck_name: If `language` is None, the first language in it is used, or else that of the script.
        language: The tag of the deck's voice or language.
        readings: The readings of `word`, whose script tells Japanese kanji from Chinese.
    """
    language = language or next(filter(None, map(find_tag_by_name, re.findall(r"\w+", deck_name))), None)
    has_own_script = language is None or get_base_language(language) in _LANGUAGE_BY_SCRIPT.values()
    texts = [word] if any(_contains_word(text, word) for text in side_texts) else []
    if has_own_script and not _detect_language_from_script(word):
        texts = [*filter(_detect_language_from_script, side_texts), *texts]
    if not texts:
        return None
    if language is None:
        language = _detect_language_from_script(" ".join([texts[0], *readings]))
        if language is None or not set(_LETTERS_OF_OTHER_LANGUAGES.get(language, "")).isdisjoint(
            texts[0].lower()
        ):
            return None
    return SpeechRequest(_expand_abbreviations(_extract_spoken_text(texts[0]), language), language)


def is_same_word(first: str, second: str) -> bool:
    """Return whether the texts are equal without their annotations and furigana."""
    return _extract_spoken_text(remove_readings(first)) == _extract_spoken_text(remove_readings(second))


def _contains_word(text: str, word: str) -> bool:
    text, word = (_extract_spoken_text(remove_readings(each)) for each in (text, word))
    return bool(word and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _detect_language_from_script(text: str) -> str | None:
    scripts = {unicodedata.name(character, "").partition(" ")[0] for character in text[:200]}
    return next((language for script, language in _LANGUAGE_BY_SCRIPT.items() if script in scripts), None)


def _extract_spoken_text(text: str) -> str:
    """Return `text` on one line, without annotations and abbreviated forms. Furigana are kept."""
    reading_spans = set(find_reading_spans(text))
    text = ANNOTATION_PATTERN.sub(lambda match: match[0] * (match.span() in reading_spans), text)
    text = _ALTERNATIVE_SEPARATOR_PATTERN.sub(", ", _UNSPOKEN_MARK_PATTERN.sub("", text.strip()))
    if "/" in text:  # The first reading of "el/la amigo/a" suffices.
        text = _PHRASE_PATTERN.sub(lambda match: next(iter(list_alternatives(match[0])), ""), text)
    return " ".join(text.split()).strip(", ")


def _expand_abbreviations(text: str, language: str) -> str:
    """Return `text` with the placeholders of `language` written out: "etwas" for "etw."."""
    for abbreviation, word in get_language_rules(language).word_by_placeholder.items():
        text = re.sub(rf"\b{abbreviation}\b\.?", word, text)
    return text
