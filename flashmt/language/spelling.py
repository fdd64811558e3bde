"""`AnswerSpelling`: which spellings of an answer are equivalent, given the languages of its deck."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from flashmt.language.rules import LanguageRules, get_language_rules
lazy from flashmt.language.romanization import (
    convert_to_katakana,
    is_romaji_for_kana,
    list_kana_spellings,
    normalize_pinyin,
)

_STRIPPED_PUNCTUATION = ".!?¿¡。؟…"
_EQUIVALENT_CHARACTERS = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "“": '"', "”": '"', "–": "-", "ς": "σ"})
# The letters with a diacritic that NFD does not separate, and the usual substitute for "ß".
_BASE_LETTERS = str.maketrans({"ı": "i", "ł": "l", "ø": "o", "đ": "d", "ħ": "h", "ß": "ss"})
_FIRST_WORD_PATTERN = re.compile(r"\s*(\w++['’]|\w++(?=\s))\s*(\S.*)", re.S)
_UNAMBIGUOUS_ENGLISH_WORDS = ("to", "the")


@dataclass(frozen=True)
class AnswerSpelling:
    """The rules by which an answer is compared. The defaults apply no language's rules."""

    rules: LanguageRules = LanguageRules()  # noqa: RUF009
    """Of the language of the answer."""
    deck_rules: LanguageRules = LanguageRules()  # noqa: RUF009
    """Of the language being learned. Those that depend on its script apply on either side of a card."""
    optional_word_groups: tuple[tuple[str, ...], ...] = ()
    """The leading words that may be omitted, added, or replaced by another of the same group."""
    match_diacritics: bool = True

    @classmethod
    def from_languages(
        cls, language: str | None, native_language: str | None = None, *, is_meaning: bool = False
    ) -> Self:
        """Return the rules for an answer in a deck of `language`, in `native_language` if `is_meaning`."""
        deck_rules = get_language_rules(language)
        rules = get_language_rules(native_language) if is_meaning and native_language else deck_rules
        groups = [rules.infinitive_markers]
        if rules.has_optional_articles or (is_meaning and native_language):
            groups.append(rules.articles)
        elif is_meaning and language:  # The meanings' language is unknown, and is most often English.
            groups.append(tuple(set(get_language_rules("en").articles) - set(rules.articles)))
        # A deck may have English on both sides, or on the side that was not detected.
        own_words = rules.function_words + rules.number_words
        groups += [(word,) for word in _UNAMBIGUOUS_ENGLISH_WORDS if word not in own_words]
        return cls(rules, deck_rules, tuple(groups))

    def build_key(self, text: str) -> str:
        """Return `text` in lowercase NFD, without spaces, outer punctuation and variant letters."""
        normalized = self.normalize_text(text)
        return normalized.strip(_STRIPPED_PUNCTUATION) or normalized

    def build_base_key(self, text: str) -> str:
        """Return the key of `text` without any diacritic."""
        return _remove_categories(self.build_key(text), ("Mn",)).translate(_BASE_LETTERS)

    def apply_keyboard_substitutes(self, text: str) -> str:
        """Return `text` in lower case as it is typed without the language's keyboard: "baer" for "Bär"."""
        lowercase = unicodedata.normalize("NFC", text).lower()
        return _replace_all(lowercase, self.deck_rules.keyboard_substitutes.items())

    def build_unmarked_key(self, text: str) -> str:
        """Return the key of `text` without its optional marks."""
        return self._split_optional_marks(self.build_key(text))[0]

    def normalize_text(self, text: str) -> str:
        """Return the key of `text`, with its outer punctuation."""
        text = _replace_all(unicodedata.normalize("NFKC", text), self.rules.lowercase_by_capital.items())
        # Not `casefold`, which would equate "Masse" and "Maße".
        text = text.lower().translate(_EQUIVALENT_CHARACTERS)
        text = _replace_all(text, self.deck_rules.equivalent_spellings.items())
        if self.deck_rules.romanization == "pinyin":
            text = normalize_pinyin(text)
        text = "".join(unicodedata.normalize("NFD", text).split())
        return _remove_categories(text, ("Cf",) if self.match_diacritics else ("Cf", "Mn"))

    def is_equivalent(self, expected: str, typed: str) -> bool:
        """Return whether `typed` is a correct spelling of the single alternative `expected`."""
        pairs = {
            (_remove_leading_word(expected, words), _remove_leading_word(typed, words))
            for words in ((), *self.optional_word_groups)
        }
        return any(self._is_same_spelling(*pair) for pair in pairs)

    def is_transliteration(self, expected: str, typed: str) -> bool:
        """Return whether one of `expected` and `typed` is in romaji, and the other is its kana or romaji."""
        if self.deck_rules.romanization != "romaji":
            return False
        # Only a macron shows that a Latin `expected` is romaji, not a meaning.
        has_macron = "\u0304" in unicodedata.normalize("NFD", expected)
        expected_forms = list_kana_spellings(expected) if has_macron else [expected]
        return is_romaji_for_kana(expected, typed) or any(
            is_romaji_for_kana(typed, form) for form in expected_forms
        )

    def remove_optional_word(self, text: str) -> str:
        """Return `text` without a leading word that may be omitted."""
        return _remove_leading_word(text, sum(self.optional_word_groups, ()))

    def remove_article(self, text: str) -> str:
        """Return `text` without a leading article of the language being learned."""
        return _remove_leading_word(text, self.deck_rules.articles)

    def list_stored_spellings(self, typed: str) -> list[str]:
        """Return the spellings that a card may have for `typed`, apart from case and diacritics."""
        spellings = [typed]
        if self.deck_rules.romanization == "romaji":
            hiragana = list_kana_spellings(typed)
            spellings += [form for kana in hiragana for form in (kana, convert_to_katakana(kana))]
        elif self.deck_rules.romanization == "pinyin":
            spellings += [normalize_pinyin(typed.lower()), normalize_pinyin(re.sub(r"(\d)", r"\1 ", typed))]
        return [*dict.fromkeys(spellings)]

    def _is_same_spelling(self, expected: str, typed: str) -> bool:
        replacements = self.deck_rules.spellings_in_capitals if expected.isupper() or typed.isupper() else {}
        (expected_letters, expected_marks), (typed_letters, typed_marks) = (
            self._split_optional_marks(_replace_all(self.build_key(text), replacements.items()))
            for text in (expected, typed)
        )
        # Optional marks may be omitted on either side, but not contradicted, as by another stress.
        return expected_letters == typed_letters and (
            typed_marks <= expected_marks or expected_marks <= typed_marks
        )

    def _split_optional_marks(self, key: str) -> tuple[str, set[tuple[int, str]]]:
        """Return `key` without its optional marks, and each mark with its index in that text."""
        regex = self.deck_rules.optional_mark_regex or self.rules.optional_mark_regex
        if not regex:
            return key, set()
        marks = {(match.start() - index, match[0]) for index, match in enumerate(re.finditer(regex, key))}
        return re.sub(regex, "", key), marks


def _remove_leading_word(text: str, words: tuple[str, ...]) -> str:
    match = _FIRST_WORD_PATTERN.fullmatch(text)
    return match[2] if match and match[1].lower().replace("’", "'") in words else text


def _replace_all(text: str, replacements: Iterable[tuple[str, str]]) -> str:
    for old, new in replacements:
        text = text.replace(old, new)
    return text


def _remove_categories(text: str, categories: tuple[str, ...]) -> str:
    if text.isascii():
        return text
    return "".join(character for character in text if unicodedata.category(character) not in categories)
