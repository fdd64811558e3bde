"""Wildcard patterns, and regular expressions with a time limit."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fnmatch import translate
from time import thread_time
from typing import Self

lazy import regex

from flashmt.errors import FlashmtError
from flashmt.store.decks import DECK_SEPARATOR
from flashmt.store.search.text import fold_text

MAX_PATTERN_LENGTH = 2000
REGEX_TIMEOUT_SECONDS = 2.0
"""The time for all regular expressions of one search, in addition to the allowance for the input size."""
_REGEX_SECONDS_PER_TEXT = 10e-6
_REGEX_SECONDS_PER_CHARACTER = 0.1e-6
_MAX_EXPANDED_REGEX_LENGTH = 200_000

_WILDCARD_PATTERN = re.compile(r'\\([\\":()*_-])|([*_])')
_REGEX_TOKEN_PATTERN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*+\]|\{(\d+)(?:,\d*)?\}|.", re.DOTALL
)
# Recursion, comments, verbose mode and nested sets, which would invalidate `_estimate_expanded_length`.
_UNSUPPORTED_REGEX_PATTERN = re.compile(r"(?<!\\)(?:\\\\)*+\(\?(?:R|[+-]?\d|[&#]|P[>&]|[a-zA-Z01]*[xV])")

type TextPredicate = Callable[[str], object]


@dataclass(frozen=True)
class WildcardPattern:
    """Literal text with Anki's wildcards: `*` for any characters, and `_` for one."""

    literals: tuple[str, ...]
    wildcards: tuple[str, ...]
    """The wildcard between each two of `literals`."""

    @classmethod
    def parse(cls, text: str, fold: Callable[[str], str] = fold_text) -> Self:
        """Parse `text` and apply `fold` to its literals. A backslash that escapes nothing is literal."""
        _validate_length(text)
        literals, wildcards = [""], []
        parts = _WILDCARD_PATTERN.split(text)
        for literal, escaped, wildcard in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
            literals[-1] += literal + (escaped or "")
            if wildcard:
                wildcards.append(wildcard)
                literals.append("")
        literals[-1] += parts[-1]
        return cls(tuple(map(fold, literals)), tuple(wildcards))

    def build_glob(self, underscore: str = "?") -> str:
        """Return the pattern for SQLite's `GLOB` and for `fnmatch`, with `underscore` in place of `_`."""
        return self._join(lambda text: re.sub(r"[\[*?]", r"[\g<0>]", text), {"*": "*", "_": underscore})

    def build_word_regex(self) -> str:
        """Return a regular expression that finds the pattern between word boundaries."""
        source = self._join(re.escape, {"*": ".*", "_": "."})
        # An outer `*` reaches a boundary in any case, and would make the match quadratic.
        source = source[2:] if source.startswith(".*") else rf"\b{source}"
        return source[:-2] if source.endswith(".*") else rf"{source}\b"

    def _join(self, escape: Callable[[str], str], replacements: dict[str, str]) -> str:
        separators = ["", *(replacements[wildcard] for wildcard in self.wildcards)]
        return "".join(
            separator + escape(literal) for separator, literal in zip(separators, self.literals, strict=True)
        )


def compile_glob(glob: str) -> TextPredicate:
    """Return a predicate for the texts that match all of `glob`. It does not backtrack exponentially."""
    return re.compile(translate(glob)).match


def filter_names(pattern_text: str, names: Collection[str], *, include_descendants: bool = False) -> set[str]:
    """Return those of `names` that match `pattern_text`, ignoring quotes in both.

    `_` is a wildcard only if no name matches it literally. With `include_descendants`, names are `::` paths.
    """
    pattern = WildcardPattern.parse(pattern_text, _fold_name)
    suffix = DECK_SEPARATOR if include_descendants else ""
    folded_names = {name: _fold_name(name) + suffix for name in names}
    for underscore in "_?" if "_" in pattern.wildcards else "_":
        is_match = compile_glob(pattern.build_glob(underscore) + (suffix and f"{suffix}*"))
        if matches := {name for name, folded_name in folded_names.items() if is_match(folded_name)}:
            return matches
    return set()


def _fold_name(name: str) -> str:
    return fold_text(name).replace('"', "")


def remove_combining_marks(text: str) -> str:
    """Return `text` folded, and also without the marks that `fold_text` keeps, such as dakuten."""
    if text.isascii():
        return text.lower()
    return regex.sub(r"\p{M}+", "", unicodedata.normalize("NFD", fold_text(text)))


class RegexCompiler:
    """Compiles the regular expressions of one search, which share one time limit."""

    def __init__(self) -> None:
        self._remaining_seconds = REGEX_TIMEOUT_SECONDS

    def compile_predicate(self, source: str) -> TextPredicate:
        """Return a case-insensitive search for `source`. It raises `FlashmtError` at the time limit."""
        _validate_length(source)
        if _UNSUPPORTED_REGEX_PATTERN.search(source):
            raise FlashmtError(
                f"Recursion, comments and the flags x and V are not supported, got “{source}”."
            )
        if _estimate_expanded_length(source) > _MAX_EXPANDED_REGEX_LENGTH:
            raise FlashmtError(f"The repetition counts of the regular expression “{source}” are too large.")
        try:
            pattern = regex.compile(unicodedata.normalize("NFC", source), regex.IGNORECASE)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise FlashmtError(f"“{source}” is not a valid regular expression: {error}.") from error

        def search_text(text: str) -> bool:
            allowance = _REGEX_SECONDS_PER_TEXT + _REGEX_SECONDS_PER_CHARACTER * len(text)
            self._remaining_seconds += allowance
            start = thread_time()
            try:
                if self._remaining_seconds <= 0:
                    raise TimeoutError
                timeout = min(self._remaining_seconds, REGEX_TIMEOUT_SECONDS + allowance)
                return pattern.search(text, concurrent=True, timeout=timeout) is not None
            except (TimeoutError, MemoryError) as error:
                raise FlashmtError(f"The regular expression “{source}” timed out. Simplify it.") from error
            finally:
                self._remaining_seconds -= thread_time() - start

        return search_text


def _validate_length(text: str) -> None:
    if len(text) > MAX_PATTERN_LENGTH:
        raise FlashmtError(
            f"A search term can have at most {MAX_PATTERN_LENGTH} characters, got {len(text)}."
        )


def _estimate_expanded_length(source: str) -> int:
    """Return the length of `source` with its repetitions unrolled, as `regex` does without a timeout."""
    group_lengths = [0]
    operand_length = 0
    for token in _REGEX_TOKEN_PATTERN.finditer(source):
        if token[0] == "(":
            group_lengths.append(0)
            continue
        if token[1] or token[0] == "+":
            repeat_count = int(token[1] or 1)
            group_lengths[-1] += operand_length * repeat_count
            operand_length *= repeat_count + 1
            continue
        operand_length = group_lengths.pop() if token[0] == ")" and len(group_lengths) > 1 else 1
        group_lengths[-1] += operand_length
    return sum(group_lengths)
