"""The cards of one domain as arrays, with their word features and fitted item effects.

A *domain* is the set of decks that share a learner's level: those of one language that has frequency data, or
else those under one top-level deck. A catalog is the same for all learners and is not changed by an answer,
so it is cached across threads until the content or a fit changes.
"""

import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from flashmt.inference.knowledge_prior import KnowledgeFit, load_bundled_knowledge_prior
from flashmt.language.frequency import get_frequency_list_code
from flashmt.memory.arrays import BoolArray, FloatArray, IntArray
from flashmt.memory.knowledge import KnowledgePopulation
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.rating import Rating
from flashmt.scheduler.word_features import (
    FeatureRecords,
    build_empty_records,
    convert_records_to_matrix,
    load_note_features,
    update_note_features,
)
from flashmt.store.cards import CardScope
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_key, list_decks
from flashmt.store.knowledge import (
    NO_DIRECTION,
    CardColumns,
    FirstAnswers,
    get_content_version,
    list_knowledge_fits,
    read_card_columns,
)
from flashmt.store.languages import get_deck_languages


class Domain(NamedTuple):
    """A set of decks that share a learner's level."""

    language: str | None
    """The code of the frequency list, or None if the decks have none."""
    deck_ids: frozenset[int]


class ItemEffects(NamedTuple):
    """The posterior of each card's item effect, which is the prior for an item that no fit has included."""

    means: FloatArray
    variances: FloatArray
    answer_counts: IntArray


@dataclass(frozen=True, eq=False)
class WordCatalog:
    """The cards of `domain` in new-card order. The first axis of every array is the card."""

    domain: Domain
    cards: CardColumns
    records: FeatureRecords
    is_production: BoolArray
    """Whether the card asks for the word, not for its meaning."""
    fits: list[KnowledgeFit]
    """In descending order of precedence."""
    is_complete: bool
    """False if the features of some notes are missing or outdated."""

    @cached_property
    def population(self) -> KnowledgePopulation:
        return (self.fits[0].prior if self.fits else load_bundled_knowledge_prior()).population

    @cached_property
    def has_word(self) -> BoolArray:
        return np.asarray(self.records["word_key"] != 0)

    @cached_property
    def word_keys(self) -> IntArray:
        """A key that is equal for all cards of one word. A card without a word has its id."""
        return np.where(self.has_word, self.records["word_key"], self.cards.card_ids)

    @cached_property
    def item_keys(self) -> IntArray:
        return build_item_keys(self.word_keys, self.is_production)

    @cached_property
    def features(self) -> FloatArray:
        return convert_records_to_matrix(self.records, self.is_production)

    @cached_property
    def effects(self) -> ItemEffects:
        return self.get_item_effects(self.item_keys)

    def get_item_effects(self, item_keys: IntArray) -> ItemEffects:
        """Return the effects of `item_keys`, which need not be in the catalog."""
        count = len(item_keys)
        effects = ItemEffects(
            np.zeros(count), np.full(count, self.population.item_scale**2), np.zeros(count, np.int64)
        )
        for fit in reversed(self.fits):
            is_fitted, indices = match_sorted_keys(fit.item_keys, item_keys)
            effects.means[is_fitted] = fit.effect_means[indices]
            effects.variances[is_fitted] = fit.effect_sds[indices] ** 2
            effects.answer_counts[is_fitted] = fit.answer_counts[indices]
        return effects

    @cached_property
    def _card_id_order(self) -> tuple[IntArray, IntArray]:
        order = np.argsort(self.cards.card_ids)
        return order, self.cards.card_ids[order]

    def find_cards(self, card_ids: IntArray) -> tuple[BoolArray, IntArray]:
        """Return the mask of the `card_ids` that are in the catalog, and the indices of those cards."""
        order, sorted_ids = self._card_id_order
        is_found, indices = match_sorted_keys(sorted_ids, card_ids)
        return is_found, order[indices]

    def build_scope_mask(self, scope: CardScope) -> BoolArray:
        """Return the mask of the cards that `scope` selects."""
        deck_ids_by_direction = {
            NO_DIRECTION: scope.deck_ids,
            False: scope.forward_deck_ids,
            True: scope.reverse_deck_ids,
        }
        mask = np.zeros(len(self.records), bool)
        for direction, deck_ids in deck_ids_by_direction.items():
            mask |= (self.cards.directions == direction) & np.isin(self.cards.deck_ids, list(deck_ids))
        return mask

    def select_first_sights(self, answers: FirstAnswers) -> tuple[IntArray, BoolArray]:
        """Return the card indices of those `answers` that test prior knowledge, and whether each passed.

        Only the earliest event on any card of a word counts, and only if it was a test. The result is in
        time order.
        """
        is_found, indices = self.find_cards(answers.card_ids)
        time_order = np.argsort(answers.times[is_found], kind="stable")
        indices, ratings = indices[time_order], answers.ratings[is_found][time_order]
        rows = np.sort(np.unique(self.word_keys[indices], return_index=True)[1])
        rows = rows[ratings[rows] > 0]
        return indices[rows], ratings[rows] > Rating.AGAIN


def build_item_keys(word_keys: IntArray, is_production: BoolArray | bool) -> IntArray:
    """Build keys that are equal for the cards of one word and direction, in every collection."""
    return 2 * word_keys + is_production


def match_sorted_keys(sorted_keys: IntArray, keys: IntArray) -> tuple[BoolArray, IntArray]:
    """Return the mask of the `keys` that are in `sorted_keys`, and the index there of each of those."""
    indices = np.searchsorted(sorted_keys, keys)
    is_found = indices < len(sorted_keys)
    is_found[is_found] = sorted_keys[indices[is_found]] == keys[is_found]
    return is_found, indices[is_found]


def get_deck_domains(db: Database) -> dict[int, Domain]:
    """Return the domain of each undeleted deck, by deck id."""
    return db.memoize(_load_deck_domains)


def ensure_word_catalog(db: Database, domain: Domain, report: ProgressCallback | None = None) -> WordCatalog:
    """Return the catalog of `domain`, first computing and storing any missing features.

    On the thread that called `defer_feature_computation`, they are computed only if `report` is given.
    Otherwise the catalog is incomplete, and the domain becomes pending.
    """
    cache = _get_catalog_cache(db)
    if report is None and threading.get_ident() != cache.nonblocking_thread_id:
        report = ignore_progress
    version = db.memoize(get_content_version), get_deck_languages(db)
    cached_version, catalogs = cache.versioned_catalogs
    if cached_version != version:
        catalogs = {}
        cache.versioned_catalogs = version, catalogs
    catalog = catalogs.get(domain)
    if catalog is None or (report and not catalog.is_complete):
        catalog = catalogs[domain] = _build_catalog(db, domain, report)
    if not catalog.is_complete:
        cache.pending_languages.add(domain.language)
    return catalog


def defer_feature_computation(db: Database) -> None:
    """Keep the calling thread from loading frequency data; see `ensure_word_catalog`."""
    _get_catalog_cache(db).nonblocking_thread_id = threading.get_ident()


def has_pending_features(db: Database) -> bool:
    """Return whether the deferring thread has used an incomplete catalog."""
    return bool(_get_catalog_cache(db).pending_languages)


def compute_pending_features(db: Database) -> None:
    """Complete the pending catalogs, and discard every thread's queue, whose order may depend on them."""
    pending_languages = _get_catalog_cache(db).pending_languages
    if languages := set(pending_languages):
        for domain in set(get_deck_domains(db).values()):
            if domain.language in languages:
                ensure_word_catalog(db, domain, ignore_progress)
        pending_languages -= languages
        db.invalidate_cache()


class _CatalogCache:
    def __init__(self) -> None:
        self.versioned_catalogs: tuple[object, dict[Domain, WordCatalog]] = None, {}
        self.nonblocking_thread_id: int | None = None
        self.pending_languages: set[str | None] = set()


_CACHE_BY_DATABASE: WeakKeyDictionary[Database, _CatalogCache] = WeakKeyDictionary()


def _get_catalog_cache(db: Database) -> _CatalogCache:
    return _CACHE_BY_DATABASE.setdefault(db, _CatalogCache())


def _load_deck_domains(db: Database) -> dict[int, Domain]:
    languages_by_id = get_deck_languages(db)
    deck_ids_by_key: defaultdict[tuple[str | None, str], set[int]] = defaultdict(set)
    for deck in list_decks(db):
        tag = languages_by_id[deck.id].language
        language = get_frequency_list_code(tag) if tag else None
        deck_ids_by_key[language, language or get_deck_key(deck.name)[0]].add(deck.id)
    domains = [Domain(language, frozenset(deck_ids)) for (language, _), deck_ids in deck_ids_by_key.items()]
    return {deck_id: domain for domain in domains for deck_id in domain.deck_ids}


def _build_catalog(db: Database, domain: Domain, report: ProgressCallback | None) -> WordCatalog:
    """Load the catalog of `domain`. Missing features are computed only if `report` is given."""
    cards = read_card_columns(db, domain.deck_ids)
    is_reverse = np.where(cards.directions == NO_DIRECTION, cards.ordinals > 0, cards.directions > 0)
    if domain.language is None:
        return WordCatalog(
            domain, cards, build_empty_records(len(is_reverse)), cards.directions > 0, [], True
        )

    flipped_deck_ids = [key for key, languages in get_deck_languages(db).items() if languages.word_on_back]
    is_word_on_back = np.isin(cards.deck_ids, flipped_deck_ids)
    note_ids, first_indices, note_indices = np.unique(cards.note_ids, return_index=True, return_inverse=True)
    note_versions = (2 * cards.note_change_ids + is_word_on_back)[first_indices]
    records = load_note_features(db, domain.language, note_ids)
    is_outdated = records["note_version"] != note_versions
    if report and is_outdated.any():
        deck_ids = np.unique(cards.deck_ids[first_indices[is_outdated]]).tolist()
        update_note_features(db, domain.language, deck_ids, records, note_versions, report)
    records = records[note_indices]
    is_production = (is_reverse ^ is_word_on_back) & (records["word_key"] != 0)
    is_complete = bool(report) or not is_outdated.any()
    return WordCatalog(domain, cards, records, is_production, _load_fits(db, domain.language), is_complete)


def _load_fits(db: Database, language: str) -> list[KnowledgeFit]:
    fits = []
    for data_by_language in list_knowledge_fits(db):
        # A fit that is damaged or of another model version is skipped until the next one.
        with suppress(ValueError, KeyError, TypeError):
            fits.append(KnowledgeFit.from_dict(data_by_language[language]))
    return fits
