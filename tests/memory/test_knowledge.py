import numpy as np
import pytest
from scipy.special import expit, log_expit, softmax

from flashmt.inference.knowledge_prior import load_bundled_knowledge_prior
from flashmt.memory.knowledge import KnowledgePosterior
from tests.support.knowledge_items import build_items

ZIPF = np.random.default_rng(0).uniform(2, 6, 500)
ITEMS = build_items(ZIPF)
PRIOR = KnowledgePosterior.build_prior(load_bundled_knowledge_prior().population, 1, has_words=True)


def predict_from_first_answers(is_known, count=40):
    """Condition on the answers to `count` evenly spaced items, and predict all items."""
    rows = np.linspace(0, len(ZIPF) - 1, count).astype(int)
    return PRIOR.condition_on_answers(ITEMS.select_rows(rows), is_known[rows]).predict_known_probability(
        ITEMS
    )


def test_posterior_matches_importance_sampling():
    rng = np.random.default_rng(1)
    answered = ITEMS.select_rows(slice(0, 500, 40))
    is_known = rng.random(13) < expit(1.5 * (ZIPF[::40] - 4))
    components = rng.choice(len(PRIOR.weights), 20_000, p=PRIOR.weights)
    noise = rng.standard_normal((len(components), PRIOR.means.shape[1]))
    draws = PRIOR.means[components] + np.matvec(np.linalg.cholesky(PRIOR.covariances)[components], noise)
    design, _ = answered.linearize_log_odds(1)
    weights = softmax(log_expit(np.where(is_known, 1, -1) * (draws @ design.T)).sum(axis=1))
    unanswered = ITEMS.select_rows(slice(1, 500, 25))
    expected = weights @ expit(draws @ unanswered.linearize_log_odds(1)[0].T)
    actual = PRIOR.condition_on_answers(answered, is_known).predict_known_probability(unanswered)
    assert actual == pytest.approx(expected, abs=0.04)


def test_posterior_predicts_few_known_words_when_all_answers_fail():
    assert predict_from_first_answers(np.zeros(500, bool)).mean() < 0.02


def test_posterior_predicts_most_words_known_when_all_answers_pass():
    assert predict_from_first_answers(np.ones(500, bool)).mean() > 0.95


def test_posterior_drops_frequency_when_answers_do_not_follow_it():
    probabilities = predict_from_first_answers(np.random.default_rng(2).random(500) < 0.5, count=120)
    assert abs(probabilities[ZIPF > 5].mean() - probabilities[ZIPF < 3].mean()) < 0.2


def test_posterior_follows_deck_order_when_frequency_is_uninformative():
    probabilities = predict_from_first_answers(np.arange(500) < 200)
    assert ((probabilities > 0.5) == (np.arange(500) < 200)).mean() > 0.95


def test_condition_on_frequency_order_predicts_few_rare_words_from_unordered_frequent_ones():
    frequent_items = ITEMS.select_rows(ZIPF > 4.5)
    is_known = np.random.default_rng(3).random(len(frequent_items.features)) < 0.6
    posterior = PRIOR.condition_on_answers(frequent_items, is_known).condition_on_frequency_order()
    assert posterior.predict_known_probability(ITEMS)[ZIPF < 3].mean() < 0.2
