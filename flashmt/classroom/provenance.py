"""Tell which of a collection's notes and cards came from a hub.

A hub refers to rows by id, and the ids of a private deck can be guessed. So a hub may only update the rows
that it sent, and only receives the events on those rows.
"""

from collections.abc import Collection

from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.sync.conflicts import CLASS_SOURCE_PREFIX

# Previous sources count too, since importing an edited export makes that file the note's source.
# It must precede any `ID_LIST` in a statement, because SQLite numbers each `?` after the highest so far.
_IS_CLASS_NOTE_CONDITION = """(note.source = ?1 OR EXISTS (SELECT 1 FROM former
    WHERE table_name = 'note' AND row_id = note.id AND column_name = 'source' AND value = ?1))"""
_FROM_CLAUSE_BY_TABLE = frozendict(note="note", card="card JOIN note ON note.id = note_id")


def format_class_source(hub_id: int) -> str:
    """Return the `source` of the notes that the hub publishes."""
    return f"{CLASS_SOURCE_PREFIX}{hub_id:x}"


def filter_class_card_ids(
    db: Database, hub_id: int, card_ids: Collection[int], deck_ids: Collection[int]
) -> list[int]:
    """Return those of `card_ids` that came from the hub and are in one of `deck_ids`."""
    rows = db.fetch_rows(
        f"""SELECT card.id FROM {_FROM_CLAUSE_BY_TABLE["card"]}
        WHERE {_IS_CLASS_NOTE_CONDITION} AND card.id IN {ID_LIST} AND deck_id IN {ID_LIST}""",
        format_class_source(hub_id),
        encode_json_array(card_ids),
        encode_json_array(deck_ids),
    )
    return [card_id for (card_id,) in rows]


def filter_private_row_ids(db: Database, hub_id: int, table_name: str, row_ids: Collection[int]) -> set[int]:
    """Return those of `row_ids` that are local notes or cards which did not come from the hub."""
    if table_name not in _FROM_CLAUSE_BY_TABLE:
        return set()
    rows = db.fetch_rows(
        f"""SELECT {table_name}.id FROM {_FROM_CLAUSE_BY_TABLE[table_name]}
        WHERE NOT {_IS_CLASS_NOTE_CONDITION} AND {table_name}.id IN {ID_LIST}""",
        format_class_source(hub_id),
        encode_json_array(row_ids),
    )
    return {row_id for (row_id,) in rows}
