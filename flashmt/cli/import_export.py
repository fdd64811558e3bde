"""The `flashmt import` and `flashmt export` commands."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    show_progress_bar,
    truncate_table_cell,
)
from flashmt.cli.serializers import serialize_export_summary, serialize_import_summaries
from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback
from flashmt.text import pluralize
lazy from flashmt.import_export.types import ImportSummary
lazy from flashmt.study.learner import Learner

_MAX_PRINTED_NOTICES = 10
_MAX_PRINTED_SUBDECKS = 3
_MAX_PRINTED_DECKS = 8
_MAX_DRY_RUN_CARDS = 12
_MAX_CARD_SIDE_WIDTH = 36
_COLUMN_HELP = "A column or field, by name or number."


def run_export_command(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="Ends in .apkg, .csv, .tsv, .md, revlog.csv or .flashmt.")],
    deck: Annotated[
        str | None, typer.Option("--deck", metavar="NAME", help="With its sub-decks. Default: all.")
    ] = None,
    include_history: Annotated[
        bool,
        typer.Option("--history/--no-history", help="Whether an .apkg holds your reviews and due dates."),
    ] = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a file that is not an earlier export.")
    ] = False,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Write cards, the review log or a backup of everything. The file's ending names the format.

    \b
    flashmt export spanish.apkg --deck spanish
    flashmt export for-my-class.apkg --deck spanish --no-history
    flashmt export revlog.csv
    flashmt export everything.flashmt
    """
    with (
        open_collection_and_learner(context, learner_name) as (collection, learner),
        show_progress_bar() as report,
    ):
        summary = collection.export_file(
            file, deck, history_of=learner if include_history else None, overwrite=overwrite, report=report
        )
    if as_json:
        print_json(serialize_export_summary(summary))
        return
    counts_text = _format_counts(summary.cards, summary.reviews, summary.media)
    print(f"Wrote {counts_text or 'the whole collection'} to {file}.")
    if summary.reviews and file.suffix.lower() == ".apkg":
        print("In Anki, turn on “Import any learning progress” to keep the reviews and due dates.")


def run_import_command(
    context: typer.Context,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Or - for standard input.")
    ] = None,
    deck: Annotated[
        str | None, typer.Option("--deck", metavar="NAME", help="Default: the file's own decks, or its name.")
    ] = None,
    include_history: Annotated[
        bool | None,
        typer.Option(
            "--history/--no-history", help="Whether the reviews in the file are yours.", show_default=False
        ),
    ] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="Ask each row from back to front too.")] = False,
    language: Annotated[
        str | None,
        typer.Option(
            "--language", metavar="CODE", help="The language being learned, or none. Default: detected."
        ),
    ] = None,
    native_language: Annotated[
        str | None, typer.Option("--native-language", metavar="CODE", help="The language of the meanings.")
    ] = None,
    front: Annotated[str | None, typer.Option("--front", metavar="COLUMN", help=_COLUMN_HELP)] = None,
    back: Annotated[str | None, typer.Option("--back", metavar="COLUMN", help=_COLUMN_HELP)] = None,
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether a row names the columns.", show_default=False),
    ] = None,
    separator: Annotated[
        str | None,
        typer.Option("--separator", metavar="TEXT", help="Between cells: tab, comma, semicolon or any text."),
    ] = None,
    row_separator: Annotated[
        str | None,
        typer.Option("--row-separator", metavar="TEXT", help="Between cards, where that is not a new line."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option("--encoding", metavar="NAME", help="Such as cp1252 or shift_jis.")
    ] = None,
    apply_corrections: Annotated[
        bool, typer.Option("--apply-corrections", help="Let the possible corrections replace the old cards.")
    ] = False,
    correction_numbers: Annotated[
        list[int] | None,
        typer.Option("--correct", metavar="NUMBER", help="Apply only this correction. Can be repeated."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Undo the last import. Takes no FILE.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the cards and change nothing.")] = False,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Import Anki decks, word lists, spreadsheets or Markdown. Importing a file again updates its cards.

    \b
    flashmt import Spanish.apkg --history
    flashmt import words.csv --deck spanish --reverse
    flashmt import list.xlsx --front German --back English --dry-run
    pbpaste | flashmt import - --deck quizlet
    flashmt import --undo
    """
    if undo:
        if files or deck:
            raise FlashmtError("--undo reverts the whole last import, and takes no FILE and no --deck.")
        _undo_import(context, learner_name, dry_run=dry_run, as_json=as_json)
        return
    if not files:
        context.fail("Missing argument 'FILE...'.")

    def confirm_history(summary: ImportSummary) -> bool:
        if include_history is not None:
            return include_history
        if not summary.may_be_shared:
            return True
        is_interactive = sys.stdin.isatty() and sys.stderr.isatty()
        return is_interactive and not dry_run and _confirm_history_ownership(summary)

    with (
        open_collection_and_learner(context, learner_name) as (collection, learner),
        _show_progress_bar_after_reading() as report,
    ):
        summaries = collection.import_files(
            [sys.stdin.buffer if str(file) == "-" else file for file in files],
            deck,
            history_for=learner,
            report=report,
            confirm_history=confirm_history,
            dry_run=dry_run,
            apply_corrections=correction_numbers or apply_corrections,
            reverse=reverse,
            language=language,
            native_language=native_language,
            front=front,
            back=back,
            header=header,
            separator=separator,
            row_separator=row_separator,
            encoding=encoding,
        )
        if not dry_run and any(summary.reviews for summary in summaries):
            collection.fits.start_if_due()
        placement_deck = None if dry_run or as_json else _find_placement_deck(learner, summaries)
    for summary in summaries:
        if not as_json:
            print(*_format_import_summary(summary, dry_run), sep="\n")
        for line in _format_import_notices(summary, include_history):
            print(line, file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(serialize_import_summaries(summaries))
    elif placement_deck:
        command = shlex.join(["flashmt", "study", "--placement", placement_deck])
        print(f"Know some of these words? Take a three-minute placement test: {command}")


def _find_placement_deck(learner: Learner, summaries: Sequence[ImportSummary]) -> str | None:
    """Return the first top-level deck that gained cards and is worth a placement test, if any."""
    names = (name.partition("::")[0] for summary in summaries if summary.cards for name in summary.decks)
    return next((name for name in dict.fromkeys(names) if learner.placement(name).is_recommended), None)


def _undo_import(context: typer.Context, learner_name: str | None, *, dry_run: bool, as_json: bool) -> None:
    with open_collection_and_learner(context, learner_name) as (collection, _):
        summary = collection.undo_import(dry_run=dry_run)
    if as_json:
        print_json(summary._asdict())
    else:
        print(f"{'Would undo' if dry_run else 'Undid'} the import of {summary}")


@contextmanager
def _show_progress_bar_after_reading() -> Iterator[ProgressCallback]:
    """Show a progress bar after the "Reading" step. Any earlier, it would overwrite the history prompt."""
    with ExitStack() as stack:
        update_bar: ProgressCallback | None = None

        def report_progress(step: str, fraction: float) -> None:
            nonlocal update_bar
            if step != "Reading":
                update_bar = update_bar or stack.enter_context(show_progress_bar())
                update_bar(step, fraction)

        yield report_progress


def _confirm_history_ownership(summary: ImportSummary) -> bool:
    question = (
        f"{summary.filename} holds {_describe_history(summary)}. "
        "A shared deck may hold its author's. Are they yours?"
    )
    return typer.confirm(question, default=None, err=True)


def _describe_history(summary: ImportSummary) -> str:
    return pluralize(summary.file_review_count, "review") if summary.file_review_count else "due dates"


def _format_counts(card_count: int, review_count: int, media_count: int) -> str:
    """Return the nonzero counts as text such as "2 cards, 1 review"."""
    counts_by_noun = {"card": card_count, "review": review_count, "media file": media_count}
    return ", ".join(pluralize(count, noun) for noun, count in counts_by_noun.items() if count)


def _format_deck_names(names: list[str]) -> str:
    """Return a line that lists `names`, reduced to their top-level decks if there are many."""
    if len(names) > _MAX_PRINTED_SUBDECKS:
        names = list(dict.fromkeys(name.partition("::")[0] for name in names))
    label = "Decks" if len(names) > 1 else "Deck"
    ellipsis = ", …" if len(names) > _MAX_PRINTED_DECKS else ""
    return f"  {label}: {', '.join(names[:_MAX_PRINTED_DECKS])}{ellipsis}"


def _format_import_summary(summary: ImportSummary, dry_run: bool) -> Iterator[str]:
    """Yield the lines that describe what one file added and how it was parsed."""
    counts_text = _format_counts(summary.cards, summary.reviews, summary.media)
    details = f" ({counts_text})" if counts_text else ""
    yield (
        f"{summary.filename}: {'would add' if dry_run else 'added'} {pluralize(summary.notes, 'note')}"
        f"{details}; {summary.updated:,} updated, {summary.unchanged:,} unchanged, "
        f"{len(summary.skipped):,} skipped."
    )
    yield _format_deck_names(summary.decks)
    yield from (f"  Language: {languages}." for languages in summary.languages[:_MAX_PRINTED_DECKS])
    is_legacy_encoding = not (summary.encoding or "utf").startswith("utf")
    if dry_run or is_legacy_encoding:
        separator_text = summary.separator and f"divided by {summary.separator!r}"
        yield "  Read as: " + ", ".join(filter(None, [summary.format, summary.encoding, separator_text]))
    if is_legacy_encoding:
        yield "  If letters look wrong, import it again with --encoding, or save it as UTF-8."
    if layout := summary.layout:
        extra_columns = [name for name in layout.columns if name not in (layout.front, layout.back)]
        extra_text = f" Also kept: {', '.join(extra_columns)}." if extra_columns else ""
        yield f"  Front: {layout.front}. Back: {layout.back}.{extra_text}"
    for _, rendered_card in summary.preview_cards[: _MAX_DRY_RUN_CARDS if dry_run else 1]:
        front = _format_card_side(rendered_card.front.text)
        back = _format_card_side(rendered_card.back.text)
        yield f"  {'  ' if dry_run else 'First card: '}{front}  →  {back}"


def _format_card_side(text: str) -> str:
    return truncate_table_cell(text.replace("\n", " / "), _MAX_CARD_SIDE_WIDTH)


def _format_import_notices(summary: ImportSummary, include_history: bool | None) -> Iterator[str]:
    """Yield one file's warnings. `include_history` is None if neither history option was given."""
    notices_by_label: dict[str, Sequence[object]] = {
        "Updated": summary.changes,
        "Skipped": [notice for notice in summary.skipped if not notice.is_annotation],
        "Note": summary.remarks,
        "Possible correction": summary.suggestions,
    }
    for label, notices in notices_by_label.items():
        yield from (f"  {label}: {notice}" for notice in notices[:_MAX_PRINTED_NOTICES])
        if len(notices) > _MAX_PRINTED_NOTICES:
            yield f"  … and {len(notices) - _MAX_PRINTED_NOTICES:,} more, which --json lists."
    if summary.suggestions:
        yield (
            "  Each is a new card beside the old one. To correct the old cards instead and keep their "
            "history, repeat this import with --apply-corrections, or with --correct NUMBER for one."
        )
    if line_numbers := [str(notice.line) for notice in summary.skipped if notice.is_annotation]:
        ellipsis = ", …" if len(line_numbers) > _MAX_PRINTED_NOTICES else ""
        label = "lines" if len(line_numbers) > 1 else "line"
        numbers_text = ", ".join(line_numbers[:_MAX_PRINTED_NOTICES])
        yield f"  Skipped as titles or comments: {label} {numbers_text}{ellipsis}"
    for fallback in summary.fallbacks:
        yield (
            f"  “{fallback.note_type}” is shown by fields ({' → '.join(fallback.front + fallback.back)}), "
            f"because {fallback.reason}. To choose others, import again with --front and --back."
        )
    if summary.has_history and not summary.is_history_imported and include_history is None:
        yield (
            f"  It also holds {_describe_history(summary)}. "
            "If they are yours, import it again with --history."
        )
