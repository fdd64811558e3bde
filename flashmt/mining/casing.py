"""Tells capitals that mark a name or a noun from those that only start a sentence or a heading."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto

from flashmt.language.morphology import Morphology
from flashmt.language.tokens import Token

# A capital is usual after these, as it is at the start of a sentence.
_OPENING_PUNCTUATION = frozenset(".!?…:¿¡«»„“”\"‚‘'‹›—–-([")
_MAX_LOWERCASE_RATIO = 20
_MIN_DETERMINED_FRACTION = 0.1
_MIN_UPPERCASE_TEXT_FRACTION = 0.8


class Position(Enum):
    """What a token's capital says about the word."""

    MEDIAL = auto()  # The case is the word's own.
    INITIAL = auto()
    UPPERCASE = auto()


def iter_positions(tokens: Sequence[Token]) -> Iterator[Position]:
    """Yield the position of each of `tokens`, which are one sentence."""
    is_initial = True
    for token in tokens:
        text = token.text
        if len(text) > 1 and text.isupper() and not text.endswith("'"):
            yield Position.UPPERCASE
        else:
            yield Position.INITIAL if is_initial else Position.MEDIAL
        is_initial = text in _OPENING_PUNCTUATION or (is_initial and not text[0].isalpha())


class CaseStatistics:
    """How each word of a text is capitalized where the case is its own."""

    def __init__(self, sentences: Iterable[Sequence[Token]], morphology: Morphology) -> None:
        self._morphology = morphology
        self._medial_counts: Counter[str] = Counter()
        self._titled_counts: Counter[str] = Counter()
        self._determined_counts: Counter[str] = Counter()
        uppercase_count = word_count = 0
        for tokens in sentences:
            previous_word = earlier_word = ""
            for token, position in zip(tokens, iter_positions(tokens), strict=True):
                text = token.text
                word_count += text[0].isalpha()
                uppercase_count += position is Position.UPPERCASE
                if position is Position.MEDIAL:
                    self._medial_counts[text] += 1
                if previous_word in morphology.titles:
                    self._titled_counts[text] += 1
                # After a comma, an article is often a relative pronoun.
                elif previous_word in morphology.determiners and earlier_word != ",":
                    self._determined_counts[text] += 1
                earlier_word, previous_word = previous_word, text.lower()
        self.is_uppercase_text = uppercase_count > _MIN_UPPERCASE_TEXT_FRACTION * word_count
        """Whether the whole text is in capitals, as closed captions can be."""

    def list_spellings(self, text: str, position: Position) -> tuple[str, ...]:
        """Return how the token `text` may be written in the middle of a sentence, the likeliest first."""
        lowercase = text.lower()
        capitalized = text.capitalize() if position is Position.UPPERCASE else text
        if not text[0].isupper():
            return (text,)
        lowercase_count, capitalized_count = self._medial_counts[lowercase], self._medial_counts[capitalized]
        if self._morphology.capitalizes_nouns:
            # A quotation can start in the middle of a sentence.
            if position is Position.MEDIAL and lowercase_count <= _MAX_LOWERCASE_RATIO * capitalized_count:
                return (capitalized,)
            if position is Position.MEDIAL and self.has_determiner(text):
                return (capitalized,)
            return (
                (capitalized, lowercase) if capitalized_count > lowercase_count else (lowercase, capitalized)
            )
        if capitalized_count > lowercase_count:
            return (capitalized,)
        return (lowercase, capitalized)

    def is_surname(self, text: str) -> bool:
        """Return whether `text` follows a title more often than an article, as "Koch" in "Frau Koch"."""
        return text[0].isupper() and self._titled_counts[text] > self._determined_counts[text]

    def has_determiner(self, text: str) -> bool:
        """Return whether `text` often follows an article or a possessive, which a name seldom does."""
        return self._determined_counts[text] > _MIN_DETERMINED_FRACTION * self._medial_counts[text]
