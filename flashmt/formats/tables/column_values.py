"""Recognition of unnamed columns that describe the front, and so are not its meaning."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

lazy from anyascii import anyascii

from flashmt.language.detection import detect_language
from flashmt.rendering.field_roles import FieldRole

_MAX_COMPARED_ROW_COUNT = 40
_MAX_COMPARED_CHARACTERS = 60
_MIN_LABEL_FRACTION = 0.9
_MIN_DERIVED_FRACTION = 0.7
_MIN_TRANSLITERATION_SIMILARITY = 0.7
_MIN_STEM_LENGTH = 3
_GRAMMAR_LABEL_PATTERN = re.compile(
    r"(?:(?:[mfnv]|n[mf]|v[it]|pl|masc(?:uline)?|fem(?:inine)?|neut(?:er)?|noun|verb|adj(?:ective)?"
    r"|adv(?:erb)?|prep(?:osition)?|pron(?:oun)?|conj(?:unction)?|interj(?:ection)?|phrase"
    r"|der|die|das|el|la|los|las|le|les|l|il|lo|de|het|en|ett|o|a)\b[\s.,/'’]*+)++",
    re.I,
)
_NON_LATIN_LETTER_PATTERN = re.compile(r"[^\W\d_a-zA-Z\u00c0-\u024f\u1e00-\u1eff]")
_NON_CONSONANT_PATTERN = re.compile("[^b-df-hj-np-tv-xz]")


def has_grammar_labels(values: Sequence[str]) -> bool:
    """Return whether nearly all `values` are articles, genders or parts of speech."""
    label_count = sum(
        bool(_GRAMMAR_LABEL_PATTERN.fullmatch(value[:_MAX_COMPARED_CHARACTERS].strip("()")))
        for value in values
    )
    return bool(values) and label_count >= _MIN_LABEL_FRACTION * len(values)


def infer_descriptive_role(pairs: Sequence[tuple[str, str]]) -> FieldRole | None:
    """Return the role of a column from its (front, value) `pairs`, or None if it may hold the meanings.

    Transliterations (`вода, voda`) are a READING. Grammar labels and inflected forms (`Haus, Häuser`)
    are an EXTRA.
    """
    pairs = _sample_pairs(pairs)
    if _is_derived_majority([_is_transliteration(*pair) for pair in pairs]):
        return FieldRole.READING
    has_inflected_forms = _is_derived_majority([_is_inflected_form(*pair) for pair in pairs])
    if has_inflected_forms or has_grammar_labels([value for _, value in pairs]):
        return FieldRole.EXTRA
    return None


def find_inflection_columns(
    columns: Sequence[Sequence[str]], front_index: int, indices: Sequence[int]
) -> list[int]:
    """Return those of `indices` with single words in the front's language, if another has a different one.

    These are irregular forms, as in `go, went, gone, ir`, which share no stem with the front.
    """
    if len(indices) < 2 or not (front_language := detect_language(columns[front_index])):
        return []
    same_language_indices = [index for index in indices if detect_language(columns[index]) == front_language]
    if len(same_language_indices) == len(indices):
        return []
    return [
        index
        for index in same_language_indices
        if _is_derived_majority([" " not in value for value in columns[index]])
    ]


def _sample_pairs(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    nonempty_pairs = [pair for pair in pairs if all(pair)]
    return [
        (front[:_MAX_COMPARED_CHARACTERS], value[:_MAX_COMPARED_CHARACTERS])
        for front, value in nonempty_pairs[:: len(nonempty_pairs) // _MAX_COMPARED_ROW_COUNT + 1]
    ]


def _is_derived_majority(matches: list[bool]) -> bool:
    return bool(matches) and sum(matches) >= _MIN_DERIVED_FRACTION * len(matches)


def _is_transliteration(front: str, value: str) -> bool:
    if not _NON_LATIN_LETTER_PATTERN.search(front) or _NON_LATIN_LETTER_PATTERN.search(value):
        return False
    spellings = [anyascii(text).lower() for text in (front, value)]
    # Arabic and Hebrew omit vowels, and Indic scripts imply them.
    consonants = [_NON_CONSONANT_PATTERN.sub("", spelling) for spelling in spellings]
    return any(
        first and SequenceMatcher(None, first, second).ratio() >= _MIN_TRANSLITERATION_SIMILARITY
        for first, second in (spellings, consonants)
    )


def _is_inflected_form(front: str, value: str) -> bool:
    stem, form = (anyascii(text.rpartition(" ")[2]).lower() for text in (front, value))
    return len(stem) >= _MIN_STEM_LENGTH and form != stem and form.startswith(stem)
