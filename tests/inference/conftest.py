from dataclasses import replace

import numpy as np
import pytest

from flashmt.inference.density import PosteriorDensity
from flashmt.inference.distributions import load_bundled_prior
from flashmt.inference.model import LatentValues
from flashmt.memory.knowledge import DIFFICULTY_FEATURE_SPECS
from tests.support.synthetic_dataset import simulate_dataset


@pytest.fixture(scope="session")
def prior():
    return load_bundled_prior()


@pytest.fixture(scope="session")
def small_dataset(prior):
    return simulate_dataset(prior, learner_count=4, item_count=20, reviews_per_card=3, seed=1).dataset


@pytest.fixture(scope="session")
def irregular_dataset(prior):
    """Histories of unequal length, with showings, imported intervals, unshared items and word features."""
    dataset = simulate_dataset(
        prior, learner_count=3, item_count=8, reviews_per_card=7, seed=1, deck_count=2, card_count=16
    ).dataset
    reviews = dataset.reviews[dataset.reviews.review_index <= dataset.reviews.card % 7]
    is_imported = (reviews.review_index == 0) & (reviews.card % 5 == 0)
    is_shown = is_imported | (np.arange(len(reviews)) % 6 == 0)
    reviews = replace(
        reviews,
        rating=reviews.rating * ~is_shown,
        seconds=reviews.seconds * ~is_shown,
        imported_interval_days=9.0 * is_imported,
    )
    features = np.random.default_rng(0).normal(0, 2, (8, len(DIFFICULTY_FEATURE_SPECS)))
    return replace(dataset, reviews=reviews).with_item_features(features)


@pytest.fixture(scope="session")
def density(irregular_dataset, prior):
    """The density of `irregular_dataset`, split into several batches."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("flashmt.inference.batches._MAX_CARDS_PER_BATCH", 5)
        return PosteriorDensity(irregular_dataset, prior)


@pytest.fixture(scope="session")
def point(density):
    """Random latent values for `density`, away from the prior mean."""
    rng = np.random.default_rng(1)
    return [
        LatentValues._make(
            array + 0.4 * rng.standard_normal(array.shape) for array in level.initial_latent_values
        )
        for level in density.levels
    ]
