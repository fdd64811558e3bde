"""Plays audio, synthesises speech and opens images with external programs."""

import shutil
import subprocess
import sys
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from flashmt.errors import FlashmtError
from flashmt.rendering.rendered_card import SpeechRequest
lazy from flashmt.tui.voices import build_speech_command

_IMAGE_SUFFIXES = {".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".tif", ".tiff", ".webp"}

# The options prevent a playlist with an audio file's name from referencing other files or URLs.
_AUDIO_PLAYER_COMMANDS = (
    ("mpv", "--no-video", "--no-terminal", "--access-references=no"),
    ("ffplay", "-nodisp", "-autoexit", "-loglevel", "quiet", "-protocol_whitelist", "file"),
    ("afplay",),
    ("paplay",),
)


class Utterance(NamedTuple):
    """Text to speak, with the fields of its note that may hold its reading."""

    request: SpeechRequest
    readings: tuple[str, ...] = ()


class _Command(NamedTuple):
    arguments: list[str]
    stdin_text: str = ""


class MediaPlayer:
    """Plays and opens the files of one media directory."""

    def __init__(self, media_directory: Path) -> None:
        self._media_directory = media_directory
        self._lock = threading.Lock()
        self._playback_generation = 0
        self._process: subprocess.Popen[bytes] | None = None

    def find_file(self, filename: str) -> Path | None:
        """Return the path of the untrusted `filename` if it is a file directly in the media directory."""
        filename = unicodedata.normalize("NFC", filename)  # Stored names are NFC, and fields need not be.
        path = self._media_directory / filename
        try:
            return path if path.name == filename and path.is_file() else None
        except OSError, ValueError:
            return None

    def find_image(self, filename: str) -> Path | None:
        """Return `find_file(filename)` if `filename` has an image suffix, else None."""
        return self.find_file(filename) if Path(filename).suffix.lower() in _IMAGE_SUFFIXES else None

    def play_audio(
        self,
        filenames: Iterable[str],
        utterances: Iterable[Utterance],
        report_error: Callable[[FlashmtError], object],
    ) -> None:
        """Stop the current playback, then play `filenames` and `utterances` in a background thread.

        That thread calls `report_error` if there is no voice for an utterance.
        """
        self.stop_playback()
        items: list[_Command | Utterance] = [*map(self._build_playback_command, filenames), *utterances]
        if items:
            play_items = partial(self._play_items, items, self._playback_generation, report_error)
            threading.Thread(target=play_items, daemon=True).start()

    def stop_playback(self) -> None:
        """Terminate the player process, and discard the queued commands."""
        with self._lock:
            self._playback_generation += 1
            if self._process:
                self._process.terminate()
            self._process = None

    def open_image(self, filename: str) -> None:
        """Open the image `filename` in the system's default viewer."""
        if (path := self.find_image(filename)) is None:
            raise FlashmtError(f"The image “{filename}” is not in the media folder.")
        program = {"darwin": "open", "win32": "explorer"}.get(sys.platform, "xdg-open")
        if not shutil.which(program):
            raise FlashmtError(f"Cannot open the image {path}: {program} was not found.")
        options = {"stdin": DEVNULL, "stdout": DEVNULL, "stderr": DEVNULL, "start_new_session": True}
        threading.Thread(target=subprocess.run, args=([program, path],), kwargs=options, daemon=True).start()

    def _build_playback_command(self, filename: str) -> _Command:
        if (path := self.find_file(filename)) is None:
            raise FlashmtError("This card's audio file is not in the media folder.")
        for program, *options in _AUDIO_PLAYER_COMMANDS:
            if shutil.which(program):
                return _Command([program, *options, str(path)])
        raise FlashmtError("No audio player was found. To hear the cards, install mpv or ffmpeg.")

    def _play_items(
        self,
        items: list[_Command | Utterance],
        generation: int,
        report_error: Callable[[FlashmtError], object],
    ) -> None:
        for item in items:
            try:
                if isinstance(item, _Command):
                    self._run_command(item, generation)
                elif self._run_command(_Command(*build_speech_command(*item)), generation):
                    raise FlashmtError(f"The voice for “{item.request.language}” is missing or has failed.")
            except FlashmtError as error:
                if generation == self._playback_generation:
                    report_error(error)

    def _run_command(self, command: _Command, generation: int) -> int:
        """Run `command` unless playback has been stopped since `generation`, and return its exit status."""
        with self._lock:
            if generation != self._playback_generation:
                return 0
            try:
                process = subprocess.Popen(command.arguments, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)
            except OSError:
                return 1  # A player that fails to start must not interrupt the session.
            self._process = process
        process.communicate(command.stdin_text.encode())
        return process.returncode
