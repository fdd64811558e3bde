"""The dictionary entries that a word form can belong to, before its context is considered."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from flashmt.dictionary.entries import Entry
from flashmt.dictionary.lookup import Dictionary
from flashmt.language.frequency import get_zipf_frequency
from flashmt.language.lemmas import (
    find_listed_lemma,
    has_lemmatizer,
    list_lemma_candidates,
    list_spelling_variants,
    replace_endings,
)
from flashmt.language.morphology import get_morphology

_UNINFLECTED_PARTS_OF_SPEECH = ("adverb", "preposition", "conjunction", "particle")
# Scores are on the Zipf scale: 1 is a factor of 10 in probability.
_LEMMATIZER_BONUS = 0.8
_PARTICIPLE_BONUS = 0.6
_UNINFLECTED_BONUS = 0.9
_GUESS_PENALTY = 0.5
_ENTRY_RANK_PENALTY = 0.3
# The dictionary's evidence corrects the frequency of a lemma that is also another word's form.
_WEIGHT_EXPONENT = 0.5
_MIN_WEIGHT, _MAX_WEIGHT = 0.1, 20.0
_MAX_WORD_LENGTH = 64


class Reading(NamedTuple):
    """One analysis of a word form."""

    entry: Entry
    score: float
    """The log10 of its probability, up to a constant for each form."""
    is_participle: bool = False
    """Whether the form is a participle, so that a verb can stand where an adjective does."""


class Lexicon:
    """Finds and caches the readings of word forms in `language`."""

    def __init__(self, dictionary: Dictionary, language: str) -> None:
        self.language = language
        self.morphology = get_morphology(language)
        self.has_lemmatizer = has_lemmatizer(language)
        self._dictionary = dictionary
        self.find_entries = cache(self._find_entries)
        self.find_readings = cache(self._find_readings)
        self.get_frequency = cache(lambda word: get_zipf_frequency(word, language))

    def _find_entries(self, lemma: str) -> tuple[Entry, ...]:
        """Return the entries of exactly `lemma`, including its case, that are not names."""
        entries = [entry for entry in self._dictionary.find_entries(lemma) if entry.lemma == lemma]
        if any(entry.part_of_speech for entry in entries):
            entries = [entry for entry in entries if entry.part_of_speech]
        return tuple(entry for entry in entries if entry.part_of_speech != "name")

    def _find_readings(self, form: str) -> tuple[Reading, ...]:
        """Return the readings of `form`, whose case is its own, the likeliest first."""
        if not 0 < len(form) <= _MAX_WORD_LENGTH:
            return ()
        scores = self._score_lemmas(form)
        entry_scores = [
            (entry, score) for lemma, score in scores.items() for entry in self.find_entries(lemma)
        ]
        if form not in self.morphology.contractions:
            entry_scores += self._guess_entries(form, scores)
        if any(entry.part_of_speech for entry, _ in entry_scores):
            entry_scores = [(entry, score) for entry, score in entry_scores if entry.part_of_speech]
        is_participle = _PARTICIPLE_BONUS in scores.values()
        readings = [
            Reading(entry, score + self._score_entry(entry, form), is_participle)
            for entry, score in entry_scores
        ]
        return tuple(sorted(readings, key=lambda reading: -reading.score))

    def _score_lemmas(self, form: str) -> dict[str, float]:
        """Return a bonus for each lemma that the lemmatizer or the dictionary gives for `form`."""
        candidates = list_lemma_candidates(form, self.language)
        scores = dict.fromkeys(islice(self._filter_lemmas(form, candidates), 1), _LEMMATIZER_BONUS)
        # The lemma of an inflected participle is the participle, whose own lemma is the verb.
        stems = [] if scores else replace_endings(form, self.morphology.adjective_endings)
        for candidate in (*candidates[:2], *filter(self.find_entries, stems)):
            for lemma in self._filter_lemmas(form, self._list_base_lemmas(candidate)):
                if any(entry.part_of_speech == "verb" for entry in self.find_entries(lemma)) or not scores:
                    scores = dict.fromkeys(scores, 0.0) | {lemma: _PARTICIPLE_BONUS}
                    break
        if self.find_entries(form) and not any(self._is_form_of(form, lemma) for lemma in scores):
            # simplemma takes an adjective such as "bleich" for the imperative of its verb.
            is_stem = any(lemma in (form + "en", form + "n") for lemma in scores)
            scores.setdefault(form, _UNINFLECTED_BONUS * is_stem)
        for lemma in self._filter_lemmas(form, self._dictionary.find_lemmas(form)):
            scores.setdefault(lemma, 0.0)
        return scores or dict.fromkeys(self._filter_lemmas(form, self._iter_prefixed_lemmas(form)), 0.0)

    def _is_form_of(self, form: str, lemma: str) -> bool:
        """Return whether the headword `form` is only an old spelling or an inflection of `lemma`."""
        if lemma in list_spelling_variants(form, self.language):
            return True
        form_parts, lemma_parts = (
            {entry.part_of_speech for entry in self.find_entries(word)} for word in (form, lemma)
        )
        is_infinitive = form[-1] == lemma[-1]
        return form_parts <= lemma_parts & ({"adjective"} if is_infinitive else {"adjective", "verb"})

    def _iter_prefixed_lemmas(self, form: str) -> Iterator[str]:
        """Yield the lemmas that `form` has as a particle and a verb form: "hereinkamen" is "hereinkommen"."""
        for length in range(len(form) - 1, 1, -1):
            if (particle := form[:length]) in self.morphology.separable_particles:
                for reading in self.find_readings(form[length:]) or self.find_readings(
                    form[length:].removeprefix("zu")
                ):
                    if reading.entry.part_of_speech == "verb":
                        yield particle + reading.entry.lemma

    def _list_base_lemmas(self, lemma: str) -> list[str]:
        """Return what `lemma` may itself be a form of, if it has no entry or may be a participle."""
        parts_of_speech = {entry.part_of_speech for entry in self.find_entries(lemma)}
        if parts_of_speech & {"verb", "noun"} or (
            parts_of_speech and not lemma.endswith(self.morphology.participle_suffixes)
        ):
            return []
        base_lemmas = [
            find_listed_lemma(lemma, self.language),
            *replace_endings(lemma, self.morphology.participle_endings),
            *self._dictionary.find_lemmas(lemma),
        ]
        if not parts_of_speech:
            # simplemma lists some forms as lemmas, such as "stand", but not their relatives: "standen".
            base_lemmas += [
                find_listed_lemma(lemma + ending, self.language)
                for ending in self.morphology.plural_verb_endings
            ]
        return [base_lemma for base_lemma in base_lemmas if base_lemma and base_lemma != lemma]

    def _score_entry(self, entry: Entry, form: str) -> float:
        entries = self.find_entries(entry.lemma)
        score = self.get_frequency(entry.lemma) - _ENTRY_RANK_PENALTY * entries.index(entry)
        score += _WEIGHT_EXPONENT * math.log10(min(max(entry.weight, _MIN_WEIGHT), _MAX_WEIGHT))
        if entry.part_of_speech not in _UNINFLECTED_PARTS_OF_SPEECH:
            return score
        if entry.lemma != form:
            return score - _UNINFLECTED_BONUS
        return (
            score
            if any(other.part_of_speech == "adjective" for other in entries)
            else score + _UNINFLECTED_BONUS
        )

    def _guess_entries(self, form: str, known_lemmas: Iterable[str]) -> list[tuple[Entry, float]]:
        """Return the verbs and adjectives that `form` is a regular form of. simplemma lists no homographs."""
        known_lemmas = set(known_lemmas)
        endings_by_part_of_speech = {"verb": self.morphology.verb_endings}
        if not known_lemmas or self.morphology.capitalizes_nouns:  # Elsewhere, context cannot confirm it.
            endings_by_part_of_speech["adjective"] = self.morphology.adjective_endings
        return [
            (entry, -_GUESS_PENALTY)
            for part_of_speech, endings in endings_by_part_of_speech.items()
            for lemma in dict.fromkeys(replace_endings(form, endings))
            if lemma not in known_lemmas and form[0].islower()
            for entry in self.find_entries(lemma)
            if entry.part_of_speech == part_of_speech
        ]

    def _filter_lemmas(self, form: str, lemmas: Iterable[str]) -> Iterator[str]:
        """Yield those of `lemmas` that have an entry, and a capital only if `form` has one."""
        return (
            lemma for lemma in lemmas if lemma[0].isupper() == form[0].isupper() and self.find_entries(lemma)
        )
