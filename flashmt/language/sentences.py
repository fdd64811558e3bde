"""Sentence splitting."""

import re

lazy import simplemma

from flashmt.language.morphology import get_morphology
from flashmt.language.tags import get_base_language

# The boundaries that simplemma misses: in scripts without spaces, and after a German closing quote.
_BOUNDARY_PATTERN = re.compile(r"[。！？]++[」』”）]*+(?![とっ、，])|[.!?…][«“‹‘] (?=[»„›‚]?([^\W\d_]))")
_LEADING_CLOSER_PATTERN = re.compile(r"[»”] ")


def split_sentences(paragraph: str, language: str) -> list[str]:
    """Split `paragraph`, which is one line in the language of the tag `language`."""
    abbreviations = get_morphology(language).abbreviations
    sentences: list[list[str]] = []
    for part in _split_at_other_boundaries(paragraph):
        is_continuation = False
        for fragment in simplemma.split_sentences(part, get_base_language(language)):
            if sentences and (closer := _LEADING_CLOSER_PATTERN.match(fragment)):  # French spaces its quotes.
                sentences[-1].append(closer[0].strip())
                fragment = fragment[closer.end() :]
            if is_continuation or (sentences and fragment[0].islower() and not sentences[-1][0][0].islower()):
                sentences[-1].append(fragment)
            else:
                sentences.append([fragment])
            last_word = fragment.rpartition(" ")[2].lstrip('—(¿¡«»„“"')
            is_continuation = last_word.endswith(".") and last_word[:-1].lower() in abbreviations
    return [" ".join(fragments) for fragments in sentences]


def _split_at_other_boundaries(paragraph: str) -> list[str]:
    ends = [match.end() for match in _BOUNDARY_PATTERN.finditer(paragraph) if not (match[1] or "").islower()]
    return [paragraph[start:end] for start, end in zip([0, *ends], [*ends, len(paragraph)], strict=True)]
