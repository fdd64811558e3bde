"""The trade-off between study time and recall at each price, simulated over the projection window."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.planner.allocation import Allocation
from flashmt.planner.grid import interpolate_rows
from flashmt.planner.inputs import CardArrays, DeckGroup, NewCardArrays
from flashmt.planner.learner_model import LearnerModel, draw_ratings
from flashmt.planner.policy import ReviewPolicy
from flashmt.planner.weights import compute_started_importance
from flashmt.rating import Rating

PROJECTION_WINDOW_DAYS = 90
"""The period over which a recall goal or a time budget is met on average."""

_SAMPLE_CARD_COUNT = 150
# With many groups, each sample of started cards shrinks toward the minimum to keep the total.
_MIN_SAMPLE_CARD_COUNT = 40
_TOTAL_SAMPLE_CARD_COUNT = 1500
# Groups share one simulation of new cards if their difficulties have the same mean and SD at this resolution.
_DIFFICULTY_RESOLUTION = 0.2
_PRICE_COUNT = 41
# A rough total over a new card's reviews, from which to estimate how many cards a time budget reaches.
_LIFETIME_SECONDS_PER_CARD = 60.0
# Recall is evaluated on these days, and interpolated between them.
_RECALL_EVALUATION_DAYS = np.unique(np.geomspace(1, PROJECTION_WINDOW_DAYS, 16).round())


@dataclass(frozen=True)
class WorkloadProjection:
    """Means over the projection window for one intake of new cards, each of shape (prices,)."""

    recall: FloatArray
    """Weighted by importance."""
    seconds_per_day: FloatArray
    new_cards_per_day: FloatArray
    started_card_count: FloatArray
    started_importance: FloatArray


@dataclass(frozen=True)
class TradeoffCurve:
    """One group's tables of shape (prices, days). They are additive, so any intake can be projected."""

    prices: FloatArray
    started_card_count: float
    new_card_count: int
    review_seconds: FloatArray
    """The total for the started cards, like `forgotten_count`."""
    forgotten_count: FloatArray
    """Weighted by importance."""
    seconds_per_new_card: FloatArray
    """The expectation for one card introduced on day 0, like `forgotten_per_new_card`."""
    forgotten_per_new_card: FloatArray
    """Per unit of importance."""
    started_importance: float
    cumulative_new_importance: FloatArray
    """The total importance of the first n new cards, for n from 0 to `new_card_count`."""

    @classmethod
    def build_for_groups(
        cls, learner_model: LearnerModel, policy: ReviewPolicy, groups: list[DeckGroup]
    ) -> list[Self]:
        """Build the curve of each group, from one vectorized simulation of all groups."""
        if not groups:
            return []
        sample_count = min(
            max(_TOTAL_SAMPLE_CARD_COUNT // len(groups), _MIN_SAMPLE_CARD_COUNT), _SAMPLE_CARD_COUNT
        )
        # The started cards of each group come first, and then the distinct samples of new cards.
        samples = [group.started_cards.sample_by_strength(sample_count) for group in groups]
        # A weighted group shares its sample with no other.
        keys = [
            (group.goal.is_recall_floor, *_compute_difficulty_key(group.new_cards))
            if group.new_cards.weights is None
            else index
            for index, group in enumerate(groups)
        ]
        sample_index_by_key = {}
        for key, group in zip(keys, groups, strict=True):
            if key not in sample_index_by_key:
                sample_index_by_key[key] = len(samples)
                samples.append(_sample_new_card_outcomes(learner_model, group))
        seconds, forgotten = _simulate_review_trajectories(learner_model, policy, samples)
        seconds[len(groups) :, :, 0] += learner_model.cost_model.mean_new_card_seconds
        sample_importance = np.array([sample.importance @ sample.weight for sample in samples])
        forgotten[len(groups) :] /= np.maximum(sample_importance[len(groups) :, None, None], 1e-9)
        prices = np.geomspace(policy.prices[0], policy.prices[-1], _PRICE_COUNT)

        def interpolate_prices(table: FloatArray) -> FloatArray:
            return interpolate_rows(np.log(prices), np.log(policy.prices), table)

        def get_new_card_importance(index: int) -> FloatArray:
            new_cards = groups[index].new_cards
            if new_cards.weights is None:
                return np.full(len(new_cards), sample_importance[sample_index_by_key[keys[index]]])
            return new_cards.importance

        return [
            cls(
                prices=prices,
                started_card_count=group.started_cards.weighted_count,
                new_card_count=len(group.new_cards),
                review_seconds=interpolate_prices(seconds[index]),
                forgotten_count=interpolate_prices(forgotten[index]),
                seconds_per_new_card=interpolate_prices(seconds[sample_index_by_key[keys[index]]]),
                forgotten_per_new_card=interpolate_prices(forgotten[sample_index_by_key[keys[index]]]),
                started_importance=float(sample_importance[index]),
                cumulative_new_importance=np.append(0, get_new_card_importance(index).cumsum()),
            )
            for index, group in enumerate(groups)
        ]

    def project_workload(self, new_card_limit: float, budget_seconds: float = np.inf) -> WorkloadProjection:
        """Project the window with up to `new_card_limit` new cards a day, within `budget_seconds` a day."""
        if np.isinf(budget_seconds) or not min(new_card_limit, self.new_card_count):
            intake = self._compute_unbudgeted_intake(new_card_limit)
        else:
            intake = self._compute_budgeted_intake(new_card_limit, budget_seconds)

        def sum_over_window(
            started_table: FloatArray, new_card_table: FloatArray, amounts: FloatArray
        ) -> FloatArray:
            # A card introduced on day d contributes the first `PROJECTION_WINDOW_DAYS - d` columns.
            totals_by_start_day = new_card_table.cumsum(axis=1)[:, ::-1]
            return np.asarray(started_table.sum(axis=1) + (amounts * totals_by_start_day).sum(axis=1))

        cumulative_importance = np.interp(
            intake.cumsum(axis=1), np.arange(self.new_card_count + 1), self.cumulative_new_importance
        )
        importance_intake = np.diff(cumulative_importance, axis=1, prepend=0)
        total_seconds = sum_over_window(self.review_seconds, self.seconds_per_new_card, intake)
        forgotten_card_days = sum_over_window(
            self.forgotten_count, self.forgotten_per_new_card, importance_intake
        )
        remaining_days = np.arange(PROJECTION_WINDOW_DAYS, 0, -1)
        started_card_count = self.started_card_count + intake @ remaining_days / PROJECTION_WINDOW_DAYS
        started_importance = (
            self.started_importance + importance_intake @ remaining_days / PROJECTION_WINDOW_DAYS
        )
        return WorkloadProjection(
            recall=1 - forgotten_card_days / PROJECTION_WINDOW_DAYS / np.maximum(started_importance, 1e-9),
            seconds_per_day=total_seconds / PROJECTION_WINDOW_DAYS,
            new_cards_per_day=intake.mean(axis=1),
            started_card_count=started_card_count,
            started_importance=started_importance,
        )

    def _compute_unbudgeted_intake(self, new_card_limit: float) -> FloatArray:
        """Return the new cards by price and day: `new_card_limit` until none are left."""
        daily_count = min(new_card_limit, self.new_card_count)
        cumulative_counts = np.minimum(
            np.arange(PROJECTION_WINDOW_DAYS + 1) * daily_count, self.new_card_count
        )
        return np.tile(np.diff(cumulative_counts), (len(self.prices), 1))

    def _compute_budgeted_intake(self, new_card_limit: float, budget_seconds: float) -> FloatArray:
        """Return the new cards by price and day, if they get only the time that the reviews leave."""
        load_seconds = self.review_seconds.copy()
        intake = np.zeros_like(self.review_seconds)
        backlog_seconds = np.zeros(len(self.prices))
        remaining_count = np.full(len(self.prices), float(self.new_card_count))
        for day in range(PROJECTION_WINDOW_DAYS):
            spare_seconds = budget_seconds - load_seconds[:, day] - backlog_seconds
            backlog_seconds = np.maximum(-spare_seconds, 0)
            capacity = np.maximum(spare_seconds, 0) / self.seconds_per_new_card[:, 0]
            intake[:, day] = np.minimum(capacity, np.minimum(remaining_count, new_card_limit))
            remaining_count -= intake[:, day]
            remaining_days = PROJECTION_WINDOW_DAYS - day
            load_seconds[:, day:] += intake[:, day, None] * self.seconds_per_new_card[:, :remaining_days]
        return intake


def _compute_difficulty_key(new_cards: NewCardArrays) -> tuple[int, ...]:
    """Return the quantized mean and standard deviation of the difficulties, or () if there are no cards."""
    moments = (new_cards.difficulty.mean(), new_cards.difficulty.std()) if len(new_cards) else ()
    return tuple(round(moment / _DIFFICULTY_RESOLUTION) for moment in moments)


def _sample_new_card_outcomes(learner_model: LearnerModel, group: DeckGroup) -> CardArrays:
    """Sample the state of one card introduced today. The weights sum to 1, unless there are no new cards."""
    new_cards = group.new_cards
    count = _SAMPLE_CARD_COUNT if len(new_cards) else 0
    quantiles = (np.arange(count) + 0.5) / _SAMPLE_CARD_COUNT
    ratings = draw_ratings(np.array(learner_model.cost_model.first_rating_probabilities), quantiles)
    difficulty = np.random.default_rng(0).choice(new_cards.difficulty[:1000], count)
    importance = compute_started_importance(
        np.ones(count), (ratings == Rating.EASY) & group.goal.is_recall_floor
    )
    if new_cards.weights is not None and count:
        # Importance falls along the order, so only the cards that the window can reach are sampled.
        allocation = Allocation.from_goal(group.goal, price=0.0)
        daily_count = min(allocation.new_card_limit, allocation.seconds_per_day / _LIFETIME_SECONDS_PER_CARD)
        reachable_count = min(max(daily_count * PROJECTION_WINDOW_DAYS, 1), len(new_cards))
        weights = new_cards.weights[
            (np.random.default_rng(0).permutation(quantiles) * reachable_count).astype(int)
        ]
        ratings = draw_ratings(weights.compute_rating_probabilities(learner_model.cost_model), quantiles)
        importance = weights.compute_started_importance(ratings)
    zeros = np.zeros(count, np.int64)
    return CardArrays(
        points=learner_model.compute_initial_points(difficulty, ratings),
        last_review_day=zeros,
        due_day=zeros,
        is_pinned=np.zeros(count, bool),
        group_index=zeros,
        note_id=zeros,
        weight=np.full(count, 1 / _SAMPLE_CARD_COUNT),
        importance=importance,
    )


def _simulate_review_trajectories(
    learner_model: LearnerModel, policy: ReviewPolicy, samples: list[CardArrays]
) -> tuple[FloatArray, FloatArray]:
    """Simulate each card at each price, one review per step, with common random numbers across prices.

    Returns:
        The seconds of study on each day, and the importance forgotten on the next morning. Both have shape
        (samples, prices, days).
    """
    cost_model = learner_model.cost_model
    cards = CardArrays.concatenate_arrays(samples)
    price_count = len(policy.prices)
    sample_index = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    uniform_draws = np.concatenate([_draw_stratified_uniforms(len(sample)) for sample in samples], axis=-1)
    seconds = np.zeros((len(samples), price_count, PROJECTION_WINDOW_DAYS))
    forgotten = np.zeros((len(samples), price_count, len(_RECALL_EVALUATION_DAYS)))

    def add_weighted_amounts(
        table: FloatArray, card_index: IntArray, price_index: IntArray, column: IntArray, amounts: FloatArray
    ) -> None:
        flat_index = (sample_index[card_index] * price_count + price_index) * table.shape[2] + column
        np.add.at(table.ravel(), flat_index, amounts * cards.weight[card_index])

    # One trajectory for each pair of price and card. A trajectory is dropped when it leaves the window.
    price_index, card_index = np.divmod(np.arange(price_count * len(cards)), max(len(cards), 1))
    points = cards.points[:, card_index]
    last_review_day = cards.last_review_day[card_index]
    for step, (rounding_draws, rating_draws) in enumerate(uniform_draws):
        # Stochastic rounding keeps the results smooth in the price.
        importance = cards.importance[card_index]
        interval_days = policy.compute_intervals(points, price_index, importance) + rounding_draws[card_index]
        review_day = last_review_day + np.maximum(interval_days, 1).astype(np.int64)
        if step == 0:
            review_day = np.where(cards.is_pinned[card_index], cards.due_day[card_index], review_day)
        review_day = np.maximum(review_day, 0)

        rows, columns = np.nonzero(
            (last_review_day[:, None] < _RECALL_EVALUATION_DAYS)
            & (review_day[:, None] >= _RECALL_EVALUATION_DAYS)
        )
        morning_recall = learner_model.predict_recall(
            points[:, rows], _RECALL_EVALUATION_DAYS[columns] - last_review_day[rows] - 0.5
        )
        losses = (1 - morning_recall) * importance[rows]
        add_weighted_amounts(forgotten, card_index[rows], price_index[rows], columns, losses)

        is_in_window = review_day < PROJECTION_WINDOW_DAYS
        if not is_in_window.any():
            break
        price_index = price_index[is_in_window]
        card_index = card_index[is_in_window]
        points = points[:, is_in_window]
        elapsed_days = (review_day - last_review_day)[is_in_window]
        last_review_day = review_day[is_in_window]

        recall = learner_model.predict_recall(points, elapsed_days)
        review_seconds = cost_model.compute_expected_seconds(recall)
        add_weighted_amounts(seconds, card_index, price_index, last_review_day, review_seconds)
        ratings = draw_ratings(cost_model.compute_rating_probabilities(recall), rating_draws[card_index])
        points = learner_model.compute_next_points(points, elapsed_days, ratings)

    daily_forgotten = interpolate_rows(
        np.arange(1, PROJECTION_WINDOW_DAYS + 1),
        _RECALL_EVALUATION_DAYS,
        forgotten.reshape(-1, len(_RECALL_EVALUATION_DAYS)).T,
    )
    return seconds, daily_forgotten.T.reshape(seconds.shape)


def _draw_stratified_uniforms(card_count: int) -> FloatArray:
    """Return uniform draws of shape (steps, 2, cards), stratified over the cards to reduce variance."""
    quantiles = (np.arange(card_count) + 0.5) / max(card_count, 1)
    shape = (PROJECTION_WINDOW_DAYS + 1, 2, card_count)
    return np.random.default_rng(0).permuted(np.broadcast_to(quantiles, shape), axis=-1)
