"""Word frequencies, from wordfreq. The first call for a language loads its word list."""

import math
import re
from functools import cache

lazy import wordfreq
lazy from langcodes import Language
lazy from wordfreq.preprocess import preprocess_text

from flashmt.language.tags import get_base_language

FREQUENCY_LANGUAGES = tuple(
    """ar bg bn ca cs da de el en es fa fi fil fr he hi hu id is it ja ko lt lv mk ms nb nl pl pt ro ru sh sk
    sl sv ta tr uk ur vi zh""".split()  # noqa: SIM905
)
"""The codes of wordfreq's lists, repeated here so that a check does not import it."""

_LIST_CODE_ALIASES = frozendict(bs="sh", hr="sh", sr="sh")
_LANGUAGES_WITH_OPTIONAL_TOKENIZER = ("ja", "ko", "zh")
_LANGUAGES_WITH_OWN_FOLDING = ("ro", "sh", "tr")
_PLAIN_WORD_PATTERN = re.compile("[A-Za-zÀ-ÖØ-öø-įА-яЁё]+")
_ZIPF_OFFSET = 9


@cache
def get_frequency_list_code(language: str) -> str | None:
    """Return the code of the word list for the tag `language`, or None if there is none."""
    base_language = get_base_language(language)
    code = _LIST_CODE_ALIASES.get(base_language, base_language)
    return code if code in FREQUENCY_LANGUAGES else None


def has_frequency_data(language: str | None) -> bool:
    """Return whether word frequencies are available for the tag `language`."""
    return bool(language and get_frequency_list_code(language))


def get_zipf_frequency(word: str, language: str) -> float:
    """Return the log10 of the occurrences of `word` per billion words, or 0 if it is unknown."""
    code = get_frequency_list_code(language)
    if code is None:
        return 0.0
    if code in _LANGUAGES_WITH_OPTIONAL_TOKENIZER:
        key = preprocess_text(word, Language.get(code))
    elif code not in _LANGUAGES_WITH_OWN_FOLDING and _PLAIN_WORD_PATTERN.fullmatch(word):
        key = word.casefold()  # wordfreq's tokenization is much slower than the lookup.
    else:
        return float(wordfreq.zipf_frequency(word, code))
    frequency = wordfreq.get_frequency_dict(code, "best").get(key)
    return round(math.log10(frequency) + _ZIPF_OFFSET, 2) if frequency else 0.0
