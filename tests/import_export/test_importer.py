"""The import pipeline: counts, history, media, dry runs and cancellation."""

import csv
import json
import zipfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest

import flashmt
from flashmt import shipped
from flashmt.errors import FlashmtError
from flashmt.formats.media import sanitize_media_name
from flashmt.scheduler.memory_cache import MemoryCache

DAY_MS = 86_400_000
JAVASCRIPT_PACKAGES = ("anki21-jp-mining-note.apkg", "modern-cloze-overlapper.apkg")


@pytest.fixture
def anki(create_anki_collection, clock):
    """Three cards: one with a log, one with only a schedule, and a suspended new one."""
    anki = create_anki_collection()
    now_ms = int(clock().timestamp() * 1000)
    anki.collection.db.execute("UPDATE col SET crt = ?", now_ms // 1000 - 100 * 86_400)
    logged_id, scheduled_id, suspended_id = (
        anki.add_note(word, "x").card_ids()[0] for word in ("uno", "dos", "tres")
    )
    anki.add_revlog_rows(
        logged_id,
        (now_ms - 9 * DAY_MS, 3, 0, 0, 0),
        (now_ms - 6 * DAY_MS, 3, 1, 2500, 3),
        type=2,
        queue=2,
        ivl=10,
        due=104,
    )
    anki.add_revlog_rows(scheduled_id, type=2, queue=2, ivl=200, due=150)
    anki.add_revlog_rows(suspended_id, queue=-1)
    return anki


@pytest.mark.slow
def test_import_returns_expected_counts_for_public_decks(public_data_directory, collection, learner):
    with (public_data_directory / "decks" / "expected.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            summary = collection.import_file(
                public_data_directory / "decks" / row["file"], history_for=learner
            )
            expected_counts = [int(row[name] or 0) for name in ("notes", "cards", "media", "revlog")]
            assert [summary.notes, summary.cards, summary.media, summary.reviews] == expected_counts, row[
                "file"
            ]
            assert all(sample.rendered_card.front for sample in summary.preview_cards)
            assert all(sample.rendered_card.back for sample in summary.preview_cards)
            assert bool(summary.fallbacks) == (summary.filename in JAVASCRIPT_PACKAGES)


def test_import_reports_no_notices_for_starter_decks(collection):
    for path in sorted(set(shipped.DECKS.iterdir()) - {shipped.DECKS / "README.md"}):
        summary = collection.import_file(path)
        assert summary.cards > 200, path
        assert not summary.skipped + summary.remarks, path


def test_history_import_restores_schedules_idempotently(collection, learner, anki):
    assert collection.import_file(path := anki.export_package(), history_for=learner).reviews == 2
    cards_by_front = {card.front: card for card in learner.cards()}
    assert [(cards_by_front[word].reviews, cards_by_front[word].due) for word in ("uno", "dos")] == [
        (2, learner.today + timedelta(4)),
        (0, learner.today + timedelta(50)),
    ]
    assert cards_by_front["dos"].recall > 0.7
    assert cards_by_front["tres"].suspended
    row_counts = collection.check()
    assert collection.import_file(path, history_for=learner).reviews == 0
    assert collection.import_file(anki.directory / "collection.anki2", history_for=learner).reviews == 0
    assert collection.check() == row_counts


def test_history_import_restores_deferred_indexes(collection, learner, anki, monkeypatch):
    monkeypatch.setattr("flashmt.store.import_queries._MIN_ROW_COUNT_TO_DEFER_INDEXES", 100)
    anki.collection.db.transact(
        lambda: anki.add_revlog_rows(
            anki.list_cards()[1].id,
            *((10**12 + index * DAY_MS, 1 + index % 4, 1, 2500, 0) for index in range(250)),
        )
    )
    schema = sorted(learner.context.db.fetch_rows("SELECT name, sql FROM sqlite_master"))
    collection.import_file(anki.export_package(), history_for=learner)
    assert sorted(learner.context.db.fetch_rows("SELECT name, sql FROM sqlite_master")) == schema
    stored_rows = learner.context.db.fetch_rows(
        "SELECT time, rating, duration FROM event WHERE kind = 1 ORDER BY time"
    )
    assert list(map(list, stored_rows)) == anki.collection.db.all(
        "SELECT id, ease, time FROM revlog ORDER BY id"
    )


def test_history_import_adds_reviews_to_existing_cards(collection, learner, anki):
    summary = collection.import_file(path := anki.export_package())
    assert (summary.reviews, summary.file_review_count, summary.is_history_imported) == (0, 2, False)
    assert [card.due for card in learner.cards()] == [None] * 3
    summary = collection.import_file(path, history_for=learner)
    assert (summary.cards, summary.reviews) == (0, 2)
    assert [card.reviews for card in collection.learner("other").cards()] == [0] * 3


def test_history_import_keeps_daily_workload(collection, learner, create_anki_collection, clock):
    anki = create_anki_collection()
    anki.collection.db.execute("UPDATE col SET crt = ?", int(clock().timestamp()))
    anki.collection.db.transact(lambda: [anki.add_note(f"w{index}", "x") for index in range(300)])
    anki.collection.db.execute("UPDATE cards SET type = 2, queue = 2, ivl = 60, due = due % 60")
    collection.import_file(anki.export_package(), history_for=learner)
    learner.schedule.plan()
    assert len(learner.find("is:due")) <= 15  # Anki had 5 a day.


def test_dry_run_returns_same_summary_without_writing(collection, learner, anki):
    anki.add_note("<img src=a.png>", "picture")
    anki.collection.media.write_data("a.png", b"a")
    preview = collection.import_file(path := anki.export_package(), "Mine", history_for=learner, dry_run=True)
    assert collection.decks.names() == []
    assert not collection.media_directory.exists()
    assert preview == collection.import_file(path, "Mine", history_for=learner)
    assert (preview.decks, preview.media, len(preview.preview_cards)) == (["Mine"], 1, 4)


def test_deck_option_replaces_single_top_deck_or_nests_several(collection, create_anki_collection):
    anki = create_anki_collection()
    anki.add_note("uno", "one", deck="A::B")
    assert collection.import_file(anki.export_package(), "X", dry_run=True).decks == ["X::B"]
    anki.add_note("dos", "two", deck="C")
    assert collection.import_file(anki.export_package(), "X").decks == ["X::A::B", "X::C"]


@pytest.mark.parametrize(
    "step", ["Copying media", "Adding cards", "Adding the history", "Learning from the history"]
)
def test_import_rolls_back_when_cancelled(collection, learner, anki, step):
    anki.add_note("<img src=a.png>", "picture")
    anki.collection.media.write_data("a.png", b"a")

    def cancel_at_step(current_step, fraction):
        if current_step == step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        collection.import_file(anki.export_package(), history_for=learner, report=cancel_at_step)
    assert collection.decks.names() == []
    assert learner.find() == []
    assert list(collection.media_directory.glob("*")) == []


def test_import_rebuilds_memory_cache_outside_transaction(collection, learner, anki, monkeypatch):
    transaction_flags = []
    rebuild_from_log = MemoryCache.rebuild_from_log

    def record_rebuild(memory_cache):
        transaction_flags.append(learner.context.db.connection.in_transaction)
        return rebuild_from_log(memory_cache)

    monkeypatch.setattr(MemoryCache, "rebuild_from_log", record_rebuild)
    collection.import_file(anki.export_package(), history_for=learner)
    assert transaction_flags == [False]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), FlashmtError("The disk is full.")], ids=repr)
@pytest.mark.parametrize("next_action", ["next_card", "answer", "import"])
def test_import_history_is_replayed_on_next_use_when_rebuild_fails(
    collection, learner, word_ids, anki, data_directory, clock, monkeypatch, error, next_action
):
    learner.next_card()  # Stores a posterior for today, which the import must invalidate.
    anki.add_note("<img src=a.png>", "picture")
    anki.collection.media.write_data("a.png", b"a")
    path = anki.export_package()
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(MemoryCache, "rebuild_from_log", Mock(side_effect=error))
        collection.import_file(path, history_for=learner)
    assert (collection.media_directory / "a.png").exists()
    with flashmt.open(data_directory, clock=clock) as reopened:
        learner = reopened.learner()
        (card_id,) = learner.find("uno")
        expected_review_count = 2
        match next_action:
            case "next_card":
                learner.next_card()
            case "answer":
                learner.answer(learner.card(card_id), 3)
                expected_review_count += 1
            case "import":
                reopened.import_file(path, history_for=learner)
        assert learner.card(card_id).reviews == expected_review_count


def test_media_import_renames_file_when_name_collides(collection, learner, create_anki_collection):
    for word, name in ("perro", "a.mp3"), ("gato", "a.mp3"), ("pez", "A.mp3"):
        anki = create_anki_collection()
        anki.add_note(word, f"[sound:{name}]")
        Path(anki.collection.media.dir(), name).write_text(word)
        assert [collection.import_file(anki.export_package(f"{word}.apkg")).media for _ in range(2)] == [1, 0]
    for card in learner.cards():
        assert (collection.media_directory / card.rendered_card.back.sounds[0]).read_text() == card.front
    assert len({file.name.casefold() for file in collection.media_directory.iterdir()}) == 3


@pytest.mark.parametrize(
    "name", ["../../evil.png", "/tmp/evil.png", "..\\evil.png", "..", "CON.png", "é" * 300, "a\0b"]
)
def test_media_import_sanitizes_unsafe_names(collection, tmp_path, anki, name):
    with (
        zipfile.ZipFile(anki.export_package(legacy=True)) as valid_package,
        zipfile.ZipFile(tmp_path / "bad.apkg", "w") as modified_package,
    ):
        modified_package.writestr("collection.anki21", valid_package.read("collection.anki21"))
        modified_package.writestr("media", json.dumps({"0": name}))
        modified_package.writestr("0", "payload")
    collection.import_file(tmp_path / "bad.apkg")
    (file,) = collection.media_directory.iterdir()
    assert file.read_text() == "payload"
    assert sanitize_media_name(file.name) == file.name


def test_media_import_reports_missing_files(collection, tmp_path):
    (tmp_path / "a.mp3").write_bytes(b"sound")
    (tmp_path / "list.tsv").write_text("uno[sound:a.mp3]\tone\ndos[sound:b.mp3]\ttwo\n")
    summary = collection.import_file(tmp_path / "list.tsv")
    assert (summary.media, summary.remarks[0].text) == (1, "b.mp3")


def test_field_mapping_persists_across_imports(collection, learner, create_anki_collection):
    anki = create_anki_collection()
    anki.add_note_type(
        "Scripted", ["Key", "Word", "Reading", "Meaning"], ("<script>{{Word}}</script>", "{{Meaning}}")
    )
    anki.add_note("17", "猫", "ねこ", "cat", note_type="Scripted")
    (fallback,) = collection.import_file(path := anki.export_package()).fallbacks
    assert (fallback.front, fallback.back) == (("Word",), ("Meaning",))
    collection.import_file(path, front="reading", back="word")
    (card,) = learner.cards()
    assert (card.front, card.back) == ("ねこ", "猫")
    collection.notes.set_field_mapping(card.id, ["Meaning"], ["Word", "Reading"])
    assert collection.import_file(path).unchanged == 1
    assert (learner.card(card.id).front, learner.card(card.id).back) == ("cat", "猫\nねこ")
    with pytest.raises(FlashmtError, match="no field"):
        collection.notes.set_field_mapping(card.id, ["Nothing"], ["Word"])
