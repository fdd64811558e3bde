"""The `flashmt decks` command."""

import typer

from flashmt.cli.common import JsonOption, LearnerOption, open_collection_and_learner, print_json, print_table
lazy from flashmt.study.decks import DeckOverview


def run_decks_command(
    context: typer.Context, as_json: JsonOption = False, learner_name: LearnerOption = None
) -> None:
    """List decks, with what is left of today."""
    with open_collection_and_learner(context, learner_name) as (_, learner):
        decks = learner.decks()
    if as_json:
        print_json([_serialize_deck(deck) for deck in decks])
    elif decks:
        headers = ("Deck", "Cards", "Begun", "New today", "Due today", "Minutes")
        print_table(headers, map(_format_deck_row, decks))
    else:
        print("There are no decks yet. `flashmt import FILE` adds one, and the app offers starter decks.")


def _serialize_deck(deck: DeckOverview) -> dict[str, object]:
    work = deck.remaining_work
    return {
        "name": deck.name,
        "studied": deck.deck_config.is_studied,
        "cards": deck.card_count,
        "begun": deck.started_count,
        "new": work.new_count,
        "due": work.review_count + work.repeat_count,
        "minutes": round(work.minutes, 1),
    }


def _format_deck_row(deck: DeckOverview) -> tuple[object, ...]:
    work = deck.remaining_work
    indent = "  " * (len(deck.path) - 1)
    suffix = "" if deck.deck_config.is_studied else " (not studied)"
    return (
        f"{indent}{deck.path[-1]}{suffix}",
        deck.card_count,
        deck.started_count,
        work.new_count,
        work.review_count + work.repeat_count,
        f"{work.minutes:.0f}",
    )
