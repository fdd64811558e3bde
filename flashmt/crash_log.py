"""Log files with the tracebacks of unexpected exceptions."""

import sys
import tempfile
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from flashmt.config import get_data_directory

LOG_DIRECTORY_NAME = "logs"
MAX_LOG_COUNT = 20
_FILE_PREFIX = "flashmt-crash-"


def write_crash_log(error: BaseException) -> Path | None:
    """Write the traceback of `error` to a new file in the data directory, or else the temporary directory.

    Returns the file's path, or None if neither directory is writable. Local variables and command-line
    arguments are omitted because they can contain passwords.
    """
    text = _format_report(error)
    with suppress(OSError, RuntimeError):  # RuntimeError: `~` in FLASHMT_HOME cannot be expanded
        log_directory = get_data_directory() / LOG_DIRECTORY_NAME
        log_directory.mkdir(parents=True, exist_ok=True)
        _delete_oldest_logs(log_directory)
        return _write_log_file(text, log_directory)
    with suppress(OSError):
        return _write_log_file(text, Path(tempfile.gettempdir()))
    return None


def _format_report(error: BaseException) -> str:
    try:
        flashmt_version = version("flashmt")
    except PackageNotFoundError:
        flashmt_version = "(not installed)"
    header = f"flashmt {flashmt_version}, Python {sys.version}, {sys.platform}\n\n"
    return header + "".join(traceback.format_exception(error))


def _write_log_file(text: str, directory: Path) -> Path:
    prefix = f"{_FILE_PREFIX}{datetime.now(UTC):%Y%m%dT%H%M%SZ}-"
    with tempfile.NamedTemporaryFile(prefix=prefix, suffix=".log", dir=directory, delete=False) as file:
        file.write(text.encode(errors="backslashreplace"))
    return Path(file.name)


def _delete_oldest_logs(directory: Path) -> None:
    """Delete all but the newest `MAX_LOG_COUNT - 1` logs. The file names sort by creation time."""
    for path in sorted(directory.glob(f"{_FILE_PREFIX}*.log"), reverse=True)[MAX_LOG_COUNT - 1 :]:
        path.unlink(missing_ok=True)
