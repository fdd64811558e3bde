"""A virtualised table: it requests only the visible rows, whereas Textual's `DataTable` stores them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, override

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from flashmt.errors import FlashmtError
from flashmt.tui.base import ErrorBoundary

_COLUMN_GAP = 2
_MIN_FLEXIBLE_WIDTH = 4

type _RowStyleName = Literal["header", "cursor", "muted", "marked"] | None


class TableColumn(NamedTuple):
    """The title and layout of a column. Widths are in cells."""

    title: str
    width: int = 0
    """0 makes the column flexible: such columns divide the remaining width equally."""
    align_right: bool = False
    min_table_width: int = 0
    """The column is hidden if the table is narrower than this."""


class TableRow(NamedTuple):
    """The text of a row, with one cell for each column."""

    cells: Sequence[str]
    is_muted: bool = False
    is_marked: bool = False
    indent: str = ""
    """A prefix that is drawn to the left of the first cell, regardless of the cell's text direction."""


class Table(ErrorBoundary, ScrollView, can_focus=True):
    """A scrollable table with a fixed header and a row cursor."""

    COMPONENT_CLASSES: ClassVar = {"table--header", "table--cursor", "table--muted", "table--marked"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move_by_rows(-1)", show=False),
        Binding("down,j", "move_by_rows(1)", show=False),
        Binding("pageup", "move_by_pages(-1)", show=False),
        Binding("pagedown", "move_by_pages(1)", show=False),
        Binding("home", "move_to_row(0)", show=False),
        Binding("end", "move_to_row(-1)", show=False),
        Binding("enter", "select_row", show=False),
    ]

    class CursorMoved(Message):
        """Posted when the cursor moves or the rows are replaced."""

    class RowSelected(Message):
        """Posted on Enter or a double click."""

    @dataclass
    class HeaderClicked(Message):
        """Posted on a click on a column's title."""

        column_index: int

    def __init__(self, *columns: TableColumn, empty_message: str = "", classes: str = "panel") -> None:
        super().__init__(classes=classes)
        self.columns = columns
        self.empty_message = empty_message
        self.cursor_index = 0
        self.row_count = 0
        self._get_row: Callable[[int], TableRow] = lambda index: TableRow(())
        self._row_style_cache: dict[_RowStyleName, Style] = {}

    def show_lazy_rows(
        self, row_count: int, get_row: Callable[[int], TableRow], cursor_index: int | None = None
    ) -> None:
        """Display `row_count` rows, calling `get_row(index)` on each render. None keeps the cursor index."""
        self.row_count = row_count
        self._get_row = get_row
        self.virtual_size = Size(0, row_count + 1)
        self.move_cursor(self.cursor_index if cursor_index is None else cursor_index)

    def show_rows(self, rows: Sequence[TableRow]) -> None:
        """Display `rows`, keeping the cursor index."""
        self.show_lazy_rows(len(rows), rows.__getitem__)

    def move_cursor(self, index: int) -> None:
        """Move the cursor to `index`, clamped to the valid range, and scroll it into view."""
        self.cursor_index = max(min(index, self.row_count - 1), 0)
        self._scroll_to_cursor()
        self.refresh()
        self.post_message(self.CursorMoved())

    def on_resize(self) -> None:
        """Keep the cursor visible."""
        self._scroll_to_cursor()

    def _scroll_to_cursor(self) -> None:
        top_index = min(max(self.scroll_offset.y, self.cursor_index - self._page_size + 1), self.cursor_index)
        if self.size.height:
            self.scroll_to(y=top_index, animate=False, force=True)

    @property
    def _page_size(self) -> int:
        return max(self.size.height - 1, 1)

    def action_move_by_rows(self, row_offset: int) -> None:
        """Move the cursor down by `row_offset` rows."""
        self.move_cursor(self.cursor_index + row_offset)

    def action_move_by_pages(self, page_offset: int) -> None:
        """Move the cursor down by `page_offset` pages."""
        self.action_move_by_rows(page_offset * self._page_size)

    def action_move_to_row(self, index: int) -> None:
        """Move the cursor to `index`, which counts from the end if negative."""
        self.move_cursor(index % max(self.row_count, 1))

    def action_select_row(self) -> None:
        """Post `RowSelected`, unless the table is empty."""
        if self.row_count:
            self.post_message(self.RowSelected())

    def on_click(self, event: Click) -> None:
        """Post `HeaderClicked` or move the cursor. A double click also selects the row."""
        if (offset := event.get_content_offset(self)) is None:
            return
        if offset.y == 0 and "column" in event.style.meta:
            self.post_message(self.HeaderClicked(event.style.meta["column"]))
        elif offset.y > 0 and (index := self.scroll_offset.y + offset.y - 1) < self.row_count:
            self.move_cursor(index)
            if event.chain == 2:
                self.action_select_row()

    @override
    def render_lines(self, crop: Region) -> list[Strip]:
        self._row_style_cache = {}  # Textual recomputes a style on each lookup, so cache them for one render.
        return super().render_lines(crop)

    @override
    def render_line(self, y: int) -> Strip:
        if y == 0:
            return self._render_row(TableRow([column.title for column in self.columns]), "header")
        index = self.scroll_offset.y + y - 1
        width = self.scrollable_content_region.width
        if index >= self.row_count:
            is_message_line = not self.row_count and y == min(3, self._page_size)
            text = self.empty_message.center(width) if is_message_line else ""
            strip = Strip([Segment(text, self._get_row_style("muted"))])
            return strip.adjust_cell_length(width, self._get_row_style(None))
        try:
            row = self._get_row(index)
        except FlashmtError as error:
            self.app.warn_once(error)
            return Strip.blank(width, self.rich_style)
        if index == self.cursor_index:
            return self._render_row(row, "cursor")
        return self._render_row(row, "marked" if row.is_marked else "muted" if row.is_muted else None)

    def _get_row_style(self, style_name: _RowStyleName) -> Style:
        if style_name not in self._row_style_cache:
            self._row_style_cache[style_name] = (
                self.get_component_rich_style(f"table--{style_name}") if style_name else self.rich_style
            )
        return self._row_style_cache[style_name]

    def _render_row(self, row: TableRow, style_name: _RowStyleName) -> Strip:
        width = self.scrollable_content_region.width
        style = self._get_row_style(style_name)
        visible_columns = {
            index: column
            for index, column in enumerate(self.columns)
            if self.size.width >= column.min_table_width
        }
        free_width = width - 1 - sum(column.width + _COLUMN_GAP for column in visible_columns.values())
        flexible_count = sum(not column.width for column in visible_columns.values())
        flexible_width = max(free_width // max(flexible_count, 1), _MIN_FLEXIBLE_WIDTH)
        cursor_marker = "▌" if style_name == "cursor" else " "
        segments = [Segment("✓" + cursor_marker if row.is_marked else cursor_marker + " ", style)]
        for column_index, column in visible_columns.items():
            indent = "" if column_index else row.indent[-(flexible_width // 2) :]
            cell_width = (column.width or flexible_width) - len(indent)
            cell = self.app.bidi.render_cell(row.cells[column_index], cell_width)
            padding = " " * (cell_width - cell.cell_len)
            text = padding + cell.plain if column.align_right else indent + cell.plain + padding
            click_metadata = Style(meta={"column": column_index}) if style_name == "header" else None
            segments.append(Segment(text + " " * _COLUMN_GAP, style + click_metadata))
        return Strip(segments).adjust_cell_length(width, style)
