"""Time syncs with an Anki profile: python -m benchmarks.anki_sync [--cards N] [--directory DIRECTORY]

Each day has 200 answers and 10 new notes in flashmt, and 100 answers in Anki. Anki's are from the day
before, so that the learner's posterior is replayed too.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import anki.collection

import flashmt
from benchmarks.synthetic_collection import LEARNER_NAME, create_anki_collection, create_data_directory

LOCAL_ANSWER_COUNT = 200
ANKI_ANSWER_COUNT = 100
NEW_NOTE_COUNT = 10
DAY_COUNT = 3


def get_cpu_seconds() -> float:
    """Return the CPU time of this process and its ended children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def time_sync(label: str, run_sync: Callable[[], str]) -> None:
    """Print the duration of `run_sync`, and the summary that it returns."""
    wall_start, cpu_start = time.perf_counter(), get_cpu_seconds()
    summary = run_sync().split(": ")[-1]
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, get_cpu_seconds() - cpu_start
    print(f"{label:<24}{wall_seconds:7.2f} s ({cpu_seconds:.2f} s CPU)  {summary}", flush=True)


def sync_through_api(learner, anki_path: Path, *, confirm: bool = True) -> str:
    result = learner.sync.run_anki(anki_path, confirm=confirm)
    assert result.error is None, result.error
    return result.summary


def sync_through_command(data_directory: Path) -> str:
    command = [sys.executable, "-m", "flashmt", "sync", "--learner", LEARNER_NAME]
    environment = os.environ | {"FLASHMT_HOME": str(data_directory)}
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout.splitlines()[0]


def study_both_sides(collection, learner, anki_path: Path, rng: random.Random, offset: timedelta) -> None:
    """Answer in flashmt, and then answer random review cards in Anki, a day before `offset` from now."""
    for _ in range(NEW_NOTE_COUNT):
        collection.notes.add("Words::Part 0", f"word {rng.random()}", "meaning")
    learner.schedule.plan()
    for card in learner.cards(rng.sample(learner.find("is:begun"), LOCAL_ANSWER_COUNT)):
        learner.answer(card, rng.choice([1, 3, 3, 3]), 5)
    with closing(anki.collection.Collection(str(anki_path))) as anki_collection:
        start_ms = int(time.time() * 1000)
        for card_id in rng.sample(list(anki_collection.find_cards("is:review")), ANKI_ANSWER_COUNT):
            card = anki_collection.get_card(card_id)
            card.start_timer()
            anki_collection.sched.answerCard(card, 3)
        shift_ms = (offset - timedelta(days=1)) // timedelta(milliseconds=1)
        statement = "UPDATE OR IGNORE revlog SET id = id + ? WHERE id BETWEEN ? AND ?"
        anki_collection.db.execute(statement, shift_ms, start_ms, int(time.time() * 1000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, default=100_000)
    parser.add_argument("--directory", type=Path, help="keep the collections here, and reuse them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = arguments.directory or Path(temporary_directory)
        anki_path, data_directory = directory / "profile" / "collection.anki2", directory / "data"
        if not data_directory.exists():
            anki_path.parent.mkdir(parents=True)
            create_data_directory(data_directory, create_anki_collection(anki_path, arguments.cards))
        rng = random.Random(0)
        offset = timedelta()
        with flashmt.open(data_directory, clock=lambda: datetime.now(UTC) + offset) as collection:
            learner = collection.learner(LEARNER_NAME)
            run_sync = partial(sync_through_api, learner, anki_path)
            time_sync("preview", partial(run_sync, confirm=False))
            time_sync("first sync", run_sync)
            study_both_sides(collection, learner, anki_path, rng, offset)
            time_sync("a day, by the command", partial(sync_through_command, data_directory))
            for _ in range(DAY_COUNT):
                offset += timedelta(days=1)  # Each day's plan moves due dates.
                study_both_sides(collection, learner, anki_path, rng, offset)
                time_sync("a day", run_sync)
            time_sync("no change", run_sync)


if __name__ == "__main__":
    main()
