"""Progress reporting and cancellation of long operations."""

from collections.abc import Callable

ProgressCallback = Callable[[str, float], None]
"""Called with the current step and the fraction done. An exception raised in it cancels the operation."""


def ignore_progress(step: str, fraction: float) -> None:
    """Discard a progress report. This is the default `ProgressCallback`."""


def scale_progress(report: ProgressCallback, start: float, end: float) -> ProgressCallback:
    """Return a callback that maps a subtask's fraction, from 0 to 1, onto `start` to `end` of `report`."""
    return lambda step, fraction: report(step, start + (end - start) * fraction)
