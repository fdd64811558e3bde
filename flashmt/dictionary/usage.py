"""Counts of how a dictionary's own phrases and examples translate each word.

If "Besen" occurs in ten phrases, and "broom" in the translations of six, that is the common sense.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import chain

from flashmt.dictionary.keys import WORD_PATTERN
from flashmt.language.lemmas import find_listed_lemma
from flashmt.progress import ProgressCallback

MAX_PHRASE_COUNT = 500_000

_MAX_PHRASE_LENGTH = 200
_MAX_STORED_WORD_COUNT = 80
_MIN_EXCESS_COUNT = 0.5
_MIN_LIFT = 3  # Common words such as "be" exceed the chance count in the translations of any sentences.
_REPORT_INTERVAL = 5000


def count_translations(
    phrases: Collection[tuple[str, str]],
    lemmas: Collection[str],
    language: str,
    native_language: str | None,
    report: ProgressCallback,
) -> Iterator[tuple[str, dict[str, float]]]:
    """Yield each of `lemmas` that occurs in `phrases`, with counts of the words in their translations.

    A count is the number of the lemma's phrases whose translation has the word, less `_MIN_LIFT` times
    the number expected by chance.
    """

    @cache
    def list_source_lemmas(word: str) -> tuple[str, ...]:
        lemma = word if word in lemmas else find_listed_lemma(word, language) or word
        return (lemma,) if lemma in lemmas else ()

    @cache
    def list_native_forms(word: str) -> tuple[str, ...]:
        lemma = native_language and find_listed_lemma(word, native_language)
        return (word, lemma.lower()) if lemma and lemma != word else (word,)

    translations_by_lemma = defaultdict(list)
    total_counts: Counter[str] = Counter()
    for index, (text, translation) in enumerate(phrases):
        if index % _REPORT_INTERVAL == 0:
            report("Ranking senses", 0.7 * index / len(phrases))
        if text.endswith((".", "!", "?")) and (first_word := text.partition(" ")[0]).lower() in lemmas:
            text = first_word.lower() + text[len(first_word) :]
        native_words = tuple(_collect_words(translation.lower(), list_native_forms))
        total_counts.update(native_words)
        for lemma in _collect_words(text, list_source_lemmas):
            translations_by_lemma[lemma].append(native_words)

    for index, (lemma, translations) in enumerate(translations_by_lemma.items()):
        if index % _REPORT_INTERVAL == 0:
            report("Ranking senses", 0.7 + 0.3 * index / len(translations_by_lemma))
        fraction = len(translations) / len(phrases)
        excess_counts = [
            (round(excess_count, 1), word)
            for word, count in Counter(chain.from_iterable(translations)).items()
            if (excess_count := count - _MIN_LIFT * fraction * total_counts[word]) >= _MIN_EXCESS_COUNT
        ]
        excess_counts.sort(reverse=True)
        yield lemma, {word: count for count, word in excess_counts[:_MAX_STORED_WORD_COUNT]}


def _collect_words(text: str, list_forms: Callable[[str], tuple[str, ...]]) -> set[str]:
    return set(chain.from_iterable(map(list_forms, WORD_PATTERN.findall(text[:_MAX_PHRASE_LENGTH]))))
