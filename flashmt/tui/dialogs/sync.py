"""The dialog sequences for syncing, also with Anki, and for joining a class."""

from functools import partial

from flashmt.errors import FlashmtError
from flashmt.sync.remotes import ANKI_ROLE
from flashmt.sync.results import SyncConfirmation, SyncResult
from flashmt.tui.base import BaseApp
from flashmt.tui.dialogs.base import BaseDialog
from flashmt.tui.dialogs.common import ConfirmDialog, MessageDialog, PromptDialog
from flashmt.tui.dialogs.progress import ProgressDialog

_SYNC_TARGET_PROMPT = (
    "A folder that your machines can all reach, such as a USB stick or a network drive, or a postgresql:// "
    "URL. It gets all your cards and answers, and is remembered."
)
_ANKI_PROFILE_PROMPT = (
    "The folder of an Anki profile, or its collection.anki2. Close Anki first. You will see what the first "
    "sync changes before it runs."
)


def create_sync_dialog(app: BaseApp) -> BaseDialog:
    """Create a dialog that runs a sync, or that first prompts for a target if no remote is configured."""

    def create_progress_dialog(target: str | None) -> BaseDialog:
        return ProgressDialog(
            "Syncing", partial(app.learner.sync.run, target), partial(_show_sync_results, app)
        )

    def start_sync(target: str) -> None:
        if not target:
            raise FlashmtError("The sync target is empty. Enter a directory or a URL.")
        app.push_screen_later(create_progress_dialog(target))

    if app.learner.sync.links():
        return create_progress_dialog(None)
    return PromptDialog("Sync", _SYNC_TARGET_PROMPT, start_sync, submit_label="Sync")


def create_anki_sync_dialog(app: BaseApp) -> BaseDialog:
    """Create a prompt for an Anki profile, which starts a sync with it."""

    def start_sync(profile: str) -> None:
        if not profile:
            raise FlashmtError("The path is empty. Enter the directory of an Anki profile.")
        app.push_screen_later(_create_anki_progress_dialog(app, profile, confirm=False))

    paths = (remote.address for remote in app.learner.sync.links() if remote.role == ANKI_ROLE)
    return PromptDialog(
        "Sync with Anki", _ANKI_PROFILE_PROMPT, start_sync, next(paths, ""), submit_label="Sync"
    )


def _create_anki_progress_dialog(
    app: BaseApp, profile: str | None, *, confirm: bool | SyncConfirmation
) -> BaseDialog:
    return ProgressDialog(
        "Syncing with Anki",
        lambda report: [app.learner.sync.run_anki(profile, report, confirm=confirm)],
        partial(_show_sync_results, app, anki_profile=profile),
    )


def create_join_dialog(app: BaseApp) -> BaseDialog:
    """Create a prompt for an invitation URL. The privacy notice is confirmed before any data is uploaded."""
    classes = app.learner.classes

    def fetch_privacy_notice(invitation_url: str) -> None:
        fetch_dialog = ProgressDialog(
            "Asking the class",
            lambda report: classes.fetch_privacy_notice(invitation_url),
            partial(request_consent, invitation_url),
        )
        app.push_screen_later(fetch_dialog)

    def request_consent(invitation_url: str, privacy_notice: str) -> None:
        join_dialog = ProgressDialog(
            "Joining", lambda report: [classes.join(invitation_url, report)], partial(_show_sync_results, app)
        )
        start_join = partial(app.push_screen_later, join_dialog)
        app.push_screen(ConfirmDialog("Join the class?", privacy_notice, "Join", start_join))

    return PromptDialog(
        "Join a class", "Paste the URL from your invitation.", fetch_privacy_notice, submit_label="Next"
    )


def _show_sync_results(app: BaseApp, results: list[SyncResult], anki_profile: str | None = None) -> None:
    """Display `results`: in a dialog if there is an error, notice or confirmation, else as a notification."""
    app.background_tasks.start_fit_if_due()
    lines = [
        line
        for result in results
        for line in (result.summary, result.error and f"✗ {result.error}", *result.notices)
        if line
    ]
    if confirmation := next((result.confirmation for result in results if result.confirmation), None):
        is_deletion = bool(confirmation.deleted_card_ids)
        text = "\n".join([*lines, "", confirmation.description]) if is_deletion else confirmation.description
        heading, submit_label = (
            ("Delete in Anki too?", "Delete") if is_deletion else ("Sync with Anki?", "Sync")
        )
        sync_dialog = _create_anki_progress_dialog(app, anki_profile, confirm=confirmation)
        app.push_screen(
            ConfirmDialog(heading, text, submit_label, partial(app.push_screen_later, sync_dialog))
        )
    elif len(lines) > len(results):
        app.push_screen(MessageDialog("Sync", lines))
    else:
        app.notify("\n".join(lines))
