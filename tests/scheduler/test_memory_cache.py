import random

import numpy as np
import pytest

from flashmt.scheduler import memory_cache
from flashmt.store.cache import get_cache_entry, set_cache_entry
from flashmt.store.cards import get_learner_card, load_memory_states
from tests.support.devices import SimulatedDevice


def answer_random_cards(learner, clock, card_ids, day_count, seed=0, pass_rate=0.75):
    """Answer a random half of `card_ids` on each study day, repeating each card until it is passed."""
    learner.schedule.defer_planning()
    rng = random.Random(seed)
    for _ in range(day_count):
        for card_id in rng.sample(card_ids, len(card_ids) // 2):
            rating = 1
            while rating == 1:
                rating = rng.choice([2, 3, 3, 4]) if rng.random() < pass_rate else 1
                clock.advance_time(seconds=10)
                learner.answer(learner.card(card_id), rating, seconds=rng.randint(2, 20))
        clock.advance_time(days=rng.choice([1, 1, 3]))


def ensure_today_posterior(learner):
    return learner.scheduler.ensure_day_state(learner.today.toordinal()).posterior


def assert_posterior_equals_rebuilt(learner):
    incremental = ensure_today_posterior(learner)
    rebuilt = learner.scheduler.memory_cache.rebuild_from_log()
    assert incremental.day == rebuilt.day
    assert incremental.answer_count == rebuilt.answer_count
    np.testing.assert_allclose(incremental.mean, rebuilt.mean, atol=1e-7)


def load_stored_states(learner):
    table = load_memory_states(learner.context.db, learner.context.learner_id)
    return np.array(memory_cache.unpack_states(table["state"]))


def test_recorded_forecasts_equal_evaluated_forecasts(learner, clock, word_ids, monkeypatch):
    # Most stored states are then stale, as in a large collection.
    monkeypatch.setattr(memory_cache, "_REFRESHED_CARDS_PER_DAY", 1)
    learner.show(learner.card(word_ids[0]))
    answer_random_cards(learner, clock, word_ids, day_count=8)
    learner.reset(word_ids[:2])
    learner.answer(learner.card(word_ids[5]), 1)
    learner.undo()
    answer_random_cards(learner, clock, word_ids, day_count=8, seed=1)

    entries = sorted(
        (entry for card_id in word_ids for entry in learner.history(card_id)), key=lambda entry: entry.time
    )
    recorded = [entry.forecast for entry in entries if entry.forecast is not None]
    evaluated = learner.evaluate().recall
    assert len(recorded) > 70
    np.testing.assert_allclose(recorded, evaluated[~np.isnan(evaluated)], atol=1e-7)


def test_recorded_forecasts_follow_each_deck_and_equal_evaluation(learner, clock, create_word_deck):
    card_ids_by_pass_rate = {}
    for name, pass_rate in ("easy", 0.95), ("hard", 0.35):
        create_word_deck(name, 16)
        card_ids_by_pass_rate[pass_rate] = [card.id for card in learner.cards(f"deck:{name}")]
    for seed in range(4):
        for pass_rate, card_ids in card_ids_by_pass_rate.items():
            answer_random_cards(learner, clock, card_ids, day_count=1, seed=seed, pass_rate=pass_rate)

    entries = sorted(
        (entry for card in learner.cards() for entry in learner.history(card.id)),
        key=lambda entry: entry.time,
    )
    recorded = [entry.forecast for entry in entries if entry.forecast is not None]
    evaluated = learner.evaluate().recall
    np.testing.assert_allclose(recorded, evaluated[~np.isnan(evaluated)], atol=1e-7)
    ensure_today_posterior(learner)
    easy_difficulty, hard_difficulty = (
        get_learner_card(learner.context.db, learner.context.learner_id, card_ids[0]).difficulty
        for card_ids in card_ids_by_pass_rate.values()
    )
    assert hard_difficulty > easy_difficulty + 0.4


def test_daily_refresh_covers_every_stored_state(learner, clock, word_ids, monkeypatch):
    monkeypatch.setattr(memory_cache, "_REFRESHED_CARDS_PER_DAY", 5)
    answer_random_cards(learner, clock, word_ids, day_count=6)
    for _ in range(4):
        clock.advance_time(days=1)
        previous_states = load_stored_states(learner)
        ensure_today_posterior(learner)
        is_changed = (load_stored_states(learner) != previous_states).any(axis=0)
    assert 0 < is_changed.sum() <= 5
    refreshed_states = load_stored_states(learner)
    learner.scheduler.memory_cache.rebuild_from_log()
    np.testing.assert_allclose(refreshed_states, load_stored_states(learner), atol=0.05)


def test_posterior_drops_answer_undone_on_next_day(learner, clock, word_ids):
    answer_random_cards(learner, clock, word_ids, day_count=4)
    learner.answer(next(card for card in learner.cards() if not card.new), 1)
    clock.advance_time(days=1)
    answer_count = ensure_today_posterior(learner).answer_count
    learner.undo()
    assert ensure_today_posterior(learner).answer_count == answer_count - 1
    assert_posterior_equals_rebuilt(learner)


def test_posterior_includes_answers_synced_late(tmp_path, clock):
    laptop, desktop = (SimulatedDevice(tmp_path / name, clock=clock) for name in ("laptop", "desktop"))
    card_ids = laptop.add_cards(12)
    for device in laptop, desktop:
        device.run_sync(str(tmp_path / "sync"))
    for seed in range(4):
        answer_random_cards(laptop.learner, clock, card_ids[:6], day_count=2, seed=seed)
        answer_random_cards(desktop.learner, clock, card_ids[6:], day_count=1, seed=seed)
    count_before_sync = ensure_today_posterior(desktop.learner).answer_count
    for device in laptop, desktop:
        device.run_sync()
    assert ensure_today_posterior(desktop.learner).answer_count > count_before_sync
    assert_posterior_equals_rebuilt(desktop.learner)
    laptop.close_collection()
    desktop.close_collection()


def test_posterior_updates_after_clock_was_ahead(learner, clock, word_ids):
    answer_random_cards(learner, clock, word_ids, day_count=3)
    clock.advance_time(days=3000)
    answer_count = ensure_today_posterior(learner).answer_count
    clock.advance_time(days=-3000)
    answer_random_cards(learner, clock, word_ids, day_count=3)
    assert ensure_today_posterior(learner).answer_count > answer_count
    assert_posterior_equals_rebuilt(learner)


@pytest.mark.parametrize(
    "corrupt_data", [lambda data: data[:-8], lambda data: data[:10], lambda data: b"\xff" * len(data)]
)
def test_posterior_is_rebuilt_from_corrupt_cache(learner, clock, word_ids, corrupt_data):
    answer_random_cards(learner, clock, word_ids, day_count=3)
    expected = ensure_today_posterior(learner)
    db = learner.context.db
    learner_id = learner.context.learner_id
    set_cache_entry(
        db,
        learner_id,
        memory_cache.POSTERIOR_CACHE_KEY,
        corrupt_data(get_cache_entry(db, learner_id, memory_cache.POSTERIOR_CACHE_KEY)),
    )
    db.invalidate_cache()
    np.testing.assert_allclose(ensure_today_posterior(learner).mean, expected.mean, atol=1e-7)


def test_rebuild_keeps_concurrent_answer(learner, clock, word_ids, monkeypatch):
    answer_random_cards(learner, clock, word_ids, day_count=3)
    card = learner.card(word_ids[0])
    recompute_states = memory_cache._recompute_states

    def answer_and_recompute(histories, posterior):
        monkeypatch.setattr(memory_cache, "_recompute_states", recompute_states)
        learner.answer(card, 3)
        return recompute_states(histories, posterior)

    monkeypatch.setattr(memory_cache, "_recompute_states", answer_and_recompute)
    learner.scheduler.memory_cache.rebuild_from_log()
    assert learner.card(card.id).reviews == card.reviews + 1


def test_rebuild_uses_only_recent_answers_of_long_history(learner, clock, word_ids, monkeypatch):
    answer_random_cards(learner, clock, word_ids, day_count=12)
    assert ensure_today_posterior(learner).answer_count > 50
    monkeypatch.setattr(memory_cache, "_MAX_REBUILD_ANSWER_COUNT", 20)
    assert 20 <= learner.scheduler.memory_cache.rebuild_from_log().answer_count < 30
