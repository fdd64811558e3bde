"""The synced tables, and the triggers that record the previous values of their columns.

A value supersedes another if its history contains that value. A sync can therefore distinguish an edit from a
conflict without a clock, and regardless of which other changesets have arrived.
"""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection
from sqlmodel import SQLModel

import flashmt.store.models  # noqa: F401  (registers the tables in SQLModel.metadata)

VALUE_HISTORY_COLUMNS = "table_name", "row_id", "learner_id", "column_name", "value"


@dataclass(frozen=True)
class SyncedTable:
    """Describes how the rows of one table are identified and synced."""

    name: str
    key_column: str = "id"
    """The column that distinguishes one owner's rows, or the SQL literal "0" if each owner has one row."""
    owner_column: str = "0"
    """The column with the learner id, or the SQL literal "0" for content that all learners share."""
    local_columns: tuple[str, ...] = ()
    """Columns that are not synced."""
    derived_columns: tuple[str, ...] = ()
    """Synced columns that change only together with others, and so have no value history."""

    @cached_property
    def synced_columns(self) -> tuple[str, ...]:
        """The synced columns, without the key and the owner."""
        excluded_names = self.key_column, self.owner_column, "change_id", *self.local_columns
        columns = SQLModel.metadata.tables[self.name].c
        return tuple(column.name for column in columns if column.name not in excluded_names)

    @cached_property
    def versioned_columns(self) -> tuple[str, ...]:
        """The synced columns that have a value history."""
        return tuple(column for column in self.synced_columns if column not in self.derived_columns)


# In dependency order: each table follows those that it references, and media precede notes.
SYNCED_TABLES = frozendict(
    (table.name, table)
    for table in (
        SyncedTable("learner", key_column="0", owner_column="id", local_columns=("name",)),
        SyncedTable("medium", local_columns=("held", "stamp")),
        SyncedTable("deck"),
        SyncedTable("subscription", key_column="deck_id", owner_column="learner_id"),
        SyncedTable("note_type"),
        SyncedTable(
            "note",
            local_columns=("display_text",),
            derived_columns=("search", "key", "former_keys", "edited"),
        ),
        SyncedTable("card"),
    )
)


def drop_history_triggers(connection: Connection) -> None:
    """Drop the triggers, which reference columns and would block a migration."""
    for name in SYNCED_TABLES:
        connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS {name}_former")


def create_history_triggers(connection: Connection) -> None:
    """Create a trigger on each synced table that copies overwritten values to the `former` table."""
    history_columns = ", ".join(VALUE_HISTORY_COLUMNS)
    for table in SYNCED_TABLES.values():
        key, owner = (
            column if column == "0" else f"old.{column}" for column in (table.key_column, table.owner_column)
        )
        inserts = "".join(
            f"""INSERT INTO former ({history_columns}) SELECT '{table.name}', {key}, {owner}, '{column}',
            old."{column}" WHERE old."{column}" IS NOT new."{column}";"""
            for column in table.versioned_columns
        )
        connection.exec_driver_sql(
            f"CREATE TRIGGER {table.name}_former AFTER UPDATE ON {table.name} BEGIN {inserts} END"
        )
