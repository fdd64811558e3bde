"""Creating, renaming and deleting a collection's decks, and a learner's overview of each deck."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass

from flashmt.errors import FlashmtError
from flashmt.language.detection import DeckLanguages
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import DeckConfig, build_card_scope, build_deck_not_found_error
from flashmt.scheduler.queue import DayQueue
from flashmt.scheduler.queue_builder import QueuedCard
from flashmt.store.cards import count_cards_by_deck, count_cards_started_on_day
from flashmt.store.database import Database
from flashmt.store.decks import (
    DECK_SEPARATOR,
    DeckRow,
    delete_decks,
    ensure_decks,
    get_deck_key,
    is_within_deck,
    list_deck_card_ids,
    list_deck_subtree,
    list_decks,
    split_deck_name,
    upsert_decks,
    validate_deck_name,
)
from flashmt.store.languages import get_deck_languages
from flashmt.store.notes import set_cards_deleted
lazy from flashmt.store.language_assignment import parse_language_choice, set_languages
lazy from flashmt.study.deletions import DeletedDeck, RestoredDeck, list_deleted_decks, restore_deleted_deck

_SECONDS_PER_REPEAT = 10


class DeckManager:
    """The object `collection.decks`. Decks are shared by all learners of the collection."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def names(self) -> list[str]:
        """Return the full name of every deck, each directly before its sub-decks."""
        return [deck.name for deck in list_decks(self._db)]

    def create(self, name: str) -> None:
        """Create the deck `name` and any missing parent: "Spanish::Verbs" also creates "Spanish"."""
        with self._db.transaction():
            self._check_name_available(name)
            ensure_decks(self._db, [name])

    def rename(self, name: str, new_name: str) -> None:
        """Rename the deck `name` with its sub-decks. A `new_name` with another parent moves it."""
        with self._db.transaction():
            subtree = self._get_subtree(name)
            old_key = get_deck_key(name)
            if get_deck_key(new_name) != old_key:
                self._check_name_available(new_name)
                if is_within_deck(new_name, name):
                    raise FlashmtError(f"“{subtree[0].name}” cannot be moved into itself.")
            *parent_path, leaf_name = split_deck_name(new_name)
            if parent_name := DECK_SEPARATOR.join(parent_path):
                ensure_decks(self._db, [parent_name])
                parent_path = [self._get_subtree(parent_name)[0].name]  # with its stored capitalisation
            for deck in subtree:
                relative_path = split_deck_name(deck.name)[len(old_key) :]
                full_name = DECK_SEPARATOR.join([*parent_path, leaf_name, *relative_path])
                validate_deck_name(full_name)
                upsert_decks(self._db, deck._replace(name=full_name))

    def delete(self, name: str) -> None:
        """Delete the deck `name` with its sub-decks and cards, for every learner."""
        with self._db.transaction():
            deck_ids = [deck.id for deck in self._get_subtree(name)]
            set_cards_deleted(self._db, list_deck_card_ids(self._db, deck_ids), True)
            delete_decks(self._db, deck_ids)

    def get_languages(self, name: str) -> DeckLanguages:
        """Return the language being learned in the deck `name`, and that of its meanings."""
        return get_deck_languages(self._db)[self._get_subtree(name)[0].id]

    def set_languages(self, name: str, language: str, native_language: str | None = None) -> None:
        """Set the languages of the deck `name` and its sub-decks, for every learner.

        Args:
            name: The deck.
            language: The language being learned, as a BCP 47 tag, or "none" if the deck is not vocabulary.
            native_language: The language of the meanings. By default, it is detected.
        """
        choice = parse_language_choice(language, native_language)
        assert choice is not None
        with self._db.transaction():
            set_languages(self._db, [deck.id for deck in self._get_subtree(name)], choice)

    def list_deleted(self) -> list[DeletedDeck]:
        """Return the deleted decks, newest first, without sub-decks that were deleted with their parent."""
        return list_deleted_decks(self._db)

    def restore(self, *decks: str | int) -> list[RestoredDeck]:
        """Undelete `decks` in one transaction, with the sub-decks and cards that were deleted with them.

        Each is a `DeletedDeck.id`, or a name, which selects the last deleted deck of that name.
        """
        with self._db.transaction():
            return [restore_deleted_deck(self._db, deck) for deck in dict.fromkeys(decks)]

    def _get_subtree(self, name: str) -> list[DeckRow]:
        if subtree := list_deck_subtree(self._db, name):
            return subtree
        raise build_deck_not_found_error(name, self.names())

    def _check_name_available(self, name: str) -> None:
        validate_deck_name(name)
        if existing_decks := list_deck_subtree(self._db, name):
            raise FlashmtError(f"There is already a deck “{existing_decks[0].name}”.")


@dataclass(frozen=True)
class RemainingWork:
    """The cards and the expected time that remain in today's queue."""

    new_count: int = 0
    review_count: int = 0
    repeat_count: int = 0
    """Cards that were failed today and will be repeated."""
    seconds: float = 0.0

    @property
    def cards(self) -> int:
        return self.new_count + self.review_count + self.repeat_count

    @property
    def minutes(self) -> float:
        return self.seconds / 60


@dataclass(frozen=True)
class DeckOverview:
    """A deck's options and counts for one learner. The counts include its sub-decks."""

    deck_config: DeckConfig
    card_count: int
    started_count: int
    remaining_work: RemainingWork

    @property
    def name(self) -> str:
        return self.deck_config.deck_name

    @property
    def path(self) -> tuple[str, ...]:
        return split_deck_name(self.name)


def compute_remaining_work(queue: DayQueue, deck_ids: Container[int]) -> RemainingWork:
    """Summarise the entries of `queue` that belong to `deck_ids`."""
    pending_cards = [card for card in queue.pending_cards.values() if card.deck_id in deck_ids]
    repeat_count = sum(repeat.deck_id in deck_ids for repeat in queue.repeats.values())
    return _summarize_work(pending_cards, repeat_count)


def build_deck_overviews(context: LearnerContext, queue: DayQueue, today: int) -> list[DeckOverview]:
    """Build the overview of every deck, each directly before its sub-decks."""
    configs = context.deck_configs
    scope = build_card_scope(configs.by_id.values())
    # Cards started today are counted separately, so that the expensive count stays valid after an answer.
    counts_by_deck_id = context.db.memoize(count_cards_by_deck, context.learner_id, scope, today)
    started_today_counts = count_cards_started_on_day(context.db, context.learner_id, scope, today)
    repeat_counts = Counter(repeat.deck_id for repeat in queue.repeats.values())
    pending_cards_by_deck_id = defaultdict(list)
    for card in queue.pending_cards.values():
        pending_cards_by_deck_id[card.deck_id].append(card)

    def build_overview(config: DeckConfig) -> DeckOverview:
        card_count = 0
        started_count = 0
        repeat_count = 0
        pending_cards = []
        for deck_id in (member.deck_id for member in configs.get_subtree(config.deck_name)):
            if deck_id in counts_by_deck_id:
                deck_card_count, previously_started_count = counts_by_deck_id[deck_id]
                card_count += deck_card_count
                started_count += previously_started_count + started_today_counts.get(deck_id, 0)
                repeat_count += repeat_counts[deck_id]
                pending_cards += pending_cards_by_deck_id[deck_id]
        return DeckOverview(config, card_count, started_count, _summarize_work(pending_cards, repeat_count))

    return [build_overview(config) for config in configs.by_id.values()]


def _summarize_work(pending_cards: list[QueuedCard], repeat_count: int) -> RemainingWork:
    new_count = sum(card.is_new for card in pending_cards)
    seconds = sum(card.expected_seconds for card in pending_cards) + repeat_count * _SECONDS_PER_REPEAT
    return RemainingWork(new_count, len(pending_cards) - new_count, repeat_count, seconds)
