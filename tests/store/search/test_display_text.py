import sqlite3
from contextlib import closing

import pytest

from flashmt.store.note_content import build_search_text, derive_text_key
from flashmt.store.search.text import build_display_text


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ("Łyżka\x1fIŞIK ışık", "lyzka\x1fisik isik"),
        ("aujourd’hui, „Œuf“, smør\xadbrød", 'aujourd\'hui, "oeuf", smorbrod'),
        ("{{c1::vino {{c2::<b>tin</b>to}}}}\x1f", "vino tinto\x1f"),
        ("{{c1::vino::drink}} tinto\x1fx", "vino tinto\x1fx\x1e\x1f\x1fdrink"),
        ("{{c1::image-occlusion:rect:left=.1}}", ""),
        ("hola [sound:hola.mp3]<img src=a.png>", "hola"),
        ("私[わたし]は 食[た]べる\x1feat", "私は食べる\x1feat\x1eわたしはたべる\x1f"),
        ("<ruby>飲<rp>(</rp><rt class=a>の</rt><rp>)</rp></ruby>む", "飲む\x1eのむ"),
        ("你[nǐ]好[hǎo]", "你好\x1enihao"),
        ("é a[i] 1[2]", "e a[i] 1[2]"),
    ],
)
def test_build_display_text_returns_text_as_shown(fields, expected_text):
    assert build_display_text(fields) == expected_text


def test_search_finds_new_text_after_edit(collection, learner):
    note = collection.notes.add("words", "łyżka", "spoon")
    assert learner.find("lyzka") == [*note.card_ids]
    collection.notes.edit(note.id, {"Front": "cuchara"})
    assert learner.find("lyzka") == []
    assert learner.find("cuchara") == [*note.card_ids]


def test_search_keeps_synced_columns(collection, learner):
    collection.notes.add("words", "łyżka", "spoon")
    db = learner.context.db
    marks = db.get_high_water_marks()
    learner.find("lyzka")
    search_text = build_search_text(["łyżka", "spoon"])
    assert db.fetch_rows("SELECT search, key FROM note") == [("łyzka\x1fspoon", derive_text_key(search_text))]
    assert db.get_high_water_marks() == marks


def test_search_finds_text_while_another_process_writes(collection, learner):
    note = collection.notes.add("words", "łyżka", "spoon")
    with closing(sqlite3.connect(learner.context.db.path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert learner.find("lyzka") == [*note.card_ids]


def test_search_finds_synced_edit(create_device, tmp_path):
    desktop, laptop = create_device(), create_device()
    desktop.notes.add("words", "łyżka", "spoon")
    (tmp_path / "target").mkdir()
    desktop.run_sync(tmp_path / "target")
    laptop.run_sync(tmp_path / "target")
    assert len(laptop.learner.find("lyzka")) == 1
    desktop.edit_note("łyżka", Front="łódka")
    desktop.run_sync()
    laptop.run_sync()
    assert [card.front for card in laptop.learner.cards("lodka -lyzka")] == ["łódka"]
