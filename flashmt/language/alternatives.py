"""The alternatives that the text of a card's side lists, with its optional parts expanded."""

import re
from functools import cache
from itertools import islice, pairwise, product

from flashmt.language.rules import ALL_LANGUAGE_RULES

_MAX_EXPANSION_COUNT = 64
_MAX_EXPANDED_LENGTH = 300

ANNOTATION_PATTERN = re.compile(r"\([^()]*\)|（[^（）]*）|\[[^\[\]]*\]")
_FURIGANA_PATTERN = re.compile(r"[^\s\[\]\u3040-\u30ff]+\[([^\[\]]+)\]")
_OUTSIDE_BRACKETS_REGEX = r"(?![^()（）]{0,200}[)）])"
# Not between digits, as in 1,000.
_SEPARATOR_PATTERN = re.compile(
    rf"(?:(?<!\d)[,;、，；،؛／]|[,;、，；،؛／](?!\d)|(?<=\s)/|/(?=\s)){_OUTSIDE_BRACKETS_REGEX}"
)
_SLASH_PATTERN = re.compile(f"/{_OUTSIDE_BRACKETS_REGEX}")
_WORD_REGEX = r"[^\s/(),;.!?¿¡]++"
_SLASH_GROUP_PATTERN = re.compile(rf"((?<![^\s(¿¡]){_WORD_REGEX}(?:/{_WORD_REGEX})+)")
_GENDER_SUFFIX_PATTERN = re.compile(r"([^\W\d]{3,}?)(os|o|e|)/-?(as|a|e|in)")
# Only after a word without an article, as in "bueno, -a".
_LISTED_GENDER_SUFFIX_PATTERN = re.compile(r"((?:^|[,;] ?)[^\W\d]{3,40}), ?-(as?)\b", re.MULTILINE)
_BRACKETED_GENDER_SUFFIX_PATTERN = re.compile(r"o\(-?a\)")
_SENTENCE_END_PATTERN = re.compile(r"[.!?。！？؟]\s*$")
_SENTENCE_PUNCTUATION_PATTERN = re.compile(r"(?<!\d)[,、，،]|[,、，،](?!\d)|[¿¡]")
# A unit or an abbreviation: a word with a digit, without a vowel, or in capitals.
_SYMBOL_PATTERN = re.compile(r".*[\d²³].*|[b-df-hj-np-tv-xzµμбвгджзклмнпрстфхцчшщ]+|[A-Z]{2,}")


def list_alternatives(text: str) -> list[str]:
    """Return each alternative that `text` lists, with its annotations. A sentence is not split at commas."""
    parts = [
        part.strip()
        for line in _LISTED_GENDER_SUFFIX_PATTERN.sub(r"\1/\2", text).split("\n")
        for part in ([line] if _SENTENCE_END_PATTERN.search(line) else _SEPARATOR_PATTERN.split(line))
    ]
    # A part such as the "-e" of "der Hund, -e" is a suffix, not an alternative.
    parts[1:] = [part for part in parts[1:] if not part.startswith(("-", "¨"))]
    return [*dict.fromkeys(alternative for part in parts if part for alternative in _expand_slashes(part))]


def split_typed_alternatives(text: str) -> list[str]:
    """Split typed `text` at every separator, slashes too."""
    parts = (part for line in text.split("\n") for part in _SEPARATOR_PATTERN.split(line))
    return [piece for part in parts for piece in _SLASH_PATTERN.split(part) if piece.strip()]


def remove_annotations(text: str) -> str:
    """Return `text` without its bracketed parts."""
    return ANNOTATION_PATTERN.sub("", text).strip()


def list_written_forms(text: str) -> list[str]:
    """Return `text` with and without its optional parts: annotations, furigana and a sentence's commas."""
    forms = [
        remove_annotations(text),
        text,
        re.sub(r"[()（）]", "", _BRACKETED_GENDER_SUFFIX_PATTERN.sub("a", text)),
        re.sub(r"[()（）]", "", ANNOTATION_PATTERN.sub(_keep_leading_annotation, text)),
        _FURIGANA_PATTERN.sub(r"\1", text),
    ]
    if _SENTENCE_END_PATTERN.search(text):
        forms += [_SENTENCE_PUNCTUATION_PATTERN.sub("", form) for form in forms]
    return [*dict.fromkeys(map(str.strip, forms))]


def _keep_leading_annotation(match: re.Match[str]) -> str:
    return "" if match.start() else match[0]


def _expand_slashes(text: str) -> list[str]:
    """Return the readings of `text`, whose slashes join words ("my/your mind") or phrases ("go/to walk")."""
    if "/" not in text or len(text) > _MAX_EXPANDED_LENGTH:
        return [text]
    phrases = [phrase.strip() for phrase in _SLASH_PATTERN.split(text)]
    word_lists = [remove_annotations(phrase).lower().split() for phrase in phrases]
    if len(phrases) == 1 or not all(word_lists):
        return _expand_word_groups(text)
    if all(_are_parallel_phrases(*pair) for pair in pairwise(word_lists)):
        return phrases
    readings = _expand_word_groups(text)
    # "thank you/thanks" has the same shape as "good morning/evening", so both readings are accepted.
    is_ambiguous = all(_may_be_phrases(*pair) for pair in pairwise(word_lists)) and not any(
        _is_symbol(group.split("/")) or _GENDER_SUFFIX_PATTERN.fullmatch(group)
        for group in _SLASH_GROUP_PATTERN.findall(text)
    )
    return phrases + readings if is_ambiguous else readings


def _are_parallel_phrases(left_words: list[str], right_words: list[str]) -> bool:
    """Return whether the right phrase starts anew: with the left one's first word, or with an article."""
    if len(right_words) == 1:
        return False
    if len(left_words) > 1 and (left_words[0] == right_words[0] or left_words[-1] == right_words[-1]):
        return True
    is_gender_suffix = right_words[0] == "a" and left_words[-1].endswith("o")
    return (
        right_words[0] in _get_leading_words()
        and left_words[-1] not in _get_function_words()
        and not is_gender_suffix
    )


def _may_be_phrases(left_words: list[str], right_words: list[str]) -> bool:
    if {left_words[-1], right_words[0]} <= _get_function_words():
        return False
    left_count = len(left_words) - (left_words[0] in _get_leading_words())
    return abs(left_count - len(right_words)) <= 1


def _expand_word_groups(text: str) -> list[str]:
    """Return `text` with one word chosen from each group such as "my/your". Gender forms agree."""
    tokens = _SLASH_GROUP_PATTERN.split(text)
    groups = tokens[1::2]
    choices = [*map(_list_group_words, groups)]
    has_gender_forms = any(map(_GENDER_SUFFIX_PATTERN.fullmatch, groups))
    if has_gender_forms and len({*map(len, choices)}) == 1:
        combinations = [*zip(*choices, strict=True)]
    else:
        combinations = [*islice(product(*choices), _MAX_EXPANSION_COUNT)]
    return [
        "".join(literal + word for literal, word in zip(tokens[::2], [*words, ""], strict=True))
        for words in combinations
    ]


def _list_group_words(group: str) -> list[str]:
    words = group.split("/")
    if _is_symbol(words):
        return [group]
    if words[0].lower() not in _get_function_words() and (match := _GENDER_SUFFIX_PATTERN.fullmatch(group)):
        return [words[0], match[1] + match[3]]
    return words


def _is_symbol(words: list[str]) -> bool:
    """Return whether `words`, joined by slashes, are one symbol, such as "km/h", "1/2" or "AC/DC"."""
    is_function_word_list = all(word.lower() in _get_function_words() for word in words)
    is_euphonic_pair = len(words) == 2 and re.fullmatch(f"{re.escape(words[0])}[eо]", words[1])  # as "v/ve"
    return not (is_function_word_list or is_euphonic_pair) and any(map(_SYMBOL_PATTERN.fullmatch, words))


@cache
def _get_leading_words() -> frozenset[str]:
    return frozenset(
        word for rules in ALL_LANGUAGE_RULES for word in rules.articles + rules.infinitive_markers
    )


@cache
def _get_function_words() -> frozenset[str]:
    return _get_leading_words().union(
        *(rules.subject_pronouns + rules.function_words for rules in ALL_LANGUAGE_RULES)
    )
