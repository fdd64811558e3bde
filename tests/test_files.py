import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from flashmt.files import atomic_write, flush_files, write_atomically


def test_atomic_write_keeps_original_when_interrupted(tmp_path):
    path = tmp_path / ("語" * 85)  # 255 bytes, the maximum file name length
    write_atomically(path, b"first")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as temporary_path:
        temporary_path.write_bytes(b"half")
        raise KeyboardInterrupt
    assert [*tmp_path.iterdir()] == [path]
    assert path.read_bytes() == b"first"


@pytest.mark.parametrize(("error", "expected_fsync_count"), [(None, 0), (OSError("not supported"), 2)])
def test_atomic_write_uses_full_flush_on_macos(tmp_path, monkeypatch, error, expected_fsync_count):
    fcntl = pytest.importorskip("fcntl")
    monkeypatch.setattr("flashmt.files.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_flush := Mock(side_effect=error))
    monkeypatch.setattr("os.fsync", fsync := Mock())
    write_atomically(tmp_path / "file", b"data")
    assert [call.args[1] for call in full_flush.mock_calls] == [51, 51]  # the file and its directory
    assert fsync.call_count == expected_fsync_count


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has syncfs")
@pytest.mark.parametrize(("syncfs_result", "expected_file_flush_count"), [(0, 0), (-1, 100)])
def test_flush_files_flushes_each_file_only_if_syncfs_fails(
    tmp_path, monkeypatch, syncfs_result, expected_file_flush_count
):
    paths = [tmp_path / str(index) for index in range(100)]
    for path in paths:
        path.touch()
    monkeypatch.setattr("ctypes.CDLL", lambda name: Mock(syncfs=lambda descriptor: syncfs_result))
    monkeypatch.setattr("os.fsync", (descriptors := []).append)
    flush_files(paths)
    assert len(descriptors) == expected_file_flush_count + 1
