from datetime import date

import pytest

from flashmt.rating import Rating
from flashmt.tui.app import FlashmtApp
from tests.support.app_driver import AppDriver


@pytest.mark.slow
async def test_report_and_lesson_include_member_who_joined_in_app(open_app, postgres, create_device, learner):
    teacher = create_device("teacher")
    teacher.add_cards(5)
    classroom = teacher.learner.classes.set_up(postgres.create_database(), "Spanish 1")
    classroom.publish("words", exam=date(2026, 3, 1))
    [(_, invitation_url)] = classroom.invite(["Ana"])
    async with open_app() as driver:
        await driver.open_route("join")
        await driver.type_text(invitation_url)
        assert "postgresql" not in driver.screen_text
        assert "•••" in driver.screen_text
        await driver.submit_dialog()
        assert "teacher will see" in driver.screen_text
        assert not learner.classes.list_joined_names()
        await driver.submit_dialog()
        await driver.go_back()
        await driver.open_route("study")
        await driver.answer_cards(Rating.GOOD)
        await driver.open_route("sync")
        assert learner.classes.list_joined_names() == ["Spanish 1"]

    app = FlashmtApp(teacher.collection, teacher.learner)
    async with app.run_test() as pilot:
        driver = AppDriver(app, pilot)
        await driver.open_route("class")
        assert "Ana" in driver.screen_text
        assert "1/5" in driver.screen_text
        await driver.run_shortcut("Plan a lesson")
        await driver.type_text("2")
        await driver.select_option("In", "words")
        await driver.submit_dialog()
        assert "2 words" in driver.screen_text
        assert "Mean exam recall" in driver.screen_text
