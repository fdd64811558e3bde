"""One learner's prior knowledge of new cards, inferred from their first answers in the same domain."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from flashmt.language.frequency import get_frequency_list_code
from flashmt.memory.arrays import BoolArray, FloatArray, IntArray
from flashmt.memory.knowledge import MAX_SECTION_COUNT, NO_SECTION, KnowledgeItems, KnowledgePosterior
from flashmt.progress import ProgressCallback, ignore_progress
from flashmt.rating import Rating
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.word_catalog import (
    Domain,
    WordCatalog,
    build_item_keys,
    ensure_word_catalog,
    get_deck_domains,
)
from flashmt.scheduler.word_features import FeatureRecords, compute_word_records, convert_records_to_matrix
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_key
from flashmt.store.events import get_last_event_id
from flashmt.store.knowledge import (
    DIFFICULTY_SCALE_FACTOR,
    get_card_deck_id,
    read_first_answers,
    read_progress_columns,
)
from flashmt.store.scheduling import list_placement_probes

type CardIds = IntArray | Sequence[int]

_MAX_RECENT_CARD_COUNT = 1000  # earlier first answers describe an earlier level, and add little precision
_REPEATED_OUTCOME_PROBABILITY = 0.95  # that another card of a word has the outcome of the one answered


class LearnerKnowledge:
    """The posterior of one learner in the domain of `catalog`. An index refers to a card of `catalog`.

    Each top-level deck has one section, which is the lowest common ancestor of the decks with probes and of
    `tested_deck_id`, or else the whole deck.

    Attributes:
        is_started: The mask of the started cards.
        is_available: The mask of the cards that are neither started nor suspended.
        last_ratings: The last rating of each card, or 0.
        probe_indices: The cards that were probed.
        is_probe_known: The result of each probe.
        answer_indices: The cards whose first answers the posterior is conditioned on, in time order.
        is_placed: The mask of the cards that the probes apply to.
    """

    def __init__(self, context: LearnerContext, catalog: WordCatalog, tested_deck_id: int | None) -> None:
        self.catalog = catalog
        self._tested_deck_id = tested_deck_id
        db, learner_id = context.db, context.learner_id
        card_count = len(catalog.records)
        with db.transaction(write=False):
            progress = read_progress_columns(db, learner_id)
            is_found, indices = catalog.find_cards(progress.card_ids)
            first_days, self.last_ratings = np.zeros((2, card_count), np.int64)
            first_days[indices] = progress.first_days[is_found]
            self.last_ratings[indices] = progress.last_ratings[is_found]
            self.is_started = first_days > 0
            self.is_available = np.bincount(indices, minlength=card_count) == 0

            results = {
                row.card_id: row.rating > Rating.AGAIN for row in list_placement_probes(db, learner_id)
            }
            is_found, self.probe_indices = catalog.find_cards(np.array(list(results), np.int64))
            self.is_probe_known = np.array(list(results.values()), bool)[is_found]

            recent_indices = np.union1d(_select_recent_cards(catalog, first_days), self.probe_indices)
            answers = read_first_answers(db, learner_id, catalog.cards.card_ids[recent_indices].tolist())
        self.answer_indices, self._is_answer_known = catalog.select_first_sights(answers)

        probed_deck_ids = set(catalog.cards.deck_ids[self.probe_indices].tolist())
        self._sections = _find_sections(context, catalog.domain, probed_deck_ids, tested_deck_id)
        self.is_placed = np.full(card_count, bool(probed_deck_ids))
        if catalog.domain.language is None:
            self.is_placed &= np.isin(catalog.cards.deck_ids, self._sections[0])

    @cached_property
    def items(self) -> KnowledgeItems:
        """The model's inputs for every card. The most recently answered sections have coefficients."""
        cards = self.catalog.cards
        section_index = np.full(len(cards.card_ids), NO_SECTION)
        position, difficulty = np.zeros((2, len(section_index)))
        section_by_deck_id = {
            deck_id: index for index, deck_ids in enumerate(self._sections) for deck_id in deck_ids
        }
        recent_deck_ids = [self._tested_deck_id, *cards.deck_ids[self.answer_indices[::-1]].tolist()]
        recent_sections = dict.fromkeys(
            section_by_deck_id[deck_id] for deck_id in recent_deck_ids if deck_id in section_by_deck_id
        )
        for index, section in enumerate(list(recent_sections)[:MAX_SECTION_COUNT]):
            rows = np.flatnonzero(np.isin(cards.deck_ids, self._sections[section]))
            section_index[rows] = index
            position[rows] = (np.arange(len(rows)) + 0.5) / len(rows) - 0.5
            difficulty[rows] = cards.scaled_difficulties[rows] / DIFFICULTY_SCALE_FACTOR
            difficulty[rows] -= difficulty[rows].sum() / max(len(rows), 1)
        effects = self.catalog.effects
        return KnowledgeItems(
            self.catalog.features, effects.means, effects.variances, section_index, position, difficulty
        )

    @cached_property
    def posterior(self) -> KnowledgePosterior:
        """The posterior over the learner's coefficients."""
        population = self.catalog.population
        section_count = int(self.items.section_index.max(initial=NO_SECTION)) + 1
        has_words = self.catalog.domain.language is not None
        prior = KnowledgePosterior.build_prior(population, section_count, has_words=has_words)
        items = self.items.select_rows(self.answer_indices)
        # An effect that was fitted to one answer may be this learner's, which must not count twice.
        is_unshared = self.catalog.effects.answer_counts[self.answer_indices] < 2
        items.effect_mean[is_unshared] = 0
        items.effect_variance[is_unshared] = population.item_scale**2
        return prior.condition_on_answers(items, self._is_answer_known)

    @cached_property
    def is_word_started(self) -> BoolArray:
        """The mask of the cards of which the word was started, on that card or on another."""
        return np.isin(self.catalog.word_keys, self.catalog.word_keys[self.is_started])

    def build_word_items(self, records: FeatureRecords) -> KnowledgeItems:
        """Build the model's inputs for recognising the words of `records`, outside any deck."""
        effects = self.catalog.get_item_effects(build_item_keys(records["word_key"], False))
        features = convert_records_to_matrix(records, False)
        zeros = np.zeros(len(records))
        section_index = np.full(len(records), NO_SECTION)
        return KnowledgeItems(features, effects.means, effects.variances, section_index, zeros, zeros)

    def predict_known_probability(self, indices: IntArray) -> FloatArray:
        """Return the probability that the learner would pass each card of `indices` at its first answer."""
        probabilities = self.posterior.predict_known_probability(self.items.select_rows(indices))
        fixed_probabilities = self.same_word_probabilities[indices]
        return np.where(np.isnan(fixed_probabilities), probabilities, fixed_probabilities)

    @cached_property
    def same_word_probabilities(self) -> FloatArray:
        """For each card, the probability that the answers to its word imply, or NaN if there is none.

        A card has the last result of another card of the same word and direction. Otherwise it is unknown if
        the word was unknown at first sight.
        """
        word_keys, item_keys = self.catalog.word_keys, self.catalog.item_keys
        probabilities = np.full(len(word_keys), np.nan)
        is_unknown = np.isin(word_keys, word_keys[self.answer_indices[~self._is_answer_known]])
        is_unknown |= np.isin(item_keys, item_keys[self.last_ratings == Rating.AGAIN])
        probabilities[is_unknown] = 1 - _REPEATED_OUTCOME_PROBABILITY
        is_known = np.isin(item_keys, item_keys[self.last_ratings > Rating.AGAIN])
        probabilities[is_known] = _REPEATED_OUTCOME_PROBABILITY
        return probabilities


def ensure_learner_knowledge(
    context: LearnerContext,
    domain: Domain,
    tested_deck_id: int | None = None,
    report: ProgressCallback | None = None,
) -> LearnerKnowledge:
    """Return the learner's knowledge of `domain`. It is cached until the next event or change of content.

    `tested_deck_id` is the deck of a running placement test. `report` is that of `ensure_word_catalog`.
    """
    return _get_cached_knowledge(context, ensure_word_catalog(context.db, domain, report), tested_deck_id)


def predict_known_probabilities(
    context: LearnerContext, card_ids: CardIds, report: ProgressCallback | None = None
) -> FloatArray:
    """Return the probability that the learner already knows each new card. It is 0 for a deleted card."""
    probabilities = np.zeros(len(card_ids))
    for catalog, rows, indices in _group_cards_by_catalog(context.db, card_ids, report):
        probabilities[rows] = _get_cached_knowledge(context, catalog, None).predict_known_probability(indices)
    return probabilities


def predict_word_probabilities(
    context: LearnerContext, words: Sequence[str], meanings: Sequence[str], language: str
) -> FloatArray:
    """Return the probability that the learner knows each of `words`, which need not be in the collection.

    `language` is a tag. Without frequency data for it, the result does not depend on the learner or the word.
    """
    code = get_frequency_list_code(language)
    if code is None:
        return np.full(len(words), 0.5)
    domains = (domain for domain in get_deck_domains(context.db).values() if domain.language == code)
    domain = next(domains, Domain(code, frozenset()))
    knowledge = ensure_learner_knowledge(context, domain, report=ignore_progress)
    items = knowledge.build_word_items(compute_word_records(words, meanings, language))
    return knowledge.posterior.predict_known_probability(items)


def get_placed_mask(context: LearnerContext, card_ids: CardIds) -> BoolArray:
    """Return the mask of the `card_ids` that the learner's placement tests apply to."""
    is_placed = np.zeros(len(card_ids), bool)
    for domain in list_probed_domains(context):
        knowledge = ensure_learner_knowledge(context, domain)
        is_found, indices = knowledge.catalog.find_cards(np.asarray(card_ids, np.int64))
        is_placed[is_found] = knowledge.is_placed[indices]
    return is_placed


def get_zipf_frequencies(context: LearnerContext, card_ids: CardIds) -> FloatArray:
    """Return the Zipf frequency of each card's word: 0 if it is not listed, and NaN without a word."""
    frequencies = np.full(len(card_ids), np.nan)
    for catalog, rows, indices in _group_cards_by_catalog(context.db, card_ids):
        frequencies[rows] = catalog.records["zipf"][indices]
    return frequencies


def list_probed_domains(context: LearnerContext) -> list[Domain]:
    """Return the domains in which the learner has answered a probe."""
    deck_ids = {probe.deck_id for probe in list_placement_probes(context.db, context.learner_id)}
    return list_domains(context.db, deck_ids) if deck_ids else []


def list_domains(db: Database, deck_ids: Collection[int]) -> list[Domain]:
    """Return the distinct domains of `deck_ids`, ignoring deleted decks."""
    return list(dict.fromkeys(domain for key, domain in get_deck_domains(db).items() if key in deck_ids))


@dataclass(slots=True)
class _KnowledgeCache:
    """A thread's answers do not clear `Database.memoize`, so `version` validates `knowledge`."""

    version: object = None
    knowledge: LearnerKnowledge | None = None


def _create_knowledge_cache(db: Database, *key: object) -> _KnowledgeCache:
    """Return an empty cache. The parameters serve only as its key in `Database.memoize`."""
    return _KnowledgeCache()


def _get_cached_knowledge(
    context: LearnerContext, catalog: WordCatalog, tested_deck_id: int | None
) -> LearnerKnowledge:
    cache = context.db.memoize(_create_knowledge_cache, context.learner_id, catalog.domain, tested_deck_id)
    version = catalog, get_last_event_id(context.db)
    if cache.knowledge is None or cache.version != version:
        cache.knowledge = LearnerKnowledge(context, catalog, tested_deck_id)
        cache.version = version
    return cache.knowledge


def _group_cards_by_catalog(
    db: Database, card_ids: CardIds, report: ProgressCallback | None = None
) -> Iterator[tuple[WordCatalog, IntArray, IntArray]]:
    """Yield each catalog that has some of `card_ids`, with their indices in `card_ids` and in the catalog."""
    ids = np.asarray(card_ids, np.int64)
    rows = np.arange(len(ids))
    while len(rows):
        deck_id = get_card_deck_id(db, int(ids[rows[0]]))
        if deck_id is not None and (domain := get_deck_domains(db).get(deck_id)):
            catalog = ensure_word_catalog(db, domain, report)
            is_found, indices = catalog.find_cards(ids[rows])
            yield catalog, rows[is_found], indices
            rows = rows[1:][~is_found[1:]]
        else:
            rows = rows[1:]


def _select_recent_cards(catalog: WordCatalog, first_days: IntArray) -> IntArray:
    """Return the indices of the most recently started cards, and of all started cards of their words."""
    started_indices = np.flatnonzero(first_days)
    if len(started_indices) <= _MAX_RECENT_CARD_COUNT:
        return started_indices
    # Card ids are hashes, so they break ties without regard to the position.
    order = np.lexsort((catalog.cards.card_ids[started_indices], first_days[started_indices]))
    word_keys = catalog.word_keys[started_indices]
    return started_indices[np.isin(word_keys, word_keys[order[-_MAX_RECENT_CARD_COUNT:]])]


def _find_sections(
    context: LearnerContext, domain: Domain, probed_deck_ids: set[int], tested_deck_id: int | None
) -> list[list[int]]:
    """Return the deck ids of each section of `domain`; see `LearnerKnowledge`."""
    configs = context.deck_configs.by_id
    anchor_ids = probed_deck_ids | ({tested_deck_id} if tested_deck_id is not None else set())
    paths = {
        key: get_deck_key(configs[key].deck_name) for key in (domain.deck_ids | anchor_ids) & set(configs)
    }
    anchor_paths_by_root: dict[str, list[tuple[str, ...]]] = {}
    for deck_id in anchor_ids & set(paths):
        anchor_paths_by_root.setdefault(paths[deck_id][0], []).append(paths[deck_id])
    prefix_by_root = {root: _find_common_path(anchors) for root, anchors in anchor_paths_by_root.items()}
    sections: dict[str, list[int]] = {}
    for deck_id, path in paths.items():
        prefix = prefix_by_root.get(path[0], ())
        if path[: len(prefix)] == prefix:
            sections.setdefault(path[0], []).append(deck_id)
    return list(sections.values())


def _find_common_path(paths: Collection[tuple[str, ...]]) -> tuple[str, ...]:
    levels = zip(*paths, strict=False)
    return tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))
