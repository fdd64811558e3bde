"""Keeps each exported note in the Anki note type of its first export.

By default, Anki updates a note only if its type has the same id and the same fields as before. So when the
columns or the sides of a built-in type change, its values are assigned to the fields that Anki already has.
A column that has no field there is embedded in another field, from which an import extracts it.
"""

import html
import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

from flashmt.formats.anki.notetype_conversion import derive_note_type_id
from flashmt.formats.bundle import BundleNote, NoteBundle
from flashmt.rendering.fields import join_fields, split_fields
from flashmt.rendering.notetype import FieldMapping, NoteType, build_cloze_note_type

type ExportRecord = list[dict[str, Any]]
"""What earlier exports wrote, as JSON-compatible values: one element for each `_ExportedType`."""

_EMBEDDED_PREFIX = '<div class="extra embedded" data-column="'
_EMBEDDED_COLUMN_PATTERN = re.compile(r'([^"]*)"( hidden(?:="")?)?>(.*)</div>', re.S)
# The back field is the question of the reverse card, where an embedded example would reveal the answer.
_EMBEDDED_CSS = (
    ".card2 .embedded { display: none; }\n.card2:has(#answer) .embedded:not([hidden]) { display: block; }\n"
)


class _Assignment(NamedTuple):
    """Where the columns of one local type go in an Anki type."""

    columns_by_field: list[list[int]]
    """For each field, the indices of the columns that it shows."""
    embedded_columns: list[tuple[int, str, bool]]
    """The index, the name and the visibility of each column that has no field."""
    host_index: int
    """The field that contains `embedded_columns`."""


class _ExportedType(NamedTuple):
    """An Anki note type, and the notes that were exported with it."""

    anki_id: int
    definition: dict[str, Any]
    revision: int
    """The number of changes of `definition`."""
    notes: dict[str, tuple[int, int]]
    """By GUID, an index into `assignments`, and the number of times that the note's assignment changed."""
    assignments: list[str]


class RetainedTypes(NamedTuple):
    """The result of `retain_exported_types`."""

    bundle: NoteBundle
    versions: dict[int, tuple[int, int]]
    """The Anki id and the revision of each built-in type, by its index in `bundle`."""
    record: ExportRecord


def retain_exported_types(bundle: NoteBundle, record: ExportRecord) -> RetainedTypes:
    """Convert the notes of built-in types in `bundle` to the types that `record` has for them."""
    exported_types = {values["anki_id"]: _ExportedType(**values) for values in record}
    anki_indices = [index for index, item in enumerate(bundle.note_types) if item.anki_id is not None]
    note_types = [bundle.note_types[index] for index in anki_indices]
    moved_indices = {old: new for new, old in enumerate(anki_indices) if old != new}
    notes = [
        note._replace(note_type_index=moved_indices[note.note_type_index])
        if note.note_type_index in moved_indices
        else note
        for note in bundle.notes
    ]
    versions = {}
    for anki_id, indices_by_type in _group_notes(bundle, exported_types).items():
        main_type = bundle.note_types[max(indices_by_type, key=lambda index: len(indices_by_type[index]))]
        exported = exported_types.get(anki_id) or _ExportedType(anki_id, main_type.to_dict(), 0, {}, [])
        previous_type = NoteType.from_dict(exported.definition)
        # The templates must stay as they are for Anki's notes that this export does not contain.
        is_complete = sum(map(len, indices_by_type.values())) >= len(exported.notes)
        target_type = _adopt_sides(previous_type, main_type) if is_complete else previous_type
        assignments = {
            index: _assign_columns(bundle.note_types[index], target_type) for index in indices_by_type
        }
        if (
            any(item.embedded_columns for item in assignments.values())
            and _EMBEDDED_CSS not in target_type.css
        ):
            target_type = replace(target_type, css=target_type.css + _EMBEDDED_CSS * target_type.is_table)
        exported = exported_types[anki_id] = exported._replace(
            definition=target_type.to_dict(),
            revision=exported.revision + (target_type != previous_type),
            notes=dict(exported.notes),
            assignments=list(exported.assignments),
        )
        versions[len(note_types)] = anki_id, exported.revision
        for type_index, note_indices in indices_by_type.items():
            _convert_notes(notes, note_indices, assignments[type_index], len(note_types), exported)
        note_types.append(target_type)

    record = [exported._asdict() for exported in exported_types.values()]
    return RetainedTypes(replace(bundle, notes=notes, note_types=note_types), versions, record)


def extract_embedded_columns(bundle: NoteBundle) -> None:
    """Turn the columns that an export embedded in the notes of `bundle` into fields again."""
    type_indices: dict[tuple[int, tuple[tuple[str, bool], ...]], int] = {}
    for index, note in enumerate(bundle.notes):
        if _EMBEDDED_PREFIX not in note.fields:
            continue
        note_type = bundle.note_types[note.note_type_index]
        parts = [field.split(_EMBEDDED_PREFIX) for field in split_fields(note.fields)]
        candidates = [_EMBEDDED_COLUMN_PATTERN.fullmatch(text) for _, *texts in parts for text in texts]
        matches = [match for match in candidates if match]
        if note_type.anki_id is not None or len(matches) < len(candidates):  # It was edited in Anki.
            continue
        columns = tuple((html.unescape(match[1]), not match[2]) for match in matches)
        key = note.note_type_index, columns
        if key not in type_indices:
            type_indices[key] = bundle.register_note_type(_append_columns(note_type, columns))
        fields = join_fields([*(part[0] for part in parts), *(match[3] for match in matches)])
        bundle.notes[index] = note._replace(note_type_index=type_indices[key], fields=fields)


def _append_columns(note_type: NoteType, columns: tuple[tuple[str, bool], ...]) -> NoteType:
    """Return `note_type` with `columns`, which are pairs of a name and whether it is shown."""
    fields = list(note_type.fields)
    sides = _get_sides(note_type)
    for name, is_shown in columns:
        while name in fields:
            name += "+"
        fields.append(name)
        sides = replace(sides, extras=(*sides.extras, *[name] * is_shown))
    return _replace_sides(replace(note_type, fields=tuple(fields)), sides)


def _group_notes(
    bundle: NoteBundle, exported_types: dict[int, _ExportedType]
) -> dict[int, dict[int, list[int]]]:
    """Return the indices of the notes of built-in types, by Anki type id and then by local type index."""
    anki_ids_by_guid = {guid: anki_id for anki_id, item in exported_types.items() for guid in item.notes}
    indices_by_type: defaultdict[int, defaultdict[int | None, list[int]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for index, note in enumerate(bundle.notes):
        indices_by_type[note.note_type_index][anki_ids_by_guid.get(note.guid or "")].append(index)
    groups: defaultdict[int, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for type_index, indices_by_anki_id in indices_by_type.items():
        note_type = bundle.note_types[type_index]
        if note_type.anki_id is not None:
            continue
        counts: Counter[int] = Counter()
        new_indices = indices_by_anki_id.pop(None, [])
        for anki_id, indices in indices_by_anki_id.items():
            assert anki_id is not None
            definition = exported_types[anki_id].definition
            if definition["cloze"] != note_type.cloze:
                new_indices += indices
                continue
            groups[anki_id][type_index] += indices
            if tuple(definition["fields"]) == note_type.fields:
                counts[anki_id] = len(indices)
        if new_indices:  # They join the type's exported notes if Anki has a field for each column.
            anki_id = max(counts, key=counts.__getitem__, default=None) or derive_note_type_id(note_type)
            groups[anki_id][type_index] += new_indices
    return {anki_id: dict(group) for anki_id, group in groups.items()}


def _get_sides(note_type: NoteType) -> FieldMapping:
    return note_type.templates[0].sides or FieldMapping(note_type.fields[:1], note_type.fields[1:2])


def _replace_sides(note_type: NoteType, sides: FieldMapping) -> NoteType:
    if note_type.cloze:
        return build_cloze_note_type(note_type.fields, sides, note_type.name)
    return note_type.replace_field_mapping(sides)


def _adopt_sides(exported_type: NoteType, local_type: NoteType) -> NoteType:
    """Return `exported_type` with the sides of `local_type`, if it has the fields of both sides."""
    sides = _get_sides(local_type)
    if not {*sides.front, *sides.back} <= {*exported_type.fields}:
        return exported_type
    if local_type.fields == exported_type.fields:
        return replace(exported_type, templates=local_type.templates)
    # A field whose column was removed stays visible, since other notes may still use it.
    retained_names = [name for name in _get_sides(exported_type).extras if name not in local_type.fields]
    extras = (*(name for name in sides.extras if name in exported_type.fields), *retained_names)
    return _replace_sides(exported_type, replace(sides, extras=extras))


def _assign_columns(local_type: NoteType, target_type: NoteType) -> _Assignment:
    """Assign the front and the back by side, and the other columns by name or else to any free field."""
    local, target = _get_sides(local_type), _get_sides(target_type)
    free_names = list(target_type.fields)
    unassigned_names = list(local_type.fields)
    columns_by_field: list[list[int]] = [[] for _ in target_type.fields]

    def assign_column(name: str, field_name: str) -> None:
        if name in unassigned_names and field_name in target_type.fields:
            unassigned_names.remove(name)
            columns_by_field[target_type.fields.index(field_name)].append(local_type.fields.index(name))
            if field_name in free_names:
                free_names.remove(field_name)

    if (local_type.fields, local) == (target_type.fields, target):
        return _Assignment([[index] for index in range(len(local_type.fields))], [], 0)
    for names, field_names in (local.front, target.front), (local.back, target.back):
        for index, name in enumerate(names if field_names else ()):
            assign_column(name, field_names[min(index, len(field_names) - 1)])
    free_names[:] = [name for name in free_names if name not in (*target.front, *target.back)]
    shown_names = {*local.back, *local.extras}
    for requires_same_name in True, False:
        for name in list(unassigned_names):
            candidates = (
                field_name
                for field_name in free_names
                if (field_name in target.extras) == (name in shown_names)
                and (field_name == name or not requires_same_name)
            )
            assign_column(name, next(candidates, ""))
    host_name = (*target.front, *target.back, *target.extras)[-1]
    embedded = [(local_type.fields.index(name), name, name in shown_names) for name in unassigned_names]
    return _Assignment(columns_by_field, embedded, target_type.fields.index(host_name))


def _convert_notes(
    notes: list[BundleNote],
    indices: list[int],
    assignment: _Assignment,
    type_index: int,
    exported: _ExportedType,
) -> None:
    """Apply `assignment` to `notes` at `indices`, and record them in `exported`."""
    signature = repr((assignment.columns_by_field, assignment.embedded_columns))
    if signature not in exported.assignments:
        exported.assignments.append(signature)
    assignment_index = exported.assignments.index(signature)
    is_identity = not assignment.embedded_columns and all(
        columns == [index] for index, columns in enumerate(assignment.columns_by_field)
    )
    first_version = assignment_index, 0
    for index in indices:
        note = notes[index]
        guid = note.guid or ""
        previous_index, change_count = exported.notes.setdefault(guid, first_version)
        if previous_index != assignment_index:
            change_count += 1
            exported.notes[guid] = assignment_index, change_count
        if change_count or not is_identity or note.note_type_index != type_index:
            notes[index] = note._replace(
                note_type_index=type_index,
                fields=note.fields if is_identity else _convert_fields(note.fields, assignment),
                # Anki updates a note only if its modification time, in seconds, has increased.
                edited_at_ms=(note.edited_at_ms or 0) + 1000 * change_count,
            )


def _convert_fields(joined_fields: str, assignment: _Assignment) -> str:
    values = defaultdict(str, enumerate(split_fields(joined_fields)))
    fields = ["<br>".join(values[index] for index in indices) for indices in assignment.columns_by_field]
    fields[assignment.host_index] += "".join(
        f'{_EMBEDDED_PREFIX}{html.escape(name)}"{"" if is_shown else " hidden"}>{values[index]}</div>'
        for index, name, is_shown in assignment.embedded_columns
    )
    return join_fields(fields)
