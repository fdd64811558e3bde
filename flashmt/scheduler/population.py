"""The population distribution that is the prior of a learner's posterior."""

import json
import zlib
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from flashmt.inference.distributions import PopulationPrior, load_bundled_prior
from flashmt.memory.parameters import PopulationDistribution
from flashmt.store.database import Database
from flashmt.store.fits import COLLECTION_POPULATION_ID, list_stored_populations, save_population


class ActivePopulation(NamedTuple):
    """The population that applies to a learner."""

    model_id: int
    """The CRC-32 of the stored fit result."""
    population: PopulationDistribution


def load_active_population(db: Database, learner_id: int) -> ActivePopulation:
    """Load the first that exists of the class's population, the collection's and the bundled one."""
    for data in list_stored_populations(db, learner_id):
        # A population that was fitted for another model version is skipped until the next fit.
        with suppress(ValueError):
            return _parse_population(data)
    return _load_bundled_population()


def save_population_prior(
    db: Database, prior: PopulationPrior, learner_id: int = COLLECTION_POPULATION_ID
) -> None:
    """Store `prior` as the population of `learner_id`, by default of the whole collection."""
    save_population(db, learner_id, json.dumps(prior.to_dict()))


@lru_cache(maxsize=8)
def _parse_population(data: str) -> ActivePopulation:
    return ActivePopulation(zlib.crc32(data.encode()), PopulationPrior.from_dict(json.loads(data)).population)


@cache
def _load_bundled_population() -> ActivePopulation:
    return _parse_population(json.dumps(load_bundled_prior().to_dict()))
