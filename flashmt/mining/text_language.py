"""Detection of the language of a running text."""

import re
from collections import Counter
from collections.abc import Sequence

from flashmt.language.detection import detect_language

_SAMPLE_PARAGRAPH_COUNT = 500
_MAX_SAMPLE_CHARACTERS = 100_000
_SAMPLE_WORD_COUNT = 300
_MIN_SCRIPT_FRACTION = 0.1
_LANGUAGE_BY_SCRIPT_PATTERN = frozendict({r"[\u3040-\u30ff]": "ja", r"[\u3400-\u9fff]": "zh"})


def detect_text_language(paragraphs: Sequence[str]) -> str | None:
    """Return the language of `paragraphs`, or None if they are too short or ambiguous."""
    sample = " ".join(paragraphs[:: len(paragraphs) // _SAMPLE_PARAGRAPH_COUNT + 1])[:_MAX_SAMPLE_CHARACTERS]
    for pattern, language in _LANGUAGE_BY_SCRIPT_PATTERN.items():
        if len(re.findall(pattern, sample)) > _MIN_SCRIPT_FRACTION * len(sample):
            return language
    return detect_language(
        [word for word, _ in Counter(sample.lower().split()).most_common(_SAMPLE_WORD_COUNT)]
    )
