"""Repairs of broken references and duplicate deck names, after a sync or a restore."""

from collections.abc import Collection

from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.decks import (
    DECK_SEPARATOR,
    bulk_upsert_decks,
    ensure_decks,
    find_unused_deck_name,
    get_deck_key,
    list_decks,
    split_deck_name,
)


def undelete_cards_and_parents(db: Database, card_ids: Collection[int]) -> None:
    """Undelete `card_ids` and the note and deck of every undeleted card, and create missing parent decks."""
    with db.transaction():
        undelete_sql = f"SET deleted = FALSE, change_id = {db.ensure_change_id()} WHERE deleted AND"
        db.execute(f"UPDATE card {undelete_sql} id IN {ID_LIST}", encode_json_array(card_ids))
        db.execute(
            f"UPDATE note {undelete_sql} EXISTS (SELECT 1 FROM card WHERE note_id = note.id AND NOT deleted)"
        )
        db.execute(f"UPDATE deck {undelete_sql} id IN (SELECT deck_id FROM card WHERE NOT deleted)")
        ensure_decks(db, [deck.name for deck in list_decks(db)], bulk=True)


def resolve_deck_name_collisions(db: Database) -> dict[str, str]:
    """Append a number to each deck name that a deck with a lower id has. Return new names by old name."""
    decks = sorted(list_decks(db), key=lambda deck: deck.id)
    used_keys = {get_deck_key(deck.name) for deck in decks}
    assigned_keys = set()
    new_names = {}
    for deck in decks:
        # A name from another device may contain control characters.
        name = normalized_name = DECK_SEPARATOR.join(split_deck_name(deck.name))
        if get_deck_key(normalized_name) in assigned_keys:
            name = find_unused_deck_name(normalized_name, used_keys)
            used_keys.add(get_deck_key(name))
            new_names[normalized_name] = name
        if name != deck.name:
            bulk_upsert_decks(db, deck._replace(name=name))
        assigned_keys.add(get_deck_key(name))
    return new_names
