"""Reading of review logs."""

import pytest

from flashmt.errors import FlashmtError
from flashmt.formats.revlog_reader import read_revlog_csv


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_revlog_rows_keep_line_numbers_below_title_rows(tmp_path, separator):
    rows = [["Card ID", "Review Time", "Review Rating"], ["a", "1700000000000", "3"]]
    path = tmp_path / "log.csv"
    path.write_text("My review time log\n\n" + "\n".join(map(separator.join, rows)))
    assert read_revlog_csv(path).review_rating.to_dict() == {4: 3}


def test_revlog_is_utf_8_when_first_accent_is_late(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        "card_id,review_time,review_rating\n" + "a|b,1700000000000,3\n" * 15_000 + "año,1700000000000,3\n"
    )
    assert read_revlog_csv(path).card_id.iloc[-1] == "año"


def test_revlog_error_names_path_when_file_is_binary(tmp_path):
    path = tmp_path / "log.csv"
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(FlashmtError, match=r"log\.csv\. The file is not text"):
        read_revlog_csv(path)
