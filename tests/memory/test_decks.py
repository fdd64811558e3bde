from dataclasses import replace

import numpy as np
import pytest

from flashmt.inference.backtest import backtest_learner
from flashmt.memory import kalman
from flashmt.memory.kalman import LearnerPosterior, update_posterior
from flashmt.memory.model import compute_initial_state, predict_recall
from flashmt.memory.review_log import ReviewLog
from flashmt.rating import Rating
from tests.support.parametric_curve_learner import ParametricCurveLearner

OLD_DECK_ID = 2**62 + 1
NEW_DECK_ID = -7


def compute_posterior(population, reviews, deck_ids=None):
    prior = LearnerPosterior.from_population(population)
    difficulty = np.zeros(reviews.card.max() + 1)
    return update_posterior(prior, reviews, difficulty, population, int(reviews.day.max()) + 1, deck_ids)


def predict_recall_after_good(posterior, deck_id=0):
    difficulty = posterior.deck_offsets[deck_id]
    state = compute_initial_state(posterior.parameters, difficulty, Rating.GOOD, 0.0)
    return predict_recall(posterior.parameters, state, difficulty, 7)


def append_new_deck(reviews, ratings_by_day):
    """Append cards with one row on each later day. Return the log and the deck id of each card."""
    old_card_count = reviews.card.max() + 1
    day, card = np.indices(np.shape(ratings_by_day)).reshape(2, -1)
    combined = ReviewLog.from_columns(
        card=np.append(reviews.card, old_card_count + card),
        time=0,
        day=np.append(reviews.day, reviews.day.max() + 1 + day),
        rating=np.append(reviews.rating, ratings_by_day),
    )
    return combined, np.repeat([OLD_DECK_ID, NEW_DECK_ID], [old_card_count, card.max() + 1])


@pytest.fixture(scope="module")
def old_deck_reviews():
    return ParametricCurveLearner("power").simulate_reviews(day_count=30, new_per_day=10)[0]


@pytest.mark.parametrize("rating", [0, Rating.AGAIN])
def test_recall_falls_when_no_first_sight_is_passed(population, rating):
    unknown = compute_posterior(population, ReviewLog.from_columns(np.arange(20), 0, 1, rating))
    known = compute_posterior(population, ReviewLog.from_columns(np.arange(20), 0, 1, Rating.GOOD))
    assert predict_recall_after_good(unknown) < predict_recall_after_good(known) - 0.08


def test_novelty_ignores_cards_imported_with_an_interval(population):
    reviews = ReviewLog.from_columns(np.arange(20), 0, 1, 0, imported_interval_days=30)
    np.testing.assert_array_equal(compute_posterior(population, reviews).mean, population.mean)


def test_deck_offset_is_zero_for_only_deck(population, old_deck_reviews):
    assert compute_posterior(population, old_deck_reviews).deck_offsets == {0: 0.0}


def test_first_sights_lower_recall_of_their_deck_only(population, old_deck_reviews):
    before = compute_posterior(population, old_deck_reviews)
    after = compute_posterior(population, *append_new_deck(old_deck_reviews, [[Rating.AGAIN] * 20]))
    expected = predict_recall_after_good(before)
    assert predict_recall_after_good(after, OLD_DECK_ID) == pytest.approx(expected, abs=0.01)
    assert predict_recall_after_good(after, NEW_DECK_ID) < expected - 0.05


def test_failed_reviews_lower_recall_of_their_deck_most(population, old_deck_reviews):
    ratings_by_day = [[Rating.GOOD] * 30, [Rating.AGAIN, Rating.AGAIN, Rating.GOOD] * 10]
    posterior = compute_posterior(population, *append_new_deck(old_deck_reviews, ratings_by_day))
    assert posterior.deck_offsets[NEW_DECK_ID] > posterior.deck_offsets[OLD_DECK_ID] + 0.3


def test_incremental_updates_match_single_update_when_decks_are_evicted(
    population, old_deck_reviews, monkeypatch
):
    monkeypatch.setattr(kalman, "_MAX_TRACKED_DECKS", 4)
    monkeypatch.setattr(kalman, "_MAX_RETAINED_DECKS", 3)
    deck_ids = OLD_DECK_ID + np.arange(300) // 30
    posterior = LearnerPosterior.from_population(population)
    for day in range(1, old_deck_reviews.day.max() + 2):
        posterior = update_posterior(posterior, old_deck_reviews, np.zeros(300), population, day, deck_ids)
        posterior = LearnerPosterior.from_bytes(posterior.to_bytes())

    expected = compute_posterior(population, old_deck_reviews, deck_ids)
    assert 3 <= len(expected.deck_offsets) <= 4
    assert posterior.deck_offsets == pytest.approx(expected.deck_offsets, abs=1e-7)
    np.testing.assert_allclose(posterior.parameters, expected.parameters, atol=1e-7)


def test_predictions_ignore_first_sights_of_same_day(population, old_deck_reviews):
    reviews = old_deck_reviews
    deck_ids = np.arange(300) % 3
    is_changed = reviews.is_first_sight & (reviews.day == reviews.day.max())
    changed = replace(reviews, rating=np.where(is_changed, 0, reviews.rating))
    assert is_changed.any()
    np.testing.assert_array_equal(
        backtest_learner(changed, population, deck_ids=deck_ids),
        backtest_learner(reviews, population, deck_ids=deck_ids),
    )
