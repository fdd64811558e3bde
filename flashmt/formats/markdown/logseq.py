"""Reader for Logseq's cards: an outline block with `#card` is the question, and its children the answer."""

import re
from dataclasses import dataclass, field

from flashmt.formats.bundle import BundleNote, NoteBundle
from flashmt.formats.markdown.conversion import (
    CODE_SPAN_REGEX,
    convert_wiki_markdown_to_html,
    mark_deletion,
    resolve_marked_deletions,
)
from flashmt.formats.markdown.lines import (
    HASHCARDS_PREFIXES,
    HEADING_PATTERN,
    LineKind,
    SourceLine,
    measure_indent,
    report_skipped_lines,
)
from flashmt.formats.markdown.obsidian import find_inline_separator
from flashmt.formats.markdown.properties import PROPERTY_REASON, parse_property
from flashmt.formats.markdown.schedules import parse_logseq_schedule
from flashmt.rendering.fields import join_fields
from flashmt.rendering.notetype import BASIC_NOTE_TYPE, CLOZE_NOTE_TYPE, FORWARD_ORDINAL

LOGSEQ_CARD_LINE_PATTERN = re.compile(r"^[ \t]*- [^\n]*?(?<!\S)#card(?!\S)", re.M | re.I)

_BULLET_PATTERN = re.compile(r"[ \t]*[-*+](?:[ \t]|$)")
_CARD_TAG_PATTERN = re.compile(
    rf"{CODE_SPAN_REGEX}|(?P<tag> ?(?:(?<!\S)#card(?![\w/-])|#?\[\[card\]\]))", re.I
)
_TAG_PATTERN = re.compile(r"(?<!\S)#(?:\[\[([^\[\]]+)\]\]|([^\W\d][\w/-]*))(?!\S)")
_CLOZE_MACRO_PATTERN = re.compile(r"\{\{cloze ((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})++)\}\}")
_CLOZE_HINT_SEPARATOR = "\\\\"
_IMAGE_SIZE_PATTERN = re.compile(r"(?<=\))\{:(?:height|width) [^{}]*\}")
_INTERNAL_PROPERTY_PATTERN = re.compile(r"card-.*|logseq\..*|id|collapsed|heading|background-color|tags")


@dataclass(eq=False)
class OutlineBlock:
    """A list item or an unindented line, with its continuation lines."""

    start_index: int
    indent: int
    lines: list[SourceLine]
    parent: OutlineBlock | None
    end_index: int = 0
    """The index of the line after the block's last descendant."""
    children: list[OutlineBlock] = field(default_factory=list)
    is_card: bool = False
    has_card_descendant: bool = False


def parse_outline(lines: list[SourceLine]) -> list[OutlineBlock]:
    """Return the blocks of `lines` that are cards or have a card as a descendant, in order."""
    blocks = []
    stack: list[OutlineBlock] = []
    for index, line in enumerate(lines):
        if line.kind not in (LineKind.TEXT, LineKind.VERBATIM, LineKind.BLANK):
            continue
        indent = measure_indent(line.text)
        is_continuation = (
            line.kind is LineKind.BLANK
            or line.continues_block
            or (
                not _BULLET_PATTERN.match(line.text)
                and (
                    indent > 0
                    or (lines[index - 1].kind is LineKind.TEXT and _is_internal_property(line.text))
                )
            )
        )
        if not is_continuation:
            while stack and stack[-1].indent >= indent:
                stack.pop().end_index = index
            block = OutlineBlock(index, indent, [line], stack[-1] if stack else None, len(lines))
            if stack:
                stack[-1].children.append(block)
            stack.append(block)
            blocks.append(block)
        elif stack:
            stack[-1].lines.append(line)
    for block in reversed(blocks):
        block.is_card = _is_card_block(block)
        if block.parent and (block.is_card or block.has_card_descendant):
            block.parent.has_card_descendant = True
    return [block for block in blocks if block.is_card or block.has_card_descendant]


def add_logseq_notes(root: OutlineBlock, bundle: NoteBundle) -> None:
    """Add the note of the card `root` to `bundle`, and the note of each card nested in it."""
    pending_cards = [(root, *_parse_block(root, bundle))]
    while pending_cards:
        card, front, properties = pending_cards.pop()
        answer_parts = []
        stack = [(child, 0) for child in reversed(card.children)]
        while stack:
            block, depth = stack.pop()
            text, block_properties = _parse_block(block, bundle)
            if block.is_card:  # Its question belongs to this answer, and its children to its own.
                pending_cards.append((block, text, block_properties))
                text = _CLOZE_MACRO_PATTERN.sub("…", text)
            else:
                stack += [(child, depth + 1) for child in reversed(block.children)]
            if text:
                answer_parts.append((depth, _CLOZE_MACRO_PATTERN.sub(r"\1", text)))
        back = "<br>".join(
            "&nbsp;&nbsp;" * depth + convert_wiki_markdown_to_html(text) for depth, text in answer_parts
        )
        _add_note(card, front, back, properties, bundle)


def _is_internal_property(text: str) -> bool:
    key_and_value = parse_property(text)
    return bool(key_and_value and _INTERNAL_PROPERTY_PATTERN.fullmatch(key_and_value[0]))


def _is_card_block(block: OutlineBlock) -> bool:
    first_line = block.lines[0]
    if first_line.text.startswith(HASHCARDS_PREFIXES):
        return False
    for line in block.lines:
        if line.kind is not LineKind.TEXT:
            continue
        if _CLOZE_MACRO_PATTERN.search(line.text) and "`{{cloze" not in line.text:
            return True
        key, value = parse_property(line.text) or ("", "")
        if key == "tags" and "card" in _parse_tag_list(value.lower()):
            return True
        tags = [match["tag"] for match in _CARD_TAG_PATTERN.finditer(line.text) if match["tag"]]
        # With no children, `tarjeta::[[card]]` and a sentence about `#card` are not Logseq cards.
        if tags and (
            block.children
            or (_BULLET_PATTERN.match(first_line.text) and "#" in tags[0] and not find_inline_separator(line))
        ):
            return True
    return False


def _parse_tag_list(value: str) -> list[str]:
    return ["_".join(name.split()) for tag in re.split("[,#]", value) if (name := tag.strip("[] "))]


def _parse_block(block: OutlineBlock, bundle: NoteBundle) -> tuple[str, dict[str, str]]:
    """Return the Markdown and the properties of `block`. Report each property that is not imported."""
    bullet = _BULLET_PATTERN.match(block.lines[0].text)
    prefix_length = bullet.end() if bullet else 0
    texts = []
    properties = {}
    is_in_logbook = False
    for line in block.lines:
        prefix = line.text[:prefix_length]
        text = line.text[prefix_length:] if line is block.lines[0] or prefix.isspace() else line.text.lstrip()
        if line.kind is not LineKind.TEXT:
            texts.append(text)
        elif is_in_logbook or text.strip() == ":LOGBOOK:":
            is_in_logbook = text.strip() != ":END:"
            report_skipped_lines([line], "is in a logbook", bundle)
        elif key_and_value := parse_property(text):
            properties[key_and_value[0]] = key_and_value[1]
            if not _is_internal_property(text):
                report_skipped_lines([line], PROPERTY_REASON, bundle)
        else:
            text = _CARD_TAG_PATTERN.sub(lambda match: "" if match["tag"] else match[0], text)
            heading = HEADING_PATTERN.match(text)
            texts.append(_IMAGE_SIZE_PATTERN.sub("", text[heading.end() if heading else 0 :]))
    return "\n".join(texts).strip(), properties


def _split_trailing_tags(text: str) -> tuple[str, list[str]]:
    """Return `text` without the tags at the end of its first line, and their names."""
    first_line, newline, other_lines = text.partition("\n")
    end_offset = len(first_line)
    names = []
    for match in reversed(list(_TAG_PATTERN.finditer(first_line))):
        if first_line[match.end() : end_offset].strip() or match.start() == 0:
            break
        names.append("_".join((match[1] or match[2]).split()))
        end_offset = match.start()
    return first_line[:end_offset].rstrip() + newline + other_lines, names[::-1]


def _mark_cloze_macro(match: re.Match[str]) -> str:
    """Logseq hides all the deletions of a block on one card, so they share a number."""
    text, separator, hint = match[1].rpartition(_CLOZE_HINT_SEPARATOR)
    return mark_deletion(1, text.strip(), hint.strip()) if separator else mark_deletion(1, match[1].strip())


def _add_note(
    card: OutlineBlock, text: str, back: str, properties: dict[str, str], bundle: NoteBundle
) -> None:
    text, tags = _split_trailing_tags(text)
    tags += [tag for tag in _parse_tag_list(properties.get("tags", "")) if tag.lower() != "card"]
    text, deletion_count = _CLOZE_MACRO_PATTERN.subn(_mark_cloze_macro, text)
    front = resolve_marked_deletions(convert_wiki_markdown_to_html(text))
    if not front or not (back or deletion_count):
        blocks = [card]
        for block in blocks:
            report_skipped_lines(block.lines, "has no answer" if front else "has no question", bundle)
            blocks += [child for child in block.children if not child.is_card]
        return
    first_line = card.lines[0]
    note = BundleNote(
        note_type_index=bundle.register_note_type(CLOZE_NOTE_TYPE if deletion_count else BASIC_NOTE_TYPE),
        fields=join_fields([front, back]),
        tags=" ".join(dict.fromkeys(tags)),
        line_number=first_line.number,
    )
    if schedule := parse_logseq_schedule(properties, len(bundle.cards)):
        bundle.schedules.append(schedule)
    bundle.add_note(note, [FORWARD_ORDINAL], first_line.deck_name)
