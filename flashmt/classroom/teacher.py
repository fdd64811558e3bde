"""`Classroom`: the teacher's API for one class."""

import math
import unicodedata
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date
from functools import partial
from typing import NamedTuple

from flashmt.classroom.client import connect_class_remote, get_remote_endpoint, iter_publish_stages
from flashmt.classroom.confusions import load_class_confusions
from flashmt.classroom.hub import Hub
from flashmt.classroom.members import (
    add_hub_member,
    issue_invitation_url,
    list_hub_members,
    remove_hub_member,
    run_password_transaction,
)
from flashmt.classroom.publishing import clear_hub_deck_exam, upsert_hub_deck, withdraw_hub_deck
from flashmt.classroom.reports import (
    LESSON_SECONDS_PER_WORD,
    ClassData,
    build_class_report,
    build_lesson,
    load_class_data,
)
from flashmt.classroom.results import ClassReport, Lesson
from flashmt.config import resolve_learner_name
from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.scheduler.context import LearnerContext
from flashmt.store.decks import get_deck_key
from flashmt.store.models import Link
from flashmt.sync.postgres import is_local_host
from flashmt.sync.results import SyncResult
lazy from flashmt.classroom.pooled_fit import PooledFit, run_pooled_fit

DEFAULT_LESSON_WORD_COUNT = 20


class Invitation(NamedTuple):
    """A member's name, and the URL with which they join."""

    name: str
    url: str
    """Contains the password, of which no copy is kept."""


class Classroom:
    """A class that the learner teaches, as returned by `learner.classes.room`. Each call connects anew."""

    def __init__(self, context: LearnerContext, remote: Link) -> None:
        self._context = context
        self._remote = remote
        self.name = remote.name

    @property
    def is_local(self) -> bool:
        """Whether the hub's address is a loopback address or socket, which other computers cannot use."""
        endpoint = get_remote_endpoint(self._context.db, self._remote)
        return is_local_host(endpoint.explicit_parameters.get("host", ""))

    def members(self) -> list[str]:
        """Return the names of the invited learners, sorted."""
        with self.connect_hub() as hub:
            return [member.name for member in list_hub_members(hub)]

    def invite(self, names: Sequence[str], host: str | None = None, again: bool = False) -> list[Invitation]:
        """Invite all the learners `names`, or none of them if there is an error.

        Args:
            names: The learners' names, which must differ in more than case.
            host: `HOST[:PORT]` as learners reach the server. None uses the teacher's address.
            again: Replace the password of an existing member, instead of raising `FlashmtError`.
        """
        if isinstance(names, str):
            names = [names]
        names = [resolve_learner_name(self._context.data_directory, name) for name in names]
        if len({name.casefold() for name in names}) < len(names):
            raise FlashmtError("A name is given twice. Each learner needs a different name.")
        endpoint = get_remote_endpoint(self._context.db, self._remote)

        def issue_invitations(hub: Hub, use_hash: bool) -> list[Invitation]:
            invitations = []
            members = list_hub_members(hub, lock_table=True)
            role_by_name = {member.name.casefold(): member.role for member in members}
            for name in names:
                role = role_by_name.get(name.casefold())
                if role and not again:
                    raise FlashmtError(
                        f"“{name}” is in the class already. Another person needs another name, and --again "
                        "replaces a lost invitation."
                    )
                url = issue_invitation_url(
                    hub, endpoint, role or add_hub_member(hub, name), host, use_hash=use_hash
                )
                invitations.append(Invitation(name, url))
            return invitations

        with self.connect_hub() as hub:
            return run_password_transaction(hub, endpoint, partial(issue_invitations, hub))

    def remove(self, name: str) -> None:
        """Revoke a member's access and delete their events from the hub. Their collection is unchanged."""
        name_words = unicodedata.normalize("NFC", name).casefold().split()
        with self.connect_hub() as hub, hub.connection.transaction():
            for member in list_hub_members(hub):
                if member.name.casefold().split() == name_words:
                    remove_hub_member(hub, member)
                    return
            raise FlashmtError(f"“{self.name}” has no learner “{name}”.")

    def publish(
        self,
        deck: str,
        exam: date | None = None,
        report: ProgressCallback = ignore_progress,
        *,
        overwrite: bool = False,
    ) -> SyncResult:
        """Publish `deck` with its sub-decks and media. Later syncs of this computer send its corrections.

        Args:
            deck: The deck's name in the teacher's collection.
            exam: The exam date, which must be after today. None keeps an existing date.
            report: The progress callback.
            overwrite: Discard corrections on the hub that this computer lacks, instead of raising
                `FlashmtError`.
        """
        config = self._context.deck_configs.get_by_name(deck)
        today = self._context.get_today()
        if exam is not None and exam <= today:
            raise FlashmtError(f"An exam must be tomorrow or later, not on {exam}.")
        with self.connect_hub() as hub, hub.connection.transaction():
            upsert_hub_deck(hub, config.deck_id, config.deck_name, today, exam)
            stages = list(iter_publish_stages(self._context, hub, report, overwrite=overwrite))
        return SyncResult.from_stages(self.name, stages)

    def cancel_exam(self, deck: str) -> None:
        """Cancel the exam on `deck`. Members with that exam as their goal return to long-term study."""
        with self.connect_hub() as hub:
            clear_hub_deck_exam(hub, _find_published_deck_id(hub, deck))

    def withdraw(self, deck: str) -> None:
        """Remove `deck` from the members' collections. Publishing it again restores their progress."""
        with self.connect_hub() as hub:
            withdraw_hub_deck(hub, _find_published_deck_id(hub, deck), self._context.db.get_time_ms())

    def report(self, deck: str | None = None, report: ProgressCallback = ignore_progress) -> ClassReport:
        """Return the report on `deck`, or on all published decks, as of each member's last sync."""
        with self.connect_hub() as hub:
            deck_id = None if deck is None else _find_published_deck_id(hub, deck)
            data = load_class_data(hub, deck_id, self._context, report)
            return build_class_report(data, load_class_confusions(hub, hub.list_cards(), deck_id))

    def lesson(
        self,
        words: int | None = None,
        minutes: float | None = None,
        weakest: bool = False,
        deck: str | None = None,
        report: ProgressCallback = ignore_progress,
    ) -> Lesson:
        """Select the words whose review in class today adds the most to exam recall.

        Args:
            words: The lesson's length in words. The default is `DEFAULT_LESSON_WORD_COUNT`.
            minutes: Its length in minutes, as an alternative to `words`.
            weakest: Maximise the weakest member's exam recall instead of the mean.
            deck: The published deck to select from. None means all.
            report: The progress callback.
        """
        if words is not None and minutes is not None:
            raise FlashmtError("Give a lesson's length in words or in minutes, not both.")
        word_count = DEFAULT_LESSON_WORD_COUNT if words is None else words
        if minutes is not None:
            word_count = int(minutes * 60 / LESSON_SECONDS_PER_WORD) if math.isfinite(minutes) else 0
        if word_count < 1:
            argument = f"words={words}" if minutes is None else f"minutes={minutes:g}"
            raise FlashmtError(
                f"A lesson needs at least one word, which takes {LESSON_SECONDS_PER_WORD} seconds; "
                f"got {argument}."
            )
        return build_lesson(self._load_class_data(deck, report), word_count, for_weakest=weakest)

    def fit(self, report: ProgressCallback = ignore_progress) -> PooledFit:
        """Fit the model to all members' answers. They receive the result at their next sync."""
        with self.connect_hub() as hub:
            return run_pooled_fit(self._context.db, hub, self._context.get_timestamp(), report)

    def _load_class_data(self, deck_name: str | None, report: ProgressCallback) -> ClassData:
        with self.connect_hub() as hub:
            deck_id = None if deck_name is None else _find_published_deck_id(hub, deck_name)
            return load_class_data(hub, deck_id, self._context, report)

    def connect_hub(self) -> AbstractContextManager[Hub]:
        """Connect to the class's hub as its teacher."""
        return connect_class_remote(self._context.db, self._remote)


def _find_published_deck_id(hub: Hub, name: str) -> int:
    decks = hub.list_decks()
    for deck in decks:
        if get_deck_key(deck.name) == get_deck_key(name):
            return deck.id
    quoted_names = ", ".join(f"“{deck.name}”" for deck in decks) or "none"
    raise FlashmtError(f"“{name}” is not a published deck. Published decks: {quoted_names}.")
