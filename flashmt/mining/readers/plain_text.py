"""Plain text: normalization, the joining of hard-wrapped lines, and the removal of boilerplate."""

import re
import unicodedata
from collections.abc import Iterator

from flashmt.mining.readers.types import check_text_length

_UNSPACED_CHARACTER_PATTERN = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
# Terminal escape sequences, controls, soft hyphens, zero-width spaces and bidirectional overrides.
_INVISIBLE_PATTERN = re.compile(
    r"\x1b\[[0-9;]{0,30}[A-Za-z]|\xad\n"
    r"|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ud800-\udfff]"
)
_LIGATURE_PATTERN = re.compile("[ſ\ufb00-\ufb06]")
_ANNOTATION_PATTERN = re.compile(
    r"\[(?:Illustration|Footnote|Sidenote|Transcriber|Pg )[^\[\]]{0,2000}\]|\[\d{1,4}\]"
    r"|(?<=[\u3400-\u9fff々])《[\u3040-\u30ff]{1,30}》|［＃[^［］]{0,200}］|｜"  # Aozora Bunko's markup
)
_EMPHASIS_PATTERN = re.compile(r"(?<![\w*])(_|\*{1,2})(?=[^\s_*])([^_*]{1,500})(?<=\S)\1(?![\w*])")
_SPLIT_WORD_PATTERN = re.compile(r"\b([^\W\d_]++)- *\n *([^\W\d_]++)")
_WORD_PATTERN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")

_MIN_WRAP_WIDTH = 30
_MIN_FULL_LINE_FRACTION = 0.6

_GUTENBERG_START_PATTERN = re.compile(
    r"\*{3} ?START OF (?:THE|THIS) PROJECT GUTENBERG[^*]{0,400}\*{3}|\*END\*? ?THE SMALL PRINT.*", re.I
)
_GUTENBERG_END_PATTERN = re.compile(
    r"(?:\*{3} ?|^ *)END OF (?:THE |THIS )?PROJECT GUTENBERG"
    r"|(?:START: FULL|THE FULL PROJECT GUTENBERG™?) LICENSE",
    re.I | re.M,
)
_CREDIT_PATTERN = re.compile(
    r"(?:Produced by|(?:This )?e-?(?:text|book) (?:was )?(?:prepared|produced)|Transcriber'?’?s note)"
    r"|.{0,500}(?:Project Gutenberg|Distributed Proofread)",
    re.I,
)


def normalize_characters(text: str) -> str:
    """Return `text` in NFC, without invisible characters and typographic ligatures."""
    text = _INVISIBLE_PATTERN.sub("", text)
    text = _LIGATURE_PATTERN.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", text)


def split_paragraphs(text: str) -> list[str]:
    """Split `text` into paragraphs of one line each, without a Project Gutenberg header or licence."""
    check_text_length(len(text))
    text = normalize_characters(text)
    body = _strip_gutenberg_licence(text)
    lines = _join_split_words(_ANNOTATION_PATTERN.sub("", body)).splitlines()
    paragraphs = [
        re.sub(r"-{2,}", "—", _EMPHASIS_PATTERN.sub(r"\2", paragraph))
        for paragraph in _join_wrapped_lines([" ".join(line.split()) for line in lines])
    ]
    if len(body) < len(text):
        return [paragraph for paragraph in paragraphs if not _CREDIT_PATTERN.match(paragraph)]
    return paragraphs


def join_lines(lines: list[str]) -> str:
    """Join the nonempty `lines` with spaces, except in Chinese and Japanese."""
    parts: list[str] = []
    for line in filter(None, lines):
        if parts and not all(map(_UNSPACED_CHARACTER_PATTERN.match, (parts[-1][-1], line))):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)


def _strip_gutenberg_licence(text: str) -> str:
    """Return what is between Project Gutenberg's markers. Several books can be concatenated."""
    parts = _GUTENBERG_START_PATTERN.split(text)
    return "\n\n".join(_GUTENBERG_END_PATTERN.split(part, maxsplit=1)[0] for part in parts[1:] or parts)


def _join_split_words(text: str) -> str:
    """Rejoin the words that are hyphenated at a line end. The hyphen stays if it joins two words."""
    if not _SPLIT_WORD_PATTERN.search(text):
        return text
    words = set(_WORD_PATTERN.findall(_SPLIT_WORD_PATTERN.sub(" ", text).lower()))

    def join_parts(match: re.Match[str]) -> str:
        head, tail = match.groups()
        is_compound = f"{head}-{tail}".lower() in words or {head.lower(), tail} <= words
        keeps_hyphen = (head + tail).lower() not in words and (is_compound or tail.istitle())
        return f"{head}-{tail}" if keeps_hyphen else head + tail

    return _SPLIT_WORD_PATTERN.sub(join_parts, text)


def _join_wrapped_lines(lines: list[str]) -> Iterator[str]:
    """Yield paragraphs. One ends at a blank line, or at a short line that the next does not continue."""
    lengths = sorted(len(line) for line in lines if line) or [0]
    wrap_width = max(lengths[len(lengths) * 9 // 10], _MIN_WRAP_WIDTH)
    paragraph_lines: list[str] = []
    for line, next_line in zip(lines, [*lines[1:], ""], strict=False):
        if not line:
            continue
        paragraph_lines.append(line)
        is_continued = (
            len(line) >= _MIN_FULL_LINE_FRACTION * wrap_width
            or line.endswith((",", "、", "，"))
            or (next_line[:1].islower() and " " in line)
        )
        if not (next_line and is_continued):
            yield join_lines(paragraph_lines)
            paragraph_lines = []
