"""Read and write the hub's per-member records (events, snapshots, planned recall) and its fit."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from flashmt.classroom.hub import Hub
from flashmt.progress import ProgressCallback
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.events import EventRow
from flashmt.sync.changeset import SYNCED_EVENT_COLUMNS, split_sync_batches

type HubEventValues = tuple[Any, ...]
"""The values of `SYNCED_EVENT_COLUMNS`."""

_EVENT_KEY_LENGTH = 4  # card_id, sequence, device and kind
_EVENT_COLUMNS_SQL = ", ".join(SYNCED_EVENT_COLUMNS)
_EVENT_ARRAY_PLACEHOLDERS = ", ".join(
    f"%b::{'float8' if column == 'forecast' else 'bigint'}[]" for column in SYNCED_EVENT_COLUMNS
)


class EventDiff(NamedTuple):
    """The result of `diff_member_events`."""

    local_only: list[HubEventValues]
    remote_only: list[HubEventValues]
    total_count: int
    """The size of the union of both sides."""


def diff_member_events(
    db: Database, learner_id: int, hub: Hub, member_id: int, card_ids: Collection[int]
) -> EventDiff:
    """Compare the local and the hub's events on `card_ids`.

    Only the cards whose event count or checksum differs are read. No cursor is stored, so either side may
    have been restored from a backup.
    """
    local_checksums = db.fetch_rows(
        f"""SELECT card_id, count(*), sum(sequence + device % 1000003) FROM event
        WHERE learner_id = ? AND card_id IN {ID_LIST} GROUP BY card_id""",
        learner_id,
        encode_json_array(card_ids),
    )
    remote_checksums = hub.fetch_rows(
        """SELECT card_id, count(*), sum(sequence + device %% 1000003) FROM event
        WHERE member_id = %s GROUP BY card_id""",
        member_id,
    )
    mismatches = set(local_checksums) ^ set(remote_checksums)
    differing_ids = sorted({card_id for card_id, _, _ in mismatches}.intersection(card_ids))
    local_events = _index_events_by_key(
        db.fetch_rows(
            f"SELECT {_EVENT_COLUMNS_SQL} FROM event WHERE learner_id = ? AND card_id IN {ID_LIST}",
            learner_id,
            encode_json_array(differing_ids),
        )
    )
    remote_events = _index_events_by_key(
        hub.fetch_rows(
            f"SELECT {_EVENT_COLUMNS_SQL} FROM event WHERE member_id = %s AND card_id = ANY(%s::bigint[])",
            member_id,
            differing_ids,
        )
    )
    local_only = [event for key, event in local_events.items() if key not in remote_events]
    remote_only = [event for key, event in remote_events.items() if key not in local_events]
    local_count = sum(event_count for _, event_count, _ in local_checksums)
    return EventDiff(local_only, remote_only, local_count + len(remote_only))


def _index_events_by_key(events: Iterable[HubEventValues]) -> dict[tuple[int, ...], HubEventValues]:
    return {event[:_EVENT_KEY_LENGTH]: event for event in events}


def upload_member_events(
    hub: Hub, member_id: int, events: Sequence[HubEventValues], report: ProgressCallback
) -> None:
    """Insert `events`, skipping those that the hub already has."""
    # PostgreSQL refuses COPY under row-level security, so each column is sent as an array.
    statement = f"""INSERT INTO event (member_id, {_EVENT_COLUMNS_SQL})
        SELECT %s, * FROM unnest({_EVENT_ARRAY_PLACEHOLDERS}) ON CONFLICT DO NOTHING"""
    uploaded_count = 0
    for batch in split_sync_batches(events):
        report("Sending answers", uploaded_count / len(events))
        hub.execute_statement(statement, member_id, *map(list, zip(*batch, strict=True)))
        uploaded_count += len(batch)


def fetch_member_events_by_card(hub: Hub, member_id: int) -> Iterator[list[EventRow]]:
    """Return a member's ordered events on each currently published card, by ascending card id."""
    rows = hub.fetch_rows(
        f"""SELECT member_id, {_EVENT_COLUMNS_SQL} FROM event
        WHERE member_id = %s AND card_id IN (SELECT id FROM card) ORDER BY card_id, sequence, device, kind""",
        member_id,
    )
    return (list(events) for _, events in groupby(map(EventRow._make, rows), attrgetter("card_id")))


def get_member_snapshot_fingerprint(hub: Hub, member_id: int) -> str | None:
    """Return the fingerprint of the inputs of the member's snapshot, or None if they have no snapshot."""
    rows = hub.fetch_rows("SELECT basis FROM standing WHERE member_id = %s", member_id)
    return rows[0][0] if rows else None


def save_member_snapshot(hub: Hub, member_id: int, sync_time: int, fingerprint: str, data: bytes) -> None:
    """Store a member's serialised snapshot. `sync_time` is in UTC milliseconds."""
    hub.execute_statement(
        """INSERT INTO standing VALUES (%s, %s, %s, %b) ON CONFLICT (member_id)
        DO UPDATE SET (synced, basis, data) = (excluded.synced, excluded.basis, excluded.data)""",
        member_id,
        sync_time,
        fingerprint,
        data,
    )


def update_member_sync_time(hub: Hub, member_id: int, sync_time: int) -> None:
    """Record a sync at `sync_time`, in UTC milliseconds, that did not change the member's snapshot."""
    hub.execute_statement("UPDATE standing SET synced = %s WHERE member_id = %s", sync_time, member_id)


def replace_stale_member_snapshot(hub: Hub, member_id: int, sync_time: int, data: bytes) -> None:
    """Store a snapshot that the teacher recomputed, unless the member has synced since `sync_time`."""
    statement = "UPDATE standing SET basis = '', data = %b WHERE member_id = %s AND synced = %s"
    hub.execute_statement(statement, data, member_id, sync_time)


def fetch_member_snapshots(hub: Hub) -> dict[int, bytes]:
    """Return the serialised snapshots by member id."""
    return dict(hub.fetch_rows("SELECT member_id, data FROM standing"))


def save_planned_recalls(hub: Hub, member_id: int, recall_by_deck_id: Mapping[int, float | None]) -> None:
    """Store the exam recall that the member's plan expects for each deck."""
    hub.connection.cursor().executemany(
        """INSERT INTO planned VALUES (%s, %s, %s)
        ON CONFLICT (member_id, deck_id) DO UPDATE SET recall = excluded.recall""",
        [(member_id, deck_id, recall) for deck_id, recall in recall_by_deck_id.items()],
    )


def fetch_planned_recalls(hub: Hub) -> dict[tuple[int, int], float | None]:
    """Return the planned exam recall by `(member_id, deck_id)`."""
    rows = hub.fetch_rows("SELECT member_id, deck_id, recall FROM planned")
    return {(member_id, deck_id): recall for member_id, deck_id, recall in rows}


def save_hub_fit(
    hub: Hub, time: int, population: object, items: Sequence[tuple[int, float, float, float | None]]
) -> None:
    """Store a pooled fit atomically.

    Args:
        hub: The teacher's connection.
        time: UTC milliseconds. The stored time always increases, so that members detect the new fit.
        population: The JSON-serialisable population prior.
        items: `(card_id, difficulty, difficulty_sd, deck_mean)` for each card.
    """
    with hub.connection.transaction():
        hub.execute_statement(
            "UPDATE hub SET fitted = greatest(fitted + 1, %s), population = %s", time, json.dumps(population)
        )
        hub.execute_statement(
            """UPDATE card
            SET (difficulty, spread, deck_mean) = (item.difficulty, item.spread, item.deck_mean)
            FROM unnest(%s::bigint[], %s::float8[], %s::float8[], %s::float8[])
                AS item (id, difficulty, spread, deck_mean)
            WHERE card.id = item.id""",
            *([item[index] for item in items] for index in range(4)),
        )


def try_acquire_hub_fit_lock(hub: Hub) -> bool:
    """Take the hub's fit lock until the connection closes. Return False if another fit holds it."""
    [(is_acquired,)] = hub.fetch_rows("SELECT pg_try_advisory_lock(%s)", hub.id)
    return bool(is_acquired)
