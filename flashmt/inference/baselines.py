"""Baseline predictors. Each returns the predicted recall of every scored row, and NaN for the other rows."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
lazy from fsrs_rs_python import DEFAULT_PARAMETERS, FSRS, FSRSItem, FSRSReview

from flashmt.inference.metrics import FOLD_COUNT, assign_folds
from flashmt.memory.arrays import FloatArray
from flashmt.memory.review_log import ReviewLog
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.rating import Rating

type BaselinePredictor = Callable[[ReviewLog, ProgressCallback], FloatArray]

_FSRS_DECAY_INDEX = 20
_FSRS_RECALL_AT_STABILITY = 0.9


def get_available_baselines() -> dict[str, BaselinePredictor]:
    """Return the predictors by display name. FSRS-6 is included only if its optional package is installed."""
    baselines: dict[str, BaselinePredictor] = {}
    if find_spec("fsrs_rs_python"):
        baselines["FSRS-6"] = predict_fsrs_baseline
    baselines["pass rate so far"] = predict_constant_baseline
    return baselines


def predict_constant_baseline(reviews: ReviewLog, report: ProgressCallback = ignore_progress) -> FloatArray:
    """Predict each fold with the Laplace-smoothed pass rate of the earlier folds."""
    folds = assign_folds(reviews)
    recall = np.full(len(reviews), np.nan)
    for fold in range(FOLD_COUNT):
        training_outcomes = reviews.is_passed[reviews.is_scored & (folds < fold)]
        recall[folds == fold] = (training_outcomes.sum() + 1) / (len(training_outcomes) + 2)
    return recall


def predict_fsrs_baseline(reviews: ReviewLog, report: ProgressCallback = ignore_progress) -> FloatArray:
    """Predict each fold with FSRS-6, Anki's memory model, optimised on the earlier folds."""
    history_by_card: dict[int, list[FSRSReview]] = defaultdict(list)
    # One item per scored row: the card's history without that row, and with it.
    prediction_items = []
    training_items = []
    columns = reviews.card, reviews.rating, reviews.elapsed_days, reviews.is_scored
    for card, rating, elapsed_days, is_scored in zip(*(column.tolist() for column in columns), strict=True):
        history = history_by_card[card]
        history.append(FSRSReview(rating or Rating.GOOD, elapsed_days))  # FSRS has no untested showing
        if is_scored:
            prediction_items.append(FSRSItem(history[:-1]))
            training_items.append(FSRSItem(history))

    scored_rows = np.flatnonzero(reviews.is_scored)
    recall = np.full(len(reviews), np.nan)
    fold_offsets = np.searchsorted(assign_folds(reviews)[scored_rows], range(FOLD_COUNT + 1))
    for fold in range(FOLD_COUNT):
        report("Optimising FSRS-6", fold / FOLD_COUNT)
        start, stop = fold_offsets[fold : fold + 2]
        weights = DEFAULT_PARAMETERS
        training_cards = reviews.card[scored_rows[:start]].tolist()
        with suppress(ValueError):  # too little training data, in which case Anki also keeps the defaults
            weights = FSRS(weights).compute_parameters(training_items[:start], training_cards)
        if stop > start:
            rows = scored_rows[start:stop]
            states = FSRS(weights).memory_state_batch(prediction_items[start:stop])
            relative_elapsed = reviews.elapsed_days[rows] / np.array([state.stability for state in states])
            decay = weights[_FSRS_DECAY_INDEX]
            factor = _FSRS_RECALL_AT_STABILITY ** (-1 / decay) - 1
            recall[rows] = (1 + factor * relative_elapsed) ** -decay
    return recall
