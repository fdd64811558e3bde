"""The fit of prior knowledge to the first answers of a collection's learners, or of a class's members."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from flashmt.inference.distributions import FitDiagnostics
from flashmt.inference.knowledge_prior import load_bundled_knowledge_prior
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.knowledge import DIFFICULTY_FEATURE_SPECS, KNOWLEDGE_COEFFICIENT_SPECS
from flashmt.progress import ProgressCallback, ignore_progress, scale_progress
from flashmt.scheduler.history import CardHistories
from flashmt.scheduler.word_catalog import Domain, WordCatalog, ensure_word_catalog, get_deck_domains
from flashmt.store.database import Database
from flashmt.store.knowledge import FirstAnswers, read_card_columns
lazy from flashmt.inference.knowledge_fit import fit_knowledge_model
lazy from flashmt.inference.knowledge_model import FirstAnswerDataset


class FirstAnswerFit(NamedTuple):
    """The result of `fit_first_answers`."""

    data_by_language: dict[str, Any]
    """The results of `KnowledgeFit.to_dict`, for `store.knowledge.save_knowledge_fits`."""
    answer_count: int
    learner_count: int
    item_count: int
    diagnostics: FitDiagnostics
    """Those of the last language."""


def extract_first_answers(histories: CardHistories) -> FirstAnswers:
    """Return the first row of each segment of `histories`."""
    reviews = histories.reviews
    rows = np.flatnonzero(reviews.review_index == 0)
    return FirstAnswers(
        histories.segment_card_ids[reviews.card[rows]], reviews.time[rows], reviews.rating[rows]
    )


def fit_first_answers(
    db: Database,
    answers_by_learner: Sequence[FirstAnswers],
    report: ProgressCallback,
) -> FirstAnswerFit:
    """Fit each language that has first answers, with the words of the cards in `db`. No fit is stored."""
    domains = _find_studied_domains(db, answers_by_learner)
    data_by_language = {}
    item_count = 0
    answer_counts = np.zeros(len(answers_by_learner), np.int64)
    diagnostics: FitDiagnostics = {}
    for index, (language, domain) in enumerate(domains.items()):
        language_report = scale_progress(report, index / len(domains), (index + 1) / len(domains))
        catalog = ensure_word_catalog(db, domain, scale_progress(language_report, 0, 0.3))
        dataset = _build_dataset(catalog, answers_by_learner)
        if len(dataset.is_known):
            fit, diagnostics = fit_knowledge_model(
                dataset, load_bundled_knowledge_prior(), scale_progress(language_report, 0.3, 1)
            )
            data_by_language[language] = fit.to_dict()
            item_count += len(fit.item_keys)
            answer_counts += np.bincount(dataset.learner_index, minlength=len(answer_counts))
    return FirstAnswerFit(
        data_by_language,
        int(answer_counts.sum()),
        int(np.count_nonzero(answer_counts)),
        item_count,
        diagnostics,
    )


def load_difficulty_features(
    db: Database, answers_by_learner: Sequence[FirstAnswers], card_ids: IntArray
) -> FloatArray:
    """Return the columns `DIFFICULTY_FEATURE_SPECS` for `card_ids`.

    A row is NaN if the card has no listed word, or if no learner has started a card of its language.
    """
    columns = [list(KNOWLEDGE_COEFFICIENT_SPECS).index(name) for name in DIFFICULTY_FEATURE_SPECS]
    features = np.full((len(card_ids), len(columns)), np.nan)
    for domain in _find_studied_domains(db, answers_by_learner).values():
        catalog = ensure_word_catalog(db, domain, ignore_progress)
        is_found, indices = catalog.find_cards(card_ids)
        is_listed = catalog.records["zipf"][indices, None] > 0
        features[is_found] = np.where(is_listed, catalog.features[indices][:, columns], np.nan)
    return features


def _find_studied_domains(db: Database, answers_by_learner: Sequence[FirstAnswers]) -> dict[str, Domain]:
    """Return, by language, the domains with frequency data in which a card has been started."""
    card_ids = np.concatenate([np.zeros(0, np.int64), *(answers.card_ids for answers in answers_by_learner)])
    return {
        domain.language: domain
        for domain in dict.fromkeys(get_deck_domains(db).values())
        if domain.language and np.isin(read_card_columns(db, domain.deck_ids).card_ids, card_ids).any()
    }


def _build_dataset(catalog: WordCatalog, answers_by_learner: Sequence[FirstAnswers]) -> FirstAnswerDataset:
    """Build the dataset of the first answers to the cards of `catalog` that have a word."""
    card_indices, results = zip(*map(catalog.select_first_sights, answers_by_learner), strict=True)
    learner_index = np.repeat(np.arange(len(results)), list(map(len, results)))
    indices = np.concatenate(card_indices)
    columns = learner_index, catalog.item_keys[indices], catalog.features[indices], np.concatenate(results)
    return FirstAnswerDataset._make(column[catalog.has_word[indices]] for column in columns)
