"""Detect corrections on the hub that this collection has not seen, and that publishing would revert.

A collection has seen a published value if that value is in the history of its own row.
"""

from collections.abc import Mapping
from typing import Any

from flashmt.classroom.content import FOREIGN_KEY_COLUMNS, RowVersionsByTable, convert_to_local_id
from flashmt.classroom.hub import Hub
from flashmt.errors import FlashmtError
from flashmt.language.detection import DeckLanguages
from flashmt.store.database import Database
from flashmt.store.decks import DECK_SEPARATOR
from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.row_versions import RowVersion, get_content_versions

# Publishing overwrites these columns, so their published values say nothing about the local row.
_PUBLISHER_SET_COLUMNS = (
    "source",
    "guid",
    "imported",
    "anki_id",
    "reverse",
    "creator",
    "shared_occurrences",
    *DeckLanguages._fields,
)


def check_collection_not_stale(
    db: Database,
    hub: Hub,
    changed_rows: RowVersionsByTable,
    published_rows: RowVersionsByTable,
    root_id_by_deck_id: Mapping[int, int],
) -> None:
    """Raise `FlashmtError` if any row of `changed_rows` is newer on the hub than in the collection.

    `root_id_by_deck_id` maps the local id of each deck to the hub id of the published deck that contains it.
    """

    def is_withdrawn(hub_deck_id: int | None) -> bool:
        decks = published_rows["deck"]
        return hub_deck_id not in decks or bool(decks[hub_deck_id].values["deleted"])

    def is_newer_on_hub(table_name: str, published: RowVersion, local: RowVersion | None) -> bool:
        if local is None:
            return True
        if not published.values["deleted"]:
            columns = SYNCED_TABLES[table_name].versioned_columns
            return any(_is_unseen_value(hub, table_name, column, published, local) for column in columns)
        if table_name == "note":  # A note is removed with its cards, which are checked themselves.
            return False
        # A row also gets a tombstone when it moves out of the published decks, which no history shows.
        parent_id = published.values["deck_id"] if table_name == "card" else root_id_by_deck_id.get(local.id)
        return not is_withdrawn(parent_id) and published.time > local.time

    for table_name, rows in changed_rows.items():
        published_by_local_id = {
            row_id if table_name == "medium" else convert_to_local_id(hub, row_id): published
            for row_id, published in published_rows[table_name].items()
            if row_id in rows
        }
        local_by_id = get_content_versions(db, table_name, published_by_local_id)
        for local_id, published in published_by_local_id.items():
            if is_newer_on_hub(table_name, published, local_by_id.get(local_id)):
                raise FlashmtError(
                    f"“{hub.name}” has corrections that this computer lacks, so nothing was published. "
                    "First sync it with the computer that made them (`flashmt sync TARGET` on both). If that "
                    "one is gone, `flashmt class publish DECK --overwrite` discards them."
                )


def _is_unseen_value(
    hub: Hub, table_name: str, column: str, published: RowVersion, local: RowVersion
) -> bool:
    if column in _PUBLISHER_SET_COLUMNS:
        return False
    published_value = published.values[column]
    local_form = _convert_to_local_value(hub, table_name, column, published_value)
    if local_form == local.values[column]:
        return False
    local_count = local.value_history.get(column, []).count(local_form)
    published_count = published.value_history.get(column, []).count(published_value)
    # A column may have returned to an earlier value. Only in that case is the clock needed.
    return not local_count or (local_count <= published_count and published.time > local.time)


def _convert_to_local_value(hub: Hub, table_name: str, column: str, value: Any) -> Any:
    if column in FOREIGN_KEY_COLUMNS:
        return convert_to_local_id(hub, value)
    if (table_name, column) == ("deck", "name"):
        return value.removeprefix(hub.name + DECK_SEPARATOR)
    return value
