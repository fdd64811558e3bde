"""The result of analyzing a sentence."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from flashmt.dictionary.entries import Entry


class Confidence(IntEnum):
    """How sure it is that a token belongs to its entry."""

    LOW = 0  # It counts toward a word, but is not enough to make a note.
    MEDIUM = 1
    HIGH = 2


class Occurrence(NamedTuple):
    """A token of a sentence that has a dictionary entry."""

    entry: Entry
    confidence: Confidence
    spans: tuple[tuple[int, int], ...]
    """The character range of the token, and of a verb's separated particle."""
    is_reflexive: bool = False


@dataclass(slots=True)
class Sentence:
    """An analyzed sentence. Its names, numbers and foreign words are in neither list."""

    text: str
    occurrences: list[Occurrence] = field(default_factory=list)
    missing_words: list[str] = field(default_factory=list)
    """The words that the dictionary lacks."""
