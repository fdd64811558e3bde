"""Merge two versions of a row, column by column, without a database.

The merged row has both versions in its value history, so it supersedes them on every device that it reaches.
"""

from collections import Counter
from itertools import zip_longest
from typing import Any, NamedTuple

from flashmt.rendering.fields import join_fields, split_fields
from flashmt.sync.row_versions import RowVersion
lazy from flashmt.store.value_history import SyncedTable

CONFLICT_TAG = "conflict"

_LINE_SEPARATOR_BY_COLUMN = frozendict(fields="<br>", description="\n")
_GOAL_COLUMNS = ("recall", "new_per_day", "minutes", "exam")
# An edit of one of these columns cancels a concurrent deletion.
_UNDELETE_ON_EDIT_COLUMNS = ("fields", "tags", "deck_id", "name", "description")


class MergedRow(NamedTuple):
    """The result of `merge_row_versions`."""

    version: RowVersion
    conflict_columns: set[str]
    """The columns that the two sides concurrently set to different values."""


class _ColumnHistory(NamedTuple):
    value: Any
    previous_values: list[Any]

    @classmethod
    def from_version(cls, version: RowVersion, column: str) -> _ColumnHistory:
        return cls(version.values[column], version.value_history.get(column, []))

    @property
    def all_values(self) -> list[Any]:
        return [*self.previous_values, self.value]

    def is_successor_of(self, other: _ColumnHistory) -> bool:
        """Compare as multisets, since a column may return to a value. Any value succeeds an unset column."""
        return other.all_values == [None] or Counter(other.all_values) <= Counter(self.previous_values)


def merge_row_versions(table: SyncedTable, local: RowVersion, remote: RowVersion) -> MergedRow:
    """Merge the `local` and `remote` versions of one row of `table`."""
    # The clock only chooses between two concurrent settings, and orders two texts that are both kept.
    earlier, later = sorted((local, remote), key=lambda version: (version.time, repr(version.values)))
    values = {}
    value_history = {}
    conflict_columns = set()
    for column in table.versioned_columns:
        merged, is_conflict = _merge_column(column, earlier, later, remote)
        values[column] = merged.value
        if merged.previous_values:
            value_history[column] = merged.previous_values
        if is_conflict:
            conflict_columns.add(column)
    derived_values = _select_derived_values(table, values, earlier, later)
    version = RowVersion(local.id, values | derived_values, value_history, later.time)

    if table.name == "note" and "fields" in conflict_columns and CONFLICT_TAG not in values["tags"].split():
        version = version.with_values(tags=f"{values['tags']} {CONFLICT_TAG}".lstrip())
    if table.name == "subscription":
        later_goal = _get_goal_values(later)
        if _get_goal_values(version) not in (_get_goal_values(earlier), later_goal):
            version = version.with_values(**later_goal)  # A mix of the two is a goal that nobody set.
            conflict_columns.update(_GOAL_COLUMNS)
    if values["deleted"] and _has_delete_conflict(version, local, remote):
        version = version.with_values(deleted=False)
        conflict_columns.add("deleted")
    return MergedRow(version, conflict_columns)


def _merge_column(
    column: str, earlier_version: RowVersion, later_version: RowVersion, remote_version: RowVersion
) -> tuple[_ColumnHistory, bool]:
    """Return the merged history of `column`, and whether the sides conflict."""
    earlier = _ColumnHistory.from_version(earlier_version, column)
    later = _ColumnHistory.from_version(later_version, column)
    if earlier.value == later.value:
        previous_values = _union_multisets(earlier.previous_values, later.previous_values)
        return _ColumnHistory(earlier.value, previous_values), False
    if later.is_successor_of(earlier):
        return later, False
    if earlier.is_successor_of(later):
        return earlier, False
    value, is_conflict = _merge_concurrent_values(column, earlier, later)
    if column == "digest":  # The remote media file keeps the name, and the local one is renamed.
        value = remote_version.values[column]
    return _ColumnHistory(value, _union_multisets(earlier.all_values, later.all_values)), is_conflict


def _union_multisets(left: list[Any], right: list[Any]) -> list[Any]:
    return [*left, *(Counter(right) - Counter(left)).elements()] if right else left


def _merge_concurrent_values(column: str, earlier: _ColumnHistory, later: _ColumnHistory) -> tuple[Any, bool]:
    """Return the value of a column that both sides changed, and whether the changes conflict."""
    common_values = (value for value in reversed(earlier.previous_values) if value in later.previous_values)
    base_value = next(common_values, "")
    if column == "tags":
        return merge_tags(base_value, earlier.value, later.value), False
    if column in _LINE_SEPARATOR_BY_COLUMN:
        return merge_fields(base_value, earlier.value, later.value, _LINE_SEPARATOR_BY_COLUMN[column])
    return (False if column == "deleted" else later.value), True


def merge_tags(base: str, earlier: str, later: str) -> str:
    """Return the union of two space-separated tag lists, without the tags that either side removed."""
    earlier_tags = earlier.split()
    later_tags = later.split()
    removed_tags = set(base.split()) - (set(earlier_tags) & set(later_tags))
    return " ".join(tag for tag in dict.fromkeys(earlier_tags + later_tags) if tag not in removed_tags)


def merge_fields(base: str, earlier: str, later: str, line_separator: str) -> tuple[str, bool]:
    """Three-way merge field by field. Return the text, and whether any field keeps both sides' lines."""
    base_field_by_index = dict(enumerate(split_fields(base)))
    field_pairs = zip_longest(split_fields(earlier), split_fields(later), fillvalue="")
    merged_fields = []
    is_conflict = False
    for index, (earlier_field, later_field) in enumerate(field_pairs):
        base_field = base_field_by_index.get(index)
        if later_field in (earlier_field, base_field):
            merged_fields.append(earlier_field)
        elif earlier_field == base_field:
            merged_fields.append(later_field)
        elif not (earlier_field and later_field):
            merged_fields.append(earlier_field or later_field)
        else:
            lines = earlier_field.split(line_separator)
            added_lines = [line for line in later_field.split(line_separator) if line and line not in lines]
            merged_fields.append(line_separator.join(lines + added_lines))
            is_conflict = True
    return join_fields(merged_fields), is_conflict


def _select_derived_values(
    table: SyncedTable, merged_values: dict[str, Any], *sides: RowVersion
) -> dict[str, Any]:
    """Return the derived columns of the side most similar to `merged_values`.

    If the merged fields differ from both sides, the caller must recompute them.
    """

    def get_similarity_key(side: RowVersion) -> tuple[Any, ...]:
        matches = [side.values[column] == merged_values[column] for column in ("fields", "tags")]
        return *matches, side.values["edited"], *(side.values[column] for column in table.derived_columns)

    return {column: max(sides, key=get_similarity_key).values[column] for column in table.derived_columns}


def _get_goal_values(version: RowVersion) -> dict[str, Any]:
    return {column: version.values[column] for column in _GOAL_COLUMNS}


def _has_delete_conflict(merged: RowVersion, *sides: RowVersion) -> bool:
    """Return whether one side deleted the row while the other edited it."""
    active, tombstone = sorted(sides, key=lambda side: side.values["deleted"])
    if active.values["deleted"]:
        return False
    if any(merged.values.get(column) != tombstone.values.get(column) for column in _UNDELETE_ON_EDIT_COLUMNS):
        return True
    # The same note was imported on one device after it was deleted on the other.
    return bool(active.values.get("edited", 0) > max(tombstone.values.get("edited", 0), tombstone.time))
