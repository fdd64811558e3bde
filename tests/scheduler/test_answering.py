from datetime import timedelta


def test_answer_uses_previewed_interval_despite_longer_duration(word_ids, learner):
    card = learner.next_card()
    intervals = learner.waits(card, seconds=1)
    assert intervals[1] == 0 < intervals[2] <= intervals[3] < intervals[4]
    learner.answer(card, 4, seconds=50)
    assert learner.card(card.id).due == learner.today + timedelta(intervals[4])


def test_answer_balances_due_days_after_burst(answer_all_cards, create_word_deck, learner, simulated_learner):
    create_word_deck("words", 150)
    answer_all_cards(rating=4)
    simulated_learner.advance_days(7)
    answer_all_cards(rating=4)
    due_days = [card.due for card in learner.cards()]
    assert max(map(due_days.count, due_days)) <= 150 / 4
