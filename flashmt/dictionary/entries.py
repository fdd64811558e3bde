"""The results of a lookup. All text is plain, and has no control characters."""

from typing import NamedTuple

REFLEXIVE_LABEL = "reflexive"


class Example(NamedTuple):
    """A phrase or sentence that uses a word."""

    text: str
    translation: str


class Sense(NamedTuple):
    """One meaning of a word."""

    glosses: tuple[str, ...]
    """Translations, the best first."""
    labels: tuple[str, ...] = ()
    """The dictionary's marks of subject, region and register, and `REFLEXIVE_LABEL`."""
    note: str = ""
    examples: tuple[Example, ...] = ()
    synonyms: tuple[str, ...] = ()
    pattern: str = ""
    """The headword with its complements, such as "sich an etw. erinnern", if the sense has any."""
    weight: float = 1.0
    """An estimate of how common the sense is, comparable within one dictionary."""
    rare_gloss_count: int = 0
    """How many of the last `glosses` are too rare for a card."""

    @property
    def is_reflexive(self) -> bool:
        """Whether the verb takes a reflexive pronoun in this sense."""
        return REFLEXIVE_LABEL in self.labels


class Entry(NamedTuple):
    """The senses of one lemma with one part of speech and gender, in one dictionary."""

    lemma: str
    language: str
    part_of_speech: str
    """A value of `grammar.PART_OF_SPEECH_BY_TAG`, or "" if the dictionary gives none."""
    gender: str
    """A value of `grammar.GENDER_BY_TAG`, "plural" for a noun without a singular, or ""."""
    reading: str
    """Kana, pinyin or IPA, or ""."""
    senses: tuple[Sense, ...]
    """At least one, the most common first."""
    dictionary_name: str = ""
    native_language: str | None = None
    """The language of the glosses."""
    citation_form: str = ""
    """The noun with its article, if that does not follow from `lemma` and `gender`: "der Beamte"."""

    @property
    def weight(self) -> float:
        """An estimate of how common the word is, comparable within one dictionary."""
        return sum(sense.weight for sense in self.senses)
