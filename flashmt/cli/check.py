"""The `flashmt check` command."""

import sys

import typer

import flashmt
from flashmt.cli.common import JsonOption, print_json, show_progress_bar


def run_check_command(as_json: JsonOption = False) -> None:
    """Verify the collection, repair its media from sync targets, and rebuild its caches."""
    with flashmt.open() as collection, show_progress_bar() as report:
        result = collection.verify(report)
    for notice in result.notices:
        print(notice, file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(result.row_counts)
    else:
        if not result.problems:
            print("The collection is whole, and its caches are rebuilt.")
        print(", ".join(f"{name}: {count:,}" for name, count in result.row_counts.items()))
    for problem in result.problems:
        print(f"flashmt: {problem}", file=sys.stderr)
    if result.problems:
        raise typer.Exit(1)
