"""Time the app in a pseudo-terminal, from a key press to the output that draws its result.

python benchmarks/app.py [--cards 1000 10000 100000]
"""

import argparse
import fcntl
import os
import pty
import select
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from synthetic_collection import LEARNER_NAME, create_anki_collection, create_data_directory

import flashmt

TERMINAL_ROWS = 40
TERMINAL_COLUMNS = 120
LAUNCH_COUNT = 7
ANSWER_COUNT = 300
NEW_CARDS_PER_DAY = 50
STARTUP_TASK_SECONDS = 8  # for the app's background planning and backup
TIMEOUT_SECONDS = 30
READ_SIZE_BYTES = 1 << 16
ESCAPE_KEY = "\x1b"
CLEAR_INPUT_KEY = "\x15"
INPUT_PLACEHOLDER = "ype the answer"  # The cursor is on the first letter.
SEARCH_QUERIES = [
    "k",
    "ka",
    "kal",
    "kalo",
    "tag:lesson7",
    "is:due",
    "is:new",
    "deck:words ba",
    "is:suspended",
    "is:leech",
]


class ScreenSpec(NamedTuple):
    """The key that opens a screen, and the texts that appear when it is open and when it is fully loaded."""

    key: str
    open_text: str
    loaded_text: str | None = None


SCREENS = {
    "browser": ScreenSpec("b", "Difficulty", "Words::Part"),
    "statistics": ScreenSpec("t", "Hardest words", " begun"),
    "schedule": ScreenSpec("c", "Expected recall", "tomorrow"),
    "goal": ScreenSpec("g", "Recall against", "Expect "),
    "add": ScreenSpec("a", "Add a card"),
    "import": ScreenSpec("i", "Changed"),
    "settings": ScreenSpec(",", "Day starts"),
    "help": ScreenSpec("?", "Grades"),
    "study": ScreenSpec("s", "Show answer"),
    "card info": ScreenSpec("i", "History", "It is "),
    "edit": ScreenSpec("e", "keeps its progress"),
    "deck list": ScreenSpec("d", "Progress", "streak"),
}


def build_environment(data_directory):
    """Return the environment of a flashmt process that uses `data_directory`."""
    return os.environ | {"FLASHMT_HOME": str(data_directory), "FLASHMT_LEARNER": LEARNER_NAME}


class AppProcess:
    """A flashmt process in a pseudo-terminal. Leaving the context kills it."""

    def __init__(self, data_directory, *arguments):
        self._master_fd, slave_fd = pty.openpty()
        self._output = b""
        fcntl.ioctl(slave_fd, termios.TIOCSWINSZ, struct.pack("HHHH", TERMINAL_ROWS, TERMINAL_COLUMNS, 0, 0))
        self._process = subprocess.Popen(
            [sys.executable, "-m", "flashmt", *arguments],
            stdin=slave_fd,
            stdout=slave_fd,
            stderr=slave_fd,
            env=build_environment(data_directory) | {"TERM": "xterm-256color"},
        )
        os.close(slave_fd)

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self._process.kill()
        self._process.wait()
        os.close(self._master_fd)

    def wait_for_text(self, *texts, keys=""):
        """Send `keys`, and return the seconds until one of `texts` is drawn."""
        start = time.perf_counter()
        self._output = b""
        os.write(self._master_fd, keys.encode())
        while not any(map(self.has_drawn_text, texts)):
            is_timed_out = time.perf_counter() - start > TIMEOUT_SECONDS
            if is_timed_out or not select.select([self._master_fd], [], [], TIMEOUT_SECONDS)[0]:
                raise TimeoutError(f"none of {texts} was drawn within {TIMEOUT_SECONDS} s of keys {keys!r}")
            self._output += os.read(self._master_fd, READ_SIZE_BYTES)
        return time.perf_counter() - start

    def has_drawn_text(self, text):
        """Return whether the output read by the last `wait_for_text` contains `text`."""
        return text.encode() in self._output

    def drain_output(self, seconds, keys=""):
        """Send `keys`, and discard the output for `seconds`."""
        os.write(self._master_fd, keys.encode())
        deadline = time.perf_counter() + seconds
        while (remaining_seconds := deadline - time.perf_counter()) > 0:
            if select.select([self._master_fd], [], [], remaining_seconds)[0]:
                os.read(self._master_fd, READ_SIZE_BYTES)

    @property
    def peak_megabytes(self):
        """The peak resident set size so far. Linux only."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure_app(data_directory):
    """Return seconds by operation name. `data_directory` is a synthetic collection, and is modified."""
    return dict(
        [
            *measure_launches(data_directory),
            *measure_answers(data_directory),
            *measure_screens(data_directory),
            *measure_typed_answers(data_directory),
        ]
    )


def measure_launches(data_directory):
    """Time the launch in four states. The collection is left fitted, so no background fit starts."""
    yield from measure_launch(data_directory, "after an import")
    with flashmt.open(data_directory, clock=lambda: datetime.now(UTC) - timedelta(1)) as collection:
        learner = collection.learner(LEARNER_NAME)
        learner.set_goal("Words", new_per_day=min(NEW_CARDS_PER_DAY, len(learner.find("is:new")) // 4))
        while card := learner.next_card():
            learner.answer(card, 3, seconds=5)
    yield from measure_launch(data_directory, "on a new day")
    with flashmt.open(data_directory) as collection:
        collection.fit()
    yield from measure_launch(data_directory, "after a fit")
    with AppProcess(data_directory, "study") as app:
        app.wait_for_text("Show answer")
        app.drain_output(STARTUP_TASK_SECONDS)
    yield from measure_launch(data_directory, "later in the day")


def measure_launch(data_directory, label):
    """Time first launches on fresh copies, alternating with a process that only imports the libraries."""
    import_durations = []
    launch_durations = []
    for _ in range(LAUNCH_COUNT):
        with tempfile.TemporaryDirectory(dir=data_directory.parent) as copy_directory:
            shutil.copytree(
                data_directory, copy_directory, ignore=shutil.ignore_patterns("backups"), dirs_exist_ok=True
            )
            os.sync()  # otherwise the app's first commit would wait for the copy to be flushed
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", "import textual.app, sqlmodel, numpy"], check=True)
            import_durations.append(time.perf_counter() - start)
            with AppProcess(copy_directory, "study") as app:
                launch_durations.append(app.wait_for_text("Show answer"))
    launch_seconds = statistics.median(launch_durations)
    import_seconds = statistics.median(import_durations)
    yield f"launch to first card {label}", launch_seconds
    yield f"bare import {label}", import_seconds
    print(f"Launch {label}: {launch_seconds / import_seconds:.2f} times the bare import.", file=sys.stderr)


def measure_answers(data_directory):
    """Time key presses from the first card on, concurrently with the app's background tasks."""
    with flashmt.open(data_directory) as collection:
        learner = collection.learner(LEARNER_NAME)
        learner.set_goal("Words", new_per_day=ANSWER_COUNT)
        answer_count = min(ANSWER_COUNT, len(learner.find("is:new")) // 2)
    reveal_durations = []
    rating_durations = []
    with AppProcess(data_directory, "study") as app:
        app.wait_for_text("Show answer")
        for index in range(answer_count):
            is_failure = index % 10 == 0
            app.drain_output(0.1)
            reveal_durations.append(app.wait_for_text("knew it at once", keys=" "))
            app.drain_output(0.1)
            rating_durations.append(
                app.wait_for_text("Show answer", "a leech", keys="1" if is_failure else "3")
            )
            app.drain_output(0.2 if is_failure else 0, keys="\r" if app.has_drawn_text("a leech") else "")
        print(f"The app's peak is {app.peak_megabytes:.0f} MB while studying.", file=sys.stderr)
    yield from summarize_durations({"key to answer": reveal_durations, "key to next card": rating_durations})


def measure_typed_answers(data_directory):
    """Time wrong typed answers in a deck with a language. Every other one is another card's answer."""
    with flashmt.open(data_directory) as collection:
        collection.decks.set_languages("Words", "es", "en")
        learner = collection.learner(LEARNER_NAME)
        learner.choices.set("Words", typed=True)
        learner.set_goal("Words", new_per_day=2 * ANSWER_COUNT)
        answer_count = min(ANSWER_COUNT, len(learner.find("is:new")) // 2)
        other_cards = learner.cards(learner.find()[-answer_count:])
        other_answers = [card.rendered_card.answer for card in other_cards]
    check_durations = []
    rating_durations = []
    with AppProcess(data_directory, "study") as app:
        app.wait_for_text(INPUT_PLACEHOLDER)
        app.drain_output(STARTUP_TASK_SECONDS)
        for index, other_answer in enumerate(other_answers):
            app.drain_output(0.3, keys=other_answer if index % 2 else "qqq")
            check_durations.append(app.wait_for_text("knew it at once", keys="\r"))
            app.drain_output(0.1)
            rating_durations.append(app.wait_for_text(INPUT_PLACEHOLDER, keys="2"))
    yield from summarize_durations(
        {"typed: key to verdict": check_durations, "typed: key to next card": rating_durations}
    )


def summarize_durations(durations_by_name):
    """Yield the median and the 99th percentile of each list of seconds."""
    for name, durations in durations_by_name.items():
        yield f"{name}, median", statistics.median(durations)
        yield f"{name}, 99th percentile", statistics.quantiles(durations, n=100, method="inclusive")[-1]


def measure_screens(data_directory):
    """Time the opening of each screen, and the last key press of each search."""
    with flashmt.open(data_directory) as collection:
        match_counts = {query: len(collection.learner(LEARNER_NAME).find(query)) for query in SEARCH_QUERIES}
    with AppProcess(data_directory) as app:
        app.wait_for_text("Today")
        app.drain_output(STARTUP_TASK_SECONDS)
        for name, screen in SCREENS.items():
            seconds = app.wait_for_text(screen.open_text, keys=screen.key)
            yield f"open {name}", seconds
            if screen.loaded_text:
                if not app.has_drawn_text(screen.loaded_text):
                    seconds += app.wait_for_text(screen.loaded_text)
                yield f"open {name}, all filled in", seconds
            app.drain_output(2)
            app.drain_output(1, keys="" if name in ("study", "deck list") else ESCAPE_KEY)
        app.drain_output(3, keys="b")
        for query, match_count in match_counts.items():
            app.drain_output(0.5, keys=CLEAR_INPUT_KEY)
            app.drain_output(1, keys=query[:-1])
            yield f"search {query}", app.wait_for_text(f" {match_count:,} card", keys=query[-1])
        print(f"The app's peak is {app.peak_megabytes:.0f} MB after every screen.", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cards", type=int, nargs="+", default=[1000, 10_000, 100_000])
    for card_count in parser.parse_args().cards:
        print(f"{card_count:,} cards", flush=True)
        with tempfile.TemporaryDirectory() as temp_directory:
            anki_path = create_anki_collection(Path(temp_directory, "collection.anki2"), card_count)
            data_directory = create_data_directory(Path(temp_directory, "data"), anki_path)
            for name, seconds in measure_app(data_directory).items():
                print(f"  {name:40} {1000 * seconds:6.0f} ms", flush=True)


if __name__ == "__main__":
    main()
