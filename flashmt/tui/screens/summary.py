"""The screen at the end of a study session."""

from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widgets import Label

from flashmt.errors import FlashmtError
from flashmt.study.browser import build_search_term
from flashmt.text import pluralize
from flashmt.tui.dialogs.common import PromptDialog
from flashmt.tui.formatting import format_duration_minutes, format_undo_message
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.session import DrillSession, StudySession
from flashmt.tui.widgets.exam_label import ExamLabel

_EXTRA_STUDY_MINUTES = 5


class SummaryScreen(BaseScreen):
    """Displays the statistics of `session`, tomorrow's workload and the exams, and offers further study."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "extend_session", "Five more minutes", tooltip="The next most useful cards"),
        Binding("x", "drill_misses", "Drill misses", tooltip="Go through the cards that you forgot today"),
        Binding("g", "drill_tag", "Drill a tag", show=False, tooltip="Go through a tag's cards, due or not"),
        Binding("u,ctrl+z", "undo_answer", "Undo", tooltip="Take back the last answer"),
    ]

    def __init__(self, session: StudySession) -> None:
        super().__init__()
        self._session = session
        self._headline_label = Label(classes="headline success")
        self._statistics_label = Label(id="session-statistics")
        self._exam_label = ExamLabel()
        # While the plan is stale, an empty queue does not mean that the day is complete.
        self._is_plan_pending = session.is_planned and self.learner.schedule.stale

    @override
    def compose_body(self) -> ComposeResult:
        with Container(id="center-container"), Vertical(classes="panel centered-panel") as panel:
            panel.border_title = self.app.bidi.render_label(self._session.title)
            yield self._headline_label
            yield self._statistics_label
            yield self._exam_label

    def on_mount(self) -> None:
        """Start a fit if the session's answers have made one due."""
        self.app.background_tasks.start_fit_if_due()

    @override
    def reload_data(self) -> None:
        if self._is_plan_pending and not self.learner.schedule.stale:
            self._is_plan_pending = False
            if self._resume_session():
                return
        self._headline_label.update(
            "Planning the day…" if self._is_plan_pending else f"✓ {self._session.completion_message}"
        )
        self._show_statistics({})
        self.load_in_background(self._load_forecast_and_streak, self._show_statistics)
        if not self.learner.schedule.stale:
            load_exams = partial(self.learner.schedule.forecast_exams, self._session.deck)
            self.load_in_background(load_exams, self._exam_label.show_exams)

    @override
    def handle_plan_update(self) -> None:
        self.reload_data()

    def _resume_session(self) -> bool:
        """Reopen the study screen if the session has another card, and return whether it has."""
        if has_next_card := self._session.get_next_card() is not None:
            self.app.open_route("study", self._session)
        return has_next_card

    def _load_forecast_and_streak(self) -> dict[str, str]:
        tomorrow = self.learner.schedule.forecast_backlog(1)[0]
        workload = (
            f"about {pluralize(tomorrow.card_count, 'card')}, {format_duration_minutes(tomorrow.minutes)}"
        )
        statistics = {"Tomorrow": workload if tomorrow.card_count else "nothing"}
        if streak_days := self.learner.stats().streak:
            statistics["Streak"] = pluralize(streak_days, "day")
        pairs = self.learner.confusions.list_pairs()
        if pair_count := sum(pair.last_date == self.learner.today for pair in pairs):
            statistics["Confused today"] = f"{pluralize(pair_count, 'pair')} of words: press X"
        return statistics

    def _show_statistics(self, extra_statistics: dict[str, str]) -> None:
        statistics = self._session.summarize_answers() if self._session.answers else {}
        if remaining_count := self.learner.work_left().cards:
            statistics["Still to do"] = f"{pluralize(remaining_count, 'card')}: press s"
        lines = (
            Content.assemble((f"{label:>22}  ", "$foreground-muted"), text)
            for label, text in (statistics | extra_statistics).items()
        )
        self._statistics_label.update(Content("\n").join(lines))

    def action_extend_session(self) -> None:
        """Add `_EXTRA_STUDY_MINUTES` of cards to today's queue, and study them."""
        session = self._session
        if not self.learner.more(_EXTRA_STUDY_MINUTES, session.deck):
            raise FlashmtError("No more cards are available today.")
        self.app.open_route(
            "study", session if session.is_planned else StudySession(self.learner, session.deck)
        )

    def action_drill_misses(self) -> None:
        """Drill the cards that were failed today."""
        if not self.learner.find("is:missed"):
            raise FlashmtError("You have missed no card today.")
        self.app.open_route("study", DrillSession.from_query(self.learner, "is:missed", "today's misses"))

    def action_drill_tag(self) -> None:
        """Prompt for a tag, and drill its cards."""

        def start_drill(tag: str) -> None:
            self.app.open_route(
                "study", DrillSession.from_query(self.learner, build_search_term("tag", tag), tag)
            )

        self.app.push_screen(
            PromptDialog(
                "Drill a tag", "Its cards come whether due or not.", start_drill, submit_label="Drill"
            )
        )

    def action_undo_answer(self) -> None:
        """Undo the last answer, and resume the session if it then has a card."""
        self.notify(format_undo_message(self._session.undo_last_action()), timeout=2)
        if not self._resume_session():
            self.reload_data()
