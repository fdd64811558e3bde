"""`Learner.classes`: join or leave a class, or set one up as its teacher."""

from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.decks import DECK_SEPARATOR, get_deck_key, split_deck_name
from flashmt.store.fits import delete_population
from flashmt.store.models import Link
from flashmt.sync.remotes import LEARNER_ROLE, TEACHER_ROLE, list_remotes, remove_remote, save_remote
from flashmt.sync.results import SyncResult
from flashmt.text import escape_control_characters
lazy from flashmt.classroom.client import HUB_ID_KEY, sync_class_remote
lazy from flashmt.classroom.hub import Hub, connect_hub, create_hub
lazy from flashmt.classroom.teacher import Classroom
lazy from flashmt.store.repair import undelete_cards_and_parents
lazy from flashmt.sync.postgres import PostgresEndpoint


class LearnerClasses:
    """The class API of one learner. Listing and leaving classes work without psycopg."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context
        self._db = scheduler.context.db

    def list_joined_names(self) -> list[str]:
        """Return the names of the classes that the learner has joined."""
        return [remote.name for remote in self._list_remotes(LEARNER_ROLE)]

    def list_taught_names(self) -> list[str]:
        """Return the names of the classes that the learner teaches."""
        return [remote.name for remote in self._list_remotes(TEACHER_ROLE)]

    def fetch_privacy_notice(self, invitation: str) -> str:
        """Describe what joining with the URL `invitation` would share, and with whom. Upload nothing."""
        with connect_hub(PostgresEndpoint.from_url(invitation)) as hub:
            member_name = hub.require_member().name
            deck_names = ", ".join(f"“{deck.name}”" for deck in hub.list_decks()) or "none yet"
        return escape_control_characters(
            f"You are invited to “{hub.name}” as “{member_name}”. Its decks so far: {deck_names}.\n"
            "Its teacher will see what you do with the class's decks, those published later too: each answer "
            "with its grade, time, time zone and forecast, what you flag, suspend, bury, reset or "
            "reschedule, and the exam recall that your plan expects.\n"
            "Other learners see only figures pooled over the class. Your other decks, your answers to them "
            "and your own edits are never sent."
        )

    def join(self, invitation: str, report: ProgressCallback = ignore_progress) -> SyncResult:
        """Save the class of the URL `invitation` as a remote, and sync with it."""
        endpoint = PostgresEndpoint.from_url(invitation)
        with connect_hub(endpoint) as hub:
            hub.require_member()
            remote = self._save_remote(endpoint, hub, LEARNER_ROLE)
            # The learner may have left this class before, and deleted its cards.
            undelete_cards_and_parents(self._db, [card.id for card in hub.list_cards()])
        return sync_class_remote(self._scheduler, remote, report)

    def leave(self, name: str | None = None) -> str:
        """Stop syncing with a class and return its name. Its decks and their progress are kept.

        `name` may be omitted if there is only one class.
        """
        remotes = self._list_remotes(LEARNER_ROLE, TEACHER_ROLE)
        remote = _find_remote_by_name(remotes, name, "You are in no class")
        with self._db.transaction():
            remove_remote(self._db, remote)
            if remote.role == LEARNER_ROLE:
                delete_population(self._db, remote.learner_id)
        return remote.name

    def set_up(self, url: str, name: str | None = None) -> Classroom:
        """Make the empty database at `url` a hub, or connect to the hub that is there as its teacher.

        `name` is the name of a new class, and defaults to the database's name.
        """
        if name is not None and len(split_deck_name(name)) != 1:
            raise FlashmtError(f"A class name must not be empty or contain “{DECK_SEPARATOR}”, got {name!r}.")
        endpoint = PostgresEndpoint.from_url(url)
        create_hub(endpoint, name and split_deck_name(name)[0])
        with connect_hub(endpoint) as hub:
            if not hub.is_teacher:
                raise FlashmtError(f"This is the hub of “{hub.name}”, and that URL is not its teacher's.")
            return Classroom(self._context, self._save_remote(endpoint, hub, TEACHER_ROLE))

    def room(self, name: str | None = None) -> Classroom:
        """Return a class that the learner teaches. `name` may be omitted if there is only one."""
        remote = _find_remote_by_name(self._list_remotes(TEACHER_ROLE), name, "You teach no class")
        return Classroom(self._context, remote)

    def _list_remotes(self, *roles: str) -> list[Link]:
        return [remote for remote in list_remotes(self._db, self._context.learner_id) if remote.role in roles]

    def _save_remote(self, endpoint: PostgresEndpoint, hub: Hub, role: str) -> Link:
        """Save a remote for `hub`. It replaces one for the same hub and role, and keeps its sync state."""
        remote = Link(
            learner_id=self._context.learner_id,
            address=endpoint.address,
            role=role,
            name=hub.name,
            label=hub.name,
            adopted={HUB_ID_KEY: hub.id},
        )
        with self._db.transaction():
            for old_remote in self._list_remotes(role):
                if old_remote.adopted[HUB_ID_KEY] == hub.id:
                    remote.adopted = old_remote.adopted
                    remove_remote(self._db, old_remote)
            save_remote(self._db, remote, endpoint.secrets)
        return remote


def _find_remote_by_name(remotes: list[Link], name: str | None, not_found_message: str) -> Link:
    """Return the remote called `name`, or the only remote if `name` is None."""
    if not remotes:
        raise FlashmtError(
            f"{not_found_message}. `flashmt class --help` tells how to set one up or join one."
        )
    quoted_names = ", ".join(f"“{remote.name}”" for remote in remotes)
    if name is None:
        if len(remotes) > 1:
            raise FlashmtError(f"Name the class: {quoted_names}.")
        return remotes[0]
    for remote in remotes:
        if get_deck_key(remote.name) == get_deck_key(name):
            return remote
    raise FlashmtError(f"{not_found_message} “{name}”. Name one: {quoted_names}.")
