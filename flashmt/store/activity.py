"""Daily aggregates of a learner's reviews, cached and updated incrementally."""

import numpy as np
from numpy.typing import NDArray

from flashmt.store.cache import get_cache_entry, set_cache_entry
from flashmt.store.database import Database
from flashmt.store.events import ACTIVE_EVENT_SQL, EventKind, find_earliest_changed_day, get_last_event_id

ACTIVITY_CACHE_KEY = "activity"
ACTIVITY_FORECAST_BIN_COUNT = 20
MAX_COUNTED_ANSWER_MS = 120_000
"""The cap on an answer's duration in statistics. A longer duration is assumed to include idle time."""

# Aggregating fewer answers again is cheaper than a commit, which invalidates the other threads' caches.
_MIN_ANSWER_COUNT_TO_CACHE = 2000
# The cache entry starts with the id of the last event that it includes.
_CACHE_HEADER_BYTES = 8

DAILY_ACTIVITY_DTYPE = np.dtype(
    [
        ("day", "<i4"),
        ("band", "<i4"),  # the forecast's bin index, or -1 for answers without a forecast
        ("answers", "<i4"),
        ("passed", "<i4"),
        ("seconds", "<f8"),
        ("forecast", "<f8"),  # the sum of the forecasts
    ]
)


def load_daily_activity(db: Database, learner_id: int) -> NDArray[np.void]:
    """Return one `DAILY_ACTIVITY_DTYPE` record for each study day and forecast bin, oldest first."""
    with db.transaction(write=False):
        cache_entry = get_cache_entry(db, learner_id, ACTIVITY_CACHE_KEY) or bytes(_CACHE_HEADER_BYTES)
        cached_event_id = int.from_bytes(cache_entry[:_CACHE_HEADER_BYTES])
        cached_rows = np.frombuffer(cache_entry, DAILY_ACTIVITY_DTYPE, offset=_CACHE_HEADER_BYTES)
        last_event_id = get_last_event_id(db)
        first_day = find_earliest_changed_day(db, learner_id, cached_event_id) if cached_event_id else 0
        if first_day is None:
            return cached_rows
        new_rows = _aggregate_reviews(db, learner_id, first_day, use_day_index=bool(cached_event_id))
    rows = np.concatenate([cached_rows[cached_rows["day"] < first_day], new_rows])
    if new_rows["answers"].sum() >= _MIN_ANSWER_COUNT_TO_CACHE:
        header = last_event_id.to_bytes(_CACHE_HEADER_BYTES)
        set_cache_entry(db, learner_id, ACTIVITY_CACHE_KEY, header + rows.tobytes())
    return rows


def _aggregate_reviews(
    db: Database, learner_id: int, first_day: int, *, use_day_index: bool
) -> NDArray[np.void]:
    """Aggregate the reviews from `first_day` on. For the entire log, a table scan beats the day index."""
    bin_count = ACTIVITY_FORECAST_BIN_COUNT
    rows = db.fetch_rows(
        f"""SELECT day, coalesce(min(CAST(forecast * {bin_count} AS INT), {bin_count - 1}), -1) AS band,
            sum(rating > 0), sum(rating > 1),
            total(min(duration, {MAX_COUNTED_ANSWER_MS})) / 1000, total(forecast)
        FROM event {"INDEXED BY event_day" if use_day_index else "NOT INDEXED"}
        WHERE learner_id = ? AND day >= ? AND kind <= {EventKind.PROBE} AND {ACTIVE_EVENT_SQL}
        GROUP BY day, band ORDER BY day, band""",
        learner_id,
        first_day,
    )
    return np.array(rows, DAILY_ACTIVITY_DTYPE)


def clear_activity_cache(db: Database, learner_id: int) -> None:
    """Discard the cached aggregates, so that the next read scans the entire log."""
    set_cache_entry(db, learner_id, ACTIVITY_CACHE_KEY, b"")
