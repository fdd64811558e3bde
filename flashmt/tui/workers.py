"""The worker threads. They are few and long-lived, since each has its own connection and caches."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto

from flashmt.study.collection import Collection


class WorkerQueue(Enum):
    """A job queue with one thread. Its jobs run sequentially, so their peak memory is not additive."""

    COMPUTE = auto()  # planning, statistics and other scans of the whole collection
    SEARCH = auto()  # low-latency queries that run on each keystroke
    IO = auto()  # jobs of unbounded duration, such as an import or a network request


class WorkerPool:
    """One single-thread executor for each `WorkerQueue`, with cooperative cancellation at shutdown."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._executors = {queue: ThreadPoolExecutor(1, queue.name.lower()) for queue in WorkerQueue}
        self._shutdown_event = threading.Event()

    async def run_job[Value](
        self, job: Callable[[], Value], queue: WorkerQueue = WorkerQueue.COMPUTE
    ) -> Value:
        """Return the result of `job`, called on the thread of `queue`. If cancelled while queued, skip it."""
        future = asyncio.wrap_future(self._executors[queue].submit(self._call_job, job, queue))
        if future.done():
            # Tasks start eagerly: without a suspension, a worker's callback would run inside `run_worker`.
            await asyncio.sleep(0)
        return await future

    def _call_job[Value](self, job: Callable[[], Value], queue: WorkerQueue) -> Value:
        if queue is not WorkerQueue.IO:
            self._collection.reduce_memory_usage()
        return job()

    def check_shutdown(self, step: str, fraction: float) -> None:
        """Raise `asyncio.CancelledError` once `stop_workers` has been called.

        This is a `ProgressCallback`. A long job must call it, or the app cannot exit until the job ends.
        """
        if self._shutdown_event.is_set():
            raise asyncio.CancelledError

    def stop_workers(self) -> None:
        """Discard the queued jobs, and wait until each running job ends or calls `check_shutdown`.

        A cancelled job's open transaction is rolled back. Its committed changes are kept.
        """
        self._shutdown_event.set()
        for executor in self._executors.values():
            executor.shutdown(wait=False, cancel_futures=True)
        for executor in self._executors.values():
            executor.shutdown()
