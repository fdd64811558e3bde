"""Decks with a language, from pairs of a word and its meaning."""

from flashmt.language.detection import DeckLanguages
from flashmt.store.languages import save_deck_languages


def add_word_deck(collection, learner, pairs, language="es", deck="words", **options):
    """Add a deck with English meanings and these deck `options`. Return its cards by expected answer."""
    db = learner.context.db
    with db.transaction():
        for word, meaning in pairs:
            collection.notes.add(deck, word, meaning)
        deck_id = learner.choices.get_deck_config(deck).deck_id
        save_deck_languages(db, {deck_id: DeckLanguages(language, "en" if language else None)})
    if options:
        learner.choices.set(deck, **options)
    return {card.rendered_card.answer: card for card in learner.cards(f"deck:{deck}")}


SPANISH_PAIRS = (
    ("ser", "to be (identity or traits)"),
    ("estar", "to be (state or location)"),
    ("el problema", "problem"),
    ("la canción", "song"),
    ("el coche", "car"),
    ("el auto", "car, automobile"),
    ("sí", "yes"),
    ("si", "if"),
)
