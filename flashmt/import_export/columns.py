"""The correspondence between the fields of two versions of a note type, and the type that results."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, islice

from flashmt.import_export.content import normalize_text
from flashmt.rendering.fields import split_fields
from flashmt.rendering.notetype import FieldMapping, NoteType, build_cloze_note_type

type ColumnMap = dict[int, int]
"""The index in the new type of each field of the old type that still exists."""

_GENERATED_NAME_PATTERN = re.compile(r"Column \d+")
_MAX_SAMPLE_ROW_COUNT = 200


def get_column_key(name: str) -> str | None:
    """Return the key by which a column name is compared, or None if the column had no header."""
    return None if _GENERATED_NAME_PATTERN.fullmatch(name) else normalize_text(name).casefold()


def infer_column_map(old_type: NoteType, new_type: NoteType, rows: Iterable[tuple[str, str]]) -> ColumnMap:
    """Match fields by header, then by equal values, then by side, and then by generated name.

    Args:
        old_type: The type of the stored notes.
        new_type: The type that replaces it.
        rows: The joined fields of each note, in the layout of `old_type` and in that of `new_type`.
    """
    indices_by_name = {name: index for index, name in enumerate(new_type.fields)}
    indices_by_key = {get_column_key(name): index for name, index in indices_by_name.items()}
    header_pairs = [
        (index, indices_by_key[key])
        for index, name in enumerate(old_type.fields)
        if (key := get_column_key(name)) and key in indices_by_key
    ]
    side_pairs = zip(_list_side_indices(old_type), _list_side_indices(new_type), strict=False)
    name_pairs = [
        (index, indices_by_name[name])
        for index, name in enumerate(old_type.fields)
        if name in indices_by_name
    ]
    column_map: ColumnMap = {}
    used_indices = set()
    for old_index, new_index in (*header_pairs, *_find_equal_columns(rows), *side_pairs, *name_pairs):
        is_valid = old_index < len(old_type.fields) and new_index < len(new_type.fields)
        if is_valid and old_index not in column_map and new_index not in used_indices:
            column_map[old_index] = new_index
            used_indices.add(new_index)
    return column_map


def _find_equal_columns(rows: Iterable[tuple[str, str]]) -> list[tuple[int, int]]:
    """Return the pairs of column indices that have mostly equal values, best first."""
    equal_counts: Counter[tuple[int, int]] = Counter()
    value_counts: Counter[int] = Counter()
    for old_fields, new_fields in islice(rows, _MAX_SAMPLE_ROW_COUNT):
        indices_by_value = defaultdict(list)
        for index, value in enumerate(split_fields(normalize_text(new_fields))):
            indices_by_value[value].append(index)
        for old_index, value in enumerate(split_fields(normalize_text(old_fields))):
            if value:
                value_counts[old_index] += 1
                equal_counts.update((old_index, new_index) for new_index in indices_by_value[value])
    pairs = [pair for pair, equal_count in equal_counts.items() if 2 * equal_count >= value_counts[pair[0]]]
    return sorted(pairs, key=lambda pair: (-equal_counts[pair], pair[0] != pair[1]))


def _list_side_indices(note_type: NoteType) -> list[int]:
    """Return the indices of the front and the back, which are the first two fields without a mapping."""
    if mapping := note_type.templates[0].sides:
        names = *mapping.front[:1], *(mapping.back or mapping.extras)[:1]
        return [note_type.fields.index(name) for name in names if name in note_type.fields]
    return [0, 1]


def inherit_field_mappings(old_type: NoteType, new_type: NoteType, column_map: ColumnMap) -> NoteType:
    """Return `new_type` with the sides of `old_type`, so that a card keeps asking the same question."""
    if old_type.cloze != new_type.cloze:
        return new_type
    has_same_fields = [*map(normalize_text, old_type.fields)] == [*map(normalize_text, new_type.fields)]
    if old_type.anki_id is None and new_type.anki_id is None:
        if has_same_fields and all(old == new for old, new in column_map.items()):
            return old_type
        return _inherit_table_sides(old_type, new_type, column_map) if new_type.is_table else new_type
    if old_type.fields != new_type.fields:
        return new_type
    mappings = {template.name: template.sides for template in old_type.templates}
    templates = tuple(replace(template, sides=mappings.get(template.name)) for template in new_type.templates)
    return replace(new_type, templates=templates)


def _inherit_table_sides(old_type: NoteType, new_type: NoteType, column_map: ColumnMap) -> NoteType:
    old_sides, new_sides = old_type.templates[0].sides, new_type.templates[0].sides
    new_names = {old_type.fields[old]: new_type.fields[new] for old, new in column_map.items()}
    if not (old_sides and new_sides and new_names.keys() >= {*old_sides.front, *old_sides.back}):
        return new_type
    front, back, old_extras = (
        tuple(new_names[name] for name in names if name in new_names)
        for names in (old_sides.front, old_sides.back, old_sides.extras)
    )
    has_new_header = list(map(get_column_key, old_sides.back)) != list(map(get_column_key, back))
    if has_new_header and front == new_sides.front:  # The header identifies the answer better than a guess.
        return new_type
    hidden_names = set(new_names.values()) - set(old_extras)
    shown_names = *new_sides.front, *new_sides.back, *new_sides.extras
    extras = tuple(name for name in shown_names if name not in hidden_names and name not in (*front, *back))
    return new_type.replace_field_mapping(FieldMapping(front, back, extras))


def append_extra_fields(note_type: NoteType, names: Sequence[str]) -> NoteType:
    """Return `note_type` with the further fields `names`, shown below the answer. Duplicates are numbered."""
    fields = list(note_type.fields)
    for name in names:
        used_names = {field.casefold() for field in fields}
        candidates = (f"{name} ({number})" if number > 1 else name for number in count(1))
        fields.append(next(candidate for candidate in candidates if candidate.casefold() not in used_names))
    sides = note_type.templates[0].sides
    if not names or note_type.anki_id is not None or sides is None:
        return replace(note_type, fields=tuple(fields))
    sides = replace(sides, extras=(*sides.extras, *fields[len(note_type.fields) :]))
    if note_type.cloze:
        return build_cloze_note_type(fields, sides, note_type.name)
    return replace(note_type, fields=tuple(fields)).replace_field_mapping(sides)
