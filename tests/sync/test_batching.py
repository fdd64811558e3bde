"""Large syncs, which commit in chunks. The size limits are patched so that a small sync counts as large."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.devices import SimulatedDevice, sync_until_converged


@pytest.fixture
def source_device(create_device, sync_directory, monkeypatch):
    """A device that has uploaded six cards, 18 answers and an undo."""
    monkeypatch.setattr("flashmt.sync.changeset.MAX_SYNC_BATCH_ROWS", 3)
    monkeypatch.setattr("flashmt.sync.batching.MAX_EVENTS_PER_CHUNK", 3)
    device = create_device()
    device.add_cards(6)
    for _ in range(3):
        for index in range(6):
            device.answer_card(f"word{index}")
        device.clock.advance_time(days=2)
    device.learner.undo()
    device.run_sync(sync_directory)
    return device


def get_review_counts(device):
    return {card.front: card.reviews for card in device.learner.cards()}


@pytest.mark.slow
def test_large_sync_allows_and_uploads_concurrent_answers(source_device, create_device, sync_directory):
    new_device = create_device(clock=source_device.clock)
    second_session = SimulatedDevice(new_device.data_directory, clock=source_device.clock)
    answer_count = 0

    def answer_during_merge(step, fraction):
        nonlocal answer_count
        with closing(sqlite3.connect(new_device.db.path, timeout=0)) as connection:
            connection.execute("BEGIN IMMEDIATE")  # Fails if the sync holds the write lock.
        if step == "Merging" and second_session.event_rows:
            second_session.answer_card("word0")
            answer_count += 1

    new_device.run_sync(sync_directory, report=answer_during_merge)
    second_session.close_collection()
    assert answer_count > 3
    assert new_device.sync_results[0].sent.events == answer_count
    sync_until_converged(source_device, new_device)
    assert new_device.event_rows == source_device.event_rows
    assert get_review_counts(new_device) == get_review_counts(source_device)
    assert get_review_counts(new_device)["word0"] == 3 + answer_count


@pytest.mark.parametrize("interrupted_step", ["Merging", "Replaying the log"])
def test_large_sync_resumes_after_interruption(
    source_device, create_device, sync_directory, interrupted_step
):
    new_device = create_device(clock=source_device.clock)

    def interrupt_sync(step, fraction):
        if step == interrupted_step and new_device.event_rows:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        new_device.run_sync(sync_directory, report=interrupt_sync)
    assert new_device.learner.next_card() is not None
    assert "sync has not finished" in next(new_device.learner.iter_warnings())

    new_device.run_sync()
    assert list(new_device.learner.iter_warnings()) == []
    assert new_device.sync_results[0].sent.events == 0
    assert new_device.sync_results[0].sent.rows <= 1  # the learner's own row
    assert new_device.event_rows == source_device.event_rows
    assert new_device.synced_rows == source_device.synced_rows
    assert get_review_counts(new_device) == get_review_counts(source_device)
