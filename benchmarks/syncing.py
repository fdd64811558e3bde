"""Time personal and class syncs: python -m benchmarks.syncing [--cards N] [--learners N]

The benchmark starts its own PostgreSQL server, as the tests do.
"""

import argparse
import multiprocessing
import random
import shutil
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.synthetic_collection import LEARNER_NAME, create_anki_collection, create_data_directory
from flashmt.classroom.members import list_hub_members
from flashmt.classroom.records import fetch_member_events_by_card
from tests.support.clock import FakeClock
from tests.support.devices import SimulatedDevice
from tests.support.postgres_server import run_postgres_server

ANSWERS_PER_DAY = 300
CLASS_STUDY_DAY_COUNT = 3


def time_sync(label, device, target=None):
    """Sync `device`, and print the duration and the result."""
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    device.run_sync(target)
    wall_seconds = time.perf_counter() - wall_start
    cpu_seconds = time.process_time() - cpu_start
    summary = device.sync_results[0].summary.split(": ")[-1]
    print(f"  {label:<28}{wall_seconds:7.2f} s ({cpu_seconds:.2f} s CPU)  {summary}", flush=True)


def answer_until_stopped(data_directory, stop_event, max_latency):
    """Clear `stop_event` when ready, then answer five times a second until it is set again."""
    device = SimulatedDevice(data_directory, LEARNER_NAME, FakeClock(datetime.now(UTC)))
    device.learner.schedule.defer_planning()  # as the app does
    [card] = device.learner.cards(device.add_cards(1, "Beside"))
    device.learner.answer(card, 3)
    stop_event.clear()
    while not stop_event.wait(0.2):
        start = time.perf_counter()
        device.learner.answer(card, 3)
        max_latency.value = max(max_latency.value, time.perf_counter() - start)


def time_answers_during_sync(data_directory, target):
    """Print the maximum latency of another process's answers during a first sync."""
    context = multiprocessing.get_context("spawn")
    stop_event = context.Event()
    max_latency = context.Value("d", 0)
    stop_event.set()
    process = context.Process(target=answer_until_stopped, args=(data_directory, stop_event, max_latency))
    process.start()
    while stop_event.is_set() and process.is_alive():
        time.sleep(0.1)
    device = SimulatedDevice(data_directory, LEARNER_NAME, FakeClock(datetime.now(UTC)))
    device.run_sync(target)
    stop_event.set()
    process.join()
    device.close_collection()
    shutil.rmtree(data_directory)
    assert process.exitcode == 0
    print(f"  {'an answer beside a first one':<28}{max_latency.value:7.2f} s")


def simulate_study_day(device, rng, card_ids):
    """Answer `ANSWERS_PER_DAY` cards, edit 5 notes and add 10."""
    for card in device.learner.cards(rng.sample(card_ids, ANSWERS_PER_DAY)):
        device.learner.answer(card, rng.choice([1, 3, 3, 3, 3]), seconds=5)
    for card in device.learner.cards(rng.sample(card_ids, 5)):
        device.notes.edit(card.note_id, {"Back": f"{card.back} (corrected)"})
    device.add_cards(10, "Words", f"new {rng.random()} ")


def time_personal_sync(temp_directory, template_directory, target):
    """Time two devices that share one large collection. Each sync directly follows opening the collection."""
    clock = FakeClock(datetime.now(UTC))
    rng = random.Random(1)
    desktop = SimulatedDevice(
        shutil.copytree(template_directory, temp_directory / "desktop"), LEARNER_NAME, clock
    )
    laptop = SimulatedDevice(temp_directory / "laptop", LEARNER_NAME, clock)
    time_sync("first sync, sending", desktop, target)
    time_sync("first sync, receiving", laptop, target)
    card_ids = desktop.learner.find()
    for sender, receiver in [(desktop, laptop), (laptop, desktop)]:
        clock.advance_time(days=1)
        simulate_study_day(sender, rng, card_ids)
        for label, device in [
            ("a day, sending", sender),
            ("a day, receiving", receiver),
            ("nothing new", receiver),
        ]:
            device.close_collection()
            device.open_collection()
            time_sync(label, device)
    assert desktop.event_rows == laptop.event_rows
    assert desktop.synced_rows == laptop.synced_rows
    for device in (desktop, laptop):
        device.close_collection()
        shutil.rmtree(device.data_directory)
    time_answers_during_sync(temp_directory / "concurrent", target)


def run_member(data_directory, invitation_url, barrier):
    """Join the class, then study and sync each day. `barrier` makes all members sync simultaneously."""
    device = SimulatedDevice(data_directory, "me")
    barrier.wait()
    assert device.learner.classes.join(invitation_url).error is None
    for _ in range(CLASS_STUDY_DAY_COUNT):
        device.clock.advance_time(days=1)
        for card in [*device.learner.cards(device.learner.find()[:50])]:
            device.clock.advance_time(seconds=5)
            device.learner.answer(card, 3)
        barrier.wait()
        device.run_sync()


def check_concurrent_members(temp_directory, database_url, member_count):
    """Sync `member_count` processes during the edits of a teacher, and compare their events to the hub."""
    teacher = SimulatedDevice(temp_directory / "teacher", "teacher")
    teacher.add_cards(500)
    classroom = teacher.learner.classes.set_up(database_url)
    classroom.publish("words")
    invitations = classroom.invite([f"{index:03}" for index in range(member_count)])
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(member_count + 1, timeout=1200)
    processes = [
        context.Process(target=run_member, args=(temp_directory / name, invitation_url, barrier))
        for name, invitation_url in invitations
    ]
    for process in processes:
        process.start()
    for edit_index in range(CLASS_STUDY_DAY_COUNT + 1):
        barrier.wait()
        teacher.edit_note("word0", Back=f"correction {edit_index}")
        teacher.run_sync()
    for process in processes:
        process.join()

    failure_count = sum(process.exitcode != 0 for process in processes)
    answer_count = 0
    mismatch_count = 0
    with classroom.connect_hub() as hub:
        for member in list_hub_members(hub):
            # An event's key is its card id, sequence, device and kind.
            local_keys = {row[:4] for row in SimulatedDevice(temp_directory / member.name, "me").event_rows}
            hub_keys = {
                event[1:5] for events in fetch_member_events_by_card(hub, member.id) for event in events
            }
            answer_count += len(local_keys)
            mismatch_count += len(local_keys ^ hub_keys)
    print(f"  {answer_count} answers, {mismatch_count} lost or added, {failure_count} failed learners")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, default=100_000, help="0 skips the personal sync")
    parser.add_argument("--learners", type=int, default=30, help="0 skips the class sync")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_name, run_postgres_server(durable=True) as server:
        temp_directory = Path(temp_name)
        if options.cards:
            anki_path = create_anki_collection(temp_directory / "collection.anki2", options.cards)
            template_directory = create_data_directory(temp_directory / "template", anki_path)
            targets = {"a folder": temp_directory / "sync", "PostgreSQL": server.create_database()}
            for label, target in targets.items():
                print(f"{options.cards:,} cards through {label}")
                time_personal_sync(temp_directory, template_directory, target)
        if options.learners:
            print(f"{options.learners} learners sync at once, while the teacher sends corrections")
            check_concurrent_members(temp_directory, server.create_database(), options.learners)


if __name__ == "__main__":
    main()
