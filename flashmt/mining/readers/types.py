"""`SourceText`: the format-neutral contents of a file to mine."""

from dataclasses import dataclass, field
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.formats.limits import BYTES_PER_MB

MAX_TEXT_CHARACTERS = 10_000_000
"""About 1.7 million words, or 20 novels."""
MAX_MARKUP_BYTES = 60 * BYTES_PER_MB
"""The limit on a text file, on the chapters of an EPUB after decompression, and on a look-up database."""


class WordLookup(NamedTuple):
    """A word that was looked up on an e-reader."""

    word: str
    """As it appears in `context`."""
    context: str = ""
    """The text around the word. It can be empty, or have several sentences."""
    stem: str = ""
    """The headword that the e-reader's dictionary found, if it is recorded."""
    language: str | None = None


@dataclass
class SourceText:
    """The running text of a file, or the words that were looked up."""

    format_name: str
    paragraphs: list[str] = field(default_factory=list)
    """Each is one line in NFC, without markup or control characters."""
    lookups: list[WordLookup] = field(default_factory=list)
    title: str | None = None
    """The default deck name, if the file has a better one than its name."""
    language: str | None = None
    """The language tag that the file declares, which is not validated."""


def check_text_length(character_count: int) -> None:
    """Raise `FlashmtError` if `character_count` exceeds `MAX_TEXT_CHARACTERS`."""
    if character_count > MAX_TEXT_CHARACTERS:
        raise FlashmtError(
            f"The text has at least {character_count:,} characters, and the limit is "
            f"{MAX_TEXT_CHARACTERS:,}. Split it into parts."
        )
