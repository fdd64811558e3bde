"""Exports, and round trips through flashmt and Anki."""

import csv
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import flashmt
from flashmt.errors import FlashmtError
from tests.support.note_files import read_front_answer_pairs

START_MS = 1_700_000_000_000
DAY_MS = 86_400_000
SPECIAL_TEXTS = [
    "=1+1",
    "-ar",
    "'=x",
    "#tag",
    "# title",
    "a, b; c",
    '"q"',
    "1. one\nQ: two\n\n---",
    "*a* [b] `c` \\",
    "<b>x</b> &amp;",
]


def count_rendered_cards(collection):
    return Counter((card.deck, card.front, card.back, card.tags) for card in collection.learner().cards())


@pytest.fixture
def mixed_collection(collection, tmp_path, create_anki_collection):
    for text in SPECIAL_TEXTS:
        collection.notes.add("Odd::Text", text, text + " back", ["odd"])
    collection.notes.add("Gaps", "{{c1::Ich}} habe {{c2::Hunger}}", "extra")
    collection.notes.add("Gaps", "{{c1::Du::who}} [hast] {{c1::Durst}}")
    (tmp_path / "list.csv").write_text("word,meaning,example\nperro,dog,Mi <b>perro</b>.\ngato,cat,\n")
    collection.import_file(tmp_path / "list.csv", reverse=True)
    anki = create_anki_collection()
    anki.add_note(
        "uno[sound:uno.mp3]",
        "<ul><li>one</li><li>a</li><li>an</li></ul>",
        note_type="Basic (and reversed card)",
    )
    collection.import_file(anki.export_package())
    return collection


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".md", ".apkg"])
def test_export_round_trip_preserves_cards(mixed_collection, tmp_path, suffix):
    mixed_collection.export_file(path := tmp_path / f"out{suffix}")
    with flashmt.open(tmp_path / "elsewhere") as other_collection:
        other_collection.import_file(path)
        assert count_rendered_cards(other_collection) == count_rendered_cards(mixed_collection)
    summary = mixed_collection.import_file(path)
    assert (summary.cards, summary.updated, summary.skipped) == (0, 0, [])


TEXT_STRATEGY = st.text(
    st.sampled_from("ab 1.é,;\t\n\"'#=-+*_`[]<>&|\\:{}~!()"), min_size=1, max_size=12
).filter(str.strip)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(TEXT_STRATEGY, TEXT_STRATEGY), min_size=10, max_size=20))
def test_text_export_round_trip_preserves_arbitrary_text(collection, tmp_path, rows):
    with collection.learner().context.db.transaction():
        for name in collection.decks.names():
            collection.decks.delete(name)
        for front, back in rows:
            collection.notes.add("Deck", front, back)
    for name in "out.csv", "out.md":
        collection.export_file(tmp_path / name)
        assert read_front_answer_pairs(tmp_path / name) == [
            (card.front, card.back) for card in collection.learner().cards()
        ]


def test_csv_export_escapes_spreadsheet_formulas(mixed_collection, tmp_path):
    mixed_collection.notes.add("=deck", "a", "@b", ["+tag"])
    mixed_collection.export_file(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)


def test_anki_round_trip_preserves_content_and_history(collection, learner, create_anki_collection, tmp_path):
    source_anki = create_anki_collection()
    target_anki = create_anki_collection()
    reviewed_id, suspended_id = source_anki.add_note(
        "uno", "<img src='ü b.png'>", note_type="Basic (and reversed card)", deck="A::B", tags=["t"]
    ).card_ids()
    source_anki.add_note("{{c1::a}} {{c3::b}}", "[sound:c.mp3]", note_type="Cloze", deck="C")
    for name in "ü b.png", "c.mp3":
        source_anki.collection.media.write_data(name, name.encode())
    answers = [
        (START_MS, 3, 0, 0, 0),
        (START_MS + 1, 0, 4, 0, 0),
        (START_MS + DAY_MS, 1, 0, 0, 0),
        (START_MS + 3 * DAY_MS, 4, 1, 2500, 2),
    ]
    source_anki.add_revlog_rows(
        reviewed_id, *answers, type=2, queue=2, due=source_anki.collection.sched.today + 12, ivl=20
    )
    source_anki.add_revlog_rows(suspended_id, queue=-1)
    collection.import_file(source_anki.export_package(), history_for=learner)
    collection.export_file(tmp_path / "out.apkg", history_of=learner)
    target_anki.import_package(tmp_path / "out.apkg")

    def read_anki_state(anki):
        anki_collection = anki.collection
        return (
            anki_collection.db.all("SELECT id, guid, flds, tags FROM notes ORDER BY id"),
            [
                (
                    card.id,
                    card.ord,
                    card.queue,
                    anki_collection.decks.name(card.did),
                    card.question(),
                    card.answer(),
                )
                for card in anki.list_cards()
            ],
            anki_collection.get_card(reviewed_id).due - anki_collection.sched.today,
            anki_collection.db.all("SELECT id, cid, ease, type FROM revlog ORDER BY id"),
            {file.name: file.read_bytes() for file in Path(anki_collection.media.dir()).iterdir()},
        )

    assert read_anki_state(target_anki) == read_anki_state(source_anki)


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Auckland"])
def test_anki_export_preserves_answers_and_due_days_across_time_zones(
    collection, learner, word_ids, create_anki_collection, tmp_path, set_time_zone, zone
):
    set_time_zone(zone)
    for card in learner.cards(word_ids[:3]):  # All in the same millisecond.
        learner.answer(card, 3, seconds=5)
    learner.answer(learner.card(word_ids[3]), 1)
    learner.undo()
    path = tmp_path / "out.apkg"
    assert collection.export_file(path, history_of=learner).reviews == 3
    assert collection.import_file(path, history_for=learner).reviews == 0
    set_time_zone("UTC")
    anki = create_anki_collection()
    anki.import_package(path)
    assert anki.collection.db.all("SELECT ease, time FROM revlog") == [[3, 5000]] * 3
    today = datetime.fromtimestamp(anki.collection.sched.day_cutoff, UTC).date() - timedelta(1)
    due = {
        card.note().fields[0]: today + timedelta(card.due - anki.collection.sched.today)
        for card in anki.list_cards()
        if card.type
    }
    assert due == {card.front: card.due for card in learner.cards(word_ids[:3])}
    anki.collection.fix_integrity()
    assert anki.collection.card_count() == len(word_ids)  # Anki generated no reverse cards.


def test_anki_export_updates_same_note_after_correction(collection, create_anki_collection, tmp_path):
    anki = create_anki_collection()
    for back in "dgo", "dog":
        (tmp_path / "words.tsv").write_text(f"perro\t{back}\n")
        collection.import_file(tmp_path / "words.tsv")
        collection.export_file(tmp_path / "out.apkg")
        anki.import_package(tmp_path / "out.apkg")
    assert [card.note().fields[:2] for card in anki.list_cards()] == [["perro", "dog"]]


def test_anki_export_includes_image_with_url_encoded_name(collection, create_anki_collection, tmp_path):
    (tmp_path / "ü b.png").write_bytes(b"x")
    (tmp_path / "note.md").write_text("Q: ![](<ü b.png>)\nA: x\n")
    collection.import_file(tmp_path / "note.md")
    collection.export_file(tmp_path / "out.apkg")
    anki = create_anki_collection()
    anki.import_package(tmp_path / "out.apkg")
    assert [file.name for file in Path(anki.collection.media.dir()).iterdir()] == ["ü b.png"]


@pytest.mark.parametrize("name", ["out.apkg", "out.csv", "out.md", "revlog.csv"])
def test_export_leaves_no_file_when_cancelled(collection, learner, word_ids, tmp_path, name):
    learner.answer(learner.card(word_ids[0]), 3)
    output_directory = tmp_path / "out"
    output_directory.mkdir()
    steps = []

    def cancel_on_second_step(step, fraction):
        steps.append(step)
        if len(steps) > 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        collection.export_file(output_directory / name, history_of=learner, report=cancel_on_second_step)
    assert not any(output_directory.iterdir())


def test_deck_export_omits_unrelated_cards_media_and_history(mixed_collection, learner, tmp_path):
    mixed_collection.media_directory.mkdir()
    (mixed_collection.media_directory / "private.png").write_bytes(b"x")
    learner.answer(next(learner.cards("deck:Gaps")), 3)
    summary = mixed_collection.export_file(tmp_path / "out.apkg", "gaps")
    assert (summary.cards, summary.reviews, summary.media) == (3, 0, 0)


def test_revlog_export_writes_ratings_durations_and_states(collection, learner, word_ids, clock, tmp_path):
    card = learner.card(word_ids[0])
    for rating, days in (3, 2), (1, 0), (3, 1):
        learner.answer(card, rating, seconds=2.5)
        clock.advance_time(days=days, minutes=1)
    learner.reset([card.id])
    learner.answer(card, 4)
    collection.export_file(tmp_path / "revlog.csv", history_of=learner)
    rows = list(csv.DictReader((tmp_path / "revlog.csv").read_text().splitlines()))
    assert [(row["review_rating"], row["review_duration"], row["review_state"]) for row in rows] == [
        ("3", "2500", "0"),
        ("1", "2500", "2"),
        ("3", "2500", "3"),
        ("4", "", "0"),
    ]


def test_export_replaces_only_earlier_export_without_overwrite(collection, word_ids, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("my only copy")
    with pytest.raises(FlashmtError, match="exists"):
        collection.export_file(path)
    assert path.read_text() == "my only copy"
    collection.export_file(path, overwrite=True)
    assert collection.export_file(path).cards == len(word_ids)


@pytest.mark.parametrize(
    ("name", "deck", "expected_message"),
    [
        ("a.pdf", None, "must end in"),
        ("a.csv", "wrods", "Did you mean"),
        ("revlog.csv", None, "no reviews"),
        ("a.flashmt", "words", "whole collection"),
        ("missing/a.csv", None, "Cannot write"),
    ],
)
def test_export_raises_without_leaving_file_for_invalid_arguments(
    collection, learner, word_ids, tmp_path, name, deck, expected_message
):
    output_directory = tmp_path / "out"
    output_directory.mkdir()
    with pytest.raises(FlashmtError, match=expected_message):
        collection.export_file(output_directory / name, deck, history_of=learner)
    assert not any(output_directory.iterdir())
