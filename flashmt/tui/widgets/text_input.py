"""The base of the inputs in which words are typed."""

from rich.text import Text
from textual.widgets import Input

from flashmt.tui.base import ErrorBoundary


class TextInput(ErrorBoundary, Input):
    """An input that displays right-to-left text in visual order while the cursor is at its end.

    Textual draws the cursor and the selection at logical offsets, so they require logical order elsewhere.
    """

    def on_mount(self) -> None:
        """Install the reordering, as the hook through which Textual passes the displayed text."""
        self.highlighter = self._reorder_text  # type: ignore[assignment]

    def _reorder_text(self, text: Text) -> Text:
        is_editing = self.has_focus and not self.cursor_at_end and self.selected_text != self.value
        if is_editing or text.cell_len >= self.size.width:
            return text
        visual_text = self.app.bidi.reorder_line(text)
        return Text(visual_text.plain, no_wrap=True, overflow="ignore", end="")
