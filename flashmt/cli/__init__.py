"""The command-line interface. Heavy imports are lazy, so that `--help` and `due` start quickly."""

from flashmt.cli.app import main

__all__ = ["main"]
