"""Time planning on a large collection, in CPU seconds.

python -m benchmarks.scheduling.speed [CARDS]
"""

import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import flashmt
from benchmarks.synthetic_collection import LEARNER_NAME, create_anki_collection, create_data_directory
from flashmt import Goal
from tests.support.clock import FakeClock

GOAL_COUNT = 50


def measure_cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def measure_goal(learner, clock, goal):
    """Set `goal`, advance `clock` by a day, and return the CPU seconds of each planner operation."""
    deck = learner.decks()[0].name
    schedule = learner.schedule
    learner.goals.set_goal(deck, goal)
    durations = {"plan a new goal": measure_cpu_seconds(schedule.plan)}
    clock.advance_time(days=1)
    durations["first card, before planning"] = measure_cpu_seconds(learner.next_card)
    durations["plan the next day"] = measure_cpu_seconds(schedule.plan)
    card = learner.next_card()
    learner.waits(card)
    return durations | {
        "the four waits": measure_cpu_seconds(lambda: [learner.waits(card) for _ in range(100)]) / 100,
        "what-if": measure_cpu_seconds(lambda: learner.goals.what_if(deck)),
        "30-day outlook": measure_cpu_seconds(schedule.outlook),
        "explain a card": measure_cpu_seconds(lambda: schedule.explain(card.id)),
    }


def measure_many_goals(collection, learner, clock):
    """Split the cards into `GOAL_COUNT` decks with goals, and return the CPU seconds of four days' plans."""
    learner.goals.set_goal("Words", Goal())
    card_ids = list(learner.find(""))
    for index in range(GOAL_COUNT):
        collection.notes.move(card_ids[index::GOAL_COUNT], f"Deck {index}")
        goal = Goal(minutes=2 + index % 5) if index % 2 else Goal(recall=0.85 + index / 500)
        learner.goals.set_goal(f"Deck {index}", goal)
    durations = []
    for _ in range(4):
        learner.next_card()
        durations.append(measure_cpu_seconds(learner.schedule.plan))
        clock.advance_time(days=1)
    return durations


def main():
    card_count = int(sys.argv[1]) if sys.argv[1:] else 20_000
    clock = FakeClock(datetime.now(UTC))
    with tempfile.TemporaryDirectory() as temp_directory:
        anki_path = create_anki_collection(Path(temp_directory, "collection.anki2"), card_count)
        data_directory = create_data_directory(Path(temp_directory, "data"), anki_path)
        with flashmt.open(data_directory, clock=clock) as collection:
            learner = collection.learner(LEARNER_NAME)
            learner.schedule.defer_planning()
            learner.schedule.plan()
            # Import SciPy's optimizer before the measurements.
            learner.goals.preview("Words", Goal(minutes=5, exam=learner.today + timedelta(2)))
            goals = {
                "recall": Goal(recall=0.95),
                "minutes": Goal(minutes=30),
                "exam": Goal(minutes=30, exam=learner.today + timedelta(60)),
            }
            columns = [measure_goal(learner, clock, goal) for goal in goals.values()]
            many_goal_durations = measure_many_goals(collection, learner, clock)
    print(f"| {card_count:,} cards | {' | '.join(goals)} |\n|---|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{column[name]:.2g}' for column in columns)} |")
    print(f"\n{GOAL_COUNT} goals, by day: {', '.join(f'{seconds:.2g}' for seconds in many_goal_durations)}")


if __name__ == "__main__":
    main()
