"""A learner's database, id, clock and deck options."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from flashmt.scheduler.deck_config import DeckConfigs
from flashmt.store.database import Database
from flashmt.store.learners import LearnerRow, get_learner_row, upsert_learner
from flashmt.timing import StudyTimestamp, compute_study_timestamp


@dataclass(frozen=True)
class LearnerContext:
    """Identifies a learner in a collection. `learner_row` and `deck_configs` are cached per thread."""

    db: Database
    learner_id: int

    @property
    def data_directory(self) -> Path:
        return self.db.path.parent

    @property
    def learner_row(self) -> LearnerRow:
        return self.db.memoize(get_learner_row, self.learner_id)

    @property
    def deck_configs(self) -> DeckConfigs:
        return self.db.memoize(DeckConfigs, self.learner_id)

    def get_timestamp(self) -> StudyTimestamp:
        """Return the current time with the learner's study day."""
        return compute_study_timestamp(self.db.get_time_ms(), self.learner_row.day_starts)

    def get_today(self) -> date:
        """Return the learner's current study day."""
        return date.fromordinal(self.get_timestamp().day)

    def update_learner(self, **columns: object) -> None:
        """Set `columns` of the learner's row."""
        upsert_learner(self.db, self.learner_id, **columns)
