"""The format-neutral records that readers produce and the index stores."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MAX_EXAMPLE_COUNT = 3
"""For each stored sense."""


class SenseRecord(NamedTuple):
    """One sense of a headword. The fields are those of `Entry` and `Sense`."""

    lemma: str
    glosses: Sequence[str]
    part_of_speech: str = ""
    gender: str = ""
    reading: str = ""
    labels: Sequence[str] = ()
    note: str = ""
    examples: Sequence[tuple[str, str]] = ()
    synonyms: Sequence[str] = ()
    pattern: str = ""
    prior: float = 1.0
    """How common the dictionary's own order and structure suggest that the sense is."""
    is_inflected: bool = False
    """Whether the headword is a plural or another form, which is shown only if its lemma is not found."""


class FormRecord(NamedTuple):
    """An inflected form or another spelling of a headword."""

    form: str
    lemma: str


type Records = Generator[SenseRecord | FormRecord]


@dataclass
class DictionaryMetadata:
    """A description of a dictionary. Its reader fills in what the file declares."""

    title: str
    format_name: str = ""
    language: str | None = None
    native_language: str | None = None
    credit: str = ""
    """The authors and the licence."""
    has_sense_order: bool = True
    """Whether the file lists common senses and glosses first. If not, lookup estimates their frequency."""


def compute_position_prior(sense_index: int) -> float:
    """Return the `prior` of the sense at the 0-based `sense_index` in a list that starts with common ones."""
    return 1 / (1 + sense_index)
