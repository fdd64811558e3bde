"""Division of a file into hashcards blocks, Logseq cards and paragraphs, and assignment of their decks."""

import re
from dataclasses import dataclass, field

from flashmt.formats.bundle import ImportNotice, NoteBundle, ReadOptions, truncate_excerpt
from flashmt.formats.markdown.hashcards import BRACKET_CLOZE_PATTERN
from flashmt.formats.markdown.lines import (
    DIRECTIVE_PATTERN,
    HASHCARDS_PREFIXES,
    HEADING_PATTERN,
    LineKind,
    SourceLine,
    report_skipped_lines,
)
from flashmt.formats.markdown.logseq import OutlineBlock
from flashmt.formats.markdown.obsidian import (
    OBSIDIAN_DECK_TAG_PATTERN,
    find_inline_separator,
    has_highlight,
    is_side_separator,
    parse_obsidian_deck_name,
    remove_annotations,
)
from flashmt.formats.markdown.word_lists import extract_tables, is_list_item, split_list_item, split_table_row
from flashmt.formats.tables.header import find_header_index
from flashmt.formats.tables.rows import SourceRow

_TERM_PATTERN = re.compile(r"[QA]:\s*+(?:\S++\s*+){1,4}(?<![.!?:。？])")


@dataclass
class Segments:
    """The content of a file. Each line is in at most one segment."""

    hashcards_blocks: list[list[SourceLine]] = field(default_factory=list)
    logseq_cards: list[OutlineBlock] = field(default_factory=list)
    paragraphs: list[list[SourceLine]] = field(default_factory=list)
    """Without Obsidian's deck tags and block ids."""


@dataclass
class Segmenter:
    """Splits `lines` into segments, and adds a notice to `bundle` for each line that is in none."""

    lines: list[SourceLine]
    outline: list[OutlineBlock]
    bundle: NoteBundle
    deck_name: str
    has_hashcards_syntax: bool
    has_deck_tag: bool

    def __post_init__(self) -> None:
        self._outline_by_index = {block.start_index: block for block in self.outline}

    def split_segments(self) -> Segments:
        """Return the segments, and set the `deck_name` of their lines."""
        segments = Segments()
        index = 0
        while index < len(self.lines):
            if self.lines[index].kind is LineKind.BLANK:
                end_index = index + 1
            elif self._get_hashcards_prefix(index):
                end_index = self._find_hashcards_end(index)
                segments.hashcards_blocks.append(self._collect_lines(index, end_index, is_hashcards=True))
            elif (block := self._outline_by_index.get(index)) and block.is_card:
                end_index = block.end_index
                self._collect_lines(index, end_index)
                segments.logseq_cards.append(block)
            elif block and is_list_item(self.lines[index]) and not find_inline_separator(self.lines[index]):
                end_index = index + 1
                report_skipped_lines(self._collect_lines(index, end_index), "is a title", self.bundle)
            else:
                end_index = self._find_paragraph_end(index)
                if paragraph := self._collect_lines(index, end_index):
                    segments.paragraphs.append(paragraph)
            index = end_index
        return segments

    def _get_hashcards_prefix(self, index: int) -> str:
        line = self.lines[index]
        prefix = line.raw_text[:2]
        is_prefix = self.has_hashcards_syntax and prefix in HASHCARDS_PREFIXES and line.kind is LineKind.TEXT
        return prefix if is_prefix else ""

    def _collect_lines(
        self, start_index: int, end_index: int, *, is_hashcards: bool = False
    ) -> list[SourceLine]:
        """Return the content lines in the range, after applying its deck tags and deck directives."""
        content_lines = []
        for line in self.lines[start_index:end_index]:
            kind = line.kind
            if kind is LineKind.TEXT and not is_hashcards:
                if "#flashcards" in line.text and (tag := OBSIDIAN_DECK_TAG_PATTERN.search(line.text)):
                    self.deck_name = parse_obsidian_deck_name(tag)
                line.text = remove_annotations(line.text)
                if not line.text.strip():
                    continue
            elif kind is LineKind.SCHEDULE:
                continue
            elif kind is LineKind.DIRECTIVE and (deck_name := _parse_deck_directive(line)) is not None:
                self.deck_name = deck_name
                continue
            elif kind is LineKind.COMMENT or (kind is LineKind.DIRECTIVE and not is_hashcards):
                report_skipped_lines([line], "is a comment", self.bundle)
                continue
            line.deck_name = self.deck_name
            content_lines.append(line)
        return content_lines

    def _find_paragraph_end(self, start_index: int) -> int:
        """Return the index after the paragraph. A schedule or another segment also ends a paragraph."""
        for index in range(start_index + 1, len(self.lines)):
            if (
                self.lines[index].kind is LineKind.BLANK
                or self.lines[index - 1].schedule
                or index in self._outline_by_index
                or self._get_hashcards_prefix(index)
            ):
                return index
        return len(self.lines)

    def _find_hashcards_end(self, start_index: int) -> int:
        """Return the index after the hashcards block that starts at `start_index`."""
        first_line = self.lines[start_index]
        answer_index = start_index if first_line.raw_text.startswith("A:") else None
        end_index = start_index + 1
        paragraph_indices: list[int] = []
        has_inline_card = False
        while end_index < len(self.lines):
            line = self.lines[end_index]
            if prefix := self._get_hashcards_prefix(end_index):
                if prefix != "A:" or answer_index is not None:
                    break
                answer_index = end_index
                has_inline_card = False
                paragraph_indices.clear()  # Everything above the answer is the question.
            elif line.kind is not LineKind.BLANK:
                follows_blank_line = self.lines[end_index - 1].kind is LineKind.BLANK
                if _is_hashcards_terminator(line, follows_blank_line=follows_blank_line):
                    break
                if follows_blank_line:
                    paragraph_indices.append(end_index)
                    has_inline_card = _is_inline_card(line)
                elif not has_inline_card and (has_inline_card := _is_inline_card(line)):
                    paragraph_indices.append(end_index)  # An inline card needs no blank line above it.
            end_index += 1
        for index in paragraph_indices:
            if self._is_other_style(index, start_index, answer_index):
                return index
        return end_index

    def _is_other_style(self, index: int, block_index: int, answer_index: int | None) -> bool:
        """Return whether the paragraph at `index` has cards of its own, and so ends a hashcards block."""
        if index in self._outline_by_index:
            return True
        lines = [
            line for line in self.lines[index : self._find_paragraph_end(index)] if line.kind is LineKind.TEXT
        ]
        if any(line.schedule or is_side_separator(line) or _has_deck_tag(line) for line in lines):
            return True
        previous_index = index - 1
        while self.lines[previous_index].kind is LineKind.BLANK:
            previous_index -= 1
        if not lines or self.lines[previous_index].text.rstrip().endswith((":", "：")):
            return False
        is_cloze = self.lines[block_index].raw_text.startswith("C:")
        if all(map(_is_inline_card, lines)):
            return not (is_cloze and any(_has_bracket_deletion(line) for line in lines))
        if is_cloze and any(map(_has_bracket_deletion, lines)):
            return False
        if self.has_deck_tag and any(map(has_highlight, lines)):
            return True
        if tables := extract_tables(lines)[0]:
            rows = [
                SourceRow(line.number, [*map(str.strip, split_table_row(line))])
                for line in tables[0].lines[2:]
            ]
            header_row = SourceRow(lines[0].number, tables[0].column_names)
            is_word_list = is_cloze or find_header_index([header_row, *rows], ReadOptions()) == 0
        elif all(_is_inline_card(line) or (is_list_item(line) and split_list_item(line)) for line in lines):
            is_word_list = (
                is_cloze
                or answer_index is None
                or all(
                    _TERM_PATTERN.fullmatch(self.lines[side_index].text.rstrip())
                    for side_index in (block_index, answer_index)
                )
            )
        else:
            is_word_list = False
            if not any(map(_is_inline_card, lines)):
                return False
        if not is_word_list:
            reason = "was read as part of the card above (a --- line before it makes separate cards)"
            self.bundle.notices.append(ImportNotice(lines[0].number, reason, truncate_excerpt(lines[0].text)))
        return is_word_list


def has_deck_tag_line(lines: list[SourceLine]) -> bool:
    """Return whether `lines` have Obsidian's `#flashcards` tag outside code, comments and hashcards sides."""
    return any(map(_has_deck_tag, lines))


def _has_deck_tag(line: SourceLine) -> bool:
    return (
        "#flashcards" in line.text
        and line.kind is LineKind.TEXT
        and not line.text.startswith((*HASHCARDS_PREFIXES, "> "))
        and bool(OBSIDIAN_DECK_TAG_PATTERN.search(line.text))
    )


def _parse_deck_directive(line: SourceLine) -> str | None:
    directive = DIRECTIVE_PATTERN.fullmatch(line.text.strip())
    return (directive["value"] or "") if directive and directive["key"] == "deck" else None


def _is_hashcards_terminator(line: SourceLine, *, follows_blank_line: bool) -> bool:
    """Return whether `line` is a horizontal rule, a deck tag, or a heading after a blank line."""
    return line.kind is LineKind.TEXT and (
        line.text.strip() == "---"
        or bool(OBSIDIAN_DECK_TAG_PATTERN.match(line.text))
        or (follows_blank_line and bool(HEADING_PATTERN.match(line.text)))
    )


def _has_bracket_deletion(line: SourceLine) -> bool:
    return bool(BRACKET_CLOZE_PATTERN.search(re.sub(r"\[\[|\]\]|\[[ xX]\] ", "", line.text)))


def _is_inline_card(line: SourceLine) -> bool:
    """Return whether `line` is `front::back`, and not code or a sentence that has a qualified name."""
    separator = find_inline_separator(line, excludes_code=True)
    if not separator or line.text.startswith(("    ", "\t", ">")):
        return False
    front = line.text[: separator.start()]
    back = line.text[separator.end() :]
    is_within_sentence = (
        front[-1:].isalnum()
        and back[:1].isalnum()
        and " " in front.lstrip("-*+ ")
        and back.rstrip().endswith(".")
    )
    return not is_within_sentence
