import time

from flashmt.tui.dialogs.progress import ProgressDialog


async def test_progress_dialog_cancels_job_on_escape(open_app, word_ids):
    results = []

    def report_until_cancelled(report):
        while True:
            report("Counting", 0.25)
            time.sleep(0.01)

    async with open_app() as driver:
        driver.app.push_screen(ProgressDialog("Work", report_until_cancelled, results.append))
        await driver.wait_for_text("Counting")
        assert "25%" in driver.screen_text
        await driver.go_back()
        assert driver.screen_name == "DecksScreen"
        assert driver.notification_text == "Stopped."
        assert not results
