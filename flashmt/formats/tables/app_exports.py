"""Recognition of the tables that LingQ, Pleco and Google Translate export, by their shape."""

import re

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import ImportNotice, ReadOptions
from flashmt.formats.tables.header import build_preamble_notices
from flashmt.formats.tables.notes import SourceTable
from flashmt.formats.tables.rows import SourceRow, build_row_notice, normalize_rows
from flashmt.formats.tables.scripts import HAN_CHARACTERS, is_pinyin
from flashmt.rendering.field_roles import is_language_name

_MAX_SAMPLE_ROW_COUNT = 200
_MAX_TITLE_ROW_COUNT = 6
_MAX_EXAMPLE_CHARACTERS = 300
_MIN_MATCHING_ROW_FRACTION = 0.8

_PLECO_CATEGORY_PREFIX = "//"
_PLECO_HEADWORD_PATTERN = re.compile(rf"([^\[\]]*?[{HAN_CHARACTERS}][^\[\]]*+)(?:\[([^\[\]]+)\])?")
_PLECO_NEWLINE = "\ueab1"
_PLECO_FORMATTING_PATTERN = re.compile("\ueac1..|[\ueab2-\ueaff]")  # U+EAC1 precedes a colour value.
_PLECO_PART_OF_SPEECH = (
    "(?:noun|verb|adjective|adverb|pronoun|preposition|conjunction|interjection|particle|auxiliary|idiom"
    "|measure word|numeral|onomatopoeia|affix)"
)
_PLECO_PART_OF_SPEECH_PATTERN = re.compile(rf"({_PLECO_PART_OF_SPEECH}) (?=[\w(])")
_PLECO_SENSE_START_PATTERN = re.compile(rf"(?<=\s)(?:{_PLECO_PART_OF_SPEECH} |(\d\d?) )")
# A number before the end of an example sentence's translation is not a sense number.
_PLECO_OPEN_SENTENCE_PATTERN = re.compile(rf"[。？！][^。？！{HAN_CHARACTERS}]*+(?<=\w )\Z")
# An example is Chinese text, its pinyin and its translation.
_PLECO_EXAMPLE_START_PATTERN = re.compile(rf"(?<=\s)([“(]?[{HAN_CHARACTERS}～]\S*) (?=[“(]?[^\W\d]+\W+\w)")


def recognize_app_table(
    name: str, rows: list[SourceRow], options: ReadOptions, skipped_notices: list[ImportNotice]
) -> SourceTable | None:
    """Return `rows` with named columns if they are a LingQ or Google Translate export, or else None.

    Append a notice for each row above the header to `skipped_notices`.
    """
    if options.front or options.back:  # They refer to the file's own columns.
        return None
    lingq_table = _recognize_lingq_table(name, rows, skipped_notices) if options.header is not False else None
    return lingq_table or (
        None if options.header else _recognize_phrasebook_table(name, rows, skipped_notices)
    )


def recognize_pleco_table(
    name: str, rows: list[SourceRow], skipped_notices: list[ImportNotice]
) -> SourceTable | None:
    """Return `rows` with named columns if they are Pleco flashcards, or else None.

    A flashcard is `simplified[traditional]`, pinyin and a definition. A `//Parent/Child` row sets the deck
    of the rows below it. `rows` are as split, and `skipped_notices` is as for `normalize_rows`.
    """
    sample = [
        row.cells for row in rows[:_MAX_SAMPLE_ROW_COUNT] if any(row.cells) and not _is_pleco_category(row)
    ]
    matches = [
        len(cells) > 1 and bool(_PLECO_HEADWORD_PATTERN.fullmatch(cells[0][:100])) and is_pinyin(cells[1])
        for cells in sample
    ]
    if (
        not any(matches[:1])
        or sum(matches) < _MIN_MATCHING_ROW_FRACTION * sum(len(cells) > 1 for cells in sample)
        or not any(any(cells[2:]) for cells in sample)
        or any(any(row.cells[3:]) for row in rows)
    ):
        return None
    deck_name = ""
    card_rows = []
    for row in normalize_rows(rows, skipped_notices):
        headword, pinyin, definition, *_ = *row.cells, "", ""
        if _is_pleco_category(row):
            deck_name = headword.removeprefix(_PLECO_CATEGORY_PREFIX).strip().replace("/", "::")
            continue
        match = _PLECO_HEADWORD_PATTERN.fullmatch(headword[:100]) if "[" in headword else None
        word, traditional = (match[1].strip(), match[2] or "") if match else (headword, "")
        meaning, part_of_speech, example = _parse_pleco_definition(definition, word + traditional)
        cells = [word, pinyin, meaning, traditional, part_of_speech, example, deck_name]
        card_rows.append(row._replace(cells=cells))
    column_names = ["word", "reading", "meaning", "traditional", "part of speech", "example", "deck"]
    return _build_table(name, card_rows, column_names)


def _is_pleco_category(row: SourceRow) -> bool:
    return row.cells[0].startswith(_PLECO_CATEGORY_PREFIX) and not any(row.cells[1:])


def _parse_pleco_definition(definition: str, headword: str) -> tuple[str, str, str]:
    """Split a definition into its meanings, its leading part of speech and its examples, one on each line."""
    text = _PLECO_FORMATTING_PATTERN.sub("", definition).replace(_PLECO_NEWLINE, "\n")
    part_of_speech = ""
    if match := _PLECO_PART_OF_SPEECH_PATTERN.match(text):
        part_of_speech, text = match[1], text[match.end() :]
    meanings = []
    examples: list[str] = []
    for sense in _split_pleco_senses(text):
        offsets = [
            match.start()
            for match in _PLECO_EXAMPLE_START_PATTERN.finditer(sense)
            if match[1] != headword and not {*headword, "～"}.isdisjoint(match[1])
        ]
        meaning, *sense_examples = (
            sense[start:end] for start, end in zip([0, *offsets], [*offsets, None], strict=True)
        )
        if re.fullmatch(
            r"\W*\d*\W*|(?i:.*\b(?:see|of|for|as|also)\W*)", meaning[-200:]
        ):  # A cross-reference.
            meaning, sense_examples = sense, []
        meanings.append(meaning)
        examples += map(str.strip, sense_examples)
    return "".join(meanings).strip(), part_of_speech, "\n".join(examples)


def _split_pleco_senses(text: str) -> list[str]:
    """Split `text` before each part of speech and each sense number that continues the sequence."""
    offsets = [0]
    next_number = 2 if text.startswith("1 ") else None
    for match in _PLECO_SENSE_START_PATTERN.finditer(text):
        if match[1] is None:
            offsets.append(match.start())
            next_number = 2 if text.startswith("1 ", match.end()) else None
        elif int(match[1]) == next_number and not _PLECO_OPEN_SENTENCE_PATTERN.search(
            text, max(offsets[-1], match.start() - _MAX_EXAMPLE_CHARACTERS), match.start()
        ):
            offsets.append(match.start())
            next_number = int(match[1]) + 1
    return [text[start:end] for start, end in zip(offsets, [*offsets[1:], None], strict=True)]


def _recognize_lingq_table(
    name: str, rows: list[SourceRow], skipped_notices: list[ImportNotice]
) -> SourceTable | None:
    """Convert the columns `term`, `phrase`, `tag<n>`, `meaninglanguage<n>` and `meaning<n>`."""
    header_index = next(
        (
            index
            for index, row in enumerate(rows[:_MAX_TITLE_ROW_COUNT])
            if {"term", "meaning1"} <= {cell.lower() for cell in row.cells}
        ),
        None,
    )
    if header_index is None:
        return None
    skipped_notices += build_preamble_notices(rows[:header_index])
    rows = rows[header_index:]
    header = [cell.lower() for cell in rows[0].cells]
    kinds = [column_name.rstrip("0123456789") for column_name in header]
    other_indices = [
        index
        for index, kind in enumerate(kinds)
        if kind not in ("term", "phrase", "tag", "meaning", "meaninglanguage")
    ]
    card_rows = []
    for row in rows[1:]:
        if row.cells == rows[0].cells:
            skipped_notices.append(build_row_notice(row, "repeats the header"))
            continue
        cells = row.cells + [""] * (len(header) - len(row.cells))
        values = {
            kind: [cell for cell, cell_kind in zip(cells, kinds, strict=False) if cell and cell_kind == kind]
            for kind in ("meaning", "phrase", "tag")
        }
        converted_cells = [
            cells[header.index("term")],
            "".join(values["meaning"][:1]),
            "; ".join(values["meaning"][1:]),
            "\n".join(values["phrase"]),
            "".join(f"{tag}," for tag in values["tag"]),
        ]
        card_rows.append(row._replace(cells=converted_cells + [cells[index] for index in other_indices]))
    column_names = ["term", "meaning", "other meanings", "example", "tags"]
    if not card_rows:
        raise FlashmtError("The table has a header but no rows under it.")
    return _build_table(name, card_rows, column_names + [rows[0].cells[index] for index in other_indices])


def _recognize_phrasebook_table(
    name: str, rows: list[SourceRow], skipped_notices: list[ImportNotice]
) -> SourceTable | None:
    """Name the columns of headerless rows of two language names, a phrase and its translation."""
    title_count = next((index for index, row in enumerate(rows) if any(row.cells[1:])), 0)
    title_rows, rows = rows[:title_count], rows[title_count:]
    sample = [row.cells[:4] for row in rows[:_MAX_SAMPLE_ROW_COUNT]]
    if len(sample[0]) < 4 or not any(map(is_language_name, sample[0][:2])):
        return None
    if any(len(row.cells) < 3 or any(row.cells[4:]) for row in rows):
        return None
    matches = [any(map(is_language_name, cells[:2])) for cells in sample]
    # In a list of language names, no column of them repeats its values. A header is one row among others.
    has_language_columns = all(
        is_language_name(cell) or cell == "Detect language" for cells in sample for cell in cells[:2]
    ) or (2 * len({cell for cells in sample for cell in cells[:2]}) <= len(sample) + 2)
    if not (has_language_columns and 2 * sum(matches) > len(sample)):
        return None
    if all(map(is_language_name, sample[0][2:])) or {"source", "from"} & {*sample[0][0].lower().split()}:
        return None
    skipped_notices += build_preamble_notices(title_rows)
    card_rows = [row._replace(cells=[*(*row.cells, "")[2:4], *row.cells[:2]]) for row in rows]
    return _build_table(name, card_rows, ["phrase", "translation", "from", "to"])


def _build_table(name: str, rows: list[SourceRow], column_names: list[str]) -> SourceTable:
    """Return a table whose front is column 0 and whose back is the meaning. Empty columns get no field."""
    back_index = column_names.index("meaning") if "meaning" in column_names else 1
    used_names = [
        column_name
        if index in (0, back_index) or any(any(row.cells[index : index + 1]) for row in rows)
        else ""
        for index, column_name in enumerate(column_names)
    ]
    return SourceTable(name, rows, used_names, may_repeat_header=False)
