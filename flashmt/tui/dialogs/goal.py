"""The dialog for a deck's goal."""

from functools import partial
from typing import override

from textual.app import ComposeResult
from textual.containers import Grid
from textual.timer import Timer
from textual.widgets import Label

from flashmt.errors import FlashmtError
from flashmt.scheduler.deck_config import Goal
from flashmt.tui.base import show_user_errors
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.parsing import parse_date_input, parse_number_input
from flashmt.tui.plots import plot_goal_tradeoff
from flashmt.tui.widgets.chart import Chart
from flashmt.tui.widgets.form import create_form_row, create_text_input
lazy from flashmt.scheduler.goal_preview import GoalPreview, GoalTradeoff

_DEBOUNCE_SECONDS = 0.35


class GoalDialog(BaseDialog):
    """Edits the goal of `deck_name`, with a live preview of its recall and workload."""

    def __init__(self, deck_name: str) -> None:
        super().__init__(f"Goal: {deck_name}", "Set the goal")
        goal = self.learner.goals.get_goal(deck_name)
        if goal.exam and goal.exam <= self.learner.today:
            goal = Goal(new_per_day=goal.new_per_day)
        self._deck_name = deck_name
        self._current_goal = goal
        self._minutes_input = create_text_input(goal.minutes and f"{goal.minutes:g}", "e.g. 15")
        self._recall_input = create_text_input(goal.recall and f"{100 * goal.recall:g}", "70 to 99")
        self._exam_input = create_text_input(goal.exam, "date, or 6 weeks")
        self._new_per_day_input = create_text_input(goal.new_per_day, "e.g. 10")
        self._chart = Chart("Recall against minutes a day")
        self._summary_label = Label(id="goal-summary")
        self._debounce_timer: Timer | None = None
        self._current_preview: GoalPreview | None = None

    @override
    def compose_body(self) -> ComposeResult:
        yield Label("Fill in what matters to you. The planner chooses the rest.", classes="paragraph muted")
        yield Grid(
            create_form_row("Minutes a day", self._minutes_input),
            create_form_row("Recall, %", self._recall_input),
            create_form_row("Exam on", self._exam_input),
            create_form_row("New cards a day", self._new_per_day_input),
        )
        yield self._chart
        yield self._summary_label

    @show_user_errors
    def on_mount(self) -> None:
        """Request the preview of the current goal."""
        self.load_in_background(
            partial(self.learner.goals.what_if, self._deck_name), self._show_initial_preview
        )

    def on_input_changed(self) -> None:
        """Request a new preview after the debounce delay."""
        self.clear_error()
        if self._debounce_timer:
            self._debounce_timer.stop()
        if self._current_preview:
            # `call_later` runs the callback inside the error boundary, which a timer does not.
            callback = partial(self.call_later, self._request_preview)
            self._debounce_timer = self.set_timer(_DEBOUNCE_SECONDS, callback)

    def _request_preview(self) -> None:
        goal = self._parse_goal()
        is_changed = goal != self._current_goal
        load_tradeoff = partial(self.learner.goals.what_if, self._deck_name, goal if is_changed else None)
        self.load_in_background(load_tradeoff, partial(self._show_preview, is_changed))

    def _show_initial_preview(self, tradeoff: GoalTradeoff) -> None:
        self._current_preview = tradeoff.marked
        self._show_preview(is_changed=False, tradeoff=tradeoff)
        if self._parse_goal() != self._current_goal:
            self._request_preview()

    def _show_preview(self, is_changed: bool, tradeoff: GoalTradeoff) -> None:
        # Exam recall is measured on a different day and card set, so it is not plotted with mean recall.
        is_comparable = tradeoff.is_exam == bool(self._current_goal.exam)
        current = self._current_preview if is_comparable else None
        proposed = tradeoff.marked if is_changed else None
        self._chart.show_plot(
            partial(plot_goal_tradeoff, tradeoff, current, proposed)
            if tradeoff.points
            else "No cards to study"
        )
        metric_name = "Recall at the exam" if tradeoff.is_exam else "Recall"
        self._chart.border_title = f"{metric_name} against minutes a day"
        legend = {"● now": current, "◆ this goal": proposed}
        labels = [label for label, preview in legend.items() if preview]
        self._chart.border_subtitle = "  ".join([*labels, "faint lines: likely range"])
        self._summary_label.update(self.app.bidi.render_label(tradeoff.marked.summary))

    def _parse_goal(self) -> Goal:
        """Parse the form. A recall above 1 is a percentage."""
        recall = parse_number_input(self._recall_input.value.replace("%", ""), "Recall")
        new_per_day = parse_number_input(self._new_per_day_input.value, "New cards a day")
        if new_per_day is not None and not new_per_day.is_integer():
            raise FlashmtError(f"New cards a day must be a whole number, not {new_per_day:g}.")
        exam_text = self._exam_input.value.strip()
        return Goal(
            recall=round(recall / 100, 6) if recall and recall > 1 else recall,
            new_per_day=None if new_per_day is None else int(new_per_day),
            minutes=parse_number_input(self._minutes_input.value, "Minutes a day"),
            exam=parse_date_input(exam_text, self.learner.today) if exam_text else None,
        )

    @override
    def apply_form(self) -> None:
        if (goal := self._parse_goal()) != self._current_goal:
            self.learner.goals.set_goal(self._deck_name, goal)
            self.app.background_tasks.handle_goal_change()
