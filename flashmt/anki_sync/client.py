"""The stages of a sync with an Anki profile."""

import time
from collections.abc import Iterator
from copy import replace
from pathlib import Path

from flashmt.anki_sync.decks import list_deck_pairs
from flashmt.anki_sync.messages import describe_deletions, describe_first_sync, summarize_pull, summarize_push
from flashmt.anki_sync.profile import AnkiProfile, back_up_profile, open_profile
from flashmt.anki_sync.pull import PullResult, open_pull_transaction, pull_changes
from flashmt.anki_sync.push import push_changes
from flashmt.anki_sync.push_plan import build_push_plan
from flashmt.anki_sync.session import AnkiSession
from flashmt.anki_sync.state import TOKEN_CONFIG_KEY, StateStore, StateUpdate, SyncState
from flashmt.errors import FlashmtError
from flashmt.progress import ProgressCallback
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.pending_rebuild import mark_memory_caches_stale, run_pending_rebuild
from flashmt.scheduler.scheduler import Scheduler
from flashmt.store.events import get_last_event_id, list_card_ids_after_event
from flashmt.sync.remotes import ANKI_ROLE
from flashmt.sync.results import StageResult, SyncConfirmation, SyncResult
from flashmt.sync.scope import update_own_decks
from flashmt.sync.session import run_sync_stages

# Above this, replaying the whole log after the commit is faster, and does not hold the write lock.
_MAX_REFRESHED_CARD_COUNT = 5000


def sync_anki_profile(
    scheduler: Scheduler, path: Path, report: ProgressCallback, confirm: bool | SyncConfirmation
) -> SyncResult:
    """Sync with the collection file `path`. A failure is returned as `SyncResult.error`.

    `confirm` is True to confirm everything, or the confirmation of an earlier result to confirm only that.
    """
    stages = _iter_sync_stages(scheduler, path, report, confirm)
    return run_sync_stages(scheduler.context.db, _format_label(path), stages)


def _format_label(path: Path) -> str:
    return f"Anki {path.parent}"


def _iter_sync_stages(
    scheduler: Scheduler, path: Path, report: ProgressCallback, confirm: bool | SyncConfirmation
) -> Iterator[StageResult]:
    context = scheduler.context
    db = context.db
    _validate_owner(context, path)
    with open_profile(db, path) as profile:
        read_at_seconds = int(time.time())
        run_pending_rebuild(scheduler)
        session = _start_session(context, profile, report)
        if session.is_first and (not confirm or (confirm is not True and confirm.deleted_card_ids)):
            yield StageResult(confirmation=_preview_first_sync(replace(session, is_preview=True)))
            return
        pull = _commit_pull(scheduler, session)
        yield summarize_pull(session, pull)

        report("Planning", 0)
        run_pending_rebuild(scheduler)
        scheduler.ensure_plan(context.get_timestamp().day)
        update_own_decks(db, context.learner_id)
        plan = build_push_plan(session, pull)
        confirmed_ids = confirm.deleted_card_ids if isinstance(confirm, SyncConfirmation) else frozenset()
        confirmation = None
        if confirm is not True and plan.deleted_card_ids - confirmed_ids:
            confirmation = describe_deletions(session, plan)
            plan.removed_cards = []
            plan.disabled_cards = []

        state = replace(
            session.state,
            last_event_id=plan.marks.last_event_id,
            last_change_id=plan.marks.last_change_id,
            read_at_seconds=read_at_seconds,
            type_digests=list(session.type_digests.items()),
            deck_pairs=list_deck_pairs(session),
            missing_media_names=sorted(plan.missing_media_names),
        )
        links = session.store.get_card_links("card_id", pull.signatures).values()
        update = StateUpdate(
            state, card_links=[link._replace(signature=pull.signatures[link.card_id]) for link in links]
        )
        if plan.has_writes:
            report("Backing up Anki", 0)
            backup_path = back_up_profile(db, profile)
            if session.is_first:
                yield StageResult(notices=[f"Anki's collection from before this sync is in {backup_path}."])
            push_changes(session, plan, update)
        session.store.apply_update(str(path), update)
        yield replace(summarize_push(plan), confirmation=confirmation)


def _validate_owner(context: LearnerContext, path: Path) -> None:
    """Raise `FlashmtError` if another learner syncs with `path`: each would get the other's answers."""
    query = """SELECT learner.name FROM link JOIN learner ON learner.id = learner_id
        WHERE address = ? AND role = ? AND learner_id != ? AND NOT deleted"""
    if name := context.db.fetch_value(query, str(path), ANKI_ROLE, context.learner_id):
        raise FlashmtError(f"The learner “{name}” syncs with this Anki profile. A profile has one learner.")


def _start_session(context: LearnerContext, profile: AnkiProfile, report: ProgressCallback) -> AnkiSession:
    """Load the state. A collection that has replaced the synced one at the same path has none."""
    address = str(profile.path)
    store = StateStore(context.db, context.learner_id)
    token = profile.collection.get_config(TOKEN_CONFIG_KEY)
    if store.load_state(address):
        store.recover_pending_update(address, token)
    state = store.load_state(address)
    query = """SELECT EXISTS (SELECT 1 FROM anki_card WHERE learner_id = ?1) AND NOT EXISTS (
        SELECT 1 FROM anki_card WHERE learner_id = ?1
        AND (anki_id IN (SELECT id FROM anki.cards) OR anki_id IN (SELECT oid FROM anki.graves)))"""
    if (
        state
        and (token is None or token != state.token)
        and context.db.fetch_value(query, context.learner_id)
    ):
        state = None
    return AnkiSession(context, profile, store, state or SyncState(), report, is_first=state is None)


def _preview_first_sync(session: AnkiSession) -> SyncConfirmation:
    with open_pull_transaction(session) as media_importer:
        session.store.clear_state()
        pull = pull_changes(session, media_importer)
        update_own_decks(session.db, session.learner_id)
        return describe_first_sync(session, pull, build_push_plan(session, pull))


def _commit_pull(scheduler: Scheduler, session: AnkiSession) -> PullResult:
    """Merge Anki's changes. A first sync also saves the profile as the learner's only Anki remote."""
    db = session.db
    path = session.profile.path
    with open_pull_transaction(session) as media_importer:
        if session.is_first:
            session.store.clear_state()
            session.store.save_state(str(path), session.state)
            db.execute("DELETE FROM link WHERE learner_id = ? AND role = ?", session.learner_id, ANKI_ROLE)
            db.execute(
                """INSERT INTO link (learner_id, address, role, name, label, adopted)
                VALUES (?, ?, ?, ?, ?, '{}')""",
                *(session.learner_id, str(path), ANKI_ROLE, path.parent.name, _format_label(path)),
            )
        last_event_id = get_last_event_id(db)
        pull = pull_changes(session, media_importer)
        card_ids = list_card_ids_after_event(db, session.learner_id, last_event_id)
        if len(card_ids) > _MAX_REFRESHED_CARD_COUNT or (session.is_first and pull.answer_count):
            mark_memory_caches_stale(db, after_event_id=last_event_id)
        elif card_ids:
            db.invalidate_cache()
            scheduler.memory_cache.refresh_cards(card_ids)
    return pull
