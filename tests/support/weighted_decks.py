"""Decks whose notes have occurrence counts."""

import json

from flashmt.store.decks import bulk_upsert_decks, list_decks


def import_weighted_deck(collection, name, counts):
    """Import a deck with the fronts "<name> <index>". A count of None leaves that note without one."""
    path = collection.folder.parent / f"{name.replace(':', '_')}.csv"
    rows = (
        f"{name} {index},meaning of {name} {index},{'' if count is None else count}\n"
        for index, count in enumerate(counts)
    )
    path.write_text("front,back,occurrences\n" + "".join(rows))
    collection.import_file(path, deck=name)


def share_occurrences(learner, deck, counts_by_front):
    """Set the counts, in the text of `deck`, of notes in other decks."""
    note_ids = {card.front: card.note_id for card in learner.cards()}
    store_shared_occurrences(
        learner, deck, json.dumps({note_ids[front]: count for front, count in counts_by_front.items()})
    )


def store_shared_occurrences(learner, deck, text):
    """Set the stored `shared_occurrences` of `deck` to `text`."""
    db = learner.context.db
    [row] = [row for row in list_decks(db) if row.name == deck]
    with db.transaction():
        bulk_upsert_decks(db, row._replace(shared_occurrences=text))


def list_planned_new_fronts(learner):
    """Return the fronts of today's new cards, in study order."""
    queue = learner.scheduler.ensure_queue(learner.today.toordinal())
    return [learner.card(card.card_id).front for card in queue.pending_cards.values() if card.is_new]
