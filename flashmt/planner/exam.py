"""The finite-horizon problem of an exam, solved at given daily prices. This module imports SciPy.

On each day a card is reviewed or not, whichever minimizes its probability of being forgotten at the exam
plus its study time at that day's price. Decisions are softmax decisions, which makes the cost differentiable
in the prices. `exam_pricing` chooses the prices.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from flashmt.memory.arrays import Array, FloatArray
from flashmt.planner.allocation import (
    ExamPolicy,
)
from flashmt.planner.exam_weights import NewCardBatches, compute_level_shares, select_importance_levels
from flashmt.planner.grid import StateGrid, find_bracket, interpolate_rows
from flashmt.planner.inputs import CardArrays, DeckGroup, WeeklyBudget
from flashmt.planner.learner_model import RATINGS, LearnerModel
from flashmt.planner.policy import MIN_PLANNED_RECALL
from flashmt.planner.solver import CANDIDATE_INTERVAL_DAYS, TransitionTables

# The softmax temperature, as a fraction of the price of one review.
_RELATIVE_TEMPERATURE = 0.1
_SAMPLE_CARD_COUNT = 4000
_MAX_FINE_ELAPSED_DAYS = 60  # beyond this, recall changes slowly, and every second table row is omitted
# Single precision is sufficient, and makes the exponentials and logarithms faster.
_TABLE_DTYPE = np.float32
_MAX_DENSE_NODE_COUNT = 128  # up to this size, a dense transition matrix is faster than a sparse one


class _SoftmaxDecision(NamedTuple):
    """One day's decision: tables for the started cards, or a value for each batch of new cards."""

    gain: Array
    """The cost saved by studying instead of skipping, excluding the cost of the time."""
    study_probability: Array
    value: Array
    """The cost-to-go at the start of the day."""

    @classmethod
    def from_action_costs(
        cls, skip_cost: Array, study_cost: Array, time_cost: Array, temperature: float
    ) -> Self:
        gain = skip_cost - study_cost
        logit = (gain - time_cost) / temperature
        normalizer = 1 + np.exp(np.minimum(np.maximum(logit, -30), 30))
        softplus = np.maximum(np.log(normalizer), logit)
        return cls(gain, 1 - 1 / normalizer, skip_cost - temperature * softplus)


class ForwardPassResult(NamedTuple):
    total_cost: float
    """The cost-to-go of all cards, including the price of their time."""
    daily_seconds: FloatArray
    forgotten_count: float
    """The expected count at the exam."""
    new_card_count: float
    """The number of cards started before the exam."""


@dataclass(frozen=True)
class ExamProblem:
    """One group's exam, discretized. Tables have shape (elapsed, nodes * levels) unless stated otherwise.

    Costs and forgotten counts are weighted by importance.
    """

    grid: StateGrid
    importance_levels: FloatArray
    days_until_exam: int
    elapsed_days: FloatArray
    """The days since the last review for each table row."""
    day_advance_matrix: Array
    """Interpolates each table row at one more elapsed day, shape (elapsed, elapsed)."""
    transitions: sparse.csr_array | Array
    """The probability of each node after a review, shape (elapsed * nodes, nodes)."""
    review_seconds: Array
    forgetting_probability: Array
    """On the morning of the exam, times the importance."""
    terminal_cost: Array
    """The importance times `compute_terminal_cost`. This is what is minimized."""
    hazard_factor: float
    """The `pessimistic_hazard_factor` of the learner model."""
    started_card_counts: Array
    """The histogram of the started cards today."""
    new_card_distribution: Array
    """The distribution of a new card after its first day, shape (nodes,)."""
    new_card_batches: NewCardBatches
    new_card_arrivals: FloatArray
    """The number of new cards that become available on each day, shape (days, batches)."""
    mean_new_card_seconds: float
    mean_review_seconds: float
    card_count: int
    total_importance: float
    """Equal to `card_count` without weights."""

    @classmethod
    def from_group(
        cls, learner_model: LearnerModel, grid: StateGrid, group: DeckGroup, days_until_exam: int
    ) -> Self:
        """Discretize the exam of `group` on `grid`."""
        started_cards = group.started_cards
        new_count = len(group.new_cards)
        max_elapsed_days = days_until_exam - started_cards.last_review_day.min(initial=0)
        elapsed_days = _select_elapsed_days(int(max_elapsed_days))

        tables = TransitionTables.from_learner_model(learner_model, grid, elapsed_days)
        transitions = tables.transitions
        # `astype` would sort the indices.
        transitions.data = transitions.data.astype(_TABLE_DTYPE)
        day_advance_matrix = interpolate_rows(elapsed_days + 1, elapsed_days, np.eye(len(elapsed_days)))
        exam_recall = learner_model.predict_recall(grid.points, elapsed_days[:, None] - 0.5)
        hazard_factor = learner_model.pessimistic_hazard_factor
        sample = started_cards.sample_by_strength(_SAMPLE_CARD_COUNT)
        levels = select_importance_levels(group)
        batches = NewCardBatches.from_group(learner_model, group, levels)
        new_card_distribution = _compute_new_card_distribution(
            learner_model, grid, group.new_cards.difficulty, batches.rating_probabilities
        )
        new_card_limit = new_count if group.goal.new_per_day is None else group.goal.new_per_day
        new_card_limit = int(min(new_card_limit, group.goal.max_new_per_day))
        cumulative_arrivals = np.minimum(np.arange(days_until_exam + 1) * new_card_limit, new_count)
        card_count = round(started_cards.weighted_count) + new_count
        return cls(
            grid=grid,
            importance_levels=levels,
            days_until_exam=days_until_exam,
            elapsed_days=elapsed_days,
            day_advance_matrix=day_advance_matrix.astype(_TABLE_DTYPE),
            transitions=transitions.toarray() if grid.node_count <= _MAX_DENSE_NODE_COUNT else transitions,
            review_seconds=tables.review_seconds.repeat(len(levels), axis=1).astype(_TABLE_DTYPE),
            forgetting_probability=np.kron(1 - exam_recall, levels).astype(_TABLE_DTYPE),
            terminal_cost=np.kron(compute_terminal_cost(exam_recall, hazard_factor), levels).astype(
                _TABLE_DTYPE
            ),
            hazard_factor=hazard_factor,
            started_card_counts=_build_card_histogram(sample, grid, elapsed_days, levels).astype(
                _TABLE_DTYPE
            ),
            new_card_distribution=new_card_distribution.astype(_TABLE_DTYPE),
            new_card_batches=batches,
            new_card_arrivals=batches.split_arrivals(cumulative_arrivals),
            mean_new_card_seconds=learner_model.cost_model.mean_new_card_seconds,
            mean_review_seconds=learner_model.cost_model.mean_review_seconds,
            card_count=card_count,
            total_importance=group.total_importance or max(card_count, 1),
        )

    @property
    def unavailable_cost(self) -> float:
        """The cost of the new cards that do not become available before the exam."""
        batches = self.new_card_batches
        return float((batches.card_counts - self.new_card_arrivals.sum(axis=0)) @ batches.unstarted_cost)

    def build_policy(self, log_prices: FloatArray, daily_budgets: FloatArray, day_count: int) -> ExamPolicy:
        """Build the policy at `log_prices`, with tables for the first `day_count` days.

        `daily_budgets` is used only to identify the days off, on which it is 0.
        """
        prices = np.exp(log_prices)
        temperatures = self.compute_temperatures(prices)
        day_count = min(day_count, self.days_until_exam)
        review_priority, delay_days = np.empty((2, day_count, *self.review_seconds.shape), _TABLE_DTYPE)
        new_card_priority = np.empty((day_count, len(self.new_card_batches.scores)))
        end_of_day_costs = np.empty((day_count, self.review_seconds.shape[1]), _TABLE_DTYPE)
        delay = np.ones_like(self.review_seconds)
        next_value = self.terminal_cost
        for day, review, new_card in self._iter_backward_pass(prices, temperatures, daily_budgets):
            delay = np.where(review.study_probability > 0.5, 0, 1 + self.day_advance_matrix @ delay)
            if day < day_count:
                review_priority[day] = review.gain / self.review_seconds
                new_card_priority[day] = new_card.gain / self.new_card_batches.seconds
                delay_days[day] = delay
                end_of_day_costs[day] = next_value[0]
            next_value = review.value
        return ExamPolicy(
            self.grid,
            self.elapsed_days,
            review_priority,
            new_card_priority,
            delay_days,
            log_prices,
            end_of_day_costs,
            self.importance_levels,
            self.new_card_batches.scores,
        )

    def compute_temperatures(self, prices: FloatArray) -> FloatArray:
        """Return the softmax temperature of each day's decisions at `prices`."""
        return _RELATIVE_TEMPERATURE * self.mean_review_seconds * prices

    def _iter_backward_pass(
        self, prices: FloatArray, temperatures: FloatArray, daily_budgets: FloatArray
    ) -> Iterator[tuple[int, _SoftmaxDecision, _SoftmaxDecision]]:
        """Yield each day, last first, with its decisions for the started cards and for a new card."""
        value = self.terminal_cost
        batches = self.new_card_batches
        new_card_value = batches.unstarted_cost
        for day in reversed(range(self.days_until_exam)):
            price = float(prices[day]) if daily_budgets[day] > 0 else np.inf
            temperature = float(temperatures[day])
            reviewed_value = value[0].reshape(self.grid.node_count, -1)
            review = _SoftmaxDecision.from_action_costs(
                skip_cost=self.day_advance_matrix @ value,
                study_cost=(self.transitions @ reviewed_value).reshape(value.shape),
                time_cost=price * self.review_seconds,
                temperature=temperature,
            )
            new_card = _SoftmaxDecision.from_action_costs(
                skip_cost=new_card_value,
                study_cost=batches.level_cost_factors @ (self.new_card_distribution @ reviewed_value),
                time_cost=price * batches.seconds,
                temperature=temperature,
            )
            value = review.value
            new_card_value = new_card.value
            yield day, review, new_card

    def run_forward_pass(
        self, prices: FloatArray, temperatures: FloatArray, daily_budgets: FloatArray
    ) -> ForwardPassResult:
        """Compute the decisions at `prices`, and propagate the card histogram through them to the exam."""
        study_probabilities = []
        batches = self.new_card_batches
        total_cost = self.unavailable_cost
        for day, review, new_card in self._iter_backward_pass(prices, temperatures, daily_budgets):
            study_probabilities.append((review.study_probability, new_card.study_probability))
            total_cost += self.new_card_arrivals[day] @ new_card.value
        total_cost += (self.started_card_counts * review.value).sum(dtype=float)

        card_counts = self.started_card_counts
        available_new_counts = np.zeros(len(batches.card_counts))
        daily_seconds = np.zeros(self.days_until_exam)
        transposed_transitions = self.transitions.T
        for day, (review_probability, new_card_probability) in enumerate(reversed(study_probabilities)):
            available_new_counts += self.new_card_arrivals[day]
            review_counts = card_counts * review_probability
            new_counts = available_new_counts * new_card_probability
            available_new_counts -= new_counts
            daily_seconds[day] = np.vdot(review_counts, self.review_seconds) + new_counts @ batches.seconds
            card_counts = self.day_advance_matrix.T @ (card_counts - review_counts)
            card_counts[0] += (
                transposed_transitions @ review_counts.reshape(-1, len(self.importance_levels))
                + self.new_card_distribution[:, None] * (new_counts @ batches.level_probabilities)
            ).ravel()
        unstarted_cost = self.unavailable_cost + available_new_counts @ batches.unstarted_cost
        forgotten_count = float(np.vdot(card_counts, self.forgetting_probability) + unstarted_cost)
        new_card_count = float(self.new_card_arrivals.sum() - available_new_counts.sum())
        return ForwardPassResult(total_cost, daily_seconds, forgotten_count, new_card_count)


def compute_terminal_cost(recall: Array, hazard_factor: float) -> FloatArray:
    """Return `1 - recall`, with the hazard beyond that of `MIN_PLANNED_RECALL` multiplied by `hazard_factor`.

    Few reviews test a lower recall, so its prediction is an extrapolation. Without the factor, scarce time
    would go to starting many cards whose whole value rests on it.
    """
    return np.asarray(1 - recall * np.minimum(recall / MIN_PLANNED_RECALL, 1) ** (hazard_factor - 1))


def build_exam_policy(
    learner_model: LearnerModel,
    grid: StateGrid,
    group: DeckGroup,
    budget: WeeklyBudget,
    log_prices: FloatArray,
    day_count: int,
) -> ExamPolicy:
    """Build the group's exam policy at `log_prices`, with tables for the first `day_count` days."""
    days_until_exam = len(log_prices)
    if group.total_importance is not None:
        grid = grid.build_coarse_grid()  # the importance levels multiply the size of the tables
    problem = ExamProblem.from_group(learner_model, grid, group, days_until_exam)
    weekday_weights = budget.get_weekday_weight(np.arange(days_until_exam))
    exam_policy = problem.build_policy(log_prices, weekday_weights, day_count)
    if group.goal.new_per_day is not None and group.goal.seconds_per_day is None:
        # `new_per_day` is an exact count, so new cards take precedence over all reviews.
        return replace(exam_policy, new_card_priority=np.full_like(exam_policy.new_card_priority, np.inf))
    return exam_policy


def _select_elapsed_days(max_elapsed_days: int) -> FloatArray:
    """Return the elapsed days of at least two table rows, which cover `max_elapsed_days`."""
    candidates = CANDIDATE_INTERVAL_DAYS
    is_kept = (candidates <= _MAX_FINE_ELAPSED_DAYS) | (np.arange(len(candidates))[::-1] % 2 == 0)
    candidates = candidates[is_kept]
    row_count = max(int(np.searchsorted(candidates, max_elapsed_days)) + 1, 2)
    return np.asarray(candidates[:row_count])


def _build_card_histogram(
    cards: CardArrays, grid: StateGrid, elapsed_days: FloatArray, levels: FloatArray
) -> Array:
    """Return the weighted card counts, shape (elapsed, nodes * levels).

    Cards reviewed today count as reviewed yesterday, since today's budget is not reduced for them either.
    """
    nodes, node_weights = grid.compute_corner_weights(cards.points)
    row, row_weight = find_bracket(-cards.last_review_day, elapsed_days)
    flat_indices = np.array([nodes + row * grid.node_count, nodes + (row + 1) * grid.node_count])
    weights = np.array([node_weights * (1 - row_weight), node_weights * row_weight]) * cards.weight
    counts = [
        np.bincount(flat_indices.ravel(), (weights * shares).ravel(), len(elapsed_days) * grid.node_count)
        for shares in compute_level_shares(cards.importance, levels).T
    ]
    return np.column_stack(counts).reshape(len(elapsed_days), -1)


def _compute_new_card_distribution(
    learner_model: LearnerModel, grid: StateGrid, difficulties: FloatArray, rating_probabilities: FloatArray
) -> FloatArray:
    """Return the distribution over nodes after a first day, averaged over three difficulty quantiles."""
    quantiles = np.quantile(difficulties, (0.17, 0.5, 0.83)) if len(difficulties) else np.zeros(3)
    points = learner_model.compute_initial_points(quantiles[:, None], RATINGS)
    nodes, weights = grid.compute_corner_weights(points)
    probabilities = weights * rating_probabilities
    return np.bincount(nodes.ravel(), probabilities.ravel(), grid.node_count) / len(quantiles)
