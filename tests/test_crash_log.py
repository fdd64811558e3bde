import tempfile

from flashmt.crash_log import MAX_LOG_COUNT, write_crash_log


def test_log_count_is_limited(data_directory):
    paths = [write_crash_log(ValueError(index)) for index in range(MAX_LOG_COUNT + 3)]
    assert len([*(data_directory / "logs").iterdir()]) == MAX_LOG_COUNT
    assert paths[-1].exists()


def test_log_falls_back_to_the_temporary_directory(data_directory, tmp_path, monkeypatch):
    data_directory.write_text("a regular file")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    log_path = write_crash_log(ValueError("lone surrogate \ud800"))
    assert log_path.parent == tmp_path
    assert "ValueError: lone surrogate" in log_path.read_text(encoding="utf-8")


def test_no_path_is_returned_if_no_directory_is_writable(data_directory, monkeypatch):
    data_directory.write_text("a regular file")
    monkeypatch.setattr(tempfile, "tempdir", str(data_directory))
    assert write_crash_log(ValueError()) is None
