"""The words of a clause that belong to its verb: a separated particle, and a reflexive pronoun."""

from collections.abc import Iterator
from itertools import accumulate

from flashmt.dictionary.entries import Entry
from flashmt.mining.occurrences import Confidence, Occurrence
from flashmt.mining.readings import Lexicon, Reading

_MAX_PARTICLE_DISTANCE = 40  # In tokens.
_DECLINED_ENDINGS = ("em", "er", "es")  # Those of an attribute that no finite verb has.


def attach_particles(
    lexicon: Lexicon,
    words: list[str],
    readings: list[tuple[Reading, ...]],
    occurrences: dict[int, Occurrence],
) -> None:
    """Join each verb with a particle that ends its clause: "stand früh auf" is "aufstehen"."""
    particles = lexicon.morphology.separable_particles
    for index, word in enumerate(words):
        if word not in particles or index not in occurrences or not _is_clause_end(lexicon, words, index):
            continue
        for verb_index, verb in _iter_finite_verbs(words, readings, occurrences, index):
            entries = lexicon.find_entries(word + verb.lemma)
            occurrence = occurrences[verb_index]
            if entry := next(
                (entry for entry in entries if entry.part_of_speech == verb.part_of_speech), None
            ):
                spans = occurrence.spans + occurrences.pop(index).spans
                occurrences[verb_index] = Occurrence(entry, Confidence.HIGH, spans)
                break
            # The dictionary may lack the compound, which does not mean what its verb does.
            occurrences[verb_index] = occurrence._replace(
                confidence=min(occurrence.confidence, Confidence.MEDIUM)
            )
        else:
            occurrences[index] = occurrences[index]._replace(confidence=Confidence.MEDIUM)


def _is_clause_end(lexicon: Lexicon, words: list[str], index: int) -> bool:
    """Return whether `words[index]` ends a clause, and is not in a pair such as "hin und her"."""
    particles, coordinators = lexicon.morphology.separable_particles, lexicon.morphology.coordinators
    first, second, third, *_ = *words[index + 1 : index + 4], ".", ".", "."
    if index >= 2 and words[index - 1] in coordinators and words[index - 2] in particles:
        return False
    if first in coordinators:
        return second not in particles or (third[0].isalpha() and second != words[index])
    return not first[0].isalnum() and first not in '»„"“'


def _iter_finite_verbs(
    words: list[str],
    readings: list[tuple[Reading, ...]],
    occurrences: dict[int, Occurrence],
    particle_index: int,
) -> Iterator[tuple[int, Entry]]:
    """Yield the index and entry of each verb that the particle may belong to, the nearest first."""
    is_same_clause = True
    start = max(particle_index - _MAX_PARTICLE_DISTANCE, 0)
    for index in reversed(range(start, particle_index)):
        if words[index] in ";:.!?":
            return
        is_same_clause = is_same_clause and words[index][0].isalnum()
        if index not in occurrences or len(occurrences[index].spans) > 1:
            continue
        is_verb = is_verb_entry(occurrences[index].entry)
        # Between commas, a clause's last verb is that of an inserted clause.
        if not is_same_clause and words[index + 1] == "," and "," in words[start:index]:
            continue
        for reading in readings[index]:
            if is_verb_entry(reading.entry) and (is_verb or is_same_clause):
                yield index, reading.entry
        if is_verb and is_same_clause and not words[index].startswith("ge"):
            return


def mark_reflexive_verbs(
    lexicon: Lexicon,
    words: list[str],
    readings: list[tuple[Reading, ...]],
    occurrences: dict[int, Occurrence],
) -> None:
    """Mark the verbs in each clause that has a reflexive pronoun."""
    subjects = lexicon.morphology.subject_by_object_pronoun
    pronouns = lexicon.morphology.reflexive_pronouns.intersection(words)
    # "mich" is reflexive if "ich" is the only subject pronoun.
    sentence_subjects = lexicon.morphology.verb_markers.intersection(words)
    pronouns |= {pronoun for pronoun, subject in subjects.items() if {subject} == sentence_subjects}
    if not pronouns:
        return
    clause_indices = list(
        accumulate(not word[0].isalnum() or word in lexicon.morphology.coordinators for word in words)
    )
    reflexive_clauses = {
        clause for clause, word in zip(clause_indices, words, strict=True) if word in pronouns
    }
    for index, occurrence in occurrences.items():
        is_attribute = readings[index][0].is_participle and words[index].endswith(_DECLINED_ENDINGS)
        is_verb = occurrence.entry.part_of_speech == "verb" and not is_attribute
        if is_verb and clause_indices[index] in reflexive_clauses:
            occurrences[index] = occurrence._replace(is_reflexive=True)


def is_verb_entry(entry: Entry) -> bool:
    """Return whether `entry` is a German or Dutch verb. Without a part of speech, its ending decides."""
    return entry.part_of_speech in ("verb", "") and entry.lemma.endswith("n") and entry.lemma.islower()
