"""Reader for delimited text with a word and its meaning in each row, through the word list reader."""

import re
from pathlib import Path

from flashmt.dictionary.articles import infer_article_gender
from flashmt.dictionary.readers.definitions import parse_definition
from flashmt.dictionary.readers.files import open_decompressed, remove_compression_suffix
from flashmt.dictionary.records import DictionaryMetadata, Records
from flashmt.errors import FlashmtError
from flashmt.formats.bundle import NoteBundle, ReadOptions
from flashmt.formats.document_types import detect_document_type
from flashmt.formats.encoding import decode_text
from flashmt.formats.limits import MAX_TEXT_BYTES
from flashmt.formats.tables.delimited_reader import read_delimited_text
from flashmt.language.detection import detect_language
from flashmt.language.headwords import split_article
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.rendering.field_roles import FieldRole, infer_field_role
from flashmt.rendering.fields import convert_html_to_text, split_fields

_REPORT_INTERVAL = 10_000
_SAMPLE_SIZE = 2000
_GRAMMAR_COLUMN_PATTERN = re.compile(r"gender|article|pos|part.of.speech", re.I)


def read_table(path: Path, metadata: DictionaryMetadata, report: ProgressCallback) -> Records:
    """Yield the records of the table `path`, and fill in `metadata`."""
    metadata.format_name = "table"
    report("Reading", 0)
    bundle = _read_bundle(path)
    if not (bundle.notes and bundle.table_layout):
        return
    rows = (
        dict(zip(bundle.note_types[note.note_type_index].fields, split_fields(note.fields), strict=False))
        for note in bundle.notes
    )
    names, word_name, meaning_name = bundle.table_layout
    reading_name = next((name for name in names if infer_field_role(name) is FieldRole.READING), "")
    grammar_names = list(filter(_GRAMMAR_COLUMN_PATTERN.fullmatch, names))
    if metadata.language is None:
        word_index = bundle.note_types[0].fields.index(word_name)
        sample = bundle.notes[:: len(bundle.notes) // _SAMPLE_SIZE + 1]
        metadata.language = detect_language([split_fields(note.fields)[word_index] for note in sample])
    for index, row in enumerate(rows):
        if index % _REPORT_INTERVAL == 0:
            report("Reading", index / len(bundle.notes))
        headword, meaning, reading = (
            convert_html_to_text(row.get(name, "")) for name in (word_name, meaning_name, reading_name)
        )
        article, lemma = split_article(headword, metadata.language)
        if " " in lemma:  # A phrase keeps its article.
            article, lemma = "", headword
        tags = [row[name] for name in grammar_names]
        genders = [infer_article_gender(text, lemma, metadata.language) for text in (article, *tags)]
        for record in parse_definition(lemma, meaning, reading, " ".join([*tags, *genders])):
            yield record._replace(pattern=headword) if article and not record.gender else record


def _read_bundle(path: Path) -> NoteBundle:
    with open_decompressed(path, ignore_progress, MAX_TEXT_BYTES) as file:
        data = file.read()
    if not data.strip():
        raise FlashmtError("The file is empty.")
    suffix = remove_compression_suffix(path).suffix.lower()
    try:
        text, _ = decode_text(data)
        if document_type := detect_document_type(text, suffix):
            raise FlashmtError(f"The file is {document_type}.")
        return read_delimited_text(text, path.stem, ReadOptions(), suffix)
    except FlashmtError as error:
        # The later sentences name options of `flashmt import`.
        raise FlashmtError(
            f"{str(error).partition('. ')[0].removesuffix('.')}. flashmt reads StarDict, dictd, Yomitan, "
            "WikDict and Wiktionary JSON Lines files, and tables of words and meanings."
        ) from error
