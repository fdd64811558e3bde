"""Decoding of text files."""

from contextlib import suppress

lazy import chardet

from flashmt.errors import FlashmtError

_ASCII_BYTES = bytes(range(128))
_MAX_SHORT_TEXT_NON_ASCII_BYTES = 100
# Most legacy files are in one of these languages, so chardet's choice of one needs only a small lead.
_WESTERN_LANGUAGES = ("de", "es", "fr", "it", "pt")
_COMMON_ENCODING_PREFIXES = ("windows", "cp9", "gb", "big5")


class TextDecodingError(FlashmtError):
    """The data is not valid text in the given or detected encoding."""


def decode_text(
    data: bytes, encoding: str | None = None, *, rejects_ambiguous: bool = True
) -> tuple[str, str]:
    """Decode `data` to text with `\\n` line endings and no byte order mark.

    Args:
        data: The whole file.
        encoding: A codec name, or None to detect the encoding.
        rejects_ambiguous: If false, the most likely encoding is used even if another is nearly as likely.

    Returns:
        The text, and the lowercase name of the encoding. ASCII is reported as UTF-8.

    Raises:
        TextDecodingError: `data` is binary, truncated or in another encoding.
        FlashmtError: `encoding` is not a codec name, or `data` is too short to detect one.
    """
    if data and not encoding:
        encoding = _detect_encoding(data, rejects_ambiguous)
    try:
        # chardet detects no encoding for text that contains control characters.
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise FlashmtError(f"“{encoding}” is not an encoding. Examples are utf-8 and shift_jis.") from None
    except UnicodeError as error:
        if encoding:
            raise TextDecodingError(f"The file is truncated, or not {encoding} text ({error}).") from None
        raise TextDecodingError("The file is not text in a detectable encoding.") from None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    encoding_name = encoding.lower() if encoding and not data.isascii() else "utf-8"
    return text, encoding_name


def _detect_encoding(data: bytes, rejects_ambiguous: bool) -> str | None:
    """Return the most likely encoding. Raise `FlashmtError` if a common one is nearly as likely."""
    # chardet is slow to load. UTF-16 and ISO 2022 can be valid UTF-8, but contain NUL or ESC.
    if b"\0" not in data and b"\x1b" not in data:
        with suppress(UnicodeError):
            data.decode()
            return "utf-8"
    # By default chardet reads only a prefix, and so misses a late non-ASCII character.
    best, *others = chardet.detect_all(data, max_bytes=len(data), prefer_superset=True, ignore_threshold=True)
    encoding = best["encoding"]
    non_ascii_count = len(data.translate(None, _ASCII_BYTES))
    if not (rejects_ambiguous and encoding and 0 < non_ascii_count <= _MAX_SHORT_TEXT_NON_ASCII_BYTES):
        return encoding
    # The fewer bytes distinguish the encodings, the larger the lead that the best one needs.
    is_western = best["language"] in _WESTERN_LANGUAGES
    min_confidence = best["confidence"] * max(0.95 if is_western else 0.5, 1 - 2 / non_ascii_count)
    rivals = [
        name
        for other in others
        if other["confidence"] >= min_confidence
        and (name := (other["encoding"] or "").lower()).startswith(_COMMON_ENCODING_PREFIXES)
    ]
    words = data.decode(encoding, "replace").split()
    for rival in rivals:
        for word, rival_word in zip(words, data.decode(rival, "replace").split(), strict=False):
            if word != rival_word:
                raise FlashmtError(
                    f"The file's encoding is ambiguous: it reads “{word[:30]}” in {encoding.lower()}, "
                    f"and “{rival_word[:30]}” in {rival}. Name it with --encoding, or save the file as UTF-8."
                )
    return encoding
