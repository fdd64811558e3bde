from datetime import timedelta

import pytest

from flashmt.scheduler.deck_config import Goal


def test_forecast_backlog_is_limited_by_exam_card_count(word_ids, learner, simulated_learner):
    learner.set_goal("words", minutes=30, exam=learner.today + timedelta(14))
    simulated_learner.study_session()
    assert learner.schedule.forecast_backlog(1)[0].card_count == 12


def test_outlook_pauses_new_cards_in_backlog(create_word_deck, learner, simulated_learner):
    create_word_deck("pairs", 6, reverse=True)
    create_word_deck("words", 250)
    for card in [*learner.cards("deck:words")][:200]:
        learner.answer(card, 3, 8)
    simulated_learner.advance_days(300)
    today, tomorrow = learner.schedule.outlook(2, "words")
    assert (today.reviews.mean, today.new.mean, tomorrow.new.mean) == (200, 0, 10)
    assert learner.work_left().new_count == 0


@pytest.mark.slow
def test_budget_sharing_names_decks_without_time(create_word_deck, learner):
    for name in ("exam", "words"):
        create_word_deck(name, 300)
    learner.goals.budget = 6
    assert not learner.goals.sharing().warning
    previewed_minutes = sum(
        learner.goals.preview(name, Goal(minutes=6)).minutes for name in ("exam", "words")
    )
    assert previewed_minutes < 10  # each preview gets only its share of the budget
    learner.set_goal("exam", minutes=10, exam=learner.today + timedelta(20))
    sharing = learner.goals.sharing()
    assert {share.deck: round(share.minutes) for share in sharing.shares} == {"exam": 6, "words": 0}
    assert sharing.warning == "In the coming week there is no time for “words”."
    assert "nothing of your daily budget" in learner.goals.preview("words").summary


@pytest.mark.slow
def test_outlook_separates_siblings(create_word_deck, learner):
    create_word_deck("pairs", 6, reverse=True)
    assert learner.work_left().new_count == 6
    assert [day.new.mean for day in learner.schedule.outlook(1)] == [6]
