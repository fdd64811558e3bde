"""Deck names and deck rows. Names are paths joined by "::", and are compared case-insensitively."""

import unicodedata
from collections.abc import Collection, Container
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.ids import derive_id
lazy from flashmt.store.models import Deck
lazy from flashmt.store.orm import upsert_orm_row

DECK_SEPARATOR = "::"
MAX_DECK_DEPTH = 50


class DeckRow(NamedTuple):
    """The columns of `models.Deck`, without the sync columns."""

    id: int
    name: str
    description: str = ""
    reverse: bool = False
    language: str | None = None
    native_language: str | None = None
    word_on_back: bool | None = None
    shared_occurrences: str | None = None


DECK_COLUMNS = (
    "id",
    "name",
    "description",
    "reverse",
    "language",
    "native_language",
    "word_on_back",
    "shared_occurrences",
)
"""The SQL columns, in the order of the fields of `DeckRow`."""


@lru_cache(maxsize=10_000)
def split_deck_name(name: str) -> tuple[str, ...]:
    """Return the non-empty components of `name` in NFC, without extra whitespace or control characters."""
    components = map(_normalize_component, unicodedata.normalize("NFC", name).split(DECK_SEPARATOR))
    return tuple(filter(None, components))


def _normalize_component(component: str) -> str:
    collapsed = " ".join(component.split())
    return "".join(character for character in collapsed if unicodedata.category(character) != "Cc")


def get_deck_key(name: str) -> tuple[str, ...]:
    """Return a key that is equal for names of the same deck, and sorts a deck just before its subdecks."""
    return tuple(part.casefold() for part in split_deck_name(name))


def is_within_deck(name: str, ancestor_name: str) -> bool:
    """Return whether `name` is the deck `ancestor_name` or one of its subdecks."""
    ancestor_key = get_deck_key(ancestor_name)
    return bool(ancestor_key) and get_deck_key(name)[: len(ancestor_key)] == ancestor_key


def validate_deck_name(name: str) -> None:
    """Raise `FlashmtError` if `name` is blank or has more than `MAX_DECK_DEPTH` components."""
    depth = len(split_deck_name(name))
    if not depth:
        raise FlashmtError(f"A deck needs a name that is not blank, got {name!r}.")
    if depth > MAX_DECK_DEPTH:
        raise FlashmtError(f"Decks can be nested at most {MAX_DECK_DEPTH} deep, got {depth} levels.")


def find_unused_deck_name(name: str, used_keys: Container[tuple[str, ...]]) -> str:
    """Return `name`, with the lowest number appended if its `get_deck_key` is in `used_keys`."""
    candidates = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(candidate for candidate in candidates if get_deck_key(candidate) not in used_keys)


def list_decks(db: Database) -> list[DeckRow]:
    """Return the undeleted decks, each just before its subdecks."""
    rows = db.fetch_rows(f"SELECT {', '.join(DECK_COLUMNS)} FROM deck WHERE NOT deleted")
    return sorted(map(DeckRow._make, rows), key=lambda deck: get_deck_key(deck.name))


def upsert_decks(db: Database, *decks: DeckRow) -> None:
    """Insert or update `decks` through SQLModel, undeleting them."""
    with db.transaction():
        for deck in decks:
            upsert_orm_row(db, Deck, {"id": deck.id}, dict(zip(DECK_COLUMNS, deck, strict=True)))


def bulk_upsert_decks(db: Database, *decks: DeckRow) -> None:
    """Do as `upsert_decks` in prepared SQL, for imports and repairs, which may write thousands of decks."""
    db.upsert_rows("deck", DECK_COLUMNS, decks)


def delete_decks(db: Database, deck_ids: Collection[int]) -> None:
    """Mark the existing decks `deck_ids` as deleted. Their cards and subdecks are not changed."""
    with db.transaction():
        for deck_id in deck_ids:
            upsert_orm_row(db, Deck, {"id": deck_id}, {"deleted": True})


def list_deck_subtree(db: Database, name: str) -> list[DeckRow]:
    """Return the deck `name` followed by its subdecks, or an empty list if it does not exist."""
    return [deck for deck in list_decks(db) if is_within_deck(deck.name, name)]


def ensure_decks(db: Database, names: Collection[str], *, bulk: bool = False) -> dict[str, int]:
    """Return the deck id for each of `names`, creating missing decks and their ancestors.

    With `bulk`, or if all decks exist, SQLModel is not imported.
    """
    write_decks = bulk_upsert_decks if bulk else upsert_decks
    with db.transaction():
        decks_by_key = {get_deck_key(deck.name): deck for deck in list_decks(db)}
        used_ids = {deck_id for (deck_id,) in db.fetch_rows("SELECT id FROM deck")}
        for name in names:
            validate_deck_name(name)
            prefix = ""
            for component in split_deck_name(name):
                full_name = prefix + component
                key = get_deck_key(full_name)
                if key not in decks_by_key:
                    decks_by_key[key] = DeckRow(derive_id("deck", *key, used_ids=used_ids), full_name)
                    write_decks(db, decks_by_key[key])
                # A subdeck takes the letter case of its existing parent.
                prefix = decks_by_key[key].name + DECK_SEPARATOR
        return {name: decks_by_key[get_deck_key(name)].id for name in names}


def get_deck_name(db: Database, deck_id: int) -> str:
    """Return the full name of the deck `deck_id`, which may be deleted."""
    return str(db.fetch_value("SELECT name FROM deck WHERE id = ?", deck_id))


def list_deck_card_ids(db: Database, deck_ids: Collection[int]) -> list[int]:
    """Return the ids of the undeleted cards that are directly in `deck_ids`."""
    rows = db.fetch_rows(
        f"SELECT id FROM card WHERE NOT deleted AND deck_id IN {ID_LIST}",
        encode_json_array(deck_ids),
    )
    return [card_id for (card_id,) in rows]


def insert_reverse_cards(db: Database, deck_ids: Collection[int], note_id: int | None) -> None:
    """Add a reverse card to each word-list note in `deck_ids`, or only to `note_id` if it is given.

    A reverse card that was deleted is not restored, unless `discard_cards` gave it a negative position.
    """
    with db.transaction():
        db.execute(
            f"""INSERT INTO card
                (id, note_id, ordinal, deck_id, position, reverse, change_id, deleted)
            SELECT id + 1, note_id, 1, deck_id, position, TRUE, ?, FALSE FROM card
            WHERE reverse = FALSE AND NOT deleted AND deck_id IN {ID_LIST}
                {"" if note_id is None else f"AND note_id = {note_id}"}
            ON CONFLICT (id) DO UPDATE SET deleted = FALSE, change_id = excluded.change_id,
                deck_id = excluded.deck_id, position = excluded.position WHERE deleted AND position < 0""",
            db.ensure_change_id(),
            encode_json_array(deck_ids),
        )
