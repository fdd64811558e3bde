"""Text that the writers export reads back unchanged, whatever the cells contain."""

import io
import random

import pytest

from flashmt.formats.flat_notes import FlatNote
from flashmt.formats.markdown.hashcards import iter_hashcards_lines
from flashmt.formats.tables.delimited_writer import write_delimited_text
from flashmt.rendering.fields import convert_text_to_html
from flashmt.rendering.notetype import BASIC_NOTE_TYPE
from flashmt.rendering.renderer import render_card
from tests.support.note_files import read_front_answer_pairs

AMBIGUOUS_ROWS = {
    "number signs": [('|}]<;1"=', "#"), ("#", "a"), *[("1", "1")] * 7, ("a", "1")],
    "column names": [("word", "meaning"), ("question", "answer"), ("Spanish", "English")],
    "header row": [("uno", "one"), ("front", "back")],
    "hashcards syntax": [("x\nQ: a", "y\nA: b")],
    "tabs": [("a\tb\tc", "d\te")] * 30,
    "ids": [("1", "w1"), ("2", "w2"), ("3", "w3")],
}
TEXT_FRAGMENTS = [*"ab 1.é,;\t\n\"'#=-+*_`[]<>&|\\:{}~!()", "front", "back", "deck", "id", "Q: ", "A: "]


def export_text(rows, format_name):
    notes = [FlatNote(*map(convert_text_to_html, row), {}, "", "deck") for row in rows]
    if format_name == "markdown":
        return "\n".join(iter_hashcards_lines(notes))
    file = io.StringIO()
    write_delimited_text(notes, file, "," if format_name == "csv" else "\t")
    return file.getvalue()


def assert_round_trip(rows, format_name):
    cards = [render_card(BASIC_NOTE_TYPE, [*map(convert_text_to_html, row)], 0) for row in rows]
    expected = [(card.front.text, card.answer) for card in cards]
    assert read_front_answer_pairs(export_text(rows, format_name)) == expected


@pytest.mark.parametrize("format_name", ["csv", "tsv", "markdown"])
@pytest.mark.parametrize("rows", AMBIGUOUS_ROWS.values(), ids=AMBIGUOUS_ROWS)
def test_export_reads_back_unchanged_when_cells_resemble_structure(rows, format_name):
    assert_round_trip(rows, format_name)


@pytest.mark.parametrize("format_name", ["csv", "tsv", "markdown"])
def test_export_reads_back_unchanged_for_random_text(format_name):
    rng = random.Random(0)

    def generate_text():
        return "".join(rng.choices(TEXT_FRAGMENTS, k=rng.randint(1, 6))).strip() or "#"

    for _ in range(150):
        assert_round_trip([(generate_text(), generate_text()) for _ in range(4)], format_name)
