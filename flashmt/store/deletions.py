"""Listing and undeleting tombstoned decks and cards.

A tombstone's deletion time is the time of its change, which is the same on every device. The subdecks and
cards that were deleted together with a deck are identified by that time.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from flashmt.rendering.fields import split_fields
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.decks import (
    DECK_SEPARATOR,
    ensure_decks,
    find_unused_deck_name,
    get_deck_key,
    list_decks,
    split_deck_name,
)
from flashmt.store.note_content import get_cached_note_type
from flashmt.store.notes import set_cards_deleted
lazy from flashmt.store.search.text import ensure_display_text, fold_text

_CARD_TOMBSTONES_SQL = """card JOIN change ON change.id = card.change_id AND card.deleted
    JOIN deck ON deck.id = card.deck_id JOIN change AS deck_change ON deck_change.id = deck.change_id"""
_DELETED_WITH_DECK_SQL = "(deck.deleted AND change.time >= deck_change.time)"


class DeckTombstone(NamedTuple):
    """A deleted deck. `time` is the deletion time in epoch milliseconds."""

    id: int
    name: str
    time: int


class CardTombstone(NamedTuple):
    """A deleted card with its note's content. `time` is the deletion time in epoch milliseconds."""

    id: int
    deck_name: str
    time: int
    ordinal: int
    note_type_id: int
    fields: str
    tags: str


def list_deck_tombstones(db: Database) -> list[DeckTombstone]:
    """Return the deleted decks, newest first, each before the subdecks that were deleted with it."""
    rows = db.fetch_rows(
        "SELECT deck.id, name, time FROM deck JOIN change ON change.id = change_id WHERE deleted"
    )
    return sorted(map(DeckTombstone._make, rows), key=lambda deck: (-deck.time, get_deck_key(deck.name)))


def group_deck_tombstones(decks: Iterable[DeckTombstone]) -> Iterator[list[DeckTombstone]]:
    """Split `decks`, ordered as by `list_deck_tombstones`, into subtrees that were deleted at once."""
    subtree: list[DeckTombstone] = []
    for deck in decks:
        if subtree and not is_deleted_with_ancestor(deck, subtree[0]):
            yield subtree
            subtree = []
        subtree.append(deck)
    if subtree:
        yield subtree


def is_deleted_with_ancestor(deck: DeckTombstone, ancestor: DeckTombstone) -> bool:
    """Return whether `deck` is a subdeck of `ancestor` and has the same deletion time."""
    ancestor_key = get_deck_key(ancestor.name)
    return deck.time == ancestor.time and get_deck_key(deck.name)[:-1][: len(ancestor_key)] == ancestor_key


def get_card_ids_by_deleted_deck(db: Database) -> defaultdict[int, list[int]]:
    """Return the ids of the cards that were deleted together with their deck, by deck id."""
    card_ids_by_deck_id = defaultdict(list)
    for deck_id, card_id in db.fetch_rows(
        f"SELECT deck.id, card.id FROM {_CARD_TOMBSTONES_SQL} WHERE {_DELETED_WITH_DECK_SQL}"
    ):
        card_ids_by_deck_id[deck_id].append(card_id)
    return card_ids_by_deck_id


def list_card_tombstones(db: Database, query: str, *, include_deck_deletions: bool) -> list[CardTombstone]:
    """Return the deleted cards whose notes contain every word of `query`, newest first.

    Without `include_deck_deletions`, the cards that were deleted together with their deck are omitted.
    """
    words = fold_text(query).split()
    word_conditions = f"AND instr({ensure_display_text(db)}, ?) " * len(words) if words else ""
    rows = db.fetch_rows(
        f"""SELECT card.id, deck.name, change.time, ordinal, note_type_id, fields, tags
        FROM {_CARD_TOMBSTONES_SQL} JOIN note ON note.id = note_id
        WHERE (? OR NOT {_DELETED_WITH_DECK_SQL}) {word_conditions}
        ORDER BY change.time DESC, position, ordinal""",
        include_deck_deletions,
        *words,
    )
    obsolete_ids = find_obsolete_card_ids(db, [row[0] for row in rows])
    return [CardTombstone._make(row) for row in rows if row[0] not in obsolete_ids]


def find_obsolete_card_ids(
    db: Database, card_ids: Collection[int], fields_by_note_id: Mapping[int, str] = frozendict()
) -> set[int]:
    """Return those of `card_ids` that their note no longer generates after an edit, such as a removed cloze.

    `fields_by_note_id` overrides the stored fields of those notes.
    """
    rows = db.fetch_rows(
        f"""SELECT card.id, ordinal, note.id, note_type_id, fields FROM card JOIN note ON note.id = note_id
        WHERE +card.id IN {ID_LIST} AND note_id IN (SELECT value FROM json_each(?)
            UNION SELECT row_id FROM former WHERE table_name = 'note' AND column_name = 'fields')""",
        encode_json_array(card_ids),
        encode_json_array(fields_by_note_id),
    )
    return {
        card_id
        for card_id, ordinal, note_id, note_type_id, fields in rows
        if ordinal
        not in get_cached_note_type(db, note_type_id).list_card_ordinals(
            split_fields(fields_by_note_id.get(note_id, fields)), include_reverse=True
        )
    }


def undelete_decks(db: Database, deck_ids: Collection[int]) -> dict[int, str]:
    """Undelete `deck_ids` and their missing ancestors, but no cards. Return the decks' names by id.

    A deck whose name is in use gets a number, and takes the subdecks that were deleted with it along.
    """
    with db.transaction():
        tombstones = list_deck_tombstones(db)
        newest_by_key = {get_deck_key(deck.name): deck for deck in reversed(tombstones)}
        used_keys = {get_deck_key(deck.name) for deck in list_decks(db)}
        selected_ids = set(deck_ids)
        names_by_id = {}
        for subtree in group_deck_tombstones(deck for deck in tombstones if deck.id in selected_ids):
            root_name = find_unused_deck_name(subtree[0].name, used_keys)
            root_depth = len(get_deck_key(subtree[0].name))
            for deck in subtree:
                name = DECK_SEPARATOR.join([root_name, *split_deck_name(deck.name)[root_depth:]])
                names_by_id[deck.id] = find_unused_deck_name(name, used_keys)
                used_keys.add(get_deck_key(names_by_id[deck.id]))
        # A deleted ancestor is preferred to a new one, since its subdecks inherit its options.
        ancestor_keys = {key[:depth] for key in used_keys for depth in range(1, len(key))} - used_keys
        for key in ancestor_keys & newest_by_key.keys():
            names_by_id.setdefault(newest_by_key[key].id, newest_by_key[key].name)
        db.execute_many(
            "UPDATE deck SET deleted = FALSE, name = ?, change_id = ? WHERE id = ?",
            [(name, db.ensure_change_id(), deck_id) for deck_id, name in names_by_id.items()],
        )
        ensure_decks(db, names_by_id.values(), bulk=True)
        return names_by_id


def undelete_cards(db: Database, card_ids: Collection[int]) -> None:
    """Undelete `card_ids` with their notes and decks."""
    with db.transaction():
        set_cards_deleted(db, card_ids, False)
        restore_referenced_decks(db)


def restore_referenced_decks(db: Database) -> None:
    """Move each undeleted card of a deleted deck to the deck with that name, or else undelete its deck."""
    with db.transaction():
        deleted_names_by_id = dict(
            db.fetch_rows(
                """SELECT id, name FROM deck WHERE deleted
                AND id IN (SELECT deck_id FROM card WHERE NOT deleted) ORDER BY change_id"""
            )
        )
        if not deleted_names_by_id:
            return
        ids_by_key = {get_deck_key(name): deck_id for deck_id, name in deleted_names_by_id.items()}
        ids_by_key |= {get_deck_key(deck.name): deck.id for deck in list_decks(db)}
        undelete_decks(db, ids_by_key.values())
        db.execute_many(
            "UPDATE card SET deck_id = ?, change_id = ? WHERE deck_id = ? AND NOT deleted",
            [
                (target_id, db.ensure_change_id(), deck_id)
                for deck_id, name in deleted_names_by_id.items()
                if (target_id := ids_by_key[get_deck_key(name)]) != deck_id
            ],
        )
