"""Reads cached metadata with `sqlite3` alone, so that `flashmt due` is fast enough for a shell prompt."""

import json
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from flashmt.store.connection import connect_existing_database

HIGH_WATER_MARKS_SQL = (
    "SELECT (SELECT coalesce(max(id), 0) FROM event), (SELECT coalesce(max(id), 0) FROM change)"
)


def read_cached_summary(database_path: Path, name: str) -> Any:
    """Return the metadata value `name` if its `marks` equal the current high-water marks, or else None."""
    # On any error the caller opens the collection, which reports the cause.
    with (
        suppress(sqlite3.Error, ValueError),
        connect_existing_database(database_path, timeout=5) as connection,
    ):
        for value_json, *marks in connection.execute(
            f"SELECT value, marks.* FROM local, ({HIGH_WATER_MARKS_SQL}) marks WHERE name = ?", (name,)
        ):
            if (value := json.loads(value_json))["marks"] == marks:
                return value
    return None
