"""The accumulated error against each recall goal, which later plans compensate for."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from flashmt.planner.allocation import DEFAULT_TARGET_RECALL
from flashmt.planner.inputs import DeckGroup, GoalSpec
from flashmt.scheduler.context import LearnerContext

_DECAY_STUDY_DAYS = 180  # the time constant of the deficit's exponential decay
# Against a recall floor, no surplus is kept, and the deficit is at most this many days of the largest error.
_MAX_FLOOR_DEFICIT_DAYS = 10


class _DeficitEntry(NamedTuple):
    """Stored as a JSON array in this field order."""

    recall_key: str
    """The goal's recall as text, such as "0.9" or "None". The entry applies only to that goal."""
    last_day: int
    """The last day that has been accumulated."""
    card_days: float


@dataclass(frozen=True)
class RecallDeficit:
    """Each goal group's deficit. It is stored apart from the plan, which a fit discards."""

    entries: dict[int, _DeficitEntry]
    """By the id of the deck that the goal is set on."""

    def get_deficit_card_days(self, deck_id: int, spec: GoalSpec) -> float:
        """Return the deficit, which is negative for a surplus and 0 after a change of the target recall."""
        entry = self.entries.get(deck_id)
        return entry.card_days if entry and entry.recall_key == str(spec.recall) else 0.0

    def accumulate_day(self, deck_id: int, deck_group: DeckGroup, day: int, mean_recall: float) -> Self:
        """Return the deficit with the error of `mean_recall` added, at most once for each `day`.

        The error is clipped, because low recall after a break in study is not caused by the price.
        """
        if deck_id in self.entries and self.entries[deck_id].last_day == day:
            return self
        target_recall = deck_group.goal.recall or DEFAULT_TARGET_RECALL
        max_error = (1 - target_recall) / 2
        error = min(max(target_recall - mean_recall, -max_error), max_error)
        decayed_card_days = deck_group.deficit_card_days * (1 - 1 / _DECAY_STUDY_DAYS)
        card_days = decayed_card_days + error * deck_group.started_cards.weighted_count
        if deck_group.goal.is_recall_floor:
            max_card_days = _MAX_FLOOR_DEFICIT_DAYS * max_error * deck_group.started_cards.weighted_count
            card_days = min(max(card_days, 0), max_card_days)
        entry = _DeficitEntry(str(deck_group.goal.recall), day, card_days)
        return replace(self, entries=self.entries | {deck_id: entry})


def load_recall_deficit(context: LearnerContext) -> RecallDeficit:
    """Load the learner's deficit, which is empty if none is stored."""
    stored_entries = context.db.get_metadata(_build_metadata_key(context)) or {}
    return RecallDeficit({int(deck_id): _DeficitEntry(*entry) for deck_id, entry in stored_entries.items()})


def save_recall_deficit(context: LearnerContext, deficit: RecallDeficit) -> None:
    """Replace the learner's stored deficit."""
    context.db.set_metadata(_build_metadata_key(context), deficit.entries)


def _build_metadata_key(context: LearnerContext) -> str:
    return f"recall ledger {context.learner_id}"  # a stored name
