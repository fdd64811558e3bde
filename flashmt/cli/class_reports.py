"""The `flashmt class report` and `flashmt class lesson` commands."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from flashmt.cli.serializers import serialize_class_report, serialize_lesson
from flashmt.errors import FlashmtError
from flashmt.text import describe_difficulty
lazy from flashmt.classroom.results import (
    ConfusionReportRow,
    LearnerReportRow,
    WordReportRow,
    format_report_csv,
)
lazy from flashmt.classroom.teacher import Classroom

ClassOption = Annotated[
    str | None, typer.Option("--class", metavar="NAME", help="Which, if you have several.")
]
PublishedDeckOption = Annotated[
    str | None, typer.Option("--deck", metavar="DECK", help="Only this published deck.")
]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV.")]

_MAX_HARDEST_WORDS = 10
_MAX_WORD_WIDTH = 24
_REPORT_LEGEND = """Recall of the whole deck: now, at the exam with no more study (or in 30 days,
without one), and at the exam if they keep to their plan."""


@contextmanager
def open_classroom(
    context: typer.Context, learner_name: str | None, class_name: str | None
) -> Iterator[Classroom]:
    """Open the class `class_name` that the selected learner teaches. None selects the only one."""
    with open_collection_and_learner(context, learner_name) as (_, learner):
        yield learner.classes.room(class_name)


def run_class_report_command(
    context: typer.Context,
    list_words: Annotated[
        bool, typer.Option("--words", help="All the words, hardest first, instead.")
    ] = False,
    list_confusions: Annotated[
        bool, typer.Option("--confusions", help="All the confused pairs of words, instead.")
    ] = False,
    deck: PublishedDeckOption = None,
    as_csv: CsvOption = False,
    as_json: JsonOption = False,
    class_name: ClassOption = None,
    learner_name: LearnerOption = None,
) -> None:
    """Show who is behind, exam recall, and the hardest and the most confused words."""
    if list_words and list_confusions:
        raise FlashmtError("--words and --confusions each choose the table to print. Use one of them.")
    with open_classroom(context, learner_name, class_name) as classroom, show_progress_bar() as report:
        class_report = classroom.report(deck, report)
    if list_words:
        if as_json:
            print_json([row.to_dict() for row in class_report.words])
        elif as_csv:
            print(format_report_csv(WordReportRow, class_report.words), end="")
        else:
            _print_word_rows(class_report.words)
    elif list_confusions:
        if as_json:
            print_json([row.to_dict() for row in class_report.confusions])
        elif as_csv:
            print(format_report_csv(ConfusionReportRow, class_report.confusions), end="")
        else:
            _print_confusion_rows(class_report.confusions)
    elif as_json:
        print_json(serialize_class_report(class_report))
    elif as_csv:
        print(format_report_csv(LearnerReportRow, class_report.learners), end="")
    else:
        _print_learner_rows(class_report.learners)
        if class_report.words:
            print("\nThe hardest words")
            _print_word_rows(class_report.words[:_MAX_HARDEST_WORDS])
        if class_report.confusions:
            print("\nThe most confused words")
            _print_confusion_rows(class_report.confusions[:_MAX_HARDEST_WORDS])


def run_class_lesson_command(
    context: typer.Context,
    word_count: Annotated[
        int | None, typer.Option("--words", metavar="N", help="Its length. Default: 20.")
    ] = None,
    minutes: Annotated[float | None, typer.Option("--minutes", metavar="N", help="Its length.")] = None,
    favor_weakest: Annotated[bool, typer.Option("--weakest", help="Help the weakest learner most.")] = False,
    deck: PublishedDeckOption = None,
    as_csv: CsvOption = False,
    as_json: JsonOption = False,
    class_name: ClassOption = None,
    learner_name: LearnerOption = None,
) -> None:
    """Pick the words for a lesson today. They are those that help the average learner most."""
    with open_classroom(context, learner_name, class_name) as classroom, show_progress_bar() as report:
        lesson = classroom.lesson(word_count, minutes, favor_weakest, deck, report)
    if as_json:
        print_json(serialize_lesson(lesson))
    elif as_csv:
        print(format_report_csv(WordReportRow, lesson.words), end="")
    else:
        _print_word_rows(lesson.words)
        print(
            f"\nAbout {lesson.minutes:g} min. Expected exam recall goes from {lesson.mean_before:.1%} "
            f"to {lesson.mean_after:.1%} on average,\nand from {lesson.weakest_before:.1%} to "
            f"{lesson.weakest_after:.1%} for the weakest learner."
        )


def _print_learner_rows(rows: Sequence[LearnerReportRow]) -> None:
    """Print one table for each deck, then the legend."""
    headers = ("Learner", "Behind", "Begun", "Now", "Exam (90% interval)", "On plan")
    for deck in dict.fromkeys(row.deck for row in rows):
        deck_rows = [row for row in rows if row.deck == deck]
        exam_text = f", exam on {deck_rows[0].exam}" if deck_rows[0].exam else ""
        print(f"{deck}: {deck_rows[0].cards} cards{exam_text}")
        print_table(headers, map(_format_learner_row, deck_rows), left_aligned_count=2)
        print()
    print(_REPORT_LEGEND if rows else "Nobody is invited yet.")


def _format_learner_row(row: LearnerReportRow) -> tuple[object, ...]:
    return (
        row.name,
        row.behind,
        row.begun,
        f"{row.recall_now:.0%}",
        f"{row.exam_recall:.0%} ({row.low:.0%} to {row.high:.0%})",
        None if row.planned_recall is None else f"{row.planned_recall:.0%}",
    )


def _print_word_rows(rows: Sequence[WordReportRow]) -> None:
    headers = ("Front", "Back", "Difficulty", "Learners", "Missed")
    print_table(headers, map(_format_word_row, rows), left_aligned_count=2)


def _print_confusion_rows(rows: Sequence[ConfusionReportRow]) -> None:
    cells = (
        (
            *(truncate_table_cell(text, _MAX_WORD_WIDTH) for text in (row.front, row.other_front)),
            row.learners,
            row.count,
        )
        for row in rows
    )
    print_table(("Word", "Confused with", "Learners", "Times"), cells, left_aligned_count=2)


def _format_word_row(row: WordReportRow) -> tuple[object, ...]:
    return (
        truncate_table_cell(row.front, _MAX_WORD_WIDTH),
        truncate_table_cell(row.back, _MAX_WORD_WIDTH),
        None if row.difficulty is None else describe_difficulty(row.difficulty),
        row.learners,
        f"{row.missed:.0%}" if row.learners else None,
    )
