"""The entry point of the fit of prior knowledge: from first answers and a prior to a `KnowledgeFit`."""

from contextlib import suppress

import numpy as np

from flashmt.inference.distributions import FitDiagnostics, NotConvergedError
from flashmt.inference.knowledge_model import FirstAnswerDataset, KnowledgeDensity
from flashmt.inference.knowledge_prior import KnowledgeFit, KnowledgePrior
from flashmt.inference.variational import create_iteration_callback, fit_variational_approximation
from flashmt.progress import ProgressCallback, ignore_progress


def fit_knowledge_model(
    dataset: FirstAnswerDataset,
    prior: KnowledgePrior,
    report: ProgressCallback = ignore_progress,
) -> tuple[KnowledgeFit, FitDiagnostics]:
    """Fit the first answers of one language, by variational inference.

    `dataset` must not be empty. Its learner and item indices are arbitrary integers, and the item indices
    become `KnowledgeFit.item_keys`.

    Raises:
        NotConvergedError: The fit failed a convergence check, or its result is not finite.
    """
    _, learner_index = np.unique(dataset.learner_index, return_inverse=True)
    item_keys, item_index, answer_counts = np.unique(
        dataset.item_index, return_inverse=True, return_counts=True
    )
    density = KnowledgeDensity(dataset._replace(learner_index=learner_index, item_index=item_index), prior)
    initial_point = [level.initial_latent_values for level in density.levels]
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        approximation, diagnostics = fit_variational_approximation(
            density, initial_point, create_iteration_callback(report)
        )
        learners, items = approximation.compute_moments()
        if all(np.isfinite(moment).all() for moment in (*learners, *items)):
            posterior = KnowledgePrior(
                mean=learners.group_mean[0],
                covariance=learners.group_covariance[0],
                learner_scale=learners.scale,
                learner_log_scale_sd=learners.log_scale_sd,
                item_scale=float(items.scale[0]),
                item_log_scale_sd=float(items.log_scale_sd[0]),
            )
            # One learner says nothing about the population, and their own posterior has these answers.
            fit = KnowledgeFit(
                posterior if learner_index.any() else prior,
                item_keys,
                items.member_mean[:, 0],
                np.sqrt(items.member_covariance[:, 0, 0]),
                answer_counts,
            )
            return fit, diagnostics
    raise NotConvergedError("The fit of first answers did not converge: its values overflowed.")
