"""The learner models at the ends of the posterior's 90% interval, from which forecasts get their bounds."""

from dataclasses import replace

import numpy as np

from flashmt.memory.kalman import LearnerPosterior
from flashmt.memory.parameters import Z_SCORE_90
from flashmt.planner.learner_model import LearnerModel


def build_bounding_models(
    learner_model: LearnerModel, posterior: LearnerPosterior, horizon_days: int
) -> list[LearnerModel]:
    """Return `learner_model` at the 95th and at the 5th percentile of its log hazard in `horizon_days` days.

    Recall is monotonic in the hazard, so the forecasts of the two models bound a 90% interval.
    """
    variance = posterior.predict_to_day(posterior.day + horizon_days).parameters.log_hazard_variance
    parameters = learner_model.parameters._replace(log_hazard_variance=0.0)
    return [
        replace(learner_model, parameters=parameters._replace(decay=parameters.decay + shift))
        for shift in (np.array([Z_SCORE_90, -Z_SCORE_90]) * variance**0.5).tolist()
    ]
