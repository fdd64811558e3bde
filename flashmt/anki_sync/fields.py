"""Convert a note's fields between note types, and merge two versions of its content."""

from collections.abc import Sequence
from functools import lru_cache

from flashmt.import_export.columns import ColumnMap
from flashmt.import_export.content import NoteContent
from flashmt.rendering.fields import join_fields, split_fields
from flashmt.sync.merge import CONFLICT_TAG, merge_fields, merge_tags


@lru_cache(maxsize=256)
def map_field_indices(source_names: tuple[str, ...], target_names: tuple[str, ...]) -> ColumnMap:
    """Match fields by name. Two fields at one index that are both unmatched count as a renamed field."""
    return {
        index: target_names.index(name) if name in target_names else index
        for index, name in enumerate(source_names)
        if name in target_names or (index < len(target_names) and target_names[index] not in source_names)
    }


def convert_fields(
    fields: str, source_names: tuple[str, ...], target_names: tuple[str, ...], defaults: str = ""
) -> str:
    """Return the joined `fields` in the order of `target_names`. Missing ones are taken from `defaults`."""
    values = pad_fields(split_fields(defaults), len(target_names))
    source_values = pad_fields(split_fields(fields), len(source_names))
    for source_index, target_index in map_field_indices(source_names, target_names).items():
        values[target_index] = source_values[source_index]
    return join_fields(values)


def pad_fields(values: Sequence[str], field_count: int) -> list[str]:
    """Return exactly `field_count` of `values`, appending empty ones."""
    return [*values, *[""] * field_count][:field_count]


def merge_note_content(
    base: NoteContent, local: NoteContent, remote: NoteContent, *, is_local_earlier: bool
) -> tuple[NoteContent, bool]:
    """Merge by the rules of a personal sync. Return the content, and whether a field keeps both texts."""
    earlier, later = (local, remote) if is_local_earlier else (remote, local)
    fields, has_conflict = merge_fields(base.fields, earlier.fields, later.fields, "<br>")
    tags = merge_tags(base.tags, local.tags, remote.tags)
    if has_conflict and CONFLICT_TAG not in tags.split():
        tags = f"{tags} {CONFLICT_TAG}".lstrip()
    return NoteContent(fields, tags), has_conflict
