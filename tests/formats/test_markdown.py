"""Reading of Markdown decks."""

from datetime import date

import pytest

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import ReadOptions
from flashmt.formats.flat_notes import FlatNote
from flashmt.formats.markdown.hashcards import iter_hashcards_lines
from flashmt.formats.markdown.reader import read_markdown
from flashmt.rendering.fields import split_fields
from tests.support.note_files import read_front_answer_pairs, read_test_bundle, render_bundle_cards


@pytest.fixture
def write_markdown(tmp_path):
    def write_file(text):
        (tmp_path / "note.md").write_text(text)
        return tmp_path / "note.md"

    return write_file


def test_hashcards_reads_basic_and_cloze_blocks(write_markdown):
    path = write_markdown(
        '---\nname = "German"\n---\n\nQ: der *Hund*\nA: dog,\nhound\n\n---\n\n# Grammar\n\n'
        "C: [Ich] habe [Hunger]. See [this](http://example.com).\n\n"
        "Q: code\nA:\n```\nQ: no card\n```\nQ: alone\n"
    )
    assert read_front_answer_pairs(path) == [
        ("der Hund", "dog,\nhound"),
        ("[...] habe Hunger. See this.", "Ich"),
        ("Ich habe [...]. See this.", "Hunger"),
        ("code", "Q: no card"),
    ]
    assert {card.deck_name for card in read_test_bundle(path).cards} == {"German"}
    assert list(map(str, read_test_bundle(path).skipped_notices)) == ["line 20: has no answer: alone"]


def test_hashcards_is_detected_without_suffix():
    assert read_front_answer_pairs("Q: gato\nA: cat\n") == [("gato", "cat")]


def test_obsidian_reads_cards_with_schedules(write_markdown):
    bundle = read_test_bundle(
        write_markdown(
            "#flashcards/spanish/nouns\n\nSome prose with `std::vector`.\n\n"
            "- perro::[[Dog|dog]]\ngato:::cat ^a1b2c3\n"
            "<!--SR:!2026-03-01,30,250!2000-01-01,1,250-->\n\n"
            "Two\nlines\n?\n**an** answer\n\n==Ich== habe ==Hunger==\n"
        )
    )
    assert [(card.front.text, card.answer) for card in render_bundle_cards(bundle)] == [
        ("perro", "dog"),
        ("gato", "cat"),
        ("cat", "gato"),
        ("Two\nlines", "an answer"),
        ("[...] habe Hunger", "Ich"),
        ("Ich habe [...]", "Hunger"),
    ]
    assert {card.deck_name for card in bundle.cards} == {"spanish::nouns"}
    assert [schedule[:3] for schedule in bundle.schedules] == [(1, date(2026, 3, 1).toordinal(), 30)]


def test_media_is_limited_to_media_files_under_source_directory(tmp_path):
    (tmp_path / "deck" / "img").mkdir(parents=True)
    for name in ("deck/img/cat.png", "deck/secret.txt", "private.png"):
        (tmp_path / name).write_bytes(b"x")
    (path := tmp_path / "deck" / "note.md").write_text(
        "Q: ![](img/cat.png)\nA: ![](../private.png) ![](secret.txt)"
    )
    assert list(read_test_bundle(path).media_openers) == ["img/cat.png"]


@pytest.mark.parametrize("text", ["3. Oktober", "1984.", "- ar", "give <somebody> a hand", r"$a*b*\{c\}$"])
def test_answer_is_unchanged_when_it_resembles_markup(text):
    assert read_front_answer_pairs(f"Q: x\nA: {text}\n") == [("x", text)]


def test_list_items_become_cards(write_markdown):
    path = write_markdown("# Spanish\n\n- **perro**: dog\n- **gato:** *cat*\n1. casa – house\n")
    assert read_front_answer_pairs(path) == [("perro", "dog"), ("gato", "cat"), ("casa", "house")]


def test_reader_rejects_text_without_cards(write_markdown):
    with pytest.raises(FlashmtError, match="no cards"):
        read_test_bundle(write_markdown("# Diary\n\nIt rained, all day.\n"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is [std::vector].", ("It is [...].", "std::vector")),
        ("It is [`a::b`].", ("It is [...].", "a::b")),
        ("So [$e^{-x^{2}}$]", ("So [...]", "$e^{-x^{2}}$")),
        ("$e^{[x^{2}]}$", ("$e^{[...]}$", "x^{2}")),
        ("The [verb](s)", ("The [...](s)", "verb")),
        ("[amig](o/a)", ("[...](o/a)", "amig")),
        ("See [this](http://example.com)", ("See [...](http://example.com)", "this")),
        (r"Key: [`\[`]", ("Key: [...]", "[")),
    ],
)
def test_hashcards_deletion_is_whole_and_survives_export(text, expected):
    assert read_front_answer_pairs(f"C: {text}") == [expected]
    front = split_fields(read_test_bundle(f"C: {text}").notes[0].fields)[0]
    exported_text = "\n".join(iter_hashcards_lines([FlatNote(front, "", {}, "", "deck")]))
    assert read_front_answer_pairs(exported_text) == [expected]


def test_display_math_is_kept_as_written():
    math = "$$\na_1 *b* \\\\\n- \\{c\\} & d_2\n$$"
    assert read_front_answer_pairs(f"Q: x\nA: {math}\nQ: y\nA: `$$a\\b$$`") == [
        ("x", math),
        ("y", "$$a\\b$$"),
    ]


@pytest.mark.parametrize(
    ("page", "reference", "filenames", "is_found"),
    [
        ("note.md", "@/a.png", ["a.png"], True),
        ("decks/note.md", "@/img/a.png", ["img/a.png", "hashcards.db"], True),
        ("decks/note.md", "@/../a.png", ["a.png"], False),
        ("pages/note.md", "../assets/a.png", ["assets/a.png"], True),
        ("pages/note.md", "../assets/../a.png", ["a.png", "assets/b.png"], False),
    ],
)
def test_media_is_found_only_within_collection(tmp_path, page, reference, filenames, is_found):
    for name in (page, *filenames):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"Q: ![]({reference})\nA: x")
    assert (reference in read_test_bundle(tmp_path / page).media_openers) == is_found


FSRS_ENTRY = "!fsrs,2026-03-01T12:00:00.000,30,30.5,5.1,2,4,0,0,2026-01-30T12:00:00.000Z"


@pytest.mark.parametrize(
    ("suffix", "card_indices"),
    [
        (f"\n<!--SR:{FSRS_ENTRY}!2026-03-01,30,250-->", [2, 3]),
        (f" <!--SR:!fsrs,2026-03-01T12:00:00.000Z,0,0,0,0,0,0,0,-{FSRS_ENTRY}-->", [3]),
        ("\n<!--SR:!invalid!01-03-2026,30,250-->", [3]),
        (f"\n> [!sr|card-metadata] \n>  <!--SR:{FSRS_ENTRY}-->", [2]),
        ("\n\nProse.\n<!--SR:!2026-03-01,30,250-->", []),
    ],
)
def test_obsidian_schedule_applies_to_its_own_card(write_markdown, suffix, card_indices):
    bundle = read_test_bundle(write_markdown(f"- a - b\n- c - d\n\ngato\n??\ncat{suffix}"))
    assert split_fields(bundle.notes[2].fields) == ["gato", "cat"]
    expected = [(index, date(2026, 3, 1).toordinal(), 30) for index in card_indices]
    assert [schedule[:3] for schedule in bundle.schedules] == expected


@pytest.mark.parametrize(
    "comment", ["<!-- a::b -->", "<!--\na::b\n\nc\n?\nd\n-->", "Text <!-- a::b -->", "Text <!--\na::b\n-->"]
)
def test_obsidian_card_in_comment_is_not_imported(write_markdown, comment):
    assert read_front_answer_pairs(write_markdown(f"{comment}\ngato::cat")) == [("gato", "cat")]


def test_logseq_reads_blocks_with_schedules_and_tags():
    bundle = read_test_bundle(
        "title:: Spanish\n\n- Lesson: animals\n  collapsed:: true\n"
        "\t- ## el [[perro]] #card #noun\n\t  card-last-interval:: 29.6\n"
        "\t  card-next-schedule:: 2026-03-01T12:00:00.000\n"
        "\t\t- dog\n\t\t  id:: 67715a6c-c1fd-4702-9ae9-481c4032493c\n"
        "\t\t- plural [[card]]\n\t\t  card-next-schedule:: nil\n\t\t\t- perros\n"
        "- {{cloze Ich\\\\I}} habe {{cloze Hunger}} #card\n- About #cardboard\n"
    )
    assert [(card.front.text, card.answer) for card in render_bundle_cards(bundle)] == [
        ("el perro", "dog\nplural"),
        ("plural", "perros"),
        ("[I] habe [...]", "Ich, Hunger"),
    ]
    assert [note.tags for note in bundle.notes] == ["noun", "", ""]
    assert [schedule[:3] for schedule in bundle.schedules] == [(0, date(2026, 3, 1).toordinal(), 30)]
    assert [notice.line for notice in bundle.skipped_notices] == [1, 3, 4, 14]


def test_text_is_not_normalized():
    bundle = read_markdown("Q: \ufa46\nA: *e\u0301*\n\n\ufa46::*e\u0301*", "words", ReadOptions())
    assert [split_fields(note.fields) for note in bundle.notes] == [["\ufa46", "<em>e\u0301</em>"]] * 2
