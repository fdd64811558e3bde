import pytest

from flashmt.errors import FlashmtError
from flashmt.store.search.parser import build_search_term


@pytest.fixture(autouse=True)
def multilingual_cards(collection, learner):
    collection.notes.add("Español::A 1", "el café", "coffee", ["Comida::Bebida"])
    collection.notes.add("Español", "100% de_acuerdo", "it's agreed")
    collection.notes.add("日本語", "学校", "がっこう", ["N5"])
    collection.notes.add("عربي", "أَسْتاذ", "teacher", ["N5", "ÉCOLE"])
    learner.answer(learner.next_card("日本語"), 1)
    learner.suspend(learner.find("teacher"))


@pytest.mark.parametrize(
    ("query", "expected_backs"),
    [
        ("CAFE", ["coffee"]),
        ("校", ["がっこう"]),
        ("かっこう", []),
        ("أستاذ", ["teacher"]),
        ("%", ["it's agreed"]),
        ("e_a it's", ["it's agreed"]),
        ('"el caf', ["coffee"]),
        ("deck:español", ["coffee", "it's agreed"]),
        ('deck:"español::a 1"', ["coffee"]),
        ("deck:Esp", []),
        ("deck:Esp* -coffee", ["it's agreed"]),
        ("tag:comida", ["coffee"]),
        ("tag:école", ["teacher"]),
        ("tag:n5 -is:suspended", ["がっこう"]),
        ("is:missed is:due", ["がっこう"]),
        ("-is:new", ["がっこう"]),
        ("'); DROP TABLE note; --", []),
    ],
)
def test_search_returns_matching_cards(learner, query, expected_backs):
    assert [card.back for card in learner.cards(query)] == expected_backs


@pytest.mark.parametrize("order", ["recall", "due", "reviews"])
def test_search_sorts_new_cards_last(learner, order):
    assert next(learner.cards(learner.find(order=order, descending=True))).front == "学校"


def test_search_raises_for_unknown_state(learner):
    with pytest.raises(FlashmtError, match="is:old"):
        learner.find("is:old")


def test_build_search_term_finds_deck_with_quotes_and_spaces(collection, learner, word_ids):
    deck = 'The "B 2" list'
    note = collection.notes.add(deck, "uno", "one")
    assert learner.find(build_search_term("deck", deck)) == [*note.card_ids]
