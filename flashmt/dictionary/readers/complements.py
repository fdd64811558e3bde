"""Headwords that include placeholders for their complements, such as "sich an etw. erinnern"."""

import re

_PLACEHOLDER = r"(?:etw|jd[mns]?|sth|sb|qch|qn)\.(?:'s)?|einer Sache|oneself"
_PREPOSITION = (
    "als|an|auf|aus|bei|durch|für|gegen|gegenüber|hinter|in|mit|nach|über|um|unter|von|vor|wegen|zu|zwischen"
)
_COMPLEMENT_PATTERN = re.compile(
    rf"\([^()]*\)|\b(?:(?:{_PREPOSITION})[/ ])*(?:(?:{_PLACEHOLDER})/?)+|\bsich\b/?"
)


def remove_complements(text: str) -> str:
    """Return `text` without placeholders, their prepositions, reflexive pronouns and parenthesized words."""
    return " ".join(_COMPLEMENT_PATTERN.sub("", text).split())
