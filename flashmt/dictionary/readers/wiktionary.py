"""Reader for the JSON Lines that Wiktextract makes of Wiktionary, and kaikki.org publishes."""

import json
from pathlib import Path
from typing import Any

from flashmt.dictionary.entries import REFLEXIVE_LABEL
from flashmt.dictionary.grammar import GENDER_BY_TAG, PLURAL_GENDER, parse_grammar_tags
from flashmt.dictionary.readers.definitions import split_glosses
from flashmt.dictionary.readers.files import iterate_lines, open_decompressed
from flashmt.dictionary.records import (
    DictionaryMetadata,
    FormRecord,
    Records,
    SenseRecord,
    compute_position_prior,
)
from flashmt.errors import FlashmtError
from flashmt.formats.limits import BYTES_PER_GB
from flashmt.language.tags import get_base_language
from flashmt.progress import ProgressCallback

MAX_WIKTIONARY_BYTES = 30 * BYTES_PER_GB  # The file is streamed, and may hold every language.
_CREDIT = "Wiktionary's contributors, extracted by Wiktextract (https://kaikki.org). CC BY-SA 4.0 and GFDL."
_MAX_EXAMPLE_LENGTH = 200
# The tags of items in `forms` that are not forms of the word.
_NON_FORM_TAGS = frozenset(
    {"table-tags", "inflection-template", "class", "auxiliary", "romanization", "classifier", "counter"}
)
_OMITTED_LABELS = frozenset({*GENDER_BY_TAG, "strong", "weak", "mixed", "transitive", "intransitive"})


def read_wiktionary(path: Path, metadata: DictionaryMetadata, report: ProgressCallback) -> Records:
    """Yield the records of the words in `metadata.language`, or in the file's only language if it is None."""
    metadata.format_name = "Wiktionary"
    metadata.credit = _CREDIT
    is_language_given = metadata.language is not None
    with open_decompressed(path, report, MAX_WIKTIONARY_BYTES) as file:
        for line_number, line in enumerate(iterate_lines(file), 1):
            if line.isspace():
                continue
            try:
                word = json.loads(line)
            except ValueError as error:
                raise FlashmtError(f"Line {line_number:,} is not valid JSON: {error}.") from error
            if "senses" not in word or "word" not in word:  # A redirect.
                continue
            code = word.get("lang_code")
            metadata.language = metadata.language or code
            if not code or get_base_language(code) == get_base_language(metadata.language or ""):
                yield from _parse_word(word)
            elif not is_language_given:
                raise FlashmtError(
                    f"It has several languages ({metadata.language}, {code}). Choose one with --language."
                )


def _parse_word(word: dict[str, Any]) -> Records:
    lemma = word["word"]
    part_of_speech = parse_grammar_tags(word.get("pos", "")).part_of_speech
    reading = _find_reading(word)
    sense_index = 0
    for sense in word["senses"]:
        if targets := sense.get("form_of") or sense.get("alt_of"):
            yield from (FormRecord(lemma, target["word"]) for target in targets[:1])
        if not sense.get("glosses"):
            continue
        tags = sense.get("tags", [])
        # Earlier glosses are those of the parent senses.
        glosses = split_glosses(sense["glosses"][-1].removesuffix("."))
        gender = _find_gender(word, tags) if part_of_speech == "noun" else ""
        if targets and "form-of" in tags and "feminine" in tags and gender and "plural" not in tags:
            # The gloss is "female equivalent of gato: cat".
            glosses = split_glosses(targets[0].get("extra") or sense["glosses"][-1])
            targets = None
        labels = [
            REFLEXIVE_LABEL if tag == "pronominal" else tag for tag in tags if tag not in _OMITTED_LABELS
        ]
        yield SenseRecord(
            lemma,
            glosses,
            part_of_speech,
            gender,
            reading,
            labels + sense.get("topics", [])[:1],
            examples=[
                (example["text"], example.get("translation") or example.get("english", ""))
                for example in sense.get("examples", [])
                if 0 < len(example.get("text", "")) <= _MAX_EXAMPLE_LENGTH and "ref" not in example
            ],
            synonyms=[synonym["word"] for synonym in sense.get("synonyms", [])[:6] if "word" in synonym],
            prior=compute_position_prior(sense_index),
            is_inflected=bool(targets),
        )
        sense_index += not targets
    if sense_index:
        forms = {
            form.get("form", "")
            for form in word.get("forms", [])
            if _NON_FORM_TAGS.isdisjoint(form.get("tags", []))
        }
        yield from (FormRecord(form, lemma) for form in sorted(forms - {lemma, "-", ""}) if " " not in form)


def _find_gender(word: dict[str, Any], sense_tags: list[str]) -> str:
    if "plural-only" in sense_tags:
        return PLURAL_GENDER
    canonical_tags = [
        tag for form in word.get("forms", []) if "canonical" in form.get("tags", []) for tag in form["tags"]
    ]
    for tag in (*sense_tags, *word.get("tags", []), *canonical_tags):
        if tag in GENDER_BY_TAG:
            return GENDER_BY_TAG[tag]
    # The headword line is "casa f (plural casas)".
    for template in word.get("head_templates", []):
        marks = template.get("expansion", "").removeprefix(word["word"]).split()[:1]
        if gender := {"m": "masculine", "f": "feminine", "n": "neuter", "c": "common"}.get("".join(marks)):
            return gender
    return ""


def _find_reading(word: dict[str, Any]) -> str:
    for form in word.get("forms", []):
        if "canonical" in form.get("tags", []) and form.get("ruby"):
            reading, remainder = "", form["form"]
            for characters, kana in form["ruby"]:
                before, _, remainder = remainder.partition(characters)
                reading += before + kana
            return reading + str(remainder)
    sounds = word.get("sounds", [])
    pinyin = (
        sound.get("zh_pron") or sound.get("zh-pron") for sound in sounds if "Pinyin" in sound.get("tags", [])
    )
    transcriptions = (sound.get("ipa", "").strip("/[]") for sound in sounds)
    return str(next(filter(None, (*pinyin, *transcriptions)), ""))
