"""The `flashmt options` command."""

from typing import Annotated, Literal

import typer

from flashmt.cli.common import JsonOption, LearnerOption, open_collection_and_learner, print_json, print_table


def run_options_command(
    context: typer.Context,
    deck: Annotated[str, typer.Argument(help="The deck. Its sub-decks inherit its options.")],
    direction: Annotated[
        Literal["forward", "reverse", "both"] | None, typer.Option(help="Which side of a word list is asked.")
    ] = None,
    gap: Annotated[bool | None, typer.Option(help="Ask a word as a gap in its example sentence.")] = None,
    typed: Annotated[bool | None, typer.Option(help="Type the answers.")] = None,
    teach_first: Annotated[bool | None, typer.Option(help="Show a new card before testing it.")] = None,
    useful_first: Annotated[
        bool | None, typer.Option(help="Begin the most frequent unknown words first.")
    ] = None,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Show or set how a deck's cards are asked."""
    with open_collection_and_learner(context, learner_name) as (_, learner):
        if (direction, gap, typed, teach_first, useful_first) != (None,) * 5:
            learner.choices.set(
                deck,
                direction=direction,
                gap=gap,
                typed=typed,
                teach_first=teach_first,
                useful_first=useful_first,
            )
        config = learner.choices.get_deck_config(deck)
    flags = {
        "gap": config.gap,
        "typed": config.typed,
        "teach_first": config.teach_first,
        "useful_first": config.useful_first,
    }
    if as_json:
        print_json({"deck": config.deck_name, "direction": config.direction, **flags})
    else:
        rows = [(name.replace("_", "-"), "yes" if is_set else "no") for name, is_set in flags.items()]
        print_table(
            ("Deck", config.deck_name), [("direction", config.direction), *rows], left_aligned_count=2
        )
