"""The study screen."""

from contextlib import suppress
from time import monotonic
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.events import Key
from textual.widgets import Input

from flashmt.errors import FlashmtError
from flashmt.rating import Rating
from flashmt.scheduler.answering import UndoResult
from flashmt.study.cards import Card
from flashmt.tui.base import show_user_errors
from flashmt.tui.formatting import format_undo_message
from flashmt.tui.grade_buttons import (
    ACKNOWLEDGE_BUTTON,
    REVEAL_BUTTON,
    build_placement_buttons,
    build_rating_buttons,
)
from flashmt.tui.key_repeat import KeyRepeatDetector
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.session import SHOWN_RATING, PlacementSession, StudySession
from flashmt.tui.widgets.answer_input import AnswerInput
from flashmt.tui.widgets.card_panel import CardPanel
from flashmt.tui.widgets.grade_bar import GradeBar, GradeButton
from flashmt.tui.widgets.key_bar import KeyBar
from flashmt.tui.widgets.progress_line import ProgressLine
lazy from flashmt.study.answer_check import AnswerCheck
lazy from flashmt.tui.answer_feedback import format_answer_feedback
lazy from flashmt.tui.dialogs.confusion import ConfusionDialog
lazy from flashmt.tui.dialogs.edit_note import EditNoteDialog
lazy from flashmt.tui.dialogs.field_mapping import FieldMappingDialog
lazy from flashmt.tui.dialogs.leech import LeechDialog
lazy from flashmt.tui.screens.card_info import CardInfoScreen
lazy from flashmt.tui.screens.summary import SummaryScreen
lazy from flashmt.tui.widgets.card_pair import ConfusionPanel

_NON_REPEATING_KEYS = {"space", "enter", "minus", "at"}
_SCROLL_STEP_LINES = 3


class StudyScreen(BaseScreen):
    """Presents each card of `session` (by default, today's cards), reveals it and records its rating."""

    ROUTE_NAME = "study"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space,enter", "advance_card", show=False),
        *(Binding(str(rating), f"grade_card({rating})", show=False) for rating in Rating),
        Binding("u,ctrl+z", "undo_answer", "Undo", tooltip="Take back the last answer"),
        Binding("e", "edit_note", "Edit", tooltip="Edit this card"),
        Binding("i", "show_card_info", "Info", tooltip="This card's history, and why it comes when it does"),
        Binding("r", "replay_audio", "Say", tooltip="Play the card's sound, or say its word"),
        Binding("minus", "bury_card", "Bury", tooltip="Hide this card until tomorrow"),
        Binding("at", "suspend_card", "Suspend", tooltip="Hide this card until you resume it"),
        Binding("w", "mark_confusion", "Mix-up", tooltip="“I thought it was…” another word, after a miss"),
        Binding("h", "show_hints", "Hint", show=False, tooltip="Show the card's hints"),
        Binding("o", "open_images", "Open picture", show=False, tooltip="In the system's viewer"),
        Binding(
            "f", "edit_field_mapping", "Fields", show=False, tooltip="Choose the fields that such cards show"
        ),
        Binding("up,k", "scroll_card(-1)", show=False),
        Binding("down,j", "scroll_card(1)", show=False),
    ]

    def __init__(self, session: StudySession | None = None) -> None:
        super().__init__()
        self.session = session or StudySession(self.learner)
        self.card: Card | None = None
        self.is_revealed = False
        self._answer_check: AnswerCheck | None = None
        self._confused_card: Card | None = None
        """The card that the current one was mistaken for. It is recorded with a rating below Good."""
        self._confusion_panel: ConfusionPanel | None = None
        self._question_start_time = self._screen_suspend_time = monotonic()
        self._repeat_detector = KeyRepeatDetector()
        self._was_graded_by_last_key = False
        self._is_search_preloaded = False
        self._progress_line = ProgressLine()
        self._card_panel = CardPanel()
        self._grade_bar = GradeBar()
        self._answer_input = AnswerInput(self._grade_bar)

    @override
    def compose_body(self) -> ComposeResult:
        with Vertical(id="study-container"):
            yield self._progress_line
            yield self._card_panel
            yield Container(self._grade_bar, self._answer_input, id="answer-controls")

    @override
    def create_footer(self) -> KeyBar:
        return KeyBar()

    @override
    def reload_data(self) -> None:
        """Refresh the current card, or advance if it has since been answered, suspended or deleted."""
        previous = self.card
        reloaded = next(self.learner.cards([previous.id]), None) if previous else None
        if (
            previous
            and reloaded
            and (reloaded.reviews, reloaded.suspended) == (previous.reviews, previous.suspended)
        ):
            self.card = reloaded
            if self._confused_card:
                self._confused_card = next(self.learner.cards([self._confused_card.id]), None)
            self._update_widgets()
        else:
            self._present_next_card()

    @override
    def handle_plan_update(self) -> None:
        """Update only the progress. The next key is for the displayed card, even if answered elsewhere."""
        if self.card:
            self._show_progress()

    @override
    def show_error(self, error: FlashmtError) -> None:
        """Display `error`, and advance if another process has deleted the current card."""
        super().show_error(error)
        with suppress(FlashmtError):
            if self.card and not any(self.learner.cards([self.card.id])):
                self._present_next_card()

    @override
    def on_screen_resume(self) -> None:
        """Exclude time on other screens from the answer's duration. Textual also calls the base handler."""
        self._question_start_time += monotonic() - self._screen_suspend_time

    def on_screen_suspend(self) -> None:
        """Pause the answer timer and stop the audio."""
        self._screen_suspend_time = monotonic()
        self.app.media_player.stop_playback()

    def on_key(self, event: Key) -> None:
        """Discard auto-repeats of the keys that advance, and undo the rating given by the first repeat."""
        self._repeat_detector.record_key(event.key, event.time)
        if event.key in _NON_REPEATING_KEYS and self._repeat_detector.is_repeating:
            event.stop()
            if self._repeat_detector.is_hold_just_detected:
                self.app.call_later(self._undo_repeated_key_grade)

    def _undo_repeated_key_grade(self) -> None:
        if self._was_graded_by_last_key and self.is_active:
            self._undo_last_action()
            self._reveal_answer()

    @property
    def _is_teaching(self) -> bool:
        """Whether the current card is shown with its answer instead of being tested."""
        if self.card is None or isinstance(self.session, PlacementSession):
            return False
        return self.card.new and self.card.deck_config.teach_first

    @property
    def _elapsed_seconds(self) -> float:
        return monotonic() - self._question_start_time

    @property
    def _suggested_rating(self) -> int:
        if self._confused_card:
            return Rating.AGAIN
        return self._answer_check.suggested_rating if self._answer_check else Rating.GOOD

    def _present_next_card(self) -> None:
        self._present_card(self.session.get_next_card())

    def _present_card(self, card: Card | None) -> None:
        """Display the question of `card`, or switch to the summary screen if `card` is None."""
        self.card = card
        self._answer_check = self._confused_card = None
        if card is None:
            self.app.switch_screen(SummaryScreen(self.session))
            return
        self.is_revealed = self._is_teaching
        self._question_start_time = monotonic()
        self.app.current_deck = self.session.deck or card.deck
        self._answer_input.reset_for_deck(card.deck)
        self._update_widgets()
        self._card_panel.autoplay_audio(both_sides=self._is_teaching)

    def _reveal_answer(self) -> None:
        self.is_revealed = True
        self._update_widgets()
        self._card_panel.autoplay_audio()

    def _update_widgets(self) -> None:
        assert self.card
        check = self._answer_check
        feedback = format_answer_feedback(check, self.app.current_theme) if check else None
        answer_diff = check.diff.expected_segments if check and check.diff and check.typed else ()
        self._card_panel.show_card(self.card, self.is_revealed, [feedback] if feedback else [], answer_diff)
        if other := self._confused_card:
            was_typed = check and check.other_card_id == other.id
            self._ensure_confusion_panel().show_confusion(self.card, other, feedback if was_typed else None)
        if self._confusion_panel:
            self._confusion_panel.display = other is not None
            self._card_panel.display = other is None
        self._show_progress()
        is_typing = not self.is_revealed and self.card.requires_typed_answer
        if is_typing and not self._is_search_preloaded:
            self._is_search_preloaded = True
            self.load_in_background(lambda: self.learner.confusions.preload_search(), lambda _: None)
        self._answer_input.set_editable(is_typing)
        self._grade_bar.show_buttons(self._build_buttons(self.card))

    def _ensure_confusion_panel(self) -> ConfusionPanel:
        if self._confusion_panel is None:
            self._confusion_panel = ConfusionPanel()
            self.query_one("#study-container").mount(self._confusion_panel, after=self._card_panel)
        return self._confusion_panel

    def _show_progress(self) -> None:
        session = self.session
        self._progress_line.show_remaining_work(
            session.title, session.get_remaining_work(), len(session.answers)
        )

    def _build_buttons(self, card: Card) -> list[GradeButton]:
        if self._is_teaching:
            return [ACKNOWLEDGE_BUTTON]
        if not self.is_revealed:
            return [REVEAL_BUTTON]
        if isinstance(self.session, PlacementSession):
            return build_placement_buttons(self._suggested_rating)
        interval_days = self.learner.waits(card, self._elapsed_seconds)
        return build_rating_buttons(interval_days, self._suggested_rating, self.app.settings.two_buttons)

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Disable the - and @ bindings while an answer is being typed."""
        return not (action in ("bury_card", "suspend_card") and self._answer_input.is_editable)

    def action_advance_card(self) -> None:
        """Reveal the answer or, if it is already revealed, record the suggested rating."""
        self._was_graded_by_last_key = False
        if self.card and not self.is_revealed:
            self._reveal_answer()
        else:
            self._grade_card(SHOWN_RATING if self._is_teaching else self._suggested_rating)
            self._was_graded_by_last_key = True

    def action_grade_card(self, key: int) -> None:
        """Record the rating of the digit `key`. With two buttons, 2 to 4 all mean Good."""
        self._was_graded_by_last_key = False
        if self.is_revealed and not self._is_teaching:
            self._grade_card(Rating.GOOD if self.app.settings.two_buttons and key != Rating.AGAIN else key)

    def _grade_card(self, rating: int) -> None:
        """Save `rating`, then advance. If saving raises, the card stays on the screen."""
        if card := self.card:
            other = self._confused_card if rating < Rating.GOOD else None
            self.session.grade_card(card, rating, self._elapsed_seconds, other.id if other else None)
            self.card = None
            self._present_next_card()
            if self.session.should_prompt_for_leech(card):
                self.app.push_screen(LeechDialog(card, self.session.suspend_card))

    @show_user_errors
    def on_input_submitted(self, event: Input.Submitted) -> None:
        """Check a typed answer. Allow a retry if it answers another card with the same prompt."""
        if self.card is None or self.is_revealed:
            return
        self._was_graded_by_last_key = False
        check = self.card.check_answer(event.value)
        if check.correct and check.other_card_id is not None:
            self.notify(f"“{event.value}” is right too, but on another card. Try again.")
            self._answer_input.clear()
        else:
            self._answer_check = check
            if check.other_card_id is not None:
                self._confused_card = self.learner.card(check.other_card_id)
            self._reveal_answer()

    def action_mark_confusion(self) -> None:
        """Ask which card the revealed one was mistaken for, or else the one that was just missed."""
        if self.card and self.is_revealed and not self._is_teaching:
            self.app.push_screen(ConfusionDialog(self.card, self._set_confused_card))
        else:
            self.app.push_screen(ConfusionDialog.from_last_miss(self.session))

    def _set_confused_card(self, other: Card) -> None:
        self._confused_card = other

    async def on_grade_bar_button_clicked(self, event: GradeBar.ButtonClicked) -> None:
        """Run the clicked button's action."""
        await self.run_action(event.action)

    def action_undo_answer(self) -> None:
        """Undo the last answer, bury or suspend action, and present its card again."""
        self.notify(format_undo_message(self._undo_last_action()), timeout=2)

    def _undo_last_action(self) -> UndoResult | None:
        self._was_graded_by_last_key = False
        result = self.session.undo_last_action()
        if result and result.action != "confusion":
            restored_cards = self.learner.cards(result.card_ids if len(result.card_ids) == 1 else [])
            restored_card = next((card for card in restored_cards if not card.suspended), None)
            self._present_card(restored_card or self.session.get_next_card())
        return result

    def action_bury_card(self) -> None:
        """Hide the current card until tomorrow."""
        if self.card:
            self.session.bury_card(self.card)
            self._advance_after_card_action("Buried until tomorrow")

    def action_suspend_card(self) -> None:
        """Hide the current card until it is resumed."""
        if self.card:
            self.session.suspend_card(self.card)
            self._advance_after_card_action("Suspended")

    def _advance_after_card_action(self, message: str) -> None:
        self._was_graded_by_last_key = False
        self._present_next_card()
        undo_key = "ctrl+z" if self._answer_input.is_editable else "u"
        self.app.notify(f"{message}. {undo_key} undoes.", timeout=2)

    def action_edit_note(self) -> None:
        """Edit the current card's note."""
        if self.card:
            self.app.push_screen(EditNoteDialog(self.card.note_id))

    def action_show_card_info(self) -> None:
        """Open the current card's details."""
        if self.card:
            self.app.push_screen(CardInfoScreen(self.card.id))

    def action_edit_field_mapping(self) -> None:
        """Select the fields that the current card's template displays."""
        if self.card:
            self.app.push_screen(FieldMappingDialog(self.card))

    def action_replay_audio(self) -> None:
        """Play the current card's audio."""
        self._card_panel.replay_audio()

    def action_show_hints(self) -> None:
        """Reveal the current card's hints."""
        self._card_panel.show_hints()

    def action_open_images(self) -> None:
        """Open the current card's images in the system's viewer."""
        self._card_panel.open_images()

    def action_scroll_card(self, direction: int) -> None:
        """Scroll the card's text up (`direction` -1) or down (1)."""
        line_count = _SCROLL_STEP_LINES * direction
        if self._confused_card:
            self._ensure_confusion_panel().pair_view.scroll_cards(line_count)
        else:
            self._card_panel.card_view.scroll_relative(y=line_count, animate=False)
