import numpy as np
import pytest

from flashmt.inference.knowledge_prior import load_bundled_knowledge_prior
from flashmt.memory.knowledge import KnowledgePosterior
from flashmt.planner.placement import MIN_DEFERRAL_PROBABILITY, compute_information_gains
from tests.support.knowledge_items import build_items


def run_placement(difficulty, is_known, probe_count=40):
    """Simulate a placement test of a deck without words, and return the mask of the deferred cards."""
    items = build_items(np.full(len(is_known), np.nan), difficulty=difficulty)
    prior = KnowledgePosterior.build_prior(load_bundled_knowledge_prior().population, 1, has_words=False)
    posterior = prior
    probed_indices = []
    for _ in range(probe_count):
        indices = np.setdiff1d(np.arange(len(is_known)), probed_indices)[::20]
        gains = compute_information_gains(posterior, items.select_rows(indices))
        probed_indices.append(indices[gains.argmax()])
        posterior = prior.condition_on_answers(items.select_rows(probed_indices), is_known[probed_indices])
    return posterior.predict_known_probability(items) >= MIN_DEFERRAL_PROBABILITY


@pytest.mark.parametrize("slope", [5, 10, 25])
def test_placement_halves_known_cards_among_next_200(slope):
    position = np.linspace(0, 1, 2000)
    is_known = np.random.default_rng(slope).random(2000) < 1 / (1 + np.exp(slope * (position - 0.39)))
    is_deferred = run_placement(np.zeros(2000), is_known)
    assert is_known[~is_deferred][:200].sum() < is_known[:200].sum() / 2
    assert (~is_deferred).sum() > 600


def test_placement_uses_difficulty_when_order_is_uninformative():
    difficulty = np.random.default_rng(0).normal(0, 1, 2000)
    is_known = difficulty < -0.25
    assert is_known[~run_placement(difficulty, is_known)][:200].mean() < 0.1


def test_placement_defers_no_cards_when_all_probes_fail():
    assert not run_placement(np.zeros(500), np.zeros(500, bool), probe_count=12).any()
