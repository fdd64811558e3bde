"""Conversion of dictionary entries to notes, which have the columns of a word list."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from flashmt.dictionary.articles import add_article
from flashmt.dictionary.entries import Entry, Sense
from flashmt.dictionary.grammar import PLURAL_GENDER
from flashmt.dictionary.ranking import remove_placeholders
from flashmt.formats.bundle import BundleNote, NoteBundle
from flashmt.rendering.fields import convert_text_to_html, join_fields
from flashmt.rendering.notetype import FORWARD_ORDINAL, build_table_note_type

WORD_NOTE_TYPE = build_table_note_type(
    ["front", "back", "reading", "example", "translation"],
    "front",
    "back",
    ["reading", "example", "translation"],
    "Dictionary word",
)

_MAX_SENSE_COUNT = 3
_MAX_GLOSS_COUNT = 4
_MAX_MEANING_LENGTH = 50
_MAX_FIRST_GLOSS_LENGTH = 120
_MIN_RELATIVE_WEIGHT = 0.3
_MIN_ATTESTED_WEIGHT = 2.5  # A sense reaches it only through examples or phrases.
_MIN_ATTESTED_RELATIVE_WEIGHT = 0.06
_MIN_HOMOGRAPH_WEIGHT = 0.3
_MIN_VARIANT_SIMILARITY = 80
_MAX_EXAMPLE_LENGTH = 90
_MODAL_GLOSSES = frozenset(
    {"can", "could", "may", "might", "must", "ought", "shall", "should", "will", "would"}
)


class WordNote(NamedTuple):
    """The columns of a note. `example` is HTML, and the others are plain text."""

    front: str
    back: str
    reading: str = ""
    example: str = ""
    occurrences: float | None = None
    translation: str = ""
    """Of `example`."""


def format_headword(entry: Entry) -> str:
    """Return the lemma as it is learned: a noun with its article, a reflexive verb with its pronoun."""
    if entry.citation_form:
        return entry.citation_form
    if entry.part_of_speech == "noun" and entry.gender:
        return add_article(entry.lemma, entry.gender, entry.language)
    return f"sich {entry.lemma}" if _is_cited_as_reflexive(entry) else entry.lemma


def summarize_meaning(entry: Entry) -> str:
    """Return the best glosses of the first senses, short enough for the back of a card."""
    senses = _select_senses(entry)
    glosses_by_sense: list[list[str]] = [[] for _ in senses]
    seen_glosses: set[str] = set()
    # The first gloss of each sense comes before the second gloss of any.
    for gloss_index in range(2 if len(senses) > 1 else 3):
        for sense, glosses in zip(senses, glosses_by_sense, strict=True):
            if gloss_index >= len(sense.glosses) - sense.rare_gloss_count or (gloss_index and not glosses):
                continue
            gloss = _shorten_gloss(sense.glosses[gloss_index])
            is_redundant = any(_are_similar_glosses(gloss, seen) for seen in seen_glosses)
            length = sum(map(len, seen_glosses)) + len(gloss)
            if not seen_glosses or (
                not is_redundant and length <= _MAX_MEANING_LENGTH and len(seen_glosses) < _MAX_GLOSS_COUNT
            ):
                seen_glosses.add(gloss)
                glosses.append(gloss)
    meaning = "; ".join(
        _format_sense(entry, sense, glosses)
        for sense, glosses in zip(senses, glosses_by_sense, strict=True)
        if glosses
    )
    # The article alone would make "die Leute" a feminine noun.
    return meaning + " (pl.)" * (entry.gender == PLURAL_GENDER)


def build_word_note(entry: Entry, example: str | None = None, occurrences: float | None = None) -> WordNote:
    """Return the note for `entry`. If the HTML `example` is None, use the first sense's own, if any."""
    translation = ""
    if example is None:
        candidates = [
            candidate
            for candidate in entry.senses[0].examples
            if len(candidate.text) <= _MAX_EXAMPLE_LENGTH
            and "/" not in candidate.text + candidate.translation
        ]
        text, translation = min(
            candidates,
            key=lambda candidate: (
                not candidate.text.endswith((".", "!", "?", "。")),
                len(candidate.translation),
            ),
            default=("", ""),
        )
        example = convert_text_to_html(text)
    return WordNote(
        format_headword(entry), summarize_meaning(entry), entry.reading, example, occurrences, translation
    )


def build_homograph_note(entries: Sequence[Entry], occurrences: float | None = None) -> WordNote:
    """Return the note for the first of `entries`, with the meaning of a common homograph: "to be; his"."""
    first_entry, *other_entries = entries
    note = build_word_note(first_entry, occurrences=occurrences)
    for entry in other_entries:
        if (
            entry.dictionary_name == first_entry.dictionary_name
            and entry.weight >= _MIN_HOMOGRAPH_WEIGHT * first_entry.weight
            and format_headword(entry) == note.front
        ):
            gloss = _shorten_gloss(entry.senses[0].glosses[0])
            if gloss not in note.back and len(note.back) + len(gloss) <= _MAX_MEANING_LENGTH:
                note = note._replace(back=f"{note.back}; {_format_sense(entry, entry.senses[0], [gloss])}")
    return note


def orient_note(note: WordNote, *, word_on_back: bool) -> WordNote:
    """Return `note` for a deck that has its words on the back if `word_on_back`, else on the front."""
    return note._replace(front=note.back, back=note.front) if word_on_back else note


def convert_note_to_fields(note: WordNote) -> list[str]:
    """Return the HTML of each field of `WORD_NOTE_TYPE`."""
    front, back, reading, translation = map(
        convert_text_to_html, (note.front, note.back, note.reading, note.translation)
    )
    return [front, back, reading, note.example, translation]


def build_note_bundle(notes: Sequence[WordNote]) -> NoteBundle:
    """Return a bundle with one note and one card for each of `notes`, in order, that names no deck."""
    bundle = NoteBundle("word list")
    type_index = bundle.register_note_type(WORD_NOTE_TYPE)
    for note in notes:
        fields = join_fields(convert_note_to_fields(note))
        bundle.add_note(BundleNote(type_index, fields, occurrences=note.occurrences), [FORWARD_ORDINAL], "")
    return bundle


def _select_senses(entry: Entry) -> list[Sense]:
    first_sense, *other_senses = entry.senses
    min_weight = min(
        _MIN_RELATIVE_WEIGHT * first_sense.weight,
        max(_MIN_ATTESTED_WEIGHT, _MIN_ATTESTED_RELATIVE_WEIGHT * first_sense.weight),
    )
    return [first_sense, *(sense for sense in other_senses if sense.weight >= min_weight)][:_MAX_SENSE_COUNT]


def _are_similar_glosses(gloss: str, other: str) -> bool:
    """Return whether one gloss has all words of the other, or both are spellings of one word."""
    words, other_words = set(gloss.lower().split()), set(other.lower().split())
    return words >= other_words or words <= other_words or fuzz.ratio(gloss, other) >= _MIN_VARIANT_SIMILARITY


def _is_cited_as_reflexive(entry: Entry) -> bool:
    return entry.language.startswith("de") and all(sense.is_reflexive for sense in _select_senses(entry))


def _shorten_gloss(gloss: str) -> str:
    gloss = remove_placeholders(gloss)
    if len(gloss) <= _MAX_FIRST_GLOSS_LENGTH:
        return gloss
    return gloss[:_MAX_FIRST_GLOSS_LENGTH].rpartition(" ")[0] + "…" if " " in gloss else gloss[:40] + "…"


def _format_sense(entry: Entry, sense: Sense, glosses: list[str]) -> str:
    # JMdict has "to" wherever it belongs, and also lists endings as verbs.
    if entry.part_of_speech == "verb" and entry.native_language == "en" and entry.language != "ja":
        glosses = [
            gloss if gloss.startswith("to ") or gloss.partition(" ")[0] in _MODAL_GLOSSES else f"to {gloss}"
            for gloss in glosses
        ]
    has_mark = sense.is_reflexive and not _is_cited_as_reflexive(entry)
    return ", ".join(glosses) + " (reflexive)" * has_mark
