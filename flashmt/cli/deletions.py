"""The `flashmt deleted` and `flashmt undelete` commands."""

from datetime import datetime
from typing import Annotated

import typer

import flashmt
from flashmt.cli.common import JsonOption, print_json, print_table, truncate_table_cell
from flashmt.errors import FlashmtError
from flashmt.text import pluralize
lazy from flashmt.bulk import disable_garbage_collection
lazy from flashmt.study.collection import Collection
lazy from flashmt.study.deletions import DeletedCard, DeletedDeck

_MAX_PRINTED_CARDS = 100


def run_deleted_command(
    query: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORDS]", help="Only cards with these words, also in deleted decks."),
    ] = None,
    deck: Annotated[
        str | None,
        typer.Option("--deck", metavar="NAME", help="Only the cards of this deck and its sub-decks."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List deleted decks and cards, newest first.

    \b
    flashmt deleted
    flashmt deleted perro --deck spanish
    """
    is_filtered = bool(query) or deck is not None
    with flashmt.open() as collection, disable_garbage_collection():
        decks = [] if is_filtered else collection.decks.list_deleted()
        cards = collection.notes.list_deleted(" ".join(query or []), deck, include_decks=is_filtered)
        if as_json:
            print_json({"decks": [*map(_serialize_deck, decks)], "cards": [*map(_serialize_card, cards)]})
            return
    if not (decks or cards):
        print("No deleted cards match." if is_filtered else "There are no deleted decks or cards.")
        return
    if decks:
        deck_rows = [(row.id, _format_time(row.deleted_at), row.name, f"{row.card_count:,}") for row in decks]
        print_table(("Id", "Deleted", "Deck", "Cards"), deck_rows, left_aligned_count=3)
        print()
    if cards:
        card_rows = map(_format_card_row, cards[:_MAX_PRINTED_CARDS])
        print_table(("Id", "Deleted", "Deck", "Front", "Back"), card_rows, left_aligned_count=5)
        if (omitted_count := len(cards) - _MAX_PRINTED_CARDS) > 0:
            print(f"And {omitted_count:,} more. Give words to find, or --json for all.")
        print()
    print("`flashmt undelete` restores them by id, or a deck by name.")


def run_undelete_command(
    items: Annotated[
        list[str] | None, typer.Argument(metavar="ITEM", help="A deck's name, or a deck's or card's id.")
    ] = None,
    cards_deck: Annotated[
        str | None,
        typer.Option("--cards-in", metavar="DECK", help="Every deleted card of this deck and its sub-decks."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Restore deleted decks and cards, with their history and options.

    \b
    flashmt undelete spanish
    flashmt undelete 3141592653589793
    flashmt undelete --cards-in spanish
    """
    if not items and cards_deck is None:
        raise FlashmtError("Give a deck's name or an id. `flashmt deleted` lists them.")
    with flashmt.open() as collection, disable_garbage_collection():
        decks, card_ids = _resolve_items(collection, items or [])
        if cards_deck is not None:
            if not (cards := collection.notes.list_deleted(deck=cards_deck, include_decks=True)):
                raise FlashmtError(f"There are no deleted cards in “{cards_deck}”.")
            card_ids += [card.id for card in cards]
        card_ids = [*dict.fromkeys(card_ids)]
        restored_decks = collection.decks.restore(*decks)
        if card_ids:
            collection.notes.restore(card_ids)
    if as_json:
        serialized_decks = [{"name": deck.name, "cards": deck.card_count} for deck in restored_decks]
        print_json({"decks": serialized_decks, "cards": card_ids})
        return
    for deck in restored_decks:
        print(deck.summary)
    if card_ids:
        print(f"Restored {pluralize(len(card_ids), 'card')}.")


def _resolve_items(collection: Collection, items: list[str]) -> tuple[list[str | int], list[int]]:
    """Split `items` into deck names or ids, and card ids. An item that is no listed id is a deck name."""
    if not any(item.isdecimal() for item in items):
        return [*items], []
    deck_ids = {str(deck.id): deck.id for deck in collection.decks.list_deleted()}
    card_ids = {str(card.id): card.id for card in collection.notes.list_deleted(include_decks=True)}
    decks: list[str | int] = [deck_ids.get(item, item) for item in items if item not in card_ids]
    return decks, [card_ids[item] for item in items if item in card_ids]


def _format_time(instant: datetime) -> str:
    return f"{instant.astimezone():%Y-%m-%d %H:%M}"


def _format_card_row(card: DeletedCard) -> tuple[object, ...]:
    text_cells = map(truncate_table_cell, (card.deck, card.front, card.rendered_card.answer))
    return card.id, _format_time(card.deleted_at), *text_cells


def _serialize_deck(deck: DeletedDeck) -> dict[str, object]:
    return {
        "id": deck.id,
        "name": deck.name,
        "cards": deck.card_count,
        "deleted": deck.deleted_at.isoformat(),
    }


def _serialize_card(card: DeletedCard) -> dict[str, object]:
    return {
        "id": card.id,
        "deck": card.deck,
        "front": card.front,
        "back": card.back,
        "deleted": card.deleted_at.isoformat(),
    }
