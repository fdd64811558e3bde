"""Rejection of unsupported and malformed files."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.note_files import read_test_bundle


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"front,back\n", "no rows"),
        (b"uno\ndos\ntres\n", "No separator"),
        (b"id,word\n1,uno\n2,dos\n", "only one column"),
        (b'uno,one\ndos,"two\ntres,three\n', "line 2 is never closed"),
        (b"%PDF-1.7\n1,2\n", "PDF"),
        (b'[{"front": "a", "back": "b"}]', "JSON"),
        (b"<!DOCTYPE html><p>a,b", "web page"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        (b"PK\x03\x04 and no more", "truncated"),
        (
            b"Dear Ana,\n\nit rained. I hope, as ever, that you are well.\nWe miss you.\n\nYours\n",
            "separator",
        ),
        pytest.param(b"a" + b",b" * 2000, "2,001 columns, and the limit is 1,000", id="too many columns"),
        pytest.param(b"a,b" + b"\n" * 3_000_000, "3,000,000 rows, and the limit", id="too many rows"),
    ],
)
def test_reader_names_cause_when_rejecting_input(data, message):
    with pytest.raises(FlashmtError, match=message):
        read_test_bundle(data)
