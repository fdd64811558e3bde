"""The `flashmt cards` command."""

from collections.abc import Iterator
from itertools import batched
from typing import Annotated

import typer

from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    encode_json,
    open_collection_and_learner,
    print_table,
    truncate_table_cell,
)
lazy from flashmt.bulk import disable_garbage_collection
lazy from flashmt.study.cards import Card

_JSON_BATCH_SIZE = 2000


def run_cards_command(
    context: typer.Context,
    query: Annotated[
        list[str] | None, typer.Argument(metavar="[QUERY]", help="A search, as in Anki.")
    ] = None,
    sort_order: Annotated[
        str,
        typer.Option(
            "--sort",
            metavar="ORDER",
            help="position, front, deck, due, reviews, difficulty, recall, type or flag.",
        ),
    ] = "position",
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """List cards.

    \b
    flashmt cards perro
    flashmt cards deck:spanish tag:verb is:due --sort recall
    flashmt cards '(flag:1 or prop:ivl>30) "Front:el *"'
    """
    with open_collection_and_learner(context, learner_name) as (_, learner), disable_garbage_collection():
        cards = learner.cards(learner.find(" ".join(query or []), sort_order))  # type: ignore[arg-type]
        if as_json:
            _print_cards_json(cards)
            return
        rows = list(map(_format_card_row, cards))
    if rows:
        print_table(("Id", "Deck", "Front", "Back", "Reviews", "Due", "Recall"), rows, left_aligned_count=4)
    else:
        print("No cards match." if query else "There are no cards yet. `flashmt import FILE` adds some.")


def _print_cards_json(cards: Iterator[Card]) -> None:
    """Print one JSON array in batches, so that memory use does not grow with the collection."""
    print("[", end="")
    separator = ""
    for batch in batched(map(_serialize_card, cards), _JSON_BATCH_SIZE, strict=False):
        print(separator + encode_json(batch)[1:-1], end="")
        separator = ", "
    print("]")


def _serialize_card(card: Card) -> dict[str, object]:
    rendered_card = card.rendered_card
    return {
        "id": card.id,
        "deck": card.deck,
        "front": rendered_card.front.text,
        "back": rendered_card.back.text,
        "reviews": card.reviews,
        "due": card.due and card.due.isoformat(),
        "recall": card.recall,
        "difficulty": card.difficulty,
        "tags": card.tags,
        "suspended": card.suspended,
        "type": card.note_type,
        "flag": card.flag,
    }


def _format_card_row(card: Card) -> tuple[object, ...]:
    text_cells = map(truncate_table_cell, (card.deck, card.front, card.rendered_card.answer))
    due_cell = "suspended" if card.suspended else "new" if card.new else card.due
    recall_cell = None if card.recall is None else f"{card.recall:.0%}"
    return card.id, *text_cells, card.reviews, due_cell, recall_cell
