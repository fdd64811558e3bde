"""Terminal flashcards that learn how you forget and plan each review."""

import os
from collections.abc import Callable
from datetime import datetime

from flashmt.errors import FlashmtError
from flashmt.rating import Rating
lazy from flashmt.scheduler.deck_config import Goal
lazy from flashmt.study.collection import Collection

__all__ = ["FlashmtError", "Goal", "Rating", "open"]


def open(
    folder: str | os.PathLike[str] | None = None, *, clock: Callable[[], datetime] | None = None
) -> Collection:
    """Open the collection in a data directory, creating it if it is missing.

    Args:
        folder: The data directory. Defaults to `FLASHMT_HOME`, else the platform's data directory.
        clock: Returns the current time as an aware datetime. It is the only source of time.
    """
    return Collection(folder, clock)
