"""Two published recall models, each refitted by penalised maximum likelihood before every fold of a log."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from flashmt.inference.metrics import FOLD_COUNT, assign_folds

DASH_WINDOW_DAYS = 1, 7, 30, 180, np.inf
GROUP_PRIOR_SD = 0.5  # of each item's and each learner's weight
FEATURE_PRIOR_SD = 3.0


class AnswerCounts(NamedTuple):
    """For each scored row, the counts of its card's earlier answers within a window."""

    pass_count: np.ndarray
    answer_count: np.ndarray


def predict_half_life_regression(dataset):
    """Predict with Settles and Meeder's model: the log half-life is linear in the card's answer counts."""
    reviews = dataset.reviews
    pass_count, answer_count = count_earlier_answers(reviews, np.inf)
    elapsed_days = reviews.elapsed_days[reviews.is_scored]

    def compute_recall(log_half_life, rows):
        hazard = np.clip(np.log(2) * elapsed_days[rows] * np.exp(-log_half_life), 1e-6, 20)
        return np.exp(-hazard), hazard / -np.expm1(-hazard)

    features = [np.sqrt(1 + pass_count), np.sqrt(1 + answer_count - pass_count)]
    return predict_by_fold(dataset, features, compute_recall)


def predict_dash(dataset):
    """Predict with DASH (Lindsey et al.): a logistic regression on log answer counts in time windows."""
    features = [
        np.log1p(counts)
        for window_days in DASH_WINDOW_DAYS
        for counts in count_earlier_answers(dataset.reviews, window_days)
    ]
    return predict_by_fold(dataset, features, lambda log_odds, rows: (special.expit(log_odds), 1))


def count_earlier_answers(reviews, window_days):
    """Count the passes and the answers of each scored row's card in the preceding `window_days` days."""
    rows = reviews.row_indices_by_card
    day_range = np.ptp(reviews.day) + 1
    sort_keys = reviews.card * 2 * day_range + reviews.day  # no window reaches another card's keys
    scored_keys = sort_keys[reviews.is_scored]
    start = np.searchsorted(sort_keys[rows], scored_keys - min(window_days, day_range))
    stop = np.searchsorted(sort_keys[rows], scored_keys)

    def count_in_window(mask):
        cumulative_counts = np.append(0, np.cumsum(mask[rows]))
        return cumulative_counts[stop] - cumulative_counts[start]

    return AnswerCounts(count_in_window(reviews.is_passed), count_in_window(reviews.rating > 0))


def predict_by_fold(dataset, features, compute_recall):
    """Predict each fold with a generalised linear model fitted on the earlier folds. Unscored rows are NaN.

    Args:
        dataset: The `ReviewDataset`.
        features: Columns with one value per scored row.
        compute_recall: Takes the linear predictor and the indices of its rows among the scored rows. Returns
            the recall, and the derivative of its log odds in the linear predictor.
    """
    reviews = dataset.reviews
    scored_rows = np.flatnonzero(reviews.is_scored)
    is_passed = reviews.is_passed[scored_rows]
    folds = assign_folds(reviews)[scored_rows]
    design = build_design_matrix(dataset, features)

    def compute_loss_and_gradient(weights, rows, training_design):
        recall, derivative = compute_recall(training_design @ weights, rows)
        loss = -np.log(np.where(is_passed[rows], recall, 1 - recall) + 1e-12).sum()
        gradient = training_design.T @ (derivative * (recall - is_passed[rows]))
        return loss + weights @ weights / 2, gradient + weights

    recall = np.full(len(reviews), np.nan)
    weights = np.zeros(design.shape[1])
    for fold in range(FOLD_COUNT):
        training_rows = np.flatnonzero(folds < fold)
        test_rows = np.flatnonzero(folds == fold)
        weights = optimize.minimize(
            compute_loss_and_gradient,
            weights,
            args=(training_rows, design[training_rows]),
            method="L-BFGS-B",
            jac=True,
        ).x
        recall[scored_rows[test_rows]], _ = compute_recall(design[test_rows] @ weights, test_rows)
    return recall


def build_design_matrix(dataset, features):
    """Build the sparse design matrix of the scored rows, scaled so that weights have unit prior sd."""
    cards = dataset.reviews.card[dataset.reviews.is_scored]
    row_count = len(cards)
    blocks = [sparse.csr_array(FEATURE_PRIOR_SD * np.column_stack([np.ones(row_count), *features]))]
    # With one learner, an item's weight would be redundant with its card's answer counts.
    if dataset.learner_count > 1:
        blocks += [
            sparse.csr_array((np.full(row_count, GROUP_PRIOR_SD), (np.arange(row_count), group_index)))
            for group_index in (dataset.item_index[cards], dataset.learner_index[cards])
        ]
    return sparse.hstack(blocks, format="csr")
