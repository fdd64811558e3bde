from datetime import timedelta

import pytest

from flashmt.planner import cold_start
from flashmt.planner.cold_start import COLD_START_REVIEW_COUNT
from flashmt.scheduler import planning, snapshot
from flashmt.scheduler.deck_config import Goal


@pytest.fixture
def mature_deck(create_word_deck, learner, simulated_learner):
    """Create the deck "words" with 800 well-known cards and 200 new ones."""
    create_word_deck("words", 1000)
    cards = [*learner.cards()][:800]
    with learner.goals.begin_transaction():
        for gap_days in (20, 1):
            for index, card in enumerate(cards):
                learner.answer(card, 3 + index % 2, 8)
            simulated_learner.advance_days(gap_days)
    assert len(cards) > COLD_START_REVIEW_COUNT


def reduce_sample_sizes(monkeypatch):
    """Make the planner sample `mature_deck` as it would a large collection."""
    monkeypatch.setattr(snapshot, "MAX_SAMPLED_CARDS_PER_GROUP", 300)
    monkeypatch.setattr(snapshot, "_MAX_NEW_CARD_COUNT", 50)


@pytest.mark.slow
def test_sampled_forecasts_match_exact_forecasts(mature_deck, learner, monkeypatch):
    def compute_forecasts():
        long_term = learner.goals.preview("words", Goal(recall=0.97))
        exam = learner.goals.preview("words", Goal(minutes=5, exam=learner.today + timedelta(10)))
        outlook = learner.schedule.outlook(100)
        assert "of 1,000." in exam.summary
        return (
            [long_term.minutes, long_term.remembered_count, sum(day.minutes.mean for day in outlook)],
            [
                long_term.new_per_day,
                exam.recall,
                outlook[-1].recall.mean,
                sum(day.new.mean for day in outlook),
            ],
        )

    expected_totals, expected_rates = compute_forecasts()
    reduce_sample_sizes(monkeypatch)
    totals, rates = compute_forecasts()
    assert totals == pytest.approx(expected_totals, rel=0.15)
    assert rates == pytest.approx(expected_rates, abs=0.01)


@pytest.mark.slow
def test_rotating_sample_reschedules_every_card(mature_deck, learner, simulated_learner, monkeypatch):
    reduce_sample_sizes(monkeypatch)
    monkeypatch.setattr(planning, "_EXACT_HORIZON_DAYS", 1)
    monkeypatch.setattr(cold_start, "MAX_EXTRAPOLATION_FACTOR", 1000)
    learner.set_goal("words", recall=0.7, new_per_day=0)
    initial_due_days = {card.id: card.due for card in learner.cards() if card.due}
    unchanged_counts = []
    for _ in range(5):
        learner.schedule.plan()
        unchanged_counts.append(
            sum(card.due == initial_due_days[card.id] for card in learner.cards([*initial_due_days]))
        )
        simulated_learner.advance_days(2)
    assert unchanged_counts[0] > 500
    assert unchanged_counts[-1] == 0
