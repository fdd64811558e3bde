"""Deleted decks and cards, as `collection.decks` and `collection.notes` list and restore them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from flashmt.errors import FlashmtError
from flashmt.rendering.fields import split_fields
from flashmt.rendering.notetype import NoteType
from flashmt.rendering.rendered_card import RenderedCard
from flashmt.rendering.renderer import render_card
from flashmt.scheduler.deck_config import add_required_reverse_cards
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_key, is_within_deck, list_decks
from flashmt.store.deletions import (
    CardTombstone,
    get_card_ids_by_deleted_deck,
    group_deck_tombstones,
    is_deleted_with_ancestor,
    list_card_tombstones,
    list_deck_tombstones,
    undelete_cards,
    undelete_decks,
)
from flashmt.store.note_content import get_cached_note_type
from flashmt.text import pluralize


@dataclass(frozen=True)
class DeletedDeck:
    """A deleted deck. `card_count` counts the cards that were deleted with it and its sub-decks."""

    id: int
    name: str
    card_count: int
    deleted_at: datetime


@dataclass(frozen=True)
class RestoredDeck:
    """The outcome of restoring a deck. `name` has a number appended if another deck has `original_name`."""

    name: str
    original_name: str
    card_count: int

    @property
    def summary(self) -> str:
        """A sentence that reports the outcome."""
        text = f"Restored “{self.original_name}” with {pluralize(self.card_count, 'card')}"
        is_renamed = self.name != self.original_name
        return f"{text} as “{self.name}”, since its name is in use." if is_renamed else f"{text}."


@dataclass
class DeletedCard:
    """A deleted card. Its text is rendered at first use."""

    id: int
    deck: str
    _row: CardTombstone = field(repr=False)
    _note_type: NoteType = field(repr=False)

    @property
    def deleted_at(self) -> datetime:
        return _convert_to_datetime(self._row.time)

    @cached_property
    def rendered_card(self) -> RenderedCard:
        row = self._row
        return render_card(
            self._note_type, split_fields(row.fields), row.ordinal, tags=row.tags.split(), deck=self.deck
        )

    @property
    def front(self) -> str:
        return self.rendered_card.front.text

    @property
    def back(self) -> str:
        return self.rendered_card.back.text


def list_deleted_decks(db: Database) -> list[DeletedDeck]:
    """Return the deleted decks, newest first, without the sub-decks that were deleted with their parent.

    A deck without cards is omitted if its name is in use, as after its cards were imported again.
    """
    with db.transaction(write=False):
        card_ids_by_deck_id = get_card_ids_by_deleted_deck(db)
        used_keys = {get_deck_key(deck.name) for deck in list_decks(db)}
        subtrees = list(group_deck_tombstones(list_deck_tombstones(db)))
    decks = []
    for subtree in subtrees:
        root = subtree[0]
        card_count = sum(len(card_ids_by_deck_id[deck.id]) for deck in subtree)
        if card_count or get_deck_key(root.name) not in used_keys:
            decks.append(DeletedDeck(root.id, root.name, card_count, _convert_to_datetime(root.time)))
    return decks


def list_deleted_cards(
    db: Database, query: str, deck: str | None, *, include_decks: bool
) -> list[DeletedCard]:
    """Return the deleted cards as `NoteManager.list_deleted` describes."""
    with db.transaction(write=False):
        rows = list_card_tombstones(db, query, include_deck_deletions=include_decks)
        note_types = {
            type_id: get_cached_note_type(db, type_id) for type_id in {r.note_type_id for r in rows}
        }
    deck_names = {
        name for name in {row.deck_name for row in rows} if deck is None or is_within_deck(name, deck)
    }
    return [
        DeletedCard(row.id, row.deck_name, row, note_types[row.note_type_id])
        for row in rows
        if row.deck_name in deck_names
    ]


def restore_deleted_deck(db: Database, deck: str | int) -> RestoredDeck:
    """Undelete the deck with the name or id `deck`, and the sub-decks and cards deleted with it."""
    with db.transaction():
        tombstones = list_deck_tombstones(db)
        key = get_deck_key(deck) if isinstance(deck, str) else None
        matches = [row for row in tombstones if row.id == deck or get_deck_key(row.name) == key]
        if not matches:
            raise FlashmtError(
                f"No deleted deck or card has the name or id “{deck}”. `flashmt deleted` lists them."
            )
        listed_ids = {listed.id for listed in list_deleted_decks(db)} if len(matches) > 1 else set()
        root = next((row for row in matches if row.id in listed_ids), matches[0])
        deck_ids = [root.id, *(row.id for row in tombstones if is_deleted_with_ancestor(row, root))]
        card_ids_by_deck_id = get_card_ids_by_deleted_deck(db)
        card_ids = [card_id for deck_id in deck_ids for card_id in card_ids_by_deck_id[deck_id]]
        name = undelete_decks(db, deck_ids)[root.id]
        undelete_cards(db, card_ids)
        add_required_reverse_cards(db)
        return RestoredDeck(name, root.name, len(card_ids))


def _convert_to_datetime(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC)
