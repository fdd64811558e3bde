"""The dialogs for planning a class lesson and displaying its words."""

from typing import override

from textual.app import ComposeResult
from textual.widgets import Label

from flashmt.classroom.results import Lesson
from flashmt.classroom.teacher import Classroom
from flashmt.progress import ProgressCallback
from flashmt.text import pluralize
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.formatting import format_duration_minutes, get_first_line
from flashmt.tui.parsing import parse_number_input
from flashmt.tui.widgets.form import create_form_row, create_hint_label, create_text_input
from flashmt.tui.widgets.option_selector import OptionSelector
from flashmt.tui.widgets.table import Table, TableColumn, TableRow


class LessonOptionsDialog(BaseDialog):
    """A form for the length and objective of a lesson for `classroom`."""

    def __init__(self, classroom: Classroom) -> None:
        super().__init__("Plan a lesson", "Pick the words")
        self._classroom = classroom
        self._length_input = create_text_input(10)
        self._unit_selector = OptionSelector({"minutes": "minutes", "words": "words"}, "minutes")
        self._weakest_selector = OptionSelector(
            {False: "the average learner", True: "the weakest learner"}, False
        )

    @override
    def compose_body(self) -> ComposeResult:
        yield create_form_row("Length", self._length_input)
        yield create_form_row("In", self._unit_selector)
        yield create_form_row("Help most", self._weakest_selector)
        yield create_hint_label("It picks the words that raise recall at the exam the most.")

    @override
    def apply_form(self) -> None:
        app = self.app
        length = parse_number_input(self._length_input.value, "The length") or 0
        word_count = int(length) if self._unit_selector.value == "words" else None
        minutes = length if self._unit_selector.value == "minutes" else None
        is_for_weakest = self._weakest_selector.value

        def plan_lesson(report: ProgressCallback) -> Lesson:
            return self._classroom.lesson(word_count, minutes, is_for_weakest, None, report)

        app.push_screen_later(
            ProgressDialog("Picking", plan_lesson, lambda lesson: app.push_screen(LessonResultDialog(lesson)))
        )


class LessonResultDialog(BaseDialog):
    """Displays the words of `lesson`, and its predicted effect on exam recall."""

    def __init__(self, lesson: Lesson) -> None:
        length_text = f"{pluralize(len(lesson.words), 'word')}, {format_duration_minutes(lesson.minutes)}"
        super().__init__(f"The lesson: {length_text}", submit_label=None, close_label="Close")
        self._lesson = lesson
        self._word_table = Table(
            TableColumn("Front"), TableColumn("Back"), empty_message="No word would help", classes=""
        )

    @override
    def compose_body(self) -> ComposeResult:
        lesson = self._lesson
        yield Label(
            f"Mean exam recall: {lesson.mean_before:.1%} → {lesson.mean_after:.1%}. "
            f"The weakest's: {lesson.weakest_before:.1%} → {lesson.weakest_after:.1%}.",
            classes="paragraph",
        )
        yield self._word_table

    def on_mount(self) -> None:
        """Fill the word table."""
        self._word_table.show_rows(
            [TableRow([word.front, get_first_line(word.back)]) for word in self._lesson.words]
        )
