"""What mining changes in the collection, through the API and the command."""

import json

import pytest

from flashmt.dictionary.library import MissingDictionaryError
from flashmt.errors import FlashmtError
from flashmt.rating import Rating
from flashmt.store.decks import list_decks
from flashmt.store.notes import get_note_rows
from flashmt.store.occurrences import sum_shared_occurrences
from flashmt.store.words import load_note_words
from tests.support.books import add_dictionary, build_epub, write_kindle_database

pytestmark = pytest.mark.slow  # Each process loads the lemmatizer's table and the word frequencies.

TEXT = "Der Hund schläft. Der Hund sieht die Katze."


def read_counts(learner, deck_name="Buch"):
    """Return the occurrences of each front in the text of `deck_name`, wherever its note is."""
    db = learner.context.db
    decks = list_decks(db)
    [deck] = [deck for deck in decks if deck.name == deck_name]
    words = load_note_words(db, [deck.id for deck in decks])
    counts = dict(sum_shared_occurrences([deck]))
    own_notes = get_note_rows(db, [word.note_id for word in words if word.deck_id == deck.id])
    counts |= {note.id: note.occurrences for note in own_notes}
    return {word.word: counts[word.note_id] for word in words if word.note_id in counts}


def find_card(learner, front):
    return next(card for card in learner.cards() if card.front == front)


def import_words(collection, tmp_path, rows, language="de"):
    path = tmp_path / "old.tsv"
    path.write_text(rows)
    collection.import_file(path, language=language, native_language="en")


def test_mined_card_has_article_meaning_and_sentence(mine_text, learner):
    mine_text(TEXT)

    card = find_card(learner, "die Katze")
    assert (card.front, card.back.split("\n")[0]) == ("die Katze", "cat")
    assert "Der Hund sieht die Katze." in card.back
    assert read_counts(learner) == {"der": 3, "der Hund": 2, "schlafen": 1, "sehen": 1, "die Katze": 1}


@pytest.mark.parametrize("options", [{}, {"dry_run": True, "deck": "Other"}], ids=["again", "dry run"])
def test_repeated_mining_changes_nothing(collection, mine_text, learner, tmp_path, options):
    import_words(collection, tmp_path, "Katze\tcat\nTür\tdoor\n")
    mine_text(TEXT)
    marks = learner.context.db.get_high_water_marks()

    mine_text(TEXT, **options)

    assert learner.context.db.get_high_water_marks() == marks


@pytest.mark.parametrize("front", ["der Hund", "Hund, -e", "Hunde", "der hund"])
def test_word_in_another_deck_counts_toward_the_text(collection, mine_text, learner, tmp_path, front):
    import_words(collection, tmp_path, f"{front}\thound\nTür\tdoor\n")

    summary = mine_text(TEXT)

    assert (summary.notes, summary.existing) == (4, 1)
    assert read_counts(learner)[front] == 2


def test_word_of_another_language_or_case_is_not_the_same_word(collection, mine_text, tmp_path):
    import_words(collection, tmp_path, "hund\tdog\nkatt\tcat\n", language="sv")
    mine_text("Sie essen.", deck="Other")

    assert mine_text("Der Hund sieht das Essen.").existing == 0


def test_word_that_only_the_collection_has_is_counted(collection, mine_text, learner, tmp_path):
    import_words(collection, tmp_path, "bellen\tto bark\nTür\tdoor\n")

    mine_text("Der Hund bellt.")

    assert read_counts(learner)["bellen"] == 1


def test_second_text_adds_counts_and_undo_reverts_them(collection, mine_text, learner, tmp_path):
    import_words(collection, tmp_path, "Katze\tcat\nTür\tdoor\n")
    mine_text(TEXT)
    first_counts = read_counts(learner)
    expected_counts = first_counts | {"der": 6, "der Hund": 3, "sehen": 2, "Katze": 2, "der Köter": 1}

    for _ in range(2):
        mine_text("Der Köter, der Hund sieht die Katze.")
        assert read_counts(learner) == expected_counts
        collection.undo_import()
        assert read_counts(learner) == first_counts


def test_answers_raise_the_coverage(mine_text, learner):
    text = "Morsche Truhen schmiegen."
    coverage = mine_text(text).preview.coverage
    while card := learner.next_card():
        learner.answer(card, Rating.EASY, 3)

    assert mine_text(text, dry_run=True).preview.coverage > coverage + 0.2


def test_markup_in_a_text_stays_text(mine_text, learner):
    mine_text("Die Katze <i>schläft</i> [sound:1] \x1b[31mnicht in [dem] Garten.")

    assert (
        "Die Katze <i>schläft</i> [\u2060sound:1] nicht in [dem] Garten."
        in find_card(learner, "die Katze").back
    )


def test_excluded_words_get_no_note(collection, mine_text):
    preview = mine_text(TEXT, dry_run=True).preview

    assert collection.mining.add_words(preview, excluded=["der", "Hund"]).notes == 3


def test_stale_preview_adds_no_word_twice(collection, mine_text):
    preview = mine_text(TEXT, dry_run=True).preview
    collection.mining.add_words(preview)

    assert collection.mining.add_words(preview).notes == 0


def test_kindle_list_gives_only_the_words_looked_up(collection, mine_text, learner, tmp_path):
    lookups = [
        ("steht", "stehen", "de", "Der Hund schläft. Er steht früh auf."),
        ("Truhen", "Truhe", "de", None),
        ("Hand", "hand", "en", "A hand."),
    ]
    collection.mining.mine_file(write_kindle_database(tmp_path / "vocab.db", lookups))
    collection.mining.mine_file(
        write_kindle_database(tmp_path / "later.db", [*lookups, ("Tür", "", "de", "")])
    )

    assert read_counts(learner, "Kindle") == {"aufstehen": 1, "die Truhe": 1, "die Tür": 1}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Xyzzy plugh.", {}, "None of its words"),
        ("Xyzzy plugh.", {"language": None}, "--language"),
        (TEXT, {"deck": "old"}, "is in Swedish"),
        (TEXT, {"deck": "old", "dry_run": True}, "is in Swedish"),
        ("The old man and his dog would never have come here in the night.", {}, "seems to be in English"),
    ],
)
def test_unsuitable_text_is_rejected_without_a_change(
    collection, mine_text, learner, tmp_path, text, options, message
):
    import_words(collection, tmp_path, "hund\tdog\nkatt\tcat\n", language="sv")
    marks = learner.context.db.get_high_water_marks()

    with pytest.raises(FlashmtError, match=message):
        mine_text(text, **options)

    assert learner.context.db.get_high_water_marks() == marks


def test_mining_without_a_dictionary_says_how_to_get_one(mine_text):
    with pytest.raises(MissingDictionaryError, match="flashmt dictionary add"):
        mine_text("El perro duerme.", language="es")


def test_two_devices_that_mine_one_text_share_its_notes(create_device, tmp_path):
    path = tmp_path / "Buch.txt"
    path.write_text(TEXT)
    devices = create_device(), create_device()
    for device in devices:
        add_dictionary(device.collection)
        device.collection.mining.mine_file(path, language="de", learner=device.learner)
    expected_counts = read_counts(devices[0].learner)

    (tmp_path / "remote").mkdir()
    for device in (*devices, devices[0]):
        device.run_sync(str(tmp_path / "remote"))

    assert len(devices[0].learner.find("")) == 5
    assert read_counts(devices[0].learner) == expected_counts


def test_mine_command_previews_and_then_adds_a_book(collection, mine_text, run_cli, tmp_path):
    path = tmp_path / "book.epub"
    path.write_bytes(build_epub(f"<p>{TEXT}</p>"))

    dry_run_output = run_cli("mine", path, "--dry-run").stdout
    result = json.loads(run_cli("mine", path, "--json").stdout)

    assert "would add 5 notes" in dry_run_output
    assert "would understand about" in dry_run_output
    assert (result["deck"], result["language"], result["notes"]) == ("Ein Buch", "de", 5)


@pytest.mark.parametrize("name", ["book.epub", "film.srt", "page.html", "novel.txt", "vocab.db"])
def test_import_points_to_mine(collection, tmp_path, name):
    path = tmp_path / name
    contents = {
        "book.epub": build_epub("<p>Eins.</p>"),
        "film.srt": b"1\n00:00:01,000 --> 00:00:02,000\nHallo.\n",
        "page.html": b"<!doctype html><p>Hallo.</p>",
        "novel.txt": b"Der Hund schlief den ganzen Tag in dem Garten, und niemand sah ihn dort.\n" * 3,
    }
    if name in contents:
        path.write_bytes(contents[name])
    else:
        write_kindle_database(path, [])

    with pytest.raises(FlashmtError, match="flashmt mine"):
        collection.import_file(path)
