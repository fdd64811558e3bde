import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from flashmt.tui.dialogs.progress import ProgressDialog
from flashmt.tui.workers import WorkerPool

MAX_STEP_COUNT = 3000


async def test_load_in_background_returns_before_callback_when_job_is_already_done(open_app, monkeypatch):
    original_submit = ThreadPoolExecutor.submit

    def submit_and_wait(*arguments):
        wait([future := original_submit(*arguments)])
        return future

    async with open_app() as driver:
        monkeypatch.setattr(ThreadPoolExecutor, "submit", submit_and_wait)
        results = []
        worker = driver.app.screen.load_in_background(lambda: 1, results.append)
        assert results == []
        await worker.wait()
        assert results == [1]


async def test_app_exit_cancels_job_and_rolls_back_only_its_open_transaction(
    open_app, collection, learner, word_ids
):
    steps = []
    worker_threads = []

    def write_notes(report):
        worker_threads.append(threading.current_thread())
        collection.notes.add("committed", "uno", "one")
        with learner.context.db.transaction():
            collection.notes.add("uncommitted", "dos", "two")
            for step in range(MAX_STEP_COUNT):
                steps.append(step)
                report("Writing", 0.5)
                time.sleep(0.01)

    async with open_app() as driver:
        driver.app.push_screen(ProgressDialog("Import", write_notes, lambda _: None))
        await driver.wait_until(lambda: steps)
    assert len(steps) < MAX_STEP_COUNT
    assert not worker_threads[0].is_alive()
    assert collection.decks.names() == ["committed", "words"]


async def test_stop_workers_waits_for_running_job_and_discards_queued_job(collection):
    pool = WorkerPool(collection)
    started_event = threading.Event()
    completed_jobs = []

    def run_without_progress():
        started_event.set()
        time.sleep(0.3)
        completed_jobs.append("running")

    running_task = asyncio.create_task(pool.run_job(run_without_progress))
    queued_task = asyncio.create_task(pool.run_job(lambda: completed_jobs.append("queued")))
    assert started_event.wait(30)
    pool.stop_workers()
    assert completed_jobs == ["running"]
    await running_task
    with pytest.raises(asyncio.CancelledError):
        await queued_task
