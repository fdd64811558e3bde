"""Lookup of words in any inflected form."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Self

from flashmt.dictionary.articles import infer_article_gender
from flashmt.dictionary.entries import Entry
from flashmt.dictionary.grammar import PLURAL_GENDER
from flashmt.dictionary.index import DictionaryIndex
from flashmt.dictionary.keys import compute_index_key, fold_case
from flashmt.dictionary.ranking import rank_ordered_senses, rank_unordered_senses
from flashmt.dictionary.readers.complements import remove_complements
from flashmt.dictionary.records import SenseRecord
from flashmt.language.frequency import get_zipf_frequency
from flashmt.language.headwords import extract_headword, split_article
from flashmt.language.lemmas import find_listed_lemma, get_lemma, list_lemma_candidates
from flashmt.progress import ProgressCallback, ignore_progress

_MAX_WORD_LENGTH = 200
_CACHE_SIZE = 20_000
_REPORT_INTERVAL = 200
_CASE_MISMATCH_FACTOR = 0.1
_CORPUS_INFLECTION_FACTOR = 0.1
_TYPED_INFLECTION_FACTOR = 0.02
_MIN_PLURAL_ZIPF_EXCESS = 1.1
_DECLINED_PARTS_OF_SPEECH = frozenset({"adjective", "article", "numeral", "pronoun"})
_NAME_FACTOR = 0.3
_UNCHANGED_PLURAL_FACTOR = 0.3
_LISTED_INFLECTION_FACTOR = 0.001


class Dictionary:
    """The installed dictionaries of one language pair, in order of precedence. Close it after use."""

    def __init__(self, indexes: Sequence[DictionaryIndex]) -> None:
        self._indexes = indexes
        self._load_entries = lru_cache(_CACHE_SIZE)(self._build_entries)
        self.infos = [index.info for index in indexes]
        self.language = self.infos[0].language
        self.native_language = next(filter(None, (info.native_language for info in self.infos)), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the index files."""
        for index in self._indexes:
            index.close()

    def look_up(self, word: str) -> list[Entry]:
        """Return the entries of every lemma that `word` can be a form of, the likeliest first.

        `word` may have an article, which selects the gender. Missing diacritics are tolerated if nothing
        matches as written.
        """
        word = " ".join(word.encode(errors="replace").decode().split())
        if not 0 < len(word) <= _MAX_WORD_LENGTH:
            return []
        article, noun = split_article(word, self.language)
        if article and (entries := self._match_noun(article, noun)):
            return entries
        spellings = [word, extract_headword(remove_complements(word), self.language)]
        if len(parts := word.split()) == 2:  # A verb and its separated particle: "stand auf".
            spellings.append(parts[1] + get_lemma(parts[0], self.language))
        for normalize in (fold_case, compute_index_key):
            for spelling in filter(None, dict.fromkeys(spellings)):
                if entries := self._match_form(spelling, normalize):
                    return _prefer_reflexive_senses(entries) if word.startswith("sich ") else entries
        return list(self._load_entries(compute_index_key(word), is_inflected=True))

    def look_up_many(
        self, words: Iterable[str], report: ProgressCallback = ignore_progress
    ) -> dict[str, list[Entry]]:
        """Return the result of `look_up` for each of `words`."""
        entries_by_word: dict[str, list[Entry]] = {word: [] for word in words}
        for index, word in enumerate(entries_by_word):
            if index % _REPORT_INTERVAL == 0:
                report("Looking up words", index / len(entries_by_word))
            entries_by_word[word] = self.look_up(word)
        return entries_by_word

    def find_entries(self, lemma: str) -> list[Entry]:
        """Return the entries whose lemma equals `lemma` apart from case, the most common first."""
        return self._match_lemma(lemma, fold_case)

    def find_lemmas(self, form: str) -> list[str]:
        """Return the lemmas that the dictionaries list `form` under, ignoring case."""
        return self._list_lemmas(form, fold_case)

    def find_form_entries(self, form: str) -> dict[Entry, float]:
        """Return the entries that the case-folded `form` can belong to, each with its share of the uses."""
        scores = self._score_entries(form, fold_case, is_corpus_form=True)
        first_name = min((entry.dictionary_name for entry in scores), key=self._get_precedence, default="")
        scores = {entry: score for entry, score in scores.items() if entry.dictionary_name == first_name}
        total_score = sum(scores.values())
        return {entry: score / total_score for entry, score in scores.items()}

    def _match_noun(self, article: str, noun: str) -> list[Entry]:
        """Return the nouns among the entries of `noun`, those whose gender fits `article` first."""

        def has_other_gender(entry: Entry) -> bool:
            gender = infer_article_gender(article, entry.lemma, self.language)
            is_singular = fold_case(noun) == fold_case(entry.lemma)  # "die" also precedes any plural.
            return bool(is_singular and gender and entry.gender and gender != entry.gender)

        entries = self._match_form(noun, fold_case)
        return sorted((entry for entry in entries if entry.part_of_speech == "noun"), key=has_other_gender)

    def _match_form(self, form: str, normalize: Callable[[str], str]) -> list[Entry]:
        scores = self._score_entries(form, normalize)
        return sorted(scores, key=lambda entry: (self._get_precedence(entry.dictionary_name), -scores[entry]))

    def _score_entries(
        self, form: str, normalize: Callable[[str], str], *, is_corpus_form: bool = False
    ) -> dict[Entry, float]:
        """Return the entries of `form` and of its lemmas, each with the odds that it is meant.

        A typed form is usually a lemma, in its own case. With `is_corpus_form`, neither is assumed.
        """
        inflection_factor = _CORPUS_INFLECTION_FACTOR if is_corpus_form else _TYPED_INFLECTION_FACTOR
        lemmas = [form, *self._list_lemmas(form, normalize)]
        for spelling in dict.fromkeys([form, form.lower()]):
            lemmas += list_lemma_candidates(spelling, self.language)
        if form.islower():  # The lemmatizer knows German nouns by their capital.
            lemmas.append(get_lemma(form.capitalize(), self.language))
        for lemma in dict.fromkeys(lemmas[1:]):
            if not self._match_lemma(lemma, normalize):  # The dictionary may file it under another spelling.
                lemmas += self._list_lemmas(lemma, normalize)
        listed_lemma = find_listed_lemma(form, self.language) if is_corpus_form else None
        scores: dict[Entry, float] = {}
        for lemma in dict.fromkeys(lemmas):
            for entry in self._match_lemma(lemma, normalize):
                is_form = lemma != form
                if is_form and entry.lemma[0].isupper() != lemma[0].isupper():
                    continue  # "ging" is a form of "gehen", and not of "das Gehen".
                if lemma == listed_lemma and self.infos[0].has_sense_order:
                    is_form = False  # Such weights do not show that "era" is mostly a form of "ser".
                has_other_case = not is_corpus_form and entry.lemma[0].isupper() != form[0].isupper()
                scores.setdefault(
                    entry,
                    entry.weight
                    * inflection_factor**is_form
                    * _CASE_MISMATCH_FACTOR**has_other_case
                    * _NAME_FACTOR ** (entry.part_of_speech == "name"),
                )
        for entry in scores:
            if normalize(entry.lemma) == normalize(form) and any(
                self._is_inflection(entry, other, includes_declined=is_corpus_form) for other in scores
            ):
                scores[entry] *= _LISTED_INFLECTION_FACTOR
        return scores

    def _is_inflection(self, entry: Entry, other: Entry, *, includes_declined: bool) -> bool:
        """Return whether the dictionary gives a form of `other`, such as a plural, an `entry` of its own."""
        if entry.lemma == other.lemma or entry.lemma.islower() != other.lemma.islower():
            return False
        if entry.gender == PLURAL_GENDER:
            return other.part_of_speech == "noun" and not self._is_usual_plural(entry.lemma)
        if find_listed_lemma(entry.lemma, self.language) != other.lemma:
            return False
        if entry.part_of_speech in ("", "verb"):
            return other.part_of_speech == "verb" or (other.part_of_speech, entry.part_of_speech) == (
                "adjective",
                "",
            )
        # "diese" and "keine", but not "mir" or "besser".
        is_regular = entry.lemma.startswith(other.lemma[:-1]) and len(entry.lemma) <= len(other.lemma) + 2
        return (
            includes_declined
            and is_regular
            and {entry.part_of_speech, other.part_of_speech} <= _DECLINED_PARTS_OF_SPEECH
        )

    def _match_lemma(self, lemma: str, normalize: Callable[[str], str]) -> list[Entry]:
        expected = normalize(lemma)
        entries = self._load_entries(compute_index_key(lemma), is_inflected=False)
        return [entry for entry in entries if normalize(entry.lemma) == expected]

    def _list_lemmas(self, form: str, normalize: Callable[[str], str]) -> list[str]:
        expected = normalize(form)
        records = [record for index in self._indexes for record in index.select_forms(form)]
        return list(dict.fromkeys(record.lemma for record in records if normalize(record.form) == expected))

    def _get_precedence(self, dictionary_name: str) -> int:
        return [info.name for info in self.infos].index(dictionary_name)

    def _is_mere_form(self, record: SenseRecord) -> bool:
        return record.is_inflected and not (
            record.gender == PLURAL_GENDER and self._is_usual_plural(record.lemma)
        )

    def _is_usual_plural(self, plural: str) -> bool:
        """Return whether `plural` is far more frequent than its singular, as "Eltern" is."""
        singulars = {*self.find_lemmas(plural), get_lemma(plural, self.language)} - {plural}
        frequency = max((get_zipf_frequency(word, self.language) for word in singulars), default=math.inf)
        return get_zipf_frequency(plural, self.language) - frequency >= _MIN_PLURAL_ZIPF_EXCESS

    def _build_entries(self, key: str, *, is_inflected: bool) -> tuple[Entry, ...]:
        entries = []
        for index in self._indexes:
            records = [
                record for record in index.select_senses(key) if self._is_mere_form(record) == is_inflected
            ]
            index_entries = [_build_entry(index, group) for group in _group_records(records)]
            index_entries = [_discount_plural(entry, index_entries) for entry in index_entries]
            entries += sorted(index_entries, key=lambda entry: -entry.weight)
        return tuple(entries)


def _group_records(records: list[SenseRecord]) -> Iterable[list[SenseRecord]]:
    """Group `records` by lemma, grammar and kana. One without grammar joins its lemma's largest group."""
    groups = defaultdict(list)
    for record in records:
        kana = record.reading if "\u3040" <= record.reading[:1] <= "\u30ff" else ""
        groups[record.lemma, kana, record.part_of_speech, record.gender].append(record)
    for key in list(groups):
        lemma, kana, part_of_speech, gender = key
        if gender and gender != PLURAL_GENDER:
            continue
        candidates = [
            other
            for other in groups
            if other != key
            and other[:2] == (lemma, kana)
            and (not part_of_speech or (part_of_speech == other[2] and other[3] and not gender))
        ]
        if candidates:
            largest = max(candidates, key=lambda other: sum(record.prior for record in groups[other]))
            groups[largest] += groups.pop(key)
    return groups.values()


def _build_entry(index: DictionaryIndex, records: list[SenseRecord]) -> Entry:
    info = index.info
    lemma, _, part_of_speech, gender, *_ = records[0]
    if info.has_sense_order:
        senses = rank_ordered_senses(records)
    else:
        senses = rank_unordered_senses(
            records, index.select_usage_counts(lemma), info.language, info.native_language
        )
    reading = next((record.reading for record in records if record.reading), "")
    entry = Entry(
        lemma, info.language, part_of_speech, gender, reading, senses, info.name, info.native_language
    )
    return entry._replace(citation_form=_find_citation_form(index, entry))


def _discount_plural(entry: Entry, entries: list[Entry]) -> Entry:
    """Return `entry` with less weight if it is the unchanged plural of one of `entries`: "die Bürger"."""
    has_singular = entry.gender == PLURAL_GENDER and any(
        other.lemma == entry.lemma and other.gender not in ("", PLURAL_GENDER) for other in entries
    )
    if not has_singular or find_listed_lemma(entry.lemma, entry.language) not in (None, entry.lemma):
        return entry
    senses = (sense._replace(weight=sense.weight * _UNCHANGED_PLURAL_FACTOR) for sense in entry.senses)
    return entry._replace(senses=tuple(senses))


def _find_citation_form(index: DictionaryIndex, entry: Entry) -> str:
    pattern = entry.senses[0].pattern
    if pattern and split_article(pattern, entry.language)[1] == entry.lemma:
        return pattern
    # A German noun that declines like an adjective has a plural in "-en" for its "-er".
    if entry.language.startswith("de") and entry.gender == "masculine" and entry.lemma.endswith("er"):
        stem = entry.lemma.removesuffix("r")
        if (f"{stem}n", entry.lemma) in index.select_forms(f"{stem}n") or stem in entry.senses[0].synonyms:
            return f"der {stem}"
    return ""


def _prefer_reflexive_senses(entries: list[Entry]) -> list[Entry]:
    reflexive_entries = [
        entry._replace(senses=senses)
        for entry in entries
        if (senses := tuple(sense for sense in entry.senses if sense.is_reflexive))
    ]
    return reflexive_entries or entries
