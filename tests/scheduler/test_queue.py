from datetime import timedelta

import pytest


@pytest.mark.slow
def test_queue_includes_new_exam_cards_despite_backlog_in_other_deck(
    answer_all_cards, create_word_deck, learner, simulated_learner
):
    create_word_deck("old", 400)
    create_word_deck("exam", 100)
    answer_all_cards("deck:old")
    simulated_learner.advance_days(200)
    learner.goals.budget = 10
    learner.set_goal("exam", exam=learner.today + timedelta(21))
    assert learner.next_card().deck == "exam"
    assert learner.work_left("exam").new_count >= 5
    assert learner.work_left("old").review_count > 0
    assert learner.work_left().minutes == pytest.approx(10, abs=0.5)


def test_queue_prefers_reviews_to_new_cards_under_budget(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 200)
    learner.set_goal("words", new_per_day=60)
    simulated_learner.study_days(1)
    simulated_learner.advance_days(30)
    learner.goals.budget = 3
    session = simulated_learner.study_session()
    assert session.review_cards
    assert not session.new_cards
    assert session.minutes == pytest.approx(3, abs=0.6)


def test_queue_orders_weak_cards_first_in_backlog(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 20)
    cards = [*learner.cards()]
    for index, card in enumerate(cards):
        learner.answer(card, 4 if index < 10 else 3, 8)
    learner.set_due([card.id for card in cards], learner.today + timedelta(12))
    simulated_learner.advance_days(12)
    for _ in range(10):
        card = learner.next_card()
        assert card.id in {card.id for card in cards[10:]}
        learner.answer(card, 3)


@pytest.mark.slow
def test_queue_separates_siblings_without_changing_new_card_count(
    create_word_deck, learner, simulated_learner
):
    create_word_deck("words", 60, reverse=True)
    learner.set_goal("words", new_per_day=8)
    for session in simulated_learner.study_days(10):
        note_ids = [card.note_id for card in session.new_cards + session.review_cards]
        assert len(note_ids) == len(set(note_ids))
        assert len(session.new_cards) == 8


def test_queue_includes_siblings_on_day_before_exam(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 5, reverse=True)
    learner.set_goal("words", minutes=10, exam=learner.today + timedelta(1))
    assert len(simulated_learner.study_session().new_cards) == 10


def test_extra_cards_persist_after_undo_until_next_day(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 100)
    simulated_learner.study_days(3)
    simulated_learner.study_session()
    added_count = learner.more(2)
    assert learner.work_left().cards == added_count
    assert learner.work_left().minutes == pytest.approx(2, abs=0.4)
    learner.answer(learner.next_card(), 3)
    learner.undo()
    assert learner.work_left().cards == added_count
    simulated_learner.advance_days(1)
    assert learner.work_left().new_count == 10


def test_queue_fills_time_limit_for_fast_new_learner(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 200)
    learner.set_goal("words", minutes=1)
    simulated_learner.duration_factor = 0.08
    assert simulated_learner.study_session().minutes == pytest.approx(1, abs=0.1)
