from datetime import timedelta

import pytest

from flashmt.study.learner import Learner
from flashmt.tui.session import DrillSession

FIRST_ROW_LINE_INDEX = 6


@pytest.mark.slow
async def test_search_updates_results_and_preview_on_each_key(open_app, collection, word_ids):
    collection.notes.add("日本語", "図書館", "library", ["place"])
    async with open_app() as driver:
        await driver.open_route("browse")
        assert "13 cards" in driver.screen_text
        await driver.type_text("書")
        assert "1 card " in driver.screen_text
        assert "日本語 #place" in driver.screen_text
        await driver.press_keys("enter", "enter")
        assert driver.screen_name == "EditNoteDialog"


async def test_search_displays_inline_hint_while_query_is_invalid(open_app, word_ids):
    async with open_app() as driver:
        await driver.open_route("browse")
        await driver.type_text("is:ne")
        assert "not a state" in driver.screen_text
        assert not driver.notification_text
        await driver.type_text("w")
        assert "not a state" not in driver.screen_text


@pytest.mark.slow
async def test_results_sort_by_key_and_by_header_click(open_app, learner, word_ids):
    learner.set_due(word_ids[5:6], learner.today + timedelta(1))
    async with open_app() as driver:
        await driver.open_card_list()
        await driver.run_shortcut("Sort")
        await driver.run_shortcut("Reverse")
        assert "Front↓" in driver.screen_text
        assert "word9" in driver.screen_lines[FIRST_ROW_LINE_INDEX]
        await driver.click_text("Due")
        assert "word5" in driver.screen_lines[FIRST_ROW_LINE_INDEX]
        assert "tomorrow" in driver.screen_lines[FIRST_ROW_LINE_INDEX]


@pytest.mark.slow
async def test_long_list_loads_only_visible_cards_and_edits_all(
    open_app, collection, learner, tmp_path, monkeypatch
):
    (tmp_path / "large.csv").write_text("".join(f"w{index},meaning{index}\n" for index in range(3000)))
    collection.import_file(tmp_path / "large.csv")
    loaded_ids = []
    original_cards = Learner.cards

    def record_loaded_ids(self, card_ids):
        loaded_ids.extend(card_ids)
        return original_cards(self, card_ids)

    monkeypatch.setattr(Learner, "cards", record_loaded_ids)
    async with open_app() as driver:
        await driver.open_card_list()
        await driver.press_keys("end")
        assert "meaning2999" in driver.screen_text
        assert len(loaded_ids) < 100
        await driver.run_shortcut("Mark all")
        await driver.run_shortcut("Tag")
        await driver.submit_text("all")
        assert len(learner.find("tag:all")) == 3000
        assert driver.screen_name == "BrowserScreen"


@pytest.mark.slow
async def test_flag_keys_toggle_flag_and_undo_restores_it(open_app, learner, word_ids):
    async with open_app() as driver:
        await driver.open_card_list()
        await driver.press_keys("ctrl+2")
        assert "orange" in driver.screen_lines[FIRST_ROW_LINE_INDEX]
        assert "Front and back · Forward · orange flag" in driver.screen_text
        await driver.press_keys("2")
        assert learner.find("-flag:0") == []
        await driver.press_keys("u", "down", "ctrl+underscore")
    assert [card.flag for card in learner.cards(word_ids[:3])] == [2, 7, 0]


def test_drill_from_query_applies_deck_and_suspension_to_every_alternative(collection, learner, word_ids):
    collection.notes.add("other", "word3", "meaning3")
    learner.suspend(word_ids[4:5])
    session = DrillSession.from_query(learner, "word2 or word3 or word4", deck="words")
    assert [*session._pending_card_ids] == word_ids[2:4]
