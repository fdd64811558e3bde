"""Text coverage: the fraction of a weighted deck's word occurrences that the learner understands."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from flashmt.memory.arrays import FloatArray
from flashmt.planner.exam_weights import build_pricing_grid
from flashmt.planner.grid import StateGrid
from flashmt.planner.inputs import UNSCHEDULED_DAY, CardArrays, DeckGroup, GoalSpec, NewCardArrays
from flashmt.planner.weights import (
    NewCardWeights,
    compute_occurrence_scale,
    compute_started_importance,
)
from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.knowledge import list_probed_domains
from flashmt.scheduler.understanding import NoteUnderstanding
from flashmt.store.occurrences import sum_deck_occurrences
lazy from flashmt.planner.exam import ExamProblem
lazy from flashmt.planner.exam_pricing import find_min_exam_budget
lazy from flashmt.planner.simulator import SimulationRuns
lazy from flashmt.scheduler.forecast import forecast_workload
lazy from flashmt.scheduler.snapshot import build_learner_model

_MIN_TESTED_NOTE_COUNT = 40
_FORGETTING_TOLERANCE_FACTOR = 1.1  # by which a solution may exceed the forgetting that its target allows


@dataclass(frozen=True)
class DeckText:
    """The words of a deck's text: its own notes with a count, and its shared ones."""

    day_state: DayState
    notes: NoteUnderstanding
    counts: FloatArray
    """The positive number of occurrences of each of `notes`."""

    @classmethod
    def from_deck(cls, day_state: DayState, deck: str) -> Self | None:
        """Load the text of `deck` and its sub-decks. Return None if no word has a positive count."""
        context = day_state.context
        deck_ids = {config.deck_id for config in context.deck_configs.get_subtree(deck)}
        count_by_note_id = sum_deck_occurrences(context.db, deck_ids)
        if not count_by_note_id:
            return None
        notes = NoteUnderstanding.from_note_ids(day_state, count_by_note_id)
        counts = np.array([count_by_note_id[note_id] for note_id in notes.note_ids.tolist()])
        return cls(day_state, notes, counts) if len(counts) else None

    @property
    def coverage(self) -> float:
        """The expected fraction of the occurrences that the learner understands today."""
        return float(np.average(self.notes.probabilities, weights=self.counts))

    @property
    def is_tested(self) -> bool:
        """Whether a placement test, or enough first answers, bear on the learner's knowledge of the text."""
        deck_ids = set(self.notes.deck_ids.tolist())
        return int(self.notes.is_started.sum()) >= min(_MIN_TESTED_NOTE_COUNT, len(self.counts)) or any(
            domain.deck_ids & deck_ids for domain in list_probed_domains(self.day_state.context)
        )

    def simulate_coverage(self, day_count: int) -> FloatArray:
        """Return the coverage on each of `day_count` mornings under the plan, shape (days, runs).

        The simulation has a sample of the cards, so it provides only the change from today's coverage.
        """
        notes = self.notes
        shares = self.counts / self.counts.sum()
        understanding_by_day = []

        def record_understanding(runs: SimulationRuns, day: int) -> None:
            cards = runs.cards
            note_rows = np.minimum(notes.note_ids.searchsorted(cards.note_id), len(shares) - 1)
            rows = np.flatnonzero(notes.note_ids[note_rows] == cards.note_id)
            note_rows = note_rows[rows]
            recall = runs.predict_morning_recall(rows, day)
            understanding = np.where(notes.is_known_word[note_rows] | runs.is_known_word[rows], 1.0, recall)
            understanding = np.where(np.isnan(recall), notes.probabilities[note_rows], understanding)
            # The cards of one note divide its share.
            run_indices = runs.run_group_index[rows] // len(runs.goals)
            keys = run_indices * len(shares) + note_rows
            amounts = understanding * shares[note_rows] * cards.weight[rows] / np.bincount(keys)[keys]
            understanding_by_day.append(np.bincount(run_indices, amounts, runs.run_count))

        forecast_workload(self.day_state, day_count, record_understanding)
        totals = np.array(understanding_by_day or np.zeros((day_count, 2)))
        coverage = self.coverage + totals - totals[0]
        return np.asarray(np.clip(coverage, 1e-6, 1 - 1e-6))

    def find_required_minutes(self, targets: Iterable[float], day_count: int) -> dict[float, int | None]:
        """Return the daily minutes that reach each coverage of `targets` in `day_count` days.

        The result is 0 for a coverage that is reached today, and None for one that no daily time reaches.
        """
        day_state = self.day_state
        learner_model = build_learner_model(
            day_state.posterior, day_state.day_planner.learner_model.cost_model, day_state.today
        )
        group = self._build_exam_group(day_count)
        grid = StateGrid.from_points(learner_model, group.started_cards.points, self.notes.points[-1])
        problem = ExamProblem.from_group(learner_model, build_pricing_grid(grid, group), group, day_count)

        def find_minutes(target: float) -> int | None:
            if self.coverage >= target:
                return 0
            seconds, prices = find_min_exam_budget(problem, day_state.goal_groups.weekly_budget, target)
            is_reached = 1 - prices.recall <= _FORGETTING_TOLERANCE_FACTOR * (1 - target)
            return max(round(seconds / 60), 1) if is_reached else None

        return {target: find_minutes(target) for target in targets}

    def _build_exam_group(self, day_count: int) -> DeckGroup:
        """Return the text as a group with one card for each note, whose recall at an exam is the coverage."""
        notes = self.notes
        importance = self.counts / compute_occurrence_scale(self.counts)
        rows = np.flatnonzero(notes.is_started)
        started_cards = CardArrays(
            points=notes.points[:, rows],
            last_review_day=notes.last_review_day[rows],
            due_day=np.full(len(rows), UNSCHEDULED_DAY),
            is_pinned=np.zeros(len(rows), bool),
            group_index=np.zeros(len(rows), np.int64),
            note_id=notes.note_ids[rows],
            weight=np.ones(len(rows)),
            importance=compute_started_importance(importance[rows] * ~notes.is_known_word[rows], False),
        )
        weights = NewCardWeights(importance, notes.probabilities)
        rows = np.flatnonzero(~notes.is_started)
        rows = rows[np.argsort(-weights.compute_scores()[rows])]
        new_cards = NewCardArrays(notes.points[-1, rows], notes.note_ids[rows], weights[rows])
        goal = GoalSpec(days_until_exam=day_count)
        return DeckGroup(goal, started_cards, new_cards, total_importance=float(importance.sum()))
