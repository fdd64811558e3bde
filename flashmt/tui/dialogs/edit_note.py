"""The dialog for editing a note's fields and tags."""

from typing import ClassVar, override

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import Key
from textual.widgets import TextArea

from flashmt.text import escape_control_characters
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.widgets.form import create_form_row, create_hint_label, create_text_input


class FieldEditor(TextArea):
    """A multi-line form input. The arrow keys move the focus from its first and last lines."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+j", "insert_newline", show=False)]

    def __init__(self, text: str) -> None:
        super().__init__(escape_control_characters(text), compact=True, highlight_cursor_line=False)
        self._initial_text = self.text

    @property
    def is_modified(self) -> bool:
        """Whether the text differs from its initial value."""
        return self.text != self._initial_text

    def on_mount(self) -> None:
        """Move the cursor to the end of the text."""
        self.move_cursor(self.document.end)

    def on_key(self, event: Key) -> None:
        """Let Enter bubble to the dialog, which submits the form."""
        if event.key == "enter":
            event.prevent_default()

    def action_insert_newline(self) -> None:
        """Insert a line break at the cursor."""
        self.insert("\n")

    @override
    def action_cursor_down(self, select: bool = False) -> None:
        if not select and self.navigator.is_last_wrapped_line(self.cursor_location):
            self.screen.focus_next()
        else:
            super().action_cursor_down(select)

    @override
    def action_cursor_up(self, select: bool = False) -> None:
        if not select and self.navigator.is_first_wrapped_line(self.cursor_location):
            self.screen.focus_previous()
        else:
            super().action_cursor_up(select)


class EditNoteDialog(BaseDialog):
    """Edits the note `note_id`. Only modified fields are written."""

    def __init__(self, note_id: int) -> None:
        super().__init__("Edit")
        self._note = self.collection.notes.get(note_id)
        self._field_editors = {field.name: FieldEditor(field.text) for field in self._note.fields}
        self._tags_input = create_text_input(" ".join(self._note.tags))

    @override
    def compose_body(self) -> ComposeResult:
        for field in self._note.fields:
            label = f"{field.name} (HTML)" if field.is_html else field.name
            yield create_form_row(label, self._field_editors[field.name])
        yield create_form_row("Tags", self._tags_input)
        yield create_hint_label("The card keeps its progress. ctrl+j starts a new line.")

    @override
    def apply_form(self) -> None:
        changed_fields = {
            name: editor.text for name, editor in self._field_editors.items() if editor.is_modified
        }
        are_tags_changed = self._tags_input.value != escape_control_characters(" ".join(self._note.tags))
        if changed_fields or are_tags_changed:
            tags = self._tags_input.value.split() if are_tags_changed else None
            self.collection.notes.edit(self._note.id, changed_fields, tags)
