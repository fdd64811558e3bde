"""Kill flashmt at random times, and check that the collection opens with every answer and media file.

python benchmarks/kills.py [--kills 200] [--seed 0]

Then two apps, commands and a fit use one collection concurrently. The first data loss exits with status 1.
"""

import argparse
import math
import multiprocessing
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from app import AppProcess, build_environment
from synthetic_collection import DECK_COUNT, LEARNER_NAME, create_anki_collection, create_data_directory

import flashmt
from flashmt.store import schema
from flashmt.study.maintenance import restore_collection
from flashmt.sync import batching, changeset

CARD_COUNT = 300
MEDIA_FILE_COUNT = 40
FUTURE_REVISION = "9000"
FUTURE_MIGRATION = f"""
from alembic import op
revision = "{FUTURE_REVISION}"
down_revision = "{schema.SCHEMA_REVISION}"
def upgrade():
    op.execute("CREATE TABLE event_copy AS SELECT * FROM event")
    op.execute("CREATE INDEX event_copy_time ON event_copy (time)")
"""
# Names of the directories and files beside the data directory.
SYNC_DIRECTORY = "sync"
SYNC_TEMPLATE_DIRECTORY = "sync_template"
SECOND_DEVICE_DIRECTORY = "second_device"
IMPORT_FILE = "other.anki2"
ARCHIVE_FILE = "everything.flashmt"


class RowCounts(NamedTuple):
    card_count: int
    review_count: int
    media_count: int
    """The media files that cards refer to and that have their original bytes."""


class JobRun(NamedTuple):
    seconds: float
    was_killed: bool
    acknowledged_count: int


def generate_audio(name):
    """Return the contents of the media file `name`."""
    return b"ID3" + random.Random(name).randbytes(20_000)


def import_audio_deck(data_directory, name):
    """Import a deck `name` of cards that each have a media file."""
    directory = data_directory.with_name(name)
    if not directory.exists():
        directory.mkdir()
        file_names = [f"{name}{index}.mp3" for index in range(MEDIA_FILE_COUNT)]
        for file_name in file_names:
            (directory / file_name).write_bytes(generate_audio(file_name))
        rows = (f"{Path(file_name).stem}\t[sound:{file_name}]\n" for file_name in file_names)
        (directory / "deck.tsv").write_text("".join(rows))
    with flashmt.open(data_directory) as collection:
        collection.import_file(directory / "deck.tsv", name, history_for=collection.learner(LEARNER_NAME))


def import_media(data_directory, acknowledged_count=None):
    import_audio_deck(data_directory, "imported")


def repair_media(data_directory, acknowledged_count=None):
    with flashmt.open(data_directory) as collection:
        problems = collection.verify().problems
        require_condition(not problems, problems)


def restore_archive(data_directory, acknowledged_count=None):
    restore_collection(data_directory, data_directory.with_name(ARCHIVE_FILE))


def restore_backup(data_directory, acknowledged_count=None):
    restore_collection(data_directory)


def create_damaged_directory(template_directory):
    """Return a copy of `template_directory` that was synced, and whose media files were then truncated."""
    directory = shutil.copytree(template_directory, template_directory.with_name("damaged"))
    with flashmt.open(directory) as collection:
        collection.learner(LEARNER_NAME).sync.run(str(directory.with_name("repair_target")))
        for index, path in enumerate(collection.media_directory.iterdir()):
            path.write_bytes(path.read_bytes()[: index * 100])
    return directory


def answer_cards(data_directory, acknowledged_count):
    """Answer every card, incrementing the shared value `acknowledged_count` after each commit."""
    with flashmt.open(data_directory) as collection:
        learner = collection.learner(LEARNER_NAME)
        for card in learner.cards():
            learner.answer(card, 1 + card.id % 4, seconds=3)
            acknowledged_count.value += 1


def import_collection(data_directory, acknowledged_count=None):
    with flashmt.open(data_directory) as collection:
        collection.import_file(
            data_directory.with_name(IMPORT_FILE), history_for=collection.learner(LEARNER_NAME)
        )


def fit_model(data_directory, acknowledged_count=None):
    with flashmt.open(data_directory) as collection:
        collection.fit(seed=1)


def sync_collection(data_directory, acknowledged_count=None):
    with flashmt.open(data_directory) as collection:
        [result] = collection.learner(LEARNER_NAME).sync.run(str(data_directory.with_name(SYNC_DIRECTORY)))
        require_condition(not result.error, result.error)


def pull_in_batches(data_directory, acknowledged_count=None):
    """Run a first sync that commits as many batches as a large one does."""
    shutil.copytree(
        data_directory.with_name(SYNC_TEMPLATE_DIRECTORY),
        data_directory.with_name(SYNC_DIRECTORY),
        dirs_exist_ok=True,
    )
    with mock.patch.object(batching, "MAX_EVENTS_PER_CHUNK", 1):
        sync_collection(data_directory)


def migrate_schema(data_directory, acknowledged_count=None):
    flashmt.open(data_directory).close()


@contextmanager
def patch_future_migration(temp_directory):
    """Make flashmt behave as a later version that has one more migration."""
    migrations_directory = shutil.copytree(schema.MIGRATIONS_DIRECTORY, temp_directory / "migrations")
    (migrations_directory / "versions" / "future.py").write_text(FUTURE_MIGRATION)
    with mock.patch.multiple(
        schema, MIGRATIONS_DIRECTORY=migrations_directory, SCHEMA_REVISION=FUTURE_REVISION
    ):
        yield


def count_rows(data_directory):
    """Open the collection, check its integrity, and count its cards, reviews and intact media files."""
    with flashmt.open(data_directory) as collection:
        learner = collection.learner(LEARNER_NAME)
        cards = list(learner.cards())
        review_count = sum(card.reviews for card in cards)
        paths = {
            collection.media_directory / name for card in cards for name in card.rendered_card.back.sounds
        }
        media_count = sum(path.exists() and path.read_bytes() == generate_audio(path.name) for path in paths)
        learner.context.db.check_integrity()
        losses = learner.context.db.list_data_losses()
        require_condition(not losses, f"a kill was reported as a data loss: {losses}")
    return RowCounts(len(cards), review_count, media_count)


def require_condition(condition, message):
    if not condition:
        sys.exit(f"FAILED: {message}")


def run_job(job, template_directory, data_directory, timeout_seconds):
    """Run `job` in a process, on a fresh copy of `template_directory`, and kill it after the timeout."""
    for name in (data_directory.name, SYNC_DIRECTORY, SECOND_DEVICE_DIRECTORY):
        shutil.rmtree(data_directory.with_name(name), ignore_errors=True)
    shutil.copytree(template_directory, data_directory)
    context = multiprocessing.get_context("fork")
    acknowledged_count = context.Value("q", 0, lock=False)
    process = context.Process(target=job, args=(data_directory, acknowledged_count))
    process.start()
    start = time.perf_counter()
    process.join(timeout_seconds)
    process.kill()
    process.join()
    require_condition(process.exitcode <= 0, f"{job.__name__} exited with status {process.exitcode}")
    return JobRun(time.perf_counter() - start, process.exitcode < 0, acknowledged_count.value)


def check_random_kills(label, job, template_directory, kill_count, rng):
    """Kill `job` at `kill_count` random times. After each, a second run must reach the complete result."""
    data_directory = template_directory.with_name("killed")
    run_job(job, template_directory, data_directory, timeout_seconds=0)
    initial = count_rows(data_directory)
    job_seconds = run_job(job, template_directory, data_directory, timeout_seconds=None).seconds
    final = count_rows(data_directory)
    require_condition(final.media_count >= MEDIA_FILE_COUNT, f"{job.__name__} lost media files: {final}")
    outcome_counts = Counter()
    while outcome_counts.total() < kill_count:
        run = run_job(job, template_directory, data_directory, rng.uniform(0, job_seconds))
        actual = count_rows(data_directory)
        if job is answer_cards:
            # One more answer may have been committed but not yet acknowledged.
            require_condition(
                actual.review_count - initial.review_count - run.acknowledged_count in (0, 1),
                f"{run.acknowledged_count} acknowledged answers changed {initial} to {actual}",
            )
        else:
            is_valid_partial_result = job in (pull_in_batches, repair_media) and all(
                low <= count <= high for low, count, high in zip(initial, actual, final, strict=True)
            )
            require_condition(
                is_valid_partial_result or actual in (initial, final),
                f"{job.__name__} left {actual}, expected {initial} or {final}",
            )
            job(data_directory)
            require_condition(
                count_rows(data_directory) == final, f"rerun of {job.__name__} did not reach {final}"
            )
        if job is sync_collection:
            second_directory = data_directory.with_name(SECOND_DEVICE_DIRECTORY)
            sync_collection(second_directory)
            require_condition(count_rows(second_directory) == final, f"a second device did not reach {final}")
        outcome_counts["unchanged" if actual == initial else "changed"] += run.was_killed
    print(f"{label}: {kill_count} kills, nothing lost ({dict(outcome_counts)})", flush=True)


def check_concurrent_writers(data_directory, answer_count=40):
    """Run two apps that each give `answer_count` answers, a fit, and `add` and `check` commands at once."""
    with flashmt.open(data_directory) as collection:
        collection.learner(LEARNER_NAME).set_goal("Words", new_per_day=DECK_COUNT * answer_count)
    initial = count_rows(data_directory)

    def answer_in_app():
        with AppProcess(data_directory, "study") as app:
            app.wait_for_text("Show answer")
            for _ in range(answer_count):
                app.drain_output(0.2)
                app.wait_for_text("knew it at once", keys=" ")
                app.drain_output(0.2)
                app.wait_for_text("Show answer", keys="3")

    def run_command(*arguments, repeat_count=1):
        command = [sys.executable, "-m", "flashmt", *arguments]
        for _ in range(repeat_count):
            subprocess.run(command, env=build_environment(data_directory), check=True, capture_output=True)

    with ThreadPoolExecutor(5) as executor:
        futures = [
            executor.submit(answer_in_app),
            executor.submit(answer_in_app),
            executor.submit(run_command, "fit"),
            executor.submit(run_command, "add", "a", "b", "--deck", "Words", repeat_count=5),
            executor.submit(run_command, "check", repeat_count=3),
        ]
        for future in futures:
            future.result()
    expected = RowCounts(initial.card_count + 5, initial.review_count + 2 * answer_count, initial.media_count)
    actual = count_rows(data_directory)
    require_condition(actual == expected, f"concurrent writers left {actual}, expected {expected}")
    print("two apps, commands and a fit at once: nothing lost")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    jobs = {
        "study": answer_cards,
        "importing": import_collection,
        "fit": fit_model,
        "sync": sync_collection,
        "receiving": pull_in_batches,
        "importing media": import_media,
        "restoring an archive": restore_archive,
        "restoring a backup": restore_backup,
    }
    kills_per_job = math.ceil(options.kills / (len(jobs) + 2))  # The repair and the migration are two more.
    with tempfile.TemporaryDirectory() as temp_name:
        temp_directory = Path(temp_name)
        import_path = create_anki_collection(temp_directory / IMPORT_FILE, CARD_COUNT, seed=1)
        anki_path = create_anki_collection(temp_directory / "own.anki2", CARD_COUNT)
        template_directory = create_data_directory(temp_directory / "template", anki_path)
        import_audio_deck(template_directory, "own")  # Today's backup predates this import.
        archived_directory = shutil.copytree(template_directory, temp_directory / "archived")
        import_media(archived_directory)
        with flashmt.open(archived_directory) as collection:
            collection.export_file(temp_directory / ARCHIVE_FILE)
        # Import the fit's modules before forking, so that the kills hit the work and not the imports.
        fit_model(shutil.copytree(template_directory, temp_directory / "warmup"))
        sender_directory = create_data_directory(temp_directory / "sender", import_path)
        import_audio_deck(sender_directory, "sent")
        with mock.patch.object(changeset, "MAX_SYNC_BATCH_ROWS", 100):
            sync_collection(sender_directory)
        (temp_directory / SYNC_DIRECTORY).rename(temp_directory / SYNC_TEMPLATE_DIRECTORY)

        for label, job in jobs.items():
            check_random_kills(label, job, template_directory, kills_per_job, rng)
        damaged_directory = create_damaged_directory(template_directory)
        check_random_kills("repairing media", repair_media, damaged_directory, kills_per_job, rng)
        with patch_future_migration(temp_directory):
            check_random_kills("migration", migrate_schema, template_directory, kills_per_job, rng)
        # This collection has enough new cards for both apps.
        large_path = create_anki_collection(temp_directory / "large.anki2", 5000)
        check_concurrent_writers(create_data_directory(temp_directory / "concurrent", large_path))


if __name__ == "__main__":
    main()
