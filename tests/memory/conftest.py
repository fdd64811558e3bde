import pytest

from flashmt.inference.distributions import load_bundled_prior
from flashmt.memory.kalman import LearnerPosterior


@pytest.fixture(scope="session")
def population():
    """The bundled distribution of a new learner's parameters."""
    return load_bundled_prior().population


@pytest.fixture(scope="session")
def parameters(population):
    """The parameters of a learner who has no answers."""
    return LearnerPosterior.from_population(population).parameters
