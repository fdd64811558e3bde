import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.text import Text

from flashmt.tui.bidi_text import BidiRenderer
from flashmt.tui.session import StudySession

RENDERER = BidiRenderer("flashmt")


async def test_hebrew_is_reordered_for_display_only(open_app, collection, learner):
    collection.notes.add("hebrew", "שלום!", "hello")
    async with open_app(StudySession(learner)) as driver:
        driver.app.update_settings(right_to_left="flashmt")
        await driver.reveal_answer()
        assert "!םולש" in driver.screen_text
    assert learner.next_card().front == "שלום!"


@pytest.mark.slow
async def test_typed_hebrew_is_reordered_unless_cursor_is_inside(open_app, collection, learner):
    collection.notes.add("hebrew", "hello", "שלום")
    learner.choices.set("hebrew", typed=True)
    async with open_app(StudySession(learner)) as driver:
        driver.app.update_settings(right_to_left="flashmt")
        await driver.type_text("שלום")
        assert "םולש" in driver.screen_text
        await driver.press_keys("left")
        assert "שלום" in driver.screen_text


def test_reorder_line_shapes_arabic_and_keeps_vowels_and_styles():
    line = RENDERER.reorder_line(Text.assemble(("بَ", "bold"), "ا (12)"))
    assert line.plain == "(12) \ufe8e\ufe91\u064e"
    assert [line.plain[span.start : span.end] for span in line.spans] == ["\ufe91\u064e"]


def test_reorder_line_changes_nothing_when_terminal_supports_bidi(monkeypatch):
    monkeypatch.setenv("VTE_VERSION", "7600")
    assert BidiRenderer("auto").reorder_line(Text("שלום!")).plain == "שלום!"


@pytest.mark.parametrize(
    ("text", "width", "expected"), [("日本語", 6, "日本語"), ("日本語", 5, "日本…"), ("ป่าป่าป่า", 4, "ป่าป่…")]
)
def test_render_cell_truncates_at_grapheme_boundary(text, width, expected):
    assert RENDERER.render_cell(text, width).plain == expected


@pytest.mark.slow
@example("0000\u200d\u061b", 4)
@given(st.text() | st.text("aשلاَ ()1\u2066\u202e\u200d\t\n日"), st.integers(1, 30))
def test_render_cell_fits_width_without_control_characters(text, width):
    cell = RENDERER.render_cell(text, width).plain
    assert cell_len(cell) <= width
    assert not any(unicodedata.category(character) == "Cc" for character in cell)


@pytest.mark.slow
async def test_table_columns_align_in_every_script(open_app, collection):
    fronts = ["日本語", "abcdef", "ป่า", "cafe\u0301", "مَرْحَبًا", "नमस्ते", "長い言葉" * 12]
    for front in fronts:
        collection.notes.add("mixed", front, front)
    async with open_app() as driver:
        await driver.open_card_list()
        await driver.press_keys("end")
        assert {cell_len(line) for line in driver.screen_lines} == {80}
        rows = [line for line in driver.screen_lines if " new " in line]
        assert len(rows) == len(fronts)
        assert len({cell_len(row.partition(" new ")[0]) for row in rows}) == 1
