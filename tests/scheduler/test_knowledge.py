import numpy as np
import pytest

import flashmt
from flashmt.scheduler.knowledge import (
    get_placed_mask,
    get_zipf_frequencies,
    predict_known_probabilities,
    predict_word_probabilities,
)
from tests.support.english_words import get_mean_known_probability, import_words, list_words, run_placement


@pytest.fixture
def frequent_words():
    return list_words(300, 30)


@pytest.fixture
def rare_words():
    return list_words(30_000, 30)


@pytest.fixture
def mixed_deck(collection, frequent_words, rare_words):
    """The deck "mixed", in which frequent and rare words alternate."""
    pairs = zip(frequent_words, rare_words, strict=True)
    import_words(collection, "mixed", [word for pair in pairs for word in pair])


def iter_new_cards(learner):
    """Pass today's cards, and yield the new ones."""
    while card := learner.next_card():
        if card.new:
            yield card
        learner.answer(card, 3)


def test_placement_separates_words_by_frequency_in_unordered_deck(
    mixed_deck, learner, frequent_words, rare_words
):
    run_placement(learner, "mixed", frequent_words)
    assert get_mean_known_probability(learner, frequent_words) > 0.8
    assert get_mean_known_probability(learner, rare_words) < 0.2
    assert next(iter_new_cards(learner)).front in rare_words


def test_queue_keeps_deck_order_without_placement(mixed_deck, learner, frequent_words, rare_words):
    cards = iter_new_cards(learner)
    assert [next(cards).front for _ in range(3)] == [frequent_words[0], rare_words[0], frequent_words[1]]


def test_known_probability_follows_first_answers_and_undo(mixed_deck, learner):
    first, second, last = learner.cards(learner.find()[:6:2])
    initial_probability = last.known_probability
    learner.answer(first, 1)
    after_failure = learner.card(last.id).known_probability
    assert after_failure < initial_probability
    assert learner.card(first.id).known_probability is None
    learner.answer(first, 3)
    learner.show(second)
    learner.answer(second, 3)
    assert learner.card(last.id).known_probability == pytest.approx(after_failure)
    for _ in range(4):
        learner.undo()
    assert learner.card(last.id).known_probability == pytest.approx(initial_probability)


def test_placement_applies_to_other_decks_of_same_language_only(mixed_deck, collection, learner):
    words = list_words(1000, 10)
    import_words(collection, "same", words, "en-GB")
    import_words(collection, "other", [f"{word}us" for word in words], "la")
    same_ids, other_ids = learner.find("deck:same"), learner.find("deck:other")
    initial = predict_known_probabilities(learner.context, same_ids + other_ids)
    run_placement(learner, "mixed", set())
    changes = predict_known_probabilities(learner.context, same_ids + other_ids) - initial
    assert changes[:10].max() < -0.3
    assert not changes[10:].any()
    assert get_placed_mask(learner.context, same_ids + other_ids).tolist() == [True] * 10 + [False] * 10
    assert predict_word_probabilities(learner.context, words, [""] * 10, "en") == pytest.approx(
        (initial + changes)[:10]
    )


@pytest.mark.parametrize(("rating", "expected"), [(1, 0.05), (3, 0.95)])
def test_known_probability_follows_same_word_in_other_deck(collection, learner, rating, expected):
    import_words(collection, "first", ["harbour"])
    import_words(collection, "second", ["the harbour"])
    first, second = learner.cards()
    learner.answer(first, rating)
    assert second.known_probability == pytest.approx(expected)


def test_known_probability_is_higher_for_cognate(collection, learner):
    import_words(collection, "words", ["table"])
    cognate, unrelated = (
        collection.notes.add("words", "nation", back).card_ids[0] for back in ("la nación", "el pueblo")
    )
    assert learner.card(cognate).known_probability > learner.card(unrelated).known_probability


def test_word_features_are_recomputed_after_edit(collection, learner):
    import_words(collection, "words", ["house", "This is a long sentence, not a word."])
    card_ids = learner.find()
    assert get_zipf_frequencies(learner.context, card_ids) == pytest.approx(
        [5.7, np.nan], abs=0.2, nan_ok=True
    )
    collection.notes.edit(learner.card(card_ids[0]).note_id, {"front": "qzxwvk"})
    assert get_zipf_frequencies(learner.context, card_ids)[0] == 0


def test_word_features_are_stored(mixed_deck, learner, data_directory, monkeypatch):
    expected = [card.known_probability for card in learner.cards()]
    monkeypatch.setattr("flashmt.scheduler.word_features.compute_word_features", None)
    with flashmt.open(data_directory) as reopened:
        assert [card.known_probability for card in reopened.learner().cards()] == expected


@pytest.mark.parametrize("damage", ["'text'", "substr(value, 2)", "unhex(replace(hex(value), '0', 'F'))"])
def test_word_features_are_recomputed_when_damaged(mixed_deck, learner, data_directory, damage):
    expected = [card.known_probability for card in learner.cards()]
    learner.context.db.execute(f"UPDATE cache SET value = {damage} WHERE name GLOB 'word features *'")
    with flashmt.open(data_directory) as reopened:
        assert [card.known_probability for card in reopened.learner().cards()] == expected


def test_word_features_are_left_to_plan_when_planning_is_deferred(
    mixed_deck, collection, learner, frequent_words, monkeypatch
):
    run_placement(learner, "mixed", frequent_words)
    [frequent_word], [rare_word] = list_words(150, 1), list_words(40_000, 1)
    import_words(collection, "later", [frequent_word, rare_word])
    learner.schedule.defer_planning()
    with monkeypatch.context() as patch:
        patch.setattr("flashmt.scheduler.word_features.compute_word_features", None)
        learner.next_card("later")
    assert learner.schedule.stale
    learner.schedule.plan()
    assert not learner.schedule.stale
    assert learner.next_card("later").front == rare_word


def test_placement_does_not_probe_both_directions_of_word(collection, learner):
    import_words(collection, "words", list_words(1000, 4))
    learner.choices.set("words", direction="both")
    assert len(learner.find()) == 8
    assert run_placement(learner, "words", set()).answered_count == 4


@pytest.mark.slow
def test_fit_pools_first_answers_across_learners(collection):
    words = list_words(3000, 40)
    import_words(collection, "words", words)
    for index in range(4):
        classmate = collection.learner(f"classmate{index}")
        for card in classmate.cards():
            classmate.answer(card, 4 if card.front in words[::2] else 1)
    fit = collection.fit()
    assert (fit.answer_count, fit.first_answer_count) == (0, 160)
    assert not collection.fits.is_damaged()
    newcomer = collection.learner("newcomer")
    gap = get_mean_known_probability(newcomer, words[::2]) - get_mean_known_probability(newcomer, words[1::2])
    assert gap > 0.3


@pytest.mark.slow
def test_fit_predicts_difficulty_of_unseen_words_from_frequency(
    mixed_deck, learner, collection, clock, frequent_words
):
    """The learner forgets the frequent words, which is the opposite of the prior."""
    *started, unseen_frequent, unseen_rare = learner.cards()
    for day in range(4):
        for card in started:
            learner.answer(card, 1 if day and card.front in frequent_words else 3)
        clock.advance_time(days=3)
    collection.fit()
    assert learner.card(unseen_frequent.id).difficulty > learner.card(unseen_rare.id).difficulty + 0.2
