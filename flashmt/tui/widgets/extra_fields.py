"""The add form's inputs for the fields of a note type other than its front and back."""

from collections.abc import Mapping, Sequence

from textual.containers import VerticalScroll
from textual.widgets import Input

from flashmt.tui.widgets.form import create_form_row, create_text_input


class ExtraFields(VerticalScroll, can_focus=False, inherit_bindings=False):
    """A scrollable list of labelled inputs. A field's text is kept while other fields are shown."""

    def __init__(self) -> None:
        super().__init__()
        self._inputs: dict[str, Input] = {}
        self._hidden_values: dict[str, str] = {}

    @property
    def values(self) -> dict[str, str]:
        """The text of each shown field that is not blank, by name."""
        return {name: field.value for name, field in self._inputs.items() if field.value.strip()}

    def show_fields(self, names: Sequence[str]) -> None:
        """Show an input for each of `names`."""
        self.display = bool(names)
        if [*names] == [*self._inputs]:
            return
        self._hidden_values |= {name: field.value for name, field in self._inputs.items()}
        self._inputs = {name: create_text_input(self._hidden_values.get(name)) for name in names}
        self.remove_children()
        self.mount_all(create_form_row(name, field) for name, field in self._inputs.items())

    def fill_in(self, values: Mapping[str, str]) -> None:
        """Set each empty input to its text in `values`."""
        for name, field in self._inputs.items():
            field.value = field.value or values.get(name, "")

    def clear_matching(self, values: Mapping[str, str]) -> None:
        """Clear each input that still has its text in `values`."""
        for name, field in self._inputs.items():
            if field.value == values.get(name):
                field.clear()

    def clear_values(self) -> None:
        """Clear all fields, shown or hidden."""
        self._hidden_values.clear()
        self.clear_matching({name: field.value for name, field in self._inputs.items()})
        self.scroll_home(animate=False)
