"""Read and write rows of the synced tables together with their value histories."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from flashmt.bulk import insert_columns
from flashmt.rendering.fields import split_fields
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.note_content import replace_note_fields
from flashmt.store.notes import get_note_rows
lazy from flashmt.store.value_history import SYNCED_TABLES, VALUE_HISTORY_COLUMNS, SyncedTable

MAX_SYNC_BATCH_ROWS = 5000

_CONTENT_OWNER_ID = 0  # Decks, notes, cards and media belong to no learner.
_VALUE_HISTORY_CONDITION = f"table_name = ? AND learner_id = ? AND row_id IN {ID_LIST}"


class RowVersion(NamedTuple):
    """A row as it is synced. A hub stores it as a JSON array, so the order of the fields is fixed."""

    id: int
    """Independent of the local learner id: a subscription has its deck's id, and a learner's row has 0."""
    values: dict[str, Any]
    value_history: dict[str, list[Any]]
    """The previous values of each column that has ever changed, oldest first."""
    time: int
    """The time of the last change in UTC milliseconds, by the clock of the device that made it."""

    def with_values(self, **values: object) -> RowVersion:
        """Return a copy with `values`, appending each replaced value to its column's history."""
        changed_history = {
            column: [*self.value_history.get(column, ()), self.values[column]]
            for column, value in values.items()
            if value != self.values[column]
        }
        return self._replace(values=self.values | values, value_history=self.value_history | changed_history)

    def is_equivalent_to(self, other: RowVersion) -> bool:
        """Return whether the values are equal, and the histories are equal apart from their order."""
        return self.values == other.values and (
            self.value_history == other.value_history
            or _count_history_values(self.value_history) == _count_history_values(other.value_history)
        )


def select_row_versions(
    db: Database, table: SyncedTable, learner_id: int, condition: str, *parameters: object
) -> Iterator[RowVersion]:
    """Yield the rows that satisfy the SQL `condition`. In a per-learner table, only those of `learner_id`."""
    owner_id = _get_owner_id(table, learner_id)
    columns = table.synced_columns
    cursor = db.execute(
        f"""SELECT {table.key_column}, (SELECT time FROM change WHERE change.id = change_id),
            {_quote_columns(columns)}
        FROM {table.name} WHERE {table.owner_column} = {owner_id} AND ({condition})""",
        *parameters,
    )
    while rows := cursor.fetchmany(MAX_SYNC_BATCH_ROWS):
        history_by_row_id: defaultdict[int, dict[str, list[Any]]] = defaultdict(dict)
        for row_id, column, value in db.fetch_rows(
            f"SELECT row_id, column_name, value FROM former WHERE {_VALUE_HISTORY_CONDITION} ORDER BY id",
            table.name,
            owner_id,
            encode_json_array(row[0] for row in rows),
        ):
            history_by_row_id[row_id].setdefault(column, []).append(value)
        for row_id, time, *values in rows:
            yield RowVersion(row_id, dict(zip(columns, values, strict=True)), history_by_row_id[row_id], time)


def get_row_versions(
    db: Database, table: SyncedTable, learner_id: int, row_ids: Collection[int]
) -> dict[int, RowVersion]:
    """Return the rows of `row_ids` that exist, tombstones included, by id."""
    condition = f"{table.key_column} IN {ID_LIST}"
    versions = select_row_versions(db, table, learner_id, condition, encode_json_array(row_ids))
    return {version.id: version for version in versions}


def get_content_versions(db: Database, table_name: str, row_ids: Collection[int]) -> dict[int, RowVersion]:
    """Call `get_row_versions` for a table that all learners share."""
    return get_row_versions(db, SYNCED_TABLES[table_name], _CONTENT_OWNER_ID, row_ids)


def insert_row_versions(
    db: Database, table: SyncedTable, learner_id: int, rows: Sequence[tuple[RowVersion, int]]
) -> None:
    """Insert `(version, change_id)` pairs with their value histories."""
    versions = [version for version, _ in rows]
    columns: dict[str, object] = {
        table.key_column: [version.id for version in versions],
        "change_id": [change_id for _, change_id in rows],
    }
    for column in table.synced_columns:
        columns[f'"{column}"'] = [version.values[column] for version in versions]
    if _is_per_learner(table):
        columns[table.owner_column] = learner_id
    insert_columns(db.connection, table.name, columns)
    _insert_value_history(db, table, learner_id, versions)


def update_row_versions(
    db: Database, table: SyncedTable, learner_id: int, rows: Sequence[tuple[RowVersion, int]]
) -> None:
    """Overwrite existing rows and their value histories with `(version, change_id)` pairs."""
    owner_id = _get_owner_id(table, learner_id)
    columns = ("change_id", *table.synced_columns)
    db.execute_many(
        f"""UPDATE {table.name} SET ({_quote_columns(columns)}) = ({", ".join("?" * len(columns))})
        WHERE {table.key_column} = ? AND {table.owner_column} = {owner_id}""",
        (
            (change_id, *map(version.values.get, table.synced_columns), version.id)
            for version, change_id in rows
        ),
    )
    versions = [version for version, _ in rows]
    row_ids = encode_json_array(version.id for version in versions)
    db.execute(f"DELETE FROM former WHERE {_VALUE_HISTORY_CONDITION}", table.name, owner_id, row_ids)
    _insert_value_history(db, table, learner_id, versions)


def refresh_derived_note_columns(db: Database, note_ids: Collection[int]) -> None:
    """Recompute the search text and keys of notes whose fields a sync has rewritten."""
    notes = [
        replace_note_fields(note, split_fields(note.fields), note.edited)
        for note in get_note_rows(db, note_ids)
    ]
    db.execute_many(
        "UPDATE note SET search = ?, key = ?, former_keys = ?, change_id = ? WHERE id = ?",
        [(note.search, note.key, note.former_keys, db.ensure_change_id(), note.id) for note in notes],
    )


def _insert_value_history(
    db: Database, table: SyncedTable, learner_id: int, versions: Sequence[RowVersion]
) -> None:
    owner_id = _get_owner_id(table, learner_id)
    db.execute_many(
        f"INSERT INTO former ({', '.join(VALUE_HISTORY_COLUMNS)}) VALUES (?, ?, ?, ?, ?)",
        (
            (table.name, version.id, owner_id, column, value)
            for version in versions
            for column, values in version.value_history.items()
            for value in values
        ),
    )


def _count_history_values(value_history: dict[str, list[Any]]) -> dict[str, Counter[Any]]:
    return {column: Counter(values) for column, values in value_history.items()}


def _is_per_learner(table: SyncedTable) -> bool:
    return table.owner_column != "0"


def _get_owner_id(table: SyncedTable, learner_id: int) -> int:
    return learner_id if _is_per_learner(table) else _CONTENT_OWNER_ID


def _quote_columns(columns: Sequence[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)
