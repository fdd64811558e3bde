"""Undoing the last import: a dry run, a confirmation with its counts, and the undo."""

from flashmt.import_export.types import ImportUndoSummary
from flashmt.tui.base import BaseApp
from flashmt.tui.dialogs.common import ConfirmDialog
from flashmt.tui.dialogs.progress import ProgressDialog


def create_import_undo_dialog(app: BaseApp) -> ProgressDialog[ImportUndoSummary]:
    """Return the dialog that starts the workflow with a dry run."""

    def show_result(summary: ImportUndoSummary) -> None:
        app.open_route("decks")
        app.notify(f"Undid the import of {summary}")

    def start_undo() -> None:
        dialog = ProgressDialog("Undoing", lambda report: app.collection.undo_import(), show_result)
        app.call_later(app.push_screen, dialog)  # The confirmation must close first.

    def confirm_undo(summary: ImportUndoSummary) -> None:
        app.push_screen(ConfirmDialog("Undo the last import?", str(summary), "Undo", start_undo))

    return ProgressDialog("Reading", lambda report: app.collection.undo_import(dry_run=True), confirm_undo)
