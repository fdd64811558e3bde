"""Benchmarks of a class hub with simulated members: python -m benchmarks.classroom gains | report

`gains` measures lesson selection, a late joiner's predictions and the coverage of the report's intervals.
`report` times a large hub.
"""

import argparse
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

import flashmt
from flashmt.classroom.teacher import Classroom
from tests.support.devices import DeviceFactory
from tests.support.postgres_server import run_postgres_server
from tests.support.simulated_class import (
    VectorizedPowerLawLearner,
    enroll_simulated_members,
    measure_late_joiner_losses,
    measure_lesson_gains,
)

DAYS_UNTIL_EXAM = 14
LESSON_SIZE = 20


class SimulatedClass(NamedTuple):
    classroom: Classroom
    difficulty: np.ndarray
    members_by_name: dict[str, VectorizedPowerLawLearner]
    today: int
    """A date ordinal."""


def create_class(create_device, server, rng, *, card_count, member_count, day_count, new_cards_per_day_range):
    """Create a hub whose members have studied one deck for `day_count` days."""
    teacher = create_device("teacher")
    difficulty = rng.normal(0, 0.9, card_count)
    teacher.add_cards(card_count)
    classroom = teacher.learner.classes.set_up(server.create_database())
    today = teacher.learner.today
    classroom.publish("words", today + timedelta(days=DAYS_UNTIL_EXAM))
    study_days = range(today.toordinal() - day_count, today.toordinal())
    members_by_name = enroll_simulated_members(
        classroom, difficulty, member_count, study_days, rng, new_cards_per_day_range
    )
    return SimulatedClass(classroom, difficulty, members_by_name, today.toordinal())


def measure_gains(create_device, server, class_count):
    """Print the lesson gains, late joiners' log losses and exam recall errors of `class_count` classes."""
    lesson_gains = []
    log_losses = []
    exam_errors = []
    for seed in range(100, 100 + class_count):
        rng = np.random.default_rng(seed)
        classroom, difficulty, members_by_name, today = create_class(
            create_device,
            server,
            rng,
            card_count=200,
            member_count=25,
            day_count=45,
            new_cards_per_day_range=(4, 10),
        )
        exam_day = today + DAYS_UNTIL_EXAM
        classroom.fit()
        lesson_gains.append(
            measure_lesson_gains(classroom, members_by_name, today, exam_day, LESSON_SIZE, rng)
        )
        for row in classroom.report().learners:
            score = (rng.random(len(difficulty)) < members_by_name[row.name].compute_recall(exam_day)).mean()
            exam_errors.append((row.exam_recall - score, row.low <= score <= row.high))
        for _, invitation_url in classroom.invite(["late 1", "late 2", "late 3"]):
            hub_device = create_device()
            standalone_device = create_device()
            hub_device.learner.classes.join(invitation_url)
            hub_device.learner.set_goal(hub_device.find_card("word0").deck, recall=0.9, new_per_day=12)
            standalone_device.add_cards(len(difficulty))
            late_joiner = VectorizedPowerLawLearner(difficulty, rng)
            log_losses.append(
                measure_late_joiner_losses(hub_device, standalone_device, late_joiner).mean(axis=0)
            )
    print_lesson_gains(lesson_gains)
    print_log_losses(log_losses)
    print_exam_errors(exam_errors)


def print_lesson_gains(lesson_gains):
    """Print a summary of `lesson_gains`, which maps each class's strategies to (mean, minimum) gains."""
    class_count = len(lesson_gains)
    print(
        f"A {LESSON_SIZE}-word lesson in {class_count} classes: "
        "points of exam recall gained by the average, the weakest"
    )
    for strategy in lesson_gains[0]:
        mean_gains = 100 * np.mean([gains[strategy] for gains in lesson_gains], axis=0)
        print(f"  {strategy:<8}", *(f"{gain:6.2f}" for gain in mean_gains))
    for metric_index, strategy in enumerate(["average", "weakest"]):
        win_count = sum(
            gains[strategy][metric_index] > max(gains["random"][metric_index], gains["hardest"][metric_index])
            for gains in lesson_gains
        )
        print(
            f"  “{strategy}” beats both random and hardest on its own measure in {win_count} of {class_count}"
        )


def print_log_losses(log_losses):
    hub_losses, standalone_losses = np.transpose(log_losses)
    print(
        f"Log loss in a late joiner's first two weeks: {hub_losses.mean():.4f} with the hub, "
        f"{standalone_losses.mean():.4f} alone; "
        f"better for {(hub_losses < standalone_losses).sum()} of {len(log_losses)}"
    )


def print_exam_errors(exam_errors):
    errors, is_covered = np.transpose(exam_errors)
    print(
        f"Exam recall of {len(exam_errors)} pupils: off by {100 * np.abs(errors).mean():.1f} points "
        f"({100 * errors.mean():+.1f} on average); the 90% interval holds {is_covered.mean():.0%}"
    )


def time_reports(create_device, server, member_count):
    """Print the time of the class report and of lesson selection on a hub of `member_count` members."""
    classroom = create_class(
        create_device,
        server,
        np.random.default_rng(0),
        card_count=2000,
        member_count=member_count,
        day_count=80,
        new_cards_per_day_range=(8, 17),
    ).classroom
    with classroom.connect_hub() as hub:
        [(review_count,)] = hub.fetch_rows("SELECT count(*) FROM event")
    print(f"{member_count:,} learners, {review_count:,} reviews", flush=True)
    for label, function in [
        ("every standing made anew (each learner's sync does its share)", classroom.report),
        ("report", classroom.report),
        ("lesson", classroom.lesson),
        ("lesson for the weakest", lambda: classroom.lesson(weakest=True)),
    ]:
        wall_start = time.perf_counter()
        cpu_start = time.process_time()
        function()
        wall_seconds = time.perf_counter() - wall_start
        cpu_seconds = time.process_time() - cpu_start
        print(f"  {label}: {wall_seconds:.2f} s ({cpu_seconds:.2f} s CPU)", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["gains", "report"])
    parser.add_argument("--classes", type=int, default=5)
    parser.add_argument("--learners", type=int, default=1000, help="for the report")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory, run_postgres_server(durable=True) as server:
        template_directory = Path(temp_directory, "template")
        flashmt.open(template_directory).close()
        with DeviceFactory(Path(temp_directory), template_directory) as create_device:
            if options.part == "gains":
                measure_gains(create_device, server, options.classes)
            else:
                time_reports(create_device, server, options.learners)


if __name__ == "__main__":
    main()
