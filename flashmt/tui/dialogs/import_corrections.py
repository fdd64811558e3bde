"""The dialog that asks which rows of an import are corrections of existing cards."""

from collections.abc import Callable
from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Label, OptionList

from flashmt.import_export.types import SuggestedCorrection
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.widgets.form import create_hint_label

_PROMPT = (
    "These rows resemble cards that you have. A marked row replaces the old card and keeps its history. "
    "Any other row becomes a new card."
)


class ImportCorrectionsDialog(BaseDialog):
    """Lists `suggestions`, and passes the numbers of the selected ones to `on_submit`."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit_form", show=False, priority=True),
        Binding("space", "toggle_highlighted", show=False),
        Binding("a", "toggle_all", show=False),
    ]

    def __init__(
        self, suggestions: list[SuggestedCorrection], on_submit: Callable[[list[int]], object]
    ) -> None:
        super().__init__("Corrections or new cards?", "Import", close_label="Back")
        self._submit_callback = on_submit
        self._suggestions = suggestions
        self._selected_indices: set[int] = set()
        # `SelectionList` is not used because it shows the state of a row only by colour.
        self._option_list = OptionList(*map(self._render_row, range(len(suggestions))), compact=True)
        self._option_list.highlighted = 0

    @override
    def compose_body(self) -> ComposeResult:
        yield Label(_PROMPT, classes="paragraph")
        yield create_hint_label("space marks a row, a marks all")
        yield self._option_list

    def _render_row(self, index: int) -> Content:
        suggestion = self._suggestions[index]
        marker = "[x] replace " if index in self._selected_indices else "[ ] new card"
        return self.app.bidi.render_label(f"{marker}  {suggestion.old_text}  →  {suggestion.new_text}")

    def _toggle_rows(self, indices: set[int]) -> None:
        self._selected_indices ^= indices
        for index in indices:
            self._option_list.replace_option_prompt_at_index(index, self._render_row(index))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Toggle the clicked row."""
        self._toggle_rows({event.option_index})

    def action_toggle_highlighted(self) -> None:
        """Toggle the row under the cursor."""
        self._toggle_rows({self._option_list.highlighted or 0})

    def action_toggle_all(self) -> None:
        """Select all rows, or none if all are selected."""
        indices = set(range(len(self._suggestions)))
        self._toggle_rows(indices - self._selected_indices or indices)

    @override
    def action_submit_form(self) -> None:
        if self.is_active:
            self.dismiss()
            self._submit_callback([self._suggestions[index].number for index in self._selected_indices])
