"""Changes to the set of decks that a learner studies."""

from collections.abc import Iterable

from flashmt.scheduler.context import LearnerContext
from flashmt.store.learners import upsert_subscription
from flashmt.store.own_decks import add_own_decks


def update_subscription(context: LearnerContext, deck: str, **columns: object) -> None:
    """Set `columns` of the learner's subscription to the deck named `deck`."""
    deck_id = context.deck_configs.get_by_name(deck).deck_id
    upsert_subscription(context.db, context.learner_id, deck_id, **columns)


def subscribe_deck(context: LearnerContext, deck: str) -> None:
    """Subscribe to `deck`. The first subscription ends the default of studying every deck."""
    with context.db.transaction():
        if not context.deck_configs.get_by_name(deck).is_studied:
            update_subscription(context, deck, chosen=None)
            if context.deck_configs.get_by_name(deck).is_studied:
                return
        update_subscription(context, deck, chosen=True)


def ensure_subscribed(context: LearnerContext, deck_names: Iterable[str]) -> None:
    """Subscribe to each of `deck_names` that is not studied yet, leaving all other decks unchanged.

    Callers have just added cards to these decks, so the decks are also recorded as the learner's own.
    """
    deck_names = sorted(deck_names)
    with context.db.transaction():
        deck_ids = [context.deck_configs.get_by_name(deck).deck_id for deck in deck_names]
        add_own_decks(context.db, context.learner_id, deck_ids)
        for deck in deck_names:
            if not context.deck_configs.get_by_name(deck).is_studied:
                subscribe_deck(context, deck)
