"""Reading of packages and collections that the `anki` library creates."""

import json
import sqlite3
import zipfile
from compression import zstd
from datetime import UTC, datetime, timedelta

import pytest

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import INTERVAL_PSEUDO_RATING, RESET_PSEUDO_RATING
from flashmt.formats.limits import BYTES_PER_MB
from tests.support.note_files import read_front_answer_pairs, read_test_bundle

START_MS = 1_700_000_000_000
MS_PER_DAY = 86_400_000


@pytest.fixture
def anki(create_anki_collection):
    anki = create_anki_collection()
    anki.add_note("uno[sound:uno.mp3]", "one", deck="Spanish::Numbers", tags=["easy"])
    anki.collection.media.write_data("uno.mp3", b"sound")
    return anki


def copy_package(path, **changes):
    """Copy a package. Each change is a member's new bytes, a function of its bytes, or None to remove it."""
    with (
        zipfile.ZipFile(path) as source,
        zipfile.ZipFile(copy_path := path.with_stem("copy"), "w", zipfile.ZIP_DEFLATED) as target,
    ):
        members = {name: source.read(name) for name in source.namelist()}
        for name, change in changes.items():
            members[name] = change(members[name]) if callable(change) else change
        for name, data in members.items():
            if data is not None:
                target.writestr(name, data)
    return copy_path


def build_database_editor(script):
    """Return a function that runs the SQL `script` on a serialised database."""

    def edit_database(data):
        db = sqlite3.connect(":memory:")
        # Bytes 18 and 19 select WAL mode, which an in-memory database does not support.
        db.deserialize(data[:18] + b"\1\1" + data[20:])
        db.executescript(script)
        return db.serialize()

    return edit_database


@pytest.mark.parametrize("version", [1, 2, 3, "colpkg", "profile"])
def test_reader_reads_every_anki_format(anki, version):
    if version == "profile":
        path = anki.directory / "collection.anki2"  # Anki still has it open.
    elif version == "colpkg":
        anki.collection.export_collection_package(
            str(path := anki.directory / "all.colpkg"), True, legacy=False
        )
    else:
        path = anki.export_package(legacy=version < 3)
    if version == 1:
        database = zipfile.ZipFile(path).read("collection.anki21")
        path = copy_package(path, **{"meta": None, "collection.anki21": None, "collection.anki2": database})
    bundle = read_test_bundle(path)
    assert read_front_answer_pairs(path) == [("uno", "one")]
    assert bundle.cards[0].deck_name == "Spanish::Numbers"
    assert bundle.notes[0].tags == "easy"
    assert list(bundle.media_openers) == ["uno.mp3"]
    assert bundle.is_possibly_shared == (path.suffix == ".apkg")


def test_review_log_keeps_only_answers_and_resets(anki):
    rows = [
        (3, 1, 2500, 20),
        (0, 4, 0, 0),
        (1, 0, 0, 0),
        (3, 3, 0, 0),
        (4, 3, 2500, 1),
        (0, 5, 2500, 0),
        (0, 4, 2500, 0),
    ]
    anki.add_revlog_rows(
        anki.list_cards()[0].id,
        *((START_MS + day * MS_PER_DAY, *row) for day, row in enumerate(rows)),
        type=2,
        queue=2,
        due=9,
        ivl=5,
    )
    bundle = read_test_bundle(anki.export_package())
    assert bundle.review_log["rating"].tolist() == [INTERVAL_PSEUDO_RATING, 3, RESET_PSEUDO_RATING, 1, 4]
    assert bundle.review_log[0].tolist() == (0, START_MS - 20 * MS_PER_DAY, INTERVAL_PSEUDO_RATING, 20)
    due = datetime.fromtimestamp(anki.collection.crt, UTC) + timedelta(9)
    assert bundle.schedules == [(0, due.toordinal(), 5, START_MS + 6 * MS_PER_DAY)]


def test_learning_ratings_are_shifted_for_v1_scheduler(anki):
    anki.add_revlog_rows(
        anki.list_cards()[0].id,
        (START_MS, 2, 0, 0, 0),
        (START_MS + 1, 3, 0, 0, 0),
        (START_MS + MS_PER_DAY, 2, 1, 2500, 1),
        type=2,
        queue=2,
    )
    path = anki.export_package(legacy=True)
    v1_path = copy_package(path, **{"collection.anki21": build_database_editor("UPDATE col SET conf = '{}'")})
    assert read_test_bundle(path).review_log["rating"].tolist() == [2, 3, 2]
    assert read_test_bundle(v1_path).review_log["rating"].tolist() == [3, 4, 2]


def test_card_keeps_original_schedule_when_in_filtered_deck(anki):
    card = anki.list_cards()[0]
    anki.add_revlog_rows(
        card.id,
        type=2,
        queue=2,
        ivl=3,
        due=-100_000,
        odue=4,
        odid=card.did,
        did=anki.collection.decks.new_filtered("F"),
    )
    bundle = read_test_bundle(anki.directory / "collection.anki2")
    assert bundle.cards[0].deck_name == "Spanish::Numbers"
    assert bundle.schedules[0].due_day == datetime.fromtimestamp(anki.collection.crt, UTC).toordinal() + 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"meta": b"\x08\x09"}, "newer Anki"),
        ({"meta": b"\x08\x03"}, "collection.anki21b is missing"),
        ({"collection.anki21": b"nonsense" * 200}, "damaged"),
        ({"collection.anki21": lambda data: data[:9000]}, "damaged"),
        ({"collection.anki21": build_database_editor("DELETE FROM cards")}, "no cards"),
        ({"collection.anki21": build_database_editor("UPDATE col SET models = '[1]'")}, "damaged"),
        (
            {"collection.anki21": build_database_editor("DROP TABLE revlog; CREATE VIEW revlog AS SELECT 1")},
            "not an Anki",
        ),
        ({"media": json.dumps([1]).encode()}, "media manifest"),
    ],
)
def test_reader_names_cause_when_package_is_corrupt(anki, changes, message):
    with pytest.raises(FlashmtError, match=message):
        read_test_bundle(copy_package(anki.export_package(legacy=True), **changes))


def test_package_is_rejected_when_compression_ratio_exceeds_limit(anki, monkeypatch):
    monkeypatch.setattr("flashmt.formats.limits._MIN_RATIO_CHECK_BYTES", BYTES_PER_MB)
    compressed_zeros = zstd.compress(bytes(20 * BYTES_PER_MB))
    with pytest.raises(FlashmtError, match="200 times"):
        read_test_bundle(copy_package(anki.export_package(), **{"collection.anki21b": compressed_zeros}))
    with pytest.raises(FlashmtError, match="200 times"):
        read_test_bundle(copy_package(anki.export_package(legacy=True), **{"0": bytes(20 * BYTES_PER_MB)}))
