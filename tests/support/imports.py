"""Sample data and accessors for the re-import tests."""

WORD_LIST = "perro,dog\ngato,cta\nbanco,bank\nbanco,bench\ncasa,house\nsol,sun\nmar,sea\nluz,light\n"


def get_note_counts(summary):
    """Return the numbers of added, updated and unchanged notes."""
    return summary.notes, summary.updated, summary.unchanged


def get_card_sides(learner):
    return {card.id: (card.front, card.back) for card in learner.cards()}


def get_card(learner, front):
    (card,) = (card for card in learner.cards() if card.front == front)
    return card


def get_note_fields(collection, note_id):
    return {field.name: field.text for field in collection.notes.get(note_id).fields}
