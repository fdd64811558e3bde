"""The tags with which dictionaries mark parts of speech and genders."""

import re
from functools import lru_cache
from typing import NamedTuple


def _invert_tags(**tags_by_value: str) -> frozendict[str, str]:
    return frozendict({tag: value for value, tags in tags_by_value.items() for tag in (value, *tags.split())})


PART_OF_SPEECH_BY_TAG = _invert_tags(
    name="pn prop proper propernoun eigenname toponym vorname nachname propio propre",
    noun="n nm nf subst substantiv sustantivo nom sostantivo substantivo",
    verb="v vb vt vi vr v1 v5 vk vs vz verbo verbe",
    adjective="adj adjektiv adjetivo adjectif aggettivo adjectival",
    adverb="adv adverbio adverbe avverbio",
    pronoun="pron pronomen pronombre pronom personalpronoun possessivepronoun indefinitepronoun",
    preposition="prep postp postposition",
    conjunction="conj",
    article="art det determiner",
    numeral="num number cardinalnumeral",
    interjection="int intj interj",
    particle="prt",
)
GENDER_BY_TAG = _invert_tags(
    masculine="m nm masc masculino",
    feminine="f nf fem femenino",
    neuter="nt neut",
    common="commongender",
)
PLURAL_GENDER = "plural"

_KNOWN_TAGS = frozenset({*PART_OF_SPEECH_BY_TAG, *GENDER_BY_TAG, "sg", "pl", "trans", "intr"})
_TAG_PATTERN = re.compile(r"[^\W_]+")


class Grammar(NamedTuple):
    """A part of speech and a gender. Each is "" if it is unknown."""

    part_of_speech: str
    gender: str


@lru_cache(4096)
def parse_grammar_tags(text: str) -> Grammar:
    """Return the first part of speech and the first gender that the words of `text` name.

    A gender alone implies a noun, and only nouns and names keep their gender.
    """
    tags = _TAG_PATTERN.findall(text.lower())
    gender = next((GENDER_BY_TAG[tag] for tag in tags if tag in GENDER_BY_TAG), "")
    parts_of_speech = [PART_OF_SPEECH_BY_TAG[tag] for tag in tags if tag in PART_OF_SPEECH_BY_TAG]
    if "name" in parts_of_speech:
        return Grammar("name", gender)
    part_of_speech = parts_of_speech[0] if parts_of_speech else "noun" if gender else ""
    return Grammar(part_of_speech, gender if part_of_speech == "noun" else "")


def is_grammar_text(text: str) -> bool:
    """Return whether `text` consists only of tags, as "noun, masc" does."""
    tags = _TAG_PATTERN.findall(text.lower())
    return bool(tags) and _KNOWN_TAGS.issuperset(tags)
