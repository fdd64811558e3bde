import asyncio
from contextlib import asynccontextmanager

import pytest

from flashmt.rating import Rating
from flashmt.tui.app import FlashmtApp
from tests.support.app_driver import AppDriver


@pytest.fixture(autouse=True)
async def eager_task_factory():
    """Set the task factory that `App.run` sets and `App.run_test` does not."""
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)


@pytest.fixture
def open_app(collection, learner):
    """Return a context manager that runs the app, optionally on `session`, and yields its `AppDriver`."""

    @asynccontextmanager
    async def open_app(session=None, size=(80, 24), wait_until_idle=True):
        app = FlashmtApp(collection, learner, session)
        async with app.run_test(size=size) as pilot:
            driver = AppDriver(app, pilot)
            if wait_until_idle:
                await driver.wait_until_idle()
            yield driver

    return open_app


@pytest.fixture
def week_of_reviews(learner, word_ids, clock):
    """Study for seven days, failing the first review of word0 on each day."""
    for _ in range(7):
        answered_ids = set()
        while card := learner.next_card():
            is_failure = card.id == word_ids[0] and card.id not in answered_ids
            learner.answer(card, Rating.AGAIN if is_failure else Rating.GOOD, 6)
            answered_ids.add(card.id)
        clock.advance_time(days=1)
