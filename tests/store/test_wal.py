"""Detection of a lost write-ahead log. A copy of an open data directory is what a crash leaves."""

import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

import flashmt
from flashmt.store import wal
from flashmt.study.maintenance import restore_collection

WAL_NAME = "collection.sqlite-wal"


@pytest.fixture
def device(create_device, monkeypatch):
    """An open device whose database has three cards, and which runs no idle checkpoint."""
    monkeypatch.setattr(wal, "IDLE_CHECKPOINT_SECONDS", 600)
    monkeypatch.setattr(wal, "CHECKPOINT_INTERVAL_SECONDS", 600)
    device = create_device()
    device.add_cards(3)
    device.close_collection()
    device.open_collection()
    return device


@pytest.fixture
def crashed_directory(device, data_directory):
    """The default data directory, with six answers and one edit that are only in the WAL."""
    for index in range(6):
        device.answer_card(f"word{index % 3}")
    device.edit_note("word0", Back="edited")
    return shutil.copytree(device.data_directory, data_directory)


def list_data_losses(directory):
    with flashmt.open(directory) as collection:
        return collection.learner("ana").context.db.list_data_losses()


@pytest.mark.slow
def test_lost_wal_is_named_until_check_has_reported_it(crashed_directory, run_cli):
    (crashed_directory / WAL_NAME).unlink()
    assert "Lost 6 answers and 1 other change from 20" in run_cli("decks").stderr
    run_cli("add", "later", "card")
    result = run_cli("check")
    assert result.returncode == 1
    assert "Lost 6 answers" in result.stderr
    assert "whole" not in result.stdout
    assert run_cli("check").returncode == 0
    assert "Lost" not in run_cli("decks").stderr


def test_data_loss_counts_only_answers_after_damaged_frame(crashed_directory, device):
    data = bytearray((crashed_directory / WAL_NAME).read_bytes())
    data[len(data) * 3 // 4] ^= 1
    (crashed_directory / WAL_NAME).write_bytes(data)
    with flashmt.open(crashed_directory) as collection:
        db = collection.learner("ana").context.db
        [loss] = db.list_data_losses()
        kept_count = db.fetch_value("SELECT count(*) FROM event")
    assert 0 < kept_count < 6
    assert loss.answer_count == 6 - kept_count
    assert loss.first_time == sorted(event.time for event in device.event_rows)[kept_count]


def test_no_data_loss_when_wal_survives_crash(crashed_directory):
    assert list_data_losses(crashed_directory) == []


def test_no_data_loss_when_opened_concurrently(device):
    for index in range(3):
        device.answer_card(f"word{index}")
        assert list_data_losses(device.data_directory) == []


def test_no_data_loss_when_older_archive_is_restored_after_crash(device, data_directory, tmp_path):
    device.collection.export_file(tmp_path / "old.flashmt")
    device.answer_card("word0")
    shutil.copytree(device.data_directory, data_directory)
    restore_collection(data_directory, tmp_path / "old.flashmt")
    assert list_data_losses(data_directory) == []


def test_commit_log_ignores_damaged_records(crashed_directory):
    with (crashed_directory / "collection.sqlite-commits").open("ab") as file:
        file.write(b"\0\xff\n1 2\n99 99")
    assert list_data_losses(crashed_directory) == []


def test_idle_checkpoint_is_retried_until_answers_are_in_database(device, data_directory, monkeypatch):
    monkeypatch.setattr(wal, "IDLE_CHECKPOINT_SECONDS", 0.01)
    monkeypatch.setattr(wal, "CHECKPOINT_INTERVAL_SECONDS", 0.01)
    with closing(sqlite3.connect(device.db.path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM event")
        old_threads = set(threading.enumerate())
        device.answer_card("word0")
        [thread] = set(threading.enumerate()) - old_threads
        thread.join(0.1)
        assert thread.is_alive()
    thread.join(30)
    shutil.copytree(device.data_directory, data_directory, ignore=shutil.ignore_patterns(WAL_NAME))
    with flashmt.open(data_directory) as collection:
        assert collection.check()["events"] == 1
    assert list_data_losses(data_directory) == []


def test_connection_uses_full_flush(device):
    assert device.db.fetch_value("PRAGMA fullfsync") == 1
