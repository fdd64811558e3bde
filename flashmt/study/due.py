"""Today's remaining work, read from a summary that is stored when the collection is closed."""

from pathlib import Path
from typing import NamedTuple

import flashmt
from flashmt.config import DATABASE_FILENAME
from flashmt.store.metadata import read_cached_summary
from flashmt.timing import Clock, compute_study_timestamp, read_system_clock, to_epoch_milliseconds
lazy from flashmt.study.learner import Learner

_SUMMARY_HORIZON_DAYS = 60


class DueSummary(NamedTuple):
    """The cards left to study today, and their estimated duration."""

    card_count: int
    minutes: float


def get_due_summary(data_directory: Path, learner_name: str, clock: Clock = read_system_clock) -> DueSummary:
    """Return today's summary. The collection is opened only if the stored summary is missing or stale."""
    stored = read_cached_summary(data_directory / DATABASE_FILENAME, _build_summary_key(learner_name))
    if stored is not None:
        today = compute_study_timestamp(to_epoch_milliseconds(clock()), stored["day_starts"]).day
        day_offset = today - stored["day"]
        if 0 <= day_offset < len(stored["waiting"]):
            return DueSummary(*stored["waiting"][day_offset])
    with flashmt.open(data_directory, clock=clock) as collection:
        return save_due_summary(collection.learner(learner_name))


def save_due_summary(learner: Learner) -> DueSummary:
    """Store the summaries of today and of `_SUMMARY_HORIZON_DAYS` later days, and return today's."""
    db = learner.context.db
    # Read first, so that a concurrent write leaves the summary marked as stale.
    high_water_marks = db.get_high_water_marks()
    remaining_work = learner.work_left()
    today_summary = DueSummary(remaining_work.cards, remaining_work.minutes)
    today = learner.today.toordinal()
    backlog = learner.schedule.forecast_backlog(_SUMMARY_HORIZON_DAYS)
    stored = {
        "marks": high_water_marks,
        "day": today,
        "day_starts": learner.rollover_hour,
        "waiting": [today_summary, *(DueSummary(day.card_count, day.minutes) for day in backlog)],
    }
    db.set_metadata(_build_summary_key(learner.name), stored)
    return today_summary


def _build_summary_key(learner_name: str) -> str:
    return f"summary for {learner_name.casefold()}"
