"""Markdown files that mix styles: each line is in the right card, is structure, or is listed as skipped."""

import itertools
import random
import re

import pytest

from flashmt.errors import FlashmtError
from flashmt.formats.bundle import ReadOptions
from flashmt.formats.markdown.reader import read_markdown
from flashmt.rendering.fields import split_fields
from tests.support.note_files import render_bundle_cards

TABLE = "| es | en |\n|---|---|\n| gato | cat |\n| casa | house |\n"
LIST = "- gato - cat\n- casa - house\n"
WORD_PAIRS = [("gato", "cat"), ("casa", "house")]

# In a template, each Fn is a word of the front of note n, each Bn of its back, and each X of a skipped line.
TEMPLATES = [
    "Q: F1\nA: B1",
    "Q: F1\n\nF1\nA: B1\n\nB1 and more.\n<!-- tags: noun -->\n---",
    "Q: F1\nA:\n````\n```\nQ: B1::B1\n\n````\n---",
    "Q: F1\nA: $$\nB1 \\\\ B1\n$$\n---",
    "C: F1 [F1]",
    "Q: X\nX",
    "F1::B1\n- F2:::B2 ^a1b2c3",
    "F1::B1\n> [!sr|card-metadata]\n> <!--SR:!2026-03-01,30,250-->",
    "F1\nF1\n?\nB1\nB1\n<!--SR:!2026-03-01,30,250-->",
    "F1::B1\nF2\n??\nB2\nB2\nF3::B3",
    "F1 ==F1==\nF1",
    "| es | en |\n|---|---|\n| F1 | B1 |\n| X | |\n| F2 | B2 |",
    "- F1 - B1\n- **F2**: B2",
    "- F1 #card\n  card-repeats:: 2\n  example:: X\n\t- B1\n\t\t- B1\n- F2 {{cloze F2}} #card",
    "- X\n\t- F1 [[card]]\n\t\t- B1\n\t- X #card",
    "<!--\nX::X\n\nQ: X\nA: X\n-->",
    "# Heading\nX, and X.\n\n~~~\nX::X\n```\n\n- X #card\n~~~",
    "# Heading\n``` X ```\nF1::B1",
    "#flashcards/deck\nX::\n- X\n- X",
    "created:: 2026-01-01 X",
]
STRUCTURE_PATTERN = re.compile(
    r"[QAC]:|\?\??|---|# .*|#flashcards.*|\| es .*|\|---.*|`+|(?:A: )?\$\$|.*(?:<!--.*-->|card-).*"
)


def read_bundle(text, **options):
    return read_markdown(text, "words", ReadOptions(**options))


def read_pairs(text):
    return [(card.front.text, card.answer) for card in render_bundle_cards(read_bundle(text))]


def get_skipped_lines(text):
    return [notice.line for notice in read_bundle(text).skipped_notices]


def find_words(text):
    return re.findall(r"w\d+w", text)


def generate_file(rng):
    """Return a file, the expected words of each note's front and back, and the expected skipped words."""
    counter = itertools.count()
    sections = ["---\ntags: [flashcards]\n---", "first::card"]
    notes = {}
    skipped_words = set()

    def generate_word(match):
        word = f"w{next(counter)}w"
        if match[0] == "X":
            skipped_words.add(word)
        else:
            notes.setdefault((len(sections), match[2]), ([], []))[match[1] == "B"].append(word)
        return word

    for template in rng.choices(TEMPLATES, k=rng.randint(1, 8)):
        sections.append(re.sub(r"([FB])(\d)|X", generate_word, template))
    return "\n\n".join(sections), list(notes.values()), skipped_words


def test_reader_accounts_for_each_line_of_mixed_files():
    rng = random.Random(0)
    for _ in range(400):
        text, expected_notes, skipped_words = generate_file(rng)
        bundle = read_bundle(text)
        notes = [tuple(map(find_words, split_fields(note.fields))) for note in bundle.notes[1:]]
        skipped_lines = {notice.line for notice in bundle.skipped_notices}
        assert notes == expected_notes, text
        for number, line in enumerate(text.split("\n")[5:], 6):
            if words := find_words(line):
                assert (number in skipped_lines) == (words[0] in skipped_words), text
            elif line and not STRUCTURE_PATTERN.fullmatch(line):
                assert number in skipped_lines, text


@pytest.mark.slow
def test_reader_loses_no_word_when_lines_are_shuffled():
    rng = random.Random(1)
    for _ in range(600):
        lines = generate_file(rng)[0].split("\n")[3:]
        rng.shuffle(lines)
        lines = ["first::card", "", *(line for line in lines if not line.startswith("|---"))]
        bundle = read_bundle("\n".join(lines))
        note_words = {word for note in bundle.notes for word in find_words(note.fields)}
        skipped_lines = {notice.line for notice in bundle.skipped_notices}
        for number, line in enumerate(lines, 1):
            assert number in skipped_lines or note_words >= {*find_words(line)}, "\n".join(lines)


@pytest.mark.parametrize(
    "other_style",
    [
        TABLE,
        LIST,
        "gato::cat\ncasa::house",
        "gato\n?\ncat\n\ncasa::house",
        "- gato #card\n\t- cat\n- casa: house",
    ],
)
@pytest.mark.parametrize("first_card", ["Q: perro\nA: dog", "perro::dog", "- perro #card\n\t- dog"])
def test_styles_keep_file_order_when_mixed(first_card, other_style):
    assert read_pairs(f"{first_card}\n\n{other_style}") == [("perro", "dog"), *WORD_PAIRS]


@pytest.mark.parametrize(
    "answer",
    [
        "A container.\n\nstd::vector grows",
        "A trait.\n\nIt is in fmt::Display for most types.",
        f"These:\n\n{TABLE}",
        f"There are two.\n\n{LIST}",
        "to be\n\n| person | form |\n|---|---|\n| yo | soy |\n| tú | eres |",
        "dog\n\nIt is ==masculine==.",
    ],
)
def test_hashcards_answer_keeps_paragraphs_that_resemble_cards(answer):
    bundle = read_bundle(f"Q: ser\nA: {answer}")
    assert len(bundle.notes) == 1
    assert not bundle.skipped_notices


def test_hashcards_answer_reports_list_that_it_absorbs():
    assert [notice.line for notice in read_bundle(f"Q: x\nA: There are two.\n\n{LIST}").notices] == [4]


@pytest.mark.parametrize("word_list", [TABLE, LIST])
@pytest.mark.parametrize(
    "text",
    ["Remember: ==gender==.", "mood:: happy", "**Source**:: [[Book]]", "I read it [rating:: 5] today."],
)
def test_highlights_and_fields_are_skipped_beside_word_list(text, word_list):
    assert read_pairs(f"{text}\n\n{word_list}") == WORD_PAIRS
    assert get_skipped_lines(f"{text}\n\n{word_list}") == [1]


@pytest.mark.parametrize("separator", ["\n", "\n\n"])
def test_spaced_inline_cards_are_not_properties(separator):
    text = "created:: 2026-01-01\n\n" + separator.join(["gato:: cat", "title:: título", "casa:: house"])
    assert read_pairs(text) == [("gato", "cat"), ("title", "título"), ("casa", "house")]


def test_highlights_are_deletions_without_tag_when_file_is_mostly_cards():
    assert read_pairs("# German\n\n==Ich== habe Hunger.") == [("[...] habe Hunger.", "Ich")]


@pytest.mark.parametrize(
    "item",
    ["**gato** `cat`", "**gato** *cat*", "gato -> cat", "gato：cat", "==gato== - [[cat]]"],
)
def test_list_item_is_pair_with_other_separators(item):
    assert read_pairs(f"- {item}\n- casa - house") == WORD_PAIRS


@pytest.mark.parametrize(
    "code",
    [
        "````\n```\na::b\n````",
        "```\n~~~\na::b\n```",
        "```\n``` x\n\na::b\n    ```\na::b\n```",
        "- ```\n  a::b\n  ```",
        "- x\n  ```\n  a::b",
        "> ```\n> a::b",
        "    ```",
        "``a::b ` c``",
        "$$\na::b\n$$",
    ],
)
def test_code_follows_commonmark(code):
    assert read_pairs(f"gato::cat\n\n{code}\n\ncasa::house") == WORD_PAIRS


def test_unclosed_fence_ends_with_its_hashcards_side():
    assert read_pairs("Q: gato\nA:\n```\ncat\nQ: casa\nA: house") == WORD_PAIRS


def test_cards_between_rules_are_not_front_matter():
    assert read_pairs("---\ngato::cat\n---\ncasa::house") == WORD_PAIRS


def test_tables_and_lists_follow_deck_tags():
    bundle = read_bundle(f"#flashcards/a\n{TABLE}\n#flashcards/b\n{LIST}")
    assert [card.deck_name for card in bundle.cards] == ["a", "a", "b", "b"]


def test_reader_rejects_prose_with_highlight_and_qualified_name():
    with pytest.raises(FlashmtError, match="prose"):
        read_bundle("# Diary\n\nIt ==rained== all day.\n\nWe stayed in.\n\nI read about std::vector.\n")


def test_reader_rejects_unknown_column_in_mixed_file():
    with pytest.raises(FlashmtError, match="fr"):
        read_bundle(f"perro::dog\n\n{TABLE}", front="fr")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("date:: fecha\nperro:: dog", [("date", "fecha"), ("perro", "dog")]),
        ("author:: autor\n\nperro:: dog", [("author", "autor"), ("perro", "dog")]),
        ("author:: Ana\nmood:: good\n\nperro::dog", [("perro", "dog")]),
        ("$$::x\ny::$$", [("$$", "x"), ("y", "$$")]),
        ("Q: gato\nA: cat\ncasa::house", WORD_PAIRS),
        ("- gato - cat\n  - it purrs\n- casa - house\n  - it is old", WORD_PAIRS),
        ("- **gato** cat\n- `casa` house\n- **ir** to go", [*WORD_PAIRS, ("ir", "to go")]),
        ("- **Always** check the gender\n- **Never** skip days\n\ngato::cat\ncasa::house", WORD_PAIRS),
        ("- gato #card\n  ```\n  - x\n  ```\n\t- ```\n\t  cat\n\t  ```", [("gato\n- x", "cat")]),
    ],
)
def test_reader_resolves_ambiguous_lines_by_context(text, expected):
    assert read_pairs(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "# Lesson 1 - nouns\n\ngato - cat\ncasa - house\n",
        "**gato** — cat\n\n**casa** — house\n",
        "gato\tcat\ncasa\thouse\n",
        "These are from Monday.\nLearn them well.\n\ngato = cat\ncasa = house\n",
    ],
)
def test_reader_reads_pairs_without_bullets(text):
    cards = render_bundle_cards(read_markdown(text, "words", ReadOptions()))
    assert [(card.front.text, card.answer) for card in cards] == WORD_PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "Author: Ana\nStatus: draft\n",
        "We left early - it was raining.\nNobody came - not even Ana.\n",
        "Monday - market\n\nWe bought fruit.\n\nTuesday - beach\n\nIt was windy.\n",
    ],
)
def test_reader_rejects_prose_that_resembles_pairs(text):
    with pytest.raises(FlashmtError, match="prose"):
        read_markdown(text, "words", ReadOptions())
