"""The dialog for exporting cards, a review log or a backup."""

from typing import override

from textual.app import ComposeResult

from flashmt.progress import ProgressCallback
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.widgets.form import create_form_row, create_hint_label, create_text_input
from flashmt.tui.widgets.option_selector import BOOLEAN_LABELS, OptionSelector

_FORMATS_HINT = (
    "The ending names the format: .apkg, .csv, .tsv, .md, revlog.csv, or .flashmt for a whole backup."
)


class ExportDialog(BaseDialog):
    """A form for the export's path and scope. It stays open until the export succeeds."""

    def __init__(self) -> None:
        super().__init__("Export", "Export")
        deck_labels: dict[str | None, str] = {name: name for name in self.collection.decks.names()}
        self._path_input = create_text_input("~/flashmt.apkg")
        self._deck_selector = OptionSelector({None: "all decks"} | deck_labels, None)
        self._history_selector = OptionSelector(BOOLEAN_LABELS, True)

    @override
    def compose_body(self) -> ComposeResult:
        yield create_form_row("File", self._path_input)
        yield create_form_row("Deck", self._deck_selector)
        yield create_form_row("With my reviews", self._history_selector)
        yield create_hint_label(_FORMATS_HINT)

    @override
    def action_submit_form(self) -> None:
        output_path = self._path_input.value.strip()
        deck_name = self._deck_selector.value
        history_owner = self.learner if self._history_selector.value else None

        def run_export(report: ProgressCallback) -> None:
            self.collection.export_file(output_path, deck_name, history_of=history_owner, report=report)

        def handle_success(_: None) -> None:
            self.app.notify(f"Wrote {output_path}.")
            self.action_close_dialog()

        self.app.push_screen(ProgressDialog("Exporting", run_export, handle_success))
