"""Reader for the syntax of the Obsidian spaced repetition plugin.

It has `front::back` lines, sides separated by a `?` line, `==deletions==` and `<!--SR:...-->` schedules.
"""

import itertools
import re

from flashmt.formats.bundle import BundleNote, NoteBundle
from flashmt.formats.markdown.conversion import (
    CODE_SPAN_REGEX,
    convert_wiki_markdown_to_html,
    mark_deletion,
    resolve_marked_deletions,
)
from flashmt.formats.markdown.lines import LineKind, SourceLine, report_skipped_lines
from flashmt.formats.markdown.schedules import parse_obsidian_schedules
from flashmt.formats.tables.rows import LIST_BULLET_PATTERN
from flashmt.rendering.fields import join_fields
from flashmt.rendering.notetype import (
    BASIC_NOTE_TYPE,
    CLOZE_NOTE_TYPE,
    FORWARD_ORDINAL,
    REVERSE_ORDINAL,
    NoteType,
)

OBSIDIAN_DECK_TAG_PATTERN = re.compile(r"(?<!\S)#flashcards((?:/[^\s/]+)*)(?!\S)")
HIGHLIGHT_PATTERN = re.compile(
    rf"{CODE_SPAN_REGEX}|==(?:(?P<number>\d{{1,3}});;)?(?P<text>[^\s=](?:[^=\n]|=(?!=))*+)=="
)
"""Matches a highlight, which sets the group `text`, or a code span."""

# Code, Anki's deletions and Dataview's `[key:: value]` and `(key:: value)` contain no separator.
_INLINE_SEPARATOR_PATTERN = re.compile(
    rf"{CODE_SPAN_REGEX}|\{{\{{c\d+::[^{{}}]*\}}\}}|[\[(][\w -]++:: (?:[^\[\]()]|\[\[[^\[\]]*\]\])*+[\])]"
    r"|(?P<separator>:::?)"
)
_QUALIFIED_NAME_PATTERN = re.compile(
    r"\b(?:std|boost|crate)::\w|\w::\w++(?:\(\)|<\w++>(?!.{0,200}</)|::\w|;$)"
)
_BLOCK_ID_PATTERN = re.compile(r" \^[A-Za-z0-9-]{4,} *$")
_SIDE_SEPARATORS = ("?", "??")


def parse_obsidian_deck_name(tag_match: re.Match[str]) -> str:
    """Convert the tag path in group 1 of `tag_match`, such as `/a/b`, to the deck name `a::b`."""
    return "::".join(tag_match[1].split("/")[1:])


def remove_annotations(text: str) -> str:
    """Return `text` without deck tags and without its block id."""
    if "#flashcards" in text:
        text = OBSIDIAN_DECK_TAG_PATTERN.sub("", text)
    return _BLOCK_ID_PATTERN.sub("", text) if "^" in text else text


def find_inline_separator(line: SourceLine, *, excludes_code: bool = False) -> re.Match[str] | None:
    """Return the `::` or `:::` of `line`. With `excludes_code`, a line with `std::vector` has none."""
    if line.kind is not LineKind.TEXT or "::" not in line.text:
        return None
    if excludes_code and not line.schedule and _QUALIFIED_NAME_PATTERN.search(line.text):
        return None
    match = _INLINE_SEPARATOR_PATTERN.search(line.text)
    while match and not match["separator"]:
        match = _INLINE_SEPARATOR_PATTERN.search(line.text, match.end())
    return match


def has_highlight(line: SourceLine) -> bool:
    """Return whether `line` has a `==highlight==` outside code."""
    return (
        line.kind is LineKind.TEXT
        and "==" in line.text
        and any(match["text"] for match in HIGHLIGHT_PATTERN.finditer(line.text))
    )


def is_side_separator(line: SourceLine) -> bool:
    """Return whether `line` separates the sides of a multiline card."""
    return line.kind is LineKind.TEXT and line.text.strip() in _SIDE_SEPARATORS


def add_multiline_notes(paragraph: list[SourceLine], bundle: NoteBundle) -> list[SourceLine]:
    """Add the multiline cards of `paragraph` to `bundle`, and return its other lines.

    An inline card ends a multiline card, unless it is next to the `?` line, where it is a side.
    """
    is_separator = [*("?" in line.text and is_side_separator(line) for line in paragraph), False]
    if not any(is_separator):
        return paragraph
    other_lines = []
    start_index = 0
    for index in range(len(paragraph) + 1):
        if index < len(paragraph) and (
            is_separator[index - 1]
            or is_separator[index + 1]
            or not find_inline_separator(paragraph[index], excludes_code=True)
        ):
            continue
        lines = paragraph[start_index:index]
        if any(is_separator[start_index:index]):
            offset = is_separator.index(True, start_index) - start_index
            front = "\n".join(line.text for line in lines[:offset])
            back = "\n".join(line.text for line in lines[offset + 1 :])
            _add_basic_note(lines, front, back, bundle, is_bidirectional="??" in lines[offset].text)
        else:
            other_lines += lines
        other_lines += paragraph[index : index + 1]
        start_index = index + 1
    return other_lines


def add_inline_note(line: SourceLine, separator: re.Match[str], bundle: NoteBundle) -> None:
    """Add the note of `line`, split at `separator`, to `bundle`."""
    front = LIST_BULLET_PATTERN.sub("", line.text[: separator.start()])
    back = line.text[separator.end() :]
    _add_basic_note([line], front, back, bundle, is_bidirectional=separator[0] == ":::")


def add_cloze_note(lines: list[SourceLine], bundle: NoteBundle) -> None:
    """Add `lines` to `bundle` as one note, with a deletion for each highlight."""
    numbers = itertools.count(1)

    def format_deletion(match: re.Match[str]) -> str:
        if not match["text"]:
            return match[0]
        text, _, hint = match["text"].partition(";;")
        return mark_deletion(int(match["number"] or next(numbers)), text, hint)

    markdown = "\n".join(
        HIGHLIGHT_PATTERN.sub(format_deletion, line.text) if line.kind is LineKind.TEXT else line.text
        for line in lines
    )
    field = resolve_marked_deletions(convert_wiki_markdown_to_html(markdown))
    if ordinals := CLOZE_NOTE_TYPE.list_card_ordinals([field]):
        _add_note(lines, CLOZE_NOTE_TYPE, [field, ""], ordinals, bundle)
    else:
        report_skipped_lines(lines, "has no valid gap number", bundle)


def _add_basic_note(
    lines: list[SourceLine], front: str, back: str, bundle: NoteBundle, *, is_bidirectional: bool
) -> None:
    if front.strip() and back.strip():
        fields = [convert_wiki_markdown_to_html(front), convert_wiki_markdown_to_html(back)]
        ordinals = [FORWARD_ORDINAL, REVERSE_ORDINAL] if is_bidirectional else [FORWARD_ORDINAL]
        _add_note(lines, BASIC_NOTE_TYPE, fields, ordinals, bundle)
    else:
        report_skipped_lines(lines, "has no answer" if front.strip() else "has no question", bundle)


def _add_note(
    lines: list[SourceLine], note_type: NoteType, fields: list[str], ordinals: list[int], bundle: NoteBundle
) -> None:
    note = BundleNote(bundle.register_note_type(note_type), join_fields(fields), line_number=lines[0].number)
    first_card_index = len(bundle.cards)
    last_line = lines[-1]
    bundle.add_note(note, ordinals, last_line.deck_name)
    if last_line.schedule:
        card_indices = range(first_card_index, len(bundle.cards))
        bundle.schedules += parse_obsidian_schedules(last_line.schedule, card_indices)
        last_line.schedule = ""
