import json
from itertools import chain

import numpy as np
import pytest
from scipy.special import expit

from flashmt.inference.backend import build_graph_function, disable_compilation
from flashmt.inference.knowledge_fit import fit_knowledge_model
from flashmt.inference.knowledge_model import FirstAnswerDataset, KnowledgeDensity
from flashmt.inference.knowledge_prior import KnowledgeFit, load_bundled_knowledge_prior
from flashmt.inference.model import LatentValues
from tests.support.knowledge_items import build_items

PRIOR = load_bundled_knowledge_prior()


def simulate_first_answers(learner_count, item_count, seed=0):
    """Return a dataset that is drawn from `PRIOR`, and its true item effects."""
    rng = np.random.default_rng(seed)
    features = build_items(rng.uniform(2.5, 5, item_count)).features
    coefficients = rng.normal(PRIOR.mean, PRIOR.learner_scale, (learner_count, len(PRIOR.mean)))
    effects = rng.normal(0, PRIOR.item_scale, item_count)
    is_known = rng.random((learner_count, item_count)) < expit(coefficients @ features.T + effects)
    learner_index, item_index = np.indices(is_known.shape).reshape(2, -1)
    return FirstAnswerDataset(learner_index, item_index, features[item_index], is_known.ravel()), effects


def test_knowledge_density_equals_pymc_model_without_perturbations():
    density = KnowledgeDensity(simulate_first_answers(3, 5)[0], PRIOR)
    rng = np.random.default_rng(0)
    point = [
        LatentValues._make(rng.normal(array, 0.4) for array in level.initial_latent_values)
        for level in density.levels
    ]
    with disable_compilation():
        [expected] = build_graph_function(density.model.value_vars, [density.model.logp()])(*chain(*point))
    actual, _ = density.compute_log_density(point, np.zeros((len(PRIOR.mean) + 1, 15)))
    assert actual == pytest.approx(expected)


@pytest.mark.slow
def test_fit_knowledge_model_covers_true_item_effects():
    dataset, effects = simulate_first_answers(12, 300)
    fit, _ = fit_knowledge_model(dataset, PRIOR)
    assert 0.82 < np.mean(abs(fit.effect_means - effects) < 1.645 * fit.effect_sds) < 0.96
    assert np.corrcoef(fit.effect_means, effects)[0, 1] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("learner_count", "item_count"), [(1, 1), (1, 300), (5, 200)])
def test_fit_knowledge_model_converges_when_no_word_is_known(learner_count, item_count):
    dataset, _ = simulate_first_answers(learner_count, item_count)
    fit, _ = fit_knowledge_model(dataset._replace(is_known=np.zeros_like(dataset.is_known)), PRIOR)
    assert (fit.prior is PRIOR) == (learner_count == 1)


@pytest.mark.parametrize(
    "damage", [{"version": 0}, {"mean": [1]}, {"item_scale": None}, {"effect_sds": []}, {"item_keys": "x"}]
)
def test_knowledge_fit_from_dict_rejects_damaged_data(damage):
    fit = KnowledgeFit(PRIOR, np.array([2**53 - 1]), np.ones(1), np.ones(1), np.array([3]))
    data = json.loads(json.dumps(fit.to_dict()))
    assert KnowledgeFit.from_dict(data).item_keys.tolist() == [2**53 - 1]
    with pytest.raises(ValueError):
        KnowledgeFit.from_dict(data | damage)
