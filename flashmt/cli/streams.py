"""Standard streams that escape control characters, so that no printed text can control the terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from flashmt.text import escape_control_characters


class _EscapingStream:
    """A proxy for a text stream that escapes all control characters except tabs and line feeds."""

    def __init__(self, stream: TextIO) -> None:
        self.raw_stream = stream

    def write(self, text: str) -> int:
        self.raw_stream.write(escape_control_characters(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.raw_stream, name)


@contextmanager
def escape_standard_streams() -> Iterator[None]:
    """Escape everything that the block writes to `sys.stdout` and `sys.stderr`."""
    with (
        redirect_stdout(cast(TextIO, _EscapingStream(sys.stdout))),
        redirect_stderr(cast(TextIO, _EscapingStream(sys.stderr))),
    ):
        yield


def get_raw_stderr() -> TextIO:
    """Return standard error without escaping, for output that has its own escape sequences."""
    return getattr(sys.stderr, "raw_stream", sys.stderr)
