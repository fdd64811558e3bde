"""The result types of the class report and the lesson, and their CSV format."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import ClassVar

from flashmt.formats.tables.cells import escape_formula


@dataclass(frozen=True)
class LearnerReportRow:
    """One member's progress in one deck. Recall is a mean over all its cards, with 0 for a new card."""

    name: str
    deck: str
    exam: date | None
    cards: int
    begun: int = 0
    overdue: int = 0
    last_studied: date | None = None
    last_synced: date | None = None
    recall_now: float = 0.0
    exam_recall: float = 0.0
    """The expected recall at the exam, assuming no further reviews."""
    low: float = 0.0
    high: float = 0.0
    """`low` and `high` are the bounds of the 90% interval of `exam_recall`."""
    planned_recall: float | None = None
    """The exam recall that the member's own plan expected at their last sync."""
    behind: str = ""
    """Why the member is behind, or an empty string."""

    COLUMNS: ClassVar[tuple[str, ...]] = (
        "name",
        "deck",
        "exam",
        "cards",
        "begun",
        "overdue",
        "last_studied",
        "last_synced",
        "recall_now",
        "exam_recall",
        "low",
        "high",
        "planned_recall",
        "behind",
    )
    """The CSV header and the JSON keys, which are a public interface."""

    def to_dict(self) -> dict[str, object]:
        """Return the values by their names in `COLUMNS`."""
        values = (
            self.name,
            self.deck,
            self.exam,
            self.cards,
            self.begun,
            self.overdue,
            self.last_studied,
            self.last_synced,
            self.recall_now,
            self.exam_recall,
            self.low,
            self.high,
            self.planned_recall,
            self.behind,
        )
        return dict(zip(self.COLUMNS, values, strict=True))


@dataclass(frozen=True)
class WordReportRow:
    """The whole class's results on one card."""

    front: str
    back: str
    deck: str
    difficulty: float | None
    """From the last pooled fit, or None. 0 is average, and higher is harder."""
    learners: int
    """How many members were tested on it. A test is an answer on a later day than the previous one."""
    missed: float
    """The fraction of those tests that were failed."""

    COLUMNS: ClassVar[tuple[str, ...]] = ("front", "back", "deck", "difficulty", "learners", "missed")
    """The CSV header and the JSON keys, which are a public interface."""

    def to_dict(self) -> dict[str, object]:
        """Return the values by their names in `COLUMNS`."""
        values = (self.front, self.back, self.deck, self.difficulty, self.learners, self.missed)
        return dict(zip(self.COLUMNS, values, strict=True))


@dataclass(frozen=True)
class ConfusionReportRow:
    """Two notes that members have confused, in either order."""

    front: str
    back: str
    other_front: str
    other_back: str
    learners: int
    """How many members confused them."""
    count: int
    """How often they did, in total."""

    COLUMNS: ClassVar[tuple[str, ...]] = ("front", "back", "other_front", "other_back", "learners", "count")
    """The CSV header and the JSON keys, which are a public interface."""

    def to_dict(self) -> dict[str, object]:
        """Return the values by their names in `COLUMNS`."""
        values = (self.front, self.back, self.other_front, self.other_back, self.learners, self.count)
        return dict(zip(self.COLUMNS, values, strict=True))


type ReportRow = LearnerReportRow | WordReportRow | ConfusionReportRow


@dataclass(frozen=True)
class ClassReport:
    """The result of `Classroom.report`."""

    name: str
    learners: list[LearnerReportRow]
    """Ordered by deck. Within a deck, members who are behind come first, then by ascending exam recall."""
    words: list[WordReportRow]
    """The tested cards, hardest first."""
    confusions: list[ConfusionReportRow]
    """The confused pairs, by descending number of learners."""


@dataclass(frozen=True)
class Lesson:
    """The selected words, and the mean and the lowest expected exam recall without and with the lesson."""

    words: list[WordReportRow]
    minutes: float
    mean_before: float
    mean_after: float
    weakest_before: float
    weakest_after: float


def format_report_csv(row_type: type[ReportRow], rows: Sequence[ReportRow]) -> str:
    """Format `rows` as CSV under the header of `row_type`, with formulas escaped and floats rounded."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(row_type.COLUMNS)
    writer.writerows(map(_format_csv_cell, row.to_dict().values()) for row in rows)
    return buffer.getvalue()


def _format_csv_cell(value: object) -> object:
    if isinstance(value, str):
        return escape_formula(value)
    return round(value, 4) if isinstance(value, float) else value
