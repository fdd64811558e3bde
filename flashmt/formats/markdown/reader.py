"""Reader for Markdown files. Each nonblank line is part of a note, is structure, or is reported."""

import re
from itertools import takewhile

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import ImportNotice, NoteBundle, ReadOptions, truncate_excerpt
from flashmt.formats.markdown.hashcards import add_hashcards_note, has_hashcards_syntax
from flashmt.formats.markdown.lines import scan_lines
from flashmt.formats.markdown.logseq import LOGSEQ_CARD_LINE_PATTERN, add_logseq_notes, parse_outline
from flashmt.formats.markdown.obsidian import OBSIDIAN_DECK_TAG_PATTERN, parse_obsidian_deck_name
from flashmt.formats.markdown.paragraphs import PROSE_REASON, ParagraphReader
from flashmt.formats.markdown.segments import Segmenter, has_deck_tag_line
from flashmt.formats.markdown.word_lists import TABLE_DELIMITER_ROW_PATTERN

_MAX_SAMPLE_CHARACTERS = 20_000
_FRONT_MATTER_KEY_PATTERN = re.compile(r"[\w\"'][\w \"'.-]*+(?::(?!:)|=(?!=))")
_FRONT_MATTER_NAME_PATTERN = re.compile(r"""^name *= *["'](.+)["'] *$""", re.M)
_FRONT_MATTER_TAG_PATTERN = re.compile(r"\bflashcards((?:/[\w-]+)*)")
_LOGSEQ_SYNTAX_PATTERN = re.compile(r"#card|\[\[card\]\]|\{\{cloze |tags:: ", re.I)


def is_markdown_deck(text: str) -> bool:
    """Return whether the start of `text` has card syntax or a table, for files with no known suffix."""
    sample = text[:_MAX_SAMPLE_CHARACTERS]
    patterns = (OBSIDIAN_DECK_TAG_PATTERN, TABLE_DELIMITER_ROW_PATTERN, LOGSEQ_CARD_LINE_PATTERN)
    return has_hashcards_syntax(sample) or any(pattern.search(sample) for pattern in patterns)


def read_markdown(text: str, name: str, options: ReadOptions) -> NoteBundle:
    """Read the cards in `text`. `name` and `options` apply only to tables and lists."""
    bundle = NoteBundle("Markdown")
    texts = text.split("\n")
    header_line_count = _count_front_matter_lines(texts)
    deck_name, has_deck_tag = _parse_front_matter("\n".join(texts[:header_line_count]))
    lines = scan_lines(texts[header_line_count:], header_line_count + 1)
    has_deck_tag = has_deck_tag or ("#flashcards" in text and has_deck_tag_line(lines))
    outline = parse_outline(lines) if _LOGSEQ_SYNTAX_PATTERN.search(text) else []
    segmenter = Segmenter(lines, outline, bundle, deck_name, has_hashcards_syntax(text), has_deck_tag)
    segments = segmenter.split_segments()

    for block_lines in segments.hashcards_blocks:
        add_hashcards_note(block_lines, bundle)
    for card in segments.logseq_cards:
        add_logseq_notes(card, bundle)
    ParagraphReader(bundle, name, options, has_deck_tag).add_notes(segments)
    bundle.skipped_notices += [
        ImportNotice(line.number, "has a schedule but no Obsidian card", truncate_excerpt(line.raw_text))
        for line in lines
        if line.schedule
    ]
    notice_by_line = {notice.line: notice for notice in reversed(bundle.skipped_notices)}
    bundle.skipped_notices = sorted(notice_by_line.values(), key=lambda notice: notice.line or 0)
    if not bundle.notes:
        raise FlashmtError(_format_no_cards_message(bundle.skipped_notices))
    _sort_notes_by_line(bundle)
    return bundle


def _count_front_matter_lines(texts: list[str]) -> int:
    """Return the length of the YAML or TOML front matter in `texts`, delimiters included, or 0."""
    if texts[0].rstrip() != "---":
        return 0
    content = list(takewhile(lambda text: text.rstrip() != "---", texts[1:]))
    entries = [text for text in content if text.strip() and not text.startswith("#")]
    is_front_matter = (
        len(content) + 1 < len(texts)
        and all(map(_FRONT_MATTER_KEY_PATTERN.match, entries[:1]))
        and all(text[0] in " \t-[]" or _FRONT_MATTER_KEY_PATTERN.match(text) for text in entries)
        and entries
        and not has_hashcards_syntax("\n".join(content))
    )
    return len(content) + 2 if is_front_matter else 0


def _parse_front_matter(front_matter: str) -> tuple[str, bool]:
    """Return the deck name (or an empty string), and whether `front_matter` has Obsidian's deck tag."""
    tag_match = _FRONT_MATTER_TAG_PATTERN.search(front_matter)
    if name_match := _FRONT_MATTER_NAME_PATTERN.search(front_matter):
        return name_match[1], bool(tag_match)
    return (parse_obsidian_deck_name(tag_match) if tag_match else ""), bool(tag_match)


def _format_no_cards_message(notices: list[ImportNotice]) -> str:
    prose_line_count = sum(notice.reason == PROSE_REASON for notice in notices)
    cause = ": its text is prose" if 2 * prose_line_count > len(notices) else ""
    example = next((f" For example, {notice}." for notice in notices if notice.reason != PROSE_REASON), "")
    return (
        f"The file has no cards{cause}.{example} In Markdown, cards are “Q:” and “A:” lines, “front::back” "
        "lines, “#card” blocks, a table, or a list of “- front - back”. For lines with another separator, "
        "give --separator."
    )


def _sort_notes_by_line(bundle: NoteBundle) -> None:
    """Put the notes and cards of `bundle`, which are added style by style, in the order of the file."""
    line_numbers = [note.line_number or 0 for note in bundle.notes]
    if line_numbers == sorted(line_numbers):
        return
    note_order = sorted(range(len(bundle.notes)), key=line_numbers.__getitem__)
    card_order = sorted(range(len(bundle.cards)), key=lambda index: line_numbers[bundle.cards[index].note])
    new_note_indices = {old_index: index for index, old_index in enumerate(note_order)}
    new_card_indices = {old_index: index for index, old_index in enumerate(card_order)}
    cards = [bundle.cards[index] for index in card_order]
    bundle.notes = [bundle.notes[index] for index in note_order]
    bundle.cards = [card._replace(note=new_note_indices[card.note]) for card in cards]
    bundle.schedules = sorted(
        schedule._replace(card_index=new_card_indices[schedule.card_index]) for schedule in bundle.schedules
    )
