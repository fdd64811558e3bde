"""Receipts record which local events and changes each sent or received changeset contains.

A receipt counts only while the target lists its changeset, so a wiped or restored target is filled again.
Receipts are in the same database as the rows that they cover, so a backup keeps both consistent.
"""

from bisect import bisect_right
from collections.abc import Collection, Container, Iterable
from typing import NamedTuple

from flashmt.store.database import Database

PARTIAL_RECEIPT_SUFFIX = " ahead"
"""Appended to a changeset's name in the receipt for the inserts that a large sync committed early."""

CHANGE_RANGES_CONDITION = """change_id IN (SELECT change.id FROM json_each(?) JOIN change
    ON change.id > json_extract(value, '$[0]') AND change.id <= json_extract(value, '$[1]'))"""
"""An SQL condition on a synced table. Its parameter is a JSON array of `IdRange`."""

_LOG_NAMES = ("event", "change")
"""The stored values of `receipt.log`, in the order of the fields of `LogRanges`."""

type IdRange = tuple[int, int]
"""`(after, until)`: the ids with `after < id <= until`."""


class LogRanges(NamedTuple):
    """Id ranges in the `event` and `change` tables."""

    event: list[IdRange]
    change: list[IdRange]

    @classmethod
    def from_high_water_marks(cls, start_marks: tuple[int, int], end_marks: tuple[int, int]) -> LogRanges:
        """Return the ids written between two calls of `Database.get_high_water_marks`."""
        event_range, change_range = zip(start_marks, end_marks, strict=True)
        return cls([event_range], [change_range])


def get_synced_changeset_names(db: Database, learner_id: int) -> set[str]:
    """Return the names of the changesets that the learner has sent or received."""
    return {name for (name,) in db.fetch_rows("SELECT parcel FROM receipt WHERE learner_id = ?", learner_id)}


def add_receipt(db: Database, learner_id: int, changeset_name: str, ranges: LogRanges) -> None:
    """Record that the changeset contains the learner's events and changes in `ranges`."""
    db.execute_many(
        """INSERT INTO receipt (learner_id, parcel, log, after, until) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET until = max(until, excluded.until)""",
        [
            (learner_id, changeset_name, log_name, after, until)
            for log_name, id_ranges in zip(_LOG_NAMES, ranges, strict=True)
            for after, until in id_ranges
        ],
    )


def find_unsent_ranges(db: Database, learner_id: int, remote_names: Container[str]) -> LogRanges:
    """Return the ids that no receipt for a changeset in `remote_names` covers."""
    gaps_by_log = []
    for log_name, last_id in zip(_LOG_NAMES, db.get_high_water_marks(), strict=True):
        receipts = db.fetch_rows(
            "SELECT after, until, parcel FROM receipt WHERE learner_id = ? AND log = ? ORDER BY after",
            learner_id,
            log_name,
        )
        covered_ranges = [
            (after, until)
            for after, until, name in receipts
            if name.removesuffix(PARTIAL_RECEIPT_SUFFIX) in remote_names
        ]
        gaps_by_log.append(_find_range_gaps(covered_ranges, last_id))
    return LogRanges(*gaps_by_log)


def find_unsynced_change_ranges(db: Database) -> list[IdRange]:
    """Return the change ids that no learner has sent or received, on any target."""
    covered_ranges = db.fetch_rows("SELECT after, until FROM receipt WHERE log = 'change' ORDER BY after")
    return _find_range_gaps(covered_ranges, db.get_high_water_marks().last_change_id)


def remove_ids_from_ranges(id_ranges: Iterable[IdRange], removed_ids: Collection[int]) -> list[IdRange]:
    """Return ranges with the ids of `id_ranges` that are not in `removed_ids`."""
    sorted_ids = sorted(removed_ids)
    remaining_ranges: list[IdRange] = []
    for after, until in id_ranges:
        inner_ids = sorted_ids[bisect_right(sorted_ids, after) : bisect_right(sorted_ids, until)]
        ends = [*(removed_id - 1 for removed_id in inner_ids), until]
        remaining_ranges += zip([after, *inner_ids], ends, strict=True)
    return [(after, until) for after, until in remaining_ranges if after < until]


def _find_range_gaps(sorted_ranges: list[IdRange], last_id: int) -> list[IdRange]:
    gaps = []
    covered_until = 0
    for after, until in [*sorted_ranges, (last_id, last_id)]:
        if after > covered_until:
            gaps.append((covered_until, after))
        covered_until = max(covered_until, until)
    return gaps
