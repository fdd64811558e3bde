"""Runs a command in a pseudo-terminal and emulates its screen. POSIX only."""

import os
import select
import subprocess
import termios
import time
from contextlib import suppress

import pyte

TERMINAL_TIMEOUT_SECONDS = 120
_ROW_COUNT = 30
_COLUMN_COUNT = 100


class PseudoTerminal:
    """A context manager for the process `arguments`. `output` holds all the bytes that it has written."""

    def __init__(self, arguments, **popen_options):
        self._master, self._slave = os.openpty()
        termios.tcsetwinsize(self._slave, (_ROW_COUNT, _COLUMN_COUNT))
        self.initial_attributes = self.get_attributes()
        self.output = b""
        self._screen = pyte.Screen(_COLUMN_COUNT, _ROW_COUNT)
        self._stream = pyte.ByteStream(self._screen)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._slave)
        self._process = subprocess.Popen(arguments, start_new_session=True, **streams, **popen_options)

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self._process.kill()
        self._process.wait()
        os.close(self._master)
        os.close(self._slave)

    @property
    def screen_text(self):
        return "\n".join(self._screen.display)

    def get_attributes(self):
        """Return the terminal's current termios attributes."""
        return termios.tcgetattr(self._slave)

    def send_keys(self, keys):
        os.write(self._master, keys.encode())

    def wait_until(self, condition):
        """Read output until `condition()` is true. Fail if the process exits first, or on timeout."""
        deadline = time.monotonic() + TERMINAL_TIMEOUT_SECONDS
        while True:
            has_exited = self._process.poll() is not None
            self._read_output()
            if condition():
                return
            assert not has_exited, f"exited with status {self._process.returncode}:\n{self.screen_text}"
            assert time.monotonic() < deadline, (
                f"timed out after {TERMINAL_TIMEOUT_SECONDS} s:\n{self.screen_text}"
            )

    def wait_for_text(self, expected_text):
        self.wait_until(lambda: expected_text in self.screen_text)

    def wait_for_exit(self):
        """Wait until the process exits, and return its exit status."""
        self.wait_until(lambda: self._process.returncode is not None)
        return self._process.returncode

    def _read_output(self):
        with suppress(OSError):
            while select.select([self._master], [], [], 0.02)[0] and (data := os.read(self._master, 65536)):
                self.output += data
                self._stream.feed(data)
                if self._process.returncode is None:
                    break
