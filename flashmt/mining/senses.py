"""Orders a word's senses for one sentence."""

import re
from collections.abc import Sequence

from flashmt.dictionary.entries import Entry, Sense
from flashmt.mining.occurrences import Occurrence, Sentence
from flashmt.mining.readings import Lexicon

_WORD_PATTERN = re.compile(r"[^\W\d_]+")
_CONTEXT_CHARACTER_COUNT = 80
_MAX_CLUE_FREQUENCY = 5.5  # On the Zipf scale. More frequent words occur with every sense.
_MIN_STEM_LENGTH = 3
_WEIGHT_EXPONENT = 0.7  # A text has rare senses more often than the dictionary's examples do.
_REFLEXIVE_MATCH_FACTOR = 3.0
_REFLEXIVE_MISMATCH_FACTOR = 0.3  # A participle has no pronoun, and a dictionary may list only one use.
_CLUE_FACTOR = 3.0
_COLLOCATION_FACTOR = 1.3
_OTHER_PART_OF_SPEECH_FACTOR = 0.5


def order_senses(sentence: Sentence, occurrence: Occurrence, lexicon: Lexicon) -> Entry:
    """Return the entry of `occurrence`, with first the senses that are common and fit `sentence`."""
    entry = occurrence.entry
    senses = _merge_parts_of_speech(entry, lexicon.find_entries(entry.lemma))
    if len(senses) > 1 and occurrence.spans:
        clues, collocations = _extract_context(sentence, occurrence, lexicon)
        senses = [
            sense._replace(
                weight=sense.weight**_WEIGHT_EXPONENT
                * _score_fit(sense, occurrence, clues, collocations, lexicon)
            )
            for sense in senses
        ]
    return entry._replace(senses=tuple(sorted(senses, key=lambda sense: -sense.weight)))


def _merge_parts_of_speech(entry: Entry, homographs: Sequence[Entry]) -> list[Sense]:
    """Return the senses of `entry` and of the homographs that only a parser could tell from it.

    An adverb's sense that is derived from the adjective's, as "sadly" from "sad", only adds to its weight.
    """
    entries = [other for other in homographs if other.part_of_speech not in ("noun", "verb")]
    entries = [other for other in entries if other.dictionary_name == entry.dictionary_name]
    if entry not in entries or not entry.part_of_speech:
        return list(entry.senses)
    senses: list[Sense] = []
    index_by_stem: dict[str, int] = {}
    for other in sorted(entries, key=lambda other: other.part_of_speech != "adjective"):
        is_adjective = other.part_of_speech == "adjective"
        for sense in other.senses:
            index = _find_base_sense(sense, index_by_stem) if other.part_of_speech == "adverb" else None
            if index is not None:
                senses[index] = senses[index]._replace(weight=senses[index].weight + sense.weight)
                continue
            if is_adjective:
                index_by_stem = (
                    dict.fromkeys((gloss[:-1] for gloss in sense.glosses), len(senses)) | index_by_stem
                )
            factor = 1 if other is entry or is_adjective else _OTHER_PART_OF_SPEECH_FACTOR
            senses.append(sense._replace(weight=sense.weight * factor))
    return senses


def _find_base_sense(sense: Sense, index_by_stem: dict[str, int]) -> int | None:
    """Return the index of the adjective's sense whose gloss is the start of one of the adverb's."""
    stems = (
        gloss[:length]
        for gloss in sense.glosses
        for length in range(len(gloss), _MIN_STEM_LENGTH - 2, -1)
        if length >= len(gloss) - 7
    )
    return next((index_by_stem[stem] for stem in stems if stem in index_by_stem), None)


def _extract_context(
    sentence: Sentence, occurrence: Occurrence, lexicon: Lexicon
) -> tuple[set[str], list[str]]:
    """Return the informative words near `occurrence`, and its token together with each neighbour."""
    start, end = occurrence.spans[0]
    before = _WORD_PATTERN.findall(sentence.text[max(start - _CONTEXT_CHARACTER_COUNT, 0) : start].lower())
    after = _WORD_PATTERN.findall(sentence.text[end : end + _CONTEXT_CHARACTER_COUNT].lower())
    token = sentence.text[start:end].lower()
    lemmas = [
        other.entry.lemma.lower()
        for other in sentence.occurrences
        if abs(other.spans[0][0] - start) <= _CONTEXT_CHARACTER_COUNT
    ]
    words = {*before, *after, *lemmas} - {token, occurrence.entry.lemma.lower()}
    clues = {word for word in words if lexicon.get_frequency(word) <= _MAX_CLUE_FREQUENCY}
    return clues, [
        *(f" {word} {token} " for word in before[-1:]),
        *(f" {token} {word} " for word in after[:1]),
    ]


def _score_fit(
    sense: Sense, occurrence: Occurrence, clues: set[str], collocations: list[str], lexicon: Lexicon
) -> float:
    """Return a factor for how well the grammar, examples and notes of `sense` fit an occurrence."""
    factor = 1.0
    if sense.is_reflexive and lexicon.morphology.reflexive_pronouns:
        factor *= _REFLEXIVE_MATCH_FACTOR if occurrence.is_reflexive else _REFLEXIVE_MISMATCH_FACTOR
    texts = [
        sense.pattern,
        sense.note,
        *sense.labels,
        *sense.synonyms,
        *(example.text for example in sense.examples),
    ]
    words = _WORD_PATTERN.findall(" ".join(texts).lower())
    if not clues.isdisjoint(words):
        factor *= _CLUE_FACTOR
    joined_words = f" {' '.join(words)} "
    return factor * _COLLOCATION_FACTOR ** sum(collocation in joined_words for collocation in collocations)
