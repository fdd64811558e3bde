"""The data directory, and the settings that are read without opening the database."""

import getpass
import json
import os
import unicodedata
from pathlib import Path
from typing import Any

lazy from platformdirs import user_data_path

from flashmt.errors import FlashmtError
from flashmt.files import write_atomically

DATABASE_FILENAME = "collection.sqlite"
MEDIA_DIRECTORY_NAME = "media"
SETTINGS_FILENAME = "settings.json"


def get_data_directory() -> Path:
    """Return `FLASHMT_HOME` if it is set, else the platform's data directory for flashmt."""
    if data_directory := os.environ.get("FLASHMT_HOME"):
        return Path(data_directory).expanduser().absolute()
    return user_data_path("flashmt", appauthor=False)


def resolve_learner_name(data_directory: Path, name: str | None = None) -> str:
    """Return `name` in normalized form.

    If it is None, use `FLASHMT_LEARNER`, the app's last learner or the login name, in that order.
    """
    if name is None:
        name = (
            os.environ.get("FLASHMT_LEARNER")
            or read_config_file(data_directory / SETTINGS_FILENAME).get("learner")
            or getpass.getuser()
        )
    name = " ".join(unicodedata.normalize("NFC", str(name)).split())
    if not name or any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise FlashmtError("A learner needs a name, without control characters.")
    return name


def read_config_file(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`. A missing or invalid file is empty: settings can be set again."""
    try:
        values = json.loads(path.read_bytes())
    except OSError, ValueError:
        return {}
    return values if isinstance(values, dict) else {}


def update_config_file(path: Path, values: dict[str, Any]) -> None:
    """Merge `values` into the JSON object in `path`, atomically."""
    try:
        write_atomically(path, json.dumps(read_config_file(path) | values, indent=2).encode(), fsync=False)
    except OSError as error:
        raise FlashmtError(f"Cannot write {path}: {error.strerror}.") from error
