"""Queries for the note types in use."""

from collections.abc import Collection

from flashmt.store.database import ID_LIST, Database, encode_json_array

# Card ids are hashes, so the first cards in id order are an unbiased sample.
_MAX_SAMPLED_CARDS = 1000


def count_notes_by_type(db: Database) -> dict[int, int]:
    """Return the number of undeleted notes of each note type that has any, by type id."""
    return dict(db.fetch_rows("SELECT note_type_id, count(*) FROM note WHERE NOT deleted GROUP BY 1"))


def find_most_common_type_id(db: Database, deck_ids: Collection[int]) -> int | None:
    """Return the note type of most notes in `deck_ids`, or None if the decks are empty."""
    type_id: int | None = db.fetch_value(
        f"""SELECT note_type_id FROM note WHERE id IN (SELECT note_id FROM card NOT INDEXED
            WHERE NOT deleted AND deck_id IN {ID_LIST} LIMIT {_MAX_SAMPLED_CARDS})
        GROUP BY 1 ORDER BY count(*) DESC, max(edited) DESC LIMIT 1""",
        encode_json_array(deck_ids),
    )
    return type_id


def find_sample_fields(db: Database, note_type_id: int) -> str | None:
    """Return the joined fields of one undeleted note of the type, or None if there is none."""
    fields: str | None = db.fetch_value(
        "SELECT fields FROM note WHERE note_type_id = ? AND NOT deleted LIMIT 1", note_type_id
    )
    return fields
