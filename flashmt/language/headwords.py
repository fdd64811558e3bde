"""The word in the text of a card's side, without its article, alternatives and annotations."""

import re

from flashmt.language.alternatives import remove_annotations
from flashmt.language.rules import get_language_rules

_MAX_SIDE_LENGTH = 200
_ALTERNATIVE_SEPARATOR_PATTERN = re.compile(r"[,;\n、，；،]| / ")
_FIRST_WORD_PATTERN = re.compile(r"(\w+['’]|\w+(?:/\w+)*(?=\s))\s*(\S.*)", re.S)


def split_article(text: str, language: str | None) -> tuple[str, str]:
    """Return the leading article of `text` as written, or "" if there is none, and the remaining text."""
    text = text.strip()
    articles = get_language_rules(language).articles
    match = _FIRST_WORD_PATTERN.fullmatch(text)
    if match and all(word in articles for word in match[1].lower().replace("’", "'").split("/")):
        return match[1], match[2]
    return "", text


def extract_headword(text: str, language: str | None) -> str:
    """Return the first word or phrase that `text` lists: "Hund" for "der Hund, -e (animal)"."""
    alternatives = _ALTERNATIVE_SEPARATOR_PATTERN.split(remove_annotations(text[:_MAX_SIDE_LENGTH]))
    _, headword = split_article(next(filter(str.strip, alternatives), ""), language)
    marker, _, remainder = headword.partition(" ")
    if remainder and marker.lower() in get_language_rules(language).infinitive_markers:
        headword = remainder
    return headword.strip(" ¿¡?!.…。？！")
