"""Assigns each word of a text to a dictionary entry, by its form and its neighbours."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from flashmt.dictionary.entries import Entry
from flashmt.language.frequency import get_zipf_frequency, has_frequency_data
from flashmt.language.lemmas import find_listed_lemma
from flashmt.language.romanization import convert_to_hiragana
from flashmt.language.tags import get_base_language
from flashmt.language.tokens import Token, load_tokenizer
from flashmt.mining.casing import CaseStatistics, Position, iter_positions
from flashmt.mining.occurrences import Confidence, Occurrence, Sentence
from flashmt.mining.readings import Lexicon, Reading
from flashmt.mining.verbs import attach_particles, is_verb_entry, mark_reflexive_verbs
from flashmt.progress import ProgressCallback

_PROGRESS_INTERVAL_SENTENCES = 100
# Scores are on the Zipf scale, as in `Reading`.
_CONTEXT_BONUS = 2.0
_ATTRIBUTE_BONUS = 1.4
_GENDER_MISMATCH_PENALTY = 1.0
_MIN_CERTAIN_MARGIN = 1.0
_MIN_ENGLISH_MARGIN = 1.2
_MIN_FOREIGN_WORD_COUNT = 3
_MIN_FOREIGN_FRACTION = 0.6
_NON_WORD_PATTERN = re.compile(r"[\d@/.]")
_ROMAN_NUMERAL_PATTERN = re.compile(r"M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")


class _Form(NamedTuple):
    """What is known about a token without its neighbours."""

    readings: tuple[Reading, ...] = ()
    max_confidence: Confidence = Confidence.HIGH
    missing_word: str = ""
    """The token in its own case, if it is a word without a reading."""
    looks_foreign: bool = False


def analyze_sentences(texts: Sequence[str], lexicon: Lexicon, report: ProgressCallback) -> list[Sentence]:
    """Analyze `texts`, which are all the sentences of one text."""
    tokenize = load_tokenizer(lexicon.language)
    token_lists = []
    for index, text in enumerate(texts):
        if index % _PROGRESS_INTERVAL_SENTENCES == 0:
            report("Splitting into words", 0.2 * index / len(texts))
        token_lists.append(list(_split_unlisted_compounds(tokenize(text), lexicon)))
    analyzer = _SentenceAnalyzer(lexicon, CaseStatistics(token_lists, lexicon.morphology))
    sentences = []
    for index, (text, tokens) in enumerate(zip(texts, token_lists, strict=True)):
        if index % _PROGRESS_INTERVAL_SENTENCES == 0:
            report("Looking up words", 0.2 + 0.8 * index / len(texts))
        sentences.append(analyzer.analyze_sentence(text, tokens))
        tokens.clear()
    return sentences


def _split_unlisted_compounds(tokens: list[Token], lexicon: Lexicon) -> Iterator[Token]:
    """Split each word at its hyphens, as in "dit-il", unless the dictionary has it whole."""
    for token in tokens:
        text = token.text
        if "-" not in text[1:] or lexicon.find_readings(text) or lexicon.find_readings(text.lower()):
            yield token
        else:
            yield from (Token(match[0], token.start + match.start()) for match in re.finditer("[^-]+", text))


class _SentenceAnalyzer:
    def __init__(self, lexicon: Lexicon, case_statistics: CaseStatistics) -> None:
        self._lexicon = lexicon
        self._morphology = lexicon.morphology
        self._case_statistics = case_statistics
        self._detects_english = (
            has_frequency_data(lexicon.language) and get_base_language(lexicon.language) != "en"
        )
        self._get_form = cache(self._resolve_form)

    def analyze_sentence(self, text: str, tokens: list[Token]) -> Sentence:
        """Return the analysis of `text`, which has `tokens`."""
        forms = [
            self._get_form(token.text, position) if token.lemmas is None else self._resolve_lemmas(token)
            for token, position in zip(tokens, iter_positions(tokens), strict=True)
        ]
        sentence = Sentence(text)
        occurrences: dict[int, Occurrence] = {}
        words = [token.text.lower() for token in tokens]
        for index in _list_native_indices(forms):
            form, token = forms[index], tokens[index]
            if form.missing_word:
                sentence.missing_words.append(form.missing_word)
            elif form.readings:
                entry, confidence = self._select_reading(form.readings, tokens, words, index)
                span = token.start, token.start + len(token.text)
                confidence = min(confidence, form.max_confidence, self._limit_confidence(entry, words, index))
                if text.startswith("- ", span[1]):  # The first part of a compound, as in "Ein- und Ausgang".
                    confidence = Confidence.LOW
                occurrences[index] = Occurrence(entry, confidence, (span,))
        readings = [form.readings for form in forms]
        attach_particles(self._lexicon, words, readings, occurrences)
        mark_reflexive_verbs(self._lexicon, words, readings, occurrences)
        sentence.occurrences = list(occurrences.values())
        return sentence

    def _resolve_lemmas(self, token: Token) -> _Form:
        """Return the form of a token whose tokenizer has given its lemmas."""
        if not token.lemmas or not token.text.isalpha() or token.text.isascii():
            return _Form()
        entries = next(filter(None, map(self._lexicon.find_entries, token.lemmas)), ())
        if not entries:
            return _Form(missing_word=token.lemmas[0])
        hiragana = convert_to_hiragana(token.reading)
        return _Form((Reading(max(entries, key=lambda entry: _score_reading(entry, hiragana)), 0),))

    def _resolve_form(self, text: str, position: Position) -> _Form:
        if not text[0].isalpha() or _NON_WORD_PATTERN.search(text):
            return _Form()
        statistics = self._case_statistics
        is_heading = position is Position.UPPERCASE and not statistics.is_uppercase_text
        if text.endswith("'"):
            text = self._morphology.elisions.get(text[:-1].lower(), text)
        if (is_heading and _ROMAN_NUMERAL_PATTERN.fullmatch(text)) or statistics.is_surname(text):
            return _Form()
        spellings = statistics.list_spellings(text, position)
        # A lone capital can be an initial or a numeral, and a heading can be a name.
        is_doubtful = is_heading or (len(text) == 1 and text.isupper() and position is not Position.MEDIAL)
        looks_english = self._looks_english(text)
        for spelling in spellings:
            if (readings := self._lexicon.find_readings(spelling)) and self._is_common_word(
                spelling, readings
            ):
                return _Form(readings, Confidence.LOW if is_doubtful else Confidence.HIGH, "", looks_english)
        spelling = spellings[0]
        is_noun = self._morphology.capitalizes_nouns and statistics.has_determiner(text)
        if is_noun and (readings := self._lexicon.find_readings(spelling.lower())):
            return _Form(readings, Confidence.LOW)  # A verb or an adjective is used as a noun.
        is_listed = find_listed_lemma(spelling, self._lexicon.language) is not None
        if text[0].isupper() and not is_noun and (spelling[0].isupper() or not (is_listed or looks_english)):
            return _Form()
        is_missing = len(text) > 1 and not is_heading and not (looks_english and not is_listed)
        return _Form(
            missing_word=spelling * is_missing,
            looks_foreign=looks_english or (not is_listed and self._lexicon.has_lemmatizer),
        )

    def _is_common_word(self, spelling: str, readings: tuple[Reading, ...]) -> bool:
        """Return whether `spelling` is neither a name nor a letter, although the dictionary has it."""
        part_of_speech = readings[0].entry.part_of_speech
        if len(spelling) == 1 and spelling.lower() != spelling.upper() and part_of_speech == "noun":
            return False
        if not spelling[0].isupper():
            return True
        if self._morphology.capitalizes_nouns:
            return bool(part_of_speech) or self._case_statistics.has_determiner(spelling)
        return part_of_speech in ("pronoun", "adjective")

    def _looks_english(self, text: str) -> bool:
        return (
            self._detects_english
            and text.isascii()
            and get_zipf_frequency(text, "en") - self._lexicon.get_frequency(text) > _MIN_ENGLISH_MARGIN
        )

    def _limit_confidence(self, entry: Entry, words: list[str], index: int) -> Confidence:
        """Return the highest confidence in `entry` for `words[index]`, where that may be a derived word."""
        word = words[index]
        if not self._morphology.capitalizes_nouns or entry.part_of_speech != "noun":
            return Confidence.HIGH
        if word == entry.lemma.lower() or not any(map(is_verb_entry, self._lexicon.find_entries(word))):
            return Confidence.HIGH
        # "Weinen" is a plural of "Wein", but a verb's infinitive after a singular article.
        genders = self._morphology.determiners.get(words[index - 1], "") if index else ""
        is_verb_likelier = self._lexicon.get_frequency(word) > self._lexicon.get_frequency(entry.lemma)
        is_verb = genders in ("n", "mn") or (is_verb_likelier and not genders)
        return Confidence.LOW if is_verb else Confidence.MEDIUM

    def _is_verb_expected(self, words: list[str], index: int) -> bool:
        """Return whether `words[index]` follows a pronoun or a negation that announces a verb."""
        morphology = self._morphology
        if index == 0 or words[index - 1] not in morphology.verb_markers:
            return False
        if index == 1 or not morphology.separable_particles:
            return True
        # In German and Dutch, the verb follows only a subject that starts its clause.
        return not words[index - 2][0].isalpha() or words[index - 2] in morphology.coordinators

    def _select_reading(
        self, readings: tuple[Reading, ...], tokens: list[Token], words: list[str], index: int
    ) -> tuple[Entry, Confidence]:
        """Return the likeliest of `readings` for `tokens[index]`. `words` are the tokens in lower case."""
        if len(readings) == 1:
            return readings[0].entry, Confidence.HIGH
        genders = self._morphology.determiners.get(words[index - 1]) if index else None
        expects_verb = self._is_verb_expected(words, index)
        inflection_bonus = 0.0
        if self._morphology.capitalizes_nouns:  # A German adjective is inflected only in a noun phrase.
            if any(token.text.istitle() for token in tokens[index + 1 : index + 2]):
                inflection_bonus = _ATTRIBUTE_BONUS
            elif not genders:
                inflection_bonus = -_CONTEXT_BONUS / 2

        def compute_score(reading: Reading) -> float:
            entry, score, is_participle = reading
            match entry.part_of_speech:
                case "noun" if genders:
                    is_mismatch = entry.gender[:1] in "mfn" and entry.gender[:1] not in genders
                    return score + _CONTEXT_BONUS - _GENDER_MISMATCH_PENALTY * is_mismatch
                case "noun" if expects_verb:
                    return score - _CONTEXT_BONUS
                case "verb" if expects_verb:
                    return score + _CONTEXT_BONUS
                case "verb" if genders and not is_participle:
                    return score - _CONTEXT_BONUS / 2
                case "adjective" if entry.lemma != words[index] and not is_participle:
                    return score + inflection_bonus
            return score

        best, runner_up, *_ = sorted(readings, key=compute_score, reverse=True)
        is_certain = compute_score(best) - compute_score(runner_up) >= _MIN_CERTAIN_MARGIN
        return best.entry, Confidence.HIGH if is_certain else Confidence.MEDIUM


def _score_reading(entry: Entry, hiragana: str) -> tuple[bool, bool]:
    """Return a sort key for how well `entry` fits a Japanese token that is pronounced `hiragana`."""
    return entry.reading == hiragana, entry.reading[:1] == hiragana[:1]


def _list_native_indices(forms: list[_Form]) -> list[int]:
    """Return the indices of the words of a sentence, except those in a foreign passage."""
    indices = [
        index for index, form in enumerate(forms) if form.readings or form.missing_word or form.looks_foreign
    ]
    flags = [forms[index].looks_foreign for index in indices]
    foreign_count = sum(flags)
    if foreign_count >= max(_MIN_FOREIGN_WORD_COUNT, _MIN_FOREIGN_FRACTION * len(flags)):
        return []
    # One such word alone can be a loanword or a homograph, such as German "Not".
    padded_flags = [False, *flags, False]
    return [
        index
        for offset, index in enumerate(indices)
        if not (
            flags[offset] and forms[index].readings and (padded_flags[offset] or padded_flags[offset + 2])
        )
    ]
