"""Format detection and dispatch to the readers. The file's content takes precedence over its suffix."""

import io
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import NoteBundle, ReadOptions
from flashmt.formats.document_types import MINEABLE_DOCUMENT_TYPES, MINING_ADVICE, detect_document_type
from flashmt.formats.encoding import TextDecodingError, decode_text
from flashmt.formats.limits import (
    MAX_DECOMPRESSED_BYTES,
    MAX_NOTE_BYTES,
    MAX_SPREADSHEET_BYTES,
    MAX_TEXT_BYTES,
    check_decompression_limits,
    check_size_limit,
    check_table_limits,
    read_limited_bytes,
)
from flashmt.formats.media import find_referenced_media_files
from flashmt.formats.tables.columns import resolve_column_index
from flashmt.rendering.notetype import FieldMapping, NoteType
from flashmt.text import escape_control_characters
lazy from flashmt.formats.anki.package_reader import (
    ANKI_DATABASE_NAME_BY_VERSION,
    read_anki_package,
    read_anki_profile,
)
lazy from flashmt.formats.markdown.media import find_collection_media_files
lazy from flashmt.formats.markdown.reader import is_markdown_deck, read_markdown
lazy from flashmt.formats.tables.bare_words import raise_if_bare_words, split_bare_rows
lazy from flashmt.formats.tables.delimited_reader import read_delimited_text, read_exported_table
lazy from flashmt.formats.tables.spreadsheet import read_spreadsheet

_ANKI_SUFFIXES = (".apkg", ".colpkg", ".anki2", ".anki21")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MARKDOWN_SUFFIXES = (".md", ".markdown")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
SUPPORTED_IMPORT_SUFFIXES = (
    *_ANKI_SUFFIXES,
    *_DELIMITED_SUFFIXES,
    ".txt",
    *_WORKBOOK_SUFFIXES,
    *_MARKDOWN_SUFFIXES,
)

_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_SQLITE_SIGNATURE = b"SQLite format 3\0"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"

_SUPPORTED_FORMATS_MESSAGE = (
    "flashmt reads Anki's files, CSV and other word lists, spreadsheets and Markdown."
)


@contextmanager
def open_note_bundle(source: Path | IO[bytes], name: str, options: ReadOptions) -> Iterator[NoteBundle]:
    """Read a file of any supported format.

    Args:
        source: A path, or a binary stream such as stdin.
        name: The name for note types and decks that the file does not name itself.
        options: Values that override detection.

    Yields:
        A bundle with at least one card. Its media openers are valid until the context exits.

    Raises:
        FlashmtError: The file is unreadable, unsupported or too large, or has no cards. The caller adds
            the file name to the message.
    """
    with ExitStack() as stack:
        try:
            file = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
            path = source if isinstance(source, Path) and source.is_file() else None
            if path is None:  # A pipe is not seekable.
                file = io.BytesIO(read_limited_bytes(file, "The input", MAX_TEXT_BYTES))
            bundle = _read_file(file, path, name, options, stack)
        except IsADirectoryError as error:
            raise FlashmtError(
                "The path is a directory. Name its files, such as *.md or collection.anki2."
            ) from error
        except OSError as error:
            raise FlashmtError(f"The file cannot be read: {error.strerror or error}.") from error
        if not bundle.cards:
            raise FlashmtError(_describe_missing_cards(bundle))
        check_size_limit("The largest note", max(len(note.fields) for note in bundle.notes), MAX_NOTE_BYTES)
        all_tags = "".join({note.tags for note in bundle.notes})
        if all_tags != _normalize_tags(all_tags):
            bundle.notes = [note._replace(tags=_normalize_tags(note.tags)) for note in bundle.notes]
        yield bundle


def _normalize_tags(tags: str) -> str:
    """Return `tags` in NFC and without control characters. Unlike fields, tags are keys."""
    return unicodedata.normalize("NFC", escape_control_characters(tags))


def _read_file(
    file: IO[bytes], path: Path | None, name: str, options: ReadOptions, stack: ExitStack
) -> NoteBundle:
    suffix = path.suffix.lower() if path else ""
    signature = file.read(len(_SQLITE_SIGNATURE))
    file.seek(0)
    if not signature:
        raise FlashmtError("The file is empty.")
    if signature.startswith(_ZIP_SIGNATURES):
        return _read_archive(file, path, name, options, stack)
    if signature == _SQLITE_SIGNATURE and path:
        bundle = read_anki_profile(path)
        bundle.note_types = _apply_field_options(bundle.note_types, options)
        return bundle
    if signature.startswith(_XLS_SIGNATURE):
        return read_spreadsheet(file, name, options)
    # Web sites often name delimited text ".xls".
    if suffix in (*_ANKI_SUFFIXES, *_WORKBOOK_SUFFIXES) and suffix != ".xls":
        expected_format = "an Anki file" if suffix in _ANKI_SUFFIXES else "a workbook"
        raise FlashmtError(
            f"The file is named like {expected_format} ({suffix}), but its content is not in that format. "
            "Its download may have failed."
        )

    try:
        text, encoding = decode_text(read_limited_bytes(file, "The file", MAX_TEXT_BYTES), options.encoding)
    except TextDecodingError as error:
        raise FlashmtError(f"{error} --encoding names an encoding. {_SUPPORTED_FORMATS_MESSAGE}") from None
    bundle = _read_text(text, suffix, name, options)
    bundle.encoding = encoding
    bundle.skipped_notices.sort(key=lambda notice: notice.line or 0)
    if path:
        bundle.media_openers = find_referenced_media_files(
            path.parent, (note.fields for note in bundle.notes)
        )
        if suffix in _MARKDOWN_SUFFIXES:
            note_fields = (note.fields for note in bundle.notes)
            bundle.media_openers |= find_collection_media_files(path.parent, note_fields)
    return bundle


def _read_archive(
    file: IO[bytes], path: Path | None, name: str, options: ReadOptions, stack: ExitStack
) -> NoteBundle:
    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise FlashmtError("The zip archive is truncated or corrupt. Download or export it again.") from error
    member_names = set(archive.namelist())
    compressed_bytes = file.seek(0, io.SEEK_END)
    decompressed_bytes = sum(member.file_size for member in archive.infolist())
    if member_names & {"meta", *ANKI_DATABASE_NAME_BY_VERSION.values()}:
        check_decompression_limits(compressed_bytes, decompressed_bytes, MAX_DECOMPRESSED_BYTES)
        is_whole_collection = path and (path.suffix.lower() == ".colpkg" or path.name == "collection.apkg")
        bundle = read_anki_package(archive, is_whole_collection=bool(is_whole_collection))
        bundle.is_possibly_shared = not is_whole_collection
        bundle.note_types = _apply_field_options(bundle.note_types, options)
        return bundle
    if member_names & {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}:
        check_decompression_limits(compressed_bytes, decompressed_bytes, MAX_SPREADSHEET_BYTES)
        return read_spreadsheet(file, name, options)
    if "META-INF/container.xml" in member_names:
        raise FlashmtError(f"The file is an EPUB book. {MINING_ADVICE}")
    if "Index/Document.iwa" in member_names:
        raise FlashmtError(
            "The file is an Apple Numbers or Pages document. Export it from there as CSV or text."
        )
    if "word/document.xml" in member_names:
        raise FlashmtError(
            "The file is a Word document. Save it as plain text, or paste its table into a spreadsheet."
        )
    raise FlashmtError(
        f"The zip archive is neither an Anki package nor a workbook. {_SUPPORTED_FORMATS_MESSAGE}"
    )


def _read_text(text: str, suffix: str, name: str, options: ReadOptions) -> NoteBundle:
    if not text.strip():
        raise FlashmtError("The file is empty, except for whitespace.")
    check_table_limits(row_count=text.count("\n"))
    if bundle := read_exported_table(text, name, options):
        return bundle
    if not options.separator:
        if suffix in _MARKDOWN_SUFFIXES or (suffix not in _DELIMITED_SUFFIXES and is_markdown_deck(text)):
            return read_markdown(text, name, options)
        if document_type := detect_document_type(text, suffix):
            advice = MINING_ADVICE if document_type in MINEABLE_DOCUMENT_TYPES else _SUPPORTED_FORMATS_MESSAGE
            raise FlashmtError(
                f"The file is {document_type}. {advice} "
                "If each line is a card, name the separator with --separator."
            )
    try:
        bundle = read_delimited_text(text, name, options, suffix)
    except FlashmtError as error:
        raise_if_bare_words(split_bare_rows(text), str(error))
        raise
    if not bundle.cards:
        raise_if_bare_words(split_bare_rows(text), _describe_missing_cards(bundle))
    return bundle


def _describe_missing_cards(bundle: NoteBundle) -> str:
    notice = min(bundle.skipped_notices, key=lambda notice: notice.is_annotation, default=None)
    return "The file has no cards." + (f" For example, {notice}" if notice else "")


def _apply_field_options(note_types: list[NoteType], options: ReadOptions) -> list[NoteType]:
    """Replace the first template of each note type that has the fields `options.front` and `options.back`."""
    if not (options.front or options.back):
        return note_types
    if not (options.front and options.back):
        raise FlashmtError("To choose the fields of an Anki deck, give both --front and --back.")
    new_note_types = list(note_types)
    errors = []
    for index, note_type in enumerate(note_types):
        try:
            front_name = note_type.fields[resolve_column_index(options.front, note_type.fields)]
            back_name = note_type.fields[resolve_column_index(options.back, note_type.fields)]
            new_note_types[index] = note_type.replace_field_mapping(FieldMapping((front_name,), (back_name,)))
        except FlashmtError as error:
            errors.append(error)
    if errors and len(errors) == len(note_types):
        raise errors[0]
    return new_note_types
