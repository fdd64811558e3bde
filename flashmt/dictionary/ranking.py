"""Estimation of how common each sense of a word is.

Wiktionary, JMdict and WikDict list common senses first, and their order is kept. FreeDict's order is
alphabetical or arbitrary. There a sense's weight is the product of

- its `prior`, from the number of its examples and related phrases;
- a factor for each label that restricts it to a subject, a region or a register;
- the score of its best gloss, which grows with the gloss's frequency in its own language, and with the number
  of the dictionary's phrases in which it translates the word.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from rapidfuzz import fuzz

from flashmt.dictionary.entries import REFLEXIVE_LABEL, Example, Sense
from flashmt.dictionary.keys import WORD_PATTERN
from flashmt.dictionary.records import MAX_EXAMPLE_COUNT, SenseRecord
from flashmt.language.frequency import get_zipf_frequency, has_frequency_data

_RARE_LABEL_PATTERN = re.compile(
    r"obs|archai|arch$|dated|rare|selten|veralte|altert|alt$|poet|hist|slang|vulg|pej|derog|offens|humor|dialect|coll\.|formal\)"
    r"|regional|Ös\.|Schw\.|Bayr\.|\w+dt\.|BW"
)
_NEUTRAL_LABELS = frozenset({REFLEXIVE_LABEL, "soc.", "anat.", "zool.", "geh.", "Dt.", "meteo."})
_RARE_LABEL_FACTOR = 0.25
_LABEL_FACTOR = 0.6

_PLACEHOLDER_PATTERN = re.compile(
    r"\s*(?:\([^()]*\)|(?:(?<![\w'])(?:sb|sth|etw|jd[mns]?|qch|qn)\.(?:'s)?/?)+)"
)
_FUNCTION_WORDS = frozenset({"a", "an", "be", "oneself", "the", "to"})
_PARTICLES = frozenset({"about", "at", "away", "back", "down", "for", "in", "off", "on", "out", "over", "up"})
_MIN_TARGET_ZIPF_FREQUENCY = 4.5
_MAX_GLOSS_POSITION = 4
_ZIPF_EXPONENT = 0.35
_EXTRA_WORD_FACTOR = 0.6
_GLOSS_POSITION_FACTOR = 0.8
_COGNATE_FACTOR = 1.5
_MIN_COGNATE_SIMILARITY = 70
_USAGE_EXPONENT = 0.7
_MIN_RELATIVE_GLOSS_SCORE = 0.3
_DUPLICATE_SENSE_FACTOR = 0.3
_GLOSS_CACHE_SIZE = 50_000


def remove_placeholders(gloss: str) -> str:
    """Return `gloss` without parentheses and placeholders such as "sth.", unless that leaves nothing."""
    if "." not in gloss and "(" not in gloss:
        return gloss
    # A slash after a placeholder separates it from an alternative phrase: "argue out of sth./of doing sth.".
    return _PLACEHOLDER_PATTERN.sub(_replace_placeholder, gloss).strip() or gloss


def _replace_placeholder(match: re.Match[str]) -> str:
    return "/" if match[0].endswith("/") else ""


def rank_ordered_senses(records: Iterable[SenseRecord]) -> tuple[Sense, ...]:
    """Return the senses of a dictionary that lists common ones first, with those labelled as rare last."""
    return _sort_senses(
        _build_sense(record, record.glosses, record.prior * _compute_label_factor(record.labels, 1.0))
        for record in records
    )


def rank_unordered_senses(
    records: Sequence[SenseRecord],
    usage_counts: Mapping[str, float],
    language: str,
    native_language: str | None,
) -> tuple[Sense, ...]:
    """Return the senses of one lemma by estimated frequency, merging those that have the same best gloss."""
    # A gloss that is more frequent than the word itself is vaguer, but no likelier.
    target_frequency = max(_MIN_TARGET_ZIPF_FREQUENCY, get_zipf_frequency(records[0].lemma, language))

    senses = []
    for record in records:
        scores: dict[str, float] = {}
        for index, gloss in enumerate(record.glosses):
            words, frequency, form_factor = _analyze_gloss(gloss, native_language)
            usage_count = min(usage_counts.get(word, 0) for word in words)
            if record.part_of_speech == "verb" and _PARTICLES.issuperset(words):
                usage_count = 0  # The particle of "be up" occurs in the translations of other senses.
            score = (
                10 ** (_ZIPF_EXPONENT * min(frequency - target_frequency, 0))
                * form_factor
                * _COGNATE_FACTOR ** (fuzz.ratio(gloss, record.lemma.lower()) >= _MIN_COGNATE_SIMILARITY)
                * (1 + usage_count) ** _USAGE_EXPONENT
            )
            scores.setdefault(gloss, score * _GLOSS_POSITION_FACTOR ** min(index, _MAX_GLOSS_POSITION))
        glosses = sorted(scores, key=scores.__getitem__, reverse=True)
        weight = record.prior * _compute_label_factor(record.labels, _LABEL_FACTOR) * scores[glosses[0]]
        rare_count = sum(score < _MIN_RELATIVE_GLOSS_SCORE * scores[glosses[0]] for score in scores.values())
        senses.append(_build_sense(record, glosses, weight, rare_count))
    return _sort_senses(_merge_duplicate_senses(_sort_senses(senses))) if senses[1:] else tuple(senses)


@lru_cache(_GLOSS_CACHE_SIZE)
def _analyze_gloss(gloss: str, native_language: str | None) -> tuple[list[str], float, float]:
    """Return the content words of `gloss`, their lowest Zipf frequency, and a factor for its form.

    The factor favours a short gloss without a label. The frequency is infinite if there is no data.
    """
    all_words = WORD_PATTERN.findall(remove_placeholders(gloss).lower())
    words = [word for word in all_words if word not in _FUNCTION_WORDS] or all_words or [gloss]
    frequency = math.inf
    if native_language and has_frequency_data(native_language):
        frequency = min([get_zipf_frequency(word, native_language) for word in words])
    has_rare_label = gloss.endswith(")") and _RARE_LABEL_PATTERN.match(gloss.rpartition("(")[2])
    extra_word_count = len(words) - 1 + gloss.startswith(("a ", "an ", "the "))
    return words, frequency, _EXTRA_WORD_FACTOR**extra_word_count * _RARE_LABEL_FACTOR ** bool(has_rare_label)


def _compute_label_factor(labels: Sequence[str], other_label_factor: float) -> float:
    factors = (
        _RARE_LABEL_FACTOR if _RARE_LABEL_PATTERN.match(label) else other_label_factor
        for label in labels
        if label not in _NEUTRAL_LABELS
    )
    return min(factors, default=1.0)


def _build_sense(
    record: SenseRecord, glosses: Sequence[str], weight: float, rare_gloss_count: int = 0
) -> Sense:
    return Sense(
        tuple(glosses),
        tuple(record.labels),
        record.note,
        tuple(Example(*example) for example in record.examples),
        tuple(record.synonyms),
        record.pattern,
        weight,
        rare_gloss_count,
    )


def _sort_senses(senses: Iterable[Sense]) -> tuple[Sense, ...]:
    return tuple(sorted(senses, key=lambda sense: -sense.weight))


def _merge_duplicate_senses(senses: Iterable[Sense]) -> Iterable[Sense]:
    senses_by_gloss: dict[tuple[str, bool], Sense] = {}
    for sense in senses:
        key = remove_placeholders(sense.glosses[0]), sense.is_reflexive
        if first := senses_by_gloss.get(key):
            sense = first._replace(
                examples=tuple(dict.fromkeys(first.examples + sense.examples))[:MAX_EXAMPLE_COUNT],
                synonyms=tuple(dict.fromkeys(first.synonyms + sense.synonyms)),
                weight=first.weight + _DUPLICATE_SENSE_FACTOR * sense.weight,
            )
        senses_by_gloss[key] = sense
    return senses_by_gloss.values()
