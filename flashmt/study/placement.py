"""A short adaptive test of a partly known deck, after which the probably known cards are introduced last."""

from collections.abc import Callable

import numpy as np

from flashmt.errors import FlashmtError
from flashmt.planner.placement import MAX_PROBE_CANDIDATES, compute_information_gains
from flashmt.progress import ProgressCallback, ignore_progress, scale_progress
from flashmt.rating import Rating
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import build_card_scope
from flashmt.scheduler.knowledge import (
    LearnerKnowledge,
    ensure_learner_knowledge,
    list_domains,
    list_probed_domains,
)
from flashmt.store.events import EventKind
from flashmt.store.scheduling import count_new_cards, filter_card_ids_in_scope, list_placement_probes
from flashmt.study.browser import CardBrowser
from flashmt.study.cards import Card
lazy from flashmt.study.vocabulary import (
    KnownWords,
    VocabularySize,
    ensure_band_records,
    estimate_known_words,
    estimate_vocabulary_size,
)

DEFAULT_PROBE_COUNT = 40
_MIN_RECOMMENDED_NEW_CARD_COUNT = 200

type ReviewRecorder = Callable[[Card, EventKind, int, float | None], None]
"""Records an undoable review, given the card, event kind, rating and duration in seconds."""


class PlacementTest:
    """A test of one deck. Probes are events, so it can be resumed, and `Learner.undo` reverts a probe."""

    def __init__(
        self,
        context: LearnerContext,
        browser: CardBrowser,
        record_review: ReviewRecorder,
        deck: str,
        max_probe_count: int,
    ) -> None:
        if max_probe_count < 1:
            raise FlashmtError(f"probes must be at least 1, got {max_probe_count}.")
        self.max_probe_count = max_probe_count
        self._context = context
        self._browser = browser
        self._record_review = record_review
        configs = context.deck_configs.get_subtree(deck)
        self._deck_id = configs[0].deck_id
        self._scope = build_card_scope(configs)

    @property
    def answered_count(self) -> int:
        db = self._context.db
        card_ids = {probe.card_id for probe in list_placement_probes(db, self._context.learner_id)}
        return len(filter_card_ids_in_scope(db, self._scope, card_ids))

    @property
    def languages(self) -> list[str]:
        """The languages of the deck and its sub-decks that have frequency data."""
        domains = list_domains(self._context.db, self._scope.deck_ids)
        return [domain.language for domain in domains if domain.language]

    @property
    def is_recommended(self) -> bool:
        """Whether the deck has many new cards in a language that the learner has had no probe in."""
        db = self._context.db
        domains = set(list_domains(db, self._scope.deck_ids)) - set(list_probed_domains(self._context))
        deck_ids = {deck_id for domain in domains if domain.language for deck_id in domain.deck_ids}
        counts = count_new_cards(db, self._context.learner_id, self._scope) if deck_ids else []
        return (
            sum(count for deck_id, count in counts if deck_id in deck_ids) >= _MIN_RECOMMENDED_NEW_CARD_COUNT
        )

    @property
    def expected_known_count(self) -> float:
        """The expected number of the deck's new cards that the learner already knows."""
        total = 0.0
        for knowledge in self._ensure_knowledge():
            is_new = knowledge.is_available & knowledge.catalog.build_scope_mask(self._scope)
            total += float(knowledge.predict_known_probability(np.flatnonzero(is_new)).sum())
        return total

    def estimate_known_words(self) -> KnownWords:
        """Estimate how many of the deck's words the learner knows, with a 90% interval."""
        return estimate_known_words(self._ensure_knowledge(), self._scope, self._browser.ensure_recalls())

    def estimate_vocabulary(self) -> list[VocabularySize]:
        """Estimate the vocabulary size in each of the deck's languages that has frequency data."""
        recalls = self._browser.ensure_recalls()
        sizes = (
            estimate_vocabulary_size(self._context, knowledge, recalls)
            for knowledge in self._ensure_knowledge()
        )
        return [size for size in sizes if size]

    def prepare(self, report: ProgressCallback = ignore_progress) -> None:
        """Compute and store the word features that the test needs. Otherwise their first use does so."""
        self._ensure_knowledge(scale_progress(report, 0, 0.7))
        for language in self.languages:
            report("Listing the most frequent words", 0.7)
            ensure_band_records(self._context.db, language)

    def next_card(self) -> Card | None:
        """Return the most informative card to probe, or None if the test is complete."""
        answered_count = self.answered_count
        if answered_count >= self.max_probe_count:
            return None
        rng = np.random.default_rng(answered_count)
        gain_by_card_id: dict[int, float] = {}
        for knowledge in self._ensure_knowledge():
            catalog = knowledge.catalog
            is_candidate = knowledge.is_available & ~knowledge.is_word_started
            indices = np.flatnonzero(is_candidate & catalog.build_scope_mask(self._scope))
            card_count = len(indices)
            indices = rng.choice(indices, min(card_count, MAX_PROBE_CANDIDATES), replace=False)
            gains = card_count * compute_information_gains(
                knowledge.posterior, knowledge.items.select_rows(indices)
            )
            gain_by_card_id.update(zip(catalog.cards.card_ids[indices].tolist(), gains.tolist(), strict=True))
        if not gain_by_card_id:
            return None
        return self._browser.load_card(max(gain_by_card_id, key=gain_by_card_id.__getitem__))

    def answer(self, card: Card, known: bool, seconds: float | None = None) -> None:
        """Record a probe, which starts `card`: with a long interval if `known`, else due tomorrow."""
        rating = Rating.EASY if known else Rating.AGAIN
        self._record_review(card, EventKind.PROBE, rating.value, seconds)

    def _ensure_knowledge(self, report: ProgressCallback = ignore_progress) -> list[LearnerKnowledge]:
        return [
            ensure_learner_knowledge(self._context, domain, self._deck_id, report)
            for domain in list_domains(self._context.db, self._scope.deck_ids)
        ]
