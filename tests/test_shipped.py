import pytest

from flashmt import shipped


@pytest.mark.parametrize(
    ("name", "card_count"),
    [("spanish.csv", 500), ("french.csv", 300), ("german.tsv", 300), ("japanese-words.csv", 300)],
)
def test_starter_deck_has_unique_fronts(collection, learner, name, card_count):
    collection.import_file(shipped.DECKS / name)
    assert len({card.front for card in learner.cards()}) == len(learner.find()) == card_count
