"""The dialog for switching or adding a learner."""

from typing import override

from textual.app import ComposeResult
from textual.widgets import OptionList

from flashmt.tui.base import show_user_errors
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.widgets.form import create_form_row, create_hint_label, create_text_input


class LearnersDialog(BaseDialog):
    """A list of the collection's learners, with an input for a new name."""

    def __init__(self) -> None:
        super().__init__("Who is studying?", "Switch")
        self._learner_names = self.collection.learners()
        self._learner_list = OptionList(
            *map(self.app.bidi.render_label, self._learner_names), compact=True, classes="menu"
        )
        self._learner_list.highlighted = self._learner_names.index(self.learner.name)
        self._new_learner_input = create_text_input(placeholder="tab, then a name")

    @override
    def compose_body(self) -> ComposeResult:
        yield self._learner_list
        yield create_form_row("New learner", self._new_learner_input)
        yield create_hint_label("Learners share the cards. Progress and goals are each one's own.")

    @show_user_errors
    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Switch to the selected learner."""
        self.app.switch_learner(self._learner_names[event.option_index])

    @override
    def action_submit_form(self) -> None:
        highlighted_name = self._learner_names[self._learner_list.highlighted or 0]
        self.app.switch_learner(self._new_learner_input.value.strip() or highlighted_name)
