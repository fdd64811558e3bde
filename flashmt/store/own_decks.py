"""The decks that each learner added to this collection or has synced. The record is local metadata."""

from collections.abc import Iterable

from flashmt.store.database import Database


def get_own_deck_ids(db: Database, learner_id: int) -> set[int]:
    """Return the ids that `add_own_decks` recorded for the learner, including those of deleted decks."""
    return set(db.get_metadata(_format_metadata_name(learner_id)) or ())


def add_own_decks(db: Database, learner_id: int, deck_ids: Iterable[int]) -> None:
    """Record `deck_ids` as the learner's, so that their personal sync includes them."""
    if new_ids := set(deck_ids) - get_own_deck_ids(db, learner_id):
        with db.transaction():
            db.set_metadata(
                _format_metadata_name(learner_id), sorted(new_ids | get_own_deck_ids(db, learner_id))
            )


def _format_metadata_name(learner_id: int) -> str:
    return f"own decks {learner_id}"
