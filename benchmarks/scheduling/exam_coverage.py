"""Measure how often the exam forecast's 90% interval contains a simulated learner's result.

python benchmarks/scheduling/exam_coverage.py [SEED_COUNT]
"""

import math
import random
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from simulated_learners import MEMORY_FAMILIES, SimulatedLearner

import flashmt

START_TIME = datetime(2026, 1, 5, 18, tzinfo=UTC)
EXAM_DAY = 10
FORECAST_DAYS = (0, 3, 7)
# The standard deviations of the log time scale of forgetting and of the log answer time between learners.
LOG_TIME_SCALE_SD = 0.7
LOG_DURATION_SD = 0.3


def simulate_exam(family, seed):
    """Return the forecast on each morning of `FORECAST_DAYS`, and the fraction recalled at the exam."""
    person = SimulatedLearner(family, seed)
    rng = random.Random(person.name + " exam")
    card_count = rng.choice((40, 80, 160))
    minutes = rng.choice((2, 4, 6))
    time_scale = max(math.exp(rng.gauss(0, LOG_TIME_SCALE_SD)), 0.55)  # FSRS rounds to whole days
    duration_factor = math.exp(rng.gauss(0, LOG_DURATION_SD))
    now = START_TIME
    forecasts = []
    with tempfile.TemporaryDirectory() as directory, flashmt.open(directory, clock=lambda: now) as collection:
        path = Path(directory, "words.csv")
        path.write_text("".join(f"word{index},meaning{index}\n" for index in range(card_count)))
        collection.import_file(path, deck="words", header=False)
        learner = collection.learner("simulated")
        learner.set_goal("words", minutes=minutes, exam=START_TIME.date() + timedelta(EXAM_DAY))
        for day in range(EXAM_DAY):
            now = START_TIME + timedelta(day)
            if day in FORECAST_DAYS:
                forecasts.append(learner.schedule.forecast_exams()[0].recall)
            while card := learner.next_card():
                rating, seconds = person.answer_card(card.front, day * time_scale)
                now += timedelta(seconds=seconds * duration_factor)
                learner.answer(card, rating, seconds * duration_factor)
    recalled_count = sum(
        rng.random() < person.memory.predict_recall(state, (EXAM_DAY - 0.4) * time_scale - last_time)
        for state, last_time, _ in person.started_cards.values()
    )
    return forecasts, recalled_count / card_count


def main():
    seed_count = int(sys.argv[1]) if len(sys.argv) > 1 else 15
    runs = [simulate_exam(family, seed) for family in MEMORY_FAMILIES for seed in range(seed_count)]
    forecasts, outcomes = map(np.array, zip(*runs, strict=True))
    print(f"{len(runs)} learners\nday  inside  below  above  mean width  mean error")
    for day, (mean, low, high) in zip(FORECAST_DAYS, forecasts.transpose(1, 2, 0), strict=True):
        below, above = (outcomes < low).mean(), (outcomes > high).mean()
        print(
            f"{day:3}  {1 - below - above:6.0%}  {below:5.0%}  {above:5.0%}"
            f"  {(high - low).mean():10.2f}  {(mean - outcomes).mean():+10.2f}"
        )


if __name__ == "__main__":
    main()
