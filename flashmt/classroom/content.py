"""The hub's `content` table: the published rows, as the row versions that a member's collection merges.

Published rows have their own ids, so that a member's private copy of the same deck stays separate and
private. Their value histories hold only published values, so that no draft is disclosed.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from flashmt.classroom.hub import Hub
from flashmt.classroom.provenance import filter_private_row_ids
from flashmt.store.database import Database
from flashmt.store.ids import shift_id
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.changeset import RowBatch, split_sync_batches
from flashmt.sync.row_versions import RowVersion

type RowVersionsByTable = dict[str, dict[int, RowVersion]]
"""Row versions by table name and row id."""

FOREIGN_KEY_COLUMNS = ("note_type_id", "note_id", "deck_id")

# In dependency order. A hub cannot change a member's own settings and subscriptions.
_ACCEPTED_TABLES = ("medium", "deck", "note_type", "note", "card")


class HubUpdates(NamedTuple):
    """The result of `fetch_hub_updates`."""

    revisions: list[str]
    """All current revisions."""
    batches: list[RowBatch]


def convert_to_hub_id(hub: Hub, local_id: int) -> int:
    """Return the published id of a row of the teacher's collection."""
    return shift_id(local_id, hub.id)


def convert_to_local_id(hub: Hub, hub_row_id: int) -> int:
    """Invert `convert_to_hub_id`."""
    return shift_id(hub_row_id, -hub.id)


def fetch_hub_updates(db: Database, hub: Hub, known_revisions: Collection[str]) -> HubUpdates:
    """Fetch the rows outside `known_revisions`, except those with the id of a private note or card."""
    revision_rows = hub.fetch_rows("SELECT DISTINCT edition FROM content ORDER BY edition")
    revisions = [revision for (revision,) in revision_rows]
    if set(revisions) <= set(known_revisions):
        return HubUpdates(revisions, [])
    new_rows = read_published_rows(hub, known_revisions)
    batches = []
    for table_name in _ACCEPTED_TABLES:
        private_ids = filter_private_row_ids(db, hub.id, table_name, new_rows[table_name])
        accepted_rows = (row for row in new_rows[table_name].values() if row.id not in private_ids)
        batches += [RowBatch.from_versions(table_name, rows) for rows in split_sync_batches(accepted_rows)]
    return HubUpdates(revisions, batches)


def read_published_rows(hub: Hub, excluded_revisions: Collection[str] = ()) -> RowVersionsByTable:
    """Return the published rows, tombstones included. A table without rows maps to an empty dictionary."""
    rows: RowVersionsByTable = defaultdict(dict)
    query = "SELECT kind, version FROM content WHERE edition <> ALL(%s)"
    for table_name, version_json in hub.fetch_rows(query, list(excluded_revisions)):
        version = RowVersion(*json.loads(version_json))
        table = SYNCED_TABLES.get(table_name)
        defaults = dict.fromkeys(table.synced_columns if table else ())  # for columns of later formats
        rows[table_name][version.id] = version._replace(values=defaults | version.values)
    return rows


def diff_published_rows(
    current_rows: RowVersionsByTable, published_rows: RowVersionsByTable, time: int
) -> RowVersionsByTable:
    """Return the versions that turn `published_rows` into `current_rows`.

    A deck, note or card that is not in `current_rows` gets a tombstone with `time`, in UTC milliseconds.
    """
    changed_rows: RowVersionsByTable = defaultdict(dict)
    for table_name, rows in current_rows.items():
        for row_id, row in rows.items():
            published = published_rows[table_name].get(row_id)
            if published is None:
                changed_rows[table_name][row_id] = row
            elif published.values != row.values:
                values = {
                    column: row.values[column] for column in SYNCED_TABLES[table_name].versioned_columns
                }
                successor = published.with_values(**values)
                changed_rows[table_name][row_id] = successor._replace(values=row.values, time=row.time)
    for table_name in ("deck", "note", "card"):
        for row_id, published in published_rows[table_name].items():
            if row_id not in current_rows[table_name] and not published.values["deleted"]:
                changed_rows[table_name][row_id] = published.with_values(deleted=True)._replace(time=time)
    return changed_rows


def write_revision(hub: Hub, changed_rows: RowVersionsByTable) -> None:
    """Store `changed_rows` under a new random revision."""
    revision = secrets.token_hex(8)
    hub.connection.cursor().executemany(
        """INSERT INTO content VALUES (%s, %s, %s, %s)
        ON CONFLICT (kind, id) DO UPDATE SET edition = excluded.edition, version = excluded.version""",
        [
            (table_name, version.id, revision, json.dumps(version))
            for table_name, rows in changed_rows.items()
            for version in rows.values()
        ],
    )
