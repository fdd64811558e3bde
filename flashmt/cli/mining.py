"""The `flashmt mine` command."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    print_table,
    show_progress_bar,
    truncate_table_cell,
)
from flashmt.text import pluralize
lazy from flashmt.language.tags import get_language_name
lazy from flashmt.mining.types import MiningPreview, MiningSummary

_MAX_MISSING_WORDS = 8
_MAX_DRY_RUN_WORDS = 12
_MAX_UNKNOWN_PROBABILITY = 0.6


def run_mine_command(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="Or - for standard input.")],
    language: Annotated[
        str | None,
        typer.Option("--language", metavar="CODE", help="Of the text, such as de. Default: detected."),
    ] = None,
    deck: Annotated[
        str | None,
        typer.Option("--deck", metavar="NAME", help="Default: the book's title or the file's name."),
    ] = None,
    native_language: Annotated[
        str | None,
        typer.Option(
            "--native-language", metavar="CODE", help="Of the meanings, if you have several dictionaries."
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option("--encoding", metavar="NAME", help="Such as cp1252 or shift_jis.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Tell how much you would understand, and change nothing.")
    ] = False,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Make a card for each word of a text, web page, EPUB, subtitle file, or Kindle or KOReader word list.

    \b
    flashmt mine novel.epub --language de
    flashmt mine episode-2.srt --deck series --dry-run
    flashmt mine /media/Kindle/system/vocabulary/vocab.db --language es
    flashmt import --undo
    """
    with (
        open_collection_and_learner(context, learner_name) as (collection, learner),
        show_progress_bar() as report,
    ):
        summary = collection.mining.mine_file(
            sys.stdin.buffer if str(file) == "-" else file,
            deck,
            learner=learner,
            dry_run=dry_run,
            report=report,
            language=language,
            native_language=native_language,
            encoding=encoding,
        )
    if as_json:
        print_json(_serialize_summary(summary))
        return
    print(*_format_summary(summary, dry_run), sep="\n")
    if dry_run and summary.notes:
        print()
        _print_most_useful_words(summary.preview)


def _serialize_summary(summary: MiningSummary) -> dict[str, object]:
    preview = summary.preview
    return {
        "file": preview.filename,
        "format": preview.format,
        "language": preview.language,
        "deck": summary.deck,
        "notes": summary.notes,
        "existing": summary.existing,
        "tokens": preview.token_count,
        "coverage": preview.coverage,
        "words": [word._asdict() for word in preview.words],
        "not_found": preview.missing_words,
    }


def _format_summary(summary: MiningSummary, dry_run: bool) -> Iterator[str]:
    preview = summary.preview
    yield (
        f"{preview.filename}: {'would add' if dry_run else 'added'} {pluralize(summary.notes, 'note')}; "
        f"{pluralize(summary.existing, 'word')} already in the collection."
    )
    yield f"  Deck: {summary.deck} ({get_language_name(preview.language)})"
    if missing_words := preview.missing_words:
        examples = ", ".join(map(truncate_table_cell, islice(missing_words, _MAX_MISSING_WORDS)))
        ellipsis = ", …" * (len(missing_words) > _MAX_MISSING_WORDS)
        yield f"  Not in the dictionary ({len(missing_words):,}): {examples}{ellipsis}"
    if preview.coverage is not None:
        yield (
            f"  Today you would understand about {preview.coverage:.0%} of the text "
            f"({pluralize(preview.token_count, 'running word')} with a card)."
        )
        if not preview.is_placed:
            yield "  That is rough until you take a placement test: press p on the deck in the app."


def _print_most_useful_words(preview: MiningPreview) -> None:
    """Print the most frequent new words, first those that the learner may well not know."""
    words = sorted(preview.new_words, key=lambda word: word.known_probability > _MAX_UNKNOWN_PROBABILITY)
    print_table(
        ["Most useful new words", "Meaning", "Occurrences"],
        [
            [truncate_table_cell(word.front, 24), truncate_table_cell(word.meaning, 40), word.occurrences]
            for word in words[:_MAX_DRY_RUN_WORDS]
        ],
        left_aligned_count=2,
    )
