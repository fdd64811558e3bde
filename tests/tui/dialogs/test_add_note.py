import pytest

from tests.support.dictionaries import add_spanish_table
from tests.support.note_types import add_vocabulary_note, get_last_note_fields


@pytest.mark.slow
async def test_add_dialog_warns_while_front_is_duplicate(open_app, word_ids):
    async with open_app() as driver:
        await driver.open_route("add")
        await driver.type_text("Word3")
        assert "Already in words: word3 – meaning3" in driver.screen_text
        await driver.type_text("0")
        assert "Already" not in driver.screen_text


@pytest.mark.slow
async def test_add_dialog_requires_back_except_for_cloze(open_app, learner, word_ids):
    async with open_app() as driver:
        await driver.open_route("add")
        await driver.submit_text("word30")
        await driver.submit_dialog()
        assert "needs both" in driver.screen_text
        await driver.type_text([*"thirty", "enter"])
        assert "Added to words" in driver.screen_text
        await driver.submit_text("{{c1::Ich}} habe {{c2::Hunger}}")
        await driver.submit_dialog()
    assert [card.back for card in learner.cards()][12:] == ["thirty", "Ich habe Hunger", "Ich habe Hunger"]


@pytest.mark.slow
async def test_add_dialog_fills_all_fields_of_usual_type(open_app, collection, learner, tmp_path):
    add_vocabulary_note(collection)
    add_spanish_table(collection, tmp_path)
    collection.decks.set_languages("vocab", "es", "en")
    async with open_app() as driver:
        await driver.open_route("add")
        await driver.submit_text("casas")
        await driver.wait_for_text("house, home")
        await driver.focus_form_row("Id")
        await driver.submit_text("7")
    expected_fields = {("Id", "7"), ("Word", "la casa"), ("Meaning", "house, home")}
    assert get_last_note_fields(collection, learner).items() >= expected_fields


@pytest.mark.slow
async def test_add_dialog_keeps_text_when_type_changes(open_app, collection, learner):
    add_vocabulary_note(collection)
    async with open_app() as driver:
        await driver.open_route("add")
        await driver.type_text("uno")
        await driver.select_option("Type", "Front and back")
        assert "Reading" not in driver.screen_text
        await driver.focus_form_row("Back")
        await driver.submit_text("one")
    assert get_last_note_fields(collection, learner) == {"Front": "uno", "Back": "one"}
