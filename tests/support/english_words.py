"""Decks of English words. The frequency data and the lemmatizer of English load fastest."""

from functools import cache

lazy import wordfreq


@cache
def list_words(first_rank, count):
    """Return `count` English words of at least four letters, from `first_rank` in the frequency list."""
    words = wordfreq.top_n_list("en", first_rank + 3 * count)[first_rank:]
    return [word for word in words if len(word) > 3 and word.isalpha()][:count]


def import_words(collection, deck, words, language="en"):
    """Import `words` as the deck `deck`, with meanings that resemble none of them."""
    path = collection.folder / "words.csv"
    path.write_text("front,back\n" + "".join(f"{word},{deck[0]}{i}\n" for i, word in enumerate(words)))
    collection.import_file(path, deck=deck, language=language)


def run_placement(learner, deck, known_words, probe_count=12):
    """Answer a placement test of `deck` as a learner who knows `known_words`, and return the test."""
    placement = learner.placement(deck, probe_count)
    while card := placement.next_card():
        placement.answer(card, known=card.front in known_words)
    return placement


def get_mean_known_probability(learner, words):
    """Return the mean `known_probability` of the new cards whose front is in `words`."""
    probabilities = [card.known_probability for card in learner.cards("is:new") if card.front in words]
    return sum(probabilities) / len(probabilities)
