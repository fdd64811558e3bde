"""Detection of text encodings."""

import pytest

from flashmt.errors import FlashmtError
from tests.support.note_files import read_front_answer_pairs


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("utf-16", ("的", "of")),
        ("cp1252", ("le garçon préféré", "the favourite boy")),
        ("cp1251", ("большая собака", "a big dog")),
        ("shift_jis", ("わたしは毎日学校へ行きます", "I go")),
        ("gb18030", ("我们学习中文", "we study Chinese")),
    ],
)
def test_encoding_is_detected(encoding, row):
    assert read_front_answer_pairs(("\t".join(row) + "\n").encode(encoding) * 8)[0] == row


@pytest.mark.parametrize(
    "text", ["el año,year\r\n", "la canción,song\r\nmañana,tomorrow\r\n", "die Tür,door\r\n"]
)
def test_cp1252_is_detected_in_short_file(text):
    assert read_front_answer_pairs(text.encode("cp1252")) == read_front_answer_pairs(text)


def test_utf_8_is_detected_when_first_accent_is_late():
    assert read_front_answer_pairs("word,meaning of it\n" * 15_000 + "año,year\n")[-1] == ("año", "year")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1254", "dağ;hill\nçay;tea\nkış;winter\n"),
        ("cp1252", "señor;sir\nlápiz;pencil\n"),
        ("cp1252", "château;castle\ntrès;very\n"),
        ("cp1250", "fű;grass\ntűz;fire\nidő;time\n"),
        ("cp1253", "νερό;water\n"),
    ],
)
def test_short_file_is_read_correctly_or_encoding_is_requested(encoding, text):
    try:
        result = read_front_answer_pairs(text.encode(encoding))
    except FlashmtError as error:
        result = "--encoding" in str(error)
    assert result in (True, read_front_answer_pairs(text))
