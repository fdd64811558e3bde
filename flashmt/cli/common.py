"""Options, collection access and output functions that the commands share."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer
lazy from rich.cells import cell_len, set_cell_size
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

import flashmt
from flashmt.cli.streams import get_raw_stderr
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.text import escape_control_characters
lazy from flashmt.study.collection import Collection
lazy from flashmt.study.learner import Learner

LearnerOption = Annotated[
    str | None,
    typer.Option(
        "--learner",
        metavar="NAME",
        help="Whose study. Default: FLASHMT_LEARNER, the last one chosen in the app, or the login name.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# What `json` leaves unescaped: DEL, C1 and bidirectional controls, line separators and lone surrogates.
_JSON_ESCAPE_PATTERN = re.compile(r"[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@contextmanager
def open_collection_and_learner(
    context: typer.Context, learner_name: str | None
) -> Iterator[tuple[Collection, Learner]]:
    """Open the default collection and the selected learner, and print warnings to standard error."""
    with flashmt.open() as collection:
        existing_names = collection.learners()
        learner = collection.learner(get_learner_option(context, learner_name))
        if existing_names and learner.name not in existing_names:  # The name may be a typo.
            print(
                f"flashmt: “{learner.name}” is a new learner, beside {', '.join(existing_names)}.",
                file=sys.stderr,
            )
        for warning in learner.iter_warnings():
            print(f"flashmt: {warning}", file=sys.stderr)
        yield collection, learner


def get_learner_option(context: typer.Context, learner_name: str | None) -> str | None:
    """Return the command's own `--learner` value, `learner_name`, or else the one before the command."""
    return context.find_root().params.get("learner_name") if learner_name is None else learner_name


def encode_json(value: object) -> str:
    """Return `value` as one line of JSON, with dates in ISO 8601 format and control characters escaped."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return _JSON_ESCAPE_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def print_json(value: object) -> None:
    """Print `value` as `encode_json` encodes it."""
    print(encode_json(value))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], left_aligned_count: int = 1
) -> None:
    """Print `rows` as a plain-text table. Cells are never parsed as markup, and None is an empty cell.

    The first `left_aligned_count` columns are left-aligned, and the others right-aligned.
    """
    padded_columns = []
    for column_index, column in enumerate(zip(headers, *rows, strict=True)):
        cells = list(map(_format_table_cell, column))
        cell_widths = list(map(cell_len, cells))
        column_width = max(cell_widths)
        justify = str.ljust if column_index < left_aligned_count else str.rjust
        padded_columns.append(
            [
                justify(cell, len(cell) + column_width - width)
                for cell, width in zip(cells, cell_widths, strict=True)
            ]
        )
    print("\n".join(["  ".join(row).rstrip() for row in zip(*padded_columns, strict=True)]))


def _format_table_cell(cell: object) -> str:
    text = "" if cell is None else str(cell)
    if text.isprintable():
        return text
    return escape_control_characters(text).replace("\n", " ").replace("\t", " ")


def truncate_table_cell(text: str, max_width: int = 30) -> str:
    """Return `text` as one line of at most `max_width` terminal cells, with an ellipsis if truncated."""
    line = " ".join(text.split())
    return line if cell_len(line) <= max_width else set_cell_size(line, max_width - 1) + "…"


@contextmanager
def show_progress_bar() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(file=get_raw_stderr())
    # Rich's redirection would bypass the escaping of the standard streams.
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as progress_bar:
        task_id = progress_bar.add_task("", total=1)
        yield lambda step, fraction: progress_bar.update(
            task_id, description=escape_control_characters(step), completed=fraction
        )
