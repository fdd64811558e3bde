"""Detection of learners whose answers are unrelated to memory, and would bias the fit of the others."""

import numpy as np
from scipy.special import betaln

from flashmt.inference.approximation import LevelApproximation
from flashmt.inference.likelihood import LikelihoodStatistics
from flashmt.memory.arrays import BoolArray

_NULL_MODEL_BETA_PRIOR = 6, 4
"""The Beta prior of a constant pass rate. Random ratings pass at 0.5 with two buttons and 0.75 with four."""
_OUTLIER_LOG_BAYES_FACTOR = 6.0
"""A learner who follows the memory model exceeds this threshold with a probability of at most 1 in 400, so
false positives are rare even in a large class."""


def detect_outlier_learners(learner_level: LevelApproximation, statistics: LikelihoodStatistics) -> BoolArray:
    """Return the mask of learners whom a constant pass rate explains far better than the memory model.

    If that holds for at least half of the learners, the model is misspecified and the mask is all False.
    """
    alpha, beta = _NULL_MODEL_BETA_PRIOR
    log_normalizer = betaln(statistics.pass_count + alpha, statistics.failure_count + beta)
    null_log_evidence = log_normalizer - betaln(alpha, beta)
    model_log_evidence = statistics.log_likelihood - learner_level.member_complexity_penalties
    is_outlier: BoolArray = null_log_evidence > model_log_evidence + _OUTLIER_LOG_BAYES_FACTOR
    return is_outlier if is_outlier.mean() < 0.5 else np.zeros_like(is_outlier)
