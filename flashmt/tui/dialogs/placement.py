"""The offer of a placement test, and the dialogs that start one."""

from functools import partial

from flashmt.errors import FlashmtError
from flashmt.tui.base import BaseApp
from flashmt.tui.dialogs.common import ConfirmDialog
from flashmt.tui.routes import ROUTES
from flashmt.tui.session import PlacementSession
lazy from flashmt.tui.dialogs.progress import ProgressDialog

_PROMPT = (
    "Say for some 40 words whether you know them, which takes about three minutes. Afterwards the words that "
    "you probably know wait, and the others come first."
)
_OFFER = f"Know some already? Press {ROUTES['placement'].key} for a three-minute placement test."
_OFFER_TIMEOUT_SECONDS = 15


def create_placement_dialog(app: BaseApp, deck_name: str | None = None) -> ConfirmDialog:
    """Create the dialog that starts a placement test of `deck_name`, by default of the current deck."""
    deck_names = app.collection.decks.names()
    if not deck_names:
        raise FlashmtError("There is no deck yet.")
    deck_name = deck_name or (app.current_deck if app.current_deck in deck_names else deck_names[0])
    return ConfirmDialog(f"Placement: {deck_name}", _PROMPT, "Begin", partial(_start_test, app, deck_name))


def get_placement_offer(app: BaseApp, deck_name: str) -> str:
    """Return the offer of a placement test of `deck_name`, or "" if none is recommended."""
    return _OFFER if deck_name and app.learner.placement(deck_name).is_recommended else ""


def notify_placement_offer(app: BaseApp, deck_name: str, message: str = "") -> None:
    """Display `message`, followed by the offer of a placement test of `deck_name` if one is recommended."""
    if offer := get_placement_offer(app, deck_name):
        app.notify(f"{message}\n{offer}".lstrip(), timeout=_OFFER_TIMEOUT_SECONDS)
    elif message:
        app.notify(message)


def _start_test(app: BaseApp, deck_name: str) -> None:
    def open_session(_: None = None) -> None:
        app.open_route("study", PlacementSession(app.learner, deck_name))

    app.clear_notifications()
    app.learner.choices.ensure_subscribed([deck_name])
    placement = app.learner.placement(deck_name)
    if placement.languages:
        app.push_screen_later(ProgressDialog(f"Placement: {deck_name}", placement.prepare, open_session))
    else:
        open_session()
