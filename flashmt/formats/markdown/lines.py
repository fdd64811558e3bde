"""Classification of the lines of a Markdown file, so that code and comments are never parsed as cards."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from flashmt.formats.bundle import ImportNotice, NoteBundle, truncate_excerpt
from flashmt.formats.markdown.conversion import CODE_SPAN_REGEX

HASHCARDS_PREFIXES = ("Q:", "A:", "C:")
DIRECTIVE_PATTERN = re.compile(r"<!-- (?P<key>deck|tags|both ways)(?:: (?P<value>.*))? -->")
HEADING_PATTERN = re.compile(r" {0,3}#{1,6}(?:[ \t]|$)")

_TAB_WIDTH = 4
_MAX_FENCE_INDENT = 3
_MIN_LIST_INDENT = 2
_SPECIAL_SYNTAX_PATTERN = re.compile(r"```|~~~|\$\$|<!--|\[!sr")
_BULLET_PATTERN = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]")
_CONTAINER_PREFIX_PATTERN = re.compile(r"(?:[QAC]:)?(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t])*+")
_OPENING_FENCE_PATTERN = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_COMMENT_START_PATTERN = re.compile(rf"\\.|{CODE_SPAN_REGEX}|(?P<start><!--)")
_METADATA_CALLOUT_PATTERN = re.compile(r"\s*> ?\[!sr\|card-metadata\][-+]?\s*")


class LineKind(Enum):
    """How a line is parsed."""

    BLANK = auto()
    TEXT = auto()
    VERBATIM = auto()
    """In a fenced code block or a `$$` block, delimiters included."""
    COMMENT = auto()
    DIRECTIVE = auto()
    """A comment that matches `DIRECTIVE_PATTERN`."""
    SCHEDULE = auto()
    """An Obsidian schedule comment on a line of its own, or the title of the callout around it."""


@dataclass(slots=True, eq=False)
class SourceLine:
    """One line of a file."""

    number: int
    raw_text: str
    """The line as written, except for its part of a comment that spans several lines."""
    text: str
    """`raw_text` without comments."""
    kind: LineKind = LineKind.TEXT
    schedule: str = ""
    """The content of the schedule comment on or below this line, until a card consumes it."""
    deck_name: str = ""
    continues_block: bool = False
    """Whether the line is `VERBATIM`, and not the first of its block."""


def scan_lines(texts: list[str], first_line_number: int) -> list[SourceLine]:
    """Return a classified line for each of `texts`."""
    lines = [SourceLine(number, text, text) for number, text in enumerate(texts, first_line_number)]
    _LineScanner(lines).classify_lines()
    _attach_schedules(lines)
    return lines


def measure_indent(text: str) -> int:
    """Return the width of the leading whitespace of `text`, in columns."""
    return len(text[: len(text) - len(text.lstrip(" \t"))].expandtabs(_TAB_WIDTH))


def report_skipped_lines(lines: Iterable[SourceLine], reason: str, bundle: NoteBundle) -> None:
    """Add a notice with `reason` to `bundle` for each nonblank line of `lines`."""
    bundle.skipped_notices += [
        ImportNotice(line.number, reason, truncate_excerpt(line.raw_text.strip()))
        for line in lines
        if line.raw_text.strip()
    ]


class _LineScanner:
    """Sets the `kind`, `text` and `schedule` of each line, in one pass."""

    def __init__(self, lines: list[SourceLine]) -> None:
        self._lines = lines
        self._list_indent = 0  # The content column of the last list item, or 0 outside a list.
        self._has_hashcards_block = False
        self._has_unclosed_fence = False

    def classify_lines(self) -> None:
        index = 0
        while index < len(self._lines):
            line = self._lines[index]
            text = line.text
            index += 1
            if not text.strip():
                line.kind = LineKind.BLANK
                continue
            if text.startswith(HASHCARDS_PREFIXES):
                self._has_hashcards_block = True
                self._list_indent = 0
            elif bullet := _BULLET_PATTERN.match(text):
                self._list_indent = len(bullet[0].expandtabs(_TAB_WIDTH))
            elif not text[0].isspace():
                self._list_indent = 0
            if _SPECIAL_SYNTAX_PATTERN.search(text):
                index = self._scan_special_line(index - 1)

    def _scan_special_line(self, index: int) -> int:
        """Classify the line at `index` and any block that it opens. Return the next index to scan."""
        line = self._lines[index]
        if _METADATA_CALLOUT_PATTERN.fullmatch(line.text):
            line.kind = LineKind.SCHEDULE
        elif DIRECTIVE_PATTERN.fullmatch(line.text.strip()):
            line.kind = LineKind.DIRECTIVE
        elif end_index := self._find_verbatim_end(index):
            for block_line in self._lines[index:end_index]:
                block_line.kind = LineKind.VERBATIM
                block_line.continues_block = block_line is not line
            if line.text.startswith(HASHCARDS_PREFIXES):
                line.kind = LineKind.TEXT
            return end_index
        elif "<!--" in line.text:
            return self._remove_comments(index)
        return index + 1

    def _find_verbatim_end(self, index: int) -> int | None:
        """Return the index after the code or `$$` block that opens at `index`, or None if none opens."""
        text = self._lines[index].text
        prefix = match[0] if (match := _CONTAINER_PREFIX_PATTERN.match(text)) else ""
        content = text[len(prefix) :]
        if content.startswith("$$") and content.count("$$") == 1 and "::" not in content:
            return self._find_math_end(index)
        fence = _OPENING_FENCE_PATTERN.match(content)
        column = len(prefix.expandtabs(_TAB_WIDTH))
        if not fence or (prefix.isspace() and column > self._list_indent + _MAX_FENCE_INDENT):
            return None
        if column >= self._list_indent:
            container_indent = self._list_indent
        else:
            container_indent = _MIN_LIST_INDENT if column >= _MIN_LIST_INDENT else 0
        max_indent = max(column, container_indent + _MAX_FENCE_INDENT)
        for end_index in range(index + 1, len(self._lines)):
            text = self._lines[end_index].text
            if ">" in prefix:
                if not text.lstrip().startswith(">"):
                    return end_index
                text = text.lstrip("> \t")
            elif text.strip() and measure_indent(text) < container_indent:
                return end_index
            if self._has_unclosed_fence and text.startswith(HASHCARDS_PREFIXES):
                return end_index
            marker = text.strip()
            if (
                marker.startswith(fence[0])
                and not marker.strip(marker[0])
                and measure_indent(text) <= max_indent
            ):
                return end_index + 1
        if self._has_hashcards_block and not self._has_unclosed_fence:
            # hashcards renders each side as a document, so an unclosed fence ends with its side.
            self._has_unclosed_fence = True
            return self._find_verbatim_end(index)
        return len(self._lines)

    def _find_math_end(self, index: int) -> int | None:
        for end_index in range(index + 1, len(self._lines)):
            text = self._lines[end_index].text.rstrip()
            if not text or text.startswith(HASHCARDS_PREFIXES):
                break
            if "$$" in text:
                return end_index + 1 if text.endswith("$$") else None
        return None

    def _remove_comments(self, index: int) -> int:
        """Remove the comments that start on the line at `index`. Return the next index to scan."""
        line = self._lines[index]
        text = line.text
        fragments = []
        offset = 0
        next_index = index + 1
        is_multiline = False
        for match in _COMMENT_START_PATTERN.finditer(text):
            if not match["start"] or match.start() < offset:
                continue
            end_offset = text.find("-->", match.start() + 2)
            if end_offset < 0:
                is_block = not text[: match.start()].strip()
                if (end_index := self._skip_comment_lines(index + 1, is_block=is_block)) is not None:
                    fragments.append(text[offset : match.start()])
                    offset = len(text)
                    next_index = end_index
                    is_multiline = True
                break
            if text.startswith("SR:", match.end()):
                line.schedule = text[match.end() + len("SR:") : end_offset]
            fragments.append(text[offset : match.start()])
            offset = end_offset + len("-->")
        line.text = "".join(fragments) + text[offset:]
        if not line.text.strip("> \t"):
            line.kind = LineKind.SCHEDULE if line.schedule else LineKind.COMMENT
        elif is_multiline:
            line.raw_text = line.text
        return next_index

    def _skip_comment_lines(self, start_index: int, *, is_block: bool) -> int | None:
        """Mark the rest of a comment, and return the next index to scan.

        As in CommonMark, a comment that starts its line (`is_block`) runs to `-->` or the end of the file.
        Any other must close within its paragraph, or else it is text and None is returned.
        """
        end_index = start_index
        while end_index < len(self._lines):
            text = self._lines[end_index].text
            if not is_block and (not text.strip() or "<!--" in text or text.startswith(HASHCARDS_PREFIXES)):
                return None
            if "-->" in text:
                break
            end_index += 1
        else:
            if not is_block:
                return None
        for line in self._lines[start_index:end_index]:
            line.kind = LineKind.COMMENT
        if end_index < len(self._lines):
            last_line = self._lines[end_index]
            last_line.text = last_line.text.partition("-->")[2]
            if last_line.text.strip():
                last_line.raw_text = last_line.text
            else:
                last_line.kind = LineKind.COMMENT
                end_index += 1
        return end_index


def _attach_schedules(lines: list[SourceLine]) -> None:
    """Move each schedule on a line of its own to the content line above it."""
    content_line = None
    for line in lines:
        if line.kind is LineKind.SCHEDULE:
            if line.schedule and content_line and not content_line.schedule:
                content_line.schedule, line.schedule = line.schedule, ""
        elif line.kind is not LineKind.BLANK:
            content_line = None if line.kind is LineKind.COMMENT else line
