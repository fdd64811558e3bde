"""Expansion of `~` and wildcards in path arguments, which the shells of Windows leave to the program.

Typer's own expansion is turned off, since it also rewrites text arguments such as a card's front.
"""

import glob
from collections.abc import Callable
from functools import wraps
from pathlib import Path


def expand_path_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` to expand `~` in each `Path` argument, and also wildcards in a list of paths."""

    @wraps(command)
    def run_command(**arguments: object) -> None:
        command(**{name: _expand_argument(value) for name, value in arguments.items()})

    return run_command


def _expand_argument(value: object) -> object:
    if isinstance(value, Path):
        return _expand_home_directory(value)
    if isinstance(value, list) and all(isinstance(element, Path) for element in value):
        return [match for path in value for match in _expand_wildcards(_expand_home_directory(path))]
    return value


def _expand_home_directory(path: Path) -> Path:
    # A name such as "~$list.xlsx" is not a user's home directory.
    return path.expanduser() if path.parts[:1] == ("~",) else path


def _expand_wildcards(path: Path) -> list[Path]:
    """Return the sorted matches of the pattern `path`, or `path` itself if it exists or has no match."""
    if path.exists(follow_symlinks=False):
        return [path]
    for pattern in (str(path).replace("[", "[[]"), str(path)):  # Brackets are first taken literally.
        if matches := glob.glob(pattern, recursive=True):  # noqa: PTH207  (the pattern may be absolute)
            return sorted(map(Path, matches))
    return [path]
