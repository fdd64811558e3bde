"""Entry point of the process that `FitRunner.start_if_due` starts. The outcome is stored in the database."""

import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import flashmt
from flashmt.config import DATABASE_FILENAME


def run_fit_worker(data_directory: Path, start_time_ms: int) -> None:
    """Fit the collection in `data_directory` at low priority, if a fit is still due.

    `start_time_ms` is the parent's clock in epoch milliseconds. The worker's clock continues from it.
    """
    if hasattr(os, "nice"):
        os.nice(10)
    clock_offset_seconds = start_time_ms / 1000 - time.time()

    def read_clock() -> datetime:
        return datetime.fromtimestamp(time.time() + clock_offset_seconds, UTC)

    if (data_directory / DATABASE_FILENAME).exists():
        with flashmt.open(data_directory, clock=read_clock) as collection:
            # Another process may have started a fit at the same time.
            if collection.fits.is_due():
                collection.fit()


if __name__ == "__main__":
    run_fit_worker(Path(sys.argv[1]), int(sys.argv[2]))
