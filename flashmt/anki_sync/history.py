"""Pair each card's local answers with Anki's review log, so that each side gets those that it lacks once.

Nothing records which answers were sent. A row's id is the time of its answer, or the next unused
millisecond, so the pairs follow from the two logs alone. An interrupted sync therefore repeats no answer.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from flashmt.anki_sync.session import AnkiSession
from flashmt.anki_sync.state import CardLink
from flashmt.bulk import find_indices, select_integer_columns
from flashmt.formats.bundle import INTERVAL_PSEUDO_RATING, RESET_PSEUDO_RATING, NoteBundle
from flashmt.import_export.history import append_history
from flashmt.store.database import ID_LIST, encode_json_array
from flashmt.store.events import ACTIVE_EVENT_SQL, IMPORT_DEVICE_ID, EventKind

_SHOWING_PSEUDO_RATING = -2
_PENDING_USN = -1
"""The `usn` of a row that Anki has not synced yet."""


class LocalLog(NamedTuple):
    """Integer arrays of the reviews, resets and intervals of some cards, ordered by card and sequence."""

    card_id: np.ndarray
    sequence: np.ndarray
    time: np.ndarray
    day: np.ndarray
    rating: np.ndarray
    """With the pseudo ratings of a bundle's review log, or `_SHOWING_PSEUDO_RATING`."""
    duration: np.ndarray
    is_imported: np.ndarray
    is_active: np.ndarray

    def select_rows(self, selection: np.ndarray) -> LocalLog:
        """Return the rows that the mask or index array `selection` selects."""
        return LocalLog(*(column[selection] for column in self))


class LogPairing(NamedTuple):
    """The result of `pair_logs`."""

    bundle: NoteBundle
    card_ids: list[int]
    """The local id of each card of `bundle`."""
    local: LocalLog
    row_ids: np.ndarray
    """The id of the paired row of Anki's for each row of `local`, or 0."""
    is_new: np.ndarray
    """Whether the local log lacks each row of the bundle's review log."""


@dataclass
class HistoryPullResult:
    """The result of `pull_history`."""

    answer_count: int = 0
    answered_card_ids: set[int] = field(default_factory=set)


def read_local_log(session: AnkiSession, card_ids: Collection[int]) -> LocalLog:
    """Read the events of `card_ids`, including undone ones, but without those of an undone import."""
    rating_sql = f"""CASE kind WHEN {EventKind.RESET} THEN {RESET_PSEUDO_RATING}
        WHEN {EventKind.INTERVAL} THEN {INTERVAL_PSEUDO_RATING}
        ELSE coalesce(nullif(rating, 0), {_SHOWING_PSEUDO_RATING}) END"""
    expressions = "card_id", "sequence", "time", "day", rating_sql, "max(coalesce(duration, 0), 0)"
    log = LocalLog(
        *select_integer_columns(
            session.db.connection,
            (*expressions, f"device = {IMPORT_DEVICE_ID}", ACTIVE_EVENT_SQL),
            f"""event INDEXED BY event_identity
            WHERE learner_id = ? AND card_id IN {ID_LIST} AND kind <= {EventKind.INTERVAL}""",
            session.learner_id,
            encode_json_array(card_ids),
        )
    )
    log = log.select_rows((log.is_active == 1) | (log.is_imported == 0))
    return log.select_rows(np.lexsort((log.sequence, log.card_id)))


def pair_logs(session: AnkiSession, links: Collection[CardLink]) -> LogPairing:
    """Pair the two logs of the cards `links`, one to one."""
    card_id_by_anki_id = {link.anki_id: link.card_id for link in links}
    bundle = session.read_bundle(card_id_by_anki_id, include_history=True)
    card_ids = [card_id_by_anki_id[card.anki_id or 0] for card in bundle.cards]
    local = read_local_log(session, card_ids)
    log = bundle.review_log
    log_card_ids = np.array(card_ids, np.int64)[log["card"]]
    row_ids = np.zeros(len(local.time), np.int64)
    is_new = np.ones(len(log), bool)
    if len(log) and len(local.time):
        # Of several events with one time, at most one has a row with exactly that id.
        order = np.argsort(-local.is_active, kind="stable")
        indices = find_indices(log["time"], local.time[order])
        is_equal = (indices >= 0) & (log_card_ids[indices] == local.card_id[order])
        is_equal &= log["rating"][indices] == local.rating[order]
        log_indices, first_indices = np.unique(indices[is_equal], return_index=True)
        row_ids[order[is_equal][first_indices]] = log["time"][log_indices]
        is_new[log_indices] = False
        _pair_displaced_rows(session, local, row_ids, log, log_card_ids, is_new)
    return LogPairing(bundle, card_ids, local, row_ids, is_new)


def pull_history(session: AnkiSession, pairing: LogPairing, changed_card_ids: set[int]) -> HistoryPullResult:
    """Append the rows that the local log lacks. `changed_card_ids` are the cards whose signature changed."""
    bundle, card_ids, local, _, is_new = pairing
    log = bundle.review_log
    log_card_ids = np.array(card_ids, np.int64)[log["card"]]
    studied_ids = set(local.card_id[local.is_imported == 0].tolist())
    # The reader infers rows that Anki's log lacks. They must not override what happened here.
    is_new = is_new & ~((log["rating"] == INTERVAL_PSEUDO_RATING) & np.isin(log_card_ids, local.card_id))
    for index in np.flatnonzero(is_new & (log["rating"] == RESET_PSEUDO_RATING)).tolist():
        if log_card_ids[index] in studied_ids:
            query = "SELECT count(*) FROM anki.revlog WHERE id = ? AND ease = 0"
            is_new[index] = session.db.fetch_value(query, int(log["time"][index]))
    schedules = [
        schedule
        for schedule in bundle.schedules
        if (card_id := card_ids[schedule.card_index]) in changed_card_ids or card_id not in studied_ids
    ]
    append_history(
        session.context, NoteBundle(review_log=log, schedules=schedules), card_ids, is_new, session.report
    )
    is_answer = is_new & (log["rating"] > RESET_PSEUDO_RATING)
    return HistoryPullResult(int(is_answer.sum()), set(log_card_ids[is_answer].tolist()))


def list_retractable_row_ids(session: AnkiSession, pairing: LogPairing) -> list[int]:
    """Return Anki's rows for undone answers, unless Anki has synced them: a row's deletion does not sync."""
    row_ids = pairing.row_ids[(pairing.local.is_active == 0) & (pairing.row_ids != 0)]
    query = f"SELECT id FROM anki.revlog WHERE id IN {ID_LIST} AND +usn = {_PENDING_USN}"
    return [row_id for (row_id,) in session.db.fetch_rows(query, encode_json_array(row_ids.tolist()))]


def _pair_displaced_rows(
    session: AnkiSession,
    local: LocalLog,
    row_ids: np.ndarray,
    log: np.ndarray,
    log_card_ids: np.ndarray,
    is_new: np.ndarray,
) -> None:
    """Pair the events whose row has a later id because every id from their time on was in use.

    This updates `row_ids` and `is_new`.
    """
    event_indices = np.flatnonzero((row_ids == 0) & (local.rating >= RESET_PSEUDO_RATING))
    log_indices = np.flatnonzero(is_new & np.isin(log_card_ids, local.card_id[event_indices]))
    indices_by_key = defaultdict(list)
    for index in log_indices.tolist():
        indices_by_key[log_card_ids[index], log["rating"][index]].append(index)
    for event_index in event_indices[np.argsort(-local.is_active[event_indices], kind="stable")].tolist():
        time_ms = int(local.time[event_index])
        candidates = indices_by_key.get((local.card_id[event_index], local.rating[event_index]), [])
        index = next((index for index in candidates if log["time"][index] >= time_ms), -1)
        if index >= 0 and (row_id := int(log["time"][index])) in session.find_used_revlog_range(time_ms):
            candidates.remove(index)
            row_ids[event_index] = row_id
            is_new[index] = False
