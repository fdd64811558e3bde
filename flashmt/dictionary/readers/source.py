"""Detection of a dictionary's format and languages, and dispatch to its reader."""

import lzma
import re
import sqlite3
import struct
import tarfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from flashmt.dictionary.readers.dictd import read_dictd
from flashmt.dictionary.readers.files import (
    extract_files,
    find_companion_file,
    open_decompressed,
    remove_compression_suffix,
)
from flashmt.dictionary.readers.stardict import STARDICT_SUFFIXES, read_stardict
from flashmt.dictionary.readers.table import read_table
from flashmt.dictionary.readers.wikdict import SQLITE_SIGNATURE, read_wikdict
from flashmt.dictionary.readers.wiktionary import MAX_WIKTIONARY_BYTES, read_wiktionary
from flashmt.dictionary.readers.yomitan import YOMITAN_INDEX_NAME, read_yomitan
from flashmt.dictionary.records import DictionaryMetadata, Records
from flashmt.errors import FlashmtError
from flashmt.language.tags import LANGUAGE_NAMES, get_base_language, normalize_language_tag
from flashmt.progress import ProgressCallback, ignore_progress, scale_progress

DAMAGE_ERRORS = (
    *(ValueError, TypeError, LookupError, AttributeError, RuntimeError, struct.error),
    *(EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, sqlite3.DatabaseError),
)
"""What decompressors and parsers raise on damaged data, and readers on values of the wrong type."""

_MAIN_SUFFIXES = (".ifo", ".index")
_PAIR_PATTERN = re.compile(r"(?<![a-z])(?=([a-z]{2,3})[-_]([a-z]{2,3})(?![a-z]))")
_ZIP_SIGNATURE = b"PK\x03\x04"


def read_dictionary(
    path: Path, metadata: DictionaryMetadata, work_directory: Path, report: ProgressCallback
) -> Records:
    """Yield the records of the dictionary at `path`, and fill in `metadata`.

    Args:
        path: Any file of the dictionary, or a directory or an archive that holds it.
        metadata: Its languages are kept if they are set.
        work_directory: An empty directory for extracted files.
        report: The progress callback.
    """
    if path.is_dir():
        path = _find_main_file(path)
    elif not path.is_file():
        raise FlashmtError("It is not a regular file." if path.exists() else "The file does not exist.")
    _set_languages_from_name(path.name, metadata)
    suffix = remove_compression_suffix(path).suffix.lower()
    if suffix in STARDICT_SUFFIXES and (suffix != ".dict" or find_companion_file(path, ".ifo")):
        yield from read_stardict(path, metadata, work_directory, report)
        return
    if suffix in (".index", ".dict"):
        yield from read_dictd(path, metadata, report)
        return
    with open_decompressed(path, ignore_progress, MAX_WIKTIONARY_BYTES) as file:
        start = file.read(len(SQLITE_SIGNATURE))
    if start == SQLITE_SIGNATURE:
        yield from read_wikdict(path, metadata, report)
    elif start.startswith(b'{"') or suffix == ".jsonl":
        yield from read_wiktionary(path, metadata, report)
    elif start.startswith(_ZIP_SIGNATURE) and _has_zip_member(path, YOMITAN_INDEX_NAME):
        yield from read_yomitan(path, metadata, report)
    elif start.startswith(_ZIP_SIGNATURE) or suffix in (".tar", ".tgz", ".tbz2", ".txz"):
        extract_files(path, work_directory, (*STARDICT_SUFFIXES, ".index"), scale_progress(report, 0, 0.1))
        main_path = _find_main_file(work_directory)
        yield from read_dictionary(main_path, metadata, work_directory, scale_progress(report, 0.1, 1))
    else:
        yield from read_table(path, metadata, report)


def _has_zip_member(path: Path, name: str) -> bool:
    with zipfile.ZipFile(path) as archive:
        return name in archive.namelist()


def _find_main_file(directory: Path) -> Path:
    paths = sorted(path for path in directory.iterdir() if path.suffix in _MAIN_SUFFIXES and path.is_file())
    if not paths:
        raise FlashmtError("It has no StarDict .ifo, dictd .index or Yomitan index.json file.")
    if len(paths) > 1:
        raise FlashmtError(
            f"It has {len(paths)} dictionaries, such as {paths[0].name} and {paths[1].name}. Name one's file."
        )
    return paths[0]


def _set_languages_from_name(name: str, metadata: DictionaryMetadata) -> None:
    """Set the unknown languages of `metadata` from a pair in the file's `name`, such as "deu-eng"."""
    for codes in _PAIR_PATTERN.findall(name.partition(".")[0].lower()):
        with suppress(FlashmtError):
            language, native_language = map(normalize_language_tag, codes)
            if language in LANGUAGE_NAMES and native_language in LANGUAGE_NAMES:
                metadata.language = metadata.language or language
                if get_base_language(metadata.language) == language:
                    metadata.native_language = metadata.native_language or native_language
                return
