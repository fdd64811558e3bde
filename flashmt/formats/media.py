"""Media file names: sanitising them, and finding and rewriting their references in note fields."""

import html
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import quote, unquote

# Exactly one group matches, and holds the file name.
_MEDIA_REFERENCE_PATTERN = re.compile(
    r"""\[sound:(?P<sound>[^\[\]]+)\]|<(?:img|audio|video|source|object)\b[^<>]*?\b(?:src|data)="""
    r"""(?:"([^"]+)"|'([^']+)'|(?P<unquoted>[^\s"'<>]+))""",
    re.I,
)
_UNSAFE_CHARACTER_PATTERN = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\ud800-\udfff]')
_WINDOWS_DEVICE_NAME_PATTERN = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)
_MAX_FILENAME_BYTES = 200
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".svg", ".avif", ".bmp")
_AUDIO_SUFFIXES = (".mp3", ".ogg", ".oga", ".opus", ".wav", ".m4a", ".aac", ".flac")
_MEDIA_SUFFIXES = (*_IMAGE_SUFFIXES, *_AUDIO_SUFFIXES, ".mp4", ".webm")


def sanitize_media_name(name: str) -> str:
    """Return `name` if it is a valid file name on every platform, or else a valid name derived from it."""
    name = unicodedata.normalize("NFC", name)
    base_name = re.split(r"[/\\]", name)[-1]
    safe_name = _UNSAFE_CHARACTER_PATTERN.sub("_", base_name).lstrip(".").rstrip(". ")
    if _WINDOWS_DEVICE_NAME_PATTERN.match(safe_name):
        safe_name = f"_{safe_name}"
    if name and safe_name == name and len(name.encode()) <= _MAX_FILENAME_BYTES:
        return name
    digest = blake2b(name.encode(errors="surrogatepass"), digest_size=4).hexdigest()
    return disambiguate_media_name(safe_name, digest)


def disambiguate_media_name(name: str, digest: str) -> str:
    """Return `name`, shortened, with `digest` before its suffix."""
    path = PurePosixPath(name)
    return f"{path.stem[:36] or 'file'}-{digest}{path.suffix[:8]}"


def find_media_references(fields: str, *, is_literal: bool = False) -> list[str]:
    """Return the name of each media file that the HTML `fields` reference.

    With `is_literal`, names are not percent-decoded, which is how Anki looks them up.
    """
    if "[" not in fields and "<" not in fields:
        return []
    return [
        _decode_media_reference(match, is_literal=is_literal)
        for match in _MEDIA_REFERENCE_PATTERN.finditer(fields)
    ]


def is_media_url(reference: str) -> bool:
    """Return whether `reference` is a URL, and so names no file in the media directory."""
    return "//" in reference or ":" in reference


def rename_media_references(fields: str, new_names: Mapping[str, str]) -> str:
    """Return the HTML `fields` with each reference to a key of `new_names` replaced by its value."""

    def rewrite_reference(match: re.Match[str]) -> str:
        new_name = new_names.get(_decode_media_reference(match))
        if new_name is None:
            return match[0]
        encoded_name = html.escape(new_name) if match["sound"] else encode_src_attribute(new_name)
        return _replace_reference_name(match, encoded_name)

    return _MEDIA_REFERENCE_PATTERN.sub(rewrite_reference, fields)


def rewrite_src_attributes(fields: str, convert: Callable[[str], str | None]) -> str:
    """Replace each `src` value in the HTML `fields` with the escaped result of `convert`, unless it is None.

    `convert` receives the value with its entities decoded, but not its percent-encoding.
    """

    def rewrite_reference(match: re.Match[str]) -> str:
        encoded_name = None if match["sound"] else convert(_decode_media_reference(match, is_literal=True))
        return match[0] if encoded_name is None else _replace_reference_name(match, encoded_name)

    return _MEDIA_REFERENCE_PATTERN.sub(rewrite_reference, fields)


def _replace_reference_name(match: re.Match[str], encoded_name: str) -> str:
    if match["unquoted"]:
        encoded_name = f'"{encoded_name}"'
    name_start, name_end = match.span(match.lastindex or 0)
    return match.string[match.start() : name_start] + encoded_name + match.string[name_end : match.end()]


def encode_src_attribute(name: str) -> str:
    """Escape `name` for a `src` attribute.

    Anki does not look up percent-encoded names, so only a name that decoding would change is encoded.
    """
    return html.escape(name if unquote(name) == name else quote(name))


def find_referenced_media_files(
    directory: Path, note_fields: Iterable[str]
) -> dict[str, Callable[[], IO[bytes]]]:
    """Return an opener for each media file under `directory` that `note_fields` reference, by name."""
    openers: dict[str, Callable[[], IO[bytes]]] = {}
    directory = directory.resolve()
    for name in dict.fromkeys(name for fields in note_fields for name in find_media_references(fields)):
        # `name` is NFC. A file that was named on macOS can be NFD.
        for filename in (unicodedata.normalize("NFD", name), name):
            with suppress(OSError, ValueError, RuntimeError):  # `filename` is not a valid path.
                path = (directory / filename).resolve()
                if (
                    path.suffix.lower() in _MEDIA_SUFFIXES
                    and path.is_relative_to(directory)
                    and path.is_file()
                ):
                    openers[name] = partial(io.FileIO, path)
    return openers


def _decode_media_reference(match: re.Match[str], *, is_literal: bool = False) -> str:
    name = html.unescape(match[match.lastindex or 0])
    return unicodedata.normalize("NFC", name if is_literal or match["sound"] else unquote(name))
