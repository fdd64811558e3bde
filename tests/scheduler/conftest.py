import pytest

from tests.support.power_law_learner import PowerLawLearner


@pytest.fixture
def create_word_deck(collection, tmp_path):
    """Return a function that imports a deck of `note_count` notes with the fronts "<name> <index>"."""

    def create_deck(name, note_count, **options):
        path = tmp_path / f"{name}.csv"
        path.write_text("".join(f"{name} {index},meaning of {name} {index}\n" for index in range(note_count)))
        collection.import_file(path, deck=name, header=False, **options)

    return create_deck


@pytest.fixture
def answer_all_cards(learner):
    """Return a function that answers every card that matches `query` with `rating`."""

    def answer_cards(query="", rating=3):
        for card in learner.cards(query):
            learner.answer(card, rating, 8)

    return answer_cards


@pytest.fixture
def simulated_learner(learner, clock):
    return PowerLawLearner(learner, clock)
