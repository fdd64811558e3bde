"""Durability of a collection under process kills, concurrent writers and file system errors."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import flashmt
from flashmt.errors import FlashmtError

ANSWER_LOOP_SCRIPT = """
import flashmt
learner = flashmt.open().learner()
while True:
    for card in learner.cards():
        learner.answer(card, 3)
        print(flush=True)
"""


def count_stored_answers(data_directory):
    with flashmt.open(data_directory) as collection:
        collection.check()
        return sum(card.reviews for card in collection.learner().cards())


@pytest.mark.slow
def test_acknowledged_answers_survive_sigkill(data_directory, word_ids):
    with subprocess.Popen([sys.executable, "-c", ANSWER_LOOP_SCRIPT], stdout=subprocess.PIPE) as process:
        acknowledged_count = len(process.stdout.read(50))
        process.send_signal(signal.SIGKILL)
        acknowledged_count += len(process.stdout.read())
    assert 50 <= acknowledged_count <= count_stored_answers(data_directory) <= acknowledged_count + 1


@pytest.mark.slow
def test_concurrent_writers_lose_no_updates(data_directory, word_ids, clock):
    def answer_and_tag_cards(tag):
        with flashmt.open(data_directory, clock=clock) as collection:
            learner = collection.learner()
            for card in learner.cards(word_ids):
                learner.answer(card, 3)
                collection.notes.tag([card.id], [tag])

    with ThreadPoolExecutor() as executor:
        [*executor.map(answer_and_tag_cards, "abc")]
    assert count_stored_answers(data_directory) == 36
    with flashmt.open(data_directory) as collection:
        assert collection.learner().find("tag:a tag:b tag:c") == word_ids


@contextmanager
def simulate_full_disk():
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))


def test_answer_can_be_retried_after_disk_full_error(data_directory, learner, word_ids):
    card = learner.next_card()
    with pytest.raises(FlashmtError, match="disk is full"), simulate_full_disk():
        learner.answer(card, 3)
    assert learner.next_card() == card
    learner.answer(card, 3)
    assert count_stored_answers(data_directory) == 1


@contextmanager
def drop_privileges():
    user_id = os.geteuid()
    os.seteuid(user_id or 65534)  # Root ignores file permissions, so switch to `nobody`.
    try:
        yield
    finally:
        os.seteuid(user_id)


def test_database_is_writable_after_permissions_are_restored(collection):
    def add_note():
        with flashmt.open(directory) as copied_collection:
            copied_collection.notes.add("words", "word", "meaning")

    collection.notes.add("words", "first", "meaning")  # Runs the lazy imports while still privileged.
    collection.close()
    database_bytes = (collection.folder / "collection.sqlite").read_bytes()
    with drop_privileges(), tempfile.TemporaryDirectory() as directory:
        (database_path := Path(directory, "collection.sqlite")).write_bytes(database_bytes)
        database_path.chmod(0o444)
        with pytest.raises(FlashmtError, match="read-only"):
            add_note()
        database_path.chmod(0o644)
        add_note()


def test_open_reports_read_only_directory():
    with tempfile.TemporaryDirectory() as directory:
        flashmt.open(directory).close()
        Path(directory).chmod(0o555)
        with pytest.raises(FlashmtError, match="read-only"), drop_privileges():
            flashmt.open(directory)
