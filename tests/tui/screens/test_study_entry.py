import json

import pytest

from flashmt.tui.session import StudySession


@pytest.fixture
def nouns_deck(collection, tmp_path):
    rows = "front,back,example,translation\nel ojo,eye,Abre los ojos.,Open your eyes.\n"
    (tmp_path / "nouns.csv").write_text(rows)
    collection.import_file(tmp_path / "nouns.csv", "Spanish::Nouns", language="es")


def find_row(driver, text):
    return next(index for index, line in enumerate(driver.screen_lines) if text in line)


@pytest.mark.slow
async def test_revealed_card_is_entry_below_unmoved_word(open_app, learner, nouns_deck):
    async with open_app(StudySession(learner)) as driver:
        word_row = find_row(driver, "el ojo")
        await driver.reveal_answer()
        assert find_row(driver, "el ojo") == word_row
        example_strip = driver.screen_strips[find_row(driver, "Open your eyes.") - 1]
        assert [segment.text for segment in example_strip if segment.style.underline] == ["ojos"]
        assert "example" not in driver.screen_text


@pytest.mark.slow
async def test_gap_option_asks_typed_form_in_example(open_app, learner, nouns_deck):
    async with open_app() as driver:
        await driver.run_shortcut("Options")
        await driver.select_option("Ask words", "as a gap in their example")
        await driver.select_option("Type answers", "yes")
        await driver.submit_dialog()
        await driver.open_route("study")
        assert "Abre los [...]." in driver.screen_text
        assert "ojo" not in driver.screen_text
        await driver.submit_text("ojos")
        assert "✓" in driver.screen_text


def test_gap_option_keeps_recognition_card_when_deck_asks_both_ways(learner, nouns_deck):
    learner.choices.set("Spanish", gap=True, direction="both")
    assert sorted(card.front.split("\n")[0] for card in learner.cards()) == ["Abre los [...].", "el ojo"]


def test_options_command_sets_gap_for_sub_decks(run_cli):
    run_cli("add", "el ojo", "eye", "--deck", "Spanish::Nouns")
    run_cli("options", "Spanish", "--gap")
    assert json.loads(run_cli("options", "Spanish::Nouns", "--json").stdout)["gap"] is True
    assert json.loads(run_cli("options", "Spanish::Nouns", "--no-gap", "--json").stdout)["gap"] is False


@pytest.mark.slow
async def test_browser_lists_word_when_deck_asks_gaps(open_app, learner, nouns_deck):
    learner.choices.set("Spanish", gap=True)
    async with open_app() as driver:
        await driver.open_card_list()
        assert "el ojo" in driver.screen_text
        assert "[...]" not in driver.screen_text
