import pytest


@pytest.mark.slow
def test_leeches_include_repeatedly_failed_card(create_word_deck, learner, simulated_learner):
    create_word_deck("words", 80)
    leech = learner.next_card()
    for day in range(16):
        for rating in (3,) if day % 3 == 2 else (1, 3):
            learner.answer(learner.card(leech.id), rating, 10)
        simulated_learner.study_days(1)
    assert learner.schedule.leeches()[:1] == [leech.id]
    assert learner.schedule.is_leech(leech)
    assert leech.id in learner.find("is:leech")
    assert len(learner.schedule.leeches()) < 5
