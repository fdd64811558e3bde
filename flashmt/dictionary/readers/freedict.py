"""Parsing of the text that FreeDict generates from its TEI files.

An article starts with `headword /reading/ <tags>`. Its senses follow, numbered if there are several, and then
indented examples, notes, synonyms and cross-references. Dictionaries converted from Ding have an article for
each sense of each synonym, and after those one for each inflected form and related phrase.
"""

import re
from typing import NamedTuple

from rapidfuzz import fuzz

from flashmt.dictionary.entries import REFLEXIVE_LABEL
from flashmt.dictionary.grammar import PLURAL_GENDER, parse_grammar_tags
from flashmt.dictionary.readers.complements import remove_complements
from flashmt.dictionary.readers.definitions import split_glosses
from flashmt.dictionary.records import FormRecord, Records, SenseRecord, compute_position_prior
from flashmt.formats.tables.scripts import is_kana

_JAPANESE_HEADWORD_PATTERN = re.compile(r"([^\s,]+) /[^/]*/")
_COMMON_WORD_PATTERN = re.compile(r"\[(?:ichi|news|spec|gai)1\]")
_KANA_NOTE = "word usually written using kana alone"
# JMdict's notes precede the first gloss without a separator.
_JMDICT_NOTE_PATTERN = re.compile(
    rf"Note: ({_KANA_NOTE}|abbreviation|colloquialism|idiomatic expression|onomatopoeic or mimetic word"
    r"|yojijukugo|[a-z ]+ \(\w+go\) language)(?: \(.*\)$)?"
)
_LEADING_REFERENCES_PATTERN = re.compile(r"^(?:\{[^{}]*\},? ?)+")
_SENSE_NUMBER_PATTERN = re.compile(r"\d+\.(?: |$)")
_LABEL_PATTERN = re.compile(r"\[([^\[\]]*)\]")
_LEADING_LABELS_PATTERN = re.compile(r"(?:\s*\[[^\[\]]*\])*")
# An abbreviation follows its gloss without a space, and precedes its own reading.
_ABBREVIATION_PATTERN = re.compile(
    r"(?:(?<=>)[^,<>]{1,20}|(?<=[a-z.?!\] ])[A-Z][A-Z\d/.]{1,9})?,  /[^/]*/(?: [^,<> ]{1,20},  /[^/]*/)*"
)
_GLOSS_LABEL_PATTERN = re.compile(
    r"(?<=[^\s\]]) (?:\[[^\[\]]*\]  ){0,3}"
    r"\[(coll\.|slang|vulg\.|pej\.|humor\.|formal|poet\.|dated|archaic|obs\.|rare)\]"
)
_ANNOTATION_PATTERN = re.compile(r" <[^<>]*>| ?\[[^\[\]]*\]| \d+\.$")
_GLOSS_SEPARATOR_PATTERN = re.compile(r", (?![^()]{0,100}\))")
_FORM_PREFIX_PATTERN = re.compile(r"(?:(?:ich|du|er|sie|es|wir|ihr|am)[/ ])+")
_MAX_ARTICLE_LENGTH = 20_000
_MAX_HEAD_LENGTH = 1000
_MAX_GROUP_SIZE = 50
_MAX_SYNONYM_COUNT = 6
_MIN_FORM_SIMILARITY = 60
_MAX_FORM_LENGTH_DIFFERENCE = 4

_SECONDARY_SYNONYM_FACTOR = 0.6
_RELATED_ARTICLE_FACTOR = 0.6
_COMMON_WORD_FACTOR = 5


class _Body(NamedTuple):
    sense_lines: list[str]
    tags: str
    notes: list[str]
    examples: list[tuple[str, str]]
    synonyms: list[str]
    references: list[str]


class FreeDictParser:
    """Parses articles in the order of the file, which tells a word's forms from its own senses."""

    def __init__(self) -> None:
        self._main_headwords: list[str] = []
        self._group_lemmas: list[str] = []
        self.has_sense_order = False
        """Whether the articles are from JMdict, which lists common senses first."""

    def parse_article(self, text: str) -> Records:
        """Yield the senses and forms in the `text` of one article."""
        head, *lines = text[:_MAX_ARTICLE_LENGTH].strip("\n").split("\n")
        body = _parse_body(lines)
        if not body.sense_lines:
            return
        head = head[:_MAX_HEAD_LENGTH].rstrip()
        headword, reading, tags = _split_head(head)
        if reading and headword[-1] >= "\u3040" and _JAPANESE_HEADWORD_PATTERN.search(head):
            self.has_sense_order = True
            yield from _parse_japanese_article(head, body)
            return
        if not headword or "…" in (headword[0], headword[-1]):  # A part of compounds.
            return
        is_related, is_secondary = self._update_group(headword, body)
        part_of_speech, gender = parse_grammar_tags(tags)
        is_plural = "pl" in tags.split(", ") and part_of_speech in ("", "noun")
        is_inflected = is_related and (not tags or is_plural)
        if is_plural:
            part_of_speech, gender = "noun", PLURAL_GENDER
        lemma, pattern = headword, ""
        if _may_have_complements(headword) and (core := remove_complements(headword)) and " " not in core:
            lemma, pattern, reading = core, headword, ""
            part_of_speech = part_of_speech or ("verb" if core.islower() and core.endswith("n") else "")
        if not is_inflected:
            self._group_lemmas.append(lemma)
        elif form_record := self._find_form_record(lemma):
            yield form_record
        elif pattern:
            is_inflected = False

        # An editor gives more examples and related phrases to the senses that are in common use.
        prior = (1 + len(body.examples) + len(body.references) / 4) ** 0.5
        prior *= _SECONDARY_SYNONYM_FACTOR**is_secondary * _RELATED_ARTICLE_FACTOR**is_related
        is_reflexive = "refl" in tags or "sich" in pattern.split()
        for index, line in enumerate(body.sense_lines):
            labels = (_find_labels(line) if line[0] == "[" else []) + [REFLEXIVE_LABEL] * is_reflexive
            glosses = _parse_glosses(line)
            is_place = "geogr." in labels and lemma[0].isupper() and "".join(glosses)[:1].isupper()
            yield SenseRecord(
                lemma,
                glosses,
                "name" if is_place else part_of_speech,
                gender,
                # eSpeak, which made most readings, marks its failures and its switches of language.
                "" if "?" in reading or "(" in reading or " " in lemma else reading,
                labels,
                body.notes[0] if body.notes else "",
                () if index else body.examples,
                body.synonyms[:_MAX_SYNONYM_COUNT],
                pattern,
                round(prior * compute_position_prior(index) ** 0.5, 2),
                is_inflected,
            )

    def _update_group(self, headword: str, body: _Body) -> tuple[bool, bool]:
        """Return whether the article is related to the last main ones, and whether it is their synonym."""
        main_headwords = self._main_headwords
        del self._group_lemmas[:-_MAX_GROUP_SIZE], main_headwords[_MAX_GROUP_SIZE:]
        if main_headwords:
            if body.references[: len(main_headwords)] == main_headwords:
                return True, False
            if main_headwords[-1] in body.synonyms:
                main_headwords.append(headword)
                return False, True
        self._main_headwords = [headword]
        self._group_lemmas = []
        return False, False

    def _find_form_record(self, headword: str) -> FormRecord | None:
        """Return `headword` as a form of the most similar lemma in its group, or None if none is similar."""
        prefix_match = _FORM_PREFIX_PATTERN.match(headword)
        form = headword[prefix_match.end() :] if prefix_match else headword
        if " " in form:
            return None
        best_similarity, best_lemma = 0.0, ""
        stem = form.removeprefix("ge")
        for lemma in self._group_lemmas:
            if (
                abs(len(form) - len(lemma)) <= _MAX_FORM_LENGTH_DIFFERENCE
                and form.islower() == lemma.islower()
            ):
                similarity = fuzz.ratio(form if lemma.startswith("ge") else stem, lemma)
                if similarity >= best_similarity:
                    best_similarity, best_lemma = similarity, lemma
        return FormRecord(form, best_lemma) if best_similarity >= _MIN_FORM_SIMILARITY else None


def _split_head(head: str) -> tuple[str, str, str]:
    """Return the headword, the first reading and the tags of an article's first line."""
    tags = ""
    if head.endswith(">") and " <" in head:
        head, _, tags = head[:-1].rpartition(" <")
    start = head.find(" /", 1)
    while start > 0 and head.startswith(" / ", start):  # A slash between alternatives.
        start = head.find(" /", start + 1)
    return (head, "", tags) if start < 0 else (head[:start], head[start + 2 :].partition("/")[0], tags)


def _may_have_complements(headword: str) -> bool:
    return " " in headword and (
        ". " in headword or "(" in headword or "sich " in headword or headword.endswith(".")
    )


def _parse_body(lines: list[str]) -> _Body:
    sense_lines: list[str] = []
    tags = ""
    notes: list[str] = []
    examples = []
    synonyms: list[str] = []
    references: list[str] = []
    is_sense_expected = True
    for line in lines:
        if not (text := line.strip()):
            continue
        if line.startswith(" see: "):
            references = text[6:-1].split("}, {")
        elif line.startswith("   Synonym"):
            synonyms = text.partition("{")[2][:-1].split("}, {")
        elif is_sense_expected and (match := _JMDICT_NOTE_PATTERN.match(text)):
            notes += [match[1]] * (not sense_lines)
            if gloss_text := text[match.end() :]:
                sense_lines.append(gloss_text)
                is_sense_expected = False
        elif text.startswith("Note: "):
            # The rest of a sense's glosses follow the note of one gloss.
            note, *glosses = text[6:].split(", ") if "<" in text else [text[6:]]
            notes.append(note)
            if glosses and sense_lines:
                sense_lines[-1] += ", " + ", ".join(glosses)
        elif line.startswith('      "'):
            example, _, translation = text[1:].partition('"  - ')
            examples.append((example.removesuffix('"'), translation))
        else:
            if match := _SENSE_NUMBER_PATTERN.match(line):
                text, is_sense_expected = line[match.end() :].strip(), True
            if text.startswith("{"):
                text = _LEADING_REFERENCES_PATTERN.sub("", text)
            if text.startswith("(") and text.endswith(")"):
                tags = tags or text
            elif text and is_sense_expected:
                sense_lines.append(text)  # Later lines of the sense define it in the headword's language.
                is_sense_expected = False
    return _Body(sense_lines, tags, notes, examples, synonyms, references)


def _find_labels(line: str) -> list[str]:
    """Return the labels before the first gloss. Later labels describe a gloss, not the sense."""
    match = _LEADING_LABELS_PATTERN.match(line)
    return _LABEL_PATTERN.findall(match[0]) if match else []


def _parse_glosses(line: str) -> list[str]:
    if ",  /" in line:
        line = _ABBREVIATION_PATTERN.sub("", line)
    if "[" in line:
        line = _GLOSS_LABEL_PATTERN.sub(r" (\1)", line)
    if "[" in line or "<" in line or line.endswith("."):
        line = _ANNOTATION_PATTERN.sub("", line)
    line = line.replace("\u2010", "-")
    if ", " not in line:
        return [gloss] if (gloss := line.strip()) else []
    return [gloss for item in _GLOSS_SEPARATOR_PATTERN.split(line) if (gloss := item.strip())]


def _parse_japanese_article(head: str, body: _Body) -> Records:
    """Parse an article converted from JMdict, whose head lists the spellings and then the readings."""
    lemma, *spellings = _JAPANESE_HEADWORD_PATTERN.findall(head)
    reading = "" if is_kana(lemma) else next(filter(is_kana, spellings), "")
    if reading and body.notes[:1] == [_KANA_NOTE]:
        lemma, reading, spellings = reading, "", [lemma, *spellings]
    part_of_speech = parse_grammar_tags(body.tags).part_of_speech
    prior = _COMMON_WORD_FACTOR ** bool(_COMMON_WORD_PATTERN.search(head))
    yield from (FormRecord(spelling, lemma) for spelling in spellings)
    for index, line in enumerate(body.sense_lines):
        sense_prior = prior * compute_position_prior(index)
        glosses = split_glosses(_LABEL_PATTERN.sub("", line))
        yield SenseRecord(lemma, glosses, part_of_speech, "", reading, _find_labels(line), prior=sense_prior)
