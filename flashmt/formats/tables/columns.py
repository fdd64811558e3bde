"""Inference of the front column, the back column and the role of every other column."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import ReadOptions
from flashmt.formats.tables.column_values import (
    find_inflection_columns,
    has_grammar_labels,
    infer_descriptive_role,
)
from flashmt.formats.tables.occurrences import is_occurrence_count
from flashmt.formats.tables.scripts import (
    HAN_CHARACTERS,
    has_han_character,
    is_kana,
    is_phonetic_transcription,
    is_pinyin,
    is_romanized_reading,
)
from flashmt.rendering.field_roles import FieldRole, infer_field_role, is_language_name

METADATA_ROLES = (
    FieldRole.GUID,
    FieldRole.TAGS,
    FieldRole.DECK,
    FieldRole.BIDIRECTIONAL,
    FieldRole.OCCURRENCES,
)
"""Roles of the columns that do not become note fields."""

_MAX_SAMPLE_ROW_COUNT = 300
_MIN_ID_VALUE_FRACTION = 0.8
_MIN_DISTINCT_WORD_FRACTION = 0.8
_MIN_ROMANIZED_VALUE_FRACTION = 0.9
_SIDE_ROLES = (FieldRole.FRONT, FieldRole.BACK, FieldRole.LANGUAGE)
_DIGIT_PATTERN = re.compile(r"\d")
_LETTER_PATTERN = re.compile(r"[^\W\d]")
_INVALID_FIELD_NAME_CHARACTER_PATTERN = re.compile(r'[:{}"\x00-\x1f\x7f-\x9f]')
_ID_VALUE_PATTERN = re.compile(r"[A-Za-z_#-]{0,12}\d[\d.,_ -]*(?:E\+\d+)?|[0-9a-fA-F-]{16,}")
_ID_COLUMN_NAME_PATTERN = re.compile(r"(?:\b|_|uu|note|card)id$", re.I)
_MEDIA_VALUE_PATTERN = re.compile(
    r"\[sound:[^\]]+\]|<img[^>]+>|https?://\S+|\S+\.(?:mp3|ogg|wav|jpe?g|png|gif)"
)
_HAN_TEXT_PATTERN = re.compile(f"[{HAN_CHARACTERS}]+")
_SENTENCE_PATTERN = re.compile(r"\S \S.*[.?!]\W?$|[。？！]$")

type _Roles = list[FieldRole | None]


@dataclass(frozen=True)
class ColumnMapping:
    """The field name and the role of each column, and the indices of the two side columns."""

    names: list[str]
    roles: _Roles
    front_index: int
    back_index: int

    def find_column_index(self, role: FieldRole) -> int | None:
        """Return the index of the first column with `role`, other than the front and the back."""
        for index, column_role in enumerate(self.roles):
            if column_role is role and index not in (self.front_index, self.back_index):
                return index
        return None


def sample_table_rows(rows: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """Return evenly spaced rows, taken from those with several nonempty cells if there are any."""
    candidates = [cells for cells in rows if len(cells) - cells.count("") > 1] or rows
    return candidates[:: len(candidates) // _MAX_SAMPLE_ROW_COUNT + 1]


def infer_column_mapping(
    header: Sequence[str], sample_rows: Sequence[Sequence[str]], options: ReadOptions
) -> ColumnMapping:
    """Infer the role of each column from its name and its values.

    Args:
        header: The name of each column, or an empty string for an unnamed one.
        sample_rows: Rows with at least `len(header)` cells each.
        options: Its `front` and `back` take precedence over the inference.

    Raises:
        FlashmtError: There are no two distinct columns for the front and the back.
    """
    names = build_unique_field_names(header)
    columns = [[cells[index] for cells in sample_rows if cells[index]] for index in range(len(names))]
    roles = [
        _infer_column_role(name, values, len(names)) for name, values in zip(header, columns, strict=True)
    ]
    roles = _reclassify_example_translations(roles, header, columns)
    front_index = resolve_column_index(options.front, names) if options.front else None
    back_index = resolve_column_index(options.back, names) if options.back else None
    if front_index is not None and front_index == back_index:
        raise FlashmtError(
            f"The front and the back must be different columns, but both are “{names[front_index]}”."
        )

    candidates = [index for index, role in enumerate(roles) if role not in METADATA_ROLES]
    if front_index is None or back_index is None:
        _reject_empty_side_column(names, roles, columns)
    if len(nonempty_candidates := [index for index in candidates if columns[index]]) > 1:
        candidates = nonempty_candidates
    roles = _reclassify_id_columns(roles, candidates, header, columns)
    candidates = [index for index in candidates if roles[index] is not FieldRole.ID]
    if len({*candidates, front_index, back_index} - {None}) < 2:
        raise FlashmtError("The table has only one column of text, and a card needs a front and a back.")

    if len(candidates) == 2 and front_index is None and back_index is None:
        first_role, second_role = (roles[index] for index in candidates)
        is_swapped = first_role is not second_role and (
            first_role is FieldRole.BACK or second_role is FieldRole.FRONT
        )
        return ColumnMapping(names, roles, *(reversed(candidates) if is_swapped else candidates))

    auxiliary_indices = _find_auxiliary_columns(candidates, columns, len(sample_rows))
    first_index, *other_indices = candidates or [0]
    if (
        roles[first_index] is None
        and any(_matches_majority(_HAN_TEXT_PATTERN.match, columns[index]) for index in other_indices[:1])
        and _matches_majority(_is_pinyin_or_kana, columns[first_index])
    ):
        roles[first_index] = FieldRole.READING  # As in "ねこ, 猫, cat".
    if front_index is None:
        front_index = _infer_front_index(candidates, roles, auxiliary_indices, back_index)
        front_index = _find_unnamed_word_column(
            header, columns, roles, auxiliary_indices, front_index, back_index
        )
    if back_index is None:
        candidates = [index for index in candidates if index != front_index]
        for index in candidates:
            roles[index] = (
                roles[index]
                or _infer_role_from_values(columns[front_index], columns[index])
                or infer_descriptive_role([(cells[front_index], cells[index]) for cells in sample_rows])
            )
        unnamed_indices = [index for index in candidates if roles[index] is None]
        for index in find_inflection_columns(columns, front_index, unnamed_indices):
            roles[index] = FieldRole.EXTRA
        back_index = min(
            candidates,
            key=lambda index: _rank_column(roles[index], FieldRole.BACK, index in auxiliary_indices),
        )
    return ColumnMapping(names, roles, front_index, back_index)


def resolve_column_index(name_or_number: str, names: Sequence[str]) -> int:
    """Return the index in `names` of a column given by case-insensitive name or by 1-based number."""
    folded_name, *folded_names = (
        unicodedata.normalize("NFC", name).casefold() for name in (name_or_number.strip(), *names)
    )
    if folded_name in folded_names:
        return folded_names.index(folded_name)
    if name_or_number.isdecimal() and 0 < int(name_or_number[:9]) <= len(names):
        return int(name_or_number) - 1
    raise FlashmtError(
        f"The file has no column “{name_or_number}”. "
        f"Give a number from 1 to {len(names)}, or one of: {', '.join(names)}."
    )


def build_unique_field_names(header: Sequence[str]) -> list[str]:
    """Convert column names to field names that Anki accepts and that are unique ignoring case."""
    name_by_folded_name: dict[str, str] = {}
    for number, column_name in enumerate(header, 1):
        words = _INVALID_FIELD_NAME_CHARACTER_PATTERN.sub(" ", column_name).split()
        name = " ".join(words).lstrip("#^/ ") or f"Column {number}"
        while name.casefold() in name_by_folded_name:
            name += f" {number}"
        name_by_folded_name[name.casefold()] = name
    return list(name_by_folded_name.values())


def _reclassify_example_translations(
    roles: _Roles, header: Sequence[str], columns: list[list[str]]
) -> _Roles:
    """Return `roles` with a "translation" column as an extra if it belongs to the example sentences."""
    sentence_indices = {
        index for index, values in enumerate(columns) if _matches_majority(_SENTENCE_PATTERN.search, values)
    }
    has_examples = any(roles[index] is FieldRole.EXTRA for index in sentence_indices)
    has_other_back = any(
        role is FieldRole.BACK and index not in sentence_indices for index, role in enumerate(roles)
    )
    return [
        FieldRole.EXTRA
        if has_examples
        and has_other_back
        and index in sentence_indices
        and header[index].lower() == "translation"
        else role
        for index, role in enumerate(roles)
    ]


def _reject_empty_side_column(names: list[str], roles: _Roles, columns: list[list[str]]) -> None:
    """Raise `FlashmtError` if a column named as a side is empty, and an id or an extra would replace it."""
    empty_names = [
        name
        for name, role, values in zip(names, roles, columns, strict=True)
        if role in _SIDE_ROLES and not values
    ]
    side_count = sum(
        role in (None, *_SIDE_ROLES) or (role is FieldRole.READING and _matches_majority(is_kana, values))
        for role, values in zip(roles, columns, strict=True)
        if values
    )
    other_count = sum(
        bool(values) and role not in METADATA_ROLES for role, values in zip(roles, columns, strict=True)
    )
    if empty_names and side_count < 2 <= other_count:
        raise FlashmtError(
            f"The column “{empty_names[0]}” is empty, and a card needs a front and a back. "
            "Fill it in, or choose two other columns with --front and --back."
        )


def _reclassify_id_columns(
    roles: _Roles, candidates: list[int], header: Sequence[str], columns: list[list[str]]
) -> _Roles:
    """Return `roles` with id columns turned into text columns if fewer than two text columns remain.

    Codes ("H2O, water") are reclassified first, and then numbers ("1, uno").
    """
    roles = list(roles)
    for pattern in (_LETTER_PATTERN, _DIGIT_PATTERN) if len(candidates) == 2 else (_LETTER_PATTERN,):
        id_indices = [index for index in candidates if roles[index] is FieldRole.ID]
        if len(candidates) - len(id_indices) >= 2:
            break
        for index in id_indices:
            is_named_id = _ID_COLUMN_NAME_PATTERN.search(header[index])
            if not is_named_id and _matches_majority(pattern.search, columns[index]):
                roles[index] = None
    return roles


def _find_auxiliary_columns(candidates: list[int], columns: list[list[str]], row_count: int) -> set[int]:
    auxiliary_indices = {index for index in candidates if _is_auxiliary_column(columns[index], row_count)}
    auxiliary_indices.update(index for index in candidates[:1] if has_grammar_labels(columns[index]))
    word_column_count = sum(
        index not in auxiliary_indices and not _matches_majority(_SENTENCE_PATTERN.search, columns[index])
        for index in candidates
    )
    if word_column_count < 2:
        # The values of the first column repeat because each word has several meanings.
        auxiliary_indices -= set(candidates[:1])
    return auxiliary_indices


def _infer_front_index(
    candidates: list[int], roles: _Roles, auxiliary_indices: set[int], back_index: int | None
) -> int:
    front_index = min(
        (index for index in candidates if index != back_index),
        key=lambda index: _rank_column(roles[index], FieldRole.FRONT, index in auxiliary_indices),
    )
    # In "hiragana, English" or "Swahili, English" the only recognised language is the back.
    if (
        roles[front_index] is FieldRole.LANGUAGE
        and back_index is None
        and FieldRole.BACK not in roles
        and roles.count(FieldRole.LANGUAGE) == 1
    ):
        for index in candidates:
            is_text = roles[index] in (None, FieldRole.READING) and index not in auxiliary_indices
            if index < front_index and is_text:
                return index
    return front_index


def _find_unnamed_word_column(
    header: Sequence[str],
    columns: list[list[str]],
    roles: _Roles,
    auxiliary_indices: set[int],
    front_index: int,
    back_index: int | None,
) -> int:
    """Return the first column if it holds the words under an unrecognised name, or else `front_index`.

    In "Adjective, English, Russian" both languages are meanings, and in "Verb, Meaning, Phrase" the phrase
    is an example.
    """
    index = next(
        (
            index
            for index, role in enumerate(roles)
            if columns[index] and role not in (FieldRole.ID, *METADATA_ROLES)
        ),
        front_index,
    )
    values = columns[index]
    is_word_column = (
        roles[index] is None
        and index not in (back_index, *auxiliary_indices)
        and len(set(values)) >= _MIN_DISTINCT_WORD_FRACTION * len(values)
        and not _matches_majority(_DIGIT_PATTERN.search, values)
        and not _matches_majority(lambda value: "_" in value, values)
    )
    is_replaceable = roles[front_index] is FieldRole.LANGUAGE or (
        header[front_index].lower() == "phrase" and FieldRole.BACK in roles
    )
    return index if is_word_column and is_replaceable else front_index


def _rank_column(role: FieldRole | None, side: FieldRole, is_auxiliary: bool) -> int:
    """Return the rank of a column as a candidate for `side` (FRONT or BACK). Lower is better."""
    if role is side:
        return 0
    if role is FieldRole.LANGUAGE:
        return 1
    rank_by_role = {None: 2, FieldRole.READING: 3, FieldRole.EXTRA: 5, FieldRole.FRONT: 6, FieldRole.BACK: 6}
    return rank_by_role[role] + 4 * is_auxiliary


def _matches_majority(predicate: Callable[[str], object], values: Sequence[str]) -> bool:
    return 2 * sum(bool(predicate(value[:300])) for value in values) > len(values)


def _is_pinyin_or_kana(value: str) -> bool:
    return is_pinyin(value) or is_kana(value)


def _is_auxiliary_column(values: list[str], row_count: int) -> bool:
    """Return whether a column is mostly empty, holds media or is categorical, such as a part of speech."""
    is_categorical = row_count >= 4 and len(set(values)) <= max(row_count // 5, min(row_count // 2, 8))
    return (
        is_categorical
        or 2 * len(values) < row_count
        or _matches_majority(_MEDIA_VALUE_PATTERN.fullmatch, values)
        or _matches_majority(is_language_name, values)
    )


def _infer_column_role(name: str, values: list[str], column_count: int) -> FieldRole | None:
    role = infer_field_role(name)
    if role is FieldRole.OCCURRENCES and values and not _matches_majority(is_occurrence_count, values):
        return FieldRole.EXTRA  # It lists where the word occurs.
    if role is FieldRole.ID:  # "id" is also the code for Indonesian, and "key" is paired with "value".
        is_unambiguous = column_count > 2 and _ID_COLUMN_NAME_PATTERN.search(name)
        return (
            role if is_unambiguous or not values or _matches_majority(_DIGIT_PATTERN.search, values) else None
        )
    if role is None and values:
        id_count = sum(bool(_ID_VALUE_PATTERN.fullmatch(value[:50])) for value in values)
        if id_count >= _MIN_ID_VALUE_FRACTION * len(values):
            return FieldRole.ID if len(set(values)) == len(values) else FieldRole.EXTRA
    return role


def _infer_role_from_values(front_values: list[str], values: list[str]) -> FieldRole | None:
    """Return READING or EXTRA for an unnamed column, or None if it may be the meaning of the front."""
    if _matches_majority(has_han_character, front_values):
        is_romanized = sum(map(is_romanized_reading, values)) >= _MIN_ROMANIZED_VALUE_FRACTION * len(values)
        if (values and is_romanized) or _matches_majority(_is_pinyin_or_kana, values):
            return FieldRole.READING
        if _matches_majority(_HAN_TEXT_PATTERN.fullmatch, values):
            return FieldRole.EXTRA
    if _matches_majority(is_phonetic_transcription, values):
        return FieldRole.READING
    has_sentences = _matches_majority(_SENTENCE_PATTERN.search, values)
    if has_sentences and not _matches_majority(_SENTENCE_PATTERN.search, front_values):
        return FieldRole.EXTRA
    return None
