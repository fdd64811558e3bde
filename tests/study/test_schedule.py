import pytest

from tests.support.power_law_learner import PowerLawLearner


def test_decay_reports_no_reviews_for_new_learner(learner):
    assert "Until your first reviews" in learner.schedule.decay().summary


@pytest.mark.slow
def test_decay_reports_fast_forgetting_after_many_failures(collection, learner, clock, tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("".join(f"word {index},meaning {index}\n" for index in range(150)))
    collection.import_file(path, deck="words", header=False)
    simulated_learner = PowerLawLearner(learner, clock)
    for card in learner.cards():
        learner.answer(card, 3, 8)
    for _ in range(3):
        simulated_learner.advance_days(2)
        for index, card in enumerate(learner.cards()):
            learner.answer(card, 3 if simulated_learner.rng.random() < 0.4 else 1, 8 + index % 3)
    simulated_learner.advance_days(1)
    decay = learner.schedule.decay()
    assert decay.ratio.low > 1
    assert "faster than" in decay.summary
