"""Estimates of the number of words that a learner knows: in a deck, and in a language by frequency band."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flashmt.language.tags import get_language_name
from flashmt.memory.arrays import FloatArray
from flashmt.memory.knowledge import KnowledgeItems, KnowledgePosterior
from flashmt.progress import ProgressCallback
from flashmt.rating import Rating
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.estimate import Estimate
from flashmt.scheduler.knowledge import LearnerKnowledge, ensure_learner_knowledge, list_domains
from flashmt.scheduler.word_catalog import match_sorted_keys
from flashmt.scheduler.word_features import FeatureRecords, ensure_frequent_word_records
from flashmt.store.cards import CardScope
from flashmt.store.database import Database
from flashmt.store.knowledge import list_started_deck_ids
from flashmt.study.browser import CardRecalls

_BAND_BOUNDS = (0, 1000, 2000, 3000, 5000, 10000)
_MIN_WORD_COUNT = 10  # with fewer started words, an estimate would only repeat the prior
_DRAW_COUNT = 400
_MAX_SAMPLED_WORD_COUNT = 500
_INTERVAL_QUANTILES = (0.05, 0.95)


class KnownWords(NamedTuple):
    """The number of known words among `word_count`."""

    known: Estimate
    word_count: int


class FrequencyBand(NamedTuple):
    """The number of known words among the lemmas of frequency ranks `first_rank` to `last_rank`."""

    first_rank: int
    last_rank: int
    known: Estimate

    @property
    def word_count(self) -> int:
        return self.last_rank - self.first_rank + 1

    @property
    def label(self) -> str:
        return f"{self.first_rank:,}–{self.last_rank:,}"


class VocabularySize(NamedTuple):
    """The number of known words among the `word_count` most frequent lemmas of `language`."""

    language: str
    known: Estimate
    word_count: int
    bands: list[FrequencyBand]

    def __str__(self) -> str:
        return (
            f"{get_language_name(self.language)}: about {self.known.format_count()} "
            f"of the {self.word_count:,} most frequent words"
        )


class _CountPosterior(NamedTuple):
    mean: float
    draws: FloatArray


def estimate_known_words(
    knowledge_by_domain: Sequence[LearnerKnowledge], scope: CardScope, recalls: CardRecalls
) -> KnownWords:
    """Estimate how many of the distinct words in `scope` are known. A started word counts by its recall."""
    counts = []
    word_count = 0
    for knowledge in knowledge_by_domain:
        catalog = knowledge.catalog
        indices = np.flatnonzero(catalog.build_scope_mask(scope))
        # Each word is represented by one card: a started one if possible, and one that asks for the meaning.
        indices = indices[np.lexsort((catalog.is_production[indices], ~knowledge.is_started[indices]))]
        indices = indices[np.sort(np.unique(catalog.word_keys[indices], return_index=True)[1])]
        probabilities = _get_current_recalls(knowledge, recalls)
        probabilities = np.where(np.isnan(probabilities), knowledge.same_word_probabilities, probabilities)
        counts.append(
            _infer_count(knowledge.posterior, knowledge.items.select_rows(indices), probabilities[indices])
        )
        word_count += len(indices)
    return KnownWords(_summarize_counts(counts, word_count), word_count)


def estimate_vocabulary_sizes(
    context: LearnerContext, recalls: CardRecalls, report: ProgressCallback
) -> list[VocabularySize]:
    """Estimate the vocabulary size in each language with frequency data that the learner studies."""
    deck_ids = list_started_deck_ids(context.db, context.learner_id)
    sizes = (
        estimate_vocabulary_size(context, ensure_learner_knowledge(context, domain, report=report), recalls)
        for domain in list_domains(context.db, deck_ids)
        if domain.language
    )
    return [size for size in sizes if size]


def estimate_vocabulary_size(
    context: LearnerContext, knowledge: LearnerKnowledge, recalls: CardRecalls
) -> VocabularySize | None:
    """Estimate the vocabulary size, or return None without frequency data or with few started words.

    A lemma that the learner has started counts by its recall, and any other by its prior knowledge.
    """
    catalog = knowledge.catalog
    language = catalog.domain.language
    started_indices = np.flatnonzero(knowledge.is_started & catalog.has_word)
    if language is None or len(started_indices) < _MIN_WORD_COUNT:
        return None
    records = ensure_band_records(context.db, language).copy()
    # These lemmas have no translation, so they get the mean likeness of the learner's words.
    records["likeness"] = catalog.records["likeness"][catalog.has_word].mean()
    items = knowledge.build_word_items(records)

    lemma_keys, lemma_indices = np.unique(catalog.records["lemma_key"][started_indices], return_inverse=True)
    lemma_recalls = np.zeros(len(lemma_keys))
    np.fmax.at(lemma_recalls, lemma_indices, _get_current_recalls(knowledge, recalls)[started_indices])
    is_started, indices = match_sorted_keys(lemma_keys, records["lemma_key"])
    probabilities = np.full(len(records), np.nan)
    probabilities[is_started] = lemma_recalls[indices]

    bounds = list(pairwise(dict.fromkeys(min(bound, len(records)) for bound in _BAND_BOUNDS)))
    posterior = knowledge.posterior.condition_on_frequency_order()
    counts = [
        _infer_count(posterior, items.select_rows(slice(start, stop)), probabilities[start:stop])
        for start, stop in bounds
    ]
    bands = [
        FrequencyBand(start + 1, stop, _summarize_counts([count], stop - start))
        for (start, stop), count in zip(bounds, counts, strict=True)
    ]
    return VocabularySize(language, _summarize_counts(counts, len(records)), len(records), bands)


def ensure_band_records(db: Database, language: str) -> FeatureRecords:
    """Return the features of the lemmas in all frequency bands, computing and storing them at first use."""
    return ensure_frequent_word_records(db, language, _BAND_BOUNDS[-1])


def _get_current_recalls(knowledge: LearnerKnowledge, recalls: CardRecalls) -> FloatArray:
    """Return each catalog card's recall: NaN if it is new, and 0 if its last answer failed."""
    probabilities = np.full(len(knowledge.is_started), np.nan)
    is_found, indices = knowledge.catalog.find_cards(recalls.card_ids)
    probabilities[indices] = recalls.probabilities[is_found]
    probabilities[knowledge.last_ratings == Rating.AGAIN] = 0
    return probabilities


def _infer_count(
    posterior: KnowledgePosterior, items: KnowledgeItems, fixed_probabilities: FloatArray
) -> _CountPosterior:
    """Infer the number of known `items`. The model predicts those where `fixed_probabilities` is NaN."""
    is_predicted = np.isnan(fixed_probabilities)
    items = items.select_rows(is_predicted)
    probabilities = fixed_probabilities.copy()
    probabilities[is_predicted] = posterior.predict_known_probability(items)
    # Equal seeds give every call the same coefficients, so the draws of several calls can be added.
    rng = np.random.default_rng(0)
    sample = items.select_rows(slice(None, None, len(items.features) // _MAX_SAMPLED_WORD_COUNT + 1))
    sample_counts = posterior.sample_known_probabilities(sample, _DRAW_COUNT, rng).sum(axis=1)
    deviations = (sample_counts - sample_counts.mean()) * len(items.features) / max(len(sample.features), 1)
    outcome_sd = np.sqrt((probabilities * (1 - probabilities)).sum())
    mean = float(probabilities.sum())
    return _CountPosterior(mean, mean + deviations + rng.normal(0, outcome_sd, _DRAW_COUNT))


def _summarize_counts(counts: Sequence[_CountPosterior], word_count: int) -> Estimate:
    """Return the mean and the 90% interval of the sum of `counts`, which is at most `word_count`."""
    mean = sum((count.mean for count in counts), 0.0)
    draws = sum((count.draws for count in counts), np.zeros(_DRAW_COUNT))
    low, high = np.quantile(draws, _INTERVAL_QUANTILES).clip(0, word_count).tolist()
    return Estimate(mean, min(low, mean), max(high, mean))
