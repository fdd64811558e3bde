from datetime import timedelta

import numpy as np
import pytest

from tests.support.weighted_decks import (
    import_weighted_deck,
    list_planned_new_fronts,
    share_occurrences,
    store_shared_occurrences,
)


def load_importance_by_front(learner):
    """Return the unclipped importance of every card."""
    weights = learner.scheduler.ensure_day_state(learner.today.toordinal()).goal_groups.card_weights
    cards = list(learner.cards())
    deck_ids, note_ids = np.array([(card.deck_config.deck_id, card.note_id) for card in cards]).T
    return dict(
        zip((card.front for card in cards), weights.compute_note_importance(deck_ids, note_ids), strict=True)
    )


def test_importance_is_normalized_within_each_goal_group(collection, learner):
    import_weighted_deck(collection, "novel", [1, 3, None])
    import_weighted_deck(collection, "corpus", [1e9, 3e9])
    assert list(load_importance_by_front(learner).values()) == [0.5, 1.5, 1, 0.5, 1.5]


def test_shared_counts_add_to_own_count_and_never_lower_importance(collection, learner, create_word_deck):
    import_weighted_deck(collection, "novel", [2, 2])
    create_word_deck("plain", 3)
    import_weighted_deck(collection, "film", [1])
    share_occurrences(learner, "film", {"novel 0": 4, "plain 1": 1, "plain 2": 9})
    importance = load_importance_by_front(learner)
    assert importance["novel 0"] == 3 * importance["novel 1"]
    assert 1 == importance["plain 0"] < importance["plain 1"] < importance["plain 2"]


@pytest.mark.parametrize("text", ["[1]", "{", '{"x": 1}', '{"1": null}', '{"1": -1}', f'{{"{10**30}": 1}}'])
def test_invalid_shared_counts_are_ignored(collection, learner, text):
    import_weighted_deck(collection, "novel", [1, 3])
    store_shared_occurrences(learner, "novel", text)
    assert list(load_importance_by_front(learner).values()) == [0.5, 1.5]


def test_new_cards_start_by_descending_count_with_zero_last(collection, learner):
    import_weighted_deck(collection, "novel", [0, 5, 1e15, 1, 200])
    assert list_planned_new_fronts(learner) == [f"novel {index}" for index in (2, 4, 1, 3, 0)]


def test_deck_of_zero_counts_keeps_author_order(collection, learner):
    import_weighted_deck(collection, "novel", [0] * 4)
    assert list_planned_new_fronts(learner) == [f"novel {index}" for index in range(4)]


def test_cards_without_counts_keep_order_among_weighted_ones(collection, learner):
    import_weighted_deck(collection, "novel", [1, None, None, 50, None])
    assert list_planned_new_fronts(learner) == [f"novel {index}" for index in (3, 1, 2, 4, 0)]


def test_manual_due_day_and_burial_override_counts(collection, learner):
    import_weighted_deck(collection, "novel", [1, 10, 100, 1000])
    card_ids = [card.id for card in learner.cards()]
    learner.set_due(card_ids[:1], learner.today)
    learner.set_due(card_ids[2:3], learner.today + timedelta(3))
    learner.bury(card_ids[3:])
    assert list_planned_new_fronts(learner) == ["novel 0", "novel 1"]


def test_useful_first_orders_by_frequency_only_when_set(collection, learner, tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("front,back\nalcachofa,artichoke\ncuchara,spoon\ntrabajo,work\n")
    collection.import_file(path, deck="words", language="es")
    assert list_planned_new_fronts(learner) == ["alcachofa", "cuchara", "trabajo"]
    learner.choices.set("words", useful_first=True)
    assert list_planned_new_fronts(learner) == ["trabajo", "cuchara", "alcachofa"]


def test_useful_first_keeps_author_order_without_language(create_word_deck, learner):
    create_word_deck("plain", 4)
    learner.choices.set("plain", useful_first=True)
    assert list_planned_new_fronts(learner) == [f"plain {index}" for index in range(4)]


def test_probably_known_words_are_all_asked_eventually(collection, learner):
    import_weighted_deck(collection, "novel", range(12))
    placement = learner.placement("novel", probes=5)
    while card := placement.next_card():
        placement.answer(card, known=True)
    assert len(list_planned_new_fronts(learner)) == 7


def test_known_word_has_low_importance_until_it_is_failed(collection, learner, clock):
    import_weighted_deck(collection, "novel", [4] * 4)
    for card, (rating, seconds) in zip(learner.cards(), [(4, 9), (3, 9), (3, 2), (2, 2)], strict=True):
        learner.answer(card, rating, seconds)

    def load_started_importance():
        weights = learner.scheduler.ensure_day_state(learner.today.toordinal()).goal_groups.card_weights
        columns = np.array([(card.id, card.deck_config.deck_id, card.note_id) for card in learner.cards()]).T
        return weights.load_started_importance(*columns).tolist()

    assert load_started_importance() == [0.1, 1, 0.1, 1]
    clock.advance_time(days=3)
    learner.answer(next(learner.cards()), 1)
    assert load_started_importance() == [1, 1, 0.1, 1]


@pytest.fixture
def started_deck(collection, clock, answer_all_cards):
    """A deck of 60 cards with the same history, in which the odd indices are the frequent words."""
    import_weighted_deck(collection, "novel", [2, 30] * 30)
    for _ in range(2):
        answer_all_cards()
        clock.advance_time(days=20)


@pytest.mark.slow
@pytest.mark.parametrize("goal", [{"recall": 0.98}, {"minutes": 1}])
def test_frequent_words_get_shorter_intervals(learner, started_deck, goal):
    learner.set_goal("novel", **goal)
    good_days = np.array([learner.waits(card)[3] for card in learner.cards()])
    assert good_days[1::2].mean() < 0.8 * good_days[::2].mean()


@pytest.mark.slow
def test_exam_spends_scarce_time_on_frequent_words(learner, started_deck):
    learner.set_goal("novel", minutes=2, exam=learner.today + timedelta(1))
    queue = learner.scheduler.ensure_queue(learner.today.toordinal())
    cards = learner.cards(list(queue.pending_cards))
    assert {int(card.front.split()[1]) % 2 for card in cards} == {1}


def test_importance_follows_reimported_counts(collection, learner):
    import_weighted_deck(collection, "novel", [1, 3])
    load_importance_by_front(learner)
    import_weighted_deck(collection, "novel", [3, 1])
    assert list(load_importance_by_front(learner).values()) == [1.5, 0.5]
