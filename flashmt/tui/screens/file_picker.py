"""The screen for selecting a file to import or to mine."""

import os
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar, NamedTuple, override

from rich.filesize import decimal
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from flashmt.errors import FlashmtError
from flashmt.text import escape_control_characters
from flashmt.tui.base import BaseApp, show_user_errors
from flashmt.tui.dialogs.import_preview import open_import_preview
from flashmt.tui.formatting import format_relative_date
from flashmt.tui.screens.base import BaseScreen
from flashmt.tui.widgets.table import Table, TableColumn, TableRow

# Matches the separator before an absolute path that was typed, pasted or dropped after the current directory.
_ABSOLUTE_PATH_START_PATTERN = re.compile(r"""[/\\](?=['"]?(?:/|~/|[A-Z]:\\))(?<!^.)""")


class FilePurpose(NamedTuple):
    """Which files a picker offers, and what it does with the selected one."""

    title: str
    format_names: str
    suffixes: tuple[str, ...]
    open_file: Callable[[BaseApp, Path], None]


class FilePickerScreen(BaseScreen):
    """A path input above a list of its completions. The default `purpose` is an import."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move_by_rows(1)", show=False),
        Binding("up", "move_by_rows(-1)", show=False),
        Binding("tab", "complete_path", "Complete"),
    ]

    def __init__(self, purpose: FilePurpose | None = None) -> None:
        super().__init__()
        self._purpose = purpose or FilePurpose(
            "Import",
            "Anki, CSV, TSV, text, Excel, ODS, Markdown",
            self.collection.import_suffixes,
            open_import_preview,
        )
        self._path_input = Input(_format_input_path(Path.cwd()), select_on_focus=False, classes="search")
        self._path_input.border_title = (
            f"{self._purpose.title}: type, paste or drop a file's path, or pick it below"
        )
        self._table = Table(
            TableColumn("Name"),
            TableColumn("Size", 9, align_right=True),
            TableColumn("Changed", 11),
            empty_message="No file or folder matches",
            classes="panel persistent-cursor",
        )
        self._table.border_subtitle = self._purpose.format_names
        self._table.can_focus = False
        self._entries: list[Path] = []

    @override
    def compose_body(self) -> ComposeResult:
        yield self._path_input
        yield self._table

    @override
    def reload_data(self) -> None:
        directory, partial_name = os.path.split(self._path_input.value)
        entries = _list_matching_entries(
            _expand_path(directory or "."), partial_name.casefold(), self._purpose.suffixes
        )
        if entries != self._entries:
            self._entries = entries
            self._table.show_lazy_rows(len(entries), self._build_row, cursor_index=0)

    @show_user_errors
    def on_input_changed(self) -> None:
        """Update the completions. An absolute path replaces the text before it."""
        if match := _ABSOLUTE_PATH_START_PATTERN.search(self._path_input.value):
            self._path_input.value = self._path_input.value[match.end() :]
        self.reload_data()

    def _build_row(self, index: int) -> TableRow:
        path = self._entries[index]
        display_name = _sanitize_file_name(path.name)
        with suppress(OSError):
            if not path.is_dir():
                status = path.stat()
                today = self.learner.today
                # The study day ends after midnight, so the calendar date can be later than `today`.
                modified_date = min(datetime.fromtimestamp(status.st_mtime, UTC).astimezone().date(), today)
                return TableRow(
                    [display_name, decimal(status.st_size), format_relative_date(modified_date, today)]
                )
        return TableRow([display_name + os.sep, "", ""], is_muted=True)

    def action_move_by_rows(self, row_offset: int) -> None:
        """Move the list's cursor, while the input keeps the focus."""
        self._table.action_move_by_rows(row_offset)

    def action_complete_path(self) -> None:
        """Copy the entry under the cursor to the input."""
        if self._entries:
            self._set_input_path(self._entries[self._table.cursor_index])

    @show_user_errors
    def on_input_submitted(self) -> None:
        """Preview the typed path if it is a file, else open the entry under the cursor."""
        self.reload_data()
        if path := _find_existing_file(self._path_input.value):
            self._purpose.open_file(self.app, path)
        else:
            self.on_table_row_selected()

    @show_user_errors
    def on_table_row_selected(self) -> None:
        """Enter the directory, or preview the file, under the cursor."""
        if not self._entries:
            raise FlashmtError(f"There is no file {self._path_input.value}.")
        path = self._entries[self._table.cursor_index]
        if path.is_dir():
            self._set_input_path(path)
        else:
            self._purpose.open_file(self.app, path)

    def _set_input_path(self, path: Path) -> None:
        self._path_input.value = _format_input_path(path)
        self._path_input.cursor_position = len(self._path_input.value)


def _list_matching_entries(directory: Path, partial_name: str, suffixes: tuple[str, ...]) -> list[Path]:
    """List the files with `suffixes`, then the subdirectories, whose casefolded name has `partial_name`.

    Prefix matches sort first. Hidden entries are omitted unless `partial_name` starts with a dot.
    """
    try:
        with os.scandir(directory) as entries:
            sortable_entries = [
                (entry.is_dir(), not name.startswith(partial_name), name, Path(entry))
                for entry in entries
                if partial_name in (name := entry.name.casefold())
                and (partial_name.startswith(".") or not name.startswith("."))
                and (entry.is_dir() or name.endswith(suffixes))
            ]
    except OSError, ValueError:
        return []
    paths = [path for *_, path in sorted(sortable_entries)]
    if not partial_name and directory != directory.parent:
        paths.append(directory / "..")
    return paths


def _find_existing_file(text: str) -> Path | None:
    """Find the file that `text` names, literally or with the shell quoting of a dropped file's path."""
    candidates = [text.strip()]
    with suppress(ValueError):
        candidates += shlex.split(text)[:1]
    return next((path for path in map(_expand_path, candidates) if os.path.isfile(path)), None)  # noqa: PTH113


def _expand_path(text: str) -> Path:
    # `Path.expanduser` raises on an incomplete ~name.
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111


def _format_input_path(path: Path) -> str:
    path = path.resolve()
    display_path = Path("~", path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else path
    return _sanitize_file_name(str(display_path).rstrip(os.sep)) + (os.sep if path.is_dir() else "")


def _sanitize_file_name(name: str) -> str:
    return escape_control_characters(name.encode(errors="replace").decode())
