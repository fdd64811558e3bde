"""The hierarchical fit of a collection: load the event log, fit the model, and store the result."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from flashmt.inference.dataset import ReviewDataset
from flashmt.inference.distributions import FitDiagnostics, FitPosterior, load_bundled_prior
from flashmt.memory.arrays import IntArray
from flashmt.memory.model import compute_initial_state, predict_recall
from flashmt.memory.parameters import Z_SCORE_90, ModelParameters
from flashmt.progress import ProgressCallback, scale_progress
from flashmt.rating import Rating
from flashmt.scheduler.history import CardHistories, load_card_histories
from flashmt.scheduler.knowledge_fitting import (
    extract_first_answers,
    fit_first_answers,
    load_difficulty_features,
)
from flashmt.scheduler.population import save_population_prior
from flashmt.scheduler.training_data import build_training_dataset
from flashmt.store.database import Database
from flashmt.store.fits import ItemRow, list_card_item_keys, upsert_item_rows
from flashmt.store.knowledge import COLLECTION_FIT_SOURCE, save_knowledge_fits
from flashmt.store.learners import LearnerRow, list_learners
lazy from flashmt.inference.fit import fit_model


class LearnerFit(NamedTuple):
    """The posterior summary of one learner."""

    name: str
    answer_count: int
    decay_rate: float
    """A higher rate means faster forgetting."""
    decay_rate_low: float
    """The lower bound of the 90% credible interval."""
    decay_rate_high: float
    """The upper bound of the 90% credible interval."""
    one_week_recall: float
    """The recall probability of an item of difficulty 0, 7 days after a first answer of Good."""


@dataclass(frozen=True)
class CollectionFit:
    """The summary of a fit."""

    answer_count: int = 0
    """The number of scored answers, each a card's first on a later day."""
    item_count: int = 0
    """The number of items with a scored answer."""
    learners: list[LearnerFit] = field(default_factory=list)
    outlier_names: list[str] = field(default_factory=list)
    """The learners who were excluded because a constant pass rate explains their answers better."""
    diagnostics: FitDiagnostics = field(default_factory=dict)
    first_answer_count: int = 0
    """The number of first answers that prior knowledge was fitted to."""


class _TrainingData(NamedTuple):
    dataset: ReviewDataset
    learners: list[LearnerRow]
    """In the order of the dataset's learner indices."""
    card_ids: IntArray
    item_indices: IntArray
    """The item of each element of `card_ids`."""


def fit_collection(db: Database, report: ProgressCallback, nuts_seed: int | None) -> CollectionFit:
    """Fit both outcomes, and replace the stored populations and item parameters in one transaction.

    Reviews are fitted by NUTS if `nuts_seed` is given, else by variational inference. A failure changes
    nothing.
    """
    prior = load_bundled_prior()
    with db.transaction(write=False):
        learners = list_learners(db)
        histories = []
        for index, learner in enumerate(learners):
            report("Reading the log", 0.1 * index / len(learners))
            histories.append(load_card_histories(db, learner.id))
        training_data = _load_training_data(db, learners, histories)
    first_answers = list(map(extract_first_answers, histories))
    del histories
    split_fraction = 0.3 if training_data else 1.0
    knowledge = fit_first_answers(db, first_answers, scale_progress(report, 0.1, split_fraction))
    if training_data is None:
        if knowledge.answer_count:
            save_knowledge_fits(db, COLLECTION_FIT_SOURCE, knowledge.data_by_language)
        return CollectionFit(diagnostics=knowledge.diagnostics, first_answer_count=knowledge.answer_count)
    report("Loading PyMC", split_fraction)
    _, first_card_indices = np.unique(training_data.item_indices, return_index=True)
    features = load_difficulty_features(db, first_answers, training_data.card_ids[first_card_indices])
    posterior = fit_model(
        training_data.dataset.with_item_features(features),
        prior,
        scale_progress(report, split_fraction, 1),
        nuts_seed,
    )
    training_data = training_data._replace(
        dataset=training_data.dataset.exclude_learners(posterior.is_outlier)
    )
    item_rows = _build_item_rows(training_data, posterior)
    with db.transaction():
        save_population_prior(db, posterior.prior)
        upsert_item_rows(db, item_rows, pooled=False)
        save_knowledge_fits(db, COLLECTION_FIT_SOURCE, knowledge.data_by_language)
    return replace(_summarize_fit(training_data, posterior), first_answer_count=knowledge.answer_count)


def _load_training_data(
    db: Database, learners: list[LearnerRow], histories: list[CardHistories]
) -> _TrainingData | None:
    """Build the data of those `learners` who have a scored answer. Return None if there are none."""
    is_scored = [history.reviews.is_scored.any() for history in histories]
    if not any(is_scored):
        return None
    scored_learners = list(compress(learners, is_scored))
    histories = list(compress(histories, is_scored))
    card_ids, note_keys, ordinals, deck_ids = np.array(list_card_item_keys(db), dtype=np.int64).T
    # Cards with the same note key and ordinal are one item, which belongs to the deck of its first card.
    _, first_card_indices, item_indices = np.unique(
        np.column_stack([note_keys, ordinals]), axis=0, return_index=True, return_inverse=True
    )
    item_indices = item_indices.ravel()
    dataset = build_training_dataset(histories, card_ids, item_indices, deck_ids[first_card_indices])
    return _TrainingData(dataset, scored_learners, card_ids, item_indices)


def _build_item_rows(training_data: _TrainingData, posterior: FitPosterior) -> list[ItemRow]:
    """Return one row for each card, with the posterior of its item."""
    dataset = training_data.dataset
    has_sole_learner = dataset.is_card_scored & ~dataset.is_item_shared[dataset.item_index]
    sole_learner_id_by_item = {
        item_index: training_data.learners[learner_index].id
        for item_index, learner_index in zip(
            dataset.item_index[has_sole_learner].tolist(),
            dataset.learner_index[has_sole_learner].tolist(),
            strict=True,
        )
    }
    difficulties = posterior.item_difficulty.tolist()
    difficulty_sds = posterior.item_difficulty_sd.tolist()
    prior_means = posterior.item_prior_difficulty.tolist()
    return [
        ItemRow(
            card_id,
            difficulties[item_index],
            difficulty_sds[item_index],
            sole_learner_id_by_item.get(item_index),
            prior_means[item_index],
        )
        for card_id, item_index in zip(
            training_data.card_ids.tolist(), training_data.item_indices.tolist(), strict=True
        )
    ]


def _summarize_fit(training_data: _TrainingData, posterior: FitPosterior) -> CollectionFit:
    dataset = training_data.dataset
    scored_learner_indices = dataset.learner_index[dataset.reviews.card[dataset.reviews.is_scored]]
    answer_counts = np.bincount(scored_learner_indices, minlength=dataset.learner_count)
    log_rate_mean, log_rate_sd = posterior.log_decay_rate
    margin = Z_SCORE_90 * log_rate_sd
    rates, low_rates, high_rates = np.exp([log_rate_mean, log_rate_mean - margin, log_rate_mean + margin])
    parameters = ModelParameters.from_vector(posterior.parameter_mean.T)
    initial_state = compute_initial_state(parameters, 0.0, Rating.GOOD, 0.0)
    one_week_recalls = predict_recall(parameters, initial_state, 0.0, 7)

    learner_fits = []
    outlier_names = []
    for index, learner in enumerate(training_data.learners):
        if posterior.is_outlier[index]:
            outlier_names.append(learner.name)
            continue
        learner_fits.append(
            LearnerFit(
                name=learner.name,
                answer_count=int(answer_counts[index]),
                decay_rate=float(rates[index]),
                decay_rate_low=float(low_rates[index]),
                decay_rate_high=float(high_rates[index]),
                one_week_recall=float(one_week_recalls[index]),
            )
        )
    return CollectionFit(
        answer_count=int(answer_counts.sum()),
        item_count=len(np.unique(dataset.item_index[dataset.is_card_scored])),
        learners=learner_fits,
        outlier_names=outlier_names,
        diagnostics=posterior.diagnostics,
    )
