"""EPUB 2 and 3: a zip archive whose package document lists XHTML chapters in reading order."""

import lzma
import posixpath
import zipfile
import zlib
from typing import IO
from urllib.parse import unquote
from xml.etree import ElementTree

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import truncate_excerpt
from flashmt.formats.encoding import TextDecodingError
from flashmt.formats.limits import check_size_limit
from flashmt.mining.readers.html_text import decode_html, extract_html_text
from flashmt.mining.readers.plain_text import split_paragraphs
from flashmt.mining.readers.types import MAX_MARKUP_BYTES, SourceText
from flashmt.progress import ProgressCallback

DRM_MESSAGE = "The book is protected by DRM, so its text is encrypted. Use a copy without DRM."

_CONTAINER_PATH = "META-INF/container.xml"
_ENCRYPTION_PATH = "META-INF/encryption.xml"
# Adobe and Kobo, Readium LCP, and Apple. A readable book can have one left over.
_DRM_LICENCE_PATHS = frozenset(
    {"META-INF/rights.xml", "rights.xml", "META-INF/license.lcpl", "META-INF/sinf.xml"}
)
_CHAPTER_MEDIA_TYPES = ("application/xhtml+xml", "text/html", "text/x-oeb1-document")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError)
_ZIP_ENCRYPTED_FLAG = 0x1


def read_epub(file: IO[bytes], report: ProgressCallback) -> SourceText:
    """Read the chapters in `file`. Raise `FlashmtError` if it is damaged, encrypted or too large."""
    try:
        with zipfile.ZipFile(file) as archive:
            return _read_archive(archive, report)
    except _ZIP_ERRORS as error:
        raise FlashmtError("The zip archive is truncated or corrupt. Download it again.") from error


def _read_archive(archive: zipfile.ZipFile, report: ProgressCallback) -> SourceText:
    member_names = set(archive.namelist())
    if _CONTAINER_PATH not in member_names:
        raise FlashmtError(
            f"The zip archive is not an EPUB: it has no {_CONTAINER_PATH}. Unpack it, or save it as text."
        )
    root_file = _parse_xml(archive, _CONTAINER_PATH).find(".//{*}rootfile[@full-path]")
    if root_file is None:
        raise FlashmtError(f"The EPUB is damaged: {_CONTAINER_PATH} names no package document.")
    package_path = unquote(root_file.attrib["full-path"])
    package = _parse_xml(archive, package_path)
    chapter_paths = _list_chapter_paths(package, posixpath.dirname(package_path))
    if _ENCRYPTION_PATH in member_names:
        # The file also lists obfuscated fonts, which are not DRM.
        references = _parse_xml(archive, _ENCRYPTION_PATH).iterfind(".//{*}CipherReference")
        if not {unquote(reference.get("URI", "")) for reference in references}.isdisjoint(chapter_paths):
            raise FlashmtError(DRM_MESSAGE)
    byte_count = sum(_get_member(archive, path).file_size for path in chapter_paths)
    check_size_limit("The book's decompressed text", byte_count, MAX_MARKUP_BYTES)

    chapters = []
    for index, path in enumerate(chapter_paths):
        report("Reading", index / len(chapter_paths))
        try:
            document = decode_html(_read_member(archive, path))
        except TextDecodingError:
            document = ""
        if not document.lstrip("\ufeff \t\r\n").startswith("<") and archive.getinfo(path).file_size:
            if member_names & _DRM_LICENCE_PATHS:
                raise FlashmtError(DRM_MESSAGE)
            raise FlashmtError(f"The EPUB is damaged or encrypted: {truncate_excerpt(path)} is not XHTML.")
        chapters.append(extract_html_text(document)[0])
    return SourceText(
        "EPUB",
        split_paragraphs("\n\n".join(chapters)),
        title=package.findtext("{*}metadata//{*}title"),
        language=package.findtext("{*}metadata//{*}language"),
    )


def _list_chapter_paths(package: ElementTree.Element, package_directory: str) -> list[str]:
    """Return the archive paths of the spine's documents, except the table of contents."""
    items_by_id = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}
    paths = []
    for reference in package.iterfind("{*}spine/{*}itemref"):
        item = items_by_id.get(reference.get("idref"))
        if item is None or item.get("media-type") not in _CHAPTER_MEDIA_TYPES:
            continue
        if "nav" not in item.get("properties", "").split():
            relative_path = unquote(item.get("href", "").partition("#")[0])
            paths.append(posixpath.normpath(posixpath.join(package_directory, relative_path)))
    return list(dict.fromkeys(paths))


def _get_member(archive: zipfile.ZipFile, path: str) -> zipfile.ZipInfo:
    try:
        member = archive.getinfo(path)
    except KeyError:
        raise FlashmtError(f"The EPUB is damaged: {truncate_excerpt(path)} is missing.") from None
    if member.flag_bits & _ZIP_ENCRYPTED_FLAG:
        raise FlashmtError("The zip archive is protected by a password.")
    return member


def _read_member(archive: zipfile.ZipFile, path: str) -> bytes:
    member = _get_member(archive, path)
    check_size_limit(truncate_excerpt(path), member.file_size, MAX_MARKUP_BYTES)
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # The size bounds decompression if the header is wrong.


def _parse_xml(archive: zipfile.ZipFile, path: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(_read_member(archive, path).lstrip())
    except (ElementTree.ParseError, LookupError) as error:
        raise FlashmtError(f"The EPUB is damaged: {truncate_excerpt(path)} is not XML ({error}).") from error
