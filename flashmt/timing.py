"""Clocks and study days. A study day starts at the learner's rollover hour in local wall-clock time."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from time import localtime
from typing import NamedTuple

from flashmt.errors import FlashmtError

Clock = Callable[[], datetime]
"""Returns an aware datetime."""

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_ORDINAL = _EPOCH.toordinal()
_MILLISECOND = timedelta(milliseconds=1)


class StudyTimestamp(NamedTuple):
    """An instant with its time zone offset and study day."""

    time: int  # epoch milliseconds
    zone_offset: int  # minutes east of UTC
    day: int  # the study day, as `date.toordinal()` counts


def read_system_clock() -> datetime:
    """Return the current time in UTC. This is the default `Clock`."""
    return datetime.now(UTC)


def to_epoch_milliseconds(instant: datetime) -> int:
    """Return the aware datetime `instant` in milliseconds since the Unix epoch."""
    if instant.tzinfo is None:
        raise FlashmtError("The clock must return a datetime with a time zone.")
    return (instant - _EPOCH) // _MILLISECOND


def compute_study_timestamp(time_ms: int, rollover_hour: int) -> StudyTimestamp:
    """Return the timestamp of `time_ms`, using the system time zone's offset at that instant."""
    offset_minutes = localtime(time_ms // 1000).tm_gmtoff // 60
    return StudyTimestamp(
        time_ms,
        offset_minutes,
        (time_ms + offset_minutes * MINUTE_MS - rollover_hour * HOUR_MS) // DAY_MS + _EPOCH_ORDINAL,
    )


def compute_day_start(day: int, rollover_hour: int) -> int:
    """Return the epoch milliseconds at which the study day `day` starts in the system time zone."""
    wall_clock_ms = (day - _EPOCH_ORDINAL) * DAY_MS + rollover_hour * HOUR_MS
    time_ms = wall_clock_ms
    for _ in range(2):  # The offset at the first estimate can be on the other side of a DST transition.
        time_ms = wall_clock_ms - localtime(max(time_ms, 0) // 1000).tm_gmtoff * 1000
    return time_ms


def convert_day_to_date(day: int | None) -> date | None:
    """Return the date of the study day number `day`, or None for None."""
    return None if day is None else date.fromordinal(day)
