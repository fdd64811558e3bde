from datetime import timedelta

import pytest

from flashmt.errors import FlashmtError
from tests.support.weighted_decks import import_weighted_deck, share_occurrences


def find_card(learner, front):
    return next(card for card in learner.cards() if card.front == front)


def test_understanding_is_known_probability_before_first_answer_and_then_decays(collection, learner, clock):
    import_weighted_deck(collection, "novel", [1, 1])
    started_card = find_card(learner, "novel 0")
    learner.answer(started_card, 3)
    new_card = find_card(learner, "novel 1")
    note_ids = [started_card.note_id, new_card.note_id]
    understanding = learner.reading.predict_understanding([*note_ids, 12345])
    assert set(understanding) == set(note_ids)
    assert understanding[new_card.note_id] == pytest.approx(new_card.known_probability)
    clock.advance_time(days=200)
    recall = learner.card(started_card.id).recall
    assert learner.reading.predict_understanding(note_ids)[started_card.note_id] == pytest.approx(
        recall, abs=0.01
    )


def test_coverage_counts_own_and_shared_notes_but_not_other_texts(collection, learner):
    import_weighted_deck(collection, "novel", [1000, 1000])
    import_weighted_deck(collection, "film", [1, 0, None])
    share_occurrences(learner, "film", {"novel 0": 3})
    shared_card, own_card = find_card(learner, "novel 0"), find_card(learner, "film 0")
    learner.answer(shared_card, 4)
    learner.answer(own_card, 1)
    understanding = learner.reading.predict_understanding([shared_card.note_id, own_card.note_id])
    expected = 0.75 * understanding[shared_card.note_id] + 0.25 * understanding[own_card.note_id]
    assert learner.reading.get_coverage("film") == pytest.approx(expected)


def test_weighted_decks_include_parents_and_decks_with_only_shared_notes(collection, learner, word_ids):
    import_weighted_deck(collection, "book::one", [1])
    import_weighted_deck(collection, "zeros", [0])
    collection.decks.create("film")
    share_occurrences(learner, "film", {"word0": 2})
    assert learner.reading.list_weighted_decks() == ["book", "book::one", "film"]
    assert learner.reading.get_coverage("words") is None


@pytest.mark.parametrize(
    ("deck", "days", "message"), [("words", 7, "no occurrence counts"), ("words", 0, "days must be")]
)
def test_forecast_rejects_invalid_arguments(learner, word_ids, deck, days, message):
    with pytest.raises(FlashmtError, match=message):
        learner.reading.forecast_coverage(deck, days)


@pytest.mark.slow
def test_forecast_rises_until_exam_and_higher_target_takes_longer(collection, learner):
    import_weighted_deck(collection, "novel", [300 // rank for rank in range(1, 200)])
    for card in list(learner.cards())[::10]:
        learner.answer(card, 1)
    learner.set_goal("novel", minutes=10, exam=learner.today + timedelta(21))
    forecast = learner.reading.forecast_coverage("novel")
    assert len(forecast.days) == 22
    assert forecast.days[0].coverage.mean == pytest.approx(forecast.coverage)
    assert forecast.days[-1].coverage.low > forecast.coverage + 0.1
    lower_target, higher_target = forecast.targets
    assert 0 < lower_target.minutes_per_day < (higher_target.minutes_per_day or float("inf"))
    assert lower_target.total_minutes == pytest.approx(21 * lower_target.minutes_per_day)


@pytest.mark.slow
def test_forecast_of_unstudied_deck_is_constant(collection, learner):
    import_weighted_deck(collection, "novel", [3, 1])
    learner.choices.unsubscribe("novel")
    forecast = learner.reading.forecast_coverage("novel", 7)
    assert forecast.days[-1].coverage.mean == pytest.approx(forecast.coverage)


def test_explanation_gives_count_and_position_of_word(collection, learner):
    import_weighted_deck(collection, "novel", [1, 40, 3])
    frequent_card = find_card(learner, "novel 1")
    assert "number 1 of 3 new cards" in learner.schedule.explain(frequent_card.id).reason
    assert "occurs once" in learner.schedule.explain(find_card(learner, "novel 0").id).reason
    learner.answer(frequent_card, 3)
    assert "occurs 40 times in your texts, more than" in learner.schedule.explain(frequent_card.id).reason
