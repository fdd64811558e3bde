import pytest


@pytest.mark.slow
async def test_field_mapping_changes_front_of_displayed_card(open_app, collection, tmp_path):
    (tmp_path / "words.csv").write_text("front,back,reading\n猫,cat,ねこ\n")
    collection.import_file(tmp_path / "words.csv")
    async with open_app() as driver:
        await driver.open_route("study")
        await driver.run_shortcut("Fields")
        await driver.select_option("Front", "reading: ねこ")
        await driver.submit_dialog()
        assert "ねこ" in driver.screen_text
        assert "猫" not in driver.screen_text
        await driver.run_shortcut("Fields")
        front_line, answer_line, extra_line = driver.screen_lines[8:11]
        assert "reading: ねこ" in front_line
        assert "back: cat" in answer_line
        assert "reading: ねこ" in extra_line
