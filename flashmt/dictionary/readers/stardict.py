"""Reader for StarDict's format, through PyGlossary."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from flashmt.dictionary.readers.definitions import parse_definition
from flashmt.dictionary.readers.files import copy_decompressed, find_companion_file
from flashmt.dictionary.records import DictionaryMetadata, FormRecord, Records
from flashmt.errors import FlashmtError
from flashmt.formats.limits import BYTES_PER_MB, check_size_limit
from flashmt.progress import ProgressCallback, scale_progress
from flashmt.rendering.fields import convert_html_to_text

STARDICT_SUFFIXES = (".ifo", ".idx", ".dict", ".syn")

_MAX_INDEX_BYTES = 200 * BYTES_PER_MB  # PyGlossary holds the index and the synonyms in memory.
_MAX_MARKUP_LENGTH = 100_000
_REPORT_INTERVAL = 1000
_CREDIT_KEYS = ("author", "copyright", "website", "description")
_XDXF_HEADWORD_PATTERN = re.compile(r"<(k|ex)>[^<]*</\1>")
_UNESCAPED_GRAMMAR_PATTERN = re.compile(r"<(\w+(?:, \w+)+|n|v|adj|adv)>")  # From a conversion of FreeDict.
_XDXF_READING_PATTERN = re.compile(r"<tr>([^<]*)</tr>")


def read_stardict(
    path: Path, metadata: DictionaryMetadata, work_directory: Path, report: ProgressCallback
) -> Records:
    """Yield the records of the dictionary that includes the file `path`, and fill in `metadata`."""
    try:
        from pyglossary.glossary_v2 import Glossary
        from pyglossary.plugins.stardict import Reader
    except ImportError as error:
        raise FlashmtError(
            "Reading StarDict files needs PyGlossary. Install it with: pip install 'flashmt[stardict]'"
        ) from error
    metadata.format_name = "StarDict"
    metadata.has_sense_order = False
    with TemporaryDirectory(dir=work_directory) as directory_name, _raise_logged_errors():
        info_path = _copy_files(path, Path(directory_name), scale_progress(report, 0, 0.1))
        glossary = Glossary()
        reader = Reader(glossary)
        reader._xdxf_to_html = False  # The conversion needs lxml.
        try:
            reader.open(str(info_path))
            declared_count = glossary.getInfo("wordcount")
            if declared_count != str(len(reader)):
                raise FlashmtError(
                    f"The .ifo file has wordcount={declared_count}, but the index has {len(reader)} words."
                )
            metadata.title = glossary.getInfo("name") or metadata.title
            metadata.credit = "\n".join(
                convert_html_to_text(value) for key in _CREDIT_KEYS if (value := glossary.getInfo(key))
            )
            for index, entry in enumerate(reader):
                if index % _REPORT_INTERVAL == 0:
                    report("Reading", 0.1 + 0.9 * index / len(reader))
                headword, *forms = entry.l_term
                yield from parse_definition(headword, _convert_to_text(entry.defi, entry.defiFormat))
                yield from (FormRecord(form, headword) for form in forms)
        finally:
            reader.close()


def _copy_files(path: Path, output_directory: Path, report: ProgressCallback) -> Path:
    """Decompress the dictionary's files, in which PyGlossary seeks, and return the new `.ifo` path."""
    for suffix in STARDICT_SUFFIXES:
        if source_path := find_companion_file(path, suffix):
            copy_decompressed(source_path, output_path := output_directory / f"dictionary{suffix}", report)
            if suffix != ".dict":
                check_size_limit(source_path.name, output_path.stat().st_size, _MAX_INDEX_BYTES)
        elif suffix != ".syn":
            raise FlashmtError(f"A StarDict dictionary needs its {suffix} file in the same directory.")
    return output_directory / "dictionary.ifo"


def _convert_to_text(definition: str, markup_format: str) -> str:
    """Return the text of a `definition` in the `markup_format` "h" (HTML), "x" (XDXF) or "m" (plain text)."""
    definition = definition[:_MAX_MARKUP_LENGTH]
    if markup_format == "x":
        definition = _XDXF_READING_PATTERN.sub(r"/\1/", _XDXF_HEADWORD_PATTERN.sub("", definition))
        definition = definition.replace("\n", "<br>")
    if markup_format == "m":
        return definition
    return convert_html_to_text(_UNESCAPED_GRAMMAR_PATTERN.sub(r"{\1}", definition))


class _RaisingHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            raise FlashmtError(f"The file is damaged: {record.getMessage()[:200]}.")


@contextmanager
def _raise_logged_errors() -> Iterator[None]:
    """Raise `FlashmtError` where PyGlossary would log damage and skip the entry."""
    logger = logging.getLogger("pyglossary")
    handler = _RaisingHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
