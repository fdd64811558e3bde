"""Detection of the cell separator and the row separator of a text."""

import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from flashmt.errors import FlashmtError
from flashmt.formats.document_types import MINING_ADVICE
from flashmt.formats.tables.prose import is_prose, is_wrapped_sentence
from flashmt.formats.tables.rows import (
    ALIGNMENT_SEPARATOR,
    COMMENT_PREFIXES,
    LIST_BULLET_PATTERN,
    SCRIPT_BOUNDARY_PATTERN,
    UNSPLITTABLE_PATTERN,
    SourceRow,
    TableDialect,
    normalize_spaces,
    split_rows,
)
from flashmt.rendering.cloze import INNERMOST_CLOZE_PATTERN
from flashmt.rendering.field_roles import is_known_column_name

SEPARATOR_BY_NAME = frozendict(
    tab="\t", comma=",", semicolon=";", pipe="|", colon=":", space=" ", newline="\n"
)

# Score multipliers: the prior that each character is the separator and not punctuation.
_STANDARD_SEPARATOR_WEIGHTS = frozendict({"\t": 1.3, ";": 1.02, "|": 1.04, ",": 1.0})
_INFORMAL_SEPARATORS = (" - ", " – ", " — ", " = ", "=", " : ", ": ", *"：，；\u3000", "  ", *":-/")
_CUSTOM_SEPARATOR_PATTERN = re.compile(r" ?[^\w\s.,?!'\"()\[\]{}]{2,8} ?| [^\w\s\[\]] ")
# These occur inside words, dates and labels, and so never override a standard separator.
_WEAK_SEPARATORS = (":", ": ", " : ", "：", "-", "/")
# Up to four words, or a list item.
_HEADING_PATTERN = re.compile(rf"\w+(?: \w+){{0,3}}:? *|{LIST_BULLET_PATTERN.pattern}.*")
_MAX_SAMPLE_CHARACTERS = 100_000
_MAX_SAMPLE_ROW_COUNT = 200
_MIN_CONFIDENT_SCORE = 0.9
_MIN_ACCEPTED_SCORE = 0.45
_MIN_TAB_ROW_FRACTION = 0.15
_MAX_UNSPLIT_ROW_FRACTION = 0.4


def parse_separator_option(option: str | None) -> str | None:
    """Convert an option value to a separator. It is a name, or literal text with `\\t` and `\\n` escapes."""
    if option is None:
        return None
    if not option:
        raise FlashmtError("A separator cannot be empty.")
    return SEPARATOR_BY_NAME.get(option.lower()) or option.replace("\\t", "\t").replace("\\n", "\n")


def detect_dialect(
    text: str, separator: str | None = None, row_separator: str | None = None, *, has_csv_suffix: bool = False
) -> TableDialect:
    """Detect whichever of `separator` and `row_separator` is None, from the start of `text`.

    Raises:
        FlashmtError: No candidate separator splits enough lines into cells, two do so equally well, or
            `text` is prose.
    """
    if separator and row_separator:
        return TableDialect(separator, row_separator)
    sample, cloze_count = INNERMOST_CLOZE_PATTERN.subn("gap", text[:_MAX_SAMPLE_CHARACTERS].strip("\n"))
    sample = re.sub("   +", "  ", UNSPLITTABLE_PATTERN.sub("x", normalize_spaces(sample)))
    candidates = _list_candidate_separators(sample)
    cell_separators = [separator] if separator else candidates
    dialects = [TableDialect(candidate, row_separator or "\n") for candidate in cell_separators]
    rows_by_dialect = {dialect: _split_sample_rows(sample, dialect) for dialect in dialects}
    is_delimited = any(
        _is_delimited(rows, dialect.separator, has_csv_suffix) for dialect, rows in rows_by_dialect.items()
    )
    scores = {
        dialect: _score_rows(rows, dialect.separator)
        for dialect, rows in rows_by_dialect.items()
        if not (is_delimited and dialect.separator in _WEAK_SEPARATORS)
    }
    best_dialect = max(scores, key=scores.__getitem__, default=None)
    is_confident = best_dialect is not None and scores[best_dialect] >= _MIN_CONFIDENT_SCORE
    if not (separator or cloze_count):
        dialect = best_dialect or TableDialect(",")
        _reject_prose(rows_by_dialect.get(dialect) or _split_sample_rows(sample, dialect), dialect, sample)

    if not row_separator and (not is_confident or sample.count("\n") < (1 if is_delimited else 2)):
        # Quizlet exports can also have a custom row separator.
        for row_candidate in ["\n\n", *candidates]:
            if is_delimited and row_candidate in _WEAK_SEPARATORS:
                continue
            for cell_candidate in cell_separators:
                if _splits_into_cards(sample, dialect := TableDialect(cell_candidate, row_candidate)):
                    return dialect
        if not is_confident and not separator and _has_line_pair_layout(sample):
            return TableDialect("\n", "\n\n")
        if not is_confident and _has_multiline_definitions(rows_by_dialect.get(TableDialect("\t"), [])):
            return TableDialect("\t")
    if (
        cloze_count
        and not separator
        and (best_dialect is None or not is_confident or _is_punctuation(sample, best_dialect.separator))
    ):
        return TableDialect("\t")  # Cloze sentences need no back column.
    if best_dialect is None or not (
        separator
        or (
            scores[best_dialect] >= _MIN_ACCEPTED_SCORE
            and _splits_most_rows(rows_by_dialect[best_dialect], best_dialect.separator)
        )
    ):
        raise FlashmtError(
            "No separator splits the file's lines into a front and a back. "
            "If it is a word list, name the separator with --separator."
        )
    _reject_ambiguous_dialect(best_dialect, rows_by_dialect)
    return best_dialect


def _list_candidate_separators(sample: str) -> list[str]:
    custom_counts = Counter(_CUSTOM_SEPARATOR_PATTERN.findall(sample))
    custom_separators = [separator for separator, _ in custom_counts.most_common(4)]
    separators = dict.fromkeys([*_STANDARD_SEPARATOR_WEIGHTS, *custom_separators, *_INFORMAL_SEPARATORS])
    return [
        separator
        for separator in separators
        if separator in sample
        or (separator == ALIGNMENT_SEPARATOR and SCRIPT_BOUNDARY_PATTERN.search(sample[:2000]))
    ]


def _split_sample_rows(sample: str, dialect: TableDialect) -> list[SourceRow]:
    """Return the first rows of `sample` that are neither blank nor comments."""
    rows: list[SourceRow] = []
    with suppress(FlashmtError):  # The sample may end inside a quoted cell.
        rows.extend(
            row for row in islice(split_rows(sample, dialect), _MAX_SAMPLE_ROW_COUNT) if row.raw_text.strip()
        )
    return [row for row in rows if len(row.cells) > 1 or not row.raw_text.startswith(COMMENT_PREFIXES)]


def _is_delimited(rows: list[SourceRow], separator: str, has_csv_suffix: bool) -> bool:
    """Return whether `separator` is a standard one that splits every row, and not as punctuation."""
    return (
        separator in _STANDARD_SEPARATOR_WEIGHTS
        and bool(rows)
        and all(len(row.cells) > 1 for row in rows)
        and (has_csv_suffix or not all(_is_punctuation(row.raw_text, separator) for row in rows))
    )


def _splits_most_rows(rows: list[SourceRow], separator: str) -> bool:
    """Return whether few `rows` are unsplit, for a `separator` that any text can contain as punctuation."""
    multi_cell_rows = [row for row in rows if len(row.cells) > 1]
    if separator == "\t" or _is_delimited(multi_cell_rows, separator, has_csv_suffix=False):
        return True
    unsplit_count = sum(len(row.cells) == 1 and not _HEADING_PATTERN.fullmatch(row.raw_text) for row in rows)
    return unsplit_count <= max(1, _MAX_UNSPLIT_ROW_FRACTION * len(rows))


def _has_multiline_definitions(rows: list[SourceRow]) -> bool:
    """Return whether tab-separated `rows` start with a card, and enough of them are cards."""
    card_count = sum(len(row.cells) == 2 and all(row.cells) for row in rows)
    return card_count >= max(2, _MIN_TAB_ROW_FRACTION * len(rows)) and len(rows[0].cells) == 2


def _reject_prose(rows: list[SourceRow], dialect: TableDialect, sample: str) -> None:
    if _has_multiline_definitions(rows) and dialect.separator == "\t":
        return
    if is_prose(rows, dialect.separator) and not _has_line_pair_layout(sample):
        raise FlashmtError(
            "The file is prose: its lines are sentences, with no separator between a front and a back. "
            f"{MINING_ADVICE} If it is a word list, name the separator with --separator."
        )


def _reject_ambiguous_dialect(
    dialect: TableDialect, rows_by_dialect: dict[TableDialect, list[SourceRow]]
) -> None:
    """Raise `FlashmtError` if another standard separator splits every row as well as `dialect` does."""

    def describe_split(other: TableDialect) -> tuple[set[int], bool, bool]:
        rows = rows_by_dialect[other]
        # A decimal comma, or a separator and a space, is punctuation.
        pattern = re.compile(rf"(?<!\d){re.escape(other.separator)}(?! )|{re.escape(other.separator)}[^\d ]")
        return (
            {len(row.cells) for row in rows},
            other.separator == "|" or all(pattern.search(row.raw_text) for row in rows),
            any(sum(map(is_known_column_name, row.cells)) > 1 or '"' in row.raw_text for row in rows[:1]),
        )

    names = {separator: name for name, separator in SEPARATOR_BY_NAME.items() if separator in ",;|"}
    rivals = [other for other in rows_by_dialect if other.separator in names and other != dialect]
    if dialect.separator not in names or not rivals:
        return
    widths, is_unspaced, has_other_evidence = description = describe_split(dialect)
    for rival in rivals:
        is_decisive = has_other_evidence or not is_unspaced or len(widths) != 1
        if not is_decisive and describe_split(rival) == description:
            name, rival_name = names[dialect.separator], names[rival.separator]
            raise FlashmtError(
                f"Every line can be split at a {name} or at a {rival_name}. "
                f"Choose with --separator {name} or --separator {rival_name}."
            )


def _has_line_pair_layout(sample: str) -> bool:
    """Return whether each card is a term line, a definition line and a blank line."""
    paragraphs = sample.split("\n\n")[:-1][:_MAX_SAMPLE_ROW_COUNT]
    return (
        len(paragraphs) > 1
        and all(paragraph.strip().count("\n") == 1 for paragraph in paragraphs)
        and 2 * sum(map(is_wrapped_sentence, paragraphs)) < len(paragraphs)
    )


def _is_punctuation(sample: str, separator: str) -> bool:
    return separator in ",;" and sample.count(separator) == sample.count(separator + " ")


def _score_rows(rows: list[SourceRow], separator: str) -> float:
    """Return a score that is near 1 if nearly all `rows` have the same number of cells, and more than one."""
    title_row_count = next((index for index, row in enumerate(rows[:6]) if len(row.cells) > 1), 0)
    multi_cell_rows = [row for row in rows if len(row.cells) > 1]
    if title_row_count > len(multi_cell_rows):
        title_row_count = 0
    rows = rows[title_row_count:]
    if multi_cell_rows and not any(LIST_BULLET_PATTERN.match(row.raw_text) for row in multi_cell_rows):
        # List items among cards that have no bullets continue definitions.
        rows = [row for row in rows if not LIST_BULLET_PATTERN.match(row.raw_text)]
    if not multi_cell_rows:
        return _MIN_ACCEPTED_SCORE if not rows and separator in _STANDARD_SEPARATOR_WEIGHTS else 0

    modal_row_count = max(Counter(len(row.cells) for row in multi_cell_rows).values())
    score = (3 * len(multi_cell_rows) + modal_row_count) / (4 * len(rows) + 0.5 * title_row_count)
    if any(sum(map(is_known_column_name, row.cells)) > 1 for row in multi_cell_rows[:3]):
        score += 0.2
    if separator in ",;" and all(separator + " " in row.raw_text for row in multi_cell_rows):
        score -= 0.08  # A following space suggests punctuation.
    if separator in _STANDARD_SEPARATOR_WEIGHTS:
        return score * _STANDARD_SEPARATOR_WEIGHTS[separator]
    pair_count = sum(
        row.raw_text.count(separator) <= 1 and not row.raw_text.startswith('"') for row in multi_cell_rows
    )
    return score * (0.97 if len(separator) > 1 else 0.8) * (0.5 + 0.5 * pair_count / len(multi_cell_rows))


def _splits_into_cards(sample: str, dialect: TableDialect) -> bool:
    """Return whether `dialect` splits `sample` into several rows that each have a term and a definition."""
    separator, row_separator = dialect
    if separator in row_separator or row_separator in separator or sample.startswith(row_separator):
        return False
    raw_rows = sample.split(row_separator, _MAX_SAMPLE_ROW_COUNT)[:_MAX_SAMPLE_ROW_COUNT]
    rows = [row.strip() for row in raw_rows if row.strip()]
    if len(sample) > _MAX_SAMPLE_CHARACTERS - 10:  # The last row may be truncated.
        rows = rows[:-1]
    if len(rows) < 2 or any(separator in row.partition("\n")[2] for row in rows):
        return False
    split_fraction = sum(separator in row for row in rows) / len(rows)
    return split_fraction >= 0.8 and 2 * sum(row.count(separator) == 1 for row in rows) > len(rows)
