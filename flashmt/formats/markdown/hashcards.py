"""Reader and writer for the hashcards syntax: `Q:` and `A:` blocks, and `C:` blocks with `[deletions]`.

flashmt extends it with metadata comments such as `<!-- deck: Spanish -->`, and with `> name: text` lines
under an answer for extra fields.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from flashmt.formats.bundle import BundleNote, ImportNotice, NoteBundle, truncate_excerpt
from flashmt.formats.flat_notes import FlatNote
from flashmt.formats.markdown.conversion import (
    CODE_SPAN_REGEX,
    convert_html_to_markdown_line,
    convert_markdown_to_html,
    mark_deletion,
    resolve_marked_deletions,
)
from flashmt.formats.markdown.lines import DIRECTIVE_PATTERN, LineKind, SourceLine, report_skipped_lines
from flashmt.formats.tables.columns import build_unique_field_names
from flashmt.rendering.cloze import find_cloze_numbers
from flashmt.rendering.fields import join_fields
from flashmt.rendering.notetype import (
    CLOZE_NOTE_TYPE,
    FORWARD_ORDINAL,
    REVERSE_ORDINAL,
    FieldMapping,
    NoteType,
    build_cloze_note_type,
    build_table_note_type,
)

BRACKET_CLOZE_PATTERN = re.compile(r"(?<![\\!])\[((?:!\[[^\[\]]*\]|[^\[\]\\]|\\.)++)\]")

_EXTRA_FIELD_PATTERN = re.compile(r"> (?P<name>[^:]{1,100}): (?P<text>.+)")
_LINK_DESTINATION_PATTERN = re.compile(
    r"\(<?(?:\w{2,9}://|mailto:|www\.|#|[.@]{0,2}/|[^\s()]{1,200}\.\w{2,4}[)#> ])"
)
_VERBATIM_SPAN_PATTERN = re.compile(
    rf"\\.|(?P<span>{CODE_SPAN_REGEX}|\$\$[^$]+\$\$|\$[^\s$][^$\n]*(?<![\s\\])\$)"
)
_SIMPLE_CLOZE_PATTERN = re.compile(r"\{\{c\d+::((?:(?!::)[^{}])+)\}\}")
_CLOZE_BLOCK_PATTERN = re.compile(r"^C:[^\n]*(?:\n[^\n\[]*){0,9}?(?:\[|\{\{c)", re.M)


def has_hashcards_syntax(text: str) -> bool:
    """Return whether `text` has a `C:` block with a deletion, or both a `Q:` and an `A:` line."""
    return bool(_CLOZE_BLOCK_PATTERN.search(text)) or all(
        re.search(f"^{prefix}:", text, re.M) for prefix in "QA"
    )


def add_hashcards_note(lines: list[SourceLine], bundle: NoteBundle) -> None:
    """Add the note of one block to `bundle`, or a notice for each of its `lines` if it is incomplete."""
    prefix = lines[0].raw_text[:2]
    sides = [[lines[0].raw_text[2:]]]
    metadata = {}
    for line in lines[1:]:
        if line.kind is LineKind.TEXT and line.raw_text.startswith("A:"):
            sides.append([line.raw_text[2:]])
        elif line.kind is not LineKind.DIRECTIVE:
            sides[-1].append(line.raw_text)
        elif directive := DIRECTIVE_PATTERN.fullmatch(line.text.strip()):
            metadata[directive["key"]] = directive["value"] or ""
    sides[-1], extras = _split_extra_fields(sides[-1])
    front_markdown = "\n".join(sides[0])
    if prefix == "C:" and not find_cloze_numbers(front_markdown):
        front = _convert_bracket_cloze_to_html(front_markdown)
    else:
        front = convert_markdown_to_html(front_markdown)
    back = convert_markdown_to_html("\n".join(sides[1])) if len(sides) > 1 else ""
    cloze_numbers = sorted(find_cloze_numbers(front))
    if prefix == "A:":
        report_skipped_lines(lines, "is an answer with no question", bundle)
        return
    if not front or not (cloze_numbers or back or extras):
        reason = "has no [gap]" if prefix == "C:" else "has no answer" if front else "has no question"
        bundle.skipped_notices.append(ImportNotice(lines[0].number, reason, truncate_excerpt(front_markdown)))
        report_skipped_lines(lines[1:], f"belongs to line {lines[0].number}, which {reason}", bundle)
        return

    note = BundleNote(
        note_type_index=bundle.register_note_type(_build_note_type((*extras,), is_cloze=bool(cloze_numbers))),
        fields=join_fields([front, back, *map(convert_markdown_to_html, extras.values())]),
        tags=metadata.get("tags", ""),
        line_number=lines[0].number,
    )
    directions = [FORWARD_ORDINAL, REVERSE_ORDINAL] if "both ways" in metadata else [FORWARD_ORDINAL]
    bundle.add_note(note, [number - 1 for number in cloze_numbers] or directions, lines[0].deck_name)


def iter_hashcards_lines(notes: Iterable[FlatNote]) -> Iterator[str]:
    """Yield the lines of a file with `notes`, without line endings."""
    deck_name = None
    for note in notes:
        if note.deck_name != deck_name:
            deck_name = note.deck_name
            yield f"<!-- deck: {deck_name} -->"
            yield ""
        front = convert_html_to_markdown_line(note.front)
        is_cloze = bool(find_cloze_numbers(note.front))
        yield f"C: {_convert_cloze_to_brackets(front)}" if is_cloze else f"Q: {front}"
        if note.back or not is_cloze:
            yield f"A: {convert_html_to_markdown_line(note.back)}"
        for name, text in note.extras.items():
            if text.strip():
                yield f"> {name}: {convert_html_to_markdown_line(text)}"
        if note.tags:
            yield f"<!-- tags: {note.tags} -->"
        if note.is_bidirectional:
            yield "<!-- both ways -->"
        yield ""


@lru_cache
def _build_note_type(extra_names: tuple[str, ...], *, is_cloze: bool) -> NoteType:
    if not is_cloze:
        return build_table_note_type(
            build_unique_field_names(["Front", "Back", *extra_names]), "Front", "Back"
        )
    names = build_unique_field_names([*CLOZE_NOTE_TYPE.fields, *extra_names])
    return build_cloze_note_type(
        names, FieldMapping((names[0],), (names[1],), tuple(names[2:])), CLOZE_NOTE_TYPE.name
    )


def _split_extra_fields(lines: list[str]) -> tuple[list[str], dict[str, str]]:
    """Return `lines` without its trailing blank and `> name: text` lines, and those fields by name."""
    extras: dict[str, str] = {}
    line_count = len(lines)
    while line_count > 1:
        line = lines[line_count - 1]
        if (match := _EXTRA_FIELD_PATTERN.fullmatch(line)) and match["name"] not in extras:
            extras[match["name"]] = match["text"]
        elif line.strip():
            break
        line_count -= 1
    return lines[:line_count], dict(reversed(extras.items()))


def _convert_bracket_cloze_to_html(text: str) -> str:
    """Convert the text of a `C:` block. A link to a URL or a file is a deletion only if there is no other."""
    marked_text = _replace_brackets(text, mark_deletion)
    if marked_text == text:
        marked_text = _replace_brackets(text, mark_deletion, includes_links=True)
    if "\\[" in text or "\\]" in text:
        # hashcards unescapes brackets everywhere, and Markdown only outside code and math.
        marked_text = _VERBATIM_SPAN_PATTERN.sub(
            lambda match: re.sub(r"\\([\[\]])", r"\1", match[0]) if match["span"] else match[0], marked_text
        )
    return resolve_marked_deletions(convert_markdown_to_html(marked_text))


def _replace_brackets(
    text: str, format_deletion: Callable[[int, str], str], *, includes_links: bool = False
) -> str:
    """Replace each `[deletion]` in `text` with `format_deletion(number, content)`."""
    numbers = itertools.count(1)

    def replace_match(match: re.Match[str]) -> str:
        if not includes_links and _LINK_DESTINATION_PATTERN.match(text, match.end()):
            return match[0]
        return format_deletion(next(numbers), match[1])

    return BRACKET_CLOZE_PATTERN.sub(replace_match, text)


def _convert_cloze_to_brackets(line: str) -> str:
    """Use bracket syntax if that is lossless. Hints and shared numbers keep Anki's syntax."""
    bracketed_line = _SIMPLE_CLOZE_PATTERN.sub(r"[\1]", line)
    restored_line = _replace_brackets(bracketed_line, "{{{{c{}::{}}}}}".format)
    return bracketed_line if restored_line == line and not find_cloze_numbers(bracketed_line) else line
