"""Reader for Yomitan's format: a zip archive of `index.json` and JSON term banks.

PyGlossary omits the tags and scores, which give the part of speech, the gender and the order of senses.
"""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flashmt.dictionary.grammar import is_grammar_text, parse_grammar_tags
from flashmt.dictionary.readers.definitions import parse_definition, split_glosses
from flashmt.dictionary.readers.files import open_zip_archive
from flashmt.dictionary.records import (
    DictionaryMetadata,
    FormRecord,
    Records,
    SenseRecord,
    compute_position_prior,
)
from flashmt.errors import FlashmtError
from flashmt.formats.limits import BYTES_PER_MB, check_size_limit
from flashmt.formats.tables.scripts import is_kana
from flashmt.progress import ProgressCallback

YOMITAN_INDEX_NAME = "index.json"

_MAX_BANK_BYTES = 100 * BYTES_PER_MB
_TERM_BANK_PATTERN = re.compile(r"term_bank_(\d{1,9})\.json")
_CREDIT_KEYS = ("author", "attribution", "url", "description")
_BLOCK_TAGS = frozenset({"br", "div", "li", "ol", "ul", "tr"})
_OMITTED_TAGS = frozenset({"rt", "rp", "img", "details", "table"})
# Values of `data.content`, with which Jitendex, JMdict and the Wiktionary conversions mark their elements.
_OMITTED_CONTENT_PATTERN = re.compile(
    "example|extra-info|attribution|backlink|preamble|forms|xref|references|antonym|note|-info|^tags?$"
)
_LOWER_SCORE_FACTOR = 0.2


def read_yomitan(path: Path, metadata: DictionaryMetadata, report: ProgressCallback) -> Records:
    """Yield the records of the archive `path`, and fill in `metadata`."""
    with open_zip_archive(path) as archive:
        index = _load_member(archive, YOMITAN_INDEX_NAME)
        metadata.format_name = "Yomitan"
        metadata.title = str(index.get("title") or metadata.title)
        metadata.credit = "\n".join(str(index[key]) for key in _CREDIT_KEYS if index.get(key))
        metadata.language = metadata.language or index.get("sourceLanguage")
        metadata.native_language = metadata.native_language or index.get("targetLanguage")
        is_first_version = index.get("format", index.get("version")) == 1
        matches = filter(None, map(_TERM_BANK_PATTERN.fullmatch, archive.namelist()))
        names = [match[0] for match in sorted(matches, key=lambda match: int(match[1]))]
        if not names:
            raise FlashmtError("The archive has no term bank. Frequency and kanji lists have no definitions.")
        for bank_index, name in enumerate(names):
            report("Reading", bank_index / len(names))
            previous_term, sense_index = None, 0
            for expression, reading, tags, rules, score, *rest in _load_member(archive, name):
                if (expression, reading) != previous_term:
                    previous_term, sense_index = (expression, reading), 0
                glossary = rest if is_first_version else rest[0]
                for record in _parse_term(expression, reading, tags or "", rules, glossary):
                    if isinstance(record, SenseRecord):
                        factor = _LOWER_SCORE_FACTOR ** ((score <= 0) + (score < 0))
                        record = record._replace(prior=factor * compute_position_prior(sense_index))
                        sense_index += 1
                    yield record


def _load_member(archive: zipfile.ZipFile, name: str) -> Any:
    check_size_limit(name, archive.getinfo(name).file_size, _MAX_BANK_BYTES)
    return json.loads(archive.read(name))


def _parse_term(expression: str, reading: str, tags: str, rules: str, glossary: list[Any]) -> Records:
    reading = "" if reading == expression else reading
    if is_kana(reading):
        yield FormRecord(reading, expression)
    if "forms" in tags.split():  # JMdict's table of spellings.
        return
    tags = re.sub(r"\bpn\b", "pron", tags) if is_kana(reading or expression) else tags
    grammar_tags = f"{tags} {rules}"
    labels = [tag for tag in tags.split() if not (tag.isdigit() or is_grammar_text(tag.partition("-")[0]))]
    texts = []
    for item in glossary:
        if isinstance(item, list):  # A lemma and the chain of rules that inflect it.
            yield FormRecord(expression, item[0])
        elif isinstance(item, str) or item["type"] == "text":
            texts.append(item if isinstance(item, str) else item["text"])
        elif item["type"] == "structured-content":
            text = "".join(_flatten_content(item["content"]))
            for record in parse_definition(expression, text, reading, grammar_tags):
                yield record._replace(labels=[*labels, *record.labels])
    if any("\n" in text for text in texts):
        yield from parse_definition(expression, "\n".join(texts), reading, grammar_tags)
    elif texts:
        glosses = [gloss for text in texts for gloss in split_glosses(text)]
        yield SenseRecord(expression, glosses, *parse_grammar_tags(grammar_tags), reading, labels)


def _flatten_content(node: Any, *, is_glossary: bool = False) -> Iterator[str]:
    """Yield the text of the structured content `node`, with a line for each sense."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for child in node:
            yield from _flatten_content(child, is_glossary=is_glossary)
    else:
        data = node.get("data", {})
        role = data.get("content", "")
        if node["tag"] in _OMITTED_TAGS or "code" in data or _OMITTED_CONTENT_PATTERN.search(role):
            return
        separator = ";" if is_glossary else "\n"
        yield separator * (node["tag"] in _BLOCK_TAGS)
        yield from _flatten_content(node.get("content", ""), is_glossary=is_glossary or role == "glossary")
        yield separator * (node["tag"] in _BLOCK_TAGS)
