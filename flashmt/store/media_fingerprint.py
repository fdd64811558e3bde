"""Block checksums of a media file, which distinguish a damaged copy from a deliberate replacement.

A digest shows only that a file changed. A fingerprint shows which parts did, without the original bytes.
"""

import hashlib
import io
import re
import zlib
from itertools import pairwise
from pathlib import PurePath
from typing import IO, NamedTuple, Self

_BLOCK_COUNT = 16
_CHECKSUM_LENGTH = 4  # hexadecimal digits
_HEADER_BYTES = 256
_MIN_PARTIAL_DAMAGE_BYTES = 64  # Two unrelated smaller files can share most of their bytes.
_TEXT_SUFFIXES = (".svg", ".css", ".js", ".json", ".html", ".xml", ".txt", ".tex")
_MEDIA_HEADER_PATTERN = re.compile(
    rb"""ID3 | \xff[\xe0-\xff] | OggS | fLaC | RIFF | FORM | caff | \#!AMR | MThd  # audio; RIFF also WebP
    | \xff\xd8 | \x89PNG | GIF8 | BM | II\*\0 | MM\0\* | .*<svg  # images
    | .{4}ftyp | \x1aE\xdf\xa3 | \0\0\x01[\xb3\xba] | FLV | 0&\xb2u  # video; ftyp also M4A and AVIF
    | wOF[F2] | OTTO | \0\x01\0\0 | %PDF  # fonts and documents""",
    re.VERBOSE | re.DOTALL,
)
_FINGERPRINT_PATTERN = re.compile(r"(\d+):([01]):([0-9a-f]*)")


class Fingerprint(NamedTuple):
    """A summary of a file's contents."""

    size: int
    has_media_header: bool
    checksums: str
    """The concatenated checksums of the blocks that `_list_blocks(size)` returns."""

    @classmethod
    def parse_text(cls, text: str) -> Self | None:
        """Return the fingerprint that `format_text` wrote, or None if `text` is not one."""
        match = _FINGERPRINT_PATTERN.fullmatch(text)
        return cls(int(match[1]), match[2] == "1", match[3]) if match else None

    def format_text(self) -> str:
        """Return the stored form, which has no spaces."""
        return f"{self.size}:{self.has_media_header:d}:{self.checksums}"


class MediaContent(NamedTuple):
    """The identity of a file's contents."""

    digest: str
    """The first 32 hexadecimal digits of the SHA-256, which name the contents on a sync target."""
    fingerprint: Fingerprint

    @classmethod
    def from_file(cls, file: IO[bytes], size: int) -> Self:
        """Read `size` bytes from `file`, one block at a time."""
        digest = hashlib.sha256()
        header = b""
        checksums = []
        for start, end in _list_blocks(size):
            block = file.read(end - start)
            digest.update(block)
            checksums.append(_compute_checksum(block))
            if start < _HEADER_BYTES:
                header += block[: _HEADER_BYTES - start]
        return cls(digest.hexdigest()[:32], Fingerprint(size, _has_media_header(header), "".join(checksums)))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Return the identity of `data`."""
        return cls.from_file(io.BytesIO(data), len(data))


def diagnose_damage(name: str, data: bytes, original: Fingerprint, *, strict: bool = False) -> str | None:
    """Return how `data`, the changed contents of the file `name`, is damaged, or None for a replacement.

    With `strict`, a replacement must have a known format even if `original` had none.
    """
    written_data = data.rstrip(b"\0") if len(data) <= original.size else data
    if not written_data:
        return "zero-filled" if data else "empty"
    if len(written_data) < original.size and not data.rstrip().endswith(b"</svg>"):
        matching_bytes, differing_bytes = _compare_blocks(written_data, original)
        if matching_bytes and not differing_bytes:
            return "truncated"
    if PurePath(name).suffix.lower() in _TEXT_SUFFIXES and _is_text(data):
        return None  # Editing text changes few bytes.
    if len(data) == original.size >= _MIN_PARTIAL_DAMAGE_BYTES:
        matching_bytes, differing_bytes = _compare_blocks(data, original)
        if matching_bytes >= differing_bytes:
            return "partly overwritten"
    if (strict or original.has_media_header) and not _has_media_header(data):
        return "not in a known media format"
    return None


def is_truncated_copy(data: bytes, original_data: bytes) -> bool:
    """Return whether `data` is a proper prefix of `original_data`, optionally padded with zeros."""
    return (
        data != original_data
        and len(data) <= len(original_data)
        and original_data.startswith(data.rstrip(b"\0"))
    )


def _list_blocks(size: int) -> list[tuple[int, int]]:
    """Return the start and end offsets of `_BLOCK_COUNT` equal blocks, the first split at powers of two."""
    offsets = {size * index // _BLOCK_COUNT for index in range(_BLOCK_COUNT + 1)}
    offsets.update(2**exponent for exponent in range((size // _BLOCK_COUNT).bit_length()))
    return list(pairwise(sorted(offsets)))


def _compare_blocks(data: bytes, original: Fingerprint) -> tuple[int, int]:
    """Return the byte counts of the matching and of the differing blocks that are complete in `data`."""
    matching_bytes = differing_bytes = 0
    for index, (start, end) in enumerate(_list_blocks(original.size)):
        if end > len(data):
            break
        if original.checksums.startswith(_compute_checksum(data[start:end]), index * _CHECKSUM_LENGTH):
            matching_bytes += end - start
        else:
            differing_bytes += end - start
    return matching_bytes, differing_bytes


def _compute_checksum(block: bytes) -> str:
    return f"{zlib.crc32(block):08x}"[:_CHECKSUM_LENGTH]


def _has_media_header(data: bytes) -> bool:
    return _MEDIA_HEADER_PATTERN.match(data[:_HEADER_BYTES]) is not None


def _is_text(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="replace").encode() == data
