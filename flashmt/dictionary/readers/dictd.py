"""Reader for dictd's format: an `.index` of headwords with base-64 offsets into a `.dict` or `.dict.dz`.

PyGlossary merges the articles of a headword and loses their order, which `FreeDictParser` needs.
"""

import binascii
import re
from pathlib import Path

from flashmt.dictionary.readers.definitions import parse_definition
from flashmt.dictionary.readers.files import (
    MAX_ENTRY_BYTES,
    find_companion_file,
    iterate_lines,
    open_decompressed,
)
from flashmt.dictionary.readers.freedict import FreeDictParser
from flashmt.dictionary.records import DictionaryMetadata, FormRecord, Records
from flashmt.errors import FlashmtError
from flashmt.formats.limits import BYTES_PER_MB, check_size_limit
from flashmt.progress import ProgressCallback, ignore_progress

_MAX_INDEX_BYTES = 50 * BYTES_PER_MB
_HEADER_PATTERN = re.compile(r"00-?database-?(\w*)")
_HEADER_LINE_PATTERN = re.compile(r"\A\s*00-?database.*\n")


def read_dictd(path: Path, metadata: DictionaryMetadata, report: ProgressCallback) -> Records:
    """Yield the records of the dictionary with the index or data file `path`, and fill in `metadata`."""
    index_path = find_companion_file(path, ".index")
    data_path = find_companion_file(path, ".dict")
    if not (index_path and data_path):
        missing_file = ".dict or .dict.dz" if index_path else ".index"
        raise FlashmtError(f"A dictd dictionary needs its {missing_file} file in the same directory.")
    metadata.format_name = "dictd"
    metadata.has_sense_order = False
    parser = FreeDictParser()
    is_freedict = "freedict" in path.name.lower()
    position = 0
    with open_decompressed(data_path, report) as file:
        for (offset, length), headwords in sorted(_read_index(index_path).items()):
            if offset < position:  # Some indexes also point to parts of an article.
                continue
            if offset - position + length > MAX_ENTRY_BYTES:
                check_size_limit("An article", offset - position + length, MAX_ENTRY_BYTES)
            data = file.read(offset - position + length)[offset - position :]
            if len(data) < length:
                raise FlashmtError(
                    f"{data_path.name} is truncated: its index refers to byte {offset + length:,}."
                )
            position = offset + length
            text = data.decode()
            headword, *other_headwords = headwords.split("\t")
            if match := _HEADER_PATTERN.match(headword):
                _read_header(match[1], text, metadata)
                is_freedict = is_freedict or "freedict" in text.lower()
            elif is_freedict:
                yield from parser.parse_article(text)
            else:
                yield from parse_definition(headword, text)
                yield from (FormRecord(form, headword) for form in other_headwords)
        metadata.has_sense_order = parser.has_sense_order
        while file.read(BYTES_PER_MB):  # The checksum of a compressed file is at its end.
            pass


def _read_index(path: Path) -> dict[tuple[int, int], str]:
    """Return the tab-separated headwords of each article, by its offset and length."""
    headwords_by_range: dict[tuple[int, int], str] = {}
    with open_decompressed(path, ignore_progress, _MAX_INDEX_BYTES) as file:
        for line_number, line in enumerate(iterate_lines(file), 1):
            try:
                headword, offset, length, *original = line.decode().rstrip("\r\n").split("\t")
                byte_range = _decode_number(offset), _decode_number(length)
            except ValueError as error:
                raise FlashmtError(
                    f"Line {line_number:,} of {path.name} is not a UTF-8 headword, an offset and a length."
                ) from error
            headword = original[0] if original else headword
            previous = headwords_by_range.get(byte_range)
            if previous is None or len(previous) < 1000:
                headwords_by_range[byte_range] = headword if previous is None else f"{previous}\t{headword}"
    return headwords_by_range


def _decode_number(digits: str) -> int:
    return int.from_bytes(binascii.a2b_base64(digits.rjust(8, "A"), strict_mode=True))


def _read_header(name: str, text: str, metadata: DictionaryMetadata) -> None:
    text = _HEADER_LINE_PATTERN.sub("", text).strip()
    if name == "short" and text:
        metadata.title = text
    elif name == "info":
        metadata.credit = text.partition("\nChangelog:")[0].strip()
