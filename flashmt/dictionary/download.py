"""Download of WikDict's dictionaries."""

import http.client
import os
import re
import urllib.error
import urllib.request
from pathlib import Path
from typing import IO

from flashmt.dictionary.readers.files import MAX_DICTIONARY_BYTES
from flashmt.dictionary.readers.wikdict import SQLITE_SIGNATURE
from flashmt.errors import FlashmtError
from flashmt.formats.limits import BYTES_PER_MB, check_size_limit
from flashmt.language.tags import get_base_language
from flashmt.progress import ProgressCallback, scale_progress
from flashmt.text import escape_control_characters

DEFAULT_BASE_URL = "https://download.wikdict.com/dictionaries/sqlite/2/"
BASE_URL_VARIABLE = "FLASHMT_DICTIONARY_URL"

_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 2**18
_WIKDICT_CODE_ALIASES = frozendict(nb="no")


def download_pair(
    language: str, native_language: str, output_directory: Path, report: ProgressCallback
) -> Path:
    """Download the files that `read_wikdict` reads into `output_directory`, and return the pair's path."""
    base_url = os.environ.get(BASE_URL_VARIABLE) or DEFAULT_BASE_URL
    if not re.match(r"https?://", base_url):
        raise FlashmtError(f"{BASE_URL_VARIABLE} must start with https:// or http://.")
    codes = [
        _WIKDICT_CODE_ALIASES.get(code, code) for code in map(get_base_language, (language, native_language))
    ]
    pair = "-".join(codes)
    pair_path = output_directory / f"{pair}.sqlite3"
    if not _download_file(base_url, pair_path, scale_progress(report, 0, 0.5)):
        raise FlashmtError(
            f"WikDict has no dictionary {pair} (HTTP 404). `flashmt dictionary add FILE` reads a file."
        )
    # Without the language's file there are no genders or readings, but the translations are complete.
    _download_file(base_url, pair_path.with_stem(codes[0]), scale_progress(report, 0.5, 1))
    return pair_path


def _download_file(base_url: str, output_path: Path, report: ProgressCallback) -> bool:
    """Download the file with the name of `output_path`, and return whether the server has it."""
    url = f"{base_url.rstrip('/')}/{output_path.name}"
    report(f"Downloading {output_path.name}", 0)
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "flashmt"})
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            if url.startswith("https:") and not response.url.startswith("https:"):
                raise FlashmtError("The server redirected to an unencrypted address.")
            with output_path.open("wb") as output_file:
                _copy_response(response, output_file, output_path.name, report)
        return True
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == http.HTTPStatus.NOT_FOUND:
            return False
        reason = f"The server answered HTTP {error.code}."
    except urllib.error.URLError as error:
        reason = f"The server cannot be reached: {getattr(error.reason, 'strerror', None) or error.reason}."
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = f"The transfer failed: {getattr(error, 'strerror', None) or error}."
    except FlashmtError as error:
        reason = str(error)
    raise FlashmtError(escape_control_characters(f"Cannot download {output_path.name}. {reason}"))


def _copy_response(
    response: http.client.HTTPResponse, output_file: IO[bytes], name: str, report: ProgressCallback
) -> None:
    expected_bytes = response.length or 0
    check_size_limit("The file", expected_bytes, MAX_DICTIONARY_BYTES)
    step = f"Downloading {name}" + f" ({expected_bytes / BYTES_PER_MB:,.1f} MB)" * bool(expected_bytes)
    signature = response.read(len(SQLITE_SIGNATURE))
    if signature != SQLITE_SIGNATURE:
        raise FlashmtError("The server sent something other than an SQLite database, such as a login page.")
    byte_count = output_file.write(signature)
    while data := response.read1(_CHUNK_BYTES):
        byte_count += output_file.write(data)
        check_size_limit("The file", byte_count, MAX_DICTIONARY_BYTES)
        report(step, byte_count / expected_bytes if expected_bytes else 0)
    if byte_count < expected_bytes:
        raise FlashmtError(f"The connection closed after {byte_count:,} of {expected_bytes:,} bytes.")
