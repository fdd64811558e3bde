import numpy as np

from flashmt.inference.dataset import ReviewDataset
from flashmt.inference.population_dataset import build_population_dataset
from flashmt.memory.review_log import ReviewLog


def build_cohort(first_ratings_by_learner):
    """Build a one-deck dataset in which every learner sees every item on two days."""
    learners = []
    for first_ratings in first_ratings_by_learner:
        items = np.arange(len(first_ratings))
        ratings = [*first_ratings, *[3] * len(items)]
        reviews = ReviewLog.from_columns(np.tile(items, 2), 0, np.repeat([0, 1], len(items)), ratings)
        learners.append((reviews, items))
    return ReviewDataset.from_learners(learners, np.zeros_like(items))


def test_population_dataset_has_one_learner_for_each_source():
    dataset = build_population_dataset([build_cohort([[1, 1]] * 3), build_cohort([[3, 3, 3]])])
    assert dataset.learner_index.tolist() == [0] * 6 + [1] * 3
    assert dataset.is_item_shared.tolist() == [True, True, False, False, False]
    assert dataset.deck_index.tolist() == [0, 0, 1, 1, 1]


def test_card_novelty_is_separate_for_each_learner():
    dataset = build_cohort([[1, 0, 1, 1, 1], [3, 3, 4, 2, 3]])
    np.testing.assert_allclose(dataset.card_novelty, [0.375] * 5 + [-0.125] * 5)
