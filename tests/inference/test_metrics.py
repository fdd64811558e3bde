import numpy as np
import pytest
from scipy import stats

from flashmt.inference.metrics import assign_folds, compute_prediction_metrics
from flashmt.memory.review_log import ReviewLog


def test_prediction_metrics_match_scipy():
    rng = np.random.default_rng(0)
    recall = rng.integers(1, 10, 300) / 10
    is_passed = rng.random(300) < recall
    metrics = compute_prediction_metrics(recall, is_passed)
    assert metrics.log_loss == pytest.approx(-stats.bernoulli.logpmf(is_passed, recall).mean())
    u_statistic = stats.mannwhitneyu(recall[is_passed], recall[~is_passed]).statistic
    assert metrics.auc == pytest.approx(u_statistic / is_passed.sum() / (~is_passed).sum())


def test_auc_is_none_without_failures():
    assert compute_prediction_metrics(np.array([0.2, 0.9]), np.array([True, True])).auc is None


def test_assign_folds_splits_scored_rows_evenly():
    reviews = ReviewLog.from_columns(card=0, time=0, day=[0, 0, *range(1, 13)], rating=3)
    assert assign_folds(reviews).tolist() == [-1, -1, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
