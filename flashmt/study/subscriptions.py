"""`learner.choices`: a learner's deck subscriptions and study options."""

from collections.abc import Iterable
from typing import get_args

from flashmt.errors import FlashmtError
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import (
    DeckConfig,
    DeckConfigs,
    StudyDirection,
    add_required_reverse_cards,
    build_card_scope,
)
from flashmt.scheduler.subscriptions import ensure_subscribed, subscribe_deck, update_subscription
from flashmt.store.learners import get_started_deck_ids, list_learners
from flashmt.store.scheduling import filter_card_ids_in_scope
from flashmt.study.decks import DeckManager


class SubscriptionManager:
    """Operations on one learner's subscriptions. Available as `Learner.choices`."""

    def __init__(self, context: LearnerContext) -> None:
        self._context = context
        self._db = context.db

    def get_deck_config(self, deck: str) -> DeckConfig:
        """Return the effective options of `deck`, including inherited ones."""
        return self._context.deck_configs.get_by_name(deck)

    def filter_by_direction(self, card_ids: list[int]) -> list[int]:
        """Return `card_ids` without the cards that ask in a direction that their deck is not set to."""
        scope = build_card_scope(self._context.deck_configs.by_id.values())
        selected_ids = filter_card_ids_in_scope(self._context.db, scope, card_ids)
        return [card_id for card_id in card_ids if card_id in selected_ids]

    def get_deck_name(self, deck_id: int) -> str | None:
        """Return the current name of the deck `deck_id`, or None if it is deleted."""
        config = self._context.deck_configs.by_id.get(deck_id)
        return config.deck_name if config else None

    def subscribe(self, deck: str) -> None:
        """Subscribe to `deck`. The first subscription ends the default of studying all decks."""
        subscribe_deck(self._context, deck)

    def unsubscribe(self, deck: str) -> None:
        """Unsubscribe from `deck` and its sub-decks. Their progress is kept."""
        with self._db.transaction():
            for config in self._context.deck_configs.get_subtree(deck)[1:]:
                if config.is_studied:
                    update_subscription(self._context, config.deck_name, chosen=None)
            update_subscription(self._context, deck, chosen=False)

    def ensure_subscribed(self, names: Iterable[str]) -> None:
        """Ensure that the decks in `names` are studied, without changing which other decks are."""
        ensure_subscribed(self._context, names)

    def delete_or_unsubscribe(self, deck: str) -> list[str]:
        """Delete `deck` and its cards. If other learners study it, unsubscribe and return their names."""
        with self._db.transaction():
            if other_names := self.list_other_learners(deck):
                self.unsubscribe(deck)
            else:
                DeckManager(self._db).delete(deck)
        return other_names

    def list_other_learners(self, deck: str) -> list[str]:
        """Return the names of the other learners who subscribed to or started `deck` or a sub-deck."""
        names = []
        for learner_row in list_learners(self._db):
            if learner_row.id == self._context.learner_id:
                continue
            configs = DeckConfigs(self._db, learner_row.id)
            started_deck_ids = get_started_deck_ids(self._db, learner_row.id)
            if any(
                config.is_studied and (configs.has_subscriptions or config.deck_id in started_deck_ids)
                for config in configs.get_subtree(deck)
            ):
                names.append(learner_row.name)
        return names

    def set(
        self,
        deck: str,
        *,
        direction: StudyDirection | None = None,
        typed: bool | None = None,
        teach_first: bool | None = None,
        useful_first: bool | None = None,
        gap: bool | None = None,
    ) -> None:
        """Set the options of `deck` that are not None.

        Args:
            deck: The deck's name.
            direction: "forward", "reverse" or "both". It applies only to notes from word lists.
            typed: Whether answers are typed.
            teach_first: Whether a new card is shown with its answer before it is tested.
            useful_first: Whether new words are ordered by their frequency in the language, and by the
                probability that they are unknown, instead of by position.
            gap: Whether a word is asked as a gap in its example sentence, if it has one.
        """
        if direction not in (None, *get_args(StudyDirection)):
            raise FlashmtError(f"direction must be forward, reverse or both, not “{direction}”.")
        options = {
            "direction": direction,
            "typed": typed,
            "teach_first": teach_first,
            "useful_first": useful_first,
            "gap": gap,
        }
        with self._db.transaction():
            update_subscription(
                self._context, deck, **{name: value for name, value in options.items() if value is not None}
            )
            add_required_reverse_cards(self._db)
