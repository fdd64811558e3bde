import math
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import flashmt
from flashmt.errors import FlashmtError
from flashmt.store.cards import get_forecast_difficulties
from tests.support.clock import FakeClock

DAY_COUNT = 35
HARD_WORDS = {f"word{index}" for index in range(0, 60, 4)}
DECAY_RATE_BY_NAME = {"ana": 0.12, "ben": 0.3, "cem": 0.8}


class DecayRateLearner:
    """A simulated learner with a power-law forgetting curve, which is not flashmt's model."""

    def __init__(self, name):
        self.name = name
        self._rng = random.Random(name)
        self._state_by_word = {}

    def sample_rating(self, word, day):
        if word not in self._state_by_word:
            self._state_by_word[word] = (2.0, day)
            return 3
        stability_days, last_day = self._state_by_word[word]
        elapsed_days = day - last_day
        decay_exponent = DECAY_RATE_BY_NAME[self.name] * (3.0 if word in HARD_WORDS else 0.7)
        passed = self._rng.random() < (1 + elapsed_days / stability_days) ** -decay_exponent
        if elapsed_days > 0:
            stability_days = stability_days * 1.5 + elapsed_days if passed else max(2.0, stability_days / 2)
            self._state_by_word[word] = (stability_days, day)
        return 3 if passed else 1


@pytest.fixture(scope="module")
def unfitted_directory(tmp_path_factory):
    """A data directory in which three learners studied one deck for five weeks, without a fit."""
    directory = tmp_path_factory.mktemp("unfitted")
    clock = FakeClock()
    with flashmt.open(directory, clock=clock) as collection:
        for index in range(60):
            collection.notes.add("words", f"word{index}", f"meaning{index}")
        simulated_learners = [*map(DecayRateLearner, DECAY_RATE_BY_NAME)]
        for simulated_learner in simulated_learners:
            collection.learner(simulated_learner.name).set_goal("words", recall=0.9, new_per_day=10)
        for day in range(DAY_COUNT):
            for simulated_learner in simulated_learners:
                learner = collection.learner(simulated_learner.name)
                while (card := learner.next_card()) is not None:
                    learner.answer(card, simulated_learner.sample_rating(card.front, day), seconds=6)
            clock.advance_time(days=1)
    return directory


@pytest.fixture
def class_collection(unfitted_directory, data_directory, clock):
    shutil.copytree(unfitted_directory, data_directory)
    clock.advance_time(days=DAY_COUNT)
    with flashmt.open(data_directory, clock=clock) as collection:
        yield collection


def get_difficulties(collection, name="ana"):
    return {card.front: card.difficulty for card in collection.learner(name).cards()}


def load_forecast_difficulties(learner, card_ids):
    return get_forecast_difficulties(learner.context.db, learner.context.learner_id, card_ids)


def get_model_snapshot(collection):
    return collection.learner("ana").scheduler.memory_cache.model_id, get_difficulties(collection)


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
def test_fit_recovers_parameter_order_and_changes_intervals(class_collection):
    fits = {row.name: row for row in class_collection.fit(seed=1).learners}
    assert fits["ana"].decay_rate < fits["ben"].decay_rate < fits["cem"].decay_rate
    assert fits["ana"].decay_rate_high < fits["cem"].decay_rate
    assert fits["ana"].one_week_recall > fits["ben"].one_week_recall > fits["cem"].one_week_recall

    difficulty = get_difficulties(class_collection)
    easy_words = difficulty.keys() - HARD_WORDS
    is_pair_ordered = [difficulty[hard] > difficulty[easy] for hard in HARD_WORDS for easy in easy_words]
    assert np.mean(is_pair_ordered) > 0.85

    def compute_mean_log_interval(name, words):
        learner = class_collection.learner(name)
        return np.mean([math.log(learner.waits(card)[3]) for card in learner.cards() if card.front in words])

    assert (
        compute_mean_log_interval("ana", easy_words)
        > compute_mean_log_interval("ben", easy_words)
        > compute_mean_log_interval("cem", easy_words)
    )
    assert all(
        compute_mean_log_interval(name, HARD_WORDS) < compute_mean_log_interval(name, easy_words)
        for name in DECAY_RATE_BY_NAME
    )


@pytest.mark.slow
def test_fit_lowers_new_learner_recall_for_hard_items(class_collection, clock):
    class_collection.notes.add("words", "unseen", "by all")
    class_collection.fit()
    new_learner = class_collection.learner("dan")
    for card in new_learner.cards():
        new_learner.practise(card, 3)
    clock.advance_time(days=5)
    recall = {card.front: card.recall for card in new_learner.cards()}
    unseen_recall = recall.pop("unseen")
    assert np.mean([recall[word] for word in HARD_WORDS]) < unseen_recall
    assert np.mean([recall[word] for word in recall.keys() - HARD_WORDS]) > unseen_recall


@pytest.mark.slow
def test_card_added_after_fit_gets_deck_mean_difficulty(collection, word_ids, clock):
    ana = collection.learner("ana")
    for day in range(4):
        for card in ana.cards():
            ana.practise(card, 1 if day else 3)
        clock.advance_time(days=1)
    collection.fit()
    deck_mean = load_forecast_difficulties(ana, word_ids)[word_ids[0]]
    assert deck_mean > 0.1

    [added_id] = collection.notes.add("words", "late", "meaning").card_ids
    collection.notes.add("other", "elsewhere", "unknown")
    assert load_forecast_difficulties(ana, [added_id])[added_id] == pytest.approx(deck_mean)
    assert get_difficulties(collection)["late"] == pytest.approx(deck_mean)
    assert get_difficulties(collection)["elsewhere"] == 0


@pytest.mark.slow
def test_sole_learner_forecast_excludes_own_item_difficulty(collection, word_ids, clock):
    ana = collection.learner("ana")
    for _ in range(6):
        for card in ana.cards():
            ana.practise(card, 1 if card.id == word_ids[0] else 3)
        clock.advance_time(days=2)
    collection.fit()

    displayed_difficulties = get_difficulties(collection)
    assert max(displayed_difficulties, key=displayed_difficulties.get) == "word0"
    own_difficulties = load_forecast_difficulties(ana, word_ids)
    other_difficulties = load_forecast_difficulties(collection.learner("ben"), word_ids)
    assert len(set(own_difficulties.values())) == 1
    assert other_difficulties[word_ids[0]] == displayed_difficulties["word0"]
    assert other_difficulties[word_ids[0]] > own_difficulties[word_ids[0]]


@pytest.mark.slow
def test_fit_of_earlier_model_version_is_replaced_by_refit(collection, learner, word_ids, clock):
    for _ in range(3):
        for card in learner.cards():
            learner.practise(card, 3)
        clock.advance_time(days=2)
    collection.fit()
    db = learner.context.db
    difficulties = get_difficulties(collection, learner.name)
    model_id = learner.scheduler.memory_cache.model_id
    db.execute("UPDATE population SET data = json_set(data, '$.version', 3)")
    db.set_metadata("fit", db.get_metadata("fit") | {"version": 3})

    assert learner.scheduler.memory_cache.model_id != model_id
    assert get_difficulties(collection, learner.name) == difficulties
    assert collection.fits.is_due()
    collection.fit()
    assert learner.scheduler.memory_cache.model_id == model_id
    assert not collection.fits.is_due()


def test_fit_is_empty_without_scored_answers(collection, learner, word_ids, run_cli):
    learner.answer(learner.next_card(), 3)
    assert collection.fit().answer_count == 0
    assert not collection.fits.start_if_due()
    result = run_cli("fit")
    assert result.returncode == 0
    assert "nothing to fit yet" in result.stdout


@pytest.mark.slow
def test_fit_keeps_previous_model_when_not_converged(class_collection, monkeypatch, run_cli):
    class_collection.fit()
    previous_model = get_model_snapshot(class_collection)
    monkeypatch.setattr("flashmt.inference.variational._MAX_ROUNDS", 1)
    result = run_cli("fit")
    assert result.returncode == 1
    assert "did not converge" in result.stderr
    assert "last good model" in result.stderr
    assert get_model_snapshot(class_collection) == previous_model
    assert class_collection.fits.status().has_failed


@pytest.mark.slow
def test_fit_lock_excludes_other_fits_until_process_is_killed(class_collection):
    previous_model = get_model_snapshot(class_collection)
    script = """import flashmt, time
def report_progress(step, fraction):
    if step == "Loading PyMC":
        print(flush=True)
        time.sleep(600)
flashmt.open().fit(report=report_progress)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as fit_process:
        try:
            assert fit_process.stdout.readline()
            assert class_collection.fits.status().is_running
            assert not class_collection.fits.start_if_due()
            with pytest.raises(FlashmtError, match="Another fit"):
                class_collection.fit()
        finally:
            fit_process.kill()
    status = class_collection.fits.status()
    assert not status.is_running
    assert status.has_failed
    assert "last good model" in status.message
    assert get_model_snapshot(class_collection) == previous_model

    class_collection.fit()
    assert not class_collection.fits.status().has_failed
    assert get_model_snapshot(class_collection) != previous_model


@pytest.mark.slow
def test_background_fit_starts_when_due_and_updates_model(class_collection, monkeypatch):
    monkeypatch.setenv("PATH", "")  # The fit must not need a C compiler.
    previous_model = get_model_snapshot(class_collection)
    assert class_collection.fits.status().end_time is None
    assert class_collection.fits.start_if_due()
    assert not class_collection.fits.start_if_due()
    learner = class_collection.learner("ana")
    learner.practise(next(learner.cards()), 3)

    wait_until(lambda: not class_collection.fits.status().is_running)
    status = class_collection.fits.status()
    assert status.end_time
    assert not status.has_failed
    assert get_model_snapshot(class_collection) != previous_model
    assert not class_collection.fits.start_if_due()


@pytest.mark.slow
def test_import_with_history_starts_background_fit(class_collection, run_cli, tmp_path, monkeypatch):
    package_path = tmp_path / "words.apkg"
    directory = tmp_path / "other"
    assert run_cli("export", package_path, "--learner", "ana").returncode == 0
    monkeypatch.setenv("FLASHMT_HOME", str(directory))
    assert run_cli("import", package_path, "--history").returncode == 0
    with flashmt.open(directory) as collection:
        wait_until(lambda: collection.fits.status().end_time)
        assert "has learnt from" in collection.fits.status().message


@pytest.mark.slow
def test_fit_command_sorts_learners_by_descending_decay_rate(class_collection, run_cli):
    lines = run_cli("fit").stdout.splitlines()
    assert [line.split()[0] for line in lines[3:6]] == ["cem", "ben", "ana"]
    assert "has learnt from" in run_cli("fit", "--status").stdout
