"""The `flashmt restore` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from flashmt.cli.common import show_progress_bar
from flashmt.config import get_data_directory
from flashmt.text import pluralize
lazy from flashmt.study.maintenance import RestoreResult, restore_collection


def run_restore_command(
    backup: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Default: the newest automatic backup.")
    ] = None,
) -> None:
    """Restore a backup, with what was deleted since. The database that it replaces is kept.

    \b
    flashmt restore
    flashmt restore everything.flashmt
    """
    with show_progress_bar() as report:
        result = restore_collection(get_data_directory(), backup, report=report)
    print(*_format_restore_result(result), sep="\n")


def _format_restore_result(result: RestoreResult) -> Iterator[str]:
    if result.backup_path:
        yield f"Restored {result.backup_path}."
    else:
        yield "There is no whole backup, so the collection was made anew from what could be read of it."
    if any(result.undeleted_counts):
        deck_count, card_count = result.undeleted_counts
        yield f"Undeleted {pluralize(deck_count, 'deck')} and {pluralize(card_count, 'card')}."
    if result.has_deleted_cards:
        yield "Some cards are still deleted. `flashmt deleted` lists them."
    if result.recovered_event_count:
        yield (
            "Answers and other events recovered from the database that it replaces: "
            f"{result.recovered_event_count:,}."
        )
    if result.has_unreadable_rows:
        yield "Some of that database could not be read, so work since the backup may be missing."
        yield "If you sync, `flashmt sync` brings back what had been sent."
    if result.reverted_notes_path:
        yield f"The text of the notes that it reverted or removed is in {result.reverted_notes_path}."
    for label in result.lost_remote_labels:
        yield f"The backup does not sync with {label}. Name or join it again to go on."
    if result.replaced_path:
        yield f"The database that it replaced is now {result.replaced_path}."
