"""Monte Carlo workload forecast: the daily selection rules, applied to simulated answers.

Each run has its own random answers and its own draw of the learner's true lapse odds. All runs are stored
in one set of arrays and advanced together.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.memory.review_log import compute_group_offsets
from flashmt.planner.allocation import Allocation, DailyLimits, compute_daily_limits
from flashmt.planner.cold_start import MAX_EXTRAPOLATION_FACTOR
from flashmt.planner.inputs import UNSCHEDULED_DAY, CardArrays, DeckGroup, GoalSpec, WeeklyBudget
from flashmt.planner.learner_model import LearnerModel, draw_ratings
from flashmt.planner.load_balancer import reschedule_after_exam, sample_fuzzed_due_days
from flashmt.planner.policy import ReviewPolicy
from flashmt.planner.selection import Candidates, DayPlanner
from flashmt.planner.weights import NewCardWeights
from flashmt.rating import Rating

type DayObserver = Callable[[SimulationRuns, int], None]

# The last review day and the due day of a card that is still new.
_NEW_CARD_SENTINEL_DAY = -UNSCHEDULED_DAY
_MIN_RUN_COUNT = 4
_MAX_RUN_COUNT = 24
_TARGET_SIMULATED_CARD_COUNT = 14_000
# New candidates per card of daily capacity. The surplus replaces the siblings that are filtered out.
_NEW_CANDIDATE_MULTIPLIER = 3


class GroupUsage(NamedTuple):
    """The part of today's limits that each group has already used, shape (groups,)."""

    new_card_count: FloatArray
    seconds: FloatArray


class SimulationResult(NamedTuple):
    """Daily totals, each of shape (days, runs, groups)."""

    review_count: FloatArray
    new_card_count: FloatArray
    seconds: FloatArray
    remembered_card_count: FloatArray
    """The expected count before that day's study."""
    started_card_count: FloatArray


def simulate_workload(
    today_planner: DayPlanner,
    log_odds_sd: float,
    groups: list[DeckGroup],
    budget: WeeklyBudget,
    usage: GroupUsage,
    day_count: int,
    on_day_start: DayObserver | None = None,
) -> SimulationResult:
    """Simulate `day_count` days of study, starting today, at constant prices. The seed is fixed.

    Args:
        today_planner: Today's selection rules. It must have a policy.
        log_odds_sd: The posterior standard deviation of the learner's log odds of recall.
        groups: The cards and goal of each allocation of `today_planner`.
        budget: The time budget over all groups.
        usage: What today's study has already used.
        day_count: The number of days to simulate.
        on_day_start: Receives the runs and the day offset before each day's study.
    """
    runs = SimulationRuns.from_groups(today_planner, log_odds_sd, groups, budget, day_count)
    shape = (len(SimulationResult._fields), day_count, runs.run_count, len(groups))
    result = SimulationResult(*np.zeros(shape))
    for day in range(day_count):
        for group_index, exam_policy in today_planner.exam_policies.items():
            if exam_policy.days_until_exam == day:
                runs.end_exam(group_index, day, today_planner.allocations[group_index].exam_seconds_per_day)
        result.remembered_card_count[day], result.started_card_count[day] = runs.count_remembered_and_started(
            day
        )
        if on_day_start:
            on_day_start(runs, day)
        if not budget.get_weekday_weight(day):
            continue
        limits = compute_daily_limits(today_planner.allocations, budget, day)
        if day == 0:
            limits = limits.subtract_usage(*usage)
        day_planner = _build_planner_for_day(today_planner, day)
        selected, weights = runs.select_candidates(day_planner, limits)
        answer_seconds = runs.simulate_answers(selected, day_planner)
        # A sampled card represents `weight` independent answers, so its deviation scales with sqrt(weight).
        deviation = (answer_seconds - selected.expected_seconds) * np.sqrt(weights)
        rows = selected.card_key
        result.review_count[day] = runs.sum_by_run_and_group(rows, weights * ~selected.is_new)
        result.new_card_count[day] = runs.sum_by_run_and_group(rows, weights * selected.is_new)
        result.seconds[day] = runs.sum_by_run_and_group(rows, selected.expected_seconds * weights + deviation)
    return result


@dataclass(frozen=True)
class SimulationRuns:
    """The cards of all runs. `simulate_answers` and `end_exam` update the arrays in place."""

    learner_model: LearnerModel
    policy: ReviewPolicy
    """Has a row for each group."""
    goals: list[GoalSpec]
    budget: WeeklyBudget
    cards: CardArrays
    """Ordered by run and then by group, with each group's new cards last."""
    run_group_index: IntArray
    """For each card, `run_index * group_count + group_index`."""
    lapse_odds_multipliers: FloatArray
    """The factor on the predicted odds of a lapse, shape (runs,)."""
    rng: np.random.Generator
    weights: NewCardWeights
    """For each card. The known probability is NaN, except for the new cards of a weighted group."""
    is_known_word: Array
    """Whether a new card of a weighted group has been passed at first sight."""

    @classmethod
    def from_groups(
        cls,
        today_planner: DayPlanner,
        log_odds_sd: float,
        groups: list[DeckGroup],
        budget: WeeklyBudget,
        day_count: int,
    ) -> Self:
        """Build as many runs as `_TARGET_SIMULATED_CARD_COUNT` allows. See `simulate_workload`."""
        assert today_planner.policy
        learner_model = today_planner.learner_model
        started_count = sum(len(group.started_cards) for group in groups)
        new_cards = [
            _build_new_card_arrays(
                learner_model, group, index, today_planner.allocations[index], budget, day_count
            )
            for index, group in enumerate(groups)
        ]
        cards_per_run = max(started_count + sum(map(len, new_cards)), 1)
        run_count = min(max(_TARGET_SIMULATED_CARD_COUNT // cards_per_run, _MIN_RUN_COUNT), _MAX_RUN_COUNT)

        # If there are too many cards, each run gets its own sample. The square root favors small groups.
        group_fractions = [len(group.started_cards) / max(started_count, 1) for group in groups]
        max_sample_sizes = _TARGET_SIMULATED_CARD_COUNT / run_count * np.sqrt(group_fractions)
        samples = [
            _sample_cards_per_run(group.started_cards, max_size, run_count)
            for group, max_size in zip(groups, max_sample_sizes, strict=True)
        ]
        parts = [
            CardArrays.concatenate_arrays([samples[group_index][run_index], new_cards[group_index]])
            for run_index in range(run_count)
            for group_index in range(len(groups))
        ]
        cards = CardArrays.concatenate_arrays(parts)
        weights = NewCardWeights(cards.importance.copy(), np.full(len(cards), np.nan))
        for index, group in enumerate(groups):
            if group.new_cards.weights is not None:
                is_new = (cards.group_index == index) & (cards.last_review_day == _NEW_CARD_SENTINEL_DAY)
                group_weights = group.new_cards.weights[np.tile(np.arange(len(new_cards[index])), run_count)]
                weights.importance[is_new] = group_weights.importance
                weights.known_probability[is_new] = group_weights.known_probability
        return cls(
            learner_model=learner_model,
            policy=today_planner.policy,
            goals=[group.goal for group in groups],
            budget=budget,
            cards=cards,
            run_group_index=np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
            lapse_odds_multipliers=_compute_lapse_odds_multipliers(log_odds_sd, run_count),
            rng=np.random.default_rng(0),
            weights=weights,
            is_known_word=np.zeros(len(cards), bool),
        )

    @property
    def run_count(self) -> int:
        return len(self.lapse_odds_multipliers)

    def sum_by_run_and_group(self, rows: Array, amounts: Array) -> FloatArray:
        """Sum `amounts`, which belong to the cards at `rows`, to shape (runs, groups)."""
        totals = np.bincount(self.run_group_index[rows], amounts, self.run_count * len(self.goals))
        return totals.reshape(self.run_count, -1).astype(float)

    def count_remembered_and_started(self, day: int) -> tuple[FloatArray, FloatArray]:
        """Return the remembered and the started card counts before study on `day`, shape (runs, groups)."""
        rows = np.flatnonzero(self.cards.last_review_day <= day)
        recall = self.predict_morning_recall(rows, day)
        weights = self.cards.weight[rows]
        return self.sum_by_run_and_group(rows, weights * recall), self.sum_by_run_and_group(rows, weights)

    def predict_morning_recall(self, rows: IntArray, day: int) -> FloatArray:
        """Return the recall of the cards at `rows` before study on `day`. It is NaN for a new card."""
        last_review_day = self.cards.last_review_day[rows]
        recall = self._predict_recall(rows, np.maximum(day - last_review_day, 1) - 0.5)
        return np.where(last_review_day <= day, recall, np.nan)

    def select_candidates(
        self, day_planner: DayPlanner, limits: DailyLimits
    ) -> tuple[Candidates, FloatArray]:
        """Return the cards that the runs study on one day, and the number of cards that each represents."""
        candidates = self._build_candidates(day_planner)
        run_group_index = self.run_group_index[candidates.card_key]
        weights = self.cards.weight[candidates.card_key]

        # Each pair of run and group is treated as a group, and each run has its own total budget.
        is_paused = self._should_pause_new_cards(day_planner.day_offset)
        new_card_limits = np.where(is_paused, 0, limits.new_card_counts).ravel()
        group_seconds = np.tile(limits.group_seconds, self.run_count)
        total_seconds = np.full(self.run_count, limits.total_seconds)
        run_index = np.repeat(np.arange(self.run_count), len(self.goals))
        weighted_candidates = replace(
            candidates, group_index=run_group_index, expected_seconds=candidates.expected_seconds * weights
        )
        is_selected = weighted_candidates.select_within_limits(
            new_card_limits, group_seconds, total_seconds, run_index, subtree_limits=limits.subtree_limits
        )
        selected = candidates[is_selected]
        run_group_index = run_group_index[is_selected]
        weights = weights[is_selected]
        if weights.max(initial=1) > 1:
            seconds = selected.expected_seconds
            weights = _trim_last_weights(weights, seconds, run_group_index, group_seconds)
            weights = _trim_last_weights(weights, seconds, run_index[run_group_index], total_seconds)
        return selected, weights

    def simulate_answers(self, selected: Candidates, day_planner: DayPlanner) -> FloatArray:
        """Draw a rating for each selected card, update its state and due day, and return its seconds."""
        day = day_planner.day_offset
        cards = self.cards
        cost_model = self.learner_model.cost_model
        rows = selected.card_key
        is_new = selected.is_new
        elapsed_days = np.where(is_new, 1, day - cards.last_review_day[rows])
        probabilities = np.where(
            is_new,
            np.array(cost_model.first_rating_probabilities)[:, None],
            cost_model.compute_rating_probabilities(self._predict_recall(rows, elapsed_days)),
        )
        is_weighted = is_new & ~np.isnan(self.weights.known_probability[rows])
        weights = self.weights[rows[is_weighted]]
        probabilities[:, is_weighted] = weights.compute_rating_probabilities(cost_model)
        ratings = draw_ratings(probabilities, self.rng.random(len(rows)))
        cards.importance[rows[is_weighted]] = weights.compute_started_importance(ratings[is_weighted])
        self.is_known_word[rows] |= is_weighted & (ratings > Rating.AGAIN)
        importance = cards.importance[rows]
        points = cards.points[:, rows]
        next_points = np.where(
            is_new,
            self.learner_model.compute_initial_points(points[-1], ratings),
            self.learner_model.compute_next_points(points, elapsed_days, ratings),
        )
        ideal_days = self.policy.compute_intervals(next_points, selected.group_index, importance)
        evidence = np.array([allocation.evidence for allocation in day_planner.allocations])
        first_interval_days, interval_days = evidence[selected.group_index].T
        tested_days = np.where(is_new, first_interval_days, np.maximum(interval_days, elapsed_days))
        # The reviews at the bound raise it, on average by about one day each day.
        ideal_days = np.minimum(ideal_days, MAX_EXTRAPOLATION_FACTOR * tested_days + day)
        due_days = sample_fuzzed_due_days(ideal_days, day, self.budget, self.rng)
        for group_index, exam_policy in day_planner.exam_policies.items():
            is_in_group = selected.group_index == group_index
            review_days = exam_policy.compute_review_days(
                next_points[:, is_in_group], np.full(is_in_group.sum(), day), day + 1, importance[is_in_group]
            )
            due_days[is_in_group] = np.minimum(due_days[is_in_group], review_days)

        cards.points[:, rows] = next_points
        cards.last_review_day[rows] = day
        cards.is_pinned[rows] = False
        cards.due_day[rows] = due_days
        return np.where(
            is_new,
            cost_model.new_card_seconds_by_rating[ratings - 1],
            cost_model.review_seconds_by_rating[ratings - 1],
        )

    def end_exam(self, group_index: int, day: int, exam_seconds_per_day: float) -> None:
        """Reschedule a group's cards in every run for long-term study from `day` on."""
        mean_daily_reviews = exam_seconds_per_day / self.learner_model.cost_model.mean_review_seconds
        for run_group_index in range(group_index, self.run_count * len(self.goals), len(self.goals)):
            is_started = self.cards.last_review_day < day
            rows = np.flatnonzero((self.run_group_index == run_group_index) & is_started)
            cards = self.cards[rows]
            ideal_days = self.policy.compute_intervals(cards.points, group_index, cards.importance)
            self.cards.due_day[rows] = reschedule_after_exam(
                cards, ideal_days, self.budget, day, mean_daily_reviews
            )

    @cached_property
    def _weighted_group_indices(self) -> list[int]:
        return sorted(set(self.cards.group_index[~np.isnan(self.weights.known_probability)].tolist()))

    def _should_pause_new_cards(self, day: int) -> Array:
        """Return a mask of shape (runs, groups)."""
        rows = np.flatnonzero(self.cards.due_day < day)
        overdue_counts = self.sum_by_run_and_group(rows, self.cards.weight[rows]).sum(axis=1)
        return np.column_stack([goal.should_pause_new_cards(overdue_counts, day) for goal in self.goals])

    def _build_candidates(self, day_planner: DayPlanner) -> Candidates:
        """Return the ranked candidates of all runs, keyed by their index in `cards`."""
        cards = self.cards
        review_rows = np.flatnonzero(day_planner.compute_eligibility_mask(cards))
        review_candidates = day_planner.build_review_candidates(cards[review_rows], review_rows)

        new_card_seconds = self.learner_model.cost_model.mean_new_card_seconds
        capacities = np.array(
            [
                allocation.compute_new_card_capacity(self.budget, new_card_seconds)
                for allocation in day_planner.allocations
            ]
        )
        new_rows = np.flatnonzero(cards.last_review_day == _NEW_CARD_SENTINEL_DAY)
        new_counts = np.bincount(self.run_group_index[new_rows], minlength=1)
        positions = np.arange(len(new_rows)) - np.repeat(compute_group_offsets(new_counts), new_counts)
        is_candidate = positions < _NEW_CANDIDATE_MULTIPLIER * capacities[cards.group_index[new_rows]]
        new_rows = new_rows[is_candidate]
        # Ordering by position keeps each group's cards in order across runs.
        order = (
            np.argsort(positions[is_candidate], kind="stable")
            if self._weighted_group_indices
            else slice(None)
        )
        new_rows = new_rows[order]
        group_indices = cards.group_index[new_rows]
        new_candidates = day_planner.build_new_card_candidates(
            group_indices,
            new_rows,
            positions[is_candidate][order],
            {index: self.weights[new_rows[group_indices == index]] for index in self._weighted_group_indices},
        )

        candidates = review_candidates.merge_and_rank(new_candidates)
        seen_note_keys = self._compute_note_keys(cards.last_review_day == day_planner.day_offset)
        return day_planner.filter_siblings(
            candidates, self._compute_note_keys(candidates.card_key), seen_note_keys
        )

    def _compute_note_keys(self, rows: Array) -> IntArray:
        """Return a key that is unique to each pair of note and run."""
        run_index = self.run_group_index[rows] // len(self.goals)
        return np.asarray(self.cards.note_id[rows] * self.run_count + run_index)

    def _predict_recall(self, rows: Array, elapsed_days: Array) -> FloatArray:
        recall = self.learner_model.predict_recall(self.cards.points[:, rows], elapsed_days)
        multipliers = np.repeat(self.lapse_odds_multipliers, len(self.goals))[self.run_group_index[rows]]
        return np.asarray(recall / (recall + (1 - recall) * multipliers))


def _build_planner_for_day(today_planner: DayPlanner, day: int) -> DayPlanner:
    return replace(
        today_planner,
        allocations=[allocation.get_for_day(day) for allocation in today_planner.allocations],
        exam_policies={
            group_index: exam_policy
            for group_index, exam_policy in today_planner.exam_policies.items()
            if day < exam_policy.days_until_exam
        },
        day_offset=day,
    )


def _compute_lapse_odds_multipliers(log_odds_sd: float, run_count: int) -> FloatArray:
    """Return evenly spaced quantiles of a log-normal distribution, scaled to a mean of 1.

    The mean is 1 because the learner model's predictions already average over the posterior.
    """
    quantiles = np.array([NormalDist().inv_cdf((index + 0.5) / run_count) for index in range(run_count)])
    multipliers = np.exp(log_odds_sd * quantiles / quantiles.std(ddof=1))
    return np.asarray(multipliers / multipliers.mean())


def _build_new_card_arrays(
    learner_model: LearnerModel,
    group: DeckGroup,
    group_index: int,
    allocation: Allocation,
    budget: WeeklyBudget,
    day_count: int,
) -> CardArrays:
    """Return the group's new cards that can become candidates within `day_count` days."""
    new_card_seconds = learner_model.cost_model.mean_new_card_seconds
    capacities = [
        allocation.get_for_day(day).compute_new_card_capacity(budget, new_card_seconds)
        for day in range(day_count)
    ]
    count = int(
        min(sum(capacities) + max(capacities) * (_NEW_CANDIDATE_MULTIPLIER - 1), len(group.new_cards))
    )
    return CardArrays(
        # Only the difficulty is used. The state is a placeholder until the first answer.
        points=learner_model.compute_initial_points(
            group.new_cards.difficulty[:count], np.array(Rating.AGAIN)
        ),
        last_review_day=np.full(count, _NEW_CARD_SENTINEL_DAY),
        due_day=np.full(count, _NEW_CARD_SENTINEL_DAY),
        is_pinned=np.zeros(count, bool),
        group_index=np.full(count, group_index),
        note_id=group.new_cards.note_id[:count],
        weight=np.ones(count),
        importance=np.ones(count),
    )


def _sample_cards_per_run(cards: CardArrays, max_size: float, run_count: int) -> list[CardArrays]:
    """Return a systematic sample of at most about `max_size` cards for each run.

    Sampling in order of due day preserves each day's weighted count.
    """
    stride = int(np.ceil(len(cards) / max(max_size, 1))) or 1
    order = np.lexsort((cards.due_day, cards.weight))
    samples = (cards[order[run_index % stride :: stride]] for run_index in range(run_count))
    return [replace(sample, weight=sample.weight * stride) for sample in samples]


def _trim_last_weights(
    weights: FloatArray, expected_seconds: FloatArray, keys: IntArray, limits: FloatArray
) -> FloatArray:
    """Return `weights` with each key's last one reduced, so that only one card overruns `limits[key]`."""
    last_rows = np.zeros(len(limits), np.int64)
    np.maximum.at(last_rows, keys, np.arange(len(keys)))
    excess_seconds = np.bincount(keys, expected_seconds * weights, len(limits)) - limits
    is_exceeded = (excess_seconds > 0) & (limits > 0)
    rows = last_rows[is_exceeded]
    trimmed_weights = weights.copy()
    trimmed_weights[rows] -= np.floor(excess_seconds[is_exceeded] / expected_seconds[rows])
    return trimmed_weights
