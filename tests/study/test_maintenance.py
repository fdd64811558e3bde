import os
import shutil
import sqlite3
from contextlib import closing
from datetime import date
from typing import NamedTuple

import pytest

import flashmt
from flashmt.errors import FlashmtError
from flashmt.store.archive import create_archive
from flashmt.study.maintenance import restore_collection

PAGE_SIZE = 4096
TABLE_LEAF_PAGE_TYPE = 13


class CardSnapshot(NamedTuple):
    id: int
    front: str
    review_count: int
    due: date | None


def add_and_answer_card(data_directory, clock, word):
    """Add and answer one card in its own session. The first session of a day ends with a backup."""
    with flashmt.open(data_directory, clock=clock) as collection:
        learner = collection.learner()
        [card_id] = collection.notes.add("words", word, "meaning").card_ids
        learner.answer(learner.card(card_id), 3)


def load_checked_cards(data_directory, clock):
    with flashmt.open(data_directory, clock=clock) as collection:
        collection.check()
        return [
            CardSnapshot(card.id, card.front, card.reviews, card.due) for card in collection.learner().cards()
        ]


def corrupt_root_page(database_path, table_name):
    with closing(sqlite3.connect(database_path)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table_name,))
    with database_path.open("r+b") as file:
        file.seek((page - 1) * PAGE_SIZE)
        file.write(b"\xff" * PAGE_SIZE)


def test_backups_are_pruned_by_age(collection, data_directory, clock):
    (data_directory / "backups").mkdir()
    (data_directory / "backups" / "2025-12-01.sqlite.0123abcd.part").write_bytes(
        b"temporary file of a killed process"
    )
    for _ in range(60):
        collection.back_up_if_due()
        clock.advance_time(days=1)
    names = sorted(path.stem for path in (data_directory / "backups").iterdir())
    assert names[:4] == ["2026-01-31", "2026-02-15", "2026-02-22", "2026-02-27"]
    assert len(names) == 10
    assert names[-1] == "2026-03-05"


def test_restore_recovers_later_work_from_corrupt_database(data_directory, clock):
    add_and_answer_card(data_directory, clock, "in the backup")
    add_and_answer_card(data_directory, clock, "after it")
    with flashmt.open(data_directory, clock=clock) as collection:
        collection.notes.edit(next(collection.learner().cards()).note_id, {"Front": "edited after it"})
    expected_cards = load_checked_cards(data_directory, clock)
    corrupt_root_page(data_directory / "collection.sqlite", "progress")
    corrupt_data = (data_directory / "collection.sqlite").read_bytes()
    with pytest.raises(FlashmtError, match=r"damaged.*flashmt restore"):
        load_checked_cards(data_directory, clock)
    restore_result = restore_collection(data_directory, clock=clock)
    assert load_checked_cards(data_directory, clock) == expected_cards
    assert restore_result.replaced_path.read_bytes() == corrupt_data


def test_restore_recovers_later_work_when_database_has_older_format(data_directory, clock):
    add_and_answer_card(data_directory, clock, "in the backup")
    add_and_answer_card(data_directory, clock, "after it")
    expected_cards = load_checked_cards(data_directory, clock)
    with closing(sqlite3.connect(data_directory / "collection.sqlite")) as connection:
        connection.executescript("DROP TRIGGER note_former; ALTER TABLE note DROP COLUMN creator")
    restore_collection(data_directory, clock=clock)
    assert load_checked_cards(data_directory, clock) == expected_cards


def test_restore_undoes_deletion_and_keeps_additions(data_directory, clock):
    add_and_answer_card(data_directory, clock, "deleted")
    with flashmt.open(data_directory, clock=clock) as collection:
        collection.decks.delete("words")
    add_and_answer_card(data_directory, clock, "added")
    restore_collection(data_directory, clock=clock)
    with flashmt.open(data_directory, clock=clock) as collection:
        assert collection.decks.names() == ["words", "words (2)"]
        assert {card.front: card.reviews for card in collection.learner().cards()} == {
            "deleted": 1,
            "added": 1,
        }


def test_restore_undeletes_deck_added_after_backup(data_directory, clock):
    add_and_answer_card(data_directory, clock, "in the backup")
    with flashmt.open(data_directory, clock=clock) as collection:
        learner = collection.learner()
        learner.answer(learner.card(collection.notes.add("late::verbs", "late", "meaning").card_ids[0]), 3)
        expected_cards = load_checked_cards(data_directory, clock)
        collection.decks.delete("late")
    assert restore_collection(data_directory, clock=clock).undeleted_counts == (2, 1)
    assert load_checked_cards(data_directory, clock) == expected_cards


def test_restore_undoes_deletion_that_directly_precedes_backup(data_directory, clock):
    for word in ("deleted long ago", "deleted today"):
        add_and_answer_card(data_directory, clock, word)
        clock.advance_time(days=2)
        with flashmt.open(data_directory, clock=clock) as collection:
            collection.decks.delete("words")
    restore_result = restore_collection(data_directory, clock=clock)
    assert [card.front for card in load_checked_cards(data_directory, clock)] == ["deleted today"]
    assert restore_result.has_deleted_cards


def test_restore_keeps_card_undeleted_after_backup(data_directory, clock):
    with flashmt.open(data_directory, clock=clock) as collection:
        card_ids = collection.notes.add("words", "word", "meaning").card_ids
        collection.notes.delete(card_ids)
        collection.back_up_if_due()
        collection.notes.restore(card_ids)
    restore_collection(data_directory, clock=clock)
    assert [card.front for card in load_checked_cards(data_directory, clock)] == ["word"]


@pytest.mark.slow
def test_restore_keeps_later_work_when_backup_predates_previous_restore(data_directory, clock, tmp_path):
    add_and_answer_card(data_directory, clock, "a")
    create_archive(data_directory, tmp_path / "old.flashmt")
    clock.advance_time(days=1)
    add_and_answer_card(data_directory, clock, "b")
    restore_collection(data_directory, tmp_path / "old.flashmt", clock)
    add_and_answer_card(data_directory, clock, "c")
    restore_collection(data_directory, clock=clock)
    review_counts = {card.front: card.review_count for card in load_checked_cards(data_directory, clock)}
    assert review_counts == {"a": 1, "b": 1, "c": 1}


def test_backup_is_refused_when_database_is_corrupt(data_directory, clock):
    add_and_answer_card(data_directory, clock, "word")
    corrupt_root_page(data_directory / "collection.sqlite", "item")
    clock.advance_time(days=1)
    with (
        flashmt.open(data_directory, clock=clock) as collection,
        pytest.raises(FlashmtError, match="damaged"),
    ):
        collection.back_up_if_due()
    assert len([*(data_directory / "backups").iterdir()]) == 1


@pytest.mark.parametrize("file_content", [b"", b"not a database" * 100, None])
def test_unreadable_database_is_not_replaced_by_empty_one(data_directory, clock, run_cli, file_content):
    add_and_answer_card(data_directory, clock, "word")
    expected_cards = load_checked_cards(data_directory, clock)
    database_path = data_directory / "collection.sqlite"
    database_path.unlink()
    if file_content is not None:
        database_path.write_bytes(file_content)
    (data_directory / "backups" / "2030-01-01.sqlite").write_bytes(b"a newer backup that is damaged too")
    result = run_cli("decks")
    assert result.returncode == 1
    assert "flashmt restore" in result.stderr
    assert run_cli("restore").returncode == 0
    assert load_checked_cards(data_directory, clock) == expected_cards


def corrupt_bytes(database_path, region):
    data = database_path.read_bytes()
    corrupt_data_by_region = {
        "header": b"\x07" * 100 + data[100:],
        "schema": data.replace(b"REFERENCES", b"REFERENC\xffS"),
        "end": data[:-PAGE_SIZE],
        "text": data.replace(b"garbled", b"garb\xffed"),
    }
    database_path.write_bytes(corrupt_data_by_region[region])


@pytest.mark.parametrize("region", ["header", "schema", "end"])
@pytest.mark.parametrize("has_backup", [True, False])
def test_restore_recovers_rows_when_sqlite_cannot_open_file(data_directory, clock, region, has_backup):
    add_and_answer_card(data_directory, clock, "in the backup")
    add_and_answer_card(data_directory, clock, "after it")
    expected_cards = load_checked_cards(data_directory, clock)
    database_path = data_directory / "collection.sqlite"
    with closing(sqlite3.connect(database_path)) as connection:
        connection.executescript("CREATE TABLE last AS SELECT zeroblob(99999)")  # Fills the last pages.
    corrupt_bytes(database_path, region)
    if not has_backup:
        shutil.rmtree(data_directory / "backups")
    with pytest.raises(FlashmtError, match=r"damaged.*flashmt restore"):
        load_checked_cards(data_directory, clock)
    restore_result = restore_collection(data_directory, clock=clock)
    assert load_checked_cards(data_directory, clock) == expected_cards
    assert not restore_result.has_unreadable_rows
    assert (restore_result.backup_path is not None) == has_backup


@pytest.mark.slow
def test_restore_recovers_events_between_corrupt_pages(data_directory, clock):
    add_and_answer_card(data_directory, clock, "word")
    with (
        flashmt.open(data_directory, clock=clock) as collection,
        collection.learner().context.db.transaction(),
    ):
        for _ in range(500):
            collection.learner().answer(next(collection.learner().cards()), 3, seconds=0x7E7E / 1000)
    data = bytearray((database_path := data_directory / "collection.sqlite").read_bytes())
    # The duration 0x7E7E ms is stored as b"~~", which identifies the event table's leaf pages.
    leaf_offsets = [
        offset
        for offset in range(0, len(data), PAGE_SIZE)
        if data[offset] == TABLE_LEAF_PAGE_TYPE and data.count(b"~~", offset, offset + PAGE_SIZE) > 20
    ]
    assert len(leaf_offsets) > 5
    lost_row_count = 0
    for offset in leaf_offsets[1], leaf_offsets[-2]:
        lost_row_count += int.from_bytes(data[offset + 3 : offset + 5])  # The page header's cell count.
        data[offset : offset + PAGE_SIZE] = bytes(PAGE_SIZE)
    database_path.write_bytes(data)
    restore_result = restore_collection(data_directory, clock=clock)
    assert restore_result.recovered_event_count == 500 - lost_row_count
    assert restore_result.has_unreadable_rows


def test_unexpected_error_is_attributed_to_corruption(data_directory, clock, run_cli):
    add_and_answer_card(data_directory, clock, "word")
    with closing(sqlite3.connect(data_directory / "collection.sqlite")) as connection:
        connection.executescript("UPDATE note SET note_type_id = 1")
    result = run_cli("cards")
    assert "flashmt restore" in result.stderr
    assert "Traceback" not in result.stderr


def test_invalid_utf8_is_detected_before_backup(data_directory, clock):
    add_and_answer_card(data_directory, clock, "garbled")
    corrupt_bytes(data_directory / "collection.sqlite", "text")
    clock.advance_time(days=1)
    with flashmt.open(data_directory, clock=clock) as collection:
        for operation in (
            collection.check,
            collection.back_up_if_due,
            lambda: [*collection.learner().cards()],
        ):
            with pytest.raises(FlashmtError, match="damaged"):
                operation()
    restore_collection(data_directory, clock=clock)
    assert load_checked_cards(data_directory, clock)[0].front == "garbled"


def test_backup_retention_and_order_tolerate_wrong_clock(collection, data_directory, clock):
    for days in [3000] + [1] * 7 + [-3000] + [1] * 2:
        clock.advance_time(days=days)
        collection.notes.add("words", str(clock()), "meaning")
        collection.back_up_if_due()
    collection.close()
    current_backups = sorted((data_directory / "backups").glob("2026-*"))
    os.utime(current_backups[-1], (0, 0))
    assert len(current_backups) == 3
    assert restore_collection(data_directory, clock=clock).backup_path == current_backups[-1]


def test_archive_is_restored_exactly(data_directory, clock, tmp_path):
    add_and_answer_card(data_directory, clock, "word")
    (data_directory / "media").mkdir()
    (data_directory / "media" / "ñ.mp3").write_bytes(b"sound")
    create_archive(data_directory, tmp_path / "all.flashmt")
    other_directory = tmp_path / "elsewhere"
    add_and_answer_card(other_directory, clock, "replaced")
    (other_directory / "media").mkdir()
    (other_directory / "media" / "ñ.mp3").write_bytes(b"other")
    restore_result = restore_collection(other_directory, tmp_path / "all.flashmt", clock)
    assert (restore_result.replaced_path.parent / "media" / "ñ.mp3").read_bytes() == b"other"
    assert load_checked_cards(other_directory, clock) == load_checked_cards(data_directory, clock)
    assert (other_directory / "media" / "ñ.mp3").read_bytes() == b"sound"


@pytest.mark.parametrize("name", ["bad.flashmt", "bad.sqlite", "deck.apkg"])
def test_restore_changes_nothing_when_backup_is_invalid(data_directory, clock, tmp_path, name):
    add_and_answer_card(data_directory, clock, "word")
    expected_cards = load_checked_cards(data_directory, clock)
    (tmp_path / name).write_bytes(b"PK and then nothing of use" * 50)
    with pytest.raises(FlashmtError, match=f"{name} is (damaged|not a backup)"):
        restore_collection(data_directory, tmp_path / name)
    assert load_checked_cards(data_directory, clock) == expected_cards


def test_restore_is_refused_while_collection_is_open(collection, learner, data_directory):
    collection.back_up_if_due()
    with pytest.raises(FlashmtError, match="open in another program"):
        restore_collection(data_directory)
