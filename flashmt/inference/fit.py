"""The entry point of the hierarchical fit: from a dataset and a prior to a `FitPosterior`."""

from contextlib import suppress

import numpy as np

from flashmt.inference.approximation import GaussianApproximation, build_level_approximations
from flashmt.inference.dataset import ReviewDataset
from flashmt.inference.density import PosteriorDensity
from flashmt.inference.distributions import (
    FitDiagnostics,
    FitPosterior,
    LevelMoments,
    NotConvergedError,
    PopulationPrior,
)
from flashmt.inference.likelihood import LikelihoodStatistics, LogOddsEvaluator
from flashmt.inference.nuts import sample_with_nuts
from flashmt.inference.outliers import detect_outlier_learners
from flashmt.inference.variational import create_iteration_callback, fit_variational_approximation
from flashmt.memory.arrays import BoolArray, FloatArray
from flashmt.memory.parameters import DECAY_INDEX, NOVELTY_INDEX, PARAMETER_SPECS
from flashmt.progress import ProgressCallback, ignore_progress


def fit_model(
    dataset: ReviewDataset,
    prior: PopulationPrior,
    report: ProgressCallback = ignore_progress,
    nuts_seed: int | None = None,
) -> FitPosterior:
    """Fit the hierarchical model, excluding outlier learners.

    Args:
        dataset: The training data. It must have at least one scored row.
        prior: The prior of the population.
        report: The progress callback.
        nuts_seed: The seed for sampling with NUTS, or None to return the variational approximation.

    Raises:
        NotConvergedError: The fit failed a convergence check, or its result is not finite.
    """
    # The optimiser may evaluate points that overflow. Only the result has to be finite.
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        posterior = _compute_posterior(dataset, prior, report, nuts_seed)
        if posterior.is_finite:
            return posterior
    raise NotConvergedError("The fit did not converge: its floating-point values overflowed.")


def _compute_posterior(
    dataset: ReviewDataset, prior: PopulationPrior, report: ProgressCallback, nuts_seed: int | None
) -> FitPosterior:
    density = PosteriorDensity(dataset.subsample_cards(), prior)
    on_iteration = create_iteration_callback(report)
    initial_point = [level.initial_latent_values for level in density.levels]
    approximation, diagnostics = fit_variational_approximation(density, initial_point, on_iteration)
    statistics = _compute_full_dataset_statistics(dataset, density, approximation)

    learner_level, _ = build_level_approximations(density.levels, approximation.mean, statistics)
    is_outlier = detect_outlier_learners(learner_level, statistics)
    if is_outlier.any():
        dataset = dataset.exclude_learners(is_outlier)
        density = PosteriorDensity(dataset.subsample_cards(), prior)
        approximation, diagnostics = fit_variational_approximation(density, approximation.mean, on_iteration)
        statistics = _compute_full_dataset_statistics(dataset, density, approximation)

    if nuts_seed is None:
        moments = approximation.compute_moments()
    else:
        moments, diagnostics = sample_with_nuts(density, approximation, nuts_seed, report)
    learner_moments, item_moments = moments
    return _build_fit_posterior(dataset, statistics, learner_moments, item_moments, is_outlier, diagnostics)


def _compute_full_dataset_statistics(
    dataset: ReviewDataset, density: PosteriorDensity, approximation: GaussianApproximation
) -> LikelihoodStatistics:
    """Compute the statistics at the mean of `approximation`, including the cards that subsampling dropped."""
    inputs = density.compute_log_odds_inputs(approximation.mean)
    return LogOddsEvaluator(dataset).compute_likelihood_statistics(inputs)


def _build_fit_posterior(
    dataset: ReviewDataset,
    statistics: LikelihoodStatistics,
    learner_moments: LevelMoments,
    item_moments: LevelMoments,
    is_outlier: BoolArray,
    diagnostics: FitDiagnostics,
) -> FitPosterior:
    item_scale = float(item_moments.scale[0])
    updated_prior = PopulationPrior(
        mean=learner_moments.group_mean[0],
        covariance=learner_moments.group_covariance[0],
        learner_scale=learner_moments.scale,
        learner_log_scale_sd=learner_moments.log_scale_sd,
        item_scale=item_scale,
        item_log_scale_sd=float(item_moments.log_scale_sd[0]),
    )
    # An unshared item has its prior mean difficulty in the likelihood. One Newton step from that mean
    # estimates its difficulty for other learners from the answers, if any, of its only learner.
    fitted_difficulty = item_moments.member_mean[:, 0]
    unshared_variance = ~dataset.is_item_shared / (item_scale**-2 + statistics.item_information)
    item_difficulty = fitted_difficulty + unshared_variance * statistics.difficulty_score
    feature_weights = item_moments.group_mean[dataset.deck_index, 1:]
    feature_term = 0 if dataset.item_features is None else np.vecdot(feature_weights, dataset.item_features)
    transforms = _build_novelty_transforms(dataset)
    return FitPosterior(
        prior=updated_prior,
        parameter_mean=np.matvec(transforms, learner_moments.member_mean),
        parameter_covariance=transforms @ learner_moments.member_covariance @ transforms.mT,
        item_difficulty=item_difficulty,
        item_difficulty_sd=np.sqrt(item_moments.member_covariance[:, 0, 0] + unshared_variance),
        deck_difficulty=item_moments.group_mean[:, 0],
        item_prior_difficulty=item_moments.group_mean[dataset.deck_index, 0] + feature_term,
        card_difficulty=np.where(
            dataset.is_card_scored, fitted_difficulty[dataset.item_index], item_difficulty[dataset.item_index]
        ),
        is_outlier=is_outlier,
        diagnostics=diagnostics,
    )


def _build_novelty_transforms(dataset: ReviewDataset) -> FloatArray:
    """Build, for each learner, the matrix that adds the effect of their cards' mean novelty to `decay`."""
    learner_count = dataset.learner_count
    card_counts = np.bincount(dataset.learner_index, minlength=learner_count)
    novelty_sums = np.bincount(dataset.learner_index, dataset.card_novelty, learner_count)
    transforms = np.tile(np.eye(len(PARAMETER_SPECS)), (learner_count, 1, 1))
    transforms[:, DECAY_INDEX, NOVELTY_INDEX] = novelty_sums / np.maximum(card_counts, 1)
    return transforms
