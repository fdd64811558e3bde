"""The teacher's class report screen."""

from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from flashmt.classroom.results import ClassReport, LearnerReportRow, WordReportRow
from flashmt.errors import FlashmtError
from flashmt.text import describe_difficulty
from flashmt.tui.dialogs.lesson import LessonOptionsDialog
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.formatting import format_optional_percent, format_relative_date, get_first_line
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.table import Table, TableColumn, TableRow
from flashmt.tui.workers import WorkerQueue
lazy from flashmt.classroom.teacher import Classroom


class ClassroomScreen(BaseScreen):
    """Displays each member's progress and the hardest words, for one of the learner's taught classes."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "plan_lesson", "Plan a lesson", tooltip="The words to go through together"),
        Binding("f", "fit_class", "Fit", tooltip="Learn from the class's pooled answers"),
        Binding("n", "cycle_class", "Next class", tooltip="Another class that you teach", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._class_names = self.learner.classes.list_taught_names()
        """The taught classes, rotated so that the displayed one is first."""
        if not self._class_names:
            raise FlashmtError("You teach no class. `flashmt class --help` tells how to set one up.")
        self._learner_table = Table(*_build_learner_columns(has_multiple_decks=False))
        self._learner_table.border_subtitle = (
            "recall with no more study (90% interval), and if they keep to their plan"
        )
        self._word_table = Table(
            TableColumn("Front"),
            TableColumn("Back"),
            TableColumn("Learners", 8, align_right=True),
            TableColumn("Missed", 6, align_right=True),
            TableColumn("Difficulty", 10, align_right=True),
            empty_message="After the first reviews",
        )
        self._word_table.border_title = "Hardest words"
        self._confusion_table = Table(
            TableColumn("Word"),
            TableColumn("Confused with"),
            TableColumn("Learners", 8, align_right=True),
            TableColumn("Times", 5, align_right=True),
        )
        self._confusion_table.border_title = "Most confused words"
        self._confusion_table.display = False

    @override
    def compose_body(self) -> ComposeResult:
        yield self._learner_table
        yield self._word_table
        yield self._confusion_table

    def _get_classroom(self) -> Classroom:
        return self.learner.classes.room(self._class_names[0])

    @override
    def reload_data(self) -> None:
        self._learner_table.border_title = self.app.bidi.render_label(self._class_names[0])
        self._learner_table.empty_message = "Asking the hub…"
        load_report = partial(self._get_classroom().report, None, self.app.worker_pool.check_shutdown)
        self.load_in_background(load_report, self._show_report, WorkerQueue.IO)

    @override
    def show_error(self, error: FlashmtError) -> None:
        self._learner_table.empty_message = "No report yet"
        self._learner_table.refresh()
        super().show_error(error)

    def _show_report(self, report: ClassReport) -> None:
        behind_count = len({row.name for row in report.learners if row.behind})
        title = f"{report.name}: {behind_count or 'nobody'} behind"
        self._learner_table.border_title = self.app.bidi.render_label(title)
        has_multiple_decks = len({row.deck for row in report.learners}) > 1
        self._learner_table.columns = _build_learner_columns(has_multiple_decks)
        self._learner_table.show_rows([self._build_learner_row(row) for row in report.learners])
        needs_fit = report.words and all(word.difficulty is None for word in report.words)
        self._word_table.border_subtitle = "f works out the difficulties" if needs_fit else None
        self._word_table.show_lazy_rows(len(report.words), lambda index: _build_word_row(report.words[index]))
        self._confusion_table.display = bool(report.confusions)
        self._confusion_table.show_rows(
            [
                TableRow([row.front, row.other_front, str(row.learners), str(row.count)])
                for row in report.confusions
            ]
        )

    def _build_learner_row(self, row: LearnerReportRow) -> TableRow:
        cells = [
            row.name,
            row.deck,
            f"{row.begun}/{row.cards}",
            format_relative_date(row.last_studied, self.learner.today) if row.last_studied else "never",
            f"{row.exam_recall:.0%} ({100 * row.low:.0f}–{100 * row.high:.0f})" if row.begun else "",
            format_optional_percent(row.planned_recall),
            row.behind,
        ]
        return TableRow(cells)

    def action_cycle_class(self) -> None:
        """Display the next taught class."""
        self._class_names.append(self._class_names.pop(0))
        self.reload_data()

    def action_plan_lesson(self) -> None:
        """Open the lesson planner."""
        self.app.push_screen(LessonOptionsDialog(self._get_classroom()))

    def action_fit_class(self) -> None:
        """Fit the model to the class's pooled reviews."""
        app = self.app
        message = "Fitted. Each learner gets the result with their next sync."
        app.push_screen(ProgressDialog("Fitting", self._get_classroom().fit, lambda _: app.notify(message)))


def _build_learner_columns(has_multiple_decks: bool) -> tuple[TableColumn, ...]:
    return (
        TableColumn("Learner"),
        TableColumn("Deck", min_table_width=0 if has_multiple_decks else 110),
        TableColumn("Begun", 9, align_right=True),
        TableColumn("Studied", 11, min_table_width=95),
        TableColumn("At the exam", 12, align_right=True),
        TableColumn("On plan", 7, align_right=True),
        TableColumn("Behind"),
    )


def _build_word_row(word: WordReportRow) -> TableRow:
    cells = [
        word.front,
        get_first_line(word.back),
        str(word.learners),
        format_optional_percent(word.missed),
        "" if word.difficulty is None else describe_difficulty(word.difficulty),
    ]
    return TableRow(cells)
