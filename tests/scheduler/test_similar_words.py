from datetime import timedelta
from unittest.mock import Mock

import pytest

from flashmt.language.similarity import build_similarity_keys
from flashmt.rating import Rating
from flashmt.scheduler import similar_words
from tests.support.word_decks import add_word_deck

SIMILAR_PAIRS = [("el caballo", "horse"), ("el cabello", "hair"), ("el coche", "car"), ("el auto", "a car")]
OTHER_PAIRS = [("agua", "water"), ("libro", "book"), ("verde", "green"), ("noche buena", "Christmas Eve")]


def start_words(learner, limit=100):
    """Pass at most `limit` of today's cards, and return the fronts of the new ones."""
    fronts = []
    while len(fronts) < limit and (card := learner.next_card()):
        fronts += [card.front] * card.new
        learner.answer(card, Rating.GOOD, 3)
    return fronts


@pytest.mark.parametrize(
    ("entry", "other_entry", "language", "expected"),
    [
        (("pero", "but"), ("el perro", "dog"), "es", True),
        (("tú", "you"), ("tu", "your"), "es", True),
        (("ser", "to be (identity)"), ("estar", "to be (state)"), "es", True),
        (("das Lied", "song"), ("das Leid", "sorrow"), "de", True),
        (("おばさん", "aunt"), ("おばあさん", "grandmother"), "ja", True),
        (("volar", "to fly"), ("la mosca", "the fly"), "es", False),
        (("la casa", "house"), ("asar", "to roast"), "es", False),
        (("el sol", "sun"), ("la sal", "salt"), "es", False),
        (("は", "ha"), ("ば", "ba"), "ja", False),
    ],
)
def test_similarity_keys_intersect_when_words_are_confusable(entry, other_entry, language, expected):
    keys, other_keys = (build_similarity_keys(*each, language, "en") for each in (entry, other_entry))
    assert bool(keys & other_keys) == expected


def test_queue_defers_similar_words_by_one_day_and_keeps_count(collection, learner, clock):
    add_word_deck(collection, learner, SIMILAR_PAIRS + OTHER_PAIRS)
    learner.set_goal("words", new_per_day=4)
    first_words = start_words(learner, limit=1)
    learner.context.db.invalidate_cache()  # Rebuilds the queue, as a restart does.
    assert first_words + start_words(learner) == ["el caballo", "el coche", "agua", "libro"]
    clock.advance_time(days=1)
    assert start_words(learner) == ["el cabello", "el auto", "verde", "noche buena"]


@pytest.mark.slow
def test_queue_defers_similar_word_when_it_is_in_another_deck(collection, learner):
    add_word_deck(collection, learner, SIMILAR_PAIRS[:1], deck="first")
    add_word_deck(collection, learner, [SIMILAR_PAIRS[1], OTHER_PAIRS[0]], deck="second")
    assert sorted(start_words(learner)) == ["agua", "el caballo"]


@pytest.mark.slow
def test_more_adds_no_similar_word(collection, learner):
    add_word_deck(collection, learner, SIMILAR_PAIRS[:2] + OTHER_PAIRS[:1])
    learner.set_goal("words", new_per_day=1)
    start_words(learner)
    learner.more()
    assert start_words(learner) == ["agua"]


@pytest.mark.slow
def test_queue_starts_similar_words_when_exam_is_near(collection, learner):
    add_word_deck(collection, learner, SIMILAR_PAIRS)
    learner.set_goal("words", exam=learner.today + timedelta(1))
    assert len(start_words(learner)) == 4


@pytest.mark.parametrize(
    ("pairs", "language"),
    [
        ([(f"word {index}", f"meaning {index}") for index in range(10, 16)], "es"),
        ([("sesenta", "sixty"), ("setenta", "seventy"), ("doce", "12"), ("doce mil", "12,000")], "es"),
        ([("hablo", "I speak"), ("habla", "he speaks"), ("hablas", "you speak")], "es"),
        ([("Tengo un gato negro.", "A black cat."), ("Tengo un pato negro.", "A black duck.")], "es"),
        ([(f"palabr{letter}", f"meaning {letter}") for letter in "abcdef"], "es"),
        (SIMILAR_PAIRS, None),
    ],
    ids=["numbered", "numbers", "conjugation", "sentences", "series", "no language"],
)
@pytest.mark.slow
def test_queue_defers_nothing_when_entries_are_alike_by_construction(collection, learner, pairs, language):
    add_word_deck(collection, learner, pairs, language)
    assert start_words(learner) == [word for word, _ in pairs]


def test_queue_rebuild_reads_words_again_only_after_edit(collection, learner, monkeypatch):
    add_word_deck(collection, learner, SIMILAR_PAIRS + OTHER_PAIRS)
    note_id = learner.next_card().note_id
    build_keys = Mock(wraps=build_similarity_keys)
    monkeypatch.setattr(similar_words, "build_similarity_keys", build_keys)
    learner.context.db.invalidate_cache()
    learner.next_card()
    assert not build_keys.called
    collection.notes.edit(note_id, {"Front": "la yegua"})
    assert "el cabello" in start_words(learner)
