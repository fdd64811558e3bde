"""Walk-forward evaluation of recall predictions on a review history.

It starts from the bundled prior, never from a fit that has seen the history, and writes nothing.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flashmt.inference.backtest import backtest_dataset, backtest_learner, iter_fit_snapshots
from flashmt.inference.baselines import get_available_baselines
from flashmt.inference.distributions import PopulationPrior, load_bundled_prior
from flashmt.inference.metrics import (
    CalibrationBin,
    PredictionMetrics,
    assign_folds,
    compute_calibration_bins,
    compute_prediction_metrics,
)
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.review_log import ReviewLog
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.rating import Rating
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.memory_cache import load_filter_inputs
from flashmt.study.revlog_dataset import RevlogDataset, load_revlog_dataset


@dataclass(frozen=True)
class Evaluation:
    """The predictions for a history, and their metrics. Arrays have shape (rows,), in input order."""

    review_times: IntArray
    """In epoch milliseconds."""
    recall: FloatArray
    """The pass probability predicted at the start of the row's day.

    NaN unless the row is a card's first answer on a day after its previous review.
    """
    answer_count: int
    """The number of rows that were scored: those with a prediction, without the earliest sixth."""
    scores: dict[str, PredictionMetrics]
    """The metrics of flashmt, then of each baseline. Empty if `answer_count` is 0."""
    calibration: list[CalibrationBin]


def evaluate_review_log(path: Path, report: ProgressCallback = ignore_progress) -> Evaluation:
    """Evaluate the predictions on the revlog CSV file at `path`."""
    revlog = load_revlog_dataset(path)
    recall = predict_review_log(revlog, load_bundled_prior(), report)
    return _build_evaluation(revlog.dataset.reviews, recall, revlog.dataset_row_indices, report)


def predict_review_log(
    revlog: RevlogDataset, prior: PopulationPrior, report: ProgressCallback = ignore_progress
) -> FloatArray:
    """Return the predicted recall for each row of `revlog.dataset`, with shape (rows,).

    If the file has a `learner` column, the hierarchical model is refitted as the log advances.
    """
    if revlog.has_learner_column:
        return backtest_dataset(revlog.dataset, iter_fit_snapshots(revlog.dataset, prior), report)
    dataset = revlog.dataset
    return backtest_learner(dataset.reviews, prior.population, report, dataset.deck_index[dataset.item_index])


def evaluate_learner(context: LearnerContext, report: ProgressCallback = ignore_progress) -> Evaluation:
    """Evaluate the predictions on the stored history of the learner in `context`."""
    inputs = load_filter_inputs(context.db, context.learner_id)
    reviews = inputs.histories.reviews
    recall = backtest_learner(reviews, load_bundled_prior().population, report, inputs.deck_ids)
    return _build_evaluation(reviews, recall, np.arange(len(reviews)), report)


def _build_evaluation(
    reviews: ReviewLog, recall: FloatArray, output_row_indices: IntArray, report: ProgressCallback
) -> Evaluation:
    """Score `recall` and the baselines. `output_row_indices` orders the arrays of the result."""
    is_test_row = assign_folds(reviews) > 0  # Fold 0 is the warm-up period.
    passed = reviews.rating[is_test_row] > Rating.AGAIN
    scores = {}
    calibration = []
    if is_test_row.any():
        scores["flashmt"] = compute_prediction_metrics(recall[is_test_row], passed)
        for name, predict_baseline in get_available_baselines().items():
            scores[name] = compute_prediction_metrics(predict_baseline(reviews, report)[is_test_row], passed)
        calibration = compute_calibration_bins(recall[is_test_row], passed)
    return Evaluation(
        review_times=reviews.time[output_row_indices],
        recall=recall[output_row_indices],
        answer_count=len(passed),
        scores=scores,
        calibration=calibration,
    )
