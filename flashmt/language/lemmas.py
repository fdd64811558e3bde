"""Dictionary forms of inflected words. The first call for a language loads simplemma's table."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

lazy import simplemma
lazy from simplemma.strategies import DictionaryLookupStrategy
lazy from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from flashmt.language.morphology import Substitutions, get_morphology
from flashmt.language.tags import get_base_language
from flashmt.language.tokens import has_tokenizer, load_tokenizer

_SIMPLEMMA_CODE_ALIASES = frozendict(bs="hbs", hr="hbs", sr="hbs", fil="tl")
_MAX_WORD_LENGTH = 64
_MIN_STEM_LENGTH = 2
_COMBINING_ACUTE = "\u0301"


def get_lemma(word: str, language: str) -> str:
    """Return the dictionary form of `word`, or `word` if the tag `language` has no lemmatizer."""
    code = _get_simplemma_code(language)
    return simplemma.lemmatize(word, code) if code and word else word


def has_lemmatizer(language: str) -> bool:
    """Return whether simplemma has a table for the tag `language`."""
    return _get_simplemma_code(language) is not None


def find_listed_lemma(word: str, language: str) -> str | None:
    """Return the lemma that simplemma's table has for exactly `word`, in this case, or None."""
    code = _get_simplemma_code(language)
    return DictionaryLookupStrategy().exact_lemma(word, code) if code else None


def list_lemma_candidates(word: str, language: str) -> tuple[str, ...]:
    """Return the possible lemmas of `word`, the likeliest first. Only a dictionary can confirm them.

    Beyond `get_lemma`, it covers old spellings, stress marks, contractions, enclitics and Japanese verbs.
    """
    if not 0 < len(word) <= _MAX_WORD_LENGTH:
        return ()
    if get_base_language(language) == "ja":
        tokens = load_tokenizer(language)(word) if has_tokenizer(language) else []
        is_one_word = bool(tokens) and not any(token.lemmas for token in tokens[1:])
        return tuple(dict.fromkeys(tokens[0].lemmas or ())) if is_one_word else ()
    if preposition := get_morphology(language).contractions.get(word):
        return (preposition,)
    candidates: list[str | None] = []
    if lemma := find_listed_lemma(word, language):
        candidates += [lemma, *list_spelling_variants(lemma, language)]
    else:
        variants = list_spelling_variants(word, language)
        candidates += [find_listed_lemma(variant, language) for variant in variants]
        candidates += [*_iter_host_verbs(word, language), *variants, get_lemma(word, language)]
    return tuple(dict.fromkeys(filter(None, candidates)))


def list_spelling_variants(word: str, language: str) -> list[str]:
    """Return what `word` may be in standard spelling, with one change or with all that apply."""
    variants = [word.replace(_COMBINING_ACUTE, "")]
    for pattern, replacement in _compile_spelling_changes(language):
        if pattern.search(variants[0]):
            variants += [pattern.sub(replacement, variants[0]), pattern.sub(replacement, variants[-1])]
    return [variant for variant in dict.fromkeys(variants) if variant and variant != word]


def replace_endings(word: str, endings: Substitutions) -> list[str]:
    """Return `word` with each of the `endings` that it has replaced by that ending's counterpart."""
    return [
        word.removesuffix(old) + new
        for old, new in endings
        if word.endswith(old) and len(word) - len(old) >= _MIN_STEM_LENGTH
    ]


def _iter_host_verbs(word: str, language: str) -> Iterator[str]:
    """Yield the lemma of each verb form that gives `word` with pronouns appended: "detúvose" is "detener"."""
    if not (pattern := get_morphology(language).enclitic_pattern):
        return
    for length in range(len(word) - 1, _MIN_STEM_LENGTH - 1, -1):
        if re.fullmatch(pattern, word[length:]):
            host = word[:length]
            # A pronoun adds or removes the verb's stress accent, or takes the final vowel of an infinitive.
            unstressed = unicodedata.normalize("NFD", host).replace(_COMBINING_ACUTE, "")
            for form in (host, unstressed, host + "e", host + _COMBINING_ACUTE):
                lemma = find_listed_lemma(unicodedata.normalize("NFC", form), language)
                if lemma and lemma.endswith(("r", "re")):
                    yield lemma


@cache
def _compile_spelling_changes(language: str) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), new) for pattern, new in get_morphology(language).spelling_changes]


@cache
def _get_simplemma_code(language: str) -> str | None:
    base_language = get_base_language(language)
    code = _SIMPLEMMA_CODE_ALIASES.get(base_language, base_language)
    return code if code in SUPPORTED_LANGUAGES else None
