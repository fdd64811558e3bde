"""Keys that two words share if they are nearly alike in spelling, or have a meaning in common."""

import re
from functools import lru_cache

from flashmt.language.alternatives import list_alternatives, remove_annotations
from flashmt.language.headwords import extract_headword
from flashmt.language.rules import get_language_rules
from flashmt.language.spelling import AnswerSpelling

_MIN_PATTERN_LENGTH = 4
_MAX_HEADWORD_WORD_COUNT = 3
_MAX_MEANING_LENGTH = 200
_WILDCARD = "\0"
_TOKEN_PATTERN = re.compile(r"\w+'?")


@lru_cache(maxsize=1024)  # A day's queue is rebuilt after each change, with the same words.
def build_similarity_keys(
    word: str, meaning: str, language: str, native_language: str | None
) -> frozenset[str]:
    """Return the keys of the entry `word` with `meaning`, both as plain text.

    Two entries share a key if their headwords differ only in diacritics, or by one inserted, replaced or
    transposed letter, or if they list the same meaning. An entry that resembles its neighbours by
    construction has no keys: a number, a row of a conjugation table, or a sentence.
    """
    headword = extract_headword(word, language)
    meanings = [*map(remove_annotations, list_alternatives(meaning[:_MAX_MEANING_LENGTH]))]
    if _is_series_entry(headword, meanings, language, native_language or "en"):
        return frozenset()
    spelling = AnswerSpelling.from_languages(language, native_language, is_meaning=True)
    keys = set()
    for text in meanings:
        # The infinitive marker stays, because "to fly" and "the fly" are different meanings.
        is_verb = (
            text.partition(" ")[0].lower() in get_language_rules(native_language or "en").infinitive_markers
        )
        if key := spelling.build_key(text if is_verb else spelling.remove_optional_word(text)):
            keys.add(f"meaning:{key}")
    if len(headword) > 1:  # The letters of an alphabet may differ only in a diacritic.
        keys |= _build_spelling_patterns(AnswerSpelling.from_languages(language).build_base_key(headword))
    return frozenset(keys)


def _build_spelling_patterns(word: str) -> set[str]:
    """Return `word`, and its variants with one letter replaced or inserted, or two letters unordered."""
    patterns = {f"{word[:index]}{_WILDCARD}{word[index + 1 :]}" for index in range(len(word))}
    patterns |= {f"{word[:index]}{_WILDCARD}{word[index:]}" for index in range(len(word) + 1)}
    patterns = {pattern for pattern in patterns if len(pattern) >= _MIN_PATTERN_LENGTH}
    if len(word) >= _MIN_PATTERN_LENGTH:
        patterns |= {
            f"{index}:{word[:index]}{''.join(sorted(word[index : index + 2]))}{word[index + 2 :]}"
            for index in range(len(word) - 1)
        }
    return patterns | {word}


def _is_series_entry(headword: str, meanings: list[str], language: str, native_language: str) -> bool:
    if len(headword.split()) > _MAX_HEADWORD_WORD_COUNT or any(map(str.isdigit, headword)):
        return True
    first_meaning = meanings[0] if meanings else ""
    if first_meaning[:1].isdigit() and not any(map(str.isalpha, first_meaning)):
        return True
    for text, tag in ((headword, language), (first_meaning, native_language), (first_meaning, language)):
        rules = get_language_rules(tag)
        tokens = _TOKEN_PATTERN.findall(text.lower())
        is_conjugated = len(tokens) > 1 and tokens[0] in rules.subject_pronouns
        is_number = bool(tokens) and all(token in rules.number_words for token in tokens)
        if is_conjugated or is_number:
            return True
    return False
