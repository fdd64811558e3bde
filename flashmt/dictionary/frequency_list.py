"""A language's most frequent words, as notes from the dictionary."""

from collections import defaultdict
from typing import NamedTuple

lazy import wordfreq

from flashmt.dictionary.cards import WordNote, build_homograph_note, format_headword
from flashmt.dictionary.entries import Entry
from flashmt.dictionary.lookup import Dictionary
from flashmt.errors import FlashmtError
from flashmt.formats.tables.scripts import is_kana
from flashmt.language.frequency import get_frequency_list_code
from flashmt.language.tags import get_language_name
from flashmt.language.tokens import has_tokenizer, load_tokenizer
from flashmt.progress import ProgressCallback

DEFAULT_WORD_COUNT = 5000
MAX_WORD_COUNT = 30_000

_FORMS_PER_WORD = 3  # Forms below this rank add little to a listed word's frequency.
_MIN_FORM_COUNT = 5000
_MAX_FORMS_PER_WORD = 10  # Bounds the search in a small dictionary.
_MIN_FORM_FRACTION = 0.15
_MAX_SUFFIX_LENGTH = 2  # The Japanese list counts inflectional endings as words.
_OCCURRENCE_BASE = 10**6
_REPORT_INTERVAL = 200


class FrequentWord(NamedTuple):
    """A lemma and its note, whose `occurrences` are per million words."""

    lemma: str
    note: WordNote


def check_frequency_request(language: str, word_count: int) -> str:
    """Return the code of the frequency list for `language`, or raise `FlashmtError` for either argument."""
    if not 1 <= word_count <= MAX_WORD_COUNT:
        raise FlashmtError(f"The number of words must be from 1 to {MAX_WORD_COUNT:,}, got {word_count:,}.")
    if (code := get_frequency_list_code(language)) is None:
        raise FlashmtError(
            f"There are no word frequencies for {get_language_name(language)}. "
            "`flashmt mine FILE` makes cards of the words in a text."
        )
    return code


def list_frequent_words(
    dictionary: Dictionary, word_count: int, report: ProgressCallback
) -> list[FrequentWord]:
    """Return the `word_count` most frequent lemmas of `dictionary`, or all that have a frequency.

    The frequency of each form is divided among the entries that it can belong to.
    """
    form_frequencies = wordfreq.get_frequency_dict(check_frequency_request(dictionary.language, word_count))
    word_count = min(word_count, sum(info.headword_count for info in dictionary.infos))
    max_form_count = max(_MIN_FORM_COUNT, _MAX_FORMS_PER_WORD * word_count)
    min_form_count = max(_MIN_FORM_COUNT, _FORMS_PER_WORD * word_count)
    frequencies_by_headword: defaultdict[str, defaultdict[Entry, float]] = defaultdict(
        lambda: defaultdict(float)
    )
    for index, (form, frequency) in enumerate(form_frequencies.items()):
        if index % _REPORT_INTERVAL == 0:
            fraction = min(index / min_form_count, len(frequencies_by_headword) / word_count)
            fraction = max(fraction, index / max_form_count)
            if fraction >= 1:
                break
            report("Looking up words", fraction)
        for entry, share in _list_vocabulary_entries(dictionary, form):
            frequencies_by_headword[format_headword(entry)][entry] += frequency * share

    words = []
    for frequencies in sorted(frequencies_by_headword.values(), key=lambda item: -sum(item.values()))[
        :word_count
    ]:
        entries = sorted(frequencies, key=frequencies.__getitem__, reverse=True)
        occurrences = float(f"{sum(frequencies.values()) * _OCCURRENCE_BASE:.3g}")
        words.append(FrequentWord(entries[0].lemma, build_homograph_note(entries, occurrences)))
    return words


def _list_vocabulary_entries(dictionary: Dictionary, form: str) -> list[tuple[Entry, float]]:
    """Return the likely entries of `form` with their shares, omitting names, letters and abbreviations."""
    if not form[0].isalpha() or "." in form:
        return []
    shares = dictionary.find_form_entries(form)
    if is_kana(form):
        return _list_kana_entries(form, shares)
    other_glosses = {entry.senses[0].glosses[0] for entry in shares if entry.part_of_speech != "noun"}
    return [
        (entry, share)
        for entry, share in shares.items()
        if share >= _MIN_FORM_FRACTION
        and _is_vocabulary(entry)
        # "das Ja" only names the word "ja".
        and not (
            entry.part_of_speech == "noun" and share < 0.5 and entry.senses[0].glosses[0] in other_glosses
        )
    ]


def _list_kana_entries(form: str, shares: dict[Entry, float]) -> list[tuple[Entry, float]]:
    """Return the entry of a Japanese `form` in kana, which is rarely one of its homophones in kanji."""
    entries = [entry for entry in shares if entry.lemma == form]
    if _is_grammatical_kana(form, entries):
        return []
    if not entries and len(form) > _MAX_SUFFIX_LENGTH:
        entries = [entry._replace(citation_form=form * (entry.reading == form)) for entry in shares]
    return [(max(entries, key=lambda entry: entry.weight), 1.0)] if entries else []


def _is_grammatical_kana(form: str, entries: list[Entry]) -> bool:
    """Return whether `form`, the lemma of `entries`, is a particle, an ending or a fragment of a word."""
    if len(form) == 1 or any(entry.part_of_speech == "particle" for entry in entries):
        return True
    return has_tokenizer("ja") and not any(token.lemmas for token in load_tokenizer("ja")(form))


def _is_vocabulary(entry: Entry) -> bool:
    lemma = entry.lemma
    is_letter = len(lemma) == 1 and entry.part_of_speech == "noun" and lemma.lower() != lemma.upper()
    is_untranslated_name = lemma[0].isupper() and entry.senses[0].glosses[0] == lemma
    return not (entry.part_of_speech == "name" or is_letter or is_untranslated_name or lemma.isupper())
