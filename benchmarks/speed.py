"""Time the API, the commands and the app at several sizes, beside Anki's engine where it has an equivalent.

python benchmarks/speed.py [--cards 1000 10000 100000] [--only api commands app]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from api import measure_api, time_functions
from app import build_environment, measure_app
from synthetic_collection import create_anki_collection, create_data_directory

REPEATED_COMMANDS = ["--help", "due", "decks", "cards kalo", "stats", "goal", "schedule"]
SINGLE_RUN_COMMANDS = [
    "add word meaning --deck Words",
    "cards --json",
    "export words.csv",
    "export words.apkg",
    "export all.flashmt",
    "sync stick",
    "evaluate",
    "check",
    "fit",
    "restore all.flashmt",
    "import words.csv --deck Again",
]


def measure_commands(data_directory, anki_path):
    """Yield each command with its seconds: the median of three runs for `REPEATED_COMMANDS`."""
    environment = build_environment(data_directory)

    def run_command(command):
        subprocess.run(
            [sys.executable, "-m", "flashmt", *command.split()],
            env=environment,
            cwd=data_directory.parent,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    for command in REPEATED_COMMANDS + SINGLE_RUN_COMMANDS:
        repeat_count = 3 if command in REPEATED_COMMANDS else 1
        yield f"`flashmt {command}`", time_functions(partial(run_command, command), repeat_count=repeat_count)


# Each function yields pairs of an operation name and a list of flashmt's and, optionally, Anki's seconds.
SUITES = {
    "api": measure_api,
    "commands": measure_commands,
    "app": lambda data_directory, anki_path: (
        (name, [seconds]) for name, seconds in measure_app(data_directory).items()
    ),
}


def format_duration(seconds):
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{1000 * seconds:.{0 if seconds >= 0.01 else 2}f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cards", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--only", nargs="+", choices=SUITES, default=[*SUITES])
    options = parser.parse_args()
    tables = {suite: {} for suite in options.only}
    for card_count in options.cards:
        with tempfile.TemporaryDirectory() as temp_directory:
            anki_path = create_anki_collection(Path(temp_directory, "collection.anki2"), card_count)
            template_directory = create_data_directory(Path(temp_directory, "template"), anki_path)
            for suite, table in tables.items():
                data_directory = shutil.copytree(template_directory, Path(temp_directory, suite))
                os.sync()
                for name, (seconds, *anki_seconds) in SUITES[suite](data_directory, anki_path):
                    cell = format_duration(seconds)
                    if anki_seconds:
                        cell += f" (Anki {format_duration(anki_seconds[0])})"
                    table.setdefault(name, []).append(cell)
                    print(f"{card_count:,} cards, {name}: {cell}", file=sys.stderr)
    for suite, table in tables.items():
        print(f"\n| {suite} |", " | ".join(f"{card_count:,} cards" for card_count in options.cards), "|")
        print("|---" * (len(options.cards) + 1) + "|")
        for name, cells in table.items():
            print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
