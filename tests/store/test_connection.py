import sqlite3
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from flashmt.store.connection import build_database_uri, connect_existing_database


@pytest.mark.parametrize(
    ("path", "expected_uri"),
    [
        (r"\\nas\share\my cards.sqlite", "file:////nas/share/my%20cards.sqlite?mode=rw"),
        (r"C:\ñ\a#%.sqlite", "file:///C:/%C3%B1/a%23%25.sqlite?mode=rw"),
        (r"\\?\C:\a.sqlite", "file:%5C%5C%3F%5CC%3A%5Ca.sqlite?mode=rw"),
    ],
)
def test_database_uri_has_no_authority_for_windows_path(path, expected_uri):
    assert build_database_uri(PureWindowsPath(path)) == expected_uri


@pytest.mark.skipif(sys.platform == "win32", reason="reads a UNC path as a POSIX path with two slashes")
def test_sqlite_opens_uri_of_unc_path(tmp_path):
    (path := tmp_path / "a.sqlite").touch()
    uri = build_database_uri(PureWindowsPath(f"/{path}"))
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        connection.execute("CREATE TABLE example (id)")
    assert path.stat().st_size > 0


def test_connect_opens_path_with_uri_syntax(tmp_path):
    (path := tmp_path / "a%41#b&mode=ro.sqlite").touch()
    with connect_existing_database(path) as connection:
        connection.execute("CREATE TABLE example (id)")
    assert path.stat().st_size > 0
