"""Walk-forward evaluation: the fits and the predictions that flashmt would have made as a log grew."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from flashmt.inference.dataset import ReviewDataset, group_indices
from flashmt.inference.distributions import NotConvergedError, PopulationPrior
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.kalman import LearnerPosterior, iter_daily_posteriors
from flashmt.memory.model import predict_recall
from flashmt.memory.parameters import ModelParameters, PopulationDistribution
from flashmt.memory.replay import replay_final_states
from flashmt.memory.review_log import ReviewLog, compute_group_offsets
from flashmt.progress import ProgressCallback, ignore_progress
lazy from flashmt.inference.fit import fit_model

MIN_REFIT_ANSWERS = 100
_MAX_REFIT_ANSWERS = 5000
_REPLAY_BATCH_ROWS = 200_000


def is_refit_due(fitted_count: int, current_count: int) -> bool:
    """Return whether a log that had `fitted_count` answers at its last fit has grown enough for another.

    The required growth is a fifth, clamped between `MIN_REFIT_ANSWERS` and `_MAX_REFIT_ANSWERS`.
    """
    required_growth = min(max(MIN_REFIT_ANSWERS, fitted_count // 5), _MAX_REFIT_ANSWERS)
    return current_count - fitted_count >= required_growth


class FitSnapshot(NamedTuple):
    """A fit of the days before `start_day`, which applies from that day until the next snapshot."""

    start_day: int
    population: PopulationDistribution
    card_difficulty: FloatArray
    """The difficulty of each card of the dataset."""


def iter_fit_snapshots(dataset: ReviewDataset, prior: PopulationPrior) -> Iterator[FitSnapshot]:
    """Yield `prior` for the first day of `dataset`, and then a fit for each day on which a refit is due.

    As in a collection, a fit that does not converge is skipped, and the previous snapshot stays in use.
    """
    reviews = dataset.reviews
    yield FitSnapshot(int(reviews.day.min()), prior.population, np.zeros(len(dataset.item_index)))
    days, daily_counts = np.unique(reviews.day[reviews.is_scored], return_counts=True)
    fitted_count = 0
    for day, earlier_count in zip(days.tolist(), compute_group_offsets(daily_counts).tolist(), strict=True):
        if is_refit_due(fitted_count, earlier_count):
            fitted_count = earlier_count
            with suppress(NotConvergedError):
                yield fit_snapshot_before_day(day, dataset, prior)


def fit_snapshot_before_day(day: int, dataset: ReviewDataset, prior: PopulationPrior) -> FitSnapshot:
    """Fit the rows of `dataset` before `day`, and extend the difficulties to all of its cards."""
    # Reindex, so that not even rounding errors depend on learners and items that appear later.
    history = dataset.reviews[dataset.reviews.day < day]
    cards, card_index = np.unique(history.card, return_inverse=True)
    items, item_index = np.unique(dataset.item_index[cards], return_inverse=True)
    decks, deck_index = np.unique(dataset.deck_index[items], return_inverse=True)
    _, learner_index = np.unique(dataset.learner_index[cards], return_inverse=True)
    training_data = ReviewDataset(replace(history, card=card_index), learner_index, item_index, deck_index)
    posterior = fit_model(training_data, prior)

    # An unseen card gets its item's difficulty, an unseen item its deck's, and an unseen deck 0.
    deck_difficulty = np.zeros(dataset.deck_count)
    deck_difficulty[decks] = posterior.deck_difficulty
    item_difficulty = deck_difficulty[dataset.deck_index]
    item_difficulty[items] = posterior.item_difficulty
    card_difficulty = item_difficulty[dataset.item_index]
    card_difficulty[cards] = posterior.card_difficulty
    return FitSnapshot(day, posterior.population, card_difficulty)


def backtest_dataset(
    dataset: ReviewDataset, snapshots: Iterable[FitSnapshot], report: ProgressCallback = ignore_progress
) -> FloatArray:
    """Predict the recall of each scored row from earlier days only. Other rows are NaN.

    `snapshots` must be in order of `start_day`. As in a collection, each snapshot rebuilds every learner's
    posterior from their first day.
    """
    reviews = dataset.reviews
    recall = np.full(len(reviews), np.nan)
    row_learner = dataset.learner_index[reviews.card]
    rows_by_learner = group_indices(row_learner, dataset.learner_count)
    predicted_count = 0
    scored_count = max(int(reviews.is_scored.sum()), 1)
    for snapshot, next_snapshot in pairwise(chain(snapshots, [None])):
        assert snapshot is not None
        is_before_end = reviews.day < (next_snapshot.start_day if next_snapshot else np.inf)
        is_predicted = reviews.is_scored & is_before_end & (reviews.day >= snapshot.start_day)
        for learner in np.unique(row_learner[is_predicted]):
            rows = rows_by_learner[learner][is_before_end[rows_by_learner[learner]]]
            cards, card_index = np.unique(reviews.card[rows], return_inverse=True)
            learner_reviews = replace(reviews[rows], card=card_index)
            deck_ids = dataset.deck_index[dataset.item_index[cards]]
            for batch_rows, batch_recall in _iter_prediction_batches(
                learner_reviews,
                snapshot.card_difficulty[cards],
                deck_ids,
                snapshot.population,
                snapshot.start_day,
            ):
                recall[rows[batch_rows]] = batch_recall
                predicted_count += len(batch_rows)
                report("Replaying the log", predicted_count / scored_count)
    return recall


def backtest_learner(
    reviews: ReviewLog,
    population: PopulationDistribution,
    report: ProgressCallback = ignore_progress,
    deck_ids: IntArray | None = None,
) -> FloatArray:
    """Run `backtest_dataset` for a single learner, without refits and with every difficulty 0.

    `deck_ids` holds the deck of each card. By default, all cards are in one deck.
    """
    cards = np.arange(reviews.card.max(initial=-1) + 1)
    deck_index = np.zeros_like(cards) if deck_ids is None else np.unique(deck_ids, return_inverse=True)[1]
    dataset = ReviewDataset(
        reviews, learner_index=np.zeros_like(cards), item_index=cards, deck_index=deck_index
    )
    return backtest_dataset(dataset, [FitSnapshot(0, population, np.zeros(len(cards)))], report)


def _iter_prediction_batches(
    reviews: ReviewLog,
    difficulty: FloatArray,
    deck_ids: IntArray,
    population: PopulationDistribution,
    first_day: int,
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield batches of row indices and predicted recall for one learner's scored rows from `first_day`."""
    rows = np.flatnonzero(reviews.is_scored & (reviews.day >= first_day))
    rows = rows[np.argsort(reviews.day[rows], kind="stable")]
    prior = LearnerPosterior.from_population(population)
    daily_posteriors = iter_daily_posteriors(prior, reviews, difficulty, population, deck_ids)
    row_deck_offsets = np.zeros(len(reviews))
    scored_days, day_offsets = np.unique(reviews.day[rows], return_index=True)
    rows_by_day = dict(zip(scored_days.tolist(), np.split(rows, day_offsets[1:]), strict=True))
    parameters_by_day: dict[int, ModelParameters] = {}
    # As in the scheduler, each prediction replays its card's history with the parameters of its own day.
    batch_index = np.cumsum(reviews.review_index[rows] + 1) // _REPLAY_BATCH_ROWS
    for batch_rows in np.split(rows, np.flatnonzero(np.diff(batch_index)) + 1):
        days = reviews.day[batch_rows].tolist()
        while days[-1] not in parameters_by_day:
            posterior = next(daily_posteriors).before
            if (day_rows := rows_by_day.get(posterior.day)) is not None:
                parameters_by_day[posterior.day] = posterior.parameters
                row_deck_offsets[day_rows] = posterior.get_deck_offsets(deck_ids[reviews.card[day_rows]])
        parameters = ModelParameters(*np.array([parameters_by_day[day] for day in days]).T)
        row_difficulty = difficulty[reviews.card[batch_rows]] + row_deck_offsets[batch_rows]
        state = replay_final_states(parameters, _build_history_prefixes(reviews, batch_rows), row_difficulty)
        yield batch_rows, predict_recall(parameters, state, row_difficulty, reviews.elapsed_days[batch_rows])


def _build_history_prefixes(reviews: ReviewLog, rows: IntArray) -> ReviewLog:
    """Build a log in which card i has the rows that precede `rows[i]` in the history of that row's card."""
    prefix_lengths = reviews.review_index[rows]
    prefix_index = np.repeat(np.arange(len(rows)), prefix_lengths)
    review_index = np.arange(len(prefix_index)) - compute_group_offsets(prefix_lengths)[prefix_index]
    card_offsets = compute_group_offsets(np.bincount(reviews.card))[reviews.card[rows]]
    source_rows = reviews.row_indices_by_card[card_offsets[prefix_index] + review_index]
    return replace(reviews[source_rows], card=prefix_index)
