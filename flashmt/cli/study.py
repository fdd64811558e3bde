"""The commands that start the TUI: `flashmt` and `flashmt study`."""

import gc
import sys
from typing import Annotated

import typer

from flashmt.cli.common import LearnerOption, open_collection_and_learner, show_progress_bar
from flashmt.errors import FlashmtError
lazy from flashmt.tui.app import FlashmtApp
lazy from flashmt.tui.confusion_drill import ConfusionDrillSession
lazy from flashmt.tui.session import DrillSession, PlacementSession, StudySession


def run_study_command(
    context: typer.Context,
    deck: Annotated[str | None, typer.Argument(help="Only this deck and those under it.")] = None,
    query: Annotated[
        str | None,
        typer.Option("--query", "-q", metavar="SEARCH", help="Drill the cards that match, due or not."),
    ] = None,
    placement: Annotated[
        bool, typer.Option("--placement", help="Take a three-minute test of which words of DECK you know.")
    ] = False,
    confused: Annotated[bool, typer.Option("--confused", help="Drill the words that you confuse.")] = False,
    learner_name: LearnerOption = None,
) -> None:
    """Open the app on the first card.

    \b
    Examples:
      flashmt study Spanish
      flashmt study Spanish --placement
      flashmt study --query tag:verb
      flashmt study --query is:missed
    """
    if placement and (deck is None or query is not None):
        raise FlashmtError("--placement needs a DECK, and takes no --query.")
    if confused and (placement or query is not None):
        raise FlashmtError("--confused takes no --query and no --placement.")
    _run_tui(
        context,
        learner_name,
        start_session=True,
        deck=deck,
        query=query,
        placement=placement,
        confused=confused,
    )


def launch_tui(context: typer.Context) -> None:
    """Start the TUI without a study session."""
    _run_tui(context, None, start_session=False)


def _run_tui(
    context: typer.Context,
    learner_name: str | None,
    *,
    start_session: bool,
    deck: str | None = None,
    query: str | None = None,
    placement: bool = False,
    confused: bool = False,
) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise FlashmtError("The app needs a terminal. `flashmt --help` lists the commands that do not.")
    app_class = _import_app_class()
    with open_collection_and_learner(context, learner_name) as (collection, learner):
        session = StudySession(learner, deck)
        if query is not None:
            session = DrillSession.from_query(learner, query, deck=session.deck)
        elif placement and session.deck:
            with show_progress_bar() as report:
                learner.placement(session.deck).prepare(report)
            learner.choices.ensure_subscribed([session.deck])
            session = PlacementSession(learner, session.deck)
        elif confused:
            session = ConfusionDrillSession(learner, deck)
        raise typer.Exit(app_class(collection, learner, session if start_session else None).run_until_exit())


def _import_app_class() -> type[FlashmtApp]:
    """Import the TUI with garbage collection disabled, and exclude its objects from later collections.

    They live until exit, so scanning them would only slow the launch and delay later key presses.
    """
    gc.disable()
    try:
        return FlashmtApp  # The first use of the name runs the lazy import.
    finally:
        gc.freeze()
        gc.enable()
