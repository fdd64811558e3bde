"""Keep the rows outside a learner's upload scope unsent, so that they are uploaded once they enter it.

A receipt covers whole changes, so it omits each change that wrote a withheld row. If such a change also wrote
an uploaded row, its withheld rows get a new change id with the same time.
"""

import json
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from flashmt.store.database import Database
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.receipts import CHANGE_RANGES_CONDITION, IdRange, remove_ids_from_ranges
from flashmt.sync.scope import UploadScope


class _RowReference(NamedTuple):
    table_name: str
    row_id: int
    change_id: int


class WithheldRows:
    """The rows in `change_ranges` that are outside `scope`, as of the caller's read transaction."""

    def __init__(
        self, db: Database, learner_id: int, scope: UploadScope, change_ranges: Sequence[IdRange]
    ) -> None:
        self._db = db
        self._learner_id = learner_id
        self._change_ranges = change_ranges
        self._rows: list[_RowReference] = []
        self._uploaded_change_ids: set[int] = set()
        if not scope.row_ids_by_table:
            return
        for table in SYNCED_TABLES.values():
            scope_ids = scope.row_ids_by_table.get(table.name)
            for row_id, change_id in db.execute(
                f"""SELECT {table.key_column}, change_id FROM {table.name}
                WHERE {table.owner_column} IN (0, ?) AND {CHANGE_RANGES_CONDITION}""",
                learner_id,
                json.dumps(change_ranges),
            ):
                if scope_ids is None or row_id in scope_ids:
                    self._uploaded_change_ids.add(change_id)
                else:
                    self._rows.append(_RowReference(table.name, row_id, change_id))

    def get_uploaded_ranges(self) -> list[IdRange]:
        """Return the change ranges without the changes that wrote only withheld rows."""
        withheld_ids = {row.change_id for row in self._rows} - self._uploaded_change_ids
        return remove_ids_from_ranges(self._change_ranges, withheld_ids)

    def detach_from_uploaded_changes(self) -> None:
        """Move withheld rows out of `get_uploaded_ranges`. Call it in the transaction of the receipt."""
        db = self._db

        @cache
        def copy_change(change_id: int) -> int:
            return db.insert_change(db.fetch_value("SELECT time FROM change WHERE id = ?", change_id))

        for table_name, row_id, change_id in self._rows:
            if change_id in self._uploaded_change_ids:
                table = SYNCED_TABLES[table_name]
                db.execute(
                    f"""UPDATE {table_name} SET change_id = ?
                    WHERE {table.key_column} = ? AND {table.owner_column} IN (0, ?) AND change_id = ?""",
                    copy_change(change_id),
                    row_id,
                    self._learner_id,
                    change_id,
                )
