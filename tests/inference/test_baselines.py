import pytest

from flashmt.inference.baselines import predict_constant_baseline
from flashmt.memory.review_log import ReviewLog


def test_constant_baseline_uses_only_earlier_folds():
    ratings = [1, 3, 3, 3, 1, 1, *[3] * 8]
    reviews = ReviewLog.from_columns(card=0, time=0, day=[0, 0, *range(1, 13)], rating=ratings)
    recall_by_fold = predict_constant_baseline(reviews)[2::2]
    assert recall_by_fold == pytest.approx([1 / 2, 3 / 4, 3 / 6, 5 / 8, 7 / 10, 9 / 12])
