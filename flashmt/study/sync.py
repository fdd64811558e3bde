"""`Learner.sync`: sync one learner with their personal target, their classes and their Anki profile."""

from importlib.util import find_spec
from pathlib import Path

from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.scheduler.scheduler import Scheduler
from flashmt.sync.remotes import (
    ANKI_ROLE,
    LEARNER_ROLE,
    PERSONAL_ROLE,
    TEACHER_ROLE,
    get_addresses_by_role,
    list_remotes,
    remove_remote,
)
from flashmt.sync.results import SyncConfirmation, SyncResult, TransferCounts
lazy from flashmt.anki_sync.client import sync_anki_profile
lazy from flashmt.anki_sync.profile import resolve_collection_path
lazy from flashmt.anki_sync.state import StateStore
lazy from flashmt.classroom.client import sync_class_remote
lazy from flashmt.store.models import Link
lazy from flashmt.sync.client import set_personal_remote, sync_personal_remote

__all__ = ["LearnerSync", "Link", "SyncConfirmation", "SyncResult"]

# In this order, what one remote delivers is passed on to the next within the same run.
_ROLES_IN_SYNC_ORDER = (LEARNER_ROLE, PERSONAL_ROLE, ANKI_ROLE, TEACHER_ROLE)
_MISSING_EXTRA_MESSAGE = "A sync with Anki needs the anki extra: install flashmt[anki]."


class LearnerSync:
    """The sync API of one learner."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context

    def links(self) -> list[Link]:
        """Return the remotes in sync order: joined classes, the personal target, Anki, taught classes."""
        remotes = list_remotes(self._context.db, self._context.learner_id)
        return sorted(remotes, key=lambda remote: _ROLES_IN_SYNC_ORDER.index(remote.role))

    def run(
        self,
        target: str | None = None,
        report: ProgressCallback = ignore_progress,
        *,
        name: str | None = None,
        confirm: bool = False,
    ) -> list[SyncResult]:
        """Sync with every remote, and return one result for each. A failure does not stop the others.

        Args:
            target: A directory or a postgresql:// URL, which becomes the personal target.
            report: The progress callback.
            name: The learner's name on `target`, if it differs from the local name.
            confirm: As for `run_anki`.

        Raises:
            FlashmtError: `target` is unusable, `name` is given without `target`, or there is no remote.
        """
        if target is not None:
            set_personal_remote(self._context, str(target), name)
        elif name is not None:
            raise FlashmtError("A name for the learner goes with a target. Give the directory or URL too.")
        if self._get_addresses().keys() == {ANKI_ROLE}:  # This avoids importing SQLModel for `links`.
            return [self.run_anki(None, report, confirm=confirm)]
        remotes = self.links()
        if not remotes:
            raise FlashmtError("There is nothing to sync with yet. Name a directory or a postgresql:// URL.")
        results = {remote.address: self._sync_remote(remote, report, confirm) for remote in remotes}
        remotes_by_role = {remote.role: remote for remote in remotes}
        anki_remote, personal_remote = map(remotes_by_role.get, (ANKI_ROLE, PERSONAL_ROLE))
        if anki_remote and personal_remote and results[anki_remote.address].received != TransferCounts():
            first = results[personal_remote.address]
            if not first.error:  # Pass on what Anki has delivered.
                second = sync_personal_remote(self._scheduler, personal_remote, report)
                results[personal_remote.address] = first.combine_with(second)
        return list(results.values())

    def run_anki(
        self,
        profile: str | Path | None = None,
        report: ProgressCallback = ignore_progress,
        *,
        confirm: bool | SyncConfirmation = False,
    ) -> SyncResult:
        """Sync both ways with an Anki profile. After its first sync, `run` includes it.

        A first sync, and a deletion in Anki, are left undone and described in `SyncResult.confirmation`
        unless they are confirmed.

        Args:
            profile: A profile directory or its `collection.anki2`. None is the saved profile.
            report: The progress callback.
            confirm: True confirms everything. The `confirmation` of an earlier result confirms only that.

        Raises:
            FlashmtError: `profile` is not a profile, or the `anki` package is not installed.
        """
        if not find_spec("anki"):
            raise FlashmtError(_MISSING_EXTRA_MESSAGE)
        path = Path(self._get_anki_address()) if profile is None else resolve_collection_path(profile)
        return sync_anki_profile(self._scheduler, path, report, confirm)

    def forget_anki_profile(self) -> str:
        """Stop syncing with the Anki profile and return its label. No data is deleted on either side."""
        address = self._get_anki_address()
        [remote] = (remote for remote in self.links() if remote.address == address)
        with self._context.db.transaction():
            remove_remote(self._context.db, remote)
            StateStore(self._context.db, self._context.learner_id).clear_state()
        return remote.label

    def forget_personal_target(self) -> str:
        """Remove the personal target and return its label. No data is deleted on either side."""
        for remote in self.links():
            if remote.role == PERSONAL_ROLE:
                remove_remote(self._context.db, remote)
                return remote.label
        raise FlashmtError("There is no personal target to forget.")

    def _get_addresses(self) -> dict[str, str]:
        return get_addresses_by_role(self._context.db, self._context.learner_id)

    def _get_anki_address(self) -> str:
        if (address := self._get_addresses().get(ANKI_ROLE)) is None:
            raise FlashmtError("No Anki profile is synced. Give one with `flashmt sync --anki PATH`.")
        return address

    def _sync_remote(self, remote: Link, report: ProgressCallback, confirm: bool) -> SyncResult:
        if remote.role == ANKI_ROLE:
            if not find_spec("anki"):
                return SyncResult(remote.label, error=_MISSING_EXTRA_MESSAGE)
            return self.run_anki(None, report, confirm=confirm)
        if remote.role == PERSONAL_ROLE:
            return sync_personal_remote(self._scheduler, remote, report)
        return sync_class_remote(self._scheduler, remote, report)
