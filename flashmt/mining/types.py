"""The preview and the summary of mining a text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from flashmt.errors import FlashmtError


class UnknownLanguageError(FlashmtError):
    """The language of a text was not given, and cannot be detected."""


class MinedWord(NamedTuple):
    """A lemma of the text. Only `example` is HTML."""

    lemma: str
    front: str
    """The lemma with its article."""
    meaning: str
    reading: str
    example: str
    """A sentence with the word in `<b>`, or "" for a look-up without one."""
    occurrences: int
    known_probability: float = 0.0
    """The probability that the learner understands the word today."""
    note_id: int | None = None
    """The note that the collection already has for the word."""
    translation: str = ""
    """Of `example`, if that is from the dictionary."""


@dataclass(frozen=True)
class MiningPreview:
    """What a text would add to the collection."""

    filename: str
    format: str
    language: str
    native_language: str | None
    deck: str
    words: list[MinedWord]
    """The most frequent first."""
    missing_words: dict[str, int]
    """The count of each word that neither the dictionary nor the collection has, highest first."""
    is_lookup_list: bool
    """Whether the words were looked up on an e-reader, and so are no running text."""
    is_placed: bool
    """Whether the learner's own answers inform `known_probability`, and not only those of other learners."""
    text_digest: str = field(repr=False)

    @property
    def new_words(self) -> list[MinedWord]:
        """The words that have no note yet."""
        return [word for word in self.words if word.note_id is None]

    @property
    def token_count(self) -> int:
        """The number of occurrences of `words`."""
        return sum(word.occurrences for word in self.words)

    @property
    def coverage(self) -> float | None:
        """The expected fraction of `token_count` that the learner understands today. None for look-ups."""
        if self.is_lookup_list:
            return None
        return sum(word.occurrences * word.known_probability for word in self.words) / self.token_count


class MiningSummary(NamedTuple):
    """The result of mining a text."""

    preview: MiningPreview
    deck: str
    notes: int
    """The number of notes added."""
    existing: int
    """The number of words that already had a note."""
