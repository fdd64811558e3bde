"""A member's sync with a hub: download the decks and the fit, and upload the events on those decks."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from typing import Any

from flashmt.classroom.content import fetch_hub_updates
from flashmt.classroom.hub import KNOWLEDGE_KEY, Hub, HubCard, HubDeck, HubFit
from flashmt.classroom.member_snapshot import MEMBER_SNAPSHOT_FORMAT_VERSION, MemberSnapshot, parse_hub_prior
from flashmt.classroom.provenance import filter_class_card_ids
from flashmt.classroom.records import (
    diff_member_events,
    get_member_snapshot_fingerprint,
    save_member_snapshot,
    save_planned_recalls,
    update_member_sync_time,
    upload_member_events,
)
from flashmt.memory.model import MEMORY_MODEL_VERSION
from flashmt.planner.allocation import MAX_EXAM_HORIZON_DAYS
from flashmt.progress import ProgressCallback
from flashmt.scheduler.deck_config import Goal
from flashmt.scheduler.fit_integrity import is_population_damaged
from flashmt.scheduler.goals import GoalManager
from flashmt.scheduler.history import load_card_histories
from flashmt.scheduler.population import save_population_prior
from flashmt.scheduler.scheduler import Scheduler
from flashmt.scheduler.subscriptions import ensure_subscribed
from flashmt.store.cards import get_learner_cards
from flashmt.store.database import Database
from flashmt.store.fits import ItemRow, upsert_item_rows
from flashmt.store.knowledge import save_knowledge_fits
from flashmt.store.models import Link
from flashmt.sync.apply import apply_changesets
from flashmt.sync.changeset import EVENT_BATCH_KIND, SYNCED_EVENT_COLUMNS, RowBatch, split_sync_batches
from flashmt.sync.media import download_media, resolve_media_name_collisions
from flashmt.sync.media_scan import scan_media_directory
from flashmt.sync.notices import summarize_merge
from flashmt.sync.remotes import save_remote
from flashmt.sync.results import StageResult, TransferCounts

# The stored keys of a member's sync state, `Link.adopted`.
_REVISIONS_KEY = "editions"  # the content revisions that have been merged
_EXAMS_KEY = "exams"  # `str(exam)` by `str(deck_id)`, as of the last sync
_FIT_TIME_KEY = "fitted"  # the time of the fit that has been applied


def iter_member_sync_stages(
    scheduler: Scheduler, remote: Link, hub: Hub, report: ProgressCallback
) -> Iterator[StageResult]:
    """Run a member's sync with `hub`, yielding the result of each stage once it is committed."""
    db = scheduler.context.db
    member_id = hub.require_member().id

    report("Fetching", 0)
    with hub.open_read_transaction():
        decks = hub.list_decks()
        cards = hub.list_cards()
        fit = hub.get_latest_fit()
        revisions, batches = fetch_hub_updates(db, hub, remote.adopted.get(_REVISIONS_KEY, ()))
    yield StageResult(notices=scan_media_directory(db, report, hub.object_store).notices)
    yield _apply_hub_batches(scheduler, hub, batches, report)

    with db.transaction():
        notices = _apply_deck_updates(scheduler, decks, remote.adopted.get(_EXAMS_KEY, {}))
        exams = {str(deck.id): str(deck.exam) for deck in decks}
        remote = _update_sync_state(db, remote, {_REVISIONS_KEY: revisions, _EXAMS_KEY: exams})
    yield StageResult(notices=notices)

    if fit.time != remote.adopted.get(_FIT_TIME_KEY, 0) or is_population_damaged(
        db, scheduler.context.learner_id
    ):
        report("Taking in the class's fit", 0)
        _apply_hub_fit(scheduler, hub, cards, fit)
        _update_sync_state(db, remote, {_FIT_TIME_KEY: fit.time})

    yield from _iter_event_stages(scheduler, hub, cards, fit, report)
    save_planned_recalls(
        hub, member_id, {deck.id: _compute_planned_recall(scheduler, deck) for deck in decks}
    )
    yield summarize_merge(db, resolve_media_name_collisions(db))
    yield StageResult(received=TransferCounts(media=download_media(db, hub.object_store, report)))


def _update_sync_state(db: Database, remote: Link, values: dict[str, Any]) -> Link:
    """Return `remote` with `values` added to its sync state, and save it if that is a change."""
    sync_state = remote.adopted | values
    if sync_state == remote.adopted:
        return remote
    updated_remote = Link(**remote.model_dump(exclude={"adopted"}), adopted=sync_state)
    save_remote(db, updated_remote)
    return updated_remote


def _apply_hub_batches(
    scheduler: Scheduler, hub: Hub, batches: list[RowBatch], report: ProgressCallback
) -> StageResult:
    changeset_name = f"class {hub.id:x}"  # stored in receipts
    merge_result = apply_changesets(scheduler, {changeset_name: batches}, report)
    return summarize_merge(scheduler.context.db, merge_result)


def _iter_event_stages(
    scheduler: Scheduler, hub: Hub, cards: Sequence[HubCard], fit: HubFit, report: ProgressCallback
) -> Iterator[StageResult]:
    """Exchange the events on the published cards that the member studies, and update their snapshot."""
    context = scheduler.context
    db = context.db
    member_id = hub.require_member().id
    studied_deck_ids = {config.deck_id for config in context.deck_configs.studied_decks}
    shared_card_ids = filter_class_card_ids(db, hub.id, [card.id for card in cards], studied_deck_ids)
    event_diff = diff_member_events(db, context.learner_id, hub, member_id, shared_card_ids)
    batches = [
        RowBatch(EVENT_BATCH_KIND, SYNCED_EVENT_COLUMNS, events)
        for events in split_sync_batches(event_diff.remote_only)
    ]
    yield _apply_hub_batches(scheduler, hub, batches, report)

    fingerprint = (
        f"{MEMBER_SNAPSHOT_FORMAT_VERSION} {MEMORY_MODEL_VERSION} {fit.time} {event_diff.total_count}"
    )
    if not event_diff.local_only and fingerprint == get_member_snapshot_fingerprint(hub, member_id):
        update_member_sync_time(hub, member_id, db.get_time_ms())
        return
    histories = load_card_histories(db, context.learner_id, shared_card_ids)
    snapshot = MemberSnapshot.from_histories(histories, cards, fit, context.get_timestamp().day)
    with hub.connection.transaction():
        upload_member_events(hub, member_id, event_diff.local_only, report)
        save_member_snapshot(hub, member_id, db.get_time_ms(), fingerprint, snapshot.to_bytes())
    yield StageResult(sent=TransferCounts(events=len(event_diff.local_only)))


def _compute_planned_recall(scheduler: Scheduler, deck: HubDeck) -> float | None:
    """Return the exam recall that the member's plan expects.

    It is None unless the deck's own goal is the class's exam, and that exam is within the planning horizon.
    """
    context = scheduler.context
    config = context.deck_configs.by_id.get(deck.id)
    if config is None or not config.is_studied or deck.exam is None:
        return None
    if not 0 < (deck.exam - context.get_today()).days <= MAX_EXAM_HORIZON_DAYS:
        return None
    if (config.goal_deck_id, config.goal.exam) != (deck.id, deck.exam):
        return None
    scheduler.ensure_plan(context.get_timestamp().day)
    recall = GoalManager(scheduler).get_progress(config.deck_name).exam_recall
    return None if recall is None else min(max(recall, 0.0), 1.0)


def _apply_deck_updates(
    scheduler: Scheduler, decks: Sequence[HubDeck], previous_exams: Mapping[str, str]
) -> list[str]:
    """Subscribe to new decks and apply changed exam dates, leaving other settings alone. Return notices."""
    context = scheduler.context
    notices = []
    for deck in decks:
        config = context.deck_configs.by_id.get(deck.id)
        previous_exam = previous_exams.get(str(deck.id))
        if config is None or previous_exam == str(deck.exam):
            continue
        deck_name = config.deck_name
        if previous_exam is None:
            ensure_subscribed(context, [deck_name])
            notices.append(f"New deck: “{deck_name}”. The teacher sees your answers to it.")
        if deck.exam and deck.exam > context.get_today() and deck.exam != config.goal.exam:
            GoalManager(scheduler).set_goal(deck_name, Goal(exam=deck.exam, minutes=config.goal.minutes))
            notices.append(f"The exam on “{deck_name}” is on {deck.exam}.")
        elif deck.exam is None and previous_exam == str(config.goal.exam):
            GoalManager(scheduler).set_goal(deck_name, replace(config.goal, exam=None))
            notices.append(f"The exam on “{deck_name}” is cancelled.")
    return notices


def _apply_hub_fit(scheduler: Scheduler, hub: Hub, cards: Sequence[HubCard], fit: HubFit) -> None:
    """Store the fit's populations and item parameters, and rebuild the member's memory cache."""
    db = scheduler.context.db
    learner_id = scheduler.context.learner_id
    prior = parse_hub_prior(fit)
    # If only one member was tested on a card, and this member saw it on two days, it is this member.
    single_member_ids = [card.id for card in cards if card.deck_mean is not None]
    sole_learner_card_ids = {
        row.id
        for row in get_learner_cards(db, learner_id, single_member_ids)
        if row.progress.first_day != row.progress.last_day
    }
    items = [
        ItemRow(
            card.id,
            card.difficulty,
            card.difficulty_sd,
            learner_id if card.id in sole_learner_card_ids else None,
            card.deck_mean,
        )
        for card in cards
        if card.difficulty is not None and card.difficulty_sd is not None
    ]
    with db.transaction():
        upsert_item_rows(db, items, pooled=True)
        if isinstance(fit.population, dict) and KNOWLEDGE_KEY in fit.population:
            save_knowledge_fits(db, f"class {hub.id:x}", fit.population[KNOWLEDGE_KEY])
        # The difficulties of a fit of another model version are still valid, but its population is not.
        if prior is not None:
            save_population_prior(db, prior, learner_id)
    scheduler.memory_cache.rebuild_from_log()
