"""Anki reads the system clock, so these tests use it too."""

from datetime import UTC, datetime

import pytest

from tests.support.anki_sync import AnkiTestProfile, read_local_state


@pytest.fixture
def clock():
    return lambda: datetime.now(UTC)


@pytest.fixture
def profile(tmp_path):
    return AnkiTestProfile(tmp_path / "User 1")


@pytest.fixture
def run_sync(learner, profile):
    """A function that syncs, asserts that both sides are then equal, and returns the result."""

    def run_sync(confirm=True, *, expect_equal=True):
        result = learner.sync.run_anki(profile.directory, confirm=confirm)
        assert result.error is None
        if expect_equal:
            assert profile.read_state() == read_local_state(learner)
        return result

    return run_sync


@pytest.fixture
def find_card(learner):
    """A function that returns the local card whose front is the given text."""
    return lambda front: next(card for card in learner.cards() if card.front == front)


@pytest.fixture
def synced_words(collection, profile, run_sync):
    """The notes "uno" from Anki and "dos" from flashmt, in the deck "Words" of both sides."""
    profile.add_note("uno", "one")
    collection.notes.add("Words", "dos", "two")
    run_sync()
