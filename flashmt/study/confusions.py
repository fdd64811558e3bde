"""`Confusions`: the pairs of words that a learner has mistaken for each other, and their drill."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from itertools import islice

from flashmt.errors import FlashmtError
from flashmt.language.spelling import AnswerSpelling
from flashmt.scheduler.context import LearnerContext
from flashmt.store.answer_search import ensure_text_chunks, find_notes_by_substring, list_note_cards_in_decks
from flashmt.store.confusions import ConfusionRow, count_practice_passes, list_confusions
from flashmt.store.database import Database
from flashmt.store.languages import get_deck_languages
from flashmt.store.words import iter_note_sides
from flashmt.study.answer_check import list_related_deck_ids
from flashmt.study.browser import CardBrowser
from flashmt.study.cards import Card

DEFAULT_DRILL_PAIR_COUNT = 5


@dataclass(frozen=True)
class ConfusedPair:
    """Two notes that were confused, in either order. `card` is the one that was asked last."""

    card: Card
    other: Card
    words: tuple[str, str]
    """The text of `card` and of `other` in the language being learned."""
    count: int
    last_date: date


class Confusions:
    """One learner's confusions. They are events, so they sync, and `Learner.undo` reverts them."""

    def __init__(
        self, context: LearnerContext, browser: CardBrowser, record_event: Callable[[Card, int], None]
    ) -> None:
        self._context = context
        self._browser = browser
        self._record_event = record_event

    def record(self, card: Card, other_card_id: int) -> None:
        """Record that `card` was mistaken for the card `other_card_id`. No schedule changes."""
        self._record_event(card, other_card_id)

    def list_pairs(self, limit: int | None = None) -> list[ConfusedPair]:
        """Return at most `limit` pairs, the most frequent first, and then the most recent."""
        return list_confused_pairs(self._context, self._browser, limit)

    def select_drill(self, pairs: int = DEFAULT_DRILL_PAIR_COUNT, deck: str | None = None) -> list[Card]:
        """Return the cards of a drill of at most `pairs` pairs with a card in `deck`, each card twice.

        The pairs with the least practice since their last confusion are chosen. The first round asks the two
        cards of each pair in succession. The second is shuffled, so that the order gives no hint.
        """
        if pairs < 1:
            raise FlashmtError(f"pairs must be at least 1, got {pairs}.")
        context = self._context
        deck_names = deck and {config.deck_name for config in context.deck_configs.get_subtree(deck)}
        rows = sorted(
            (row for row, _ in _rank_pairs(context)),
            key=lambda row: count_practice_passes(context.db, context.learner_id, row.card_id, row.time),
        )
        available_pairs = (
            pair
            for pair in ([*self._browser.iter_cards([row.card_id, row.other_card_id])] for row in rows)
            if not any(card.suspended for card in pair)
            and (not deck_names or any(card.deck in deck_names for card in pair))
        )
        first_round = [*{card.id: card for pair in islice(available_pairs, pairs) for card in pair}.values()]
        second_round = random.Random(context.db.get_time_ms()).sample(first_round, len(first_round))
        if second_round[:1] == first_round[-1:]:
            second_round.reverse()
        return first_round + second_round

    def find_candidates(self, card: Card, text: str, limit: int = 20) -> list[Card]:
        """Return at most `limit` cards that contain `text` and that `card` may have been mistaken for."""
        deck_id = card.deck_config.deck_id
        language = get_deck_languages(self._context.db)[deck_id].language
        spellings = AnswerSpelling.from_languages(language).list_stored_spellings(text)
        deck_ids = list_related_deck_ids(self._context, deck_id)
        note_ids = find_notes_by_substring(self._context.db, spellings)
        card_ids = list_note_cards_in_decks(self._context.db, note_ids, deck_ids, card.id, 2 * limit)
        cards_by_note_id: dict[int, Card] = {}
        for other in self._browser.iter_cards(card_ids):
            cards_by_note_id.setdefault(other.note_id, other)
        return [*cards_by_note_id.values()][:limit]

    def preload_search(self) -> None:
        """Load the text that `find_candidates` and `Card.check_answer` search. Any thread may call this."""
        ensure_text_chunks(self._context.db)


def list_confused_pairs(
    context: LearnerContext, browser: CardBrowser, limit: int | None
) -> list[ConfusedPair]:
    """Return at most `limit` of the learner's pairs, in the order of `_rank_pairs`."""
    ranked_rows = _rank_pairs(context)[:limit]
    card_ids = {card_id for row, _ in ranked_rows for card_id in (row.card_id, row.other_card_id)}
    cards = {card.id: card for card in browser.iter_cards(card_ids)}
    return [
        ConfusedPair(
            card,
            other,
            (_get_word(context.db, card), _get_word(context.db, other)),
            count,
            date.fromordinal(row.day),
        )
        for row, count in ranked_rows
        if (card := cards.get(row.card_id)) and (other := cards.get(row.other_card_id))
    ]


def _get_word(db: Database, card: Card) -> str:
    if (sides := next(iter_note_sides(db, [card.note_id]), None)) is None:
        return card.rendered_card.answer
    word = sides.back if get_deck_languages(db)[card.deck_config.deck_id].word_on_back else sides.front
    return word or card.rendered_card.answer


def _rank_pairs(context: LearnerContext) -> list[tuple[ConfusionRow, int]]:
    """Return each pair's last confusion and its count, by descending count and then time."""
    rows = list_confusions(context.db, context.learner_id)
    keys = [frozenset((row.note_id, row.other_note_id)) for row in rows]
    counts = Counter(keys)
    entries = [(row, counts[key]) for key, row in dict(zip(keys, rows, strict=True)).items()]
    return sorted(entries, key=lambda entry: (-entry[1], -entry[0].time))
