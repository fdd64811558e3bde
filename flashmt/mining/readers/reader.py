"""Format detection and dispatch to the readers. The file's content takes precedence over its suffix."""

import io
import re
from pathlib import Path
from typing import IO

from flashmt.errors import FlashmtError
from flashmt.formats.encoding import TextDecodingError, decode_text
from flashmt.formats.limits import MAX_TEXT_BYTES, check_size_limit, read_limited_bytes
from flashmt.mining.readers.epub import DRM_MESSAGE, read_epub
from flashmt.mining.readers.html_text import decode_html, extract_html_text
from flashmt.mining.readers.lookups import read_lookup_database
from flashmt.mining.readers.plain_text import split_paragraphs
from flashmt.mining.readers.types import MAX_MARKUP_BYTES, SourceText
from flashmt.progress import ProgressCallback, ignore_progress
lazy from flashmt.mining.readers.subtitles import detect_subtitle_format, read_subtitles

_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
_DATABASE_SUFFIXES = (".db", ".sqlite3")
SUPPORTED_MINING_SUFFIXES = (
    ".txt",
    ".md",
    ".epub",
    *_HTML_SUFFIXES,
    *_SUBTITLE_SUFFIXES,
    *_DATABASE_SUFFIXES,
)

_ZIP_SIGNATURE = b"PK\x03\x04"
_SQLITE_SIGNATURE = b"SQLite format 3\0"
_HTML_START_PATTERN = re.compile(rb"(?is)(?:\xef\xbb\xbf)?\s*<(?:.*<)?(?:!doctype html|html|body|p|div)\b")
_HEADER_BYTE_COUNT = 1024
_CONVERSION_ADVICE = "Convert it to EPUB or text first, for example with Calibre."
_ERROR_BY_HEADER_PATTERN = frozendict(
    {
        rb"%PDF-": f"The file is a PDF. {_CONVERSION_ADVICE}",
        rb"\{\\rtf": f"The file is rich text. {_CONVERSION_ADVICE}",
        rb"(?s).*<FictionBook": f"The file is a FictionBook. {_CONVERSION_ADVICE}",
        rb"(?s).{60}BOOKMOBI": "The file is a Kindle book. If it has no DRM, convert it to EPUB, for example "
        "with Calibre. Otherwise, mine the Kindle's vocab.db.",
        rb"\xeaDRMION\xee": DRM_MESSAGE,
        rb"(?s).*<fulfillmentToken": "The file is only a download ticket (ACSM) for a book with DRM.",
    }
)
_SUPPORTED_FORMATS_MESSAGE = "flashmt mines text, HTML, EPUB, subtitles, and Kindle or KOReader look-ups."


def read_source_text(
    source: Path | IO[bytes], encoding: str | None = None, report: ProgressCallback = ignore_progress
) -> SourceText:
    """Read a file of any format that can be mined.

    Args:
        source: A path, or a binary stream such as stdin.
        encoding: The codec of a text file, or None to detect it.
        report: The progress callback.

    Raises:
        FlashmtError: The file is unreadable, unsupported or too large, or has no text. The caller adds the
            file name to the message.
    """
    try:
        if not isinstance(source, Path):
            text = _read_file(source, None, encoding, report)
        else:
            with source.open("rb") as file:
                text = _read_file(file, source if source.is_file() else None, encoding, report)
    except OSError as error:
        raise FlashmtError(f"The file cannot be read: {error.strerror or error}.") from error
    if not (text.paragraphs or text.lookups):
        raise FlashmtError("The file has no text.")
    return text


def _read_file(
    file: IO[bytes], path: Path | None, encoding: str | None, report: ProgressCallback
) -> SourceText:
    if path is None:  # A pipe is not seekable.
        file = io.BytesIO(read_limited_bytes(file, "The input", MAX_TEXT_BYTES))
    suffix = path.suffix.lower() if path else ""
    header = file.read(_HEADER_BYTE_COUNT)
    byte_count = file.seek(0, io.SEEK_END)
    file.seek(0)
    if not header:
        raise FlashmtError("The file is empty.")
    if header.startswith(_ZIP_SIGNATURE):
        return read_epub(file, report)
    for pattern, message in _ERROR_BY_HEADER_PATTERN.items():
        if re.match(pattern, header):
            raise FlashmtError(message)
    check_size_limit("The file", byte_count, MAX_MARKUP_BYTES)
    data = read_limited_bytes(file, "The file", MAX_MARKUP_BYTES)
    if header.startswith(_SQLITE_SIGNATURE):
        return read_lookup_database(data, path)
    if suffix in (".epub", *_DATABASE_SUFFIXES):
        raise FlashmtError(
            f"The file is named {suffix}, but its content is not in that format. "
            "Its download may have failed."
        )
    try:
        if suffix in _HTML_SUFFIXES or _HTML_START_PATTERN.match(header):
            text, language = extract_html_text(decode_html(data, encoding))
            return SourceText("HTML", split_paragraphs(text), language=language)
        text = decode_text(data, encoding)[0]
    except TextDecodingError as error:
        raise FlashmtError(f"{error} --encoding names an encoding. {_SUPPORTED_FORMATS_MESSAGE}") from None
    if subtitle_format := detect_subtitle_format(text):
        return read_subtitles(text, subtitle_format)
    if suffix in _SUBTITLE_SUFFIXES:
        raise FlashmtError(f"The file is named like subtitles ({suffix}), but it has no timed lines.")
    return SourceText("text", split_paragraphs(text))
