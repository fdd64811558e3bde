"""The dialog for the learner's time budget across all decks."""

import calendar
from typing import override

from textual.app import ComposeResult

from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.parsing import parse_number_input
from flashmt.tui.widgets.form import create_form_row, create_hint_label, create_text_input
from flashmt.tui.widgets.option_selector import OptionSelector

_WEEKDAY_WEIGHT_LABELS = frozendict({1.0: "a full day", 0.5: "half", 0.25: "a quarter", 0.0: "a day off"})


class WeeklyBudgetDialog(BaseDialog):
    """Edits the daily limit, in minutes, and the weight of each weekday."""

    def __init__(self) -> None:
        super().__init__("Your week")
        goals = self.learner.goals
        self._budget_input = create_text_input(goals.budget and f"{goals.budget:g}", "no limit")
        self._weekday_selectors = [_create_weight_selector(weight) for weight in goals.weekdays]

    @override
    def compose_body(self) -> ComposeResult:
        yield create_form_row("Daily limit", self._budget_input)
        for day_name, selector in zip(calendar.day_name, self._weekday_selectors, strict=True):
            yield create_form_row(day_name, selector)
        yield create_hint_label("The limit is in minutes, over all decks. ← → change a day.")

    @override
    def apply_form(self) -> None:
        goals = self.learner.goals
        with goals.begin_transaction():
            goals.budget = parse_number_input(self._budget_input.value, "The limit")
            goals.weekdays = [selector.value for selector in self._weekday_selectors]
        self.app.background_tasks.handle_goal_change()


def _create_weight_selector(current_weight: float) -> OptionSelector[float]:
    labels = dict(_WEEKDAY_WEIGHT_LABELS)
    labels.setdefault(current_weight, f"{current_weight:.0%}")
    return OptionSelector(labels, current_weight)
