"""Prediction metrics, following the protocol of the public spaced-repetition benchmark.

Only a card's first answer on a later day is scored. The scored answers are split by time into six folds. A
model that needs training is retrained before each fold, so the first fold is a cold start and is reported
separately.
"""

from typing import NamedTuple

import numpy as np

from flashmt.memory.arrays import BoolArray, FloatArray, IntArray
from flashmt.memory.review_log import ReviewLog

FOLD_COUNT = 6
_CALIBRATION_BIN_COUNT = 10
_PROBABILITY_EPSILON = 1e-4


class PredictionMetrics(NamedTuple):
    """The scores of one model's predictions."""

    log_loss: float
    auc: float | None
    """The area under the ROC curve, or None unless there are both passes and failures."""


class CalibrationBin(NamedTuple):
    """A group of answers with similar predicted recall."""

    forecast: float
    """The mean predicted recall."""
    outcome: float
    """The observed pass rate."""
    answer_count: int


def assign_folds(reviews: ReviewLog) -> IntArray:
    """Return the zero-based fold of each row, or -1 for a row that is not scored."""
    scored_index = np.cumsum(reviews.is_scored) - 1
    scored_count = max(int(reviews.is_scored.sum()), 1)
    return np.where(reviews.is_scored, scored_index * FOLD_COUNT // scored_count, -1)


def compute_prediction_metrics(predicted_recall: FloatArray, is_passed: BoolArray) -> PredictionMetrics:
    """Compute the log loss and the AUC of `predicted_recall` for the outcomes `is_passed`."""
    likelihood = np.where(is_passed, predicted_recall, 1 - predicted_recall)
    log_loss = -np.log(np.clip(likelihood, _PROBABILITY_EPSILON, 1 - _PROBABILITY_EPSILON)).mean()
    pass_predictions = predicted_recall[is_passed]
    failure_predictions = np.sort(predicted_recall[~is_passed])
    # The Mann-Whitney U statistic. Averaging the two sides counts each tie as one half.
    lower_count = np.searchsorted(failure_predictions, pass_predictions, "left").sum()
    lower_or_equal_count = np.searchsorted(failure_predictions, pass_predictions, "right").sum()
    u_statistic = (lower_count + lower_or_equal_count) / 2
    pair_count = len(pass_predictions) * len(failure_predictions)
    return PredictionMetrics(float(log_loss), float(u_statistic / pair_count) if pair_count else None)


def compute_calibration_bins(predicted_recall: FloatArray, is_passed: BoolArray) -> list[CalibrationBin]:
    """Compute one bin for each decile of `predicted_recall`, in ascending order."""
    bin_count = min(_CALIBRATION_BIN_COUNT, len(predicted_recall))
    return [
        CalibrationBin(float(predicted_recall[rows].mean()), float(is_passed[rows].mean()), len(rows))
        for rows in np.array_split(np.argsort(predicted_recall, kind="stable"), bin_count)
    ]
