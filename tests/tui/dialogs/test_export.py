import pytest


@pytest.mark.slow
async def test_export_dialog_stays_open_after_error(open_app, word_ids, tmp_path):
    async with open_app() as driver:
        await driver.open_route("export")
        await driver.submit_text(str(tmp_path / "words.cs"))
        assert driver.screen_name == "ExportDialog"
        assert "✗" in driver.screen_text
        await driver.submit_text(["end", "v"])
        assert driver.screen_name == "DecksScreen"
    assert "meaning11" in (tmp_path / "words.csv").read_text()
