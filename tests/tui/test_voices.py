import csv
import json
import os
import shutil
import subprocess
import sys
from base64 import b64decode

import pytest

from flashmt import shipped
from flashmt.errors import FlashmtError
from flashmt.rendering.rendered_card import SpeechRequest
from flashmt.tui.voices import build_speech_command

requires_espeak = pytest.mark.skipif(
    not (shutil.which("espeak-ng") or os.environ.get("CI")), reason="espeak-ng is not installed"
)

MACOS_LISTING = """\
Albert              en_US    # Hello!
Bad News            en_US    # Hello!
Daniel              en_GB    # Hello!
Eddy (Portuguese (Brazil)) pt_BR    # Olá!
Eddy (Spanish (Spain)) es_ES    # ¡Hola!
Fred                en_US    # Hello!
Joana               pt_PT    # Olá!
Luciana             pt_BR    # Olá!
Majed               ar_001   # مرحبًا
Meijia              zh_TW    # 你好！
Mónica              es_ES    # ¡Hola!
Paulina             es_MX    # ¡Hola!
Samantha            en_US    # Hello!
Sinji               zh_HK    # 你好！
Tingting            zh_CN    # 你好！
"""


@pytest.fixture(autouse=True)
def linux_platform(monkeypatch):
    monkeypatch.setattr("flashmt.tui.voices.sys", type("sys", (), {"platform": "linux"}))


@pytest.fixture
def install_system_voices(tmp_path, monkeypatch):
    """Return a function that makes `program`, which prints `listing`, the only one on `platform`."""
    if sys.platform == "win32":
        pytest.skip("the stub is a shell script")

    def install_system_voices(platform, program, listing):
        (tmp_path / program).write_text(f"#!/bin/sh\nprintf '%s' '{listing}'\n")
        (tmp_path / program).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr("flashmt.tui.voices.sys.platform", platform)

    return install_system_voices


def read_phonemes(arguments, text):
    result = subprocess.run([*arguments, "-q", "-x"], input=text, capture_output=True, text=True, check=True)
    return result.stdout.translate(str.maketrans("", "", "',_|")).strip()


@requires_espeak
@pytest.mark.parametrize(
    ("language", "text", "readings", "expected"),
    [
        ("es", "cinco", (), "Tinko"),
        ("es_AR", "cinco", (), "sinko"),
        ("pt_BR", "leite", (), "leItSy"),
        ("pt-PT", "leite", (), "leIty"),
        ("ja", "食べる", ("taberu", "たべる"), "taber`u"),
        ("ja", "食べる", ("どうし", "食[た]べる"), "taber`u"),
        ("ja_JP", "食[た]べる", (), "taber`u"),
        ("ja", "飲(の)む", (), "nomu"),
        ("ja", "それでは", (), "sor`edewa"),
        ("ja", "実は", ("じつは",), "dz\\itsuwa"),
        ("ja", "お金[おかね]", (), "okane"),
        ("ja", "お金[かね]", (), "okane"),
        ("ja", "木の葉[このは]", (), "konoha"),
        ("ja", "七[なな／しち]", (), "nana"),
        ("ja", "母", ("はは",), "haha"),
        ("ja", "は", ("わ",), "wa"),
        ("ja", "猫[ねこ]は", (), "nekowa"),
        ("zh", "你好", (), "ni35 XAu214"),
        ("zh-TW", "銀行", ("yín háng",), "ji35n Xa35N"),
        ("zh_HK", "你好", (), "nei5 hou2"),
        ("ru", "молоко́", (), "mVlVko"),
        ("en", "[[hello]]", (), "h@loU"),
    ],
)
def test_espeak_says_expected_phonemes(language, text, readings, expected):
    assert read_phonemes(*build_speech_command(SpeechRequest(text, language), readings)) == expected


@requires_espeak
def test_espeak_spells_no_word_of_japanese_starter_deck():
    with (shipped.DECKS / "japanese-words.csv").open(encoding="utf-8") as file:
        commands = [
            build_speech_command(SpeechRequest(row["front"], "ja"), [row["reading"]])
            for row in csv.DictReader(file)
        ]
    assert "(en)" not in read_phonemes(commands[0][0], "\n".join(text for _, text in commands))


@requires_espeak
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ja", "食べる"),
        ("ja", "neko"),
        ("ko", "學校"),
        ("es", "привет"),
        ("ru", "за́мок"),
        ("he", "כלב"),
        ("-v", "a"),
    ],
)
def test_speech_is_refused_when_espeak_would_mispronounce(language, text):
    with pytest.raises(FlashmtError):
        build_speech_command(SpeechRequest(text, language))


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("pt_BR", "leite", "Luciana"),
        ("pt_PT", "leite", "Joana"),
        ("en", "milk", "Samantha"),
        ("en_GB", "milk", "Daniel"),
        ("es", "leche", "Mónica"),
        ("es-AR", "leche", "Paulina"),
        ("ar", "حليب", "Majed"),
        ("zh", "你好", "Tingting"),
        ("zh-Hant", "你好", "Meijia"),
        ("zh_HK", "你好", "Sinji"),
        ("yue", "你好", "Sinji"),
    ],
)
def test_macos_voice_is_usual_voice_of_region(install_system_voices, language, text, expected):
    install_system_voices("darwin", "say", MACOS_LISTING)
    assert build_speech_command(SpeechRequest(text, language)) == (["say", "-v", expected], text)


def test_windows_voice_gets_text_only_as_data(install_system_voices):
    install_system_voices("win32", "powershell", "en-US\r\ndisabled\r\nes-MX\r\nes-ES\r\n")
    text = "año'); $(exit) \"`"
    arguments, stdin_text = build_speech_command(SpeechRequest(text, "es"))
    assert json.loads(stdin_text.encode("ascii")) == {"voice": "3", "text": text}
    assert arguments == build_speech_command(SpeechRequest("milk", "en"))[0]
    assert ".Speak([string]$request.text)" in b64decode(arguments[-1]).decode("utf-16-le")


def test_speech_is_refused_when_system_has_only_other_languages(install_system_voices):
    install_system_voices("win32", "powershell", "en-US\r\n")
    with pytest.raises(FlashmtError, match="No voice was found for Spanish"):
        build_speech_command(SpeechRequest("perro", "es"))
