"""The deck list screen."""

from functools import partial
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label

from flashmt.errors import FlashmtError
from flashmt.study.decks import DeckOverview, RemainingWork
from flashmt.study.statistics import DayStatistics
from flashmt.text import pluralize
from flashmt.tui.base import show_user_errors
from flashmt.tui.dialogs.common import ConfirmDialog, PromptDialog
from flashmt.tui.formatting import format_duration_minutes
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.session import StudySession
from flashmt.tui.widgets.deck_tree import DeckTree
from flashmt.tui.widgets.form import create_button
lazy from flashmt.tui.dialogs.deck_options import DeckOptionsDialog
lazy from flashmt.tui.dialogs.goal import GoalDialog
lazy from flashmt.tui.widgets.heatmap import ActivityHeatmap


class DecksScreen(BaseScreen):
    """Displays today's remaining work and the deck tree, with actions on the selected deck."""

    ROUTE_NAME = "decks"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "app.open_route('study')", show=False),
        Binding(
            "g", "edit_goal", "Goal", tooltip="Minutes a day, a recall level or an exam date for this deck"
        ),
        Binding(
            "o", "edit_options", "Options", tooltip="Direction, typed answers and teaching for this deck"
        ),
        Binding("i", "app.open_route('import')", "Import"),
        Binding("n", "create_deck", "New deck", tooltip="Make an empty deck"),
        Binding("r,f2", "rename_deck", "Rename", tooltip="Give this deck another name"),
        Binding("m", "move_deck", "Move", show=False, tooltip="Put this deck under another"),
        Binding("x,delete", "delete_deck", "Delete", show=False, tooltip="Remove this deck, after asking"),
        Binding(
            "p", "start_placement", "Placement", show=False, tooltip="A short test to skip the words you know"
        ),
        Binding("escape", "app.open_route('decks')", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._deck_tree = DeckTree()
        self._work_label = Label(id="remaining-work")
        self._streak_label = Label(id="streak")

    @override
    def compose_body(self) -> ComposeResult:
        with Horizontal(id="today-panel", classes="panel") as today_panel:
            today_panel.border_title = "Today"
            yield self._work_label
            yield self._streak_label
            yield create_button("s  Study", "app.open_route('study')", classes="primary")
        yield self._deck_tree

    def on_table_cursor_moved(self) -> None:
        """Record the selected deck as the app's current deck."""
        if self.is_active:
            deck = self._deck_tree.selected_deck
            self.app.current_deck = deck.name if deck else None
            self.call_after_refresh(self._request_coverage)

    def _request_coverage(self) -> None:
        if deck := self._deck_tree.selected_deck:
            self.load_in_background(
                lambda: self.learner.reading.get_coverage(deck.name),
                partial(self._deck_tree.show_coverage, deck.name),
            )

    @override
    def reload_data(self) -> None:
        decks = self.learner.decks()
        self._deck_tree.show_decks(decks, self.app.current_deck)
        has_cards = any(deck.card_count for deck in decks)
        self._work_label.update(_format_remaining_work(self.learner.work_left(), has_cards))
        statistics = self.learner.stats()
        self.load_in_background(lambda: (statistics.streak, statistics.days), self._show_activity)
        self._deck_tree.show_exams([])
        if any(deck.deck_config.goal.exam and deck.started_count for deck in decks):
            self.call_after_refresh(self._request_exam_forecasts)

    def _request_exam_forecasts(self) -> None:
        schedule = self.learner.schedule
        self.load_in_background(
            lambda: [] if schedule.stale else schedule.forecast_exams(), self._deck_tree.show_exams
        )

    @override
    def handle_plan_update(self) -> None:
        self.reload_data()

    def _show_activity(self, activity: tuple[int, list[DayStatistics]]) -> None:
        streak_days, days = activity
        self._streak_label.update(f"{streak_days:,}-day streak" if streak_days else "")
        if days and self.has_class("-tall"):
            if not self.query(ActivityHeatmap):
                self.mount(ActivityHeatmap(), after=self._deck_tree)
            self.query_one(ActivityHeatmap).show_days(days, self.learner.today)

    def _require_selected_deck(self) -> DeckOverview:
        if self._deck_tree.selected_deck is None:
            raise FlashmtError("There is no deck yet.")
        return self._deck_tree.selected_deck

    @show_user_errors
    def on_table_row_selected(self) -> None:
        """Study the selected deck. Ask for confirmation if that requires a subscription."""
        deck = self._require_selected_deck()

        def start_session() -> None:
            self.app.open_route("study", StudySession(self.learner, deck.name))

        def subscribe_and_start() -> None:
            self.learner.choices.subscribe(deck.name)
            start_session()

        if deck.deck_config.is_studied or deck.remaining_work.cards:
            start_session()
        else:
            self.app.push_screen(
                ConfirmDialog(deck.name, "You do not study this deck yet.", "Study it", subscribe_and_start)
            )

    def action_edit_goal(self) -> None:
        """Open the goal dialog of the selected deck."""
        self.app.push_screen(GoalDialog(self._require_selected_deck().name))

    def action_edit_options(self) -> None:
        """Open the options dialog of the selected deck."""
        self.app.push_screen(DeckOptionsDialog(self._require_selected_deck().name))

    def action_start_placement(self) -> None:
        """Start a placement test of the selected deck, after confirmation."""
        self.app.open_route("placement", self._require_selected_deck().name)

    def action_create_deck(self) -> None:
        """Prompt for a name, and create an empty deck."""

        def create_deck(name: str) -> None:
            self.collection.decks.create(name)
            self.learner.choices.ensure_subscribed([name])
            self.app.current_deck = self.learner.choices.get_deck_config(name).deck_name

        self.app.push_screen(
            PromptDialog("New deck", "Its name. Spanish::Verbs goes under Spanish.", create_deck)
        )

    def action_rename_deck(self) -> None:
        """Prompt for a new last component of the selected deck's name."""
        deck = self._require_selected_deck()

        def rename_deck(name: str) -> None:
            self.collection.decks.rename(deck.name, "::".join([*deck.path[:-1], name]) if name else "")

        self.app.push_screen(
            PromptDialog("Rename", f"The new name of “{deck.name}”.", rename_deck, deck.path[-1])
        )

    def action_move_deck(self) -> None:
        """Prompt for a new parent of the selected deck."""
        deck = self._require_selected_deck()
        decks = self.collection.decks

        def move_deck(parent_name: str) -> None:
            decks.rename(deck.name, f"{parent_name}::{deck.path[-1]}" if parent_name else deck.path[-1])

        prompt = f"The deck to put “{deck.name}” under. Leave it empty for the top."
        current_parent_name = "::".join(deck.path[:-1])
        self.app.push_screen(
            PromptDialog("Move", prompt, move_deck, current_parent_name, decks.names(), "Move")
        )

    def action_delete_deck(self) -> None:
        """Delete the selected deck after confirmation, or only unsubscribe if other learners study it."""
        deck = self._require_selected_deck()
        choices = self.learner.choices
        if other_learners := choices.list_other_learners(deck.name):
            text = f"“{deck.name}” stays for {', '.join(other_learners)}. Your progress is kept."
            submit_label = "Stop studying it"
        else:
            text = f"Delete “{deck.name}” with its sub-decks and {pluralize(deck.card_count, 'card')}?"
            text += " To restore it later, press D."
            submit_label = "Delete"
        self.app.push_screen(
            ConfirmDialog("Delete", text, submit_label, lambda: choices.delete_or_unsubscribe(deck.name))
        )


def _format_remaining_work(work: RemainingWork, has_cards: bool) -> Content:
    if work.cards:
        return Content.assemble(
            (pluralize(work.cards, "card"), "bold"), f" · {format_duration_minutes(work.minutes)}"
        )
    if has_cards:
        return Content.styled("✓ Nothing left for today", "bold $success")
    return Content("No cards yet")
