import pytest


def test_placement_defers_known_cards_without_using_new_card_limit(create_word_deck, learner):
    create_word_deck("words", 400)
    placement = learner.placement("words", probes=20)
    while card := placement.next_card():
        placement.answer(card, known=int(card.front.split()[1]) < 160)
    assert placement.answered_count == 20
    assert placement.expected_known_count == pytest.approx(150, abs=25)
    assert learner.work_left().new_count == 10
    while not (card := learner.next_card()).new:
        learner.answer(card, 3)
    assert 150 < int(card.front.split()[1]) < 200


def test_placement_applies_to_unprobed_sub_decks(create_word_deck, learner):
    for chapter in range(20):
        create_word_deck(f"book::{chapter:02}", 10)
    placement = learner.placement("book", probes=10)
    while card := placement.next_card():
        placement.answer(card, known=card.deck < "book::12")
    while not (card := learner.next_card()).new:
        learner.answer(card, 3)
    assert card.deck >= "book::11"
