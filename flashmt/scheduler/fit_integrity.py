"""Detection of a damaged stored fit."""

import json

from flashmt.inference.distributions import PopulationPrior
from flashmt.memory.model import MEMORY_MODEL_VERSION
from flashmt.store.database import Database
from flashmt.store.fits import get_stored_population


def is_population_damaged(db: Database, learner_id: int) -> bool:
    """Return whether the population stored for `learner_id` is invalid, and not of another model version."""
    data = get_stored_population(db, learner_id)
    if data is None:
        return False
    try:
        values = json.loads(data)
        if values["version"] == MEMORY_MODEL_VERSION:
            PopulationPrior.from_dict(values)
    except ValueError, KeyError, TypeError:
        return True
    return False
