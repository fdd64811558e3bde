"""Note fields, which are HTML as in Anki, and their conversion to and from plain text."""

import html
import re
from collections.abc import Iterable

FIELD_SEPARATOR = "\x1f"

SOUND_TAG_PATTERN = re.compile(r"\[sound:([^\[\]]+)\]")
HTML_WHITESPACE_PATTERN = re.compile(r"[ \t\r\n\f]+")

_SPECIAL_CHARACTER_PATTERN = re.compile(r"[<>&\t\r\n\f\x1f]|  ")
_NEEDS_CONVERSION_PATTERN = re.compile(r"[<&\t\r\n\f]")
_COLLAPSIBLE_SPACE_PATTERN = re.compile(r"(?<=[ \n]) | (?=\n)")
_HIDDEN_ELEMENT_PATTERN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style|rp)\b.*?(?:</\1>|\Z)", re.S | re.I)
_LINE_BREAK_TAG_PATTERN = re.compile(r" ?<br ?/?> ?", re.I)
_BLOCK_TAGS_PATTERN = re.compile(r"(?: ?</?(?:div|p|li|ul|ol|tr|table|h[1-6]|hr)\b[^<>]*>)+ ?", re.I)
_HTML_TAG_PATTERN = re.compile(r"</?[a-zA-Z][^<>]*>")
_EMPTY_FIELD_PATTERN = re.compile(r"(?:[ \t\r\n\f\v]|</?(?:br|div) ?/?>)*+", re.I)


def split_fields(joined_fields: str) -> list[str]:
    """Split a note's stored text into its fields."""
    return joined_fields.split(FIELD_SEPARATOR)


def join_fields(fields: Iterable[str]) -> str:
    """Join a note's fields into the text that is stored."""
    return FIELD_SEPARATOR.join(fields)


def convert_text_to_html(plain_text: str) -> str:
    """Return the HTML field that displays exactly `plain_text`."""
    if not _SPECIAL_CHARACTER_PATTERN.search(plain_text):
        return plain_text
    # U+001F is `FIELD_SEPARATOR`, so it must not occur inside a field.
    text = html.escape(plain_text, quote=False).replace("\r\n", "\n").replace("\r", "\n").replace("\x1f", "␟")
    text = _COLLAPSIBLE_SPACE_PATTERN.sub("&nbsp;", text)
    return text.replace("\n", "<br>").replace("\t", "&#9;").replace("\f", "&#12;")


def convert_html_to_text(field: str) -> str:
    """Return `field` without its HTML tags, for searching and editing. Sound tags and clozes are kept."""
    if not _SPECIAL_CHARACTER_PATTERN.search(field):
        return field.strip(" ")
    text = HTML_WHITESPACE_PATTERN.sub(" ", field)
    if "<" in text:
        text = _LINE_BREAK_TAG_PATTERN.sub("\n", _HIDDEN_ELEMENT_PATTERN.sub("", text))
        if "<" in text:
            text = _BLOCK_TAGS_PATTERN.sub("\n", text).replace("<rt>", "[").replace("</rt>", "]")
            text = _HTML_TAG_PATTERN.sub("", text.replace("</td>", " ").replace("</th>", " "))
    return html.unescape(text.replace("&nbsp;", " ")).strip(" \n")


def is_normalized_plain_text(fields: str) -> bool:
    """Return whether each of the joined `fields` equals its plain text, without converting them."""
    return not (_NEEDS_CONVERSION_PATTERN.search(fields) or "  " in f" {fields} ".replace("\x1f", " \x1f "))


def is_plain_text_field(field: str) -> bool:
    """Return whether `field` can be edited as plain text without losing markup."""
    return "<" not in field.replace("<br>", "")


def is_empty_field(field: str) -> bool:
    """Return whether Anki's conditionals treat `field` as empty. An image or `&nbsp;` is not empty."""
    return _EMPTY_FIELD_PATTERN.fullmatch(field) is not None
