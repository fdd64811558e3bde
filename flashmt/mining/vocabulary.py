"""Groups the occurrences of a text by lemma."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from flashmt.dictionary.entries import Entry
from flashmt.language.sentences import split_sentences
from flashmt.mining.analysis import analyze_sentences
from flashmt.mining.examples import Usage
from flashmt.mining.occurrences import Confidence, Occurrence, Sentence
from flashmt.mining.readers.types import WordLookup
from flashmt.mining.readings import Lexicon
from flashmt.progress import ProgressCallback


class TextWord(NamedTuple):
    """A lemma of a text."""

    entry: Entry
    """The entry that most of its occurrences belong to."""
    occurrence_count: int
    usages: list[Usage]
    """The occurrences that most surely belong to `entry`, in text order."""


class Vocabulary(NamedTuple):
    """The words of a text, the most frequent first."""

    words: list[TextWord]
    missing_words: Counter[str]
    context_words: list[TextWord]
    """All words of the sentences, of which look-ups are only some."""


def extract_text_vocabulary(
    paragraphs: Sequence[str], lexicon: Lexicon, report: ProgressCallback
) -> Vocabulary:
    """Return every word of `paragraphs`."""
    texts = [text for paragraph in paragraphs for text in split_sentences(paragraph, lexicon.language)]
    sentences = analyze_sentences(texts, lexicon, report)
    words = _group_usages(_iter_usages(sentences))
    return Vocabulary(
        words, Counter(word for sentence in sentences for word in sentence.missing_words), words
    )


def extract_lookup_vocabulary(
    lookups: Sequence[WordLookup], lexicon: Lexicon, report: ProgressCallback
) -> Vocabulary:
    """Return the words of `lookups`, each analyzed in its context."""
    text_lists = [split_sentences(lookup.context or lookup.word, lexicon.language) for lookup in lookups]
    sentences = analyze_sentences([text for texts in text_lists for text in texts], lexicon, report)
    remaining_sentences = iter(sentences)
    usages = []
    missing_words: Counter[str] = Counter()
    for lookup, texts in zip(lookups, text_lists, strict=True):
        if usage := _find_lookup_usage(lookup, list(islice(remaining_sentences, len(texts))), lexicon):
            usages.append(usage)
        else:
            missing_words[lookup.stem or lookup.word] += 1
    return Vocabulary(_group_usages(usages), missing_words, _group_usages(_iter_usages(sentences)))


def _find_lookup_usage(lookup: WordLookup, sentences: list[Sentence], lexicon: Lexicon) -> Usage | None:
    """Return the occurrence of `lookup` in `sentences`. One without spans means that there is no example."""
    word = lookup.word.lower().replace("’", "'")
    for sentence, occurrence in _iter_usages(sentences):
        start, end = occurrence.spans[0]
        if sentence.text[start:end].lower() == word:
            spans = occurrence.spans if lookup.context else ()
            return sentence, occurrence._replace(
                confidence=max(occurrence.confidence, Confidence.MEDIUM), spans=spans
            )
    # The selection is a phrase, or is not a token, or only the e-reader's dictionary knows its lemma.
    forms = filter(None, (lookup.word, lookup.stem, word))
    if not (readings := next(filter(None, map(lexicon.find_readings, forms)), None)):
        return None
    for sentence in sentences:
        if lookup.context and (start := sentence.text.find(lookup.word)) >= 0:
            return sentence, Occurrence(
                readings[0].entry, Confidence.MEDIUM, ((start, start + len(lookup.word)),)
            )
    return Sentence(""), Occurrence(readings[0].entry, Confidence.MEDIUM, ())


def _iter_usages(sentences: Iterable[Sentence]) -> Iterable[Usage]:
    return ((sentence, occurrence) for sentence in sentences for occurrence in sentence.occurrences)


def _group_usages(usages: Iterable[Usage]) -> list[TextWord]:
    usages_by_lemma = defaultdict(list)
    for usage in usages:
        usages_by_lemma[usage[1].entry.lemma].append(usage)
    words = filter(None, map(_build_word, usages_by_lemma.values()))
    return sorted(words, key=lambda word: -word.occurrence_count)


def _build_word(usages: list[Usage]) -> TextWord | None:
    """Return the word that has `usages`, or None if none of them is sure enough."""
    votes: Counter[int] = Counter()
    for _, occurrence in usages:
        votes[id(occurrence.entry)] += occurrence.confidence
    [(entry_id, vote_count)] = votes.most_common(1)
    if not vote_count:
        return None
    candidates = [usage for usage in usages if id(usage[1].entry) == entry_id]
    candidates = [usage for usage in candidates if usage[1].spans] or candidates
    confidence = max(occurrence.confidence for _, occurrence in candidates)
    candidates = [usage for usage in candidates if usage[1].confidence == confidence]
    is_reflexive = 2 * sum(occurrence.is_reflexive for _, occurrence in candidates) > len(candidates)
    candidates = [usage for usage in candidates if usage[1].is_reflexive == is_reflexive]
    return TextWord(candidates[0][1].entry, len(usages), candidates)
