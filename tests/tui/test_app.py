import asyncio
import os
import subprocess
import sys

import pytest

from flashmt.tui.app import FlashmtApp
from flashmt.tui.routes import ROUTES
from flashmt.tui.session import StudySession
from tests.support.app_driver import AppDriver

LIST_FIRST_CARD_MODULES_SCRIPT = """
import sys, flashmt
from flashmt.tui.app import FlashmtApp
from flashmt.tui.background_tasks import BackgroundTasks
from flashmt.tui.session import StudySession

def exit_with_module_names(background_tasks):
    assert app.screen.card
    app.exit([*sys.modules])

BackgroundTasks.handle_screen_ready = exit_with_module_names
with flashmt.open() as collection:
    learner = collection.learner()
    app = FlashmtApp(collection, learner, StudySession(learner))
    print(*app.run(headless=True))
"""


async def test_open_app_uses_eager_task_factory(open_app):
    async with open_app():
        assert asyncio.get_running_loop().get_task_factory() is asyncio.eager_task_factory


@pytest.mark.slow
async def test_routes_open_when_collection_is_empty(open_app):
    async with open_app() as driver:
        for route_name in ROUTES:
            await driver.go_back()
            await driver.open_route("decks")
            await driver.open_route(route_name)
            if route_name == "class":
                assert "no class" in driver.notification_text
            elif route_name in ("gender", "placement"):
                assert "deck" in driver.notification_text
            elif route_name == "undo_import":
                assert "no import" in driver.notification_text
            else:
                assert (driver.screen_name == "DecksScreen") == (route_name == "decks")


@pytest.mark.parametrize("arguments", [(), ("study",)])
def test_launch_fails_without_terminal(run_cli, arguments):
    result = run_cli(*arguments)
    assert result.returncode == 1
    assert "needs a terminal" in result.stderr


def test_first_card_imports_no_heavy_module(word_ids, learner):
    output = subprocess.check_output([sys.executable, "-c", LIST_FIRST_CARD_MODULES_SCRIPT], text=True)
    module_names = set(output.split())
    assert not module_names & {"pymc", "scipy", "plotext", "alembic", "sqlalchemy", "PIL", "bidi"}
    screen_modules = {
        name.rpartition(".")[2] for name in module_names if name.startswith("flashmt.tui.screens.")
    }
    assert screen_modules == {"base", "study"}


def test_import_disables_kitty_keyboard_protocol():
    code = "import flashmt.tui.app, textual.constants; print(textual.constants.DISABLE_KITTY_KEY)"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TEXTUAL")}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "True\n"


async def test_app_uses_no_color_when_no_color_is_set(open_app, learner, word_ids, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with open_app(StudySession(learner)) as driver:
        await driver.reveal_answer()
        styles = {segment.style for strip in driver.screen_strips for segment in strip if segment.style}
        colors = {color for style in styles for color in (style.color, style.bgcolor) if color}
        assert all(color.is_default for color in colors)
        assert "▸ 3  Good ◂" in driver.screen_text


@pytest.mark.slow
async def test_screens_display_markup_and_escape_codes_literally(collection):
    text = "[/x][b]hi"
    collection.notes.add(text, f"{text}\x1b[2J", text, [text])
    learner = collection.learner(text)
    learner.answer(learner.next_card(), 1)
    keys_by_view = {
        "delete deck": ["x"],
        "deck options": ["o"],
        "rename deck": ["r"],
        "goal": ["g"],
        "learners": ["l"],
        "add note": ["a"],
        "browser": ["b"],
        "statistics": ["t"],
        "placement": ["p"],
        "revealed card": ["enter", "space"],
        "edit note": ["s", "e"],
        "card info": ["s", "i"],
    }
    app = FlashmtApp(collection, learner)
    async with app.run_test(notifications=True, size=(120, 40)) as pilot:
        driver = AppDriver(app, pilot)
        await driver.wait_until_idle()
        for view_name, keys in keys_by_view.items():
            await driver.press_keys(*keys)
            assert text in driver.screen_text, view_name
            assert "\x1b" not in driver.screen_text, view_name
            await driver.go_back()
            await driver.open_route("decks")
        app.notify(text * 2)
        await driver.wait_for_text(text * 2)
