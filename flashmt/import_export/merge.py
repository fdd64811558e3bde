"""The three-way merge of a note's fields and tags. It does not access the database."""

from typing import NamedTuple
from unicodedata import is_normalized

from flashmt.import_export.columns import ColumnMap
from flashmt.import_export.content import NoteContent, normalize_text
from flashmt.rendering.fields import join_fields, split_fields
from flashmt.rendering.notetype import NoteType


class MergedContent(NamedTuple):
    """The result of `merge_content`."""

    content: NoteContent
    retained_names: tuple[str, ...]
    """The edited fields that the new type lacks. Their values follow those of the new type's fields."""
    has_conflict: bool
    """Whether a field was changed differently in the local and in the incoming version."""


def merge_content(
    base: NoteContent,
    local: NoteContent,
    incoming: NoteContent,
    old_type: NoteType,
    column_map: ColumnMap,
    *,
    prefer_local: bool,
) -> MergedContent:
    """Apply the changes from `base` to `incoming` to `local`.

    Args:
        base: The version from which the other two derive.
        local: The stored version.
        incoming: The new version, whose layout the result has.
        old_type: The type of `base` and `local`.
        column_map: Maps the fields of `old_type` to those of `incoming`.
        prefer_local: Whether `local` wins a conflict.
    """
    if local == base and is_normalized("NFC", local.fields) and is_normalized("NFC", incoming.fields):
        tags = _merge_tags(base.tags, local.tags, incoming.tags)
        return MergedContent(NoteContent(incoming.fields, tags), (), has_conflict=False)
    values = split_fields(incoming.fields)
    values += [""] * (max(column_map.values(), default=0) + 1 - len(values))
    base_values, local_values = (dict(enumerate(split_fields(version.fields))) for version in (base, local))
    retained_values = {}
    has_conflict = False
    for old_index, name in enumerate(old_type.fields):
        local_value = local_values.get(old_index, "")
        base_key, local_key = normalize_text(base_values.get(old_index, "")), normalize_text(local_value)
        new_index = column_map.get(old_index)
        if new_index is None:
            if local_value and local_key != base_key:
                retained_values[name] = local_value
        elif normalize_text(values[new_index]) in (base_key, local_key):
            values[new_index] = local_value
        elif local_key != base_key:
            has_conflict = True
            if prefer_local:
                values[new_index] = local_value
    fields = join_fields([*values, *retained_values.values()])
    tags = _merge_tags(base.tags, local.tags, incoming.tags)
    return MergedContent(NoteContent(fields, tags), tuple(retained_values), has_conflict)


def _merge_tags(base: str, local: str, incoming: str) -> str:
    if normalize_text(incoming) == normalize_text(base):
        return local
    if local == base:
        return incoming
    base_tags, local_tags, incoming_tags = (
        {normalize_text(tag).casefold(): tag for tag in tags.split()} for tags in (base, local, incoming)
    )
    removed_keys = base_tags.keys() - (local_tags.keys() & incoming_tags.keys())
    return " ".join(tag for key, tag in (local_tags | incoming_tags).items() if key not in removed_keys)
