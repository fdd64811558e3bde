"""Plain text utilities: escaping, plurals and grapheme clusters."""

import re
import unicodedata

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MIN_NOTABLE_DIFFICULTY = 0.2
_MIN_EXTREME_DIFFICULTY = 0.7  # doubles or halves the decay rate


def escape_control_characters(text: str) -> str:
    """Replace the control characters that a terminal would interpret with visible symbols or escapes."""
    return _CONTROL_CHARACTER_PATTERN.sub(_escape_control_match, text)


def _escape_control_match(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"\\x{code:02x}"


def fold_spelling(text: str) -> str:
    """Return `text` without case and diacritics. Hangul is decomposed into its letters."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def pluralize(count: int, noun: str) -> str:
    """Return `count` and `noun`, with an "s" unless `count` is 1."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_day_count(days: float) -> str:
    """Return `days`, rounded, as text such as "1 day" or "1,200 days"."""
    return "1 day" if round(days) == 1 else f"{round(days):,} days"


def describe_difficulty(difficulty: float) -> str:
    """Return an item's `difficulty`, a term of its log decay rate, as "very easy" to "very hard"."""
    if abs(difficulty) < _MIN_NOTABLE_DIFFICULTY:
        return "average"
    label = "hard" if difficulty > 0 else "easy"
    return f"very {label}" if abs(difficulty) >= _MIN_EXTREME_DIFFICULTY else label


def split_graphemes(text: str) -> list[str]:
    """Split `text` into user-perceived characters: extended grapheme clusters."""
    return [str(grapheme) for grapheme in unicodedata.iter_graphemes(text)]
