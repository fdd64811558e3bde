import threading
from datetime import timedelta

import pytest

from flashmt.study.schedule import Schedule
from flashmt.tui import background_tasks
from flashmt.tui.session import StudySession


@pytest.fixture
def short_poll_interval(monkeypatch):
    monkeypatch.setattr(background_tasks, "POLL_INTERVAL_SECONDS", 0.05)


async def test_study_continues_while_plan_is_pending(open_app, learner, word_ids, monkeypatch):
    plan_allowed_event = threading.Event()
    original_plan = Schedule.plan
    monkeypatch.setattr(Schedule, "plan", lambda self: plan_allowed_event.wait(30) and original_plan(self))
    async with open_app(StudySession(learner), wait_until_idle=False) as driver:
        await driver.wait_for_text("word0")
        await driver.pilot.press("space", "3")
        await driver.wait_for_text("word1")
        assert learner.schedule.stale
        plan_allowed_event.set()
        await driver.wait_until(lambda: not learner.schedule.stale)
        await driver.wait_until_idle()
        assert "word1" in driver.screen_text


async def test_maintenance_creates_daily_backup(open_app, collection, word_ids, short_poll_interval):
    async with open_app() as driver:
        await driver.wait_until(lambda: any(collection.folder.glob("backups/????-??-??.sqlite")))


async def test_maintenance_requests_fit(open_app, collection, word_ids, short_poll_interval, monkeypatch):
    fit_requested_event = threading.Event()
    monkeypatch.setattr(collection.fits, "start_if_due", fit_requested_event.set)
    async with open_app() as driver:
        await driver.wait_until(fit_requested_event.is_set)


@pytest.mark.slow
async def test_poll_displays_message_when_fit_ends(
    open_app, collection, week_of_reviews, short_poll_interval, monkeypatch
):
    monkeypatch.setattr(collection.fits, "start_if_due", lambda: None)
    async with open_app() as driver:
        collection.fit()
        message = collection.fits.status().message
        assert message
        await driver.wait_until(lambda: driver.notification_text == message)


@pytest.mark.slow
async def test_goal_change_warns_when_budget_leaves_deck_no_time(open_app, collection, learner, word_ids):
    collection.notes.add("later", "uno", "one")
    learner.set_goal("words", exam=learner.today + timedelta(8))
    async with open_app() as driver:
        await driver.open_route("week")
        await driver.submit_text("0.1")
        assert "no time for “later”" in driver.notification_text
        assert "The exam forecast for “words” has dropped" in driver.notification_text
