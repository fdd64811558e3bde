import json
import re

import pytest

from flashmt.cli.common import encode_json

CONTROL_TEXT = "a\x1b]0;b\x07\x9b2J\x7f"
CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def test_encode_json_escapes_controls_losslessly():
    value = [CONTROL_TEXT, "\u2028\u202e\u2066\udc80", "\\\x9b"]
    assert encode_json(value).isascii()
    assert json.loads(encode_json(value)) == value
    assert encode_json("ñ食") == '"ñ食"'


def test_cards_json_escapes_controls_in_tags(run_cli):
    run_cli("add", "front", "back", "--tag", CONTROL_TEXT)
    output = run_cli("cards", "--json").stdout
    assert CONTROL_PATTERN.findall(output) == []
    assert json.loads(output)[0]["tags"] == [CONTROL_TEXT]


@pytest.mark.parametrize("command", ["import", "undelete", "restore", "due"])
def test_error_escapes_controls_in_argument(run_cli, command):
    error_text = run_cli(command, CONTROL_TEXT).stderr
    assert "2J" in error_text
    assert CONTROL_PATTERN.findall(error_text) == []


def test_import_escapes_controls_in_file_name(run_cli, tmp_path):
    (path := tmp_path / "a\x9b2J.csv").write_text("perro,dog\ngato,cat\n")
    assert "a\\x9b2J.csv" in run_cli("import", path).stdout
