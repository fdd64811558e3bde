"""The gender lesson: examples by ending, then a quiz, in rounds."""

from typing import ClassVar, override

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

from flashmt.errors import FlashmtError
from flashmt.gender.lesson import EndingGroup, GenderLesson, QuizResult
from flashmt.gender.nouns import Noun
from flashmt.text import escape_control_characters
from flashmt.tui.gender_text import format_ending_groups, format_noun, format_quiz_result
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.card_view import CardView
from flashmt.tui.widgets.grade_bar import GradeBar, GradeButton
from flashmt.tui.widgets.progress_line import ProgressLine

_MAX_MEANING_LENGTH = 70


class GenderScreen(BaseScreen):
    """Teaches the genders of the nouns of the current deck. Its answers do not affect the schedule."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "space,enter", "advance_lesson", "Continue", show=False, tooltip="The quiz, or the next noun"
        ),
        *(Binding(str(index + 1), f"choose_article({index})", show=False) for index in range(9)),
        Binding("up,k", "scroll_lesson(-1)", show=False),
        Binding("down,j", "scroll_lesson(1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        if self.app.current_deck is None:
            raise FlashmtError("Select a deck in the deck list first.")
        self._deck_name = self.app.current_deck
        self._lesson: GenderLesson | None = None
        self._is_loading = True
        self._round_number = 0
        self._quiz: list[Noun] = []
        self._quiz_index = -1
        """The index of the displayed noun, or -1 while the examples are displayed."""
        self._result: QuizResult | None = None
        self._answer_count = self._correct_count = 0
        self._progress_line = ProgressLine()
        self._card_view = CardView(classes="panel")
        self._button_bar = GradeBar()

    @override
    def compose_body(self) -> ComposeResult:
        with Vertical(id="study-container"):
            yield self._progress_line
            yield self._card_view
            yield self._button_bar

    def on_mount(self) -> None:
        """Start the first round."""
        self._start_round()

    def _start_round(self) -> None:
        self._is_loading = True
        self._card_view.show_text([Text("Choosing examples…", "dim")])
        self.load_in_background(self._load_examples, self._show_examples)

    @override
    def show_error(self, error: FlashmtError) -> None:
        """Display `error`, and close the screen if the deck has no lesson."""
        super().show_error(error)
        if self._lesson is None and self.is_active:
            self.app.pop_screen()

    def _load_examples(self) -> tuple[GenderLesson, list[EndingGroup]]:
        lesson = self._lesson or self.learner.start_gender_lesson(self._deck_name)
        groups = lesson.next_examples()
        if not (groups or self._lesson):
            raise FlashmtError(
                f"No ending predicts the article among the {len(lesson.nouns)} nouns of “{self._deck_name}”. "
                "Add more nouns."
            )
        return lesson, groups

    def _show_examples(self, loaded: tuple[GenderLesson, list[EndingGroup]]) -> None:
        self._lesson, groups = loaded
        self._is_loading = False
        self._round_number += bool(groups)
        self._quiz = self._lesson.next_quiz() if groups else []
        self._quiz_index = -1
        if groups:
            text = format_ending_groups(groups, self._lesson.language, self.app.size.width - 10)
            self._card_view.show_text([text], is_left_aligned=True)
            self._show_controls("Which endings take which article", "Quiz")
        else:
            self._card_view.show_text([Text("✓ You have seen every regular noun of this deck", "bold")])
            self._show_controls("", "Back to the decks")

    def _show_question(self, lesson: GenderLesson) -> None:
        noun = self._quiz[self._quiz_index]
        word = format_noun(noun, lesson.language) if self._result else Text(f"___ {noun.word}")
        word.stylize_before("bold")
        meaning = Text(escape_control_characters(" ".join(noun.meaning.split())), "dim")
        meaning.truncate(_MAX_MEANING_LENGTH, overflow="ellipsis")
        feedback = [format_quiz_result(noun, self._result, self.app.current_theme)] if self._result else []
        self._card_view.show_text([word, meaning], feedback)
        self._show_controls(f"Which article? {self._quiz_index + 1} of {len(self._quiz)}", "Continue")
        if not self._result:
            self._button_bar.show_buttons(
                [
                    GradeButton(str(index + 1), article, f"choose_article({index})")
                    for index, article in enumerate(lesson.articles)
                ]
            )

    def _show_controls(self, title: str, button_title: str) -> None:
        score = f" · {self._correct_count} of {self._answer_count} right" if self._answer_count else ""
        self._progress_line.show_progress(
            f"Gender: {self._deck_name}",
            f"round {self._round_number}{score}",
            (self._quiz_index + 1) / max(len(self._quiz), 1),
        )
        self._card_view.border_title = title
        self._button_bar.show_buttons(
            [GradeButton("space", button_title, "advance_lesson", is_suggested=True)]
        )

    @property
    def _is_awaiting_answer(self) -> bool:
        return not self._is_loading and self._quiz_index >= 0 and self._result is None

    def action_advance_lesson(self) -> None:
        """Display the next noun of the quiz or, after the last, the next round's examples."""
        if self._lesson is None or self._is_loading or self._is_awaiting_answer:
            return
        self._result = None
        if not self._quiz:
            self.app.action_go_back()
        elif self._quiz_index + 1 < len(self._quiz):
            self._quiz_index += 1
            self._show_question(self._lesson)
        else:
            self._start_round()

    def action_choose_article(self, index: int) -> None:
        """Answer the displayed noun with the lesson's article at `index`."""
        lesson = self._lesson
        if lesson and self._is_awaiting_answer and index < len(lesson.articles):
            self._result = lesson.answer(self._quiz[self._quiz_index], lesson.articles[index])
            self._answer_count += 1
            self._correct_count += self._result.correct
            self._show_question(lesson)

    def action_scroll_lesson(self, line_count: int) -> None:
        """Scroll the examples down by `line_count` lines."""
        self._card_view.scroll_relative(y=line_count, animate=False)

    async def on_grade_bar_button_clicked(self, event: GradeBar.ButtonClicked) -> None:
        """Run the clicked button's action."""
        await self.run_action(event.action)
