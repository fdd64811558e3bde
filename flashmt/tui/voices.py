"""Selects a voice of the system or of espeak-ng, and builds the command that makes it speak.

Text is always passed on standard input, where it cannot be parsed as an option or as code.
"""

import json
import re
import shutil
import subprocess
import sys
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import langcodes

from flashmt.errors import FlashmtError
from flashmt.language.tags import get_base_language, get_language_name, normalize_language_tag
from flashmt.rendering.rendered_card import SpeechRequest
from flashmt.tui.voice_text import has_expected_stress, prepare_espeak_text, prepare_system_text

_LISTING_TIMEOUT_SECONDS = 20
_CANTONESE_REGIONS = ("HK", "MO")

# By tag, or else by language. Any other language's voice has its code as its name.
_ESPEAK_VOICES = frozendict(
    {
        "zh": "cmn-latn-pinyin",  # The voice "cmn" reads the pinyin of each character as English.
        "pt-BR": "pt-br",
        "en-US": "en-us",
        "en-CA": "en-us",
        "fr-BE": "fr-be",
        "fr-CH": "fr-ch",
    }
)
_REGIONS_OF_EUROPEAN_SPANISH = (None, "ES", "GQ")
# espeak-ng has voices for these, but omits most vowels of Hebrew and reads Thai letter by letter.
_LANGUAGES_THAT_ESPEAK_MISREADS = ("he", "th")

_MACOS_VOICE_PATTERN = re.compile(r"^(.+?) +([a-z]{2,3}[_-]\w+) +#", re.M)
_MACOS_SOUND_EFFECT_PATTERN = re.compile(
    "Albert|Bad News|Bahh|Bells|Boing|Bubbles|Cellos|Deranged|Good News|Hysterical|Jester|Organ|Pipe Organ"
    "|Superstar|Trinoids|Whisper|Wobble|Zarvox"
)
_MACOS_ROBOTIC_PATTERN = re.compile(
    "Agnes|Bruce|Eddy|Flo|Fred|Grandma|Grandpa|Jacques|Junior|Kathy|Princess|Ralph|Reed|Rocko|Sandy|Shelley"
)

_POWERSHELL_PREAMBLE = """$ErrorActionPreference = 'Stop'
Add-Type -AssemblyName System.Speech
$synthesizer = New-Object System.Speech.Synthesis.SpeechSynthesizer
"""
# Both directions are ASCII, since the console's code page is unknown: a voice is named by its index.
_POWERSHELL_LIST_SCRIPT = """foreach ($voice in $synthesizer.GetInstalledVoices()) {
    if ($voice.Enabled) { $voice.VoiceInfo.Culture.Name } else { 'disabled' }
}"""
_POWERSHELL_SPEAK_SCRIPT = """$request = [Console]::In.ReadToEnd() | ConvertFrom-Json
$synthesizer.SelectVoice($synthesizer.GetInstalledVoices()[[int]$request.voice].VoiceInfo.Name)
$synthesizer.SetOutputToDefaultAudioDevice()
$synthesizer.Speak([string]$request.text)"""


class Voice(NamedTuple):
    """An installed system voice. `locale` is a tag such as "pt-BR" or "pt_BR"."""

    name: str
    locale: str


def build_speech_command(request: SpeechRequest, readings: Sequence[str] = ()) -> tuple[list[str], str]:
    """Return the arguments and the input of a command that speaks `request`. It may run other programs.

    Args:
        request: The text, which may have furigana, and its language.
        readings: Possible readings of the text, such as its kana or pinyin.

    Raises:
        FlashmtError: No installed voice would pronounce the text correctly.
    """
    tag = _normalize_spoken_tag(request.language or "en")
    if (text := prepare_system_text(request.text, tag, readings)) is not None:
        if sys.platform == "darwin" and shutil.which("say"):
            if voice := _select_voice(_list_macos_voices(), tag):
                return ["say", "-v", voice.name], text
        elif sys.platform == "win32" and (powershell := shutil.which("powershell")):
            if voice := _select_voice(_list_windows_voices(powershell), tag):
                stdin_text = json.dumps({"voice": voice.name, "text": text})
                return _build_powershell_arguments(powershell, _POWERSHELL_SPEAK_SCRIPT), stdin_text
    name = get_language_name(tag)
    if get_base_language(tag) in _LANGUAGES_THAT_ESPEAK_MISREADS:
        raise FlashmtError(f"No system voice was found for this word, and espeak-ng mispronounces {name}.")
    if (program := next(filter(shutil.which, ("espeak-ng", "espeak")), None)) is None:
        raise FlashmtError(f"No voice was found for {name}. Install espeak-ng or a system voice.")
    if (text := prepare_espeak_text(request.text, tag, readings)) is None:
        raise FlashmtError(
            f"espeak-ng cannot read this word as {name}. Add a reading, or check the deck's language."
        )
    arguments = [program, "-v", _get_espeak_voice(tag), "--stdin"]
    if not has_expected_stress(request.text, lambda: _read_output([*arguments, "-q", "--ipa"], text)):
        raise FlashmtError("The word is not spoken, because espeak-ng would stress another syllable.")
    return arguments, text


def _normalize_spoken_tag(locale: str) -> str:
    """Return the tag of the language that is spoken in `locale`, which is Cantonese for "zh_HK"."""
    tag = normalize_language_tag(locale)
    language = langcodes.Language.get(tag)
    if language.language == "zh" and language.territory in _CANTONESE_REGIONS:
        return f"yue-{language.territory}"
    return tag


def _get_espeak_voice(tag: str) -> str:
    language, region = get_base_language(tag), langcodes.Language.get(tag).territory
    if language == "es" and region not in _REGIONS_OF_EUROPEAN_SPANISH:
        return "es-419"
    return _ESPEAK_VOICES.get(f"{language}-{region}") or _ESPEAK_VOICES.get(language, language)


def _select_voice(voices: Sequence[Voice], tag: str) -> Voice | None:
    """Return the most natural voice of the region closest to `tag`, or None if none speaks its language."""
    ranked_voices = []
    for voice in voices:
        name = voice.name.partition(" (")[0]
        if _MACOS_SOUND_EFFECT_PATTERN.fullmatch(name) or not langcodes.tag_is_valid(voice.locale):
            continue
        voice_tag = _normalize_spoken_tag(voice.locale)
        if get_base_language(voice_tag) == get_base_language(tag):
            ranked_voices.append(
                (
                    (langcodes.tag_distance(tag, voice_tag), bool(_MACOS_ROBOTIC_PATTERN.fullmatch(name))),
                    voice,
                )
            )
    return min(ranked_voices, key=lambda ranked: ranked[0])[1] if ranked_voices else None


def _list_macos_voices() -> list[Voice]:
    return [Voice(*groups) for groups in _MACOS_VOICE_PATTERN.findall(_read_output(["say", "-v", "?"]))]


@cache  # PowerShell is slow to start.
def _list_windows_voices(powershell: str) -> list[Voice]:
    locales = _read_output(_build_powershell_arguments(powershell, _POWERSHELL_LIST_SCRIPT)).splitlines()
    return [Voice(str(index), locale.strip()) for index, locale in enumerate(locales)]


def _build_powershell_arguments(powershell: str, script: str) -> list[str]:
    encoded_script = b64encode((_POWERSHELL_PREAMBLE + script).encode("utf-16-le")).decode()
    return [powershell, "-NoProfile", "-NonInteractive", "-EncodedCommand", encoded_script]


def _read_output(arguments: list[str], stdin_text: str = "") -> str:
    """Run a command, and return its standard output, or "" if it cannot start or times out."""
    try:
        return subprocess.run(
            arguments,
            input=stdin_text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_LISTING_TIMEOUT_SECONDS,
            check=False,
        ).stdout
    except OSError, subprocess.TimeoutExpired:
        return ""
