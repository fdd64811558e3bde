"""Location of a word, in any inflected form, in its own example sentence.

A lemmatizer takes seconds to load, and this runs between two cards. The sentence is known to contain the
word, so the token that is most like it suffices.
"""

import re

from flashmt.text import fold_spelling

type Span = tuple[int, int]
"""The start and end offsets of a substring."""

_MAX_SENTENCE_LENGTH = 1000
_MIN_STEM_LENGTH = 3
_MAX_REMOVED_SUFFIX_LENGTH = 4
_MAX_ADDED_SUFFIX_LENGTH = 5
_MIN_EMBEDDED_STEM_LENGTH = 4
_MAX_CLITIC_LENGTH = 3
# Combining marks are not in `\w`. These are the general ones, and those of Hebrew, Arabic and Indic scripts.
_TOKEN_PATTERN = re.compile(
    r"[\w\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670\u0900-\u0963\u0981-\u0dff]+"
)
_UNSPACED_SCRIPT_PATTERN = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff]")
_CLITIC_SCRIPT_PATTERN = re.compile(r"[\u0590-\u06ff]")
_HIRAGANA_SUFFIX_PATTERN = re.compile(r"[ぁ-ゖ]*")
_VOWEL_PATTERN = re.compile(r"[aeiouyаеиоуыэюяіє]")


def find_word_spans(word: str, sentence: str) -> list[Span]:
    """Return the spans of the form of `word` in `sentence`, in order, or [] if no token is like it."""
    sentence = sentence[:_MAX_SENTENCE_LENGTH]
    if _UNSPACED_SCRIPT_PATTERN.search(word):
        return _find_in_unspaced_text(word.strip("~〜～"), sentence)
    tokens = list(_TOKEN_PATTERN.finditer(sentence))
    parts = _TOKEN_PATTERN.findall(word)
    if not (tokens and parts):
        return []
    # The first pass keeps diacritics, which tell "sí" from "si".
    for fold in str.casefold, fold_spelling:
        keys = [fold(token[0]) for token in tokens]
        word_keys = list(map(fold, parts))
        spans: list[Span] = []
        for index, token in enumerate(tokens):
            if keys[index : index + len(parts)] == word_keys and not (spans and token.start() < spans[-1][1]):
                spans.append((token.start(), tokens[index + len(parts) - 1].end()))
        if spans:
            return spans
    stem = max(word_keys, key=len)
    best_key = max(keys, key=lambda key: _score_inflection(stem, key))
    if not _score_inflection(stem, best_key):
        return []
    return [token.span() for token, key in zip(tokens, keys, strict=True) if key == best_key]


def count_common_prefix(first: str, second: str) -> int:
    """Return the length of the longest prefix of both `first` and `second`."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))


def _score_inflection(word: str, token: str) -> float:
    """Return how likely the folded `token` is a form of the folded `word`, or 0 if it is not one."""
    if _CLITIC_SCRIPT_PATTERN.match(word):
        stem = word.removesuffix("ة")
        is_match = len(stem) >= _MIN_STEM_LENGTH and 0 <= token.find(stem) <= _MAX_CLITIC_LENGTH
        return 1 / len(token) if is_match else 0
    shared_length = count_common_prefix(word, token)
    removed_length, added_length = len(word) - shared_length, len(token) - shared_length
    if (
        shared_length >= max(_MIN_STEM_LENGTH, removed_length)
        and removed_length <= _MAX_REMOVED_SUFFIX_LENGTH
        and added_length <= _MAX_ADDED_SUFFIX_LENGTH
    ):
        return shared_length + 1 / (1 + added_length)
    if len(word) >= _MIN_EMBEDDED_STEM_LENGTH and word in token:  # A compound.
        return 2
    stem = word[:-2]
    if len(stem) >= _MIN_EMBEDDED_STEM_LENGTH and 0 < token.find(stem) <= _MAX_CLITIC_LENGTH:  # "gekauft"
        return 1.5
    # A changed vowel, as in "poder" and "puedo".
    consonants = _VOWEL_PATTERN.sub("", stem)
    is_match = (
        shared_length > 0 and len(consonants) >= 2 and _VOWEL_PATTERN.sub("", token).startswith(consonants)
    )
    length_difference = abs(len(token) - len(word))
    return 1 / (1 + length_difference) if is_match and length_difference <= 2 else 0


def _find_in_unspaced_text(word: str, sentence: str) -> list[Span]:
    """Find `word`, or else the longest stem that leaves out only trailing hiragana."""
    for length in range(len(word), 0, -1):
        stem = word[:length]
        is_too_short = length == 1 < len(word) and _HIRAGANA_SUFFIX_PATTERN.fullmatch(stem)
        if is_too_short or not _HIRAGANA_SUFFIX_PATTERN.fullmatch(word, length):
            break
        # A stem is followed by its inflection.
        pattern = re.escape(stem) + ("" if stem == word else "(?=[ぁ-ゖ])")
        if spans := [match.span() for match in re.finditer(pattern, sentence)]:
            return spans
    return []
